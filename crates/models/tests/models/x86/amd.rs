//! AMD's cores.

use super::*;
use barebench::event::x86::AmdEvent;
use barebench::pmu::x86::Registers;
use barebench::{Generic, Reason};

const BRANCHES: AmdEvent = AmdEvent::new(0xc2, 0);
const FLOPS: AmdEvent = AmdEvent::new(0x003, 0xff);

#[test]
fn there_are_four_legacy_counters_or_six_extended_ones() {
    assert_eq!(
        measure(&Model::new(Part::K8), [BRANCHES; 4]),
        measured([70; 4])
    );
    assert!(
        take(&Model::new(Part::BARCELONA))
            .counters([BRANCHES; 5])
            .is_err()
    );
    for part in [Part::INTERLAGOS, Part::ZEN_2, Part::ZEN_4] {
        assert_eq!(measure(&Model::new(part), [BRANCHES; 6]), measured([70; 6]));
    }
}

#[test]
fn event_numbers_have_twelve_bits_from_family_10h_on() {
    let events = [AmdEvent::new(0x1c2, 0), AmdEvent::new(0x10c2, 0)];
    let reserved = Reading::Unsupported(Reason::RESERVED_SELECTOR_BITS);
    assert_eq!(
        measure(&Model::new(Part::BARCELONA), events),
        [Reading::Measured(490), reserved]
    );
    assert_eq!(measure(&Model::new(Part::K8), events), [reserved; 2]);
}

#[test]
fn host_and_guest_are_told_apart_with_or_without_svm() {
    let model = Model::new(Part::ZEN_4);
    let events = [
        BRANCHES.host_only(),
        BRANCHES.guest_only(),
        BRANCHES.host_only().guest_only(),
    ];
    assert_eq!(measure(&model, events), measured([70, 0, 70]));
    model.run_guest(true);
    assert_eq!(measure(&model, events), measured([0, 70, 70]));
    model.run_guest(false);
    assert_eq!(measure(&model, events), measured([70, 0, 70]));
}

#[test]
fn family_15h_keeps_cycles_on_the_first_three_counters() {
    let cycles = AmdEvent::new(0x76, 0);
    let events = [BRANCHES, BRANCHES, BRANCHES, cycles, cycles, cycles];
    assert_eq!(
        measure(&Model::new(Part::INTERLAGOS), events),
        measured([70, 70, 70, 2000, 2000, 2000])
    );
}

#[test]
fn zen_counts_floating_point_operations_on_a_pair() {
    for part in [Part::ZEN_2, Part::ZEN_4] {
        let model = Model::new(part);
        assert_eq!(
            measure(&model, [BRANCHES, FLOPS, BRANCHES, FLOPS]),
            measured([70, 16_000, 70, 16_000])
        );
        assert!(
            take(&model)
                .counters([FLOPS.on(0), BRANCHES.on(1)])
                .is_err()
        );
        assert!(
            take(&model)
                .counters([FLOPS, FLOPS, FLOPS, BRANCHES])
                .is_err()
        );
    }
    let model = Model::new(Part::ZEN_4);
    let mut pmu = take(&model);
    let mut counters = pmu.counters([FLOPS]).unwrap();
    for _ in 0..2 {
        assert_eq!(
            counters.measure(|| model.execute(Work::plain(1 << 46))).1,
            measured([1 << 50])
        );
    }
}

#[test]
fn northbridge_events_have_one_owner_a_package() {
    let (model, dram) = (Model::new(Part::BARCELONA), [AmdEvent::new(0xe0, 7)]);
    assert_eq!(measure(&model, dram), measured([300]));
    let mut pmu = take(&model);
    let _counters = pmu.counters(dram).unwrap();
    assert_eq!(
        measure(&model.neighbour(), dram),
        [Reading::Prohibited(Reason::PACKAGE_TAKEN)]
    );
}

#[test]
fn lfence_is_made_to_wait_only_while_counters_are_set_up() {
    const DE_CFG: u32 = 0xc001_1029;
    let model = Model::new(Part::ZEN_2);
    let mut pmu = take(&model);
    let counters = pmu.counters([Generic::Ticks]).unwrap();
    assert_eq!(model.rdmsr(DE_CFG), 2);
    drop(counters);
    assert_eq!(model.rdmsr(DE_CFG), 0);
}

#[test]
fn with_no_overflow_flag_a_long_window_is_not_trusted() {
    let read = |part, length| {
        let model = Model::new(part);
        let mut pmu = take(&model);
        let mut counters = pmu.counters([Generic::Instructions]).unwrap();
        counters.measure(|| model.execute(Work::plain(length))).1
    };
    assert_eq!(read(Part::K8, 1 << 42), measured([1 << 42]));
    assert_eq!(
        read(Part::K8, 1 << 48),
        [Reading::Overflowed(Reason::MAY_HAVE_WRAPPED)]
    );
    assert_eq!(read(Part::ZEN_4, (1 << 48) - 9), measured([(1 << 48) - 9]));
    assert_eq!(
        read(Part::ZEN_4, 1 << 48),
        [Reading::Overflowed(Reason::OVERFLOW)]
    );
}
