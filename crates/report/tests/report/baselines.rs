use crate::support::*;
use barebench_report::baseline::{Baseline, Error, Name};
use barebench_report::results::{Benchmark, Run};
use barebench_report::{Format, Limits, Report};
use std::fs;

/// Teams have committed files like this one. It never changes; a new format gets a new fixture.
const FORMAT_1: &str = include_str!("fixtures/format-1.json");

fn fixture_runs() -> [Run; 2] {
    let crc = Benchmark {
        bytes: Some(1024),
        ..benchmark(
            "crc",
            [exact("instructions", 9216), unsupported("branches")],
        )
    };
    let sort = Benchmark {
        items: Some(16),
        ..benchmark("sort/16", [series("cycles", [100, 101, 103, 104, 200])])
    };
    [emulated([crc]), silicon([sort])]
}

fn load(content: impl AsRef<[u8]>) -> Result<Baseline, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    Baseline::load(file.path())
}

/// Each stored figure, as `name=median`.
fn entries(baseline: &Baseline) -> Vec<String> {
    let report = Report::new(baseline.boards(), None, Limits::default());
    let lines = parse_lines(&written(&report, Format::Json));
    let entry = |line: &serde_json::Value| {
        format!("{}={}", line["benchmark"].as_str().unwrap(), line["median"])
    };
    lines.iter().map(entry).collect()
}

fn first() -> Run {
    emulated([counted("a", 1), counted("b", 2), counted("c", 3)])
}

#[test]
fn format_1_is_what_is_written_and_leaves_no_draft() {
    let folder = tempfile::tempdir().unwrap();
    let path = "main".parse::<Name>().unwrap().path(folder.path());
    baseline(fixture_runs()).save(&path).unwrap();
    // The format has gained two fields that a reader may pass over.
    let expected = FORMAT_1
        .replace(r#""max":200,"#, r#""max":200,"mean":121.6,"#)
        .replace("108.5}", r#"108.5,"high_outliers":[200]}"#);
    assert_eq!(fs::read_to_string(&path).unwrap(), expected);
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn format_1_is_read_however_an_editor_saved_it() {
    let pretty: serde_json::Value = serde_json::from_str(FORMAT_1).unwrap();
    let windows = format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"));
    for content in [FORMAT_1, &windows, &format!("{pretty:#}")] {
        let loaded = load(content).unwrap();
        assert_eq!(entries(&loaded), ["crc=9216", "crc=null", "sort/16=103"]);
    }
}

#[test]
fn a_damaged_file_is_refused() {
    let cuts = (0..FORMAT_1.trim_end().len())
        .step_by(13)
        .map(|end| FORMAT_1[..end].to_owned());
    let edits = [
        FORMAT_1.replace("9216", "-1"),
        FORMAT_1.replace("\"value\"", "\"valeu\""),
        FORMAT_1
            .replace("host", "armv7-virt")
            .replace("sort/16", "crc"),
        format!("<<<<<<< HEAD\n{FORMAT_1}"),
        "[".repeat(100_000),
    ];
    for content in cuts.chain(edits) {
        assert!(
            matches!(load(&content), Err(Error::Damaged { .. })),
            "{content}"
        );
    }
    assert!(matches!(
        load([0xff, 0xfe, b'{', 0]),
        Err(Error::Damaged { .. })
    ));
    assert!(matches!(
        load(r#"{"format":2}"#),
        Err(Error::Format { format: 2, .. })
    ));
}

#[test]
fn a_name_is_never_a_path() {
    for bad in [
        "",
        ".",
        "..",
        "../x",
        "a/b",
        "a\\b",
        "/etc",
        "C:x",
        "a\nb",
        &"x".repeat(101),
    ] {
        assert!(bad.parse::<Name>().is_err(), "{bad:?}");
    }
    assert_eq!(
        " v1.2_rc-3 ".parse::<Name>().unwrap().to_string(),
        "v1.2_rc-3"
    );
}

#[test]
fn a_whole_run_drops_what_was_removed_and_keeps_other_boards() {
    let second = emulated([counted("c", 30), counted("d", 40)]);
    let saved = baseline([first(), silicon([counted("h", 9)]), second]);
    assert_eq!(entries(&saved), ["c=30", "d=40", "h=9"]);
}

#[test]
fn a_filtered_run_keeps_the_other_entries() {
    let second = Run {
        filtered: true,
        ..emulated([counted("b", 20)])
    };
    assert_eq!(
        entries(&baseline([first(), second])),
        ["a=1", "b=20", "c=3"]
    );
}

#[test]
fn one_bench_target_leaves_the_others_alone() {
    let other = |name| Run {
        all_files: false,
        ..emulated([Benchmark {
            file: "other".into(),
            ..counted(name, 5)
        }])
    };
    let saved = baseline([first(), other("gone"), other("a")]);
    assert_eq!(entries(&saved), ["a=1", "b=2", "c=3", "a=5"]);
}

#[test]
fn a_failure_keeps_its_earlier_entry() {
    let second = emulated([
        failed("a", "panic"),
        counted("b", 20),
        failed("new", "panic"),
    ]);
    assert_eq!(entries(&baseline([first(), second])), ["a=1", "b=20"]);
}

#[test]
fn kept_entries_remember_their_own_compiler() {
    let newer = |benchmark| {
        let mut run = emulated([benchmark]);
        run.filtered = true;
        run.setup.compiler = "rustc 1.96.0".into();
        run
    };
    let saved = baseline([first(), newer(counted("b", 20))]);
    assert_eq!(entries(&saved), ["a=1", "c=3", "b=20"]);
    let cautions = |name| {
        compare(&saved, newer(counted(name, 1)), &[], |report| {
            report.cautions().len()
        })
    };
    assert_eq!((cautions("a"), cautions("b")), (1, 0));
}

#[test]
fn a_repeated_name_keeps_both_figures() {
    let saved = baseline([emulated([counted("a", 1), counted("a", 2)])]);
    assert_eq!(entries(&saved), ["a=1", "a #2=2"]);
}

#[test]
fn a_baseline_under_a_boards_former_name_still_compares() {
    let saved = load(FORMAT_1.replace("armv7-virt", "cortex-m4-mps2")).unwrap();
    let mut now = emulated([counted("crc", 9216 * 2)]);
    now.setup.board = "cortex-m4".into();
    let lines = parse_lines(&compare(&saved, now, &[], |report| {
        written(report, Format::Json)
    }));
    assert_eq!(lines[0]["baseline"], 9216);
    assert_eq!(lines[0]["change_percent"], 100);
}
