//! Single counters, preloads and overflow interrupts.

use super::*;
use barebench::event::CounterSet;
use barebench::event::x86::{IntelEvent, UncoreEvent};
use barebench::pmu::x86::{RawCounters, Registers};
use barebench::{Generic, Reason};

const PARTS: [Part; 5] = [
    Part::VERSION_1,
    Part::NEHALEM,
    Part::SAPPHIRE_RAPIDS,
    Part::K8,
    Part::ZEN_4,
];
const FIRST: CounterSet = CounterSet::only(0);
const SECOND: CounterSet = CounterSet::only(1);

fn branches(count: u64) -> Work {
    Work {
        branches: count,
        ..Work::plain(count)
    }
}

#[test]
fn each_counter_starts_stops_and_resets_by_itself() {
    for part in PARTS {
        let model = Model::new(part);
        model.leave_used();
        let mut raw = RawCounters::detect(&model).unwrap();
        raw.init(0, Generic::Branches).unwrap();
        raw.init(1, Generic::Branches).unwrap();
        model.execute(branches(1));
        raw.start(FIRST).unwrap();
        model.execute(branches(20));
        raw.start(SECOND).unwrap();
        model.execute(branches(300));
        raw.stop(FIRST).unwrap();
        model.execute(branches(4000));
        assert_eq!([raw.read(0), raw.read(1)], [Ok(320), Ok(4300)]);
        raw.reset(SECOND).unwrap();
        model.execute(branches(5));
        assert_eq!([raw.read(0), raw.read(1)], [Ok(320), Ok(5)]);
    }
}

#[test]
fn selector_values_serve_the_core_and_the_uncore() {
    let model = Model::new(Part::NEHALEM);
    let mut raw = RawCounters::detect(&model).unwrap();
    for (counter, selector) in [(3, 0x53_010b), (2, 0x01_010b), (55, 0x40_072c)] {
        raw.init_selector(counter, selector).unwrap();
        raw.start(CounterSet::only(counter)).unwrap();
    }
    model.execute(WORK);
    assert_eq!(
        [3, 2, 55].map(|counter| raw.read(counter)),
        [Ok(300), Ok(0), Ok(300)]
    );
    assert_eq!(raw.init_selector(0, 0x00c4), Err(Reason::NO_FILTER));
    assert_eq!(
        raw.init_selector(0, 1 << 40 | 0x3_00c4),
        Err(Reason::RESERVED_SELECTOR_BITS)
    );
}

#[test]
fn no_counter_number_faults() {
    for part in PARTS {
        let model = Model::new(part);
        let mut raw = RawCounters::detect(&model).unwrap();
        for counter in 0..=u8::MAX {
            let set = CounterSet::only(counter);
            let exists = counter < CounterSet::UNCORE && raw.processor().counters.contains(counter);
            let outcomes = [
                raw.start(set),
                raw.stop(set),
                raw.reset(set),
                raw.write(counter, 1),
                raw.interrupt_after(counter, 9),
                raw.read(counter).map(drop),
            ];
            assert_eq!(
                outcomes.map(|outcome| outcome.is_ok()),
                [exists; 6],
                "counter {counter}"
            );
            assert_eq!(
                raw.init(counter, Generic::Branches).is_ok(),
                counter < part.general
            );
        }
    }
}

#[test]
fn a_preload_is_exact_or_refused() {
    let wide = 0x1234_8000_0000;
    let preload = |part, counter, value| {
        let model = Model::new(part);
        let raw = RawCounters::detect(&model).unwrap();
        raw.write(counter, value).and_then(|()| raw.read(counter))
    };
    assert_eq!(preload(Part::SKYLAKE, 0, wide), Ok(wide));
    assert_eq!(preload(Part::K8, 0, wide), Ok(wide));
    assert_eq!(preload(Part::NEHALEM, 32, wide), Ok(wide));
    assert_eq!(
        preload(Part::NEHALEM, 0, 0xffff_8000_0000),
        Ok(0xffff_8000_0000)
    );
    for (part, value) in [
        (Part::NEHALEM, wide),
        (Part::NEHALEM, 1 << 31),
        (Part::SKYLAKE, 1 << 48),
    ] {
        assert_eq!(preload(part, 0, value), Err(Reason::PRELOAD_TOO_WIDE));
    }
}

#[test]
fn nehalems_errata_sequence_never_costs_another_counter_its_count() {
    for count in [77, 5_000_000_000] {
        let model = Model::new(Part::NEHALEM);
        let mut raw = RawCounters::detect(&model).unwrap();
        raw.init(0, Generic::Branches).unwrap();
        raw.start(FIRST).unwrap();
        model.execute(branches(count));
        raw.init(1, Generic::Cycles).unwrap();
        model.execute(branches(1));
        assert_eq!(raw.read(0), Ok(count + 1));
    }
}

#[test]
fn the_hook_runs_once_a_period() {
    for part in PARTS {
        let model = Model::new(part);
        let mut raw = RawCounters::detect(&model).unwrap();
        raw.init(0, Generic::Branches).unwrap();
        raw.init(1, Generic::Branches).unwrap();
        raw.interrupt_after(1, 100).unwrap();
        raw.start(FIRST | SECOND).unwrap();
        let mut calls = Vec::new();
        for branch in 1..=1000 {
            model.execute(branches(1));
            let expected = if model.take_interrupts() > 0 {
                SECOND
            } else {
                CounterSet::NONE
            };
            let served = raw.on_overflow(|counter| {
                calls.push((counter, branch));
                (calls.len() < 3).then_some(250)
            });
            assert_eq!(served, Ok(expected));
        }
        assert_eq!(calls, [(1, 100), (1, 350), (1, 600)], "{part:x?}");
        assert_eq!(raw.read(0), Ok(1000));
    }
}

#[test]
fn a_fixed_counter_interrupts_too_and_the_uncore_shows_its_flags() {
    let model = Model::new(Part::NEHALEM);
    let mut raw = RawCounters::detect(&model).unwrap();
    raw.init(32, Generic::Instructions).unwrap();
    raw.init(56, UncoreEvent::CLOCK).unwrap();
    raw.interrupt_after(32, 500).unwrap();
    raw.write(56, (1 << 48) - 500).unwrap();
    let both = CounterSet::only(32) | CounterSet::only(56);
    raw.start(both).unwrap();
    assert_eq!(raw.overflowed(), CounterSet::NONE);
    model.execute(WORK);
    assert_eq!((raw.overflowed(), model.take_interrupts()), (both, 1));
    assert_eq!(raw.on_overflow(|_| None), Ok(CounterSet::only(32)));
    assert_eq!(model.rdmsr(0x38d), 0b0011);
}

#[test]
fn a_counter_with_pebs_on_is_never_brought_near_overflow() {
    let model = Model::new(Part::SKYLAKE);
    let mut raw = RawCounters::detect(&model).unwrap();
    raw.init(0, IntelEvent::new(0xcd, 1).filter(4)).unwrap();
    assert_eq!(raw.interrupt_after(0, 10), Err(Reason::NO_PRELOAD));
    raw.init(0, Generic::Branches).unwrap();
    raw.interrupt_after(0, 10).unwrap();
    raw.start(FIRST).unwrap();
    model.execute(WORK);
    assert_eq!(model.take_interrupts(), 1);
}
