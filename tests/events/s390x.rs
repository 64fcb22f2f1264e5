//! The s390x catalogs against libpfm4 and Linux.

use crate::{encode, pmu};
use barebench::event::s390x::{Counter, Facilities, Model};
use barebench::event::{CounterSet, PmuInfo};
use barebench::{Event, Listing};

const MACHINES: [(&str, [u16; 2]); 8] = [
    ("s390x_z10", [0x2097, 0x2098]),
    ("s390x_z196", [0x2817, 0x2818]),
    ("s390x_zec12", [0x2827, 0x2828]),
    ("s390x_z13", [0x2964, 0x2965]),
    ("s390x_z14", [0x3906, 0x3907]),
    ("s390x_z15", [0x8561, 0x8562]),
    ("s390x_z16", [0x3931, 0x3932]),
    ("s390x_z17", [0x9175, 0x9176]),
];

/// The PMU, the event and its counter.
fn rows() -> impl Iterator<Item = [&'static str; 3]> {
    let lines = include_str!("fixtures/s390x.tsv").lines();
    let rows = lines.filter(|line| !line.starts_with('#'));
    rows.map(|line| line.split('\t').collect::<Vec<_>>().try_into().unwrap())
}

fn counter(pmu: &str, spec: &str) -> String {
    encode(pmu, spec).remove(0).counter
}

fn identified(facilities: Facilities) -> PmuInfo {
    PmuInfo::identified(facilities.into(), CounterSet::first(32), 64).unwrap()
}

#[test]
fn every_event_has_the_number_that_libpfm_or_linux_gives() {
    assert_eq!(rows().count(), 470);
    for [pmu, event, number] in rows() {
        assert_eq!(counter(pmu, event), number, "{pmu} {event}");
        assert_eq!(counter(pmu, &format!("cpum_cf::{event}")), number);
    }
}

#[test]
fn each_machine_has_the_generic_sets_of_its_versions() {
    for (machines, generic) in [
        (&MACHINES[..4], "s390x_generic_cfvn1_csvn1"),
        (&MACHINES[4..5], "s390x_generic_cfvn3_csvn5"),
        (&MACHINES[5..], "s390x_generic_cfvn3_csvn6"),
    ] {
        for (machine, _) in machines {
            let own = rows().filter(|row| row[0] == generic || row[0] == *machine);
            let mut right: Vec<_> = own.map(|row| row[1]).collect();
            let info = pmu(machine);
            let names = info.catalog.events.iter().map(|entry| entry.name);
            let mut taken: Vec<_> = names.filter(|name| info.parse(name).is_ok()).collect();
            right.sort_unstable();
            taken.sort_unstable();
            assert_eq!(taken, right, "{machine}");
        }
    }
}

#[test]
fn the_machine_type_chooses_the_catalog_and_an_unknown_one_gets_the_generic_sets() {
    let machine = |machine_type| Facilities {
        machine_type,
        cfvn: 3,
        csvn: 9,
        ..Facilities::default()
    };
    for (name, types) in MACHINES {
        for machine_type in types {
            assert_eq!(identified(machine(machine_type)).catalog.name, name);
        }
    }
    // The last is a z15's type, read as a decimal number.
    for unknown in [0x9999, 8561].map(machine).map(identified) {
        let known = "INSTRUCTIONS,ECC_CYCLES_COUNT,MT_DIAG_CYCLES_ONE_THR_ACTIVE";
        assert!(unknown.parse(known).is_ok());
        assert!(unknown.parse("DTLB2_WRITES").is_err());
    }
}

#[test]
fn generic_tlb_events_stand_for_each_machines_own_counters() {
    for (machine, _) in MACHINES {
        for (generic, tlb) in [("dTLB-load-misses", "DTLB"), ("iTLB-load-misses", "ITLB")] {
            let names = [1, 2].map(|level| format!("{tlb}{level}_WRITES"));
            let mut own = rows().filter(|row| row[0] == machine);
            let [.., number] = own
                .find(|row| names.iter().any(|name| name == row[1]))
                .unwrap();
            let encoded = encode(machine, generic).remove(0);
            assert_eq!(
                (&*encoded.counter, encoded.exact),
                (number, false),
                "{machine}"
            );
        }
    }
    let by_name = counter("s390x_z17", "WRONG_BRANCH_PREDICTION");
    assert_eq!(counter("s390x_z17", "branch-misses"), by_name);
}

#[test]
fn specs_reach_counters_by_number_and_by_level() {
    for (spec, number) in [
        ("cycles", "0"),
        ("instructions:u", "33"),
        ("CPU_CYCLES:u", "32"),
        ("INSTRUCTIONS:u:k", "1"),
        ("cpum_cf/event=0x81/", "129"),
        ("r1c0", "448"),
    ] {
        assert_eq!(counter("s390x_z15", spec), number, "{spec}");
    }
    assert_eq!(counter("s390x_z10", "L1D_DIR_WRITES:u"), "36");
    for (spec, cause) in [
        ("CPU_CYCLES:k", "privilege levels"),
        ("L1D_DIR_WRITES:u", "privilege levels"),
        ("PROBLEM_STATE_L1D_DIR_WRITES", "version"),
        ("r12c", "no counter has this number"),
        ("pic1=CPU_CYCLES", "drop the pin"),
    ] {
        let refusal = pmu("s390x_z15").parse(spec).err().unwrap().to_string();
        assert!(refusal.contains(cause), "{spec}: {refusal}");
    }
}

#[test]
fn only_a_number_that_the_catalog_names_is_vouched_for() {
    let spec = pmu("s390x_z15").parse("DTLB2_WRITES,r81,r11f").unwrap();
    let named = Counter::new(129).unwrap().of(Model::Z15);
    let right = [named, named, Counter::new(287).unwrap()].map(Event::from);
    assert_eq!(spec.events(), right);
}

#[test]
fn the_listing_shows_the_sets_and_the_sampling_modes() {
    let listing = Listing::new(pmu("s390x_z16")).to_string();
    for part in [
        "crypto set",
        "NNPA_INVOCATIONS",
        "cpum_sf, basic mode",
        "cpum_sf, diagnostic mode",
    ] {
        assert!(listing.contains(part), "{part}: {listing}");
    }
    assert!(!listing.contains("PROBLEM_STATE_L1D_DIR_WRITES"));
    let without = Listing::new(identified(Facilities::default())).to_string();
    assert!(without.contains("no sampling facility"), "{without}");
}
