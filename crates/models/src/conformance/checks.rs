//! The checks. Each takes a function that makes a core, fresh from reset.
#![allow(missing_docs, reason = "each name says what is checked")]

use super::{ModelledCore, Work};
use barebench::event::{Family, What};
use barebench::pmu::{Backend, Status};
use barebench::{Counters, Event, Levels, Pmu, Reading, Reason};

fn take<M: ModelledCore>(machine: &M) -> Pmu<M::Driver<'_>> {
    Pmu::new(machine.driver(), false).expect("a new core's PMU is free")
}

#[track_caller]
fn values<const N: usize>(readings: [Reading; N]) -> [u64; N] {
    readings.map(|reading| reading.value().expect("the reading has a value"))
}

fn measure<const N: usize>(
    machine: &impl ModelledCore,
    counters: &mut Counters<'_, impl Backend, N>,
    instructions: u64,
) -> [Reading; N] {
    counters
        .measure(|| machine.execute(Work::plain(instructions)))
        .1
}

/// Checks cycles and instructions with some slack. A window between `start` and `stop` subtracts nothing, so
/// it may take in some of the driver's own instructions.
#[track_caller]
fn assert_about(readings: [Reading; 2], instructions: u64) {
    const SLACK: u64 = 1000;
    for (count, least) in values(readings)
        .into_iter()
        .zip([2 * instructions, instructions])
    {
        assert!(
            (least..least + SLACK).contains(&count),
            "read {count} for {least}"
        );
    }
}

pub fn passes_the_self_test<M: ModelledCore>(new: impl Fn() -> M) {
    let machine = new();
    let mut pmu = take(&machine);
    assert_eq!(pmu.health().trouble[0], None);
    let mut counters = pmu.counters(machine.events()).unwrap();
    for reading in measure(&machine, &mut counters, 10) {
        assert!(reading.value().is_ok(), "{reading:?}");
        assert_ne!(reading.reason(), Some(Reason::MISCOUNTS));
    }
}

pub fn measures_known_work_exactly<M: ModelledCore>(new: impl Fn() -> M) {
    let machine = new();
    let mut pmu = take(&machine);
    let [cycles, instructions] = machine.events();
    for length in [1, 2, 137, 5000, 1_000_000_007] {
        let mut counters = pmu.counters([cycles, instructions]).unwrap();
        assert_eq!(
            values(measure(&machine, &mut counters, length)),
            [2 * length, length]
        );
        assert_eq!(values(measure(&machine, &mut counters, 3)), [6, 3]);
        drop(counters);
        let mut swapped = pmu.counters([instructions, cycles]).unwrap();
        assert_eq!(
            values(measure(&machine, &mut swapped, length)),
            [length, 2 * length]
        );
    }
}

pub fn a_true_zero_is_a_value<M: ModelledCore>(new: impl Fn() -> M) {
    let machine = new();
    let mut pmu = take(&machine);
    let mut counters = pmu.counters(machine.events()).unwrap();
    let (result, readings) = counters.measure(|| "done");
    assert_eq!((result, values(readings)), ("done", [0, 0]));
}

pub fn counts_only_between_start_and_stop<M: ModelledCore>(new: impl Fn() -> M) {
    let machine = new();
    let mut pmu = take(&machine);
    let mut counters = pmu.counters(machine.events()).unwrap();
    for round in 1..=3 {
        machine.execute(Work::plain(7_000_000));
        counters.start();
        counters.start();
        machine.execute(Work::plain(100_000));
        counters.stop();
        machine.execute(Work::plain(7_000_000));
        counters.stop();
        assert_about(counters.read(), round * 100_000);
    }
    assert_eq!(counters.read(), counters.read());
}

pub fn reads_and_resets_while_running<M: ModelledCore>(new: impl Fn() -> M) {
    let machine = new();
    let mut pmu = take(&machine);
    let mut counters = pmu.counters(machine.events()).unwrap();
    counters.start();
    for round in 1..=2 {
        machine.execute(Work::plain(100_000));
        assert_about(counters.read(), round * 100_000);
    }
    counters.reset();
    machine.execute(Work::plain(30_000));
    assert_about(counters.read(), 30_000);
}

pub fn the_inline_window_adds_a_constant<M: ModelledCore>(new: impl Fn() -> M) {
    let machine = new();
    let mut pmu = take(&machine);
    let mut counters = pmu.counters(machine.events()).unwrap();
    let [short, long] = [1, 501].map(|length| {
        values(
            counters
                .measure_inline(|| machine.execute(Work::plain(length)))
                .1,
        )
    });
    assert_eq!(long, [short[0] + 1000, short[1] + 500]);
}

pub fn ignores_what_earlier_firmware_left<M: ModelledCore>(new: impl Fn() -> M) {
    let machine = new();
    machine.leave_used();
    let mut pmu = take(&machine);
    machine.leave_used();
    let mut counters = pmu.counters(machine.events()).unwrap();
    assert_eq!(
        values(measure(&machine, &mut counters, 64_000)),
        [128_000, 64_000]
    );
}

pub fn puts_everything_back<M: ModelledCore>(new: impl Fn() -> M) {
    for used in [false, true] {
        let machine = new();
        if used {
            machine.leave_used();
        }
        let before = machine.state();
        let mut pmu = take(&machine);
        assert_eq!(machine.state(), before, "after the self-test");
        let mut counters = pmu.counters(machine.events()).unwrap();
        let _ = measure(&machine, &mut counters, 1 << 50);
        counters.start();
        drop(counters);
        assert_eq!(machine.state(), before, "after dropping running counters");
        drop(pmu);
        assert_eq!(machine.state(), before, "after dropping the token");
    }
}

