//! `run --simulate`, against arithmetic and against Cachegrind.

use super::{BOARDS, traced};
use crate::support::{Ran, kernels_dir, tool};

const SMALL: &str =
    "--simulate --format=json --samples=3 --l1i=8K,2,64 --l1d=16K,4,64 --ll=256K,8,64";

fn simulated(ran: &Ran, board: &str, benchmark: &str, event: &str) -> u64 {
    let row = ran.row(board, benchmark, event);
    assert!(row["status"] == "simulated", "{row}");
    row["max"].as_u64().unwrap()
}

#[test]
fn strided_walks_miss_as_arithmetic_says() {
    let warm = traced(&BOARDS, &format!("run walk {SMALL}")).exits(0);
    let cold = traced(&BOARDS, &format!("run walk --cold {SMALL}")).exits(0);
    // The accesses; then the misses of the first and the last level, warm and cold.
    let walks = [
        ("walk_fits", "load", 512, [0, 0], [64, 64]),
        ("walk_spills", "load", 512, [512, 0], [512, 512]),
        ("walk_streams", "load", 16384, [8192, 8192], [8192, 8192]),
        // 100 lines in 2 sets of 4 ways, and in 16 sets of 8.
        ("walk_conflicts", "load", 100, [100, 0], [100, 100]),
        ("walk_writes", "store", 512, [512, 0], [512, 512]),
    ];
    for board in BOARDS {
        for (walk, kind, accesses, when_warm, when_cold) in walks {
            for (ran, [l1, ll]) in [(&warm, when_warm), (&cold, when_cold)] {
                for (event, expected) in [
                    (format!("L1-dcache-{kind}s"), accesses),
                    (format!("L1-dcache-{kind}-misses"), l1),
                    (format!("LLC-{kind}-misses"), ll),
                ] {
                    // The stack and a table of addresses add a line each.
                    let found = simulated(ran, board, walk, &event);
                    assert!(
                        (expected..=expected + 2).contains(&found),
                        "{event} of {walk} on {board}: {found}"
                    );
                }
            }
        }
    }
    assert_eq!(
        traced(&BOARDS, &format!("run walk {SMALL}")).stdout,
        warm.stdout
    );
}

#[test]
fn events_that_were_asked_for_are_filled_in_and_no_others() {
    let arguments =
        "run profile_nested --simulate --format=json --events=instructions,branches,branch-misses";
    let ran = traced(&["aarch64-virt"], arguments).exits(0);
    let statuses: Vec<_> = ran.rows().iter().map(|row| row["status"].clone()).collect();
    assert_eq!(statuses, ["measured", "simulated", "unsupported"]);
    // The jump to `outer`, three to `inner` and three returns, less the empty body's return.
    assert_eq!(
        simulated(&ran, "aarch64-virt", "profile_nested", "branches"),
        6
    );
}

/// With `--nocapture` this prints both sets of figures.
#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn misses_are_within_two_percent_of_cachegrind() {
    let folder = tempfile::tempdir().unwrap();
    let source = kernels_dir().join("benches/traced/cachegrind.rs");
    Ran::of(
        tool("rustc", folder.path())
            .args(["--edition=2024", "-O"])
            .arg(source),
    )
    .exits(0);
    for [l1i, l1d, ll] in [
        ["8192,2,64", "16384,4,64", "262144,8,64"],
        ["4096,4,32", "32768,8,32", "131072,16,32"],
    ] {
        let mut valgrind = tool("valgrind", folder.path());
        valgrind.args([
            "--tool=cachegrind",
            "--cache-sim=yes",
            "--cachegrind-out-file=counts",
        ]);
        valgrind.args([
            format!("--I1={l1i}"),
            format!("--D1={l1d}"),
            format!("--LL={ll}"),
        ]);
        Ran::of(valgrind.arg("./cachegrind")).exits(0);
        let counts = std::fs::read_to_string(folder.path().join("counts")).unwrap();
        let mut routine = counts
            .lines()
            .skip_while(|line| !line.contains("mixed_accesses"))
            .skip(1);
        let counts: Vec<_> = routine
            .next()
            .unwrap()
            .split(' ')
            .map(|word| word.parse::<f64>().unwrap())
            .collect();

        let arguments = format!(
            "run mixed --cold --simulate --format=json --samples=1 --l1i={l1i} --l1d={l1d} --ll={ll}"
        );
        let ran = traced(&["x86_64-pc"], &arguments).exits(0);
        println!("--l1i {l1i} --l1d {l1d} --ll {ll}");
        // Cachegrind's columns: line, Ir, I1mr, ILmr, Dr, D1mr, DLmr, Dw, D1mw, DLmw.
        for (event, column) in [
            ("L1-icache-load-misses", 2),
            ("L1-dcache-loads", 4),
            ("L1-dcache-load-misses", 5),
            ("LLC-load-misses", 6),
            ("L1-dcache-stores", 7),
            ("L1-dcache-store-misses", 8),
            ("LLC-store-misses", 9),
        ] {
            let (ours, theirs) = (simulated(&ran, "x86_64-pc", "mixed", event), counts[column]);
            let percent = (ours as f64 / theirs - 1.0) * 100.0;
            println!("  {event:24} {ours:6}  Cachegrind {theirs:6}  {percent:+.2}%");
            assert!(
                theirs > 1000.0 && percent.abs() < 2.0,
                "{event}: {ours} against {theirs}"
            );
        }
    }
}
