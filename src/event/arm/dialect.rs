//! Arm's events in specs and listings.

use super::{CPU_CYCLES, CYCLE_COUNTER, Core, Event, Version, filter};
use crate::event::dialect::{Attribute, Dialect, Draft, Field, Refusal};
use crate::event::{
    self, Catalog, CounterName, Entry, Family, Generic, Identity, Levels, Mapping, PmuInfo, What,
};
use crate::plan::{Choice, Demand, Slot};

/// PMUv1's cycle counter has no selector. libpfm and Linux give it this number.
const V1_CYCLE_COUNTER: u64 = 0xff;

const ATTRIBUTES: &[Attribute] = &[Attribute {
    names: &["event"],
    bits: 16,
    field: Field::Config(0),
    description: "The event's number.",
}];

pub(in crate::event) struct Arm;

fn version(pmu: &PmuInfo) -> Version {
    Core::from_identity(&pmu.identity).map_or(Version::NONE, |core| core.version)
}

fn typed(event: &event::Event) -> Option<Event> {
    let What::Native { config, .. } = event.what else {
        return None;
    };
    Some(
        Event::new(config.try_into().ok()?)
            .at(event.levels)
            .within(event.counters),
    )
}

impl Dialect for Arm {
    fn catalog(&self, identity: &Identity) -> &'static str {
        let Some(core) = Core::from_identity(identity) else {
            return "armv7";
        };
        let same_part = |catalog: &&&Catalog| {
            let (family, words) = (catalog.family, catalog.identity);
            let typical = Core::from_identity(&Identity { family, words });
            core.part().is_some() && typical.is_some_and(|typical| typical.part() == core.part())
        };
        match Catalog::all().iter().find(same_part) {
            Some(catalog) => catalog.name,
            None if core.aarch64 || core.version >= Version::V3 => "armv8",
            None => "armv7",
        }
    }

    fn prefixes(&self) -> &'static [&'static str] {
        &[
            "cpu",
            "armv7_cortex_a7",
            "armv7_cortex_a8",
            "armv7_cortex_a9",
            "armv7_cortex_a15",
            "armv8_cortex_a53",
            "armv8_cortex_a57",
            "armv8_cortex_a72",
            "armv8_pmuv3",
            "armv8_pmuv3_0",
        ]
    }

    fn config_bits(&self) -> u64 {
        0xffff
    }

    fn implements(&self, pmu: &PmuInfo, entry: &Entry) -> bool {
        Core::from_identity(&pmu.identity).is_some_and(|core| {
            let from_v2 = (0x13..0x40).contains(&entry.config);
            let known = core.implements(entry.config as u16);
            known.unwrap_or(!from_v2 || core.version != Version::V1)
        })
    }

    fn confirms(&self, pmu: &PmuInfo, config: u64) -> bool {
        // The generic `armv*` catalogs list all that Arm recommends, so they confirm nothing.
        let is_its_own = |catalog: &&Catalog| !catalog.name.starts_with("armv");
        (pmu.catalogs().filter(is_its_own)).any(|catalog| catalog.by_code(config).is_some())
    }

    fn attributes(&self, _pmu: &PmuInfo) -> &'static [Attribute] {
        ATTRIBUTES
    }

    fn generic(&self, pmu: &PmuInfo, generic: Generic, asked: event::Event) -> Option<Mapping> {
        let (event, exact) = Core::from_identity(&pmu.identity)?.map(generic)?;
        let event = event.at(asked.levels).within(asked.counters).into();
        Some(Mapping { event, exact })
    }

    fn finish(&self, pmu: &PmuInfo, draft: &Draft) -> Result<event::Event, Refusal> {
        let mut event = draft.event();
        match (version(pmu), draft.config) {
            _ if draft.extra != 0 => Err("an Arm event has no second register: drop `config1`"),
            (Version::V1, V1_CYCLE_COUNTER) => {
                event.what = What::Native {
                    family: Family::Arm,
                    config: CPU_CYCLES.into(),
                    extra: 0,
                };
                Ok(event.on(CYCLE_COUNTER))
            }
            (Version::V1 | Version::V2, 0x100..) => {
                Err("ARMv7 has 8-bit event numbers: give 0xff at most")
            }
            (Version::V3, 0x400..) => Err("ARMv8.0 has 10-bit event numbers: give 0x3ff at most"),
            _ => Ok(event),
        }
    }

    fn link(&self, pmu: &PmuInfo, events: &mut [event::Event]) -> Result<(), (usize, Refusal)> {
        let both = Levels::USER | Levels::KERNEL;
        match events.iter().position(|event| !event.levels.contains(both)) {
            Some(place) if version(pmu) == Version::V1 => Err((
                place,
                "this core cannot tell privilege levels apart: count at every level",
            )),
            _ => Ok(()),
        }
    }

    fn choice(&self, _pmu: &PmuInfo, event: &event::Event, number: u8) -> Option<Choice> {
        typed(event)?.choice(number)
    }

    fn registers(
        &self,
        pmu: &PmuInfo,
        event: &event::Event,
        _slot: Slot,
        emit: &mut dyn FnMut(&'static str, u64),
    ) {
        let (Some(core), Some(event)) = (Core::from_identity(&pmu.identity), typed(event)) else {
            return;
        };
        let code = u64::from(event.code);
        emit(
            "code",
            match core.version {
                Version::V1 if event.counters == Event::CYCLES.counters => V1_CYCLE_COUNTER,
                Version::V1 => code,
                _ => code | u64::from(filter(event.levels, true, core.aarch64)),
            },
        );
    }

    fn counter_name(&self, counter: u8) -> CounterName {
        match counter {
            CYCLE_COUNTER => CounterName::Named("cycle"),
            _ => CounterName::Number(counter.into()),
        }
    }

    fn notes(&self, pmu: &PmuInfo) -> &'static [&'static str] {
        match version(pmu) {
            Version::V1 => &[
                "This core cannot tell privilege levels apart, so the modifiers for them are refused.",
            ],
            _ => &[],
        }
    }
}