pub fn a_long_count_is_right_or_overflowed<M: ModelledCore>(new: impl Fn() -> M) {
    let machine = new();
    let mut pmu = take(&machine);
    let mut counters = pmu.counters(machine.events()).unwrap();
    for bits in [31, 32, 33, 39, 40, 47, 48, 49, 60] {
        for length in [(1 << bits) - 1, 1 << bits, (1 << bits) + 5] {
            let readings = measure(&machine, &mut counters, length);
            for (reading, right) in readings.into_iter().zip([2 * length, length]) {
                let overflowed = reading.status() == Status::Overflowed;
                assert!(
                    overflowed || reading.value() == Ok(right),
                    "{reading:?} for {right}"
                );
            }
            let next = values(measure(&machine, &mut counters, 9));
            assert_eq!(next, [18, 9], "an overflow spoils one window only");
        }
    }
}

pub fn a_dead_counter_gives_a_reason<M: ModelledCore>(new: impl Fn() -> M) {
    let machine = new();
    machine.break_counters();
    let mut pmu = take(&machine);
    let mut counters = pmu.counters(machine.events()).unwrap();
    for reading in measure(&machine, &mut counters, 1000) {
        assert!(reading.value().is_err(), "{reading:?}");
    }
}

pub fn tampering_gives_a_reason<M: ModelledCore>(new: impl Fn() -> M) {
    for (way, by_hand) in (0..).flat_map(|way| [(way, false), (way, true)]) {
        let machine = new();
        let mut pmu = take(&machine);
        let mut counters = pmu.counters(machine.events()).unwrap();
        let body = || {
            machine.execute(Work::plain(500));
            let tampered = machine.tamper(way);
            machine.execute(Work::plain(500));
            tampered
        };
        let (tampered, [_, instructions]) = if by_hand {
            counters.start();
            (body(), counters.read())
        } else {
            counters.measure(body)
        };
        if !tampered {
            return;
        }
        assert_eq!(
            instructions.status(),
            Status::Prohibited,
            "way {way}, by hand: {by_hand}"
        );
    }
}

pub fn a_foreign_event_gives_a_reason_and_spares_the_rest<M: ModelledCore>(new: impl Fn() -> M) {
    let machine = new();
    let mut pmu = take(&machine);
    let family = match pmu.identity().family {
        Family::Arm => Family::Amd,
        _ => Family::Arm,
    };
    let (config, extra) = (8, 0);
    let foreign = Event::new(What::Native {
        family,
        config,
        extra,
    });
    let [_, instructions] = machine.events();
    let mut counters = pmu
        .counters([foreign, instructions, instructions.on(63)])
        .unwrap();
    let [foreign, counted, misplaced] = measure(&machine, &mut counters, 77);
    assert_eq!(foreign.status(), Status::Unsupported);
    assert_eq!(misplaced.status(), Status::Unsupported);
    assert_eq!(counted.value(), Ok(77));
}

pub fn filters_by_level_or_says_that_it_cannot<M: ModelledCore>(new: impl Fn() -> M) {
    let machine = new();
    let mut pmu = take(&machine);
    let [_, instructions] = machine.events();
    let privileged = Levels::KERNEL | Levels::HYPERVISOR | Levels::MONITOR;
    for (levels, right) in [(Levels::USER, 30), (privileged, 500), (Levels::ALL, 530)] {
        let mut counters = pmu.counters([instructions.at(levels)]).unwrap();
        let ((), [reading]) = counters.measure(|| {
            machine.execute(Work::plain(500));
            machine.execute(Work {
                user: true,
                ..Work::plain(30)
            });
        });
        let refused = levels != Levels::ALL && reading.status() == Status::Unsupported;
        assert!(
            refused || reading.value() == Ok(right),
            "{reading:?} at {levels:?}"
        );
    }
}

pub fn a_full_set_is_right_or_refused<M: ModelledCore>(new: impl Fn() -> M) {
    fn check<const N: usize>(machine: &impl ModelledCore) -> bool {
        let before = machine.state();
        let mut pmu = take(machine);
        let fits = pmu.counters([machine.events()[1]; N]).map(|mut counters| {
            assert_eq!(values(measure(machine, &mut counters, 41)), [41; N]);
        });
        assert_eq!(machine.state(), before);
        fits.is_ok()
    }
    let machine = new();
    assert!(check::<0>(&machine) && check::<1>(&machine));
    let fits =
        [check::<2>, check::<3>, check::<4>, check::<6>, check::<7>].map(|check| check(&machine));
    assert!(fits.is_sorted_by(|fewer, more| fewer >= more), "{fits:?}");
    assert!(!check::<64>(&machine), "no PMU has 64 such counters");
}

pub fn a_core_has_one_token<M: ModelledCore>(new: impl Fn() -> M) {
    // A core goes unrecorded while another shares its entry, as one in a parallel test may.
    let refuses_a_second = || {
        let (machine, other) = (new(), new());
        let first = take(&machine);
        let refused = Pmu::new(machine.driver(), false).is_err();
        drop((take(&other), first));
        drop(take(&machine));
        refused || machine.driver().core().is_none()
    };
    assert!((0..4).any(|_| refuses_a_second()));
}

pub fn emulated_cycles_never_pass_for_real<M: ModelledCore>(new: impl Fn() -> M) {
    let machine = new();
    let mut pmu = Pmu::new(machine.driver(), true).unwrap();
    let mut counters = pmu.counters(machine.events()).unwrap();
    let [cycles, instructions] = measure(&machine, &mut counters, 50);
    assert_eq!(cycles, Reading::Simulated(100, Reason::EMULATED_TIME));
    assert_eq!(instructions.value(), Ok(50));
}
