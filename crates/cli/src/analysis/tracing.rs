//! What `profile`, `leaks` and `run --simulate` share: boots under the tracer.

use crate::cargo::Destination;
use crate::collect::{Boot, Collected, Rig};
use crate::image::Image;
use crate::runner::{self, Abilities};
use anyhow::{Context, Result, ensure};
use barebench_trace::{Analysis, Error, Program, Tracer};
use barebench_wire::Options;

pub(super) const CANNOT_TRACE: &str = "only a board that QEMU emulates can be traced";

/// What became of one benchmark.
pub(crate) struct Traced<T> {
    pub(crate) name: String,
    /// Its place among the image's benchmarks. Trouble between them has none.
    pub(crate) index: Option<u32>,
    /// What the analysis found, `None` if the benchmark opened no window, or why it failed.
    pub(crate) outcome: Result<Option<T>, String>,
}

impl<T> Traced<T> {
    pub(crate) fn of(benchmark: &Collected, outcome: Result<Option<T>, String>) -> Self {
        Self {
            name: benchmark.name.clone(),
            index: Some(benchmark.index),
            outcome,
        }
    }

    /// What went wrong in a boot outside its benchmarks, as one more that failed.
    pub(crate) fn trouble(image: &Image, boot: &Boot) -> Option<Self> {
        (!boot.trouble.is_empty()).then(|| Self {
            name: format!("{} (outside a benchmark)", image.file()),
            index: None,
            outcome: Err(boot.trouble.join("; ")),
        })
    }

    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> Traced<U> {
        Traced {
            name: self.name,
            index: self.index,
            outcome: self.outcome.map(|found| found.map(change)),
        }
    }
}

/// Leaves out the boards that cannot be traced, unless they are all that was asked for.
pub(crate) fn traceable(destinations: Vec<Destination>) -> Result<Vec<Destination>> {
    able(destinations, |it| it.traces, CANNOT_TRACE)
}

/// The same, for a profile.
pub(crate) fn profilable(destinations: Vec<Destination>) -> Result<Vec<Destination>> {
    let lack = "only a board that QEMU emulates, or one that is simulated from RTL, can be traced";
    able(destinations, |it| it.profiles, lack)
}

fn able(
    destinations: Vec<Destination>,
    can: fn(Abilities) -> bool,
    lack: &str,
) -> Result<Vec<Destination>> {
    let (mut kept, mut left_out) = (Vec::new(), Vec::new());
    for destination in destinations {
        match can(runner::of(&destination.board)?.abilities()) {
            true => kept.push(destination),
            false => left_out.push(destination.board.name),
        }
    }
    ensure!(!kept.is_empty(), "{lack}: choose one with --board");
    if !left_out.is_empty() {
        eprintln!("note: leaving out {}: {lack}", left_out.join(", "));
    }
    Ok(kept)
}

/// Runs an image's benchmarks, and gives each to an analysis that `start` makes.
pub(crate) fn trace<A: Analysis>(
    rig: &Rig,
    image: &Image,
    program: &Program,
    options: &Options<'_>,
    start: impl Fn() -> Result<A, Error> + Clone + Send + 'static,
) -> Result<Vec<Traced<A::Outcome>>> {
    let traceable = rig.runner.traceable().context(CANNOT_TRACE)?;
    let mut traced = Vec::new();
    rig.until_done(options, |options| {
        let tracer = Tracer::new(traceable, program, start.clone())?;
        let boot = rig.boot(image, options, tracer.arguments());
        // The machine stops when the analysis does, so the latter's error is the cause.
        let mut outcomes = tracer.finish()?.into_iter();
        let mut boot = boot?;
        // Nobody knows how many windows a failed benchmark opened.
        boot.cut_after_failure();
        for benchmark in &boot.benchmarks {
            let outcome = match &benchmark.end {
                Ok(end) if end.traced == 0 => Ok(None),
                Ok(_) => Ok(Some(outcomes.next().context(
                    "the trace lacks a benchmark's windows: the harness must run on the first core",
                )?)),
                Err(reason) => Err(reason.clone()),
            };
            traced.push(Traced::of(benchmark, outcome));
        }
        traced.extend(Traced::trouble(image, &boot));
        Ok(boot)
    })?;
    Ok(traced)
}
