//! The uncore of Nehalem and Westmere.

use super::*;
use barebench::event::x86::UncoreEvent;
use barebench::pmu::x86::Registers;
use barebench::{Generic, Levels, Reason};

const READS: UncoreEvent = UncoreEvent::new(0x2c, 0x07);

#[test]
fn all_nine_counters_work_beside_the_cores() {
    let mut events = [READS.reset_occupancy().event(); 11];
    events[..3].copy_from_slice(&[
        Generic::Instructions.into(),
        Generic::Branches.into(),
        UncoreEvent::CLOCK.event(),
    ]);
    let mut counts = [300; 11];
    counts[..3].copy_from_slice(&[1000, 70, 6000]);
    for part in [Part::NEHALEM, Part::WESTMERE] {
        assert_eq!(measure(&Model::new(part), events), measured(counts));
        assert!(take(&Model::new(part)).counters([READS; 9]).is_err());
    }
}

#[test]
fn the_uncore_does_not_widen_the_cores_window() {
    let model = Model::new(Part::NEHALEM);
    let (mut pmu, instructions) = (take(&model), Generic::Instructions.into());
    let [alone] = pmu.counters([instructions]).unwrap().overhead();
    assert_eq!(
        pmu.counters([instructions, READS.event()])
            .unwrap()
            .overhead()[0],
        alone
    );
}

#[test]
fn parts_without_nehalems_uncore_say_so() {
    for part in [Part::NEHALEM_EX, Part::SKYLAKE] {
        assert_eq!(
            measure(&Model::new(part), [READS]),
            [Reading::Unsupported(Reason::NO_UNCORE)]
        );
    }
}

#[test]
fn the_uncore_knows_no_privilege_levels() {
    let readings = measure(&Model::new(Part::NEHALEM), [READS.event().at(Levels::USER)]);
    assert_eq!(readings, [Reading::Unsupported(Reason::NO_FILTER)]);
}

#[test]
fn the_match_register_is_shared() {
    let model = Model::new(Part::WESTMERE);
    let [first, second] =
        [0x1000, 0x2000].map(|address| UncoreEvent::new(0x35, 1).filter(4 << 61 | address));
    assert_eq!(measure(&model, [first]), measured([70]));
    assert!(take(&model).counters([first, second]).is_err());
}

#[test]
fn a_package_has_one_owner_at_a_time() {
    let model = Model::new(Part::NEHALEM);
    let (neighbour, far) = (model.neighbour(), Model::new(Part::NEHALEM));
    let events = [READS.event(), Generic::Branches.into()];
    let mut pmu = take(&model);
    let counters = pmu.counters(events).unwrap();
    assert_eq!(
        measure(&neighbour, events),
        [
            Reading::Prohibited(Reason::PACKAGE_TAKEN),
            Reading::Measured(70)
        ]
    );
    assert_eq!(measure(&far, events), measured([300, 70]));
    drop(counters);
    assert_eq!(measure(&neighbour, events), measured([300, 70]));
}

#[test]
fn the_uncore_wraps_at_48_bits_and_notices_being_stopped() {
    let model = Model::new(Part::NEHALEM);
    let mut pmu = take(&model);
    let mut counters = pmu.counters([READS, UncoreEvent::CLOCK]).unwrap();
    let mut read = |loads| {
        counters
            .measure(|| {
                model.execute(Work {
                    loads,
                    ..Work::plain(1 << 46)
                })
            })
            .1
    };
    let overflowed = Reading::Overflowed(Reason::OVERFLOW);
    assert_eq!(
        read((1 << 48) - 1),
        [Reading::Measured((1 << 48) - 1), overflowed]
    );
    assert_eq!(read(1 << 48), [overflowed; 2]);
    let ((), readings) = counters.measure(|| model.wrmsr(0x391, 0xff));
    assert_eq!(
        readings,
        [
            Reading::Measured(0),
            Reading::Prohibited(Reason::REPROGRAMMED)
        ]
    );
}
