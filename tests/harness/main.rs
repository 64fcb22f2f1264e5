//! The harness and the counter layer on a timer that the test advances itself.
#![cfg(feature = "harness")]

use barebench::pmu::{Status, TimerDriver};
use barebench::{Bencher, Generic, Harness, Levels, Pmu, Reading, Reason, Text, Timer};
use std::cell::Cell;
use std::rc::Rc;

thread_local!(static NOW: Cell<u64> = const { Cell::new(0) });

fn spend(time: u64) {
    NOW.set(NOW.get() + time);
}

/// A timer that moves once in `STEP` units of time. Reading it takes 3 units.
struct Fake<const BITS: u32, const STEP: u64>;

impl<const BITS: u32, const STEP: u64> Timer for Fake<BITS, STEP> {
    const BITS: u32 = BITS;

    fn now(&mut self) -> u64 {
        spend(3);
        (NOW.get() / STEP) & (u64::MAX >> (64 - BITS))
    }
}

/// A cycle counter, which needs no batches.
struct Cycles;

impl Timer for Cycles {
    const COUNTS: Generic = Generic::Cycles;

    fn now(&mut self) -> u64 {
        Fake::<64, 1>.now()
    }
}

thread_local!(static BUSY_READINGS: Cell<u64> = const { Cell::new(0) });

/// A timer whose readings jitter for as long as a neighbour keeps the core busy.
struct Shared;

impl Timer for Shared {
    fn now(&mut self) -> u64 {
        let busy = BUSY_READINGS.replace(BUSY_READINGS.get().saturating_sub(1));
        spend(3 + 10 * (busy % 3));
        NOW.get()
    }
}

struct Stopped;

impl Timer for Stopped {
    fn now(&mut self) -> u64 {
        42
    }
}

/// The rest of the table's line for one benchmark, and whether the harness was content.
fn line(
    timer: impl Timer,
    event: Generic,
    mut benchmark: impl FnMut(&mut Bencher),
) -> (String, bool) {
    let (mut table, mut buffer) = (String::new(), vec![0; 4096]);
    let mut harness = Harness::new(Pmu::from_timer(timer), Text::new(&mut table), &mut buffer);
    harness.bench("it", |b| benchmark(b.events([event])));
    let content = harness.finish();
    let line = table
        .lines()
        .find_map(|line| line.strip_prefix("it "))
        .expect(&table);
    (
        line.split_whitespace().collect::<Vec<_>>().join(" "),
        content,
    )
}

fn ticks<T: Timer>(pmu: &mut Pmu<TimerDriver<T>>, time: u64) -> Reading {
    pmu.counters([Generic::Ticks])
        .unwrap()
        .measure(|| spend(time))
        .1[0]
}

#[test]
fn a_narrow_timer_is_subtracted_at_its_own_width() {
    let mut pmu = Pmu::from_timer(Fake::<8, 1>);
    for time in [0, 1, 100, 200, 250] {
        assert_eq!(ticks(&mut pmu, time), Reading::Measured(time));
    }
}

#[test]
fn a_timer_that_does_not_move_gives_a_reason_and_no_zero() {
    let stopped = Reading::Unsupported(Reason::TIMER_STOPPED);
    assert_eq!(ticks(&mut Pmu::from_timer(Stopped), 5), stopped);
    let (line, _) = line(Stopped, Generic::Ticks, |b| b.bench(|| spend(5)));
    assert!(
        line.starts_with("ticks - unsupported: the timer did not advance"),
        "{line}"
    );
}

#[test]
fn ticks_are_never_called_cycles_and_a_timer_has_no_filter() {
    let mut pmu = Pmu::from_timer(Fake::<64, 1>);
    let user = barebench::Event::from(Generic::Ticks).at(Levels::USER);
    let events = [Generic::Cycles.into(), Generic::Instructions.into(), user];
    let (_, readings) = pmu.counters(events).unwrap().measure(|| spend(5));
    assert_eq!(readings.map(Reading::status), [Status::Unsupported; 3]);
}

#[test]
fn counts_add_up_between_start_and_stop_until_reset() {
    let mut pmu = Pmu::from_timer(Cycles);
    let mut counters = pmu.counters([Generic::Cycles]).unwrap();
    for time in [100, 200] {
        counters.start();
        spend(time);
        counters.stop();
        spend(5000);
    }
    // Each window includes one reading of the timer.
    assert_eq!(counters.read(), [Reading::Measured(306)]);
    counters.reset();
    assert_eq!(
        counters.measure_inline(|| spend(7)).1,
        [Reading::Measured(10)]
    );
}

