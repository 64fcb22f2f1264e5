//! Arm's catalogs against libpfm4 and Arm's own names.

use crate::{encode, pmu};
use barebench::event::arm::{self, Core, Version};
use barebench::event::{Catalog, CounterSet, Family, Generic, PmuInfo};

fn rows<const N: usize>(table: &str) -> Vec<[&str; N]> {
    let rows = table.lines().filter(|line| !line.starts_with('#'));
    rows.map(|line| line.split('\t').collect::<Vec<_>>().try_into().unwrap())
        .collect()
}

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap()
}

fn code(pmu: &str, spec: &str) -> u64 {
    encode(pmu, spec)[0].registers["code"]
}

#[test]
fn every_event_has_the_number_that_libpfm_gives() {
    let rows = rows(include_str!("fixtures/arm.tsv"));
    assert_eq!(rows.len(), 986);
    for [pmu, spec, libpfm] in rows {
        let (ours, libpfm) = (code(pmu, spec), hex(libpfm));
        assert_eq!(ours & 0xffff, libpfm & 0xffff, "{pmu} {spec}");
        if spec.contains(':') {
            // libpfm swaps the hardware's bits 30 and 31, and inverts bit 27.
            let hardware = (libpfm >> 30 & 1) << 31 | (libpfm >> 31 & 1) << 30 | !libpfm & 1 << 27;
            assert_eq!(ours & 0xc800_0000, hardware, "{pmu} {spec}");
        }
    }
}

#[test]
fn arms_own_names_are_the_first_names_on_the_a15() {
    let rows = rows(include_str!("fixtures/armv7_names.tsv"));
    let own: Vec<_> = rows
        .iter()
        .map(|&[name, number]| (name, hex(number)))
        .collect();
    // The typed constants are made from these entries.
    let entries = pmu("arm_ac15").catalog.events.iter();
    assert_eq!(
        entries
            .map(|entry| (entry.name, entry.config))
            .collect::<Vec<_>>(),
        own
    );
    assert_eq!(own.len(), 67);
    for (name, number) in own {
        assert_eq!(code("arm_ac15", name) & 0xffff, number);
    }
    let typed = [
        arm::Event::SW_INCR,
        arm::Event::L1D_CACHE_LD,
        arm::Event::DMB_SPEC,
    ];
    assert_eq!(typed.map(arm::Event::code), [0x00, 0x40, 0x7e]);
}

#[test]
fn a_number_from_0x40_up_means_what_its_core_says() {
    let name = |core| pmu(core).catalog.by_code(0x40).unwrap().0.name;
    let names = ["arm_ac8", "arm_ac9", "arm_ac15"].map(name);
    assert_eq!(
        names,
        ["WRITE_BUFFER_FULL", "JAVA_HW_BYTECODE_EXEC", "L1D_CACHE_LD"]
    );
    assert!(pmu("arm_ac9").parse("L1D_CACHE_LD").is_err());
}

#[test]
fn instructions_are_approximate_on_the_a9_alone() {
    for catalog in Catalog::all()
        .iter()
        .filter(|catalog| catalog.family == Family::Arm)
    {
        for name in ["instructions", "PAPI_TOT_INS"] {
            let event = &encode(catalog.name, name)[0];
            let wanted = if catalog.name == "arm_ac9" {
                (0x68, false)
            } else {
                (0x08, true)
            };
            assert_eq!(
                (event.registers["code"] & 0xffff, event.exact),
                wanted,
                "{}",
                catalog.name
            );
        }
    }
}

#[test]
fn a_generic_event_maps_only_to_an_event_that_the_core_has() {
    for catalog in Catalog::all()
        .iter()
        .filter(|catalog| catalog.family == Family::Arm)
    {
        let core = Core::from_identity(&pmu(catalog.name).identity).unwrap();
        for (generic, (event, _)) in Generic::ALL.iter().filter_map(|&g| Some((g, core.map(g)?))) {
            assert!(
                catalog.by_code(event.code().into()).is_some(),
                "{} {generic:?}",
                catalog.name
            );
        }
    }
}

#[test]
fn a_count_of_reads_and_writes_does_not_pass_for_one_of_reads() {
    let loads = |core| {
        let event = &encode(core, "L1-dcache-loads")[0];
        (event.registers["code"] & 0xffff, event.exact)
    };
    assert_eq!(
        [loads("arm_ac15"), loads("arm_ac7")],
        [(0x40, true), (0x04, false)]
    );
}

#[test]
fn midr_chooses_the_catalog_and_pmceid_narrows_it() {
    let info = |midr, version| {
        let core = Core {
            midr,
            version,
            event_counters: 6,
            aarch64: version >= Version::V3,
            level: 1,
            common_events: [1 << 0x08 | 1 << 0x11, 0],
        };
        PmuInfo::identified(core.into(), CounterSet(0x8000_003f), 32).unwrap()
    };
    for (midr, version, name) in [
        (0x412f_c0f1, Version::V2, "arm_ac15"),
        (0x410f_d034, Version::V3, "arm_ac53"),
        (0x414f_d0c1, Version::V3_1, "arm_n1"),
        (0x410f_c051, Version::V2, "armv7"),
        (0x000f_0510, Version::V3_5, "armv8"),
        (0x510f_d034, Version::V3, "armv8"),
    ] {
        assert_eq!(info(midr, version).catalog.name, name);
    }
    let listing = barebench::Listing::new(info(0x410f_d034, Version::V3)).to_string();
    assert!(listing.contains("\n  INST_RETIRED ") && listing.contains("\n  EXC_IRQ "));
    assert!(!listing.contains("\n  L1D_CACHE_REFILL "));
}

#[test]
fn cycles_take_the_cycle_counter_and_spill_onto_event_counters() {
    let events = encode("arm_ac7", "r1,r2,r3,CPU_CYCLES,cycles:u");
    let places: Vec<_> = events
        .iter()
        .map(|event| (event.pass, &*event.counter))
        .collect();
    assert_eq!(
        places,
        [(0, "0"), (0, "1"), (0, "2"), (0, "cycle"), (0, "3")]
    );
}

#[test]
fn what_the_registers_cannot_hold_is_refused() {
    for (core, spec) in [
        ("arm_ac15", "r100"),
        ("arm_ac53", "r4004"),
        ("arm_n1", "r10000"),
        ("arm_ac9", "cycles:u"),
    ] {
        assert!(pmu(core).parse(spec).is_err(), "{core} {spec}");
    }
}
