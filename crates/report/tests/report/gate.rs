use crate::support::*;
use barebench_report::results::{Run, Series, Status};
use barebench_report::{Ceiling, Format, GateError, LimitError, Limits, Report};

fn regressions(before: Run, now: Run, limits: &[&str]) -> Vec<String> {
    compare(&baseline([before]), now, limits, |report| {
        report.check_gate().unwrap();
        report.regressions()
    })
}

fn trips(before: u64, now: u64, limit: &str) -> bool {
    let run = |count| silicon([counted("body", count)]);
    !regressions(run(before), run(now), &[limit]).is_empty()
}

/// Whether 100 noisy samples fail the limit against 100 earlier ones. `None` if the gate cannot tell.
fn noisy_trips(before: impl Fn(u64) -> u64, now: impl Fn(u64) -> u64, limit: &str) -> Option<bool> {
    let run = |samples: Vec<u64>| silicon([benchmark("body", [series("cycles", samples)])]);
    let before = (0..100).map(before).collect();
    let now = (0..100).map(now).collect();
    compare(&baseline([run(before)]), run(now), &[limit], |report| {
        report
            .check_gate()
            .ok()
            .map(|()| !report.regressions().is_empty())
    })
}

#[test]
fn one_instruction_in_4000_fails_a_limit_of_zero() {
    let run = |count| emulated([counted("crc", count)]);
    assert_eq!(
        regressions(run(4000), run(4001), &["0"]),
        ["crc on armv7-virt: instructions rose from 4,000 to 4,001 (+0.025%; the limit is 0%)"]
    );
    assert!(!trips(4000, 4000, "0"));
    assert!(!trips(4000, 3999, "0"));
}

#[test]
fn the_limit_itself_passes() {
    for tenths in 1..200 {
        let limit = format!("{}.{}", tenths / 10, tenths % 10);
        assert!(!trips(1000, 1000 + tenths, &limit), "{limit}");
        assert!(trips(1000, 1001 + tenths, &limit), "{limit}");
    }
}

#[test]
fn growth_from_zero_exceeds_every_limit() {
    assert!(trips(0, 1, "1000"));
    assert!(!trips(0, 0, "0"));
}

#[test]
fn an_emulators_counts_compare_exactly_even_where_calls_differ() {
    let run = |least| emulated([benchmark("b", [series("instructions", least..least + 9)])]);
    assert_eq!(regressions(run(4000), run(4001), &["0"]).len(), 1);
}

#[test]
fn a_shift_fails_and_noise_passes_only_within_the_limit() {
    let steady = |sample| 10_000 + sample % 20;
    assert_eq!(
        noisy_trips(steady, |sample| 11_000 + sample % 20, "3"),
        Some(true)
    );
    assert_eq!(
        noisy_trips(steady, |sample| 11_000 + sample % 20, "15"),
        Some(false)
    );
    let below_the_floor = |sample| 10_050 + sample % 20;
    assert_eq!(noisy_trips(steady, below_the_floor, "1"), Some(false));
    assert_eq!(noisy_trips(steady, below_the_floor, "0"), None);
    let wide = |sample| 10_000 + sample * 100;
    let overlapping = |sample| 10_600 + sample * 100;
    assert_eq!(noisy_trips(wide, overlapping, "3"), None);
    let fast_readings_stay = |sample| steady(sample) + if sample < 65 { 3000 } else { 0 };
    assert_eq!(noisy_trips(steady, fast_readings_stay, "3"), None);
}

#[test]
fn an_events_own_limit_wins_and_others_may_go_ungated() {
    let run = |count| {
        silicon([benchmark(
            "b",
            [exact("instructions", count), exact("stack-bytes", count)],
        )])
    };
    let count = |limits| regressions(run(100), run(104), limits).len();
    assert_eq!(count(&["1"]), 2);
    assert_eq!(count(&["1", "Stack-Bytes = 5%"]), 1);
    assert_eq!(count(&["stack-bytes=0"]), 1);
    assert_eq!(count(&[" instructions=5, stack-bytes=5, "]), 0);
}

