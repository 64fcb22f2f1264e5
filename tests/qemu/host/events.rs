//! Naming events on the command line: `run --events`, `encode`, `events` and `doctor`.

use crate::support::{Ran, barebench, kernels_dir, root, run_bench};
use serde_json::json;
use std::io::{Seek, Write};

const ARM: [&str; 2] = ["armv7-virt", "aarch64-virt"];

fn offline(arguments: &[&str]) -> Ran {
    Ran::of(barebench(root()).args(arguments))
}

fn booted(arguments: &[&str]) -> Ran {
    Ran::of(
        barebench(&kernels_dir())
            .args(arguments)
            .args(["--quiet", "--bench", "events"]),
    )
}

fn encode_lines(input: &[u8]) -> Ran {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    file.rewind().unwrap();
    let arguments = ["encode", "--pmu", "arm_ac15", "--format", "json", "-"];
    Ran::of(barebench(root()).args(arguments).stdin(file))
}

#[test]
fn ten_events_on_six_counters_take_two_passes() {
    let spec = "INST_RETIRED,L1D_CACHE,L1D_CACHE_REFILL,L1I_CACHE,BR_PRED,BR_MIS_PRED,MEM_ACCESS,EXC_TAKEN,BUS_ACCESS,r08";
    let ran = run_bench("events", &["armv7-virt"], &["plain", "--events", spec]).exits(0);
    assert_eq!(ran.rows().len(), 10);
    for (event, pass) in [("INST_RETIRED", 0), ("r08", 1)] {
        assert_eq!(ran.exact("armv7-virt", "plain", event), 40);
        assert_eq!(ran.row("armv7-virt", "plain", event)["pass"], pass);
    }
}

#[test]
fn an_event_that_qemu_does_not_count_has_a_reason_and_no_number() {
    let boards = ["armv7-virt", "x86_64-pc"];
    let ran = run_bench(
        "events",
        &boards,
        &["plain", "--events", " l1d_cache_refill,"],
    )
    .exits(0);
    for board in boards {
        let row = ran.row(board, "plain", "L1D_CACHE_REFILL");
        assert!(
            row["status"] == "unsupported" && row["reason"].is_string(),
            "{row}"
        );
        assert!(
            ["min", "median", "max"]
                .iter()
                .all(|key| row.get(key).is_none()),
            "{row}"
        );
    }
}

#[test]
fn a_pmu_that_is_off_never_reads_as_0() {
    for (board, cpu) in ARM
        .into_iter()
        .zip(["cortex-a15,pmu=off", "cortex-a53,pmu=off"])
    {
        let spec = "cycles,instructions,INST_RETIRED,L1D_CACHE";
        let ran = run_bench(
            "events",
            &[board],
            &["plain", "--cpu", cpu, "--events", spec],
        )
        .exits(0);
        for row in spec.split(',').map(|event| ran.row(board, "plain", event)) {
            // A timer may stand in, and then it counts the body's 40 instructions. A model needs no
            // PMU, runs two of them in a cycle, and knows that they use no data.
            let expected = match (row["model"].is_string(), row["event"] == "cycles") {
                (false, _) => 40,
                (true, true) => 20,
                (true, false) => 0,
            };
            assert!(
                row["min"] == expected || (row.get("min").is_none() && row["reason"].is_string()),
                "{row}"
            );
        }
    }
}

#[test]
fn events_chosen_in_code_get_the_catalogs_names() {
    let ran = run_bench("events", &ARM, &["chosen"]).exits(0);
    for board in ARM {
        assert_eq!(ran.exact(board, "chosen", "INST_RETIRED"), 40);
        assert_eq!(ran.exact(board, "chosen", "INST_RETIRED:u"), 0);
    }
}

#[test]
fn run_refuses_a_bad_spec_and_an_impossible_pass() {
    for (spec, message) in [
        (
            "cycles,INST_RETIRD",
            "did you mean `INST_RETIRED`?\n  cycles,INST_RETIRD\n         ^^^^^^^^^^^",
        ),
        (
            "{cycles,r1,r2,r3,r4,r5,r6,r7}",
            "`r1`, `r2`, `r3`, `r4`, `r5`, `r6` and `r7` compete",
        ),
    ] {
        let ran = run_bench("events", &["armv7-virt"], &["--events", spec]).exits(2);
        assert!(
            ran.stderr.contains(message) && ran.stdout.is_empty(),
            "{ran:?}"
        );
    }
}

