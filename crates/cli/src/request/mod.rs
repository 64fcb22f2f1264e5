//! What a command is asked to measure, parsed once into types.

pub(crate) mod caches;
pub(crate) mod cases;
mod filters;
pub(crate) mod interventions;
mod named;
pub(crate) mod rows;
pub(crate) mod secrets;
pub(crate) mod spans;
pub(crate) mod subjects;
mod wanted;

pub(crate) use filters::Filters;
pub(crate) use named::NamedEvents;
pub(crate) use wanted::{CYCLES, INSTRUCTIONS, RESOURCES, Size, TIME, Wanted};

use crate::events::names::{self, PmuArgs};
use anyhow::Result;
use barebench::Generic;
use barebench_board::Caches;
use barebench_report::Ceiling;
use barebench_wire::{Action, Hello, Options};

/// What the gate needs of a measurement.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stakes<'a> {
    /// The results are saved or compared, which is worth a wait for a quiet machine.
    pub(crate) has_baseline: bool,
    /// The absolute limits. Their events are measured, whatever else is.
    pub(crate) ceilings: &'a [Ceiling],
}

/// What to measure of an image's benchmarks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub(crate) filters: Filters,
    /// The events asked for. With none, each benchmark counts its own events or the board's defaults.
    pub(crate) events: Vec<Wanted>,
    /// The events that have a limit for every benchmark.
    pub(crate) limited: Vec<Wanted>,
    pub(crate) pmu: PmuArgs,
    pub(crate) cold: bool,
    pub(crate) samples: Option<u32>,
    /// With `--simulate`, the caches that take the place of the board's.
    pub(crate) simulated: Option<Caches>,
    /// The number of further layouts of the code for which to model the cycles.
    pub(crate) placements: u32,
    /// Wait for a core that nobody else is using.
    pub(crate) is_patient: bool,
}

impl Request {
    /// The request's events, and the limited events that can join them without a look at the results.
    fn all_events(&self) -> Vec<Wanted> {
        let mut all = self.events.clone();
        for limited in &self.limited {
            let is_new_generic = |generic: &Generic| {
                limited.is(generic.name()) && !all.iter().any(|event| event.is(generic.name()))
            };
            // The defaults are each benchmark's own, so no counted event can be added to them.
            let joins = match limited {
                Wanted::Resource(_) | Wanted::Size(_) => true,
                Wanted::Time => !self.events.is_empty(),
                Wanted::Counted(_) => {
                    !self.events.is_empty() && Generic::ALL.iter().any(is_new_generic)
                }
            };
            all.extend(joins.then(|| limited.clone()));
        }
        all
    }

    /// The options with which one boot would measure it all, and the names of what they ask for.
    /// `identify` is called only if a name depends on the PMU.
    pub(crate) fn resolve(
        &self,
        identify: impl FnOnce() -> Result<Hello>,
    ) -> Result<(Options<'_>, NamedEvents)> {
        let all = self.all_events();
        let mut named = NamedEvents {
            adds_to_defaults: self.events.is_empty(),
            ..NamedEvents::default()
        };
        let mut words = Vec::new();
        for event in &all {
            match event {
                Wanted::Counted(word) => words.push(word.as_str()),
                Wanted::Resource(resource) => named.resources.push(*resource),
                Wanted::Size(size) if !named.sizes.contains(size) => named.sizes.push(*size),
                Wanted::Time if !named.time => {
                    named.time = true;
                    named.cycles_are_for_time = !all.iter().any(|event| event.is(CYCLES));
                    words.extend(named.cycles_are_for_time.then_some(CYCLES));
                }
                Wanted::Size(_) | Wanted::Time => {}
            }
        }
        let mut options = Options {
            cold: self.cold,
            samples: self.samples,
            stack: named.wants_stack(),
            heap: named.wants_heap(),
            ..self.filters.options(Action::Measure)?
        };
        if words.iter().any(|word| !word.trim().is_empty()) {
            let events = names::resolve(&words.join(","), &self.pmu, identify)?;
            named.names = self.pmu.source();
            (named.counted, options.events) = events.into_iter().unzip();
        }
        options.uncounted = !named.wants_counts() && (options.stack || options.heap);
        options.patient = self.is_patient && named.wants_counts();
        Ok((options, named))
    }
}
