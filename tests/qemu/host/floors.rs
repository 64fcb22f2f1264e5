//! What the windows cost when there is nothing in them.

use crate::support::{boot, build_kernel, run_bench};
use std::collections::HashMap;

/// The instructions that the harness subtracts, with one counter running and with all of them.
pub(crate) fn harness(board: &str) -> [u64; 2] {
    let all = match board {
        "armv7-virt" | "aarch64-virt" => "instructions,cycles,r00,r01,r03,r04,r05",
        "riscv64-virt" | "riscv32-virt" => "instructions,cycles,r1,r2,r10019",
        _ => "instructions,ticks",
    };
    ["instructions", all].map(|events| {
        let ran = run_bench("exact", &[board], &["--exact", "empty", "--events", events]).exits(0);
        // Only an event with a figure has a pass.
        let rows = ran.rows();
        let mut counted = rows.iter().filter(|row| row.get("overhead").is_some());
        assert!(counted.all(|row| row["pass"] == 0), "{}", ran.stdout);
        ran.row(board, "empty", "instructions")["overhead"]
            .as_u64()
            .unwrap()
    })
}

/// The readings that the kernel `floors` prints, by name.
pub(crate) fn counter_layer(board: &str) -> HashMap<String, u64> {
    let kernel = build_kernel(board, &["--example", "floors", "--features", "bare"]);
    let console = boot(board, None, &kernel, &[]);
    let pairs = console
        .lines()
        .map(|line| line.split_once(' ').expect(line));
    pairs
        .map(|(name, count)| (name.to_owned(), count.parse().expect(count)))
        .collect()
}
