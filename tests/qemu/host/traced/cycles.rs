//! `cycles` and `time` in `run` and `profile`.

use super::traced;
use crate::support::{Ran, tool};
use serde_json::Value;

const M4: &str = "cortex-m4";

fn sum(rows: &[Value], field: &str) -> u64 {
    rows.iter().map(|row| row[field].as_u64().unwrap()).sum()
}

fn events(ran: &Ran) -> Vec<String> {
    ran.rows()
        .iter()
        .map(|row| row["event"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn cycles_are_a_default_event_where_there_is_a_model() {
    let run = |board, options| {
        traced(
            &[board],
            &format!("run profile_nested --format=json{options}"),
        )
    };
    let ran = run(M4, "").exits(0);
    assert_eq!(events(&ran), ["instructions", "cycles"]);
    let row = ran.row(M4, "profile_nested", "cycles");
    assert_eq!(row["status"], "simulated");
    assert_eq!(row["model"], "Cortex-M4 with no wait states");
    assert!(row["reason"].as_str().unwrap().contains('%'), "{row}");
    // 300 of the body's instructions take one cycle each, and the few others no more than five.
    let others = ran.exact(M4, "profile_nested", "instructions") - 300;
    let cycles = row["median"].as_u64().unwrap();
    assert!((300 + others..300 + 5 * others).contains(&cycles), "{row}");
    assert_eq!(run(M4, "").stdout, ran.stdout);

    let timed = run(M4, " --clock=64MHz --events=time").exits(0);
    assert_eq!(events(&timed), ["time"]);
    let time = timed.rows()[0]["median"].as_f64().unwrap();
    assert!((time - cycles as f64 * 15.625).abs() < 0.01, "{time}");
    run(M4, " --clock=1MHz --limit=time=1ms").exits(0);
    run(M4, " --clock=1MHz --limit=time=300us").exits(1);
    assert!(
        run(M4, " --limit=time=1s")
            .exits(1)
            .stderr
            .contains("--clock")
    );
    let slow = run(M4, " --wait-states=3 --events=cycles").exits(0);
    assert!(
        slow.rows()[0]["median"].as_u64().unwrap() >= 600,
        "{}",
        slow.stdout
    );

    assert_eq!(
        events(&run("armv7-virt", " --clock=1GHz").exits(0)),
        ["instructions"]
    );
    let unmodelled = run("armv7-virt", " --clock=1GHz --events=time").exits(0);
    assert_eq!(unmodelled.rows()[0]["status"], "unsupported");
    run("armv7-virt", " --wait-states=1").exits(2);
}

/// A division takes 2 cycles for a dividend of 0, and 12 for the greatest.
#[test]
fn the_slowest_call_is_found_where_only_operands_differ() {
    for events in ["instructions,cycles", "cycles"] {
        let ran = traced(
            &[M4],
            &format!("run divides_ --format=json --events={events}"),
        )
        .exits(0);
        for name in ["divides_inputs", "divides_state"] {
            let row = ran.row(M4, name, "cycles");
            assert_eq!(
                row["max"].as_u64().unwrap() - row["min"].as_u64().unwrap(),
                10,
                "{row}"
            );
        }
    }
}

#[test]
fn every_view_of_a_profile_adds_up_to_the_cycles() {
    let chosen = "profile_sort --exact --format=json --wait-states=1";
    let run = traced(&[M4], &format!("run {chosen}")).exits(0);
    let row = run.row(M4, "profile_sort", "cycles");
    let gross = row["median"].as_u64().unwrap() + row["overhead"].as_u64().unwrap();
    for view in ["", " --lines", " --asm"] {
        let rows = traced(&[M4], &format!("profile {chosen}{view}"))
            .exits(0)
            .rows();
        assert_eq!(sum(&rows, "cycles"), gross, "{view}");
    }
}

#[test]
fn a_listing_has_source_disassembly_and_stalls() {
    let rows = traced(&[M4], "profile divides_inputs --asm --format=json")
        .exits(0)
        .rows();
    let divides = |row: &&Value| row["instruction"].as_str().unwrap().starts_with("udiv");
    let row = rows.iter().find(divides).unwrap();
    // The sweep's first input is the greatest.
    assert!(
        row["cycles"] == 12 && row["stalls"]["divide"] == 11,
        "{row}"
    );

    let listing = traced(
        super::BOARDS.as_slice(),
        "profile profile_nested --asm --top=1",
    )
    .exits(0)
    .stdout;
    let parts: Vec<_> = listing.split("profile_nested on ").skip(1).collect();
    assert_eq!(parts.len(), super::BOARDS.len(), "{listing}");
    for part in parts {
        let is_hot = |line: &&str| line.trim_start().starts_with("3 ") && line.contains("0x");
        assert!(part.lines().filter(is_hot).count() == 16, "{part}");
        assert!(
            part.contains("; benches/traced/routines.rs:") && part.contains("nops!"),
            "{part}"
        );
        assert!(
            part.contains("more blocks") && !part.contains("(unknown)"),
            "{part}"
        );
    }
}

#[test]
fn callers_are_listed_with_their_calls() {
    let callers = |name| {
        traced(
            &[M4],
            &format!("profile profile_recursive --format=json --callers={name}"),
        )
    };
    let rows = callers("routines::inner").exits(0).rows();
    assert!(
        rows.iter()
            .all(|row| row["caller"] == "traced::routines::fibonacci"),
        "{rows:?}"
    );
    // Fibonacci's tree for 15 has 987 leaves.
    assert_eq!(sum(&rows, "calls"), 987);
    assert!(sum(&rows, "cycles") > sum(&rows, "instructions"));
    assert!(callers("absent").exits(2).stderr.contains("nothing calls"));
}

#[test]
fn the_callgrind_file_has_addresses_and_cycles() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = format!(
        "profile profile_nested --asm --format=json --output-dir={}",
        folder.path().display()
    );
    let rows = traced(&[M4], &arguments).exits(0).rows();
    let folder = folder.path().join(M4).join("traced");
    let file = std::fs::read_to_string(folder.join("callgrind.out.profile_nested")).unwrap();
    assert!(!rows.is_empty());
    for row in &rows {
        let address = row["address"].as_str().unwrap();
        let costs = format!(" {} {}", row["instructions"], row["cycles"]);
        assert!(
            file.lines()
                .any(|line| line.starts_with(address) && line.ends_with(&costs)),
            "{row}"
        );
    }
    let annotated =
        Ran::of(tool("callgrind_annotate", &folder).arg("callgrind.out.profile_nested")).exits(0);
    assert!(
        annotated.stderr.is_empty() && annotated.stdout.contains("instructions cycles"),
        "{annotated:?}"
    );
    assert!(folder.join("profile_nested.cycles.svg").exists());
}
