//! The Pentium 4's typed events and catalog, against tables from elsewhere.

use crate::{encode, pmu, seeded};
use barebench::event::netburst::{Escr, Event, Kind, Model, Replay};
use barebench::event::x86::Signature;
use barebench::event::{Family, What};
use barebench::plan::Demand;
use proptest::prelude::*;

fn rows(table: &str) -> Vec<Vec<&str>> {
    let lines = table.lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split('\t').collect()).collect()
}

fn typed(spec: &str) -> Event {
    let spec = pmu("netburst_p").parse(spec).unwrap();
    spec.events()[0].try_into().unwrap()
}

#[test]
fn the_45_escrs_are_wired_as_published() {
    let describe = |escr: Escr| {
        let counters: Vec<_> = escr
            .counters()
            .iter()
            .map(|counter| counter.to_string())
            .collect();
        let (name, msr, select) = (escr.name(), escr.msr(), escr.select());
        format!("{name}\t{msr:#x}\t{select}\t{}", counters.join(","))
    };
    let published = rows(include_str!("fixtures/netburst_escrs.tsv"));
    let published: Vec<_> = published.iter().map(|row| row.join("\t")).collect();
    assert_eq!(Escr::all().map(describe).collect::<Vec<_>>(), published);

    for (signature, count) in [(0xf29, 45), (0xf34, 43)] {
        let model = Model {
            signature: Signature(signature),
            hyper_threading: false,
        };
        assert_eq!(Escr::all().filter(|&escr| model.has(escr)).count(), count);
    }
}

#[test]
fn the_46_events_are_linuxs() {
    let published = rows(include_str!("fixtures/netburst_events.tsv"));
    assert_eq!(published.len(), Kind::ALL.len());
    for (row, kind) in published.iter().zip(Kind::ALL) {
        let [name, select, escrs, shared, masks] = row[..] else {
            panic!("{row:?}");
        };
        assert_eq!(typed(name), Event::new(kind), "{name}");
        assert_eq!(format!("{:#x}", kind.select()), select, "{name}");
        assert_eq!(
            kind.escrs().map(Escr::name).collect::<Vec<_>>().join(","),
            escrs
        );
        assert_eq!(kind.counts_both_threads(), shared == "1", "{name}");
        for (mask, bit) in masks.split(',').filter_map(|mask| mask.split_once('=')) {
            // Linux gives MOCLEAR and SMCLEAR neighbouring bits. libpfm4 has bits 2 and 6.
            if !["MOCLEAR", "SMCLEAR"].contains(&mask) {
                let expected = Event::new(kind).mask(1 << bit.parse::<u8>().unwrap());
                assert_eq!(typed(&format!("{name}:{mask}")), expected, "{name}:{mask}");
            }
        }
    }
}

#[test]
fn named_metrics_are_the_typed_ones() {
    for (spec, event) in [
        ("front_end_event:TAGLOADS", Event::LOADS),
        ("front_end_event:TAGSTORES", Event::STORES),
        (
            "execution_event:packed_SP_uop",
            Event::retired(Kind::PackedSpUop),
        ),
        ("execution_event:x87_FP_uop", Event::retired(Kind::X87FpUop)),
        ("replay_event:SP_ST_RET", Event::replays(Replay::SplitStore)),
    ] {
        assert_eq!(typed(spec), event, "{spec}");
    }
}

#[test]
fn all_18_counters_fill_in_one_pass() {
    let blocks = [
        "BSQ_cache_reference,BSQ_allocation,IOQ_active_entries,IOQ_allocation",
        "TC_misc,tc_ms_xfer,uop_queue_writes,retired_branch_type",
        "x87_FP_uop,memory_cancel,WC_Buffer,load_port_replay",
        "instr_retired,uops_retired,branch_retired,x87_assist,resource_stall,uops_type",
    ];
    let events = encode("netburst", &blocks.join(","));
    assert_eq!(events.len(), 18);
    assert!(events.iter().all(|event| event.pass == 0), "{events:?}");
}

#[test]
fn every_event_and_every_mask_with_a_meaning_is_described() {
    for (entry, mask) in pmu("netburst_p").catalog.rows() {
        let mask = mask.unwrap();
        assert!(!entry.description.is_empty(), "{}", entry.name);
        let is_nameless = mask.name.starts_with("BIT");
        assert_eq!(mask.description.is_empty(), is_nameless, "{}", mask.name);
    }
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn numbers_from_the_wire_are_refused_or_survive_the_round_trip(
        kind in 0..48u64,
        fields in any::<u64>(),
        bits in prop::collection::vec(0..64u8, 0..3),
    ) {
        let config = kind | (fields & fields >> 17 & 0x7fff_ffff_ff00);
        let extra = bits.iter().fold(0, |extra, bit| extra | 1 << bit);
        let what = What::Native { family: Family::NetBurst, config, extra };
        if let Ok(event) = Event::try_from(barebench::Event::new(what)) {
            prop_assert_eq!(Event::try_from(barebench::Event::from(event)), Ok(event));
            prop_assert!(event.choice(0).is_some() && event.choice(4).is_none());
        }
    }
}
