//! Intel's cores.

use super::*;
use barebench::event::x86::IntelEvent;
use barebench::pmu::x86::Registers;
use barebench::{Generic, Reason};

const BRANCHES: IntelEvent = IntelEvent::new(0xc4, 0);

#[test]
fn all_of_nehalems_counters_work_together() {
    let [instructions, cycles, reference] = [0, 1, 2].map(IntelEvent::fixed);
    let events = [
        instructions,
        cycles,
        reference,
        BRANCHES,
        BRANCHES,
        BRANCHES,
        BRANCHES,
    ];
    let counts = [1000, 2000, 10_000, 70, 70, 70, 70];
    assert_eq!(
        measure(&Model::new(Part::NEHALEM), events),
        measured(counts)
    );
}

#[test]
fn the_last_counter_is_accepted_and_the_next_refused() {
    for (part, last) in [(Part::NEHALEM, 3), (Part::SAPPHIRE_RAPIDS, 7)] {
        let readings = measure(
            &Model::new(part),
            [BRANCHES.on(last), BRANCHES.on(last + 1)],
        );
        assert_eq!(
            readings,
            [
                Reading::Measured(70),
                Reading::Unsupported(Reason::NO_SUCH_COUNTER)
            ]
        );
    }
}

#[test]
fn slots_are_on_the_fourth_fixed_counter() {
    let slots = [IntelEvent::fixed(3)];
    assert_eq!(
        measure(&Model::new(Part::SAPPHIRE_RAPIDS), slots),
        measured([12_000])
    );
    assert_eq!(
        measure(&Model::new(Part::SKYLAKE), slots),
        [Reading::Unsupported(Reason::NO_SUCH_COUNTER)]
    );
}

#[test]
fn the_fields_of_a_selector_are_where_the_manual_has_them() {
    let model = Model::new(Part::NEHALEM);
    let mut pmu = take(&model);
    let event = IntelEvent::new(0x0e, 0x01)
        .counter_mask(2)
        .invert()
        .edge()
        .any_thread();
    let _counters = pmu
        .counters([event.at(barebench::Levels::USER).on(2)])
        .unwrap();
    assert_eq!(model.rdmsr(0x188), 0x02e5_010e);
}

#[test]
fn modifiers_change_the_count_and_keep_an_event_off_the_fixed_counters() {
    let retiring = IntelEvent::fixed(0).counter_mask(1);
    let events = [
        BRANCHES.counter_mask(1).invert(),
        BRANCHES.counter_mask(1).invert().edge(),
        retiring.counter_mask(2),
        BRANCHES.any_thread(),
        IntelEvent::fixed(1).any_thread().on(33),
    ];
    assert_eq!(
        measure(&Model::new(Part::SKYLAKE), events),
        measured([1930, 70, 0, 140, 4000])
    );
    let [reading] = measure(&Model::new(Part::SAPPHIRE_RAPIDS), [BRANCHES.any_thread()]);
    assert_eq!(reading, Reading::Unsupported(Reason::NO_ANY_THREAD));
}

#[test]
fn an_event_by_number_keeps_to_the_counters_that_can_count_it() {
    let model = Model::new(Part::NEHALEM);
    let loads = IntelEvent::new(0x40, 0x0f);
    assert_eq!(
        measure(&model, [BRANCHES, BRANCHES, loads, loads]),
        measured([70, 70, 300, 300])
    );
    assert_eq!(
        measure(&model, [loads.on(2)]),
        [Reading::Unsupported(Reason::NO_SUCH_COUNTER)]
    );
    assert!(take(&model).counters([loads; 3]).is_err());
}

#[test]
fn offcore_responses_share_a_register_only_if_they_agree() {
    let [reads, owns, both] = [1, 2, 3].map(|response| IntelEvent::new(0xb7, 1).filter(response));
    let (one_register, two) = (Model::new(Part::NEHALEM), Model::new(Part::WESTMERE));
    assert_eq!(measure(&one_register, [reads, reads]), measured([300, 300]));
    assert!(take(&one_register).counters([reads, owns]).is_err());
    assert_eq!(
        measure(&two, [reads, owns, reads]),
        measured([300, 70, 300])
    );
    assert!(take(&two).counters([reads, owns, both]).is_err());
}

#[test]
fn a_second_register_never_gets_a_value_that_faults_or_counts_nothing() {
    let offcore = IntelEvent::new(0xb7, 1);
    let readings = measure(
        &Model::new(Part::NEHALEM),
        [offcore, offcore.filter(1 << 16), BRANCHES.filter(1)],
    );
    let reasons = [
        Reason::FILTER_MISSING,
        Reason::FILTER_INVALID,
        Reason::FILTER_INVALID,
    ];
    assert_eq!(readings, reasons.map(Reading::Unsupported));
}

#[test]
fn a_sibling_that_rewrites_the_offcore_register_is_noticed() {
    let model = Model::new(Part::NEHALEM);
    let mut pmu = take(&model);
    let mut counters = pmu
        .counters([Generic::LlcLoads, Generic::Branches])
        .unwrap();
    let ((), readings) = counters.measure(|| model.wrmsr(0x1a6, 2));
    assert_eq!(
        readings,
        [
            Reading::Prohibited(Reason::REPROGRAMMED),
            Reading::Measured(0)
        ]
    );
}

#[test]
fn the_front_end_register_holds_one_value() {
    let model = Model::new(Part::SKYLAKE);
    let [dsb, icache] = [0x11, 0x12].map(|filter| IntelEvent::new(0xc6, 1).filter(filter));
    assert_eq!(measure(&model, [dsb, dsb]), measured([70, 70]));
    assert!(take(&model).counters([dsb, icache]).is_err());
}

#[test]
fn load_latency_is_switched_on_and_called_a_sample() {
    for (part, event, mask) in [
        (Part::NEHALEM, 0x0b, 0x10),
        (Part::SAPPHIRE_RAPIDS, 0xcd, 1),
    ] {
        let model = Model::new(part);
        let slower_than = |cycles| [IntelEvent::new(event, mask).filter(cycles)];
        let sampled = |count| [Reading::Approximate(count, Reason::SAMPLED_LOADS)];
        assert_eq!(measure(&model, slower_than(4)), sampled(300));
        assert_eq!(measure(&model, slower_than(16)), sampled(0));
        model.forbid_pebs();
        assert_eq!(
            measure(&model, slower_than(4)),
            [Reading::Prohibited(Reason::NO_PEBS)]
        );
    }
}

#[test]
fn events_that_cpuid_disowns_are_replaced_or_refused() {
    let readings = measure(
        &Model::new(Part::NEHALEM),
        [Generic::BranchMisses, Generic::BusCycles],
    );
    let expected = [
        Reading::Approximate(0, Reason::SUBSTITUTE),
        Reading::Unsupported(Reason::NOT_IMPLEMENTED),
    ];
    assert_eq!(readings, expected);
}

#[test]
fn counters_wrap_at_the_width_that_cpuid_gives() {
    for part in [Part::CORE_2, Part::NEHALEM] {
        let model = Model::new(part);
        let mut pmu = take(&model);
        let instructions = IntelEvent::fixed(0);
        let mut counters = pmu
            .counters([instructions.on(0), instructions.on(32)])
            .unwrap();
        let most = (1 << part.width) - 1 - counters.overhead()[0];
        let mut read = |length| counters.measure(|| model.execute(Work::plain(length))).1;
        assert_eq!(read(most), measured([most; 2]));
        assert_eq!(read(most + 1), [Reading::Overflowed(Reason::OVERFLOW); 2]);
    }
}
