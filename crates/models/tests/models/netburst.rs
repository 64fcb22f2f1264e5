//! The Pentium 4's driver against the strict model.

use barebench::event::netburst::{Awake, Event, Kind, Replay};
use barebench::pmu::x86::netburst::Driver;
use barebench::{Generic, Levels, Pmu, Reading, Reason};
use barebench_models::conformance;
use barebench_models::conformance::{ModelledCore, Work};
use barebench_models::netburst::{Activity, Chip, Pentium4};

conformance!(willamette, Pentium4::new(Chip::WILLAMETTE));
conformance!(northwood, Pentium4::new(Chip::NORTHWOOD));
conformance!(prescott, Pentium4::new(Chip::PRESCOTT));
conformance!(presler, Pentium4::new(Chip::PRESLER));
conformance!(prescott_second_thread, {
    let core = Pentium4::new(Chip::PRESCOTT);
    core.switch_to(1);
    core
});

/// No two figures are alike, and none is the sum of two others that a mix-up would add.
const BUSY: Activity = Activity {
    work: Work {
        instructions: 100_000,
        cycles: 150_000,
        loads: 30_000,
        branches: 9_000,
        user: false,
    },
    stores: 14_000,
    packed_singles: 5_000,
    x87: 700,
    l1_load_misses: 1_024,
    l2_load_misses: 256,
    dtlb_misses: [64, 32],
    splits: [16, 8],
    blocked_loads: 4,
    mispredicted: 2,
};

fn take(core: &Pentium4) -> Pmu<Driver<&Pentium4>> {
    Pmu::new(core.driver(), false).unwrap()
}

fn read<const N: usize>(chip: Chip, events: [Event; N]) -> [Reading; N] {
    let core = Pentium4::new(chip);
    core.leave_used();
    let mut pmu = take(&core);
    let mut counters = pmu.counters(events).unwrap();
    counters.measure(|| core.perform(BUSY)).1
}

#[track_caller]
fn assert_counts<const N: usize>(events: [Event; N], counts: [u64; N]) {
    assert_eq!(read(Chip::NORTHWOOD, events), counts.map(Reading::Measured));
}

#[test]
fn detection_touches_nothing_that_is_not_there() {
    let chip = Chip::PRESCOTT;
    for absent in [
        Chip {
            has_pmu: false,
            ..chip
        },
        Chip {
            virtualised: true,
            ..chip
        },
        Chip {
            hollow: true,
            ..chip
        },
        Chip {
            signature: 0x6f6,
            has_pmu: false,
            ..chip
        },
    ] {
        assert!(Driver::detect(&Pentium4::new(absent)).is_none());
    }
}

#[test]
fn the_bus_queue_events_count_together_in_either_order() {
    let references = Event::new(Kind::BsqCacheReference);
    let allocations = Event::new(Kind::BsqAllocation);
    assert_counts([references, allocations], [256, 256]);
    assert_counts([allocations, references], [256, 256]);
}

#[test]
fn each_replay_metric_counts_with_the_helper_that_it_needs() {
    let counts = [1_024, 256, 64, 32, 96, 2, 4, 16, 8];
    for (metric, count) in Replay::ALL.into_iter().zip(counts) {
        assert_counts([Event::replays(metric)], [count]);
    }
}

#[test]
fn two_replay_metrics_are_refused_in_one_set() {
    let core = Pentium4::new(Chip::NORTHWOOD);
    let mut pmu = take(&core);
    for first in Replay::ALL {
        for second in Replay::ALL {
            let fits = pmu.counters([first, second].map(Event::replays)).is_ok();
            assert_eq!(fits, first == second, "{first:?} with {second:?}");
        }
    }
}

#[test]
fn a_helper_leaves_the_counters_of_its_block_to_other_events() {
    let blocked = Event::replays(Replay::BlockedLoad);
    let cycles = Event::new(Kind::GlobalPowerEvents).on(0);
    assert_counts([blocked, cycles], [4, 150_000]);
    assert_counts([cycles, blocked], [150_000, 4]);
}

#[test]
fn front_end_tags_tell_loads_from_stores() {
    let instructions = Event::new(Kind::InstrRetired);
    assert_counts([Event::LOADS, instructions], [30_000, 100_000]);
    assert_counts([Event::STORES], [14_000]);
    assert_counts([Event::retired(Kind::UopType)], [44_000]);
    let core = Pentium4::new(Chip::NORTHWOOD);
    assert!(take(&core).counters([Event::LOADS, Event::STORES]).is_err());
}

#[test]
fn two_kinds_of_executed_work_keep_their_tags_apart() {
    let [packed, x87] = [Kind::PackedSpUop, Kind::X87FpUop];
    assert_counts([packed, x87].map(Event::retired), [5_000, 700]);
    assert_counts([Event::retired(packed), Event::new(x87)], [5_000, 1_400]);
}

#[test]
fn tags_dealt_out_by_hand_add_up() {
    let taggers = [Kind::PackedSpUop, Kind::X87FpUop].map(|kind| Event::new(kind).tag(4));
    let counter = Event::new(Kind::ExecutionEvent).mask(4);
    assert_counts([counter, taggers[0], taggers[1]], [5_700, 10_000, 1_400]);
    assert_counts([counter.fed_by(taggers).unwrap()], [5_700]);
}

#[test]
fn a_zero_for_want_of_tags_is_no_value() {
    let untagged = Reading::Unsupported(Reason::NOTHING_TAGGED);
    for kind in [Kind::FrontEndEvent, Kind::ExecutionEvent, Kind::ReplayEvent] {
        assert_eq!(read(Chip::NORTHWOOD, [Event::new(kind)]), [untagged]);
    }
    let other_tag = Event::new(Kind::X87FpUop).tag(2);
    let [mismatched, _] = read(
        Chip::NORTHWOOD,
        [Event::new(Kind::ExecutionEvent), other_tag],
    );
    assert_eq!(mismatched, untagged);
    let only_tags = Reading::Unsupported(Reason::ONLY_TAGS);
    assert_eq!(
        read(Chip::NORTHWOOD, [Event::new(Kind::UopType)]),
        [only_tags]
    );
}

