//! The worst call is a result, limits hold it, and no benchmark finds another's leavings.

use crate::support::{Ran, Scratch, barebench, benchmarks, kernels_dir, run_bench};

const BOARD: &str = "armv7-virt";
/// A board whose buffer holds 21 samples.
const SMALL: &str = "stm32f100";

fn run(arguments: &[&str]) -> Ran {
    run_bench("worst", &[BOARD], arguments)
}

/// How far the median and the greatest call lie above the least, and the number of calls.
fn above_least(ran: &Ran, board: &str, benchmark: &str) -> [u64; 3] {
    let row = ran.row(board, benchmark, "instructions");
    let [min, median, max, samples] =
        ["min", "median", "max", "samples"].map(|key| row[key].as_u64().expect(key));
    [median - min, max - min, samples]
}

#[test]
fn a_rare_slow_call_is_seen_and_a_sweep_names_its_costliest_input() {
    let ran = run_bench(
        "worst",
        &[BOARD, SMALL],
        &["tenth", "warming", "listed", "seeded"],
    )
    .exits(0);
    for board in [BOARD, SMALL] {
        assert_eq!(above_least(&ran, board, "tenth_call"), [0, 1000, 101]);
        assert_eq!(above_least(&ran, board, "tenth_input"), [0, 1000, 101]);
        assert_eq!(above_least(&ran, board, "warming"), [0, 400, 101]);
        assert_eq!(above_least(&ran, board, "listed"), [400, 700, 102]);
        assert_eq!(above_least(&ran, board, "seeded"), [0, 700, 300]);
        let costliest = |name| ran.row(board, name, "instructions")["costliest_input"].clone();
        assert_eq!(costliest("listed"), "long");
        assert_eq!(costliest("seeded"), 0x06c4_5d18_8009_454f_u64.to_string());
    }
    let fixed = run(&["warming", "--samples=101"]).exits(0);
    assert_eq!(
        fixed.row(BOARD, "warming", "instructions"),
        ran.row(BOARD, "warming", "instructions")
    );
}

#[test]
fn profile_shows_the_worst_call_when_asked() {
    let total = |benchmark, arguments: &[&str]| -> u64 {
        let mut command = barebench(&kernels_dir());
        command.args([
            "profile",
            "--quiet",
            "--bench=worst",
            "--board",
            BOARD,
            "--format=json",
            benchmark,
        ]);
        let rows = Ran::of(command.args(arguments)).exits(0).rows();
        rows.iter()
            .map(|row| row["instructions"].as_u64().unwrap())
            .sum()
    };
    for (benchmark, more) in [("tenth_call", 1000), ("listed", 700)] {
        assert_eq!(total(benchmark, &["--worst"]) - total(benchmark, &[]), more);
    }
}

#[test]
fn a_limit_holds_the_greatest_call_with_no_baseline() {
    let most = run(&["listed"]).row(BOARD, "listed", "instructions")["max"]
        .as_u64()
        .unwrap();
    run(&["listed", &format!("--limit=instructions={most}")]).exits(0);
    let ran = run(&["listed", &format!("--limit=instructions={}", most - 1)]).exits(1);
    assert!(
        ran.stderr
            .contains(&format!("reaches {most} for the input long")),
        "{ran:?}"
    );
    assert_eq!(ran.row(BOARD, "listed", "instructions")["over_limit"], true);

    // A limit's event is measured, though nothing else asks for it.
    run(&["deep_once", "--limit=stack-bytes=1.5KiB"]).exits(0);
    let ran = run(&["deep_once", "--limit=stack-bytes=1KiB"]).exits(1);
    assert!(ran.exact(BOARD, "deep_once", "stack-bytes") >= 1200);
    let ran = run(&["listed", "--limit=branch-misses=5"]).exits(1);
    assert!(ran.stderr.contains("cannot be checked"), "{ran:?}");
    run(&["listed", "--limit=instrutions=5"]).exits(2);
}

