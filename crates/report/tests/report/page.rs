//! What the HTML page shows.

use crate::support::*;
use barebench_report::baseline::Baseline;
use barebench_report::hotspots::{CallProfile, Changes, FunctionChange, HotLine, Hotspots};
use barebench_report::results::Benchmark;
use barebench_report::{Ceiling, Format, Limits, Report, Summary};

/// The page of results that have been written to a file and read back.
fn page_from_file(results: &Baseline) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("results.json");
    results.save(&path).unwrap();
    let loaded = Baseline::load(&path).unwrap();
    written(
        &Report::new(loaded.boards(), None, Limits::default()),
        Format::Html,
    )
}

#[test]
fn a_value_comes_before_its_change() {
    let before = baseline([emulated([counted("crc", 100)])]);
    let now = emulated([counted("crc", 110)]);
    let page = compare(&before, now, &[], |report| written(report, Format::Html));
    let cell = r#">110</span> <span class="change bad">+10.0% from 100<"#;
    assert!(page.contains(cell), "{page}");
}

#[test]
fn each_high_outlier_is_drawn() {
    let samples = [100; 20].into_iter().chain([300, 500, 900]);
    let page = render(
        [silicon([benchmark("b", [series("cycles", samples)])])],
        Format::Html,
    );
    assert_eq!(page.matches(r#"<circle class="outlier""#).count(), 3);
    for outlier in [300, 500, 900] {
        assert!(
            page.contains(&format!("<title>{outlier}</title>")),
            "{page}"
        );
    }
}

#[test]
fn only_a_noisy_figure_has_a_confidence_interval() {
    let varying = |event| [benchmark("b", [series(event, 1..=100)])];
    let exact = render([emulated(varying("instructions"))], Format::Html);
    assert!(
        exact.contains("median 50.5<") && !exact.contains("95% CI"),
        "{exact}"
    );
    // The 95% interval of the median of 100 samples runs from rank 40 to rank 61.
    let noisy = render([silicon(varying("cycles"))], Format::Html);
    assert!(noisy.contains("95% CI 40–61"), "{noisy}");
}

#[test]
fn the_latest_results_keep_limits_for_the_worst_call_and_a_baseline_does_not() {
    let run = Summary::from(emulated([Benchmark {
        ceilings: Ceiling::parse(&["branches=40"]).unwrap(),
        ..benchmark(
            "b",
            [
                series("instructions", [100, 100, 150]),
                exact("branches", 50),
            ],
        )
    }]));
    let mut latest = Baseline::default();
    latest.update_latest(&run, &Ceiling::parse(&["instructions=200"]).unwrap());
    let page = page_from_file(&latest);
    assert!(page.contains(">75% of its limit of 200<"), "{page}");
    assert!(page.contains(r#""bad">125% of its limit of 40<"#), "{page}");

    let mut saved = Baseline::default();
    saved.update(&run);
    assert!(!page_from_file(&saved).contains("its limit"));
}

#[test]
fn hotspots_are_as_wide_as_their_costs_and_stay_text() {
    let stack = |functions: &[&str], cost| {
        (
            functions.iter().map(|&name| name.to_owned()).collect(),
            cost,
        )
    };
    let worst_call = CallProfile {
        unit: "instructions".into(),
        stacks: vec![
            stack(&["main"], 20),
            stack(&["main", "<x-callee>"], 60),
            stack(&["other"], 20),
        ],
        lines: vec![HotLine {
            function: "\"<x-function>".into(),
            place: "<x-place>".into(),
            source: "<x-source>".into(),
            cost: 60,
        }],
        changes: Some(Changes {
            is_of_worst_call: true,
            unit: "instructions".into(),
            functions: vec![FunctionChange {
                function: "<x-changed>".into(),
                before: 50,
                now: 60,
            }],
        }),
    };
    let hotspots = [Hotspots {
        board: "armv7-virt".into(),
        file: "bare".into(),
        benchmark: "b".into(),
        worst_call: Some(worst_call),
    }];
    let boards = [emulated([counted("b", 100)]).into()];
    let report = Report::new(&boards, None, Limits::default()).with_hotspots(&hotspots);
    let page = written(&report, Format::Html);
    let boxes = page.split("<div style=\"width:").skip(1);
    let widths: Vec<_> = boxes.filter_map(|rest| rest.split('%').next()).collect();
    // A box is a share of its caller's: 80 of 100, 60 of those 80, and 20 of 100.
    assert_eq!(widths, ["80.00", "75.00", "20.00"]);
    assert!(
        !page.contains("<x-") && page.contains("&quot;&lt;x-function"),
        "{page}"
    );
    for name in ["callee", "function", "place", "source", "changed"] {
        assert!(page.contains(&format!("&lt;x-{name}&gt;")), "{name}");
    }
}