#[test]
fn ticks_are_gated_only_by_name_where_cycles_are_known() {
    let run = |ticks| {
        silicon([benchmark(
            "b",
            [exact("ticks", ticks), exact("cycles", 100)],
        )])
    };
    assert_eq!(regressions(run(100), run(150), &["3"]).len(), 0);
    assert_eq!(regressions(run(100), run(150), &["ticks=3"]).len(), 1);
}

#[test]
fn a_number_that_is_lost_fails_the_gate() {
    let simulated = Series {
        status: Status::Simulated,
        ..exact("cycles", 5)
    };
    for now in [unsupported("cycles"), simulated] {
        let before = silicon([benchmark("b", [exact("cycles", 100)])]);
        let found = regressions(before, silicon([benchmark("b", [now])]), &["5"]);
        assert!(found[0].ends_with("cannot be checked"), "{found:?}");
    }
}

#[test]
fn a_gate_with_nothing_to_hold_is_an_error() {
    let before = baseline([emulated([counted("b", 1)])]);
    let check = |now, limit| compare(&before, now, &[limit], |report| report.check_gate());
    assert_eq!(
        check(silicon([counted("b", 1)]), "0"),
        Err(GateError::Board("host".into()))
    );
    let typo = check(emulated([counted("b", 1)]), "instrucions=0");
    assert!(matches!(typo, Err(GateError::Event { .. })));
    let other_event = check(emulated([benchmark("b", [exact("branches", 1)])]), "0");
    assert!(matches!(other_event, Err(GateError::Disjoint(_))));
    let mut cold = emulated([counted("b", 1)]);
    cold.setup.cold = true;
    assert_eq!(
        check(cold, "0"),
        Err(GateError::Board("armv7-virt (cold)".into()))
    );
    let mut new = emulated([counted("new", 1)]);
    assert!(matches!(check(new.clone(), "0"), Err(GateError::Board(_))));
    new.filtered = true;
    assert!(matches!(check(new.clone(), "0"), Err(GateError::Board(_))));
    assert_eq!(
        compare(&before, new, &[], |report| report.cautions().len()),
        1
    );
}

#[test]
fn unlike_runs_are_pointed_out() {
    let before = baseline([emulated([counted("b", 1)])]);
    let cautions = |now| compare(&before, now, &[], |report| report.cautions());
    let mut now = emulated([counted("b", 1)]);
    assert!(cautions(now.clone()).is_empty());
    now.setup.compiler = "rustc 1.96.0".into();
    now.setup.emulator = None;
    assert_eq!(
        cautions(now),
        [
            "baseline main is unlike this run on armv7-virt: the compiler was rustc 1.95.0 and is \
          rustc 1.96.0; the emulator was QEMU 7.2.22 and is none"
        ]
    );
}

#[test]
fn json_carries_the_change() {
    let before = baseline([emulated([counted("b", 200)])]);
    let now = emulated([counted("b", 150), counted("new", 1)]);
    let lines = parse_lines(&compare(&before, now, &["0"], |report| {
        written(report, Format::Json)
    }));
    assert_eq!(lines[0]["baseline"], 200);
    assert_eq!(lines[0]["change_percent"], -25);
    assert_eq!(lines[0]["verdict"], "better");
    assert_eq!(lines[0]["regressed"], false);
    assert_eq!(lines[1]["verdict"], "added");
}

#[test]
fn bad_limits_are_refused() {
    for bad in ["", "-1", "NaN", "inf", "five", "=3", "cycles=", "1,,2"] {
        assert!(
            matches!(Limits::parse(&[bad]), Err(LimitError::Malformed(_))),
            "{bad}"
        );
    }
    for repeated in ["1, 5", "cycles=1,CYCLES=2"] {
        assert!(matches!(
            Limits::parse(&[repeated]),
            Err(LimitError::Repeated(_))
        ));
    }
}

#[test]
fn a_raw_event_keeps_its_commas() {
    let run = |count| silicon([benchmark("b", [exact("cpu/event=0xc4,umask=1/", count)])]);
    assert_eq!(
        regressions(run(10), run(11), &["50,cpu/event=0xc4,umask=1/=5"]).len(),
        1
    );
}

