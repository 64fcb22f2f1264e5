use crate::support::*;
use barebench_report::results::{Series, Status};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

fn record(series: Series) -> Value {
    records(silicon([benchmark("body", [series])])).remove(0)
}

fn number(record: &Value, field: &str) -> f64 {
    record[field].as_f64().unwrap()
}

/// What a timer that moves 26 at a time reads for a cost, from each of its phases.
fn coarse(cost: u64) -> Vec<u64> {
    (0..26)
        .map(|phase| (phase * 7 % 26 + cost) / 26 * 26)
        .collect()
}

#[test]
fn ranks_of_one_to_a_hundred() {
    let record = record(series("cycles", (1..=100).rev()));
    assert_eq!(record["min"], 1);
    assert_eq!(record["median"], 50.5);
    assert_eq!(record["max"], 100);
    assert_eq!(record["spread"], 24.75);
    // The binomial distribution puts the 95% interval of 100 samples at ranks 40 and 61.
    assert_eq!(record["ci_low"], 40);
    assert_eq!(record["ci_high"], 61);
    assert_eq!(record["outliers"], 0);
}

#[test]
fn interrupts_are_outliers_and_leave_the_median_alone() {
    let record = record(series("cycles", [1000; 97].into_iter().chain([90_000; 3])));
    assert_eq!(record["median"], 1000);
    assert_eq!(record["max"], 90_000);
    assert_eq!(record["outliers"], 3);
}

#[test]
fn a_batch_is_divided_after_its_overhead_is_taken_off() {
    let record = record(Series {
        batch: 64,
        ..exact("cycles", 160)
    });
    assert_eq!(record["median"], 2.5);
    assert_eq!(record["batch"], 64);
}

#[test]
fn one_event_in_a_large_batch_is_not_zero() {
    let record = record(Series {
        batch: 1_000_000,
        ..exact("cache-misses", 1)
    });
    assert_eq!(record["median"], 0.000_001);
}

#[test]
fn a_cost_between_two_timer_steps_is_recovered() {
    for cost in 700..726 {
        let record = record(Series {
            step: 26,
            samples: coarse(cost + 60),
            overhead: coarse(60),
            ..exact("ticks", 0)
        });
        assert_eq!(record["median"], cost);
    }
}

#[test]
fn the_yardstick_follows_a_change_of_clock_speed() {
    // A body of 3000 cycles and a chain of 10,000 adds, at one tick a cycle and then at two.
    let ticks = |cycles: u64| (0..100).map(move |sample| cycles * (1 + sample / 50));
    let record = record(Series {
        status: Status::Approximate,
        yardstick: ticks(10_000).collect(),
        yardstick_adds: 10_000,
        ..series("cycles", ticks(3000))
    });
    assert_eq!(record["status"], "approximate");
    assert_eq!(record["median"], 3000);
    assert_eq!(record["spread"], 0);
}

#[test]
fn on_a_busy_core_the_best_yardstick_tells_the_clock_and_the_figure_says_so() {
    let record = record(Series {
        status: Status::Approximate,
        yardstick: vec![10_300, 10_000, 10_200],
        yardstick_adds: 10_000,
        disturbed: true,
        ..exact("cycles", 3000)
    });
    assert_eq!(record["median"], 3000);
    assert_eq!(record["disturbed"], true);
}

#[test]
fn a_yardstick_that_reads_nothing_gives_a_reason() {
    let record = record(Series {
        status: Status::Approximate,
        yardstick: vec![0; 3],
        yardstick_adds: 10_000,
        ..exact("cycles", 5)
    });
    assert_eq!(record["status"], "unsupported");
    assert!(record["reason"].as_str().unwrap().contains("too coarse"));
    assert!(record.get("median").is_none());
}

#[test]
fn no_samples_is_not_zero() {
    let record = record(series("cycles", []));
    assert_eq!(record["status"], "unsupported");
    assert!(record.get("median").is_none());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn figures_are_ordered_and_never_negative(
        samples in prop::collection::vec(prop_oneof![0..200u64, any::<u64>()], 1..40),
        overhead in prop::collection::vec(0..200u64, 0..10),
        yardstick in prop::collection::vec(1000..2000u64, 0..5),
        step in 0..40u32,
        batch in 0..100u32,
    ) {
        let base = exact("cycles", 0);
        let record = record(Series {
            samples, overhead, yardstick, step, batch, yardstick_adds: 1000, ..base
        });
        let figures = ["min", "ci_low", "median", "ci_high", "max"].map(|field| number(&record, field));
        prop_assert!(figures[0] >= 0.0 && figures.is_sorted(), "{figures:?}");
    }
}