#[test]
fn encode_reads_a_spec_from_each_line() {
    let long = "r1,".repeat(5000);
    let input = format!("\u{feff}cycles:u, l1d_cache\r\n\r\nnope\n{long}\nref-cycles\nbranches");
    let rows = encode_lines(input.as_bytes()).exits(2).rows();
    let first = json!({"spec": "cycles:u, l1d_cache", "events": [
        {"name": "cycles:u", "pass": 0, "counter": "cycle", "code": "0x80000011"},
        {"name": "L1D_CACHE", "pass": 0, "counter": 0, "code": "0x8000004"},
    ]});
    assert_eq!(rows[0], first);
    for (row, cause) in rows[1..4]
        .iter()
        .zip(["no such event", "4096 bytes", "unsupported"])
    {
        assert!(row["error"].as_str().unwrap().contains(cause), "{row}");
    }
    assert_eq!(
        (rows.len(), &rows[4]["events"][0]["status"]),
        (5, &json!("approximate"))
    );
}

#[test]
fn encode_answers_any_bytes_with_an_error() {
    let input: Vec<_> = (0..=u8::MAX).flat_map(|byte| [b'!', byte, b'\n']).collect();
    let rows = encode_lines(&input).exits(2).rows();
    assert!(rows.len() == 256 && rows.iter().all(|row| row["error"].is_string()));
    assert!(
        encode_lines(b"\xff\xfer\x001\x00")
            .exits(2)
            .stderr
            .contains("UTF-16")
    );
}

#[test]
fn events_lists_the_pmus_or_one_of_them() {
    let pmus = offline(&["events"]).exits(0).stdout;
    assert!(pmus.contains("Arm Cortex-A15") && pmus.contains("s390x_generic_cfvn1_csvn1  IBM Z"));
    let listing = offline(&["events", "--pmu", "ARM_AC9", "java"])
        .exits(0)
        .stdout;
    assert!(listing.contains("JAVA_HW_BYTECODE_EXEC") && !listing.contains("SW_INCR"));
    assert!(
        offline(&["events", "--pmu", "a15"])
            .exits(2)
            .stderr
            .contains("arm_ac15")
    );
    assert!(
        offline(&["events", "--pmu", "arm_ac9", "zzz"])
            .exits(2)
            .stdout
            .is_empty()
    );
}

#[test]
fn events_marks_what_a_board_counts() {
    let listing = booted(&["events", "--board", "armv7-virt,x86_64-pc"])
        .exits(0)
        .stdout;
    let (arm, x86) = listing.split_once("x86_64-pc").unwrap();
    for (listing, event, mark) in [
        (arm, "INST_RETIRED", "[measured]"),
        (arm, "cycles", "[simulated"),
        (arm, "L1D_CACHE_REFILL", "[unsupported"),
        (x86, "instructions", "[measured]"),
    ] {
        let mut lines = listing
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>());
        let marked = |words: Vec<&str>| matches!(words[..], [name, next, ..] if name == event && next.starts_with(mark));
        assert!(lines.any(marked), "{event} {mark}\n{listing}");
    }
}

#[test]
fn doctor_passes_a_board_that_counts_and_explains_one_that_does_not() {
    let healthy = booted(&["doctor", "--board", "aarch64-virt"])
        .exits(0)
        .stdout;
    assert!(
        healthy.contains("arm_ac") && !healthy.contains("failed"),
        "{healthy}"
    );
    let off = booted(&[
        "doctor",
        "--board",
        "aarch64-virt",
        "--cpu",
        "cortex-a53,pmu=off",
    ])
    .exits(2);
    assert!(off.stdout.contains("pmu=on"), "{off:?}");
}

#[test]
fn doctor_says_how_to_get_a_missing_core() {
    let sysroot = tempfile::tempdir().unwrap();
    let rustc = sysroot.path().join("rustc");
    let script = format!(
        "#!/bin/sh\nexec rustc --sysroot '{}' \"$@\"\n",
        sysroot.path().display()
    );
    std::fs::write(sysroot.path().join("script"), script).unwrap();
    // A file that this process had open for writing might be busy when it is run.
    Ran::of(
        std::process::Command::new("install")
            .arg(sysroot.path().join("script"))
            .arg(&rustc),
    )
    .exits(0);
    let mut doctor = barebench(&kernels_dir());
    let ran =
        Ran::of(
            doctor
                .env("RUSTC", rustc)
                .args(["doctor", "--board", "s390x-ccw,armv7-virt"]),
        )
        .exits(2);
    for remedy in [
        "-Zbuild-std=core,alloc",
        "rustup target add armv7a-none-eabi",
    ] {
        assert!(ran.stdout.contains(remedy), "{ran:?}");
    }
}
