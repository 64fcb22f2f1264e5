use crate::support::*;
use barebench_report::results::{Benchmark, Run, Series, Status, Totals};
use barebench_report::{Format, Limits, Report, Summary, write_together};

fn table(runs: impl IntoIterator<Item = Run>, width: usize) -> String {
    plain(&render(runs, Format::Table { width }))
}

fn two_boards() -> [Run; 2] {
    let crc = |count| Benchmark {
        bytes: Some(1024),
        ..counted("crc", count)
    };
    let first = emulated([
        counted("empty", 0),
        crc(9216),
        failed("parse", "panic at x.rs:3"),
    ]);
    let mut second = emulated([counted("empty", 0), crc(8000), counted("parse", 12)]);
    second.setup.board = "aarch64-virt".into();
    second.setup.target = "aarch64-unknown-none".into();
    second.setup.soft_float = false;
    second.setup.cpu = "cortex-a53".into();
    [first, second]
}

#[test]
fn boards_stand_side_by_side() {
    assert_eq!(
        table(two_boards(), 100),
        include_str!("fixtures/two-boards.txt")
    );
}

#[test]
fn a_narrow_terminal_loses_no_figure() {
    for width in 34..100 {
        let mut runs = two_boards();
        runs[0]
            .benchmarks
            .push(counted(&"long_name_".repeat(9), 123_456));
        let table = table(runs, width);
        assert!(
            table.lines().all(|line| line.chars().count() <= width),
            "{width}\n{table}"
        );
        for figure in ["9,216", "8,000", "123,456", "failed"] {
            assert!(table.contains(figure), "{width}\n{table}");
        }
    }
}

#[test]
fn changes_additions_and_removals_show() {
    let before = baseline([emulated([
        counted("same", 5),
        counted("up", 4000),
        counted("gone", 1),
    ])]);
    let now = emulated([counted("same", 5), counted("up", 4001), counted("new", 2)]);
    let rows = |now| {
        let table = compare(&before, now, &["0"], |report| {
            written(report, Format::Table { width: 100 })
        });
        let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        plain(&table)
            .lines()
            .skip(3)
            .map(words)
            .take_while(|line| !line.is_empty())
            .collect::<Vec<_>>()
    };
    let expected = [
        "same 5 =",
        "up 4,001 +0.025% from 4,000 FAIL",
        "new 2 added",
        "gone removed",
    ];
    assert_eq!(rows(now.clone()), expected);
    assert_eq!(
        rows(Run {
            filtered: true,
            ..now
        }),
        expected[..3]
    );
}

#[test]
fn a_reason_stands_in_for_a_number() {
    let table = table(
        [emulated([benchmark("b", [unsupported("cache-misses")])])],
        100,
    );
    assert!(table.contains("unsupported  [1]"), "{table}");
    assert!(table.contains("[1] unsupported: this CPU has no such event"));
}

#[test]
fn batching_and_spread_are_said() {
    let batched = Series {
        batch: 64,
        ..series("cycles", [640, 704, 768])
    };
    let table = table([silicon([benchmark("b", [batched])])], 200);
    assert!(table.contains("11  ±4.5%  min 10  ×64"), "{table}");
    assert!(table.contains("batches of N calls"));
}

#[test]
fn ratios_appear_with_their_inputs_but_never_from_emulated_cycles() {
    let counts = [
        ("instructions", 300),
        ("cycles", 200),
        ("branches", 80),
        ("branch-misses", 2),
    ];
    let body = Benchmark {
        bytes: Some(50),
        ..benchmark("b", counts.map(|(event, count)| exact(event, count)))
    };
    let real = table([silicon([body.clone()])], 200);
    for expected in ["IPC", "1.50", "branch-miss-rate", "2.50%", "4.00/B"] {
        assert!(real.contains(expected), "{real}");
    }
    let modelled = table([emulated([body])], 200);
    assert!(modelled.contains("cycles (simulated)") && modelled.contains("2.50%"));
    assert!(
        !modelled.contains("IPC") && !modelled.contains("4.00/B"),
        "{modelled}"
    );
}

