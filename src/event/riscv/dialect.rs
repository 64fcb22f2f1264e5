//! RISC-V events in specs and listings.

use super::{Event, Hart};
use crate::event::dialect::{Attribute, Dialect, Draft, Field, Refusal};
use crate::event::{self, CounterName, Generic, Identity, Levels, Mapping, PmuInfo, What};
use crate::plan::{Choice, Demand, Slot};

pub(crate) struct RiscV;

fn hart(identity: &Identity) -> Hart {
    let [vendor, architecture, implementation, selector_bits, ..] = identity.words;
    Hart {
        vendor,
        architecture,
        implementation,
        selector_bits,
    }
}

fn typed(event: &event::Event) -> Option<Event> {
    let What::Native { config, extra, .. } = event.what else {
        return None;
    };
    Some(Event::from_native(config, extra)?.within(event.counters))
}

impl Dialect for RiscV {
    fn catalog(&self, identity: &Identity) -> &'static str {
        if hart(identity).is_qemu() {
            "riscv_qemu"
        } else {
            "riscv"
        }
    }

    fn config_bits(&self) -> u64 {
        (1 << 56) - 1
    }

    fn attributes(&self, _: &PmuInfo) -> &'static [Attribute] {
        &[Attribute {
            names: &["event"],
            bits: 56,
            field: Field::Config(0),
            description: "The value for mhpmevent.",
        }]
    }

    fn generic(&self, pmu: &PmuInfo, generic: Generic, asked: event::Event) -> Option<Mapping> {
        let event = Event::for_generic(generic, hart(&pmu.identity))?;
        let event = event::Event::from(event).within(asked.counters);
        (asked.levels == Levels::ALL).then_some(Mapping { event, exact: true })
    }

    fn finish(&self, pmu: &PmuInfo, draft: &Draft) -> Result<event::Event, Refusal> {
        let event = typed(&draft.event())
            .ok_or("no event has this number: give the value for mhpmevent, from 1 up")?;
        if !(event.selector).is_none_or(|selector| hart(&pmu.identity).takes(selector)) {
            Err("this hart has 32-bit selectors: give 0xffffffff at most")
        } else if draft.levels != Levels::ALL {
            Err("RISC-V counters count in every mode: drop the privilege levels")
        } else {
            Ok(draft.event())
        }
    }

    fn choice(&self, _: &PmuInfo, event: &event::Event, number: u8) -> Option<Choice> {
        typed(event)?.choice(number)
    }

    fn registers(
        &self,
        _: &PmuInfo,
        event: &event::Event,
        _: Slot,
        emit: &mut dyn FnMut(&'static str, u64),
    ) {
        if let Some(selector) = typed(event).and_then(Event::selector) {
            emit("mhpmevent", selector);
        }
    }

    fn counter_name(&self, counter: u8) -> CounterName {
        match counter {
            0 => CounterName::Named("mcycle"),
            2 => CounterName::Named("minstret"),
            _ => CounterName::Number(counter.into()),
        }
    }

    fn notes(&self, _: &PmuInfo) -> &'static [&'static str] {
        &["Any other event is the vendor's own: give its value for mhpmevent, as in r4000."]
    }
}
