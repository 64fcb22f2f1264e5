//! What the DWT unit of a Cortex-M counts.

#[cfg(feature = "catalog-arm")]
pub(super) mod dialect;

use super::{CounterSet, Family, Generic, What};
use crate::plan::{Choice, Demand};

/// The places of the events in a pass. They are no real counters, because all events are counted at once.
pub(crate) const PLACES: CounterSet = CounterSet::first(8);

/// An event of a Cortex-M.
///
/// All but `Cycles` rest on 8-bit counters, and read `overflowed` in a window of over 255 cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Event {
    /// CYCCNT, or SysTick on a core without it.
    Cycles = 0,
    /// CPICNT: cycles beyond the first that instructions took, but for loads and stores.
    ExtraCycles = 1,
    /// EXCCNT: cycles spent on entering and leaving exceptions.
    ExceptionCycles = 2,
    /// SLEEPCNT: cycles spent asleep.
    SleepCycles = 3,
    /// LSUCNT: cycles beyond the first that loads and stores took.
    LoadStoreCycles = 4,
    /// FOLDCNT: instructions that took no cycle.
    FoldedInstructions = 5,
    /// Instructions, worked out from the six counters.
    Instructions = 6,
}

impl Event {
    /// The event that a generic or native one stands for.
    pub(crate) fn of(what: What) -> Option<Self> {
        use Event::*;
        match what {
            What::Generic(Generic::Cycles | Generic::Ticks) => Some(Cycles),
            What::Generic(Generic::Instructions) => Some(Instructions),
            What::Native {
                family: Family::CortexM,
                config: code @ ..=6,
                extra: 0,
            } => Some(
                [
                    Cycles,
                    ExtraCycles,
                    ExceptionCycles,
                    SleepCycles,
                    LoadStoreCycles,
                    FoldedInstructions,
                    Instructions,
                ][code as usize],
            ),
            _ => None,
        }
    }
}

impl Demand for Event {
    fn choice(&self, number: u8) -> Option<Choice> {
        (number == 0).then_some(Choice::on(PLACES))
    }
}

impl From<Event> for super::Event {
    fn from(event: Event) -> Self {
        Self::new(match event {
            Event::Cycles => What::Generic(Generic::Cycles),
            Event::Instructions => What::Generic(Generic::Instructions),
            _ => What::Native {
                family: Family::CortexM,
                config: event as u64,
                extra: 0,
            },
        })
    }
}
