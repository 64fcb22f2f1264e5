//! The commands that build benchmarks, on the boards of a Cortex-A.

use crate::support::{Ran, Scratch, barebench, benchmarks, run_bench};

const BOARD: &str = "cortex-a53";

#[test]
fn the_overhead_that_is_subtracted_has_no_miss_in_it() {
    let ran = run_bench("exact", &[BOARD], &[]).exits(0);
    assert_eq!(ran.exact(BOARD, "many", "instructions"), 5000);
    // No-ops go two a cycle.
    for (benchmark, cycles) in [("empty", 0), ("many", 2500)] {
        let row = ran.row(BOARD, benchmark, "cycles");
        assert!(
            row["median"] == cycles && row["status"] == "simulated",
            "{row}"
        );
        assert!(
            !row["reason"].as_str().unwrap().contains("cache misses"),
            "{row}"
        );
    }
    assert!(ran.row(BOARD, "many", "cycles")["first"].as_u64() > Some(5000));
}

#[test]
fn a_profile_has_the_cycles_of_run_and_other_code_moves_neither() {
    let source = |other_bytes: u32| {
        let items = format!(
            "fn other(b: &mut Bencher) {{ b.bench(|| nops!({other_bytes})); }}\n\
             fn sort(b: &mut Bencher) {{\n\
                 b.with_inputs(|| core::array::from_fn::<u8, 200, _>(|at| (at * 167) as u8))\n\
                     .bench_refs(|bytes| core::hint::black_box(&mut bytes[..]).sort_unstable());\n\
             }}"
        );
        benchmarks("other, sort", &items)
    };
    let scratch = Scratch::with_benchmarks(&source(1));
    let cycles = || {
        let row = scratch
            .run(&format!("sort --board {BOARD}"))
            .exits(0)
            .row(BOARD, "sort", "cycles");
        ["first", "min", "max", "overhead"].map(|field| row[field].as_u64().unwrap())
    };
    let before @ [_, least, most, overhead] = cycles();
    scratch.write("benches/bare.rs", &source(3001));
    assert_eq!(cycles(), before);

    let arguments = [
        "profile",
        "-q",
        "sort",
        "--asm",
        "--format=json",
        "--board",
        BOARD,
    ];
    let rows = Ran::of(barebench(scratch.dir()).args(arguments))
        .exits(0)
        .rows();
    let total: u64 = rows.iter().map(|row| row["cycles"].as_u64().unwrap()).sum();
    assert!(
        (least..=most).contains(&(total - overhead)),
        "{total} {before:?}"
    );
    assert!(
        rows.iter()
            .any(|row| row["stalls"]["misprediction"].is_u64()),
        "{rows:?}"
    );
    // An instruction either pairs, or has a cycle of its own beside its stalls.
    let number = |value: &serde_json::Value| value.as_u64().unwrap_or(0);
    for row in &rows {
        let stalls: u64 = row["stalls"]
            .as_object()
            .unwrap()
            .values()
            .map(number)
            .sum();
        assert_eq!(
            number(&row["paired"]) + number(&row["cycles"]) - stalls,
            number(&row["instructions"]),
            "{row}"
        );
    }
}

#[test]
fn wait_states_are_for_the_boards_that_have_a_flash() {
    let run = |boards: &[&str]| run_bench("exact", boards, &["many", "--wait-states=2"]);
    assert!(run(&[BOARD]).exits(2).stderr.contains("with a flash"));
    let beside_one = run(&[BOARD, "cortex-m3"]).exits(0);
    assert_eq!(beside_one.row(BOARD, "many", "cycles")["median"], 2500);

    let scratch = Scratch::with_benchmarks(&benchmarks(
        "a",
        "fn a(b: &mut Bencher) { b.bench(|| ()); }",
    ));
    scratch.write(
        "benches/boards/slow.toml",
        "extends = 'cortex-a53'\nwait-states = 2",
    );
    assert!(
        scratch
            .run("--board slow")
            .exits(2)
            .stderr
            .contains("has no flash")
    );
}

#[test]
fn a_benchmark_has_the_events_of_the_model_under_any_of_their_names() {
    let items = "static BYTES: [u8; 1 << 16] = [1; 1 << 16];\n\
                 fn lines(b: &mut Bencher) {\n\
                     b.bench(|| for at in (0..1 << 16).step_by(64) { unsafe { (&raw const BYTES[at]).read_volatile() }; });\n\
                 }\n\
                 fn empty(b: &mut Bencher) { b.bench(|| ()); }";
    let scratch = Scratch::with_benchmarks(&benchmarks("lines, empty", items));
    let stalls = ["stalled-cycles-frontend", "stalled-cycles-backend"];
    for (board, hertz) in [("armv7-raspi2b", 900e6), ("aarch64-raspi3b", 1.2e9)] {
        let events = format!(
            "cycles,time,CPU_CYCLES,L1D_CACHE_REFILL,L1-dcache-load-misses,BR_MIS_PRED,LD_RETIRED,{}",
            stalls.join(",")
        );
        let ran = scratch
            .run(&format!("--board {board} --events {events}"))
            .exits(0);
        let median =
            |benchmark, event| ran.row(board, benchmark, event)["median"].as_f64().unwrap();
        // Twice the first level's size misses on every line. The stack's line goes with them.
        for event in ["L1D_CACHE_REFILL", "L1-dcache-load-misses", "LD_RETIRED"] {
            assert!(
                (1024.0..1030.0).contains(&median("lines", event)),
                "{board} {event}: {}",
                ran.stdout
            );
        }
        assert!(median("lines", "BR_MIS_PRED") <= 2.0);
        let cycles = median("lines", "cycles");
        assert_eq!(median("lines", "CPU_CYCLES"), cycles);
        assert!((median("lines", "time") - cycles / hertz * 1e9).abs() < 0.01);
        assert!(
            (1024.0..cycles).contains(&stalls.map(|event| median("lines", event)).iter().sum())
        );
        for event in events.split(',') {
            assert_eq!(median("empty", event), 0.0, "{board} {event}");
        }
    }
    // The model runs for such an event alone, and its figure is held to a limit.
    let limited = |most| {
        scratch.run(&format!(
            "lines --board aarch64-raspi3b --events L1D_CACHE_REFILL --limit L1D_CACHE_REFILL={most}"
        ))
    };
    limited(1000).exits(1);
    limited(1100).exits(0);
}

#[test]
fn a_leak_through_a_division_has_the_cycles_that_it_can_take() {
    let items = "fn divide(b: &mut Bencher) {\n\
                     b.with_secret_bytes(u64::from_le_bytes).bench_values(|secret| secret / core::hint::black_box(1));\n\
                 }";
    let scratch = Scratch::with_benchmarks(&benchmarks("divide", items));
    let ran = Ran::of(barebench(scratch.dir()).args(["leaks", "-q", "--board", BOARD])).exits(1);
    assert!(
        ran.stdout.contains("it took 3 cycles or 19"),
        "{}",
        ran.stdout
    );
}
