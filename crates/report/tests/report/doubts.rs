//! A gate that cannot tell says so, and does not pass.

use crate::support::*;
use barebench_report::results::{Run, Series, Status};
use barebench_report::{Format, GateError};

/// How many figures fail a limit of 3%, or why the gate cannot tell.
fn gate(before: Run, now: Run) -> Result<usize, GateError> {
    compare(&baseline([before]), now, &["3"], |report| {
        report.check_gate().map(|()| report.regressions().len())
    })
}

/// Runs with these medians. The calls of each agree to 0.1%.
fn runs(medians: impl IntoIterator<Item = u64>) -> Series {
    let mut all = medians
        .into_iter()
        .map(|median| series("cycles", median - 4..=median + 4));
    let first = all.next().unwrap();
    Series {
        other_runs: all.collect(),
        ..first
    }
}

/// 21 runs, whose medians lie evenly within `reach` of the middle one.
fn around(middle: u64, reach: u64) -> Series {
    runs((0..=20).map(|run| middle - reach + run * reach / 10))
}

fn noisy(series: Series) -> Run {
    silicon([benchmark("sort", [series])])
}

#[test]
fn the_interval_holds_what_differs_between_runs() {
    let verdict = |reach, now| gate(noisy(around(10_000, reach)), noisy(around(now, reach)));
    assert_eq!(verdict(50, 10_000), Ok(0));
    assert_eq!(verdict(50, 10_500), Ok(1));
    // Two single runs of these could differ by 16%, and each would look sure of itself.
    for now in [10_000, 10_500] {
        assert!(
            matches!(verdict(800, now), Err(GateError::Unresolved { .. })),
            "{now}"
        );
    }
    assert_eq!(verdict(800, 13_000), Ok(1));
    assert_eq!(verdict(800, 8_000), Ok(0));
}

#[test]
fn the_reports_say_which_figure_is_in_doubt() {
    let before = baseline([noisy(around(10_000, 800))]);
    let shown = |format| {
        compare(&before, noisy(around(10_000, 800)), &["3"], |report| {
            written(report, format)
        })
    };
    let row = &parse_lines(&shown(Format::Json))[0];
    assert!(
        row["runs"] == 21 && row["unresolved"] == true && row["regressed"] == false,
        "{row}"
    );
    assert!(plain(&shown(Format::Table { width: 100 })).contains("UNSURE"));
}

#[test]
fn a_state_that_some_runs_were_in_may_be_the_whole_of_the_next_set() {
    // A fifth of the baseline's runs were 10% quicker, so 10% more work can read as no change.
    let before = runs([10_000; 40].into_iter().chain([9_000; 10]));
    let verdict = gate(noisy(before), noisy(around(9_900, 10)));
    assert!(matches!(verdict, Err(GateError::Unresolved { .. })));
}

#[test]
fn a_busy_core_neither_fails_a_run_nor_excuses_one() {
    let busy = |middle| {
        let mut series = around(middle, 10);
        series.disturbed = true;
        for run in &mut series.other_runs {
            run.disturbed = true;
        }
        noisy(series)
    };
    let quiet = |middle| noisy(around(middle, 10));
    for (before, now) in [(quiet(10_000), busy(14_000)), (busy(14_000), quiet(11_000))] {
        assert!(matches!(
            gate(before, now),
            Err(GateError::Unresolved { .. })
        ));
    }
}

#[test]
fn a_baseline_of_one_noisy_run_or_of_another_model_is_refused() {
    let one_run = gate(noisy(runs([10_000])), noisy(around(10_000, 10)));
    assert!(matches!(one_run, Err(GateError::Incomparable { .. })));
    let modelled = |revision| {
        let model = Some("Cortex-M7".into());
        emulated([benchmark(
            "a",
            [Series {
                model,
                revision,
                status: Status::Simulated,
                ..exact("cycles", 9)
            }],
        )])
    };
    assert_eq!(gate(modelled(1), modelled(1)), Ok(0));
    assert!(matches!(
        gate(modelled(1), modelled(2)),
        Err(GateError::Incomparable { .. })
    ));
}

#[test]
fn a_new_name_hides_no_growth() {
    let run = |others: &[(&str, u64)]| {
        let others = others.iter().map(|&(name, count)| counted(name, count));
        emulated(others.chain([counted("kept", 5)]))
    };
    let after = |now| gate(run(&[("crc", 100)]), run(now));
    assert!(matches!(
        after(&[("crc32", 700)]),
        Err(GateError::Renamed { .. })
    ));
    for harmless in [
        &[("crc32", 90)][..],
        &[("crc32", 100), ("new", 700)],
        &[("crc", 100), ("new", 700)],
        &[],
    ] {
        assert_eq!(after(harmless), Ok(0), "{harmless:?}");
    }
}

#[test]
fn a_figure_that_comes_to_leave_something_out_is_not_better() {
    let run = |count, lower_bound| {
        emulated([benchmark(
            "a",
            [Series {
                lower_bound,
                ..exact("code-bytes", count)
            }],
        )])
    };
    assert_eq!(gate(run(900, false), run(20, true)), Ok(1));
}

#[test]
fn a_gated_figure_that_never_had_a_number_does_not_pass() {
    let run = || {
        let prohibited = Series {
            status: Status::Prohibited,
            ..unsupported("instructions")
        };
        emulated([counted("a", 5), benchmark("b", [prohibited])])
    };
    assert!(matches!(
        gate(run(), run()),
        Err(GateError::Uncounted { .. })
    ));
}

#[test]
fn a_call_that_is_cheaper_than_an_empty_one_does_not_read_zero() {
    let cheap = Series {
        samples: vec![OVERHEAD - 1; 3],
        ..exact("instructions", 0)
    };
    let row = &records(emulated([benchmark("a", [cheap])]))[0];
    assert!(
        row["median"] == OVERHEAD - 1 && row["status"] == "approximate",
        "{row}"
    );
}
