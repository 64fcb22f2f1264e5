//! What must hold of every catalog.

use crate::pmu;
use barebench::event::{Catalog, Entry, Family, Generic, Mask, PmuInfo};
use std::collections::HashSet;

fn assert_unique(context: &str, names: impl Iterator<Item = &'static str>) {
    let mut seen = HashSet::new();
    for name in names {
        assert!(
            seen.insert(name.to_lowercase()),
            "{context}: two are called {name}"
        );
        let plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        assert!(
            name.chars().all(plain),
            "{context}: a spec cannot name {name}"
        );
    }
}

#[test]
fn names_are_unique_in_any_letter_case() {
    assert_unique("PMUs", Catalog::all().iter().map(|catalog| catalog.name));
    assert_unique(
        "generic",
        Generic::ALL.iter().flat_map(|generic| generic.names()),
    );
    for catalog in Catalog::all() {
        assert_unique(catalog.name, catalog.events.iter().flat_map(Entry::names));
        for entry in catalog.events {
            let context = format!("{}::{}", catalog.name, entry.name);
            assert_unique(&context, entry.masks.iter().flat_map(Mask::names));
        }
    }
}

/// Whether the vendor's table sets a second register in any row with this event and unit mask.
fn needs_second_register(catalog: &Catalog, config: u64) -> bool {
    // Nehalem's load latency needs no value in a spec, because its threshold has a default.
    const NEHALEMS_LOAD_LATENCY: u64 = 0x100b;
    let mut rows = catalog.rows().map(|(entry, mask)| entry.values(mask));
    config != NEHALEMS_LOAD_LATENCY
        && rows.any(|(other, extra)| other & 0xffff == config & 0xffff && extra != 0)
}

/// The counters that came or went with a generation of machines, by IBM's manual.
fn s390x_lacks(catalog: &str, counter: u64) -> bool {
    let generation = match catalog.trim_start_matches("s390x_") {
        "z10" | "z196" | "zec12" | "generic_cfvn1_csvn1" => 12,
        "z13" => 13,
        "z14" | "generic_cfvn3_csvn5" => 14,
        _ => 15,
    };
    match counter {
        34..=37 => generation >= 14,
        80..=83 => generation < 15,
        448.. => generation < 13,
        _ => false,
    }
}

/// Why a row's number alone may be refused, where its name says more than the number does.
fn refusal(catalog: &Catalog, config: u64) -> Option<&'static str> {
    match catalog.family {
        Family::IntelCore if needs_second_register(catalog, config) => Some(
            "the event counts nothing without a value in its second register: name unit masks, \
             or give offcore_rsp, ldlat or frontend",
        ),
        Family::NetBurst if config & 0xff_ff00 == 0 => {
            Some("an empty mask counts nothing: name a unit mask")
        }
        Family::S390x if s390x_lacks(catalog.name, config) => Some(
            "this machine's version of the counter facility lacks the counter: pick one from \
             `cargo barebench events`",
        ),
        Family::RiscV if config == 0 => {
            Some("no event has this number: give the value for mhpmevent, from 1 up")
        }
        Family::RiscV if catalog.name == "riscv_ibex" && config < 8 => {
            Some("Ibex has the events 0x8 to 0x1000, a bit each: give one of them")
        }
        _ => None,
    }
}

#[test]
fn codes_are_in_range_and_can_be_found() {
    for catalog in Catalog::all() {
        let pmu = pmu(catalog.name);
        for (entry, mask) in catalog.rows() {
            let (config, _) = entry.values(mask);
            assert!(catalog.by_code(config).is_some());
            let spec = format!("r{config:x}");
            let wanted = refusal(catalog, config).map(|why| format!("`{spec}`: {why}"));
            let found = pmu.parse(&spec).err().map(|error| error.to_string());
            assert_eq!(found, wanted, "{}::{}", catalog.name, entry.name);
        }
    }
}

#[test]
fn every_alias_gives_the_event_that_its_name_does() {
    let mut compared = 0;
    for catalog in Catalog::all() {
        let pmu = pmu(catalog.name);
        let events = |entry: &str, mask: Option<&str>| {
            let spec = format!(
                "{}::{entry}{}",
                catalog.name,
                mask.map_or(String::new(), |m| format!(":{m}"))
            );
            pmu.parse(&spec).ok().map(|spec| spec.events().to_vec())
        };
        for (entry, mask) in catalog.rows() {
            let name = mask.map(|mask| mask.name);
            let of_entry = entry.aliases.iter().map(|&alias| (alias, name));
            let of_mask = mask
                .iter()
                .flat_map(|mask| mask.aliases)
                .map(|&alias| (entry.name, Some(alias)));
            for (alias, mask_alias) in of_entry.chain(of_mask) {
                let wanted = events(entry.name, name);
                assert_eq!(
                    events(alias, mask_alias),
                    wanted,
                    "{}::{alias}:{mask_alias:?}",
                    catalog.name
                );
                compared += usize::from(wanted.is_some());
            }
        }
    }
    assert!(compared > 500, "{compared}");
}

#[test]
fn a_typical_part_is_identified_as_its_catalog() {
    // An uncore goes by its core, and `amd64` is for the parts that no catalog knows.
    for catalog in Catalog::all()
        .iter()
        .filter(|c| c.family != Family::IntelUncore && c.name != "amd64")
    {
        let typical = pmu(catalog.name);
        let found = PmuInfo::identified(typical.identity, typical.counters, typical.width);
        assert_eq!(found.unwrap().catalog.name, catalog.name);
        assert!(
            catalog
                .companion
                .is_none_or(|name| Catalog::named(name).is_some())
        );
    }
}

#[test]
fn arms_common_events_are_described() {
    for name in [
        "armv7", "armv8", "arm_ac15", "arm_ac57", "arm_n1", "arm_n2", "arm_v1", "arm_v2",
    ] {
        for entry in pmu(name).catalog.events {
            assert!(!entry.description.is_empty(), "{name}::{}", entry.name);
        }
    }
}