#[test]
fn a_benchmark_states_its_own_limits() {
    let ran = run(&["limited", "tenth_call"]).exits(1);
    let failed: Vec<_> = ran
        .stderr
        .lines()
        .filter(|line| line.starts_with("regression"))
        .collect();
    assert_eq!(
        failed,
        [
            "regression: limited_beyond on armv7-virt: Instructions reaches 137, over its limit of 136"
        ]
    );
    let stacks = ran
        .rows()
        .into_iter()
        .filter(|row| row["event"] == "stack-bytes");
    assert_eq!(
        stacks
            .map(|row| row["benchmark"].clone())
            .collect::<Vec<_>>(),
        ["limited_within"]
    );
}

#[test]
fn a_size_is_the_same_whatever_else_is_asked() {
    let all = run(&[
        "pushing",
        "--events=instructions,cycles,stack-bytes,heap-bytes",
    ])
    .exits(0);
    for event in ["stack-bytes", "heap-bytes"] {
        let alone = run(&["pushing", "--events", event]).exits(0);
        assert_eq!(
            alone.exact(BOARD, "pushing", event),
            all.exact(BOARD, "pushing", event)
        );
    }
    // The vector doubles for its 65th byte, and no call pushes a 129th.
    assert_eq!(all.exact(BOARD, "pushing", "heap-bytes"), 128);
}

#[test]
fn a_filter_changes_no_count() {
    let boards = [BOARD, SMALL];
    let together = run_bench(
        "worst",
        &boards,
        &["hoarding", "growing", "setting", "reading"],
    )
    .exits(0);
    let apart = run_bench("worst", &boards, &["growing", "reading"]).exits(0);
    for (board, name) in boards
        .iter()
        .flat_map(|board| [(board, "growing"), (board, "reading")])
    {
        assert_eq!(
            together.exact(board, name, "instructions"),
            apart.exact(board, name, "instructions")
        );
    }
}

#[test]
fn what_cannot_be_measured_as_written_fails() {
    let ran = run_bench("worst", &[BOARD, SMALL], &["bad_"]).exits(1);
    for board in [BOARD, SMALL] {
        for (name, cause) in [
            ("bad_future", "future"),
            ("bad_sweep", "100,000"),
            ("bad_limit", "lots"),
        ] {
            let row = ran.row(board, name, "instructions");
            assert!(
                row["status"] == "failed" && row["reason"].as_str().unwrap().contains(cause),
                "{row}"
            );
        }
    }
}

#[test]
fn a_users_module_called_core_counts_as_code() {
    let bytes = run(&["own_core", "--events=code-bytes"]).exact(BOARD, "own_core", "code-bytes");
    assert!((4000..4040).contains(&bytes), "{bytes}");
}

#[test]
fn a_sweep_that_panics_names_its_input_and_advice_fits_the_event() {
    let items = "fn sweeps(b: &mut Bencher) { b.sweep([10, 20, 30, 40], |x| x).bench_values(|x| assert!(x != 30)); }
        fn fine(b: &mut Bencher) { b.sweep([1, 2], |x| x).bench_values(|x| x); }
        fn plain(b: &mut Bencher) { b.bench(|| panic!(\"at once\")); }";
    let scratch = Scratch::with_benchmarks(&benchmarks("sweeps, fine, plain", items));
    let ran = scratch
        .run("--board armv7-virt --simulate --events instructions,dTLB-load-misses")
        .exits(1);
    let reason = |benchmark, event| {
        ran.row(BOARD, benchmark, event)["reason"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert!(
        reason("sweeps", "").ends_with("x != 30, for the input 30"),
        "{ran:?}"
    );
    assert!(reason("plain", "").ends_with("at once"), "{ran:?}");
    assert!(
        !reason("fine", "dTLB-load-misses").contains("--simulate"),
        "{ran:?}"
    );
}
