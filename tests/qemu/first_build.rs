//! How long a new crate waits for its first table, with its dependencies downloaded.
#![allow(dead_code, reason = "the tests use the rest of this module")]

#[path = "host/support.rs"]
mod support;

use std::time::Instant;
use support::{Ran, Scratch, barebench, package, root};

/// The seconds from the start of `init` to the end of `run`, and the crates that were compiled.
fn first_table(board: &str) -> (f64, usize) {
    let scratch = Scratch::new(&[("Cargo.toml", &package()), ("src/lib.rs", "#![no_std]\n")]);
    let command = || {
        let mut command = barebench(scratch.dir());
        command.env_remove("CARGO_TARGET_DIR");
        command
    };
    let start = Instant::now();
    Ran::of(command().args(["init", "--path"]).arg(root())).exits(0);
    let ran = Ran::of(command().args(["run", "--board", board])).exits(0);
    let compiled = ran.stderr.matches("Compiling").count();
    (start.elapsed().as_secs_f64(), compiled)
}

fn main() {
    println!("board            crates  seconds, the median of three");
    for board in [
        "cortex-m4",
        "riscv32imc-virt",
        "armv7-virt",
        "aarch64-virt",
        "x86_64-pc",
    ] {
        let mut runs: [_; 3] = std::array::from_fn(|_| first_table(board));
        runs.sort_by(|one, other| one.0.total_cmp(&other.0));
        let (seconds, crates) = runs[1];
        println!("{board:15}  {crates:6}  {seconds:7.1}");
    }
}
