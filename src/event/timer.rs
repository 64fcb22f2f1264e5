//! What can be named where a timer stands in for the PMU.

use super::dialect::{Attribute, Dialect, Draft, Refusal};
use super::{Event, Generic, Identity, Mapping, PmuInfo};
use crate::plan::{Choice, Slot};

pub(super) struct TimerDialect;

impl Dialect for TimerDialect {
    fn catalog(&self, _identity: &Identity) -> &'static str {
        PmuInfo::TIMER.catalog.name
    }

    fn config_bits(&self) -> u64 {
        u64::MAX
    }

    fn attributes(&self, _pmu: &PmuInfo) -> &'static [Attribute] {
        &[]
    }

    fn generic(&self, _pmu: &PmuInfo, generic: Generic, event: Event) -> Option<Mapping> {
        (generic == Generic::Ticks).then_some(Mapping { event, exact: true })
    }

    fn finish(&self, _pmu: &PmuInfo, _draft: &Draft) -> Result<Event, Refusal> {
        Err("a timer has no events of its own: count `ticks`, or name the PMU with --pmu")
    }

    fn choice(&self, _pmu: &PmuInfo, event: &Event, number: u8) -> Option<Choice> {
        (number == 0).then_some(Choice::on(event.counters))
    }

    fn registers(&self, _: &PmuInfo, _: &Event, _: Slot, _: &mut dyn FnMut(&'static str, u64)) {}

    fn counters_summary(&self, _pmu: &PmuInfo) -> Option<&'static str> {
        Some("one timer")
    }
}
