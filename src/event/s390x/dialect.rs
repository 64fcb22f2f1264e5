//! How specs name s390x counters, and how listings show them.

use super::{Counter, Facilities, Model, Set};
use crate::event::dialect::{Attribute, Dialect, Draft, Field, Refusal};
use crate::event::{CounterName, CounterSet, Entry, Event, Generic, Identity};
use crate::event::{Mapping, PmuInfo, What};
use crate::plan::{Choice, Demand, Slot};

pub(crate) struct S390x;

fn facilities(identity: &Identity) -> Facilities {
    Facilities::from_identity(identity).unwrap_or_default()
}

fn listed(entry: &Entry) -> Option<Counter> {
    Counter::from_native(entry.config, 0)
}

fn counter(event: &Event) -> Option<Counter> {
    match event.what {
        What::Native { config, extra, .. } => Counter::from_native(config, extra),
        What::Generic(_) => None,
    }
}

impl Dialect for S390x {
    fn catalog(&self, identity: &Identity) -> &'static str {
        let facilities = facilities(identity);
        match facilities.model() {
            Some(Model::Z10) => "s390x_z10",
            Some(Model::Z196) => "s390x_z196",
            Some(Model::Zec12) => "s390x_zec12",
            Some(Model::Z13) => "s390x_z13",
            Some(Model::Z14) => "s390x_z14",
            Some(Model::Z15) => "s390x_z15",
            Some(Model::Z16) => "s390x_z16",
            Some(Model::Z17) => "s390x_z17",
            None if facilities.cfvn < 3 => "s390x_generic_cfvn1_csvn1",
            None if facilities.csvn < 6 => "s390x_generic_cfvn3_csvn5",
            None => "s390x_generic_cfvn3_csvn6",
        }
    }

    fn prefixes(&self) -> &'static [&'static str] {
        &["cpum_cf", "cpu"]
    }

    fn config_bits(&self) -> u64 {
        0xffff
    }

    fn implements(&self, pmu: &PmuInfo, entry: &Entry) -> bool {
        listed(entry).is_some_and(|counter| facilities(&pmu.identity).has(counter))
    }

    fn attributes(&self, _: &PmuInfo) -> &'static [Attribute] {
        &[Attribute {
            names: &["event"],
            bits: 16,
            field: Field::Config(0),
            description: "the counter's number",
        }]
    }

    fn generic(&self, pmu: &PmuInfo, generic: Generic, asked: Event) -> Option<Mapping> {
        let facilities = facilities(&pmu.identity);
        let (counter, exact) = Counter::for_generic(generic, facilities.model())?;
        let what = Event::from(facilities.at(counter, asked.levels)?).what;
        let event = Event { what, ..asked };
        (asked.counters == CounterSet::ANY).then_some(Mapping { event, exact })
    }

    fn finish(&self, pmu: &PmuInfo, draft: &Draft) -> Result<Event, Refusal> {
        let facilities = facilities(&pmu.identity);
        let counter = Counter::from_native(draft.config, 0)
            .ok_or("no counter has this number: give one from 0 to 287, or from 448 to 495")?;
        if !facilities.has(counter) {
            return Err(
                "this machine's version of the counter facility lacks the counter: \
                        pick one from `cargo barebench events`",
            );
        }
        if draft.counters != CounterSet::ANY {
            return Err("each s390x counter has one fixed meaning: drop the pin");
        }
        let filtered = facilities.at(counter, draft.levels).ok_or(
            "no counter counts this at these privilege levels alone: count at every level",
        )?;
        // A number that the catalog lacks may be undefined, so it is vouched for on no machine.
        let named = pmu
            .catalogs()
            .any(|catalog| catalog.by_code(draft.config).is_some());
        let model = facilities.model().filter(|_| named);
        let counter = model.map_or(filtered, |model| filtered.of(model));
        Ok(Event::from(counter).at(draft.levels))
    }

    fn choice(&self, _: &PmuInfo, event: &Event, number: u8) -> Option<Choice> {
        counter(event)?.choice(number)
    }

    fn registers(
        &self,
        _: &PmuInfo,
        event: &Event,
        _: Slot,
        emit: &mut dyn FnMut(&'static str, u64),
    ) {
        if let Some(counter) = counter(event) {
            emit("set_mask", counter.set().mask().into());
        }
    }

    fn counter_name(&self, place: u8) -> CounterName {
        CounterName::Number(place.into())
    }

    fn placed_on(&self, event: &Event, slot: Slot) -> CounterName {
        CounterName::Number(counter(event).map_or(slot.counter.into(), Counter::number))
    }

    fn heading(&self, entry: &Entry) -> Option<&'static str> {
        Some(match listed(entry)?.set() {
            Set::Basic => "cpum_cf, basic set",
            Set::ProblemState => "cpum_cf, problem-state set",
            Set::Crypto => "cpum_cf, crypto set",
            Set::Extended => "cpum_cf, extended set",
            Set::MtDiagnostic => "cpum_cf, MT-diagnostic set (only under multithreading)",
        })
    }

    fn counters_summary(&self, _: &PmuInfo) -> Option<&'static str> {
        Some("each event has a 64-bit counter of its own, and a pass reads up to 32 of them")
    }

    fn notes(&self, pmu: &PmuInfo) -> &'static [&'static str] {
        const BASIC: &str = "cpum_sf, basic mode (SF_CYCLES_BASIC): samples the instruction address \
                             every so many cycles, for `cargo barebench profile` and `Pmu::sampler`.";
        const DIAGNOSTIC: &str = "cpum_sf, diagnostic mode (SF_CYCLES_BASIC_DIAG): adds the \
                                  machine's own record to each sample, for `Pmu::sampler`.";
        let sampling = facilities(&pmu.identity).sampling;
        match sampling.map(|limits| (limits.basic, limits.diagnostic)) {
            Some((true, true)) => &[BASIC, DIAGNOSTIC],
            Some((true, false)) => &[BASIC, "cpum_sf, diagnostic mode: not authorised here."],
            Some((false, _)) => &["cpum_sf, basic and diagnostic modes: not authorised here."],
            None => &["cpum_sf: this machine has no sampling facility."],
        }
    }
}
