//! A failure costs one benchmark, and names its cause and its line.

use crate::support::{Ran, run_bench, until_timeout};

const SOURCE: &str = include_str!("../kernels/benches/failures.rs");

/// Each benchmark, how its reason starts, and what else the reason says.
const FAILURES: [(&str, &str, &str); 10] = [
    ("bad_panic", "panicked", "the len is 3 but the index is 7"),
    ("bad_long_message", "panicked", "longééé"),
    ("bad_null_read", "CPU fault", "at 0x0"),
    ("bad_null_call", "CPU fault", "called at"),
    ("bad_copy", "CPU fault", "called at"),
    ("bad_instruction", "CPU fault", ""),
    ("bad_recursion", "stack overflow", "recurse"),
    ("bad_frame", "stack overflow", "leap"),
    ("bad_log_panic", "panicked", "midway"),
    ("bad_log_fault", "CPU fault", "at 0x0"),
];

fn line_of(benchmark: &str) -> usize {
    let marks = |line: &str| {
        let comment = line.split_once(" // ").map_or("", |(_, comment)| comment);
        comment.split(' ').any(|word| word == benchmark)
    };
    SOURCE.lines().position(marks).unwrap() + 1
}

#[track_caller]
fn reason(ran: &Ran, board: &str, benchmark: &str) -> String {
    let row = ran.row(board, benchmark, "");
    row["reason"].as_str().unwrap().to_owned()
}

#[track_caller]
fn fails(ran: &Ran, board: &str, (benchmark, cause, detail): (&str, &str, &str)) {
    let reason = reason(ran, board, benchmark);
    let detail = if board.starts_with("cortex-m0") {
        &detail.replace("0x0", "0x30000000")
    } else {
        detail
    };
    let place = format!("failures.rs:{}", line_of(benchmark));
    let is_there = [" ", ":"].map(|end| reason.contains(&format!("{place}{end}")));
    assert!(
        reason.starts_with(cause) && reason.contains(detail) && is_there.contains(&true),
        "{benchmark} on {board} should be {cause}, {place}, {detail:?}: {reason}"
    );
}

#[track_caller]
fn reports(ran: &Ran, board: &str, benchmark: &str, instructions: u64) {
    if board == "host" {
        assert_eq!(ran.exact(board, benchmark, "heap-bytes"), 0);
    } else {
        assert_eq!(ran.exact(board, benchmark, "instructions"), instructions);
    }
}

fn each_failure_costs_one_benchmark(board: &str) {
    let events = "--events=instructions,heap-allocations,heap-bytes";
    let ran = run_bench("failures", &[board], &[events, "fine_", "bad_"]).exits(1);
    for failure in FAILURES {
        // On these boards the copy has called on, and the link register no longer leads to the user.
        if failure.0 == "bad_copy"
            && ["cortex-m0", "cortex-m0plus", "cortex-m3", "stm32f100"].contains(&board)
        {
            assert!(reason(&ran, board, "bad_copy").contains("copy_forward"));
        } else {
            fails(&ran, board, failure);
        }
    }
    let nested = reason(&ran, board, "bad_log_nested");
    assert!(nested.contains("while it was formatting"), "{nested}");
    // On the host std ends a panic within a panic by itself.
    if board != "host" {
        fails(&ran, board, ("bad_message", "panicked", "message panicked"));
    }
    let rows = ran.rows();
    let failed = rows.iter().filter(|row| row["status"] == "failed");
    assert_eq!(failed.count(), FAILURES.len() + 2, "{}", ran.stdout);

    reports(&ran, board, "fine_before", 11);
    reports(&ran, board, "fine_after", 22);
    assert_eq!(ran.exact(board, "fine_allocation", "heap-allocations"), 2);
    assert_eq!(ran.exact(board, "fine_allocation", "heap-bytes"), 1024);
    assert!(
        ran.stderr.contains("a log line with 16777217 in it"),
        "{}",
        ran.stderr
    );

    let run = |seconds| {
        let timeout = format!("--timeout={seconds}");
        run_bench(
            "failures",
            &[board],
            &[events, &timeout, "hang", "fine_after"],
        )
    };
    let only_the_loop_hung = |ran: &Ran| {
        reason(ran, board, "hang").contains(&format!("failures.rs:{}", line_of("hang")))
            && ran.row(board, "fine_after", "heap-bytes")["status"] != "failed"
    };
    let ran = until_timeout(4, run, only_the_loop_hung).exits(1);
    fails(&ran, board, ("hang", "timed out", "--timeout"));
    reports(&ran, board, "fine_after", 22);
}

#[test]
fn an_unaligned_word_faults_on_an_m0_and_not_on_an_m4() {
    let ran = run_bench("failures", &["cortex-m0", "cortex-m4"], &["unaligned"]).exits(1);
    fails(
        &ran,
        "cortex-m0",
        ("unaligned", "CPU fault", "alignment fault"),
    );
    assert!(ran.exact("cortex-m4", "unaligned", "instructions") > 0);
}

macro_rules! on_boards {
    ($($test:ident: $board:literal,)*) => {$(
        #[test]
        fn $test() {
            each_failure_costs_one_benchmark($board);
        }
    )*};
}

on_boards! {
    on_armv7_virt: "armv7-virt",
    on_aarch64_virt: "aarch64-virt",
    on_x86_64_pc: "x86_64-pc",
    on_the_host: "host",
    slow_on_armv7_raspi2b: "armv7-raspi2b",
    slow_on_aarch64_raspi3b: "aarch64-raspi3b",
    on_riscv64_virt: "riscv64-virt",
    on_cortex_m4: "cortex-m4",
    on_cortex_m0: "cortex-m0",
    slow_on_stm32f100: "stm32f100",
    slow_on_cortex_m33: "cortex-m33",
    slow_on_riscv32imc_virt: "riscv32imc-virt",
    slow_on_riscv64_sbi: "riscv64-sbi",
    slow_on_ibex: "ibex",
    slow_on_cv32e40p: "cv32e40p",
    slow_on_ibex_maxperf: "ibex-maxperf",
    slow_on_cortex_m0plus: "cortex-m0plus",
    slow_on_cortex_m3: "cortex-m3",
    slow_on_cortex_m7: "cortex-m7",
    slow_on_riscv32_virt: "riscv32-virt",
    slow_on_s390x_ccw: "s390x-ccw",
}