#[test]
fn an_exact_maximum_is_shown_and_gated() {
    let run = |slow| {
        [benchmark(
            "b",
            [series("instructions", [11, 11, slow, 11, 11])],
        )]
    };
    assert_eq!(
        regressions(emulated(run(1000)), emulated(run(9000)), &["0"]),
        [
            "b on armv7-virt: instructions of its costliest call rose from 1,000 to 9,000 (+800.0%; the limit is 0%)"
        ]
    );
    let before = baseline([emulated(run(1000))]);
    let table = |now| {
        plain(&compare(&before, emulated(run(now)), &["0"], |report| {
            written(report, Format::Table { width: 60 })
        }))
    };
    assert!(
        table(9000).contains("11  max +800.0%  FAIL  11 to 9,000"),
        "{}",
        table(9000)
    );
    assert!(table(500).contains("max -50") && table(1000).contains('='));
}

#[test]
fn the_maximum_of_a_noisy_figure_is_not() {
    let with_one_of = |slow| {
        move |sample| {
            if sample == 50 {
                slow
            } else {
                1000 + sample % 2
            }
        }
    };
    assert_eq!(
        noisy_trips(with_one_of(1500), with_one_of(90_000), "1"),
        Some(false)
    );
}

#[test]
fn absolute_limits_take_the_units_of_their_events() {
    let is_over = |limit: &str, event, reading| {
        let limits = Limits::default().with_ceilings(Ceiling::parse(&[limit]).unwrap());
        let boards = [silicon([benchmark("b", [series(event, [1, reading, 1])])]).into()];
        !Report::new(&boards, None, limits).regressions().is_empty()
    };
    for (limit, event, most) in [
        (" Cycles = 1_000 ", "cycles", 1000),
        ("time=0.3us", "time", 300),
        ("time=10 µs", "time", 10_000),
        ("time=2ms", "time", 2_000_000),
        ("stack-bytes=4KiB", "stack-bytes", 4096),
        ("code-bytes=1.5 kb,", "code-bytes", 1536),
    ] {
        assert!(
            !is_over(limit, event, most) && is_over(limit, event, most + 1),
            "{limit}"
        );
    }
    assert!(is_over("cycles=5", "instructions", 1));
    for bad in [
        "640",
        "=5",
        "cycles=",
        "cycles=-1",
        "cycles=5%",
        "cycles=4KiB",
        "time=10",
        "cycles=1,000",
        "cycles=nan",
        "cycles=inf",
    ] {
        assert!(Ceiling::parse(&[bad]).is_err(), "{bad}");
    }
}

#[test]
fn an_exact_gate_compares_the_least_the_mean_and_the_first_call() {
    let calls = |first: u64, samples: [u64; 5]| {
        let first = Some(barebench_report::results::FirstCall {
            reading: first + 7,
            overhead: 7,
        });
        emulated([benchmark(
            "a",
            [Series {
                first,
                ..series("instructions", samples)
            }],
        )])
    };
    for (now, words) in [
        (
            calls(50, [70, 100, 100, 100, 900]),
            "of its cheapest call rose from 10 to 70",
        ),
        (
            calls(50, [10, 100, 100, 800, 900]),
            "of its mean call rose from 242 to 382",
        ),
        (
            calls(60, [10, 100, 100, 100, 900]),
            "of its first call rose from 50 to 60",
        ),
    ] {
        let name = "main".parse().unwrap();
        let saved = baseline([calls(50, [10, 100, 100, 100, 900])]);
        let boards = [now.into()];
        let report = Report::new(
            &boards,
            Some((&name, &saved)),
            Limits::parse(&["5"]).unwrap(),
        );
        let found = report.regressions();
        assert!(found.len() == 1 && found[0].contains(words), "{found:?}");
    }
}

#[test]
fn a_figure_that_leaves_something_out_passes_no_limit() {
    let partial = Series {
        lower_bound: true,
        reason: Some("a pointer".into()),
        ..exact("code-bytes", 10)
    };
    let boards = [emulated([benchmark("a", [partial])]).into()];
    let limits = Limits::default()
        .with_ceilings(barebench_report::Ceiling::parse(&["code-bytes=99"]).unwrap());
    let found = Report::new(&boards, None, limits).regressions();
    assert!(
        found[0].ends_with("as it is a lower bound (a pointer)"),
        "{found:?}"
    );
}
