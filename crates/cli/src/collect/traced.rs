//! Boots under a tracer, whose windows come from the harness.

use super::{Boot, Rig};
use crate::image::Image;
use crate::runner::Attachment;
use anyhow::{Context, Result};
use barebench_board::Region;
use barebench_report::printable;
use barebench_trace::windows::{Harness, Landmarks, Memory, Watched, Windows};
use barebench_trace::{Accesses, Analysis, Detail, Program, Tracer};
use barebench_wire::Options;
use std::collections::HashMap;
use std::ops::Range;

pub(crate) const CANNOT_TRACE: &str = "only a board that QEMU or barebench emulates can be traced";

/// What some boots sent, and what a tracer saw of them.
pub(crate) struct TracedBoots<T> {
    pub(crate) boots: Vec<Boot>,
    /// What the tracer saw, by the index of each benchmark. Every benchmark that finished is there.
    pub(crate) watched: HashMap<u32, Watched<T>>,
}

impl Rig {
    pub(super) fn tracer<W: Windows<Outcome: Send + 'static>>(
        &self,
        program: &Program,
        detail: &Detail,
        windows: impl FnOnce() -> W + Send + 'static,
    ) -> Result<Tracer<W::Outcome>> {
        let traceable = self.runner.traceable().context(CANNOT_TRACE)?;
        Ok(Tracer::new(traceable, program, detail, windows)?)
    }

    /// Runs an image's benchmarks, and shows their calls to an analysis that `start` makes.
    ///
    /// The image undoes each benchmark by itself, until one has used a device. From then on the
    /// machine is reset after each, or started anew after one that has written to spare RAM.
    pub(crate) fn trace<A: Analysis<Outcome: Send + 'static>>(
        &self,
        image: &Image,
        options: &Options<'_>,
        detail: &Detail,
        start: impl Fn() -> A + Clone + Send + 'static,
    ) -> Result<TracedBoots<A::Outcome>> {
        let mut watched = HashMap::new();
        let mut always_pauses = false;
        let boots = self.until_done(options, |options| {
            let options = Options {
                always_pauses,
                ..options.clone()
            };
            let (mut boot, seen) = self.trace_one_boot(image, &options, detail, start.clone())?;
            if seen
                .last()
                .is_some_and(|last| last.spoils_the_boot(always_pauses))
            {
                boot.cut_after(seen.len());
                always_pauses = true;
            }
            let mut seen = seen.into_iter();
            for benchmark in &boot.benchmarks {
                let own = seen.next();
                if benchmark.end.is_ok() {
                    let own = own.with_context(|| {
                        format!("the trace ended before {}", printable(&benchmark.name))
                    })?;
                    watched.insert(benchmark.index, own);
                }
            }
            Ok(boot)
        })?;
        Ok(TracedBoots { boots, watched })
    }

    /// Like [`trace`](Self::trace), but for one boot, which ends as soon as the analysis is done.
    pub(crate) fn trace_one_boot<A: Analysis<Outcome: Send + 'static>>(
        &self,
        image: &Image,
        options: &Options<'_>,
        detail: &Detail,
        start: impl FnOnce() -> A + Send + 'static,
    ) -> Result<(Boot, Vec<Watched<A::Outcome>>)> {
        let landmarks = Landmarks::of(image.program()?)?;
        let memory = memory_of(image);
        // The trace must show each use of a device, and of RAM in which the harness sees no state.
        let detail = &Detail {
            ram: memory.ram.clone(),
            accesses: detail.accesses.max(Accesses::Unusual),
            ..detail.clone()
        };
        let is_reset = options.always_pauses;
        let tracer = self.tracer(image.program()?, detail, move || {
            Harness::new(landmarks, memory, is_reset, start())
        })?;
        let boot = self.boot(image, options, Some(attachment(&tracer, detail)));
        // The machine stops when the analysis does, so an error of the analysis is reported before the
        // boot's.
        let seen = tracer.finish()?;
        Ok((boot?, seen))
    }
}

fn memory_of(image: &Image) -> Memory {
    let ram = addresses(image.board.memory.ram);
    // The harness can see a benchmark's state, and put it back, only up to here. Firmware that has a linker script of
    // its own lacks the symbol.
    let end_of_owned = image.address_of("__owned_ram_end").unwrap_or(ram.end);
    Memory {
        ram: ram.start..end_of_owned,
        spare_ram: end_of_owned..ram.end,
        flash: addresses(image.board.memory.flash),
    }
}

fn addresses(region: Option<Region>) -> Range<u64> {
    region.map_or(0..0, |region| region.start.0..region.end())
}

pub(super) fn attachment<'a, T: Send + 'static>(
    tracer: &'a Tracer<T>,
    detail: &Detail,
) -> Attachment<'a> {
    Attachment {
        arguments: tracer.arguments(),
        tap: tracer.tap(),
        reads_stack_pointer: detail.stack_pointer,
    }
}