#[test]
fn simulated_misses_are_a_share_of_all_the_accesses_that_could_miss() {
    let misses = Series {
        status: Status::Simulated,
        samples: vec![2],
        overhead: Vec::new(),
        ..exact("L1-dcache-store-misses", 0)
    };
    let body = benchmark("b", [exact("L1-dcache-stores", 1), misses]);
    let table = table([emulated([body])], 200);
    // Two of the body's one store and the call's seven.
    assert!(table.contains("~25.0%"), "{table}");
}

#[test]
fn a_name_in_two_bench_targets_is_told_apart() {
    let twin = Benchmark {
        file: "other".into(),
        ..counted("a", 2)
    };
    let table = table([emulated([counted("a", 1), twin])], 100);
    assert!(
        table.contains("bare::a") && table.contains("other::a"),
        "{table}"
    );
}

#[test]
fn one_board_is_named_once() {
    let body = benchmark("b", [exact("instructions", 5), exact("branches", 2)]);
    let table = table([emulated([body])], 100);
    assert_eq!(table.matches("armv7-virt").count(), 1, "{table}");
}

#[test]
fn a_sentence_that_two_reasons_share_is_printed_once() {
    let with_reason = |name, reason: &str| {
        let series = Series {
            status: Status::Approximate,
            reason: Some(reason.into()),
            ..exact("branches", 5)
        };
        benchmark(name, [series])
    };
    for other in [
        "calls count too. Traps are missed",
        "traps are missed. Calls count too",
        "traps are missed. Loops count twice",
    ] {
        let first = with_reason("a", "calls count too. Loops count twice");
        let table = table([emulated([first, with_reason("b", other)])], 100);
        for sentence in ["calls count too", "loops count twice", "traps are missed"] {
            assert_eq!(table.matches(sentence).count(), 1, "{table}");
        }
    }
}

#[test]
fn notes_that_differ_only_in_a_count_are_one() {
    let notes = |counts: [&str; 2]| {
        let benchmarks = counts.map(|count| {
            let reason = Some(format!("{count} of its instructions are rounds"));
            benchmark(
                count,
                [Series {
                    reason,
                    ..exact("instructions", 5000)
                }],
            )
        });
        let table = table([emulated(benchmarks)], 100);
        let notes = table.lines().filter(|line| line.starts_with('['));
        notes.map(String::from).collect::<Vec<_>>()
    };
    assert_eq!(
        notes(["27", "1,854"]),
        ["[1] measured: some of its instructions are rounds"]
    );
    assert_eq!(
        notes(["27", "27"]),
        ["[1] measured: 27 of its instructions are rounds"]
    );
}

#[test]
fn a_comparison_keeps_the_columns_of_a_build_together() {
    let build = |instructions, branches| {
        let body = benchmark(
            "b",
            [
                exact("instructions", instructions),
                exact("branches", branches),
            ],
        );
        [Summary::from(emulated([body]))]
    };
    let old = build(100, 10);
    let new = build(200, 30);
    let first = Report::of_variant("old", &old, None, Limits::default());
    let second = Report::of_variant("new", &new, Some(("old", &old)), Limits::default());
    let mut out = Vec::new();
    write_together(&[&first, &second], Format::Table { width: 200 }, &mut out).unwrap();
    let table = plain(&String::from_utf8(out).unwrap());
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let lines: Vec<_> = table.lines().skip(2).take(3).map(words).collect();
    assert_eq!(
        lines,
        [
            "old new",
            "benchmark instructions branches instructions branches",
            "b 100 10 200 2.00x 30 3.00x"
        ]
    );
}

#[test]
fn figures_from_totals_are_called_means() {
    let summed = Series {
        totals: Some(Totals {
            calls: 4,
            total: 100,
        }),
        ..series("instructions", [10, 70])
    };
    let table = table([emulated([benchmark("b", [summed])])], 200);
    // 100 over 4 calls. The median of the two samples would be 40.
    assert!(table.contains(" 25  10 to 70"), "{table}");
    assert!(table.contains("Figures are means"), "{table}");
}
