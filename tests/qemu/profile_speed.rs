//! The time and memory of `cargo barebench profile`, on a short body and on one of over 100 million
//! instructions. The time is that of the whole command, with the image already built.

mod watched;

use std::process::ExitCode;
use watched::{Figures, watch};

const MOST_SECONDS: f64 = 15.0;
const MOST_MIB: u64 = 200;

fn profile(board: &str, benchmark: &str) -> Figures {
    watch(&format!(
        "profile --bench=traced --board={board} --exact {benchmark}"
    ))
}

fn instructions(figures: &Figures) -> u64 {
    (figures.rows.iter())
        .map(|row| row["instructions"].as_u64().unwrap())
        .sum()
}

fn main() -> ExitCode {
    let mut within_limits = true;
    println!("board         instructions  seconds  command MiB  QEMU MiB");
    for board in ["armv7-virt", "aarch64-virt", "x86_64-pc", "s390x-ccw"] {
        // The first run builds the image.
        profile(board, "profile_nested");
        let [short, long] =
            ["profile_recursive", "long"].map(|benchmark| profile(board, benchmark));
        for figures @ Figures {
            seconds,
            command_mib,
            qemu_mib,
            ..
        } in [&short, &long]
        {
            let instructions = instructions(figures);
            println!(
                "{board:12}  {instructions:12}  {seconds:7.1}  {command_mib:11}  {qemu_mib:8}"
            );
        }
        assert!(instructions(&long) >= 100_000_000, "the body is too short");
        assert!(long.qemu_mib > 0, "/proc does not show the memory of QEMU");
        within_limits &= long.seconds < MOST_SECONDS && long.command_mib + long.qemu_mib < MOST_MIB;
    }
    if !within_limits {
        eprintln!("error: the limits are {MOST_SECONDS} s and {MOST_MIB} MiB");
    }
    ExitCode::from(u8::from(!within_limits))
}
