//! Bodies of N instructions read N.

use crate::support::{KERNELS, run_bench};

const BODIES: [(&str, u64); 9] = [
    ("empty", 0),
    ("one", 1),
    ("two", 2),
    ("some", 137),
    ("many", 5000),
    ("borrowing", 137),
    ("consuming", 137),
    ("cases/3", 137),
    ("cases/4", 137),
];

fn reads_exactly(opt_level: Option<&str>) {
    let setting = opt_level.map(|level| format!("--config=profile.bench.opt-level={level}"));
    let arguments = Vec::from_iter(setting.as_deref());
    let ran = run_bench("exact", &KERNELS, &arguments).exits(0);
    for board in KERNELS {
        for (benchmark, count) in BODIES {
            let read = ran.exact(board, benchmark, "instructions");
            assert_eq!(read, count, "{benchmark} on {board}");
        }
    }
    for _ in 0..2 {
        assert_eq!(run_bench("exact", &KERNELS, &arguments).stdout, ran.stdout);
    }
}

#[test]
fn n_instructions_read_n_on_every_boot() {
    reads_exactly(None);
}

#[test]
fn so_they_do_when_not_optimised() {
    reads_exactly(Some("0"));
}

#[test]
fn slow_so_they_do_when_optimised_for_size() {
    reads_exactly(Some("'s'"));
    reads_exactly(Some("'z'"));
}