#[test]
fn the_comparator_splits_the_cycles() {
    let retired = Event::new(Kind::InstrRetired);
    assert_counts(
        [retired.above(0), retired.at_most(0), retired.at_most(15)],
        [100_000, 50_000, 150_000],
    );
    let core = Pentium4::new(Chip::NORTHWOOD);
    let mut pmu = take(&core);
    let mut counters = pmu
        .counters([Event::new(Kind::BranchRetired).edge()])
        .unwrap();
    let ((), bursts) = counters.measure(|| {
        for _ in 0..7 {
            core.perform(BUSY);
        }
    });
    assert_eq!(bursts, [Reading::Measured(7)]);
}

#[test]
fn only_late_models_have_instr_completed() {
    let completed = [Event::new(Kind::InstrCompleted)];
    let absent = Reading::Unsupported(Reason::NOT_IMPLEMENTED);
    assert_eq!(read(Chip::NORTHWOOD, completed), [absent]);
    assert_eq!(read(Chip::PRESLER, completed), [Reading::Measured(100_000)]);
}

#[test]
fn early_models_count_ioq_allocation_on_the_first_escr_only() {
    let events = [Kind::GlobalPowerEvents, Kind::IoqAllocation].map(Event::new);
    let counts = [150_000, 256].map(Reading::Measured);
    assert_eq!(read(Chip::WILLAMETTE, events), counts);
    let pinned = [events[1].on(2)];
    assert_eq!(read(Chip::NORTHWOOD, pinned), [counts[1]]);
    let refused = Reading::Unsupported(Reason::NO_SUCH_COUNTER);
    assert_eq!(read(Chip::WILLAMETTE, pinned), [refused]);
}

#[test]
fn counter_1_is_offered_only_where_it_obeys() {
    for counter_1_stuck in [None, Some(false), Some(true)] {
        let core = Pentium4::new(Chip {
            counter_1_stuck,
            ..Chip::NORTHWOOD
        });
        let offered = take(&core).available();
        let left_out = counter_1_stuck.map_or(0, |_| 1 << 1);
        assert_eq!(offered.0, 0x3_ffff & !left_out);
    }
}

#[test]
fn a_count_overflows_at_40_bits() {
    let core = Pentium4::new(Chip::NORTHWOOD);
    let mut pmu = take(&core);
    let mut counters = pmu.counters([Generic::Instructions]).unwrap();
    let mut count = |length| {
        counters
            .measure_inline(|| core.execute(Work::plain(length)))
            .1
    };
    assert_eq!(count((1 << 40) - 1), [Reading::Measured((1 << 40) - 1)]);
    assert_eq!(count(1 << 40), [Reading::Overflowed(Reason::OVERFLOW)]);
}

#[test]
fn a_thread_counts_its_sibling_only_on_request() {
    for own in [0, 1] {
        let core = Pentium4::new(Chip::PRESCOTT);
        core.switch_to(own);
        let mut pmu = take(&core);
        let alone = Event::new(Kind::InstrRetired);
        let never = Event::new(Kind::BranchRetired).while_awake(Awake::Both);
        let shared = Event::new(Kind::X87FpUop);
        let events = [alone, alone.with_sibling(Levels::ALL), never, shared];
        let ((), readings) = pmu.counters(events).unwrap().measure(|| {
            core.execute(Work::plain(50));
            core.switch_to(1 - own);
            core.perform(BUSY);
        });
        assert_eq!(readings[..3], [50, 100_050, 0].map(Reading::Measured));
        assert_eq!(
            readings[3],
            Reading::Approximate(1_400, Reason::BOTH_THREADS)
        );
    }
}

#[test]
fn the_cores_of_a_pentium_d_are_no_siblings() {
    let event = Event::new(Kind::InstrRetired).with_sibling(Levels::ALL);
    let refused = Reading::Unsupported(Reason::NO_SIBLING);
    assert_eq!(read(Chip::PRESLER, [event]), [refused]);
}

#[test]
fn siblings_take_turns() {
    let core = Pentium4::new(Chip::PRESCOTT);
    let mut first = take(&core);
    core.switch_to(1);
    let mut second = take(&core);
    let mut count_on_second = || {
        core.switch_to(1);
        let mut counters = second.counters([Generic::Instructions]).unwrap();
        counters.measure(|| core.execute(Work::plain(5))).1
    };

    core.switch_to(0);
    let mut counters = first.counters([Generic::Instructions]).unwrap();
    let (locked_out, undisturbed) = counters.measure(|| {
        core.execute(Work::plain(70));
        count_on_second()
    });
    assert_eq!(
        locked_out,
        [Reading::Prohibited(Reason::SIBLING_IS_COUNTING)]
    );
    assert_eq!(undisturbed, [Reading::Measured(70)]);
    drop(counters);
    assert_eq!(count_on_second(), [Reading::Measured(5)]);
}

/// The model faults on a reserved bit or a missing register, and has its own copy of the wiring.
#[test]
fn every_event_runs_on_each_of_its_counters() {
    let core = Pentium4::new(Chip::PRESCOTT);
    let mut pmu = take(&core);
    for kind in Kind::ALL {
        for counter in kind.counters().iter() {
            let _counters = pmu.counters([Event::new(kind).on(counter)]).unwrap();
            assert_eq!(core.event_select_of(counter), kind.select(), "{kind:?}");
        }
    }
}
