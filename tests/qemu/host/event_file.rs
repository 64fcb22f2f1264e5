//! `--event-file`, on small files in the shapes that Intel and Linux publish.

use crate::crosscheck::encode_each;
use crate::support::{Ran, barebench, root, run_bench};
use std::fs;
use std::path::Path;
use tempfile::TempDir;

const PERFMON: &str = r#"{
  "Header": {"Info": "A made-up core"},
  "Events": [
    {"EventName": "WIDGET.STALLS", "EventCode": "0xA3", "UMask": "0x04", "CounterMask": "12",
     "Invert": "1", "EdgeDetect": "0", "Counter": "6,7", "MSRIndex": "0x00", "MSRValue": "0x00",
     "BriefDescription": "Cycles spent\nwaiting for a \u001b[31mwidget."},
    {"EventName": "OCR.READS.FAR", "EventCode": "0x2A,0x2B", "UMask": "0x01", "Counter": "0,1,2,3",
     "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x3FBFC00001 "},
    {"EventName": "CLOCK.REF", "EventCode": "0x00", "UMask": "0x03", "Counter": "Fixed counter 2"}
  ]
}"#;

const HYBRID: &str = r#"[
  {"EventName": "LOADS.ALL", "EventCode": "0xd0", "UMask": "0x81", "Counter": "0,1", "Unit": "cpu_core"},
  {"EventName": "LOADS.ALL", "EventCode": "0xd1", "UMask": "0x2", "Counter": "0,1", "Unit": "cpu_atom"},
  {"EventName": "UNC_M_READS", "EventCode": "0x22", "Counter": "0", "Unit": "iMC"},
  {"MetricName": "ipc", "MetricExpr": "instructions / cycles"}
]"#;

const AMD: &str = r#"[
  {"EventName": "slots", "EventCode": "0x1a0", "UMask": "0x1f"},
  {"EventName": "slots.empty", "EventCode": "0x1a0", "UMask": "0x01"}
]"#;

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    folder
}

/// The counter, selector and second register of each spec, or its error.
fn encode(path: &Path, pmu: &[&str], specs: &[&str]) -> Vec<String> {
    let arguments = [&["--event-file", path.to_str().unwrap()], pmu].concat();
    let show = |row: serde_json::Value| match &row["events"][0] {
        serde_json::Value::Null => "refused".into(),
        event => format!(
            "{} {} {}",
            event["counter"], event["evtsel"], event["extra"]
        ),
    };
    let rows = encode_each(&arguments, specs).into_iter();
    rows.map(|row| show(row).replace('"', "")).collect()
}

#[test]
fn intels_file_gives_names_constraints_and_second_registers() {
    let with_bom_and_crlf = format!("\u{feff}{}", PERFMON.replace('\n', "\r\n"));
    let folder = folder(&[
        ("events/made_core.json", with_bom_and_crlf.as_bytes()),
        ("metrics/made.json", b"not read"),
    ]);
    let specs = ["widget.stalls", "OCR.READS.FAR:k", "CLOCK:REF", "branches"];
    for path in [folder.path(), &folder.path().join("events/made_core.json")] {
        for pmu in [&[][..], &["--pmu", "ix86arch"]] {
            let expected = [
                "6 0xcc304a3 null",
                "0 0x42012a 0x3fbfc00001",
                "fixed2 0x430300 null",
                "0 0x4300c4 null",
            ];
            assert_eq!(encode(path, pmu, &specs), expected);
        }
    }
}

#[test]
fn linuxs_folder_gives_the_events_of_one_kind_of_core() {
    let folder = folder(&[
        ("cache.json", HYBRID.as_bytes()),
        ("metricgroups.json", br#"{"Backend": "A group"}"#),
        ("README", b"not read"),
    ]);
    let specs = ["loads.all", "UNC_M_READS"];
    let on = |pmu: &[&str]| encode(folder.path(), pmu, &specs);
    assert_eq!(on(&[]), ["0 0x4381d0 null", "refused"]);
    assert_eq!(on(&["--pmu", "cpu_atom"]), ["0 0x4302d1 null", "refused"]);
}

#[test]
fn amds_events_have_twelve_bits() {
    let folder = folder(&[("pipeline.json", AMD.as_bytes())]);
    assert_eq!(
        encode(folder.path(), &[], &["slots", "slots.empty"]),
        ["0 0x100431fa0 null", "0 0x1004301a0 null"]
    );
}

#[test]
fn the_listing_shows_the_vendors_words_as_plain_text() {
    let folder = folder(&[("core.json", PERFMON.as_bytes())]);
    let mut command = barebench(root());
    command
        .args(["events", "widget", "--event-file"])
        .arg(folder.path());
    let listing = Ran::of(&mut command).exits(0).stdout;
    assert!(listing.contains("Cycles spent waiting for a"), "{listing}");
    assert!(!listing.contains('\u{1b}'));
}

#[test]
fn run_takes_the_names_and_gives_a_reason_where_there_is_no_pmu() {
    let folder = folder(&[("core.json", PERFMON.as_bytes())]);
    let path = folder.path().to_str().unwrap();
    let arguments = ["empty", "--event-file", path, "--events", "WIDGET.STALLS"];
    let rows = run_bench("exact", &["x86_64-pc"], &arguments)
        .exits(0)
        .rows();
    assert_eq!(rows[0]["event"], "WIDGET:STALLS");
    assert_eq!(rows[0]["status"], "unsupported");
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let event = |fields: &str| format!(r#"[{{"EventName": "A.B", {fields}}}]"#).into_bytes();
    let utf16 = "\u{feff}[]"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let twice = event(r#""EventCode": "1"}, {"EventName": "a.b", "EventCode": "2""#);
    let deep = event(&format!(r#""UMask": {}"#, "[".repeat(100_000)));
    for (contents, pmu, cause) in [
        (Vec::new(), "skl", "is empty"),
        (PERFMON.as_bytes()[..200].to_vec(), "skl", "line 5"),
        (b"<!DOCTYPE html>".to_vec(), "skl", "web page"),
        (utf16, "skl", "UTF-16"),
        (b"[1]".to_vec(), "skl", "expected an event"),
        (b"{}".to_vec(), "skl", "lists no event"),
        (deep, "skl", "recursion limit"),
        (vec![b' '; (64 << 20) + 1], "skl", "over 64 MiB"),
        (event(r#""EventCode": "0xZZ""#), "skl", "EventCode is wrong"),
        (event(r#""BriefDescription": "x""#), "skl", "no EventCode"),
        (
            event(r#""EventCode": "1", "Counter": "all""#),
            "skl",
            "Counter is wrong",
        ),
        (br#"[{"EventName": "=A1"}]"#.to_vec(), "skl", "only letters"),
        (twice, "skl", "listed before"),
        (AMD.into(), "skl", "does not fit in 8 bits"),
        (PERFMON.into(), "amd64", "an Intel CPU"),
        (PERFMON.into(), "netburst", "Intel, AMD and Arm"),
    ] {
        let folder = folder(&[("bad.json", &contents)]);
        let mut command = barebench(folder.path());
        command.args(["encode", "--pmu", pmu, "--event-file", "bad.json", "cycles"]);
        let message = Ran::of(&mut command).exits(2).stderr;
        assert!(message.contains(cause), "{cause}: {message}");
    }
}
