//! `leaks --secret`: the buffers of an image that hold a secret.

use super::{cases, subjects};
use anyhow::{Context, Result, ensure};
use barebench_board::nearest;
use barebench_report::printable;
use barebench_trace::{Program, Target};

/// The longest secret, since each boot is given the bytes anew. No key is nearly this long.
const MOST_BYTES: u64 = 1 << 20;

/// One part of a secret.
pub(crate) struct Buffer {
    /// The buffer's name as the user wrote it.
    pub(crate) name: String,
    pub(crate) target: Target,
    pub(crate) length: u64,
}

/// Reads `SYMBOL`, or one of `SYMBOL`, `SYMBOL+OFFSET`, `ADDRESS` and `argN` with `:BYTES` after it.
pub(crate) fn buffer(text: &str, program: &Program) -> Result<Buffer> {
    let read = || {
        let with_length = text
            .rsplit_once(':')
            .and_then(|(place, length)| Some((place, subjects::address(length).ok()?)));
        let place = with_length.map_or(text, |(place, _)| place).trim();
        let (target, room) = match subjects::address(place) {
            Ok(address) => (Target::At(address), None),
            Err(_) if is_argument(place) => (
                Target::Behind(cases::register(place, program.isa())?.register),
                None,
            ),
            Err(_) => variable(place, program)?,
        };
        let length = with_length
            .map(|(_, length)| length)
            .or(room)
            .with_context(|| format!("its length is not known: add that, as in {place}:32"))?;
        ensure!(
            (1..=MOST_BYTES).contains(&length),
            "a secret has from 1 to {MOST_BYTES} bytes"
        );
        ensure!(
            room.is_none_or(|room| length <= room),
            "only {} bytes are there",
            room.unwrap_or(0)
        );
        Ok(Buffer {
            name: text.trim().to_owned(),
            target,
            length,
        })
    };
    read().with_context(|| format!("bad --secret {:?}", printable(text)))
}

fn is_argument(place: &str) -> bool {
    place
        .to_lowercase()
        .strip_prefix("arg")
        .is_some_and(|number| number.parse::<u8>().is_ok())
}

/// Where a variable lies, and the bytes from there to its end if its symbol has a size.
fn variable(place: &str, program: &Program) -> Result<(Target, Option<u64>)> {
    let with_offset = place
        .rsplit_once('+')
        .and_then(|(name, offset)| Some((name.trim(), subjects::address(offset).ok()?)));
    let (name, offset) = with_offset.unwrap_or((place, 0));
    let symbols = program.symbols();
    // A static inside a function of C has a number after its name, and one of Rust has a path before it.
    let is_match = |symbol: &str| {
        let plain = format!("{:#}", rustc_demangle::demangle(symbol));
        symbol == name
            || plain.split('.').next() == Some(name)
            || plain.ends_with(&format!("::{name}"))
    };
    let found: Vec<_> = symbols
        .iter()
        .filter(|symbol| is_match(&symbol.name))
        .collect();
    let places: Vec<_> = found
        .iter()
        .map(|symbol| format!("{:#x}", symbol.addresses.start))
        .collect();
    ensure!(
        found.len() < 2,
        "it is at {}: give one of these addresses",
        places.join(" and ")
    );
    let addresses = &found.first().with_context(|| {
        let near = nearest(name, symbols.iter().map(|symbol| symbol.name.as_str()));
        let near = near.map_or(String::new(), |near| format!(" Did you mean {}?", printable(near)));
        format!("the image has no such symbol.{near} For a buffer that an argument points to, write it as arg0:32")
    })?.addresses;
    let start = addresses.start.wrapping_add(offset);
    Ok((
        Target::At(start),
        (!addresses.is_empty()).then(|| addresses.end.saturating_sub(start)),
    ))
}