#[test]
fn making_inputs_and_dropping_outputs_are_not_counted() {
    struct Costly;
    impl Drop for Costly {
        fn drop(&mut self) {
            spend(1000);
        }
    }
    let make = || (spend(500), Costly);
    let by_reference = line(Cycles, Generic::Cycles, |b| {
        b.with_inputs(make).bench_refs(|_| (spend(17), Costly));
    });
    let by_value = line(Cycles, Generic::Cycles, |b| {
        b.with_inputs(make).bench_values(|input| (spend(17), input));
    });
    assert_eq!([by_reference.0, by_value.0], ["cycles 17"; 2]);
}

#[test]
fn a_batch_gives_each_call_a_fresh_aligned_input_and_drops_everything_once() {
    #[repr(align(128))]
    struct Input(bool, Rc<()>);
    let (alive, calls, most_alive) = (Rc::new(()), Cell::new(0), Cell::new(0));
    let (line, _) = line(Fake::<64, 10>, Generic::Ticks, |b| {
        b.with_inputs(|| Input(false, alive.clone()))
            .bench_refs(|input| {
                assert!(!input.0 && std::ptr::from_mut(input).addr().is_multiple_of(128));
                input.0 = true;
                calls.set(calls.get() + 1);
                most_alive.set(most_alive.get().max(Rc::strong_count(&alive)));
                spend(40);
                input.1.clone()
            });
    });
    assert_eq!(line, "ticks 4");
    assert!(most_alive.get() > 8, "no batch in {} calls", calls.get());
    assert_eq!(Rc::strong_count(&alive), 1);
}

#[test]
fn a_short_busy_spell_is_waited_out_and_a_long_one_is_reported() {
    let with_spell_of = |readings| {
        let mut calls = 0;
        let body = move || {
            calls += 1;
            // The first three calls warm up and choose the batch.
            if calls == 4 {
                BUSY_READINGS.set(readings);
            }
            spend(if BUSY_READINGS.get() > 0 { 1400 } else { 1000 });
        };
        line(Shared, Generic::Ticks, |b| b.bench(body)).0
    };
    // 101 samples take 404 readings, so without the wait all would fall in the spell.
    assert_eq!(with_spell_of(1000), "ticks 1000");
    assert_eq!(
        with_spell_of(1_000_000),
        "ticks 1400 up to 1420 (something else was using the core)"
    );
}

#[test]
fn wrong_uses_are_reported_and_never_panic() {
    let (many, content) = line(Cycles, Generic::Cycles, |b| {
        b.events([Generic::Cycles; 64]).bench(|| {});
    });
    assert!(many.contains("more than 64 events") && !content, "{many}");

    let (mut table, mut buffer) = (String::new(), [0; 2]);
    let mut harness = Harness::new(Pmu::from_timer(Cycles), Text::new(&mut table), &mut buffer);
    harness.bench("cramped", |b| b.bench(|| {}));
    harness.cases(&"é".repeat(63), ["long"], |b, _| b.bench(|| {}));
    assert!(!harness.finish());
    assert!(
        table.contains("buffer is too small") && table.contains("128 bytes"),
        "{table}"
    );
}

#[test]
fn a_table_holds_each_call_to_the_limits_and_passes_none_unchecked() {
    let run = |limits| {
        let (mut table, mut buffer) = (String::new(), vec![0; 4096]);
        let mut harness = Harness::new(Pmu::from_timer(Cycles), Text::new(&mut table), &mut buffer);
        harness.bench("it", |b| {
            b.events([Generic::Cycles]).limits(limits);
            b.sweep([10, 10, 2000, 10], |time| time).bench_values(spend);
        });
        (harness.finish(), table)
    };
    for kept in ["cycles=2000", " Cycles = 2_000, "] {
        assert!(run(kept).0, "{kept}");
    }
    for (limits, words) in [
        ("cycles=1999", "a call took 2000"),
        ("cycles=9999, cycles=5", "a call took 2000"),
        ("code-bytes=4KiB", "only `cargo barebench`"),
        ("cycles<=9999", "only `cargo barebench`"),
    ] {
        let (is_content, table) = run(limits);
        assert!(!is_content && table.contains(words), "{limits}: {table}");
    }
}
