//! A count that the body spoiled is never `measured`.

use crate::support::{Ran, run_bench};

#[track_caller]
fn has_a_reason(ran: &Ran, board: &str, benchmark: &str) -> String {
    let row = ran.row(board, benchmark, "instructions");
    assert!(
        row["status"] == "prohibited" && row.get("median").is_none(),
        "{row}"
    );
    row["reason"].as_str().unwrap().to_owned()
}

#[test]
fn a_reset_or_a_sleep_gives_a_reason_and_spares_the_others() {
    let sleepers = ["cortex-m4", "cortex-m0", "riscv32-virt"];
    let boards = [&["armv7-virt", "aarch64-virt"][..], &sleepers].concat();
    let ran = run_bench("fooled", &boards, &["--features=bare"]).exits(0);
    for board in boards {
        assert_eq!(ran.exact(board, "honest", "instructions"), 137);
        for benchmark in ["resets", "resets_once", "overwrites"] {
            has_a_reason(&ran, board, benchmark);
        }
    }
    for board in sleepers {
        has_a_reason(&ran, board, "sleeps");
    }
    let reason = has_a_reason(&ran, "cortex-m4", "sleeps");
    assert!(reason.ends_with("the call runs 1 instructions"), "{reason}");
}
