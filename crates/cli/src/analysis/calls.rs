//! The figures of firmware that knows nothing of barebench, from what a trace has found of its calls.

use super::findings::Finding;
use super::pmu_model::Modelled;
use super::sizes::Foreign;
use super::{audit, blank, doubtful, filled, lower_bound, remarked, simulate, timing, unsupported};
use crate::request::{CYCLES, INSTRUCTIONS, Size, TIME, Wanted};
use anyhow::{Result, bail};
use barebench::Generic;
use barebench_board::{Board, Chip};
use barebench_report::results::Series;
use barebench_report::some_of;
use barebench_timing::Shapes;
use barebench_trace::{Inquiry, Inspected, Program};

const INLINED: &str = "the compiler has inlined some of its calls, and may have moved their instructions among \
    the caller's. For the whole figure mark it `__attribute__((noipa))` or `#[inline(never)]`";
const MAY_END_EARLY: &str = "a pass came to two of its ends. A mark that is last in a conditional block has the \
    address of what follows the block: give the span one end";
pub(crate) const CROSSES: &str = "it ends in another thread or handler than it begins in, so it has all that its core ran meanwhile";
pub(crate) const STARTS_COLD: &str = "the boot was long and was not traced, so the caches were empty at the first call that was measured";

/// An event, by where its figure comes from.
#[derive(Clone, Copy)]
enum ImageEvent {
    Instructions,
    Cycles,
    Time,
    /// An event from the model of a Cortex-A, with the name under which it was asked for.
    Modelled(&'static Modelled, &'static str),
    Simulated(Generic, Shapes),
    Size(Size),
}

impl ImageEvent {
    fn name(self) -> &'static str {
        match self {
            Self::Instructions => INSTRUCTIONS,
            Self::Cycles => CYCLES,
            Self::Time => TIME,
            Self::Modelled(_, name) => name,
            Self::Simulated(generic, _) => generic.name(),
            Self::Size(size) => size.name(),
        }
    }

    fn of(wanted: &Wanted, chip: Option<&Chip>, caches: Option<Shapes>) -> Result<Self> {
        let name = wanted.name();
        let modelled =
            Modelled::named(name).filter(|_| chip.is_some_and(|chip| !chip.core.is_cortex_m()));
        Ok(match (wanted, modelled, simulate::named(name), caches) {
            (Wanted::Time, ..) => Self::Time,
            (Wanted::Size(size), ..) => Self::Size(*size),
            _ if wanted.is(INSTRUCTIONS) => Self::Instructions,
            _ if wanted.is(CYCLES) => Self::Cycles,
            (_, Some((modelled, name)), ..) => Self::Modelled(modelled, name),
            (_, _, Some(generic), Some(shapes)) => Self::Simulated(generic, shapes),
            (_, _, Some(_), None) => {
                bail!("an image has no event {name:?} without --simulate: add that")
            }
            _ => bail!(
                "an image has no event {name:?}. It has instructions, cycles, time, stack-depth, code-bytes, rodata-bytes and \
                 static-bytes; with --simulate, loads, stores, branches and misses such as L1-dcache-load-misses; and on a \
                 Cortex-A with a timing model, events such as L1D_CACHE_REFILL and branch-misses"
            ),
        })
    }
}

/// The events that are wanted of an image.
pub(crate) struct ImageEvents {
    all: Vec<ImageEvent>,
    board: Board,
    chip: Option<Chip>,
}

impl ImageEvents {
    /// Takes the events that were `asked` for, or else the board's defaults, and adds those that are
    /// `limited`.
    pub(crate) fn new(
        asked: &[Wanted],
        limited: &[Wanted],
        caches: Option<Shapes>,
        board: &Board,
    ) -> Result<Self> {
        let chip = timing::chip(board)?;
        let read = |events: &[Wanted]| {
            let named = events.iter().filter(|event| !event.is_blank());
            named
                .map(|event| ImageEvent::of(event, chip.as_ref(), caches))
                .collect::<Result<Vec<_>>>()
        };
        let mut wanted = read(asked)?;
        if wanted.is_empty() {
            wanted.push(ImageEvent::Instructions);
            wanted.extend(chip.as_ref().map(|_| ImageEvent::Cycles));
            wanted.extend(chip.as_ref().and(board.clock).map(|_| ImageEvent::Time));
        }
        if let Some(shapes) = caches.filter(|_| {
            !wanted
                .iter()
                .any(|event| matches!(event, ImageEvent::Simulated(..)))
        }) {
            wanted.extend(simulate::DEFAULTS.map(|generic| ImageEvent::Simulated(generic, shapes)));
        }
        let mut all = Vec::<ImageEvent>::new();
        for event in wanted.into_iter().chain(read(limited)?) {
            if all.iter().all(|earlier| earlier.name() != event.name()) {
                all.push(event);
            }
        }
        Ok(Self {
            all,
            board: board.clone(),
            chip,
        })
    }

