//! The places in an image at which barebench's harness tells what it does.
//!
//! Most are marks: empty functions with known names, which the harness calls outside its windows.

use crate::{Error, Program, Role};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Landmark {
    /// A benchmark starts.
    Benchmark,
    /// The user's code runs next, outside a window: a benchmark's set-up, or the making of an input.
    User,
    /// The harness runs next.
    Harness,
    /// The next call of a body has this role.
    Role(Role),
    /// The function that a window calls.
    Body,
}

/// The places in an image at which its harness tells what it does.
#[derive(Clone, Debug)]
pub struct Landmarks(pub(crate) FxHashMap<u64, Landmark>);

impl Landmarks {
    /// Finds a program's landmarks by their symbols.
    pub fn of(program: &Program) -> Result<Self, Error> {
        let ours = program
            .functions
            .list
            .iter()
            .filter(|function| function.name.contains("barebench"));
        let found = ours
            .filter_map(|function| Some((function.addresses.start, named(&function.demangled())?)));
        let found: FxHashMap<_, _> = found.collect();
        if !found
            .values()
            .any(|&landmark| landmark == Landmark::Benchmark)
        {
            return Err(Error::NoMarks);
        }
        Ok(Self(found))
    }
}

fn named(name: &str) -> Option<Landmark> {
    // Each scheme of mangling writes the path of `Body::by_value::entry` in its own way.
    if let Some(method) = name
        .trim_start_matches('<')
        .strip_prefix("barebench::bench::body::Body")
    {
        return method.contains("::entry").then_some(Landmark::Body);
    }
    Some(match name.strip_prefix("barebench::bench::marks::")? {
        "benchmark" => Landmark::Benchmark,
        "user" => Landmark::User,
        "harness" => Landmark::Harness,
        "empty" => Landmark::Role(Role::Empty),
        "first" => Landmark::Role(Role::First),
        "call" => Landmark::Role(Role::Call),
        "reference" => Landmark::Role(Role::Reference),
        "control" => Landmark::Role(Role::Control),
        _ => return None,
    })
}
