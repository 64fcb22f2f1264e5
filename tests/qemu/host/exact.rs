//! Bodies of N instructions read N.

use crate::support::{KERNELS, MICROCONTROLLERS, run_bench};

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

fn reads_exactly(boards: &[&str], arguments: &[&str]) -> String {
    let ran = run_bench("exact", boards, arguments).exits(0);
    for board in boards {
        for (benchmark, count) in BODIES {
            let read = ran.exact(board, benchmark, "instructions");
            assert_eq!(read, count, "{benchmark} on {board}");
        }
    }
    ran.stdout
}

fn at_opt_level(level: &str, boards: &[&str]) {
    reads_exactly(
        boards,
        &[&format!("--config=profile.bench.opt-level={level}")],
    );
}

#[test]
fn n_instructions_read_n_on_every_architecture_and_every_boot() {
    reads_alike_on_every_boot(&KERNELS);
}

#[test]
fn slow_n_instructions_read_n_on_every_microcontroller() {
    reads_alike_on_every_boot(&MICROCONTROLLERS);
}

fn reads_alike_on_every_boot(boards: &[&str]) {
    let first = reads_exactly(boards, &[]);
    for _ in 0..2 {
        assert_eq!(reads_exactly(boards, &[]), first);
    }
}

/// Each build takes long, so each level is tried on only one or two boards.
const LEVELS: [(&str, &[&str]); 5] = [
    ("0", &["armv7-virt", "cortex-m0"]),
    ("1", &["s390x-ccw"]),
    ("2", &["aarch64-virt"]),
    ("'s'", &["riscv32imc-virt"]),
    ("'z'", &["x86_64-pc"]),
];

#[test]
fn n_instructions_read_n_when_not_optimised() {
    at_opt_level("0", &["armv7-virt"]);
}

#[test]
fn slow_n_instructions_read_n_at_every_opt_level() {
    for (level, boards) in LEVELS {
        at_opt_level(level, boards);
    }
}

#[test]
fn slow_n_instructions_read_n_at_every_opt_level_on_every_board() {
    for (level, _) in LEVELS {
        at_opt_level(level, &[KERNELS, MICROCONTROLLERS].concat());
    }
}

#[test]
fn slow_the_compiler_says_whether_floating_point_is_in_software() {
    let is_soft = |arguments: &[&str]| {
        let stdout = reads_exactly(
            &["cortex-m4"],
            &[&["--target=thumbv7em-none-eabi"], arguments].concat(),
        );
        assert!(stdout.contains(r#""target":"thumbv7em-none-eabi","#));
        stdout.contains(r#""soft_float":true"#)
    };
    assert!(is_soft(&[]));
    assert!(!is_soft(&[
        "--config=build.rustflags=['-Ctarget-cpu=cortex-m4']"
    ]));
}

#[test]
fn slow_the_m7_and_the_m33_count_on_their_soft_float_targets() {
    reads_exactly(&["cortex-m7"], &["--target=thumbv7em-none-eabi"]);
    reads_exactly(&["cortex-m33"], &["--target=thumbv8m.main-none-eabi"]);
}

#[test]
fn slow_debug_assertions_take_no_offence_at_flash_that_starts_at_0() {
    let arguments = ["some", "--config=profile.bench.debug-assertions=true"];
    let ran = run_bench("exact", &["cortex-m0"], &arguments).exits(0);
    assert_eq!(ran.exact("cortex-m0", "some", "instructions"), 137);
}
