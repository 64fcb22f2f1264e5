//! `profile`, `run --simulate`, `leaks`, `measure` and the timing models.

mod chips;
mod cortex_a;
mod cycles;
mod doubts;
mod firmware;
mod flow;
mod images;
mod leaks;
mod measure;
mod models;
mod page;
mod pieces;
mod placement;
mod profile;
mod published;
mod secrets;
mod simulate;
mod usage;

use crate::support::{Ran, barebench, kernels_dir};

const BOARDS: [&str; 7] = crate::support::KERNELS;

/// A command on the bench target `traced`. `arguments` are separated by spaces.
fn traced(boards: &[&str], arguments: &str) -> Ran {
    let mut command = barebench(&kernels_dir());
    command.args(arguments.split(' '));
    Ran::of(command.args(["--quiet", "--bench=traced", "--board", &boards.join(",")]))
}