    /// What a trace must find, beside the cycles.
    pub(crate) fn inquiry(&self, program: &Program) -> Inquiry {
        let mut inquiry = Inquiry::default();
        for event in &self.all {
            match *event {
                ImageEvent::Instructions | ImageEvent::Cycles | ImageEvent::Time => {}
                ImageEvent::Modelled(..) => inquiry.events = true,
                ImageEvent::Simulated(_, shapes) => inquiry.caches = Some(shapes),
                ImageEvent::Size(Size::Code) => inquiry.code = true,
                ImageEvent::Size(Size::StackDepth) => inquiry.stack = true,
                ImageEvent::Size(Size::Constants | Size::Statics) => {
                    inquiry.data = Foreign::new(program).data()
                }
            }
        }
        inquiry
    }

    /// The series of each event, or why there are none.
    pub(crate) fn series(
        &self,
        finding: &Finding<'_>,
        sizes: &Foreign<'_>,
    ) -> Result<Vec<Series>, String> {
        let inspected = finding.outcome.as_ref().map_err(String::clone)?;
        let series = |&event: &ImageEvent| {
            let mut series = self.plain(event, inspected, finding, sizes);
            if finding.is_partial {
                series = lower_bound(series, INLINED);
            }
            if finding.may_end_early {
                series = lower_bound(series, MAY_END_EARLY);
            }
            if finding.abandoned > 0 {
                series = remarked(
                    series,
                    &format!(
                        "it leaves out the passes that returned without coming to its end: {}",
                        finding.abandoned
                    ),
                );
            }
            if inspected.costs.has_left_out {
                series = lower_bound(series, "it leaves out a function that --skip names");
            }
            if !finding.subject.twins.is_empty() {
                let twins = some_of(&finding.subject.twins);
                series = doubtful(
                    series,
                    &format!("it has the same address as {twins}, whose calls are among these"),
                );
            }
            if finding.crosses() {
                series = remarked(series, CROSSES);
            }
            if finding.is_late && !matches!(event, ImageEvent::Instructions | ImageEvent::Size(_)) {
                series = remarked(series, STARTS_COLD);
            }
            Series {
                cut_short: finding.cut_short.clone(),
                ..series
            }
        };
        Ok(self.all.iter().map(series).collect())
    }

    fn plain(
        &self,
        event: ImageEvent,
        inspected: &Inspected,
        finding: &Finding<'_>,
        sizes: &Foreign<'_>,
    ) -> Series {
        let priced = &inspected.costs;
        let cycles = || {
            self.chip.as_ref().map_or_else(
                || timing::unmodelled(&self.board),
                |chip| assuming_caches(timing::modelled(chip, priced), chip),
            )
        };
        match (event, &self.chip) {
            (ImageEvent::Instructions, _) => filled(
                audit::qualified(blank(INSTRUCTIONS.to_owned(), None), priced),
                priced.spent.map(|spent| spent.instructions),
            ),
            (ImageEvent::Modelled(modelled, name), Some(chip)) => {
                assuming_caches(modelled.series(name, chip, priced), chip)
            }
            (ImageEvent::Cycles | ImageEvent::Modelled(..), _) => cycles(),
            (ImageEvent::Time, _) => timing::time(&cycles(), &self.board),
            (ImageEvent::Simulated(generic, shapes), _) => {
                simulate::series(generic, &inspected.caches, shapes)
            }
            (ImageEvent::Size(size @ Size::StackDepth), _) if finding.is_by_core => unsupported(
                size.name(),
                "it has more than one stack: measure a function, or a span within one thread",
            ),
            (ImageEvent::Size(size), _) => sizes.series(size, &inspected.room),
        }
    }
}

/// Remarks that a Cortex-A's caches are assumed to be on, since no trace tells whether they are.
fn assuming_caches(series: Series, chip: &Chip) -> Series {
    if chip.cached_memory.is_none() {
        return series;
    }
    remarked(
        series,
        "the image is timed as if its MMU and its caches were on",
    )
}
