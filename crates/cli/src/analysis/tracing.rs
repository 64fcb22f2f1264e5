//! What `profile`, `leaks` and `run --simulate` share: which boards can be traced, and what
//! became of each benchmark.

use crate::cargo::Destination;
use crate::collect::{Boot, CANNOT_TRACE, Collected};
use crate::image::Image;
use crate::runner::{self, Abilities};
use anyhow::{Result, ensure};

/// What became of one benchmark.
pub(crate) struct Traced<T> {
    pub(crate) name: String,
    /// What the analysis found, `None` if the benchmark opened no window, or why it failed.
    pub(crate) outcome: Result<Option<T>, String>,
}

impl<T> Traced<T> {
    pub(crate) fn of(benchmark: &Collected, outcome: Result<Option<T>, String>) -> Self {
        Self {
            name: benchmark.name.clone(),
            outcome,
        }
    }

    /// Reports what went wrong in a boot outside its benchmarks, as if one more benchmark had failed.
    pub(crate) fn trouble(image: &Image, boot: &Boot) -> Option<Self> {
        (!boot.trouble.is_empty()).then(|| Self {
            name: format!("{} (outside a benchmark)", image.file()),
            outcome: Err(boot.trouble.join("; ")),
        })
    }
}

/// Leaves out the boards that cannot be traced. Fails if none is left.
pub(crate) fn traceable(destinations: Vec<Destination>) -> Result<Vec<Destination>> {
    able(destinations, |abilities| abilities.traces, CANNOT_TRACE)
}

/// Leaves out the boards that cannot be profiled. Fails if none is left.
pub(crate) fn profilable(destinations: Vec<Destination>) -> Result<Vec<Destination>> {
    let lack = "only a board that QEMU or barebench emulates, or one that is simulated from RTL, can be traced";
    able(destinations, |abilities| abilities.profiles, lack)
}

fn able(
    destinations: Vec<Destination>,
    can: fn(Abilities) -> bool,
    lack: &str,
) -> Result<Vec<Destination>> {
    let mut kept = Vec::new();
    let mut left_out = Vec::new();
    for destination in destinations {
        if can(runner::of(&destination.board)?.abilities()) {
            kept.push(destination);
        } else {
            left_out.push(destination.board.name);
        }
    }
    ensure!(!kept.is_empty(), "{lack}: choose one with --board");
    if !left_out.is_empty() {
        eprintln!("note: leaving out {}: {lack}", left_out.join(", "));
    }
    Ok(kept)
}
