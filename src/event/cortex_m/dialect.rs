//! The DWT's counters in specs and listings.

use super::Event;
use crate::event::dialect::{Attribute, Dialect, Draft, Refusal};
use crate::event::{self, CounterName, CounterSet, Family, Generic, Identity};
use crate::event::{Levels, Mapping, PmuInfo, What};
use crate::plan::{Choice, Demand, Slot};

pub(crate) struct CortexM;

fn is_plain(event: &event::Event) -> bool {
    event.levels == Levels::ALL && event.counters == CounterSet::ANY
}

impl Dialect for CortexM {
    fn catalog(&self, _: &Identity) -> &'static str {
        "cortex_m"
    }

    fn config_bits(&self) -> u64 {
        7
    }

    fn attributes(&self, _: &PmuInfo) -> &'static [Attribute] {
        &[]
    }

    fn generic(&self, _: &PmuInfo, _: Generic, asked: event::Event) -> Option<Mapping> {
        let event = event::Event::new(What::Native {
            family: Family::CortexM,
            config: Event::of(asked.what)? as u64,
            extra: 0,
        });
        is_plain(&asked).then_some(Mapping { event, exact: true })
    }

    fn finish(&self, _: &PmuInfo, draft: &Draft) -> Result<event::Event, Refusal> {
        let event = draft.event();
        Event::of(event.what).ok_or("no counter has this number: name one, such as LSUCNT")?;
        is_plain(&event)
            .then_some(event)
            .ok_or("each DWT counter has one fixed meaning: drop the pin and the privilege levels")
    }

    fn choice(&self, _: &PmuInfo, event: &event::Event, number: u8) -> Option<Choice> {
        Event::of(event.what)?.choice(number)
    }

    fn registers(
        &self,
        _: &PmuInfo,
        _: &event::Event,
        _: Slot,
        _: &mut dyn FnMut(&'static str, u64),
    ) {
    }

    fn placed_on(&self, _: &event::Event, _: Slot) -> CounterName {
        CounterName::Named("dwt")
    }

    fn counters_summary(&self, _: &PmuInfo) -> Option<&'static str> {
        Some("a 32-bit cycle counter, and five 8-bit ones that serve windows of up to 255 cycles")
    }
}
