//! C programs, compiled with Debian's compilers, linked with the static library and booted.

use crate::arm::Console;
use crate::support::{Ran, boot, build_with, root, tool};
use barebench::event::{PmuInfo, What};
use std::process::Command;
use tempfile::{NamedTempFile, TempPath};

pub(crate) const UNSUPPORTED: &str = "-1";
const OVERFLOWED: &str = "-3";
pub(crate) const BAD_SPEC: &str = "-4";
const CONFLICT: &str = "-5";
pub(crate) const BUSY: &str = "-6";
const NOT_OPEN: &str = "-7";
const BAD_ARGUMENT: &str = "-8";

fn library(target: &str) -> TempPath {
    build_with("build", target, &["--package", "barebench-capi"])
}

pub(crate) fn compile(
    compiler: &str,
    finish: impl FnOnce(&mut Command) -> &mut Command,
) -> TempPath {
    let output = NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR"))
        .unwrap()
        .into_temp_path();
    let mut gcc = tool(compiler, &root().join("tests/c"));
    gcc.args([
        "-std=c99",
        "-O2",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-I../../crates/capi/include",
    ]);
    gcc.args(["-ffreestanding", "-nostdlib", "-fno-stack-protector", "-o"])
        .arg(&output);
    Ran::of(finish(&mut gcc)).exits(0);
    output
}

/// A program that is all C, linked by the C compiler.
fn on_virt(board: &str, cpu: &str, target: &str, compiler: &str, arguments: &[&str]) -> Console {
    let library = library(target);
    let kernel = compile(compiler, |gcc| {
        gcc.args(arguments).args(["virt.c", "set.c"]).arg(&library);
        gcc.args([
            "-static",
            "-fno-pie",
            "-Wl,--gc-sections,-z,noexecstack,-Ttext-segment=0x40200000",
        ])
    });
    Console(boot(board, Some(cpu), &kernel, &[]))
}

/// A program that a barebench board boots. Both the board and the library bring a panic handler.
fn on_a_board(
    board: &str,
    cpu: Option<&str>,
    target: &str,
    compiler: &str,
    arguments: &[&str],
) -> Console {
    let (library, object) = (
        library(target),
        compile(compiler, |gcc| gcc.args(["-r", "set.c"]).args(arguments)),
    );
    let link = [&object, &library].map(|path| format!("-Clink-arg={}", path.display()));
    let example = [
        "--example",
        "c_runtime",
        "-F",
        "bare",
        "--",
        "-Clink-arg=--allow-multiple-definition",
        &link[0],
        &link[1],
    ];
    Console(boot(
        board,
        cpu,
        &build_with("rustc", target, &example),
        &[],
    ))
}

#[track_caller]
pub(crate) fn expect(console: &Console, lines: &[(&str, &str)]) {
    for (name, value) in lines {
        assert_eq!(console.text(name), *value, "{name} in\n{}", console.0);
    }
}

fn check_set(console: &Console) {
    for call in ["open", "a bad spec"] {
        // On s390x each frame has 160 bytes for its callee.
        let bytes = console.number(&format!("stack of {call}"));
        println!("{call} takes {bytes} bytes of stack");
        assert!((1..1024).contains(&bytes), "{call}: {bytes}");
    }
    expect(
        console,
        &[
            ("open", "0"),
            ("measured", "137"),
            ("dead event", UNSUPPORTED),
            ("dead event's value", "1"),
            ("last error", UNSUPPORTED),
            ("last error again", "0"),
            ("past the end", BAD_ARGUMENT),
            ("after reset", "0"),
            ("copy", NOT_OPEN),
            ("close", "0"),
            ("closed", NOT_OPEN),
            ("misspelt", BAD_SPEC),
            ("after misspelt", NOT_OPEN),
            ("no spec", BAD_ARGUMENT),
            ("no set", NOT_OPEN),
            ("not text", BAD_SPEC),
            ("too many", CONFLICT),
        ],
    );
    assert!(
        console.text("last message").contains("--simulate"),
        "{}",
        console.0
    );
    assert!(
        console.text("misspelt message").contains("instructions"),
        "{}",
        console.0
    );
    // The compiler may set the argument up with an instruction more or less.
    let three = 3 * (500 + console.number("empty window"));
    assert!(
        console.number("three windows").abs_diff(three) <= 6,
        "{}",
        console.0
    );
}

fn check_arm(console: &Console) {
    check_set(console);
    expect(
        console,
        &[
            ("second set", BUSY),
            ("native", "0"),
            ("native count", "137"),
            ("native cycles", "2"),
        ],
    );
}

fn check_armpmu(console: &Console) {
    check_arm(console);
    expect(
        console,
        &[
            ("before enable", "0"),
            ("after reset_pmn", "0"),
            ("cycles outlive reset_pmn", "1"),
            ("after reset_ccnt", "0"),
            ("read_pmn", "300"),
            ("no error", "0"),
            ("absent counter", UNSUPPORTED),
            ("absent counter reads", "1"),
            ("dead counter", UNSUPPORTED),
            ("PMCR.N", "6"),
            ("PMSWINC", "1"),
            ("wrapped", "1"),
            ("wrapped error", OVERFLOWED),
            ("PMOVSR", "2"),
            ("PMOVSSET", "8"),
            ("PMXEVTYPER", "8"),
            ("PMCNTENSET", "32"),
            ("PMINTENSET", "16"),
            ("PMUSERENR", "1"),
            ("PMCCNTR", "1234"),
            ("PMCEID0 has INST_RETIRED", "1"),
            ("PMCEID1 has STALL_FRONTEND", "1"),
            ("no such event", "UNKNOWN"),
        ],
    );
    let a15 = PmuInfo::named("arm_ac15").unwrap();
    let listed: Vec<_> = console
        .0
        .lines()
        .filter_map(|line| line.strip_prefix("event ")?.split_once(": "))
        .collect();
    assert_eq!(listed.len(), 67);
    for (name, code) in listed {
        let what = a15.parse(name).expect(name).events()[0].what;
        assert!(
            matches!(what, What::Native { config, .. } if config.to_string() == code),
            "{name}"
        );
    }
}

/// QEMU has PMCEID0 and PMCEID1 on ARMv8 cores only, so the program runs on `max`.
fn on_armv7(target: &str, float: &str) -> Console {
    on_virt(
        "armv7-virt",
        "max",
        target,
        "arm-linux-gnueabi-gcc",
        &["-march=armv7-a+fp", "-marm", float, "armpmu.c"],
    )
}

#[test]
fn an_armv7_program_counts_through_both_headers() {
    check_armpmu(&on_armv7("armv7a-none-eabi", "-mfloat-abi=soft"));
}

#[test]
fn slow_a_hard_float_armv7_program_counts_through_both_headers() {
    check_armpmu(&on_armv7("armv7a-none-eabihf", "-mfloat-abi=hard"));
}

#[test]
fn an_aarch64_program_counts() {
    check_arm(&on_virt(
        "aarch64-virt",
        "cortex-a53",
        "aarch64-unknown-none",
        "aarch64-linux-gnu-gcc",
        &["-mstrict-align"],
    ));
}

#[test]
fn slow_an_x86_program_counts_through_both_headers() {
    let arguments = [
        "-fpie",
        "-mgeneral-regs-only",
        "-mno-red-zone",
        "-fcf-protection=none",
        "perfcount.c",
    ];
    let console = on_a_board(
        "x86_64-pc",
        Some("Nehalem"),
        "x86_64-unknown-none",
        "x86_64-linux-gnu-gcc",
        &arguments,
    );
    check_set(&console);
    expect(
        &console,
        &[
            ("no PMU", UNSUPPORTED),
            ("no PMU reads", "1"),
            ("raw", "267"),
            ("bare number", "40"),
            ("fourth counter", "40"),
            // The model takes two cycles an instruction.
            ("preset", "80"),
            ("uncore", "40"),
            ("after init", "0"),
            ("no error", "0"),
            ("absent counter", UNSUPPORTED),
            ("never set up", NOT_OPEN),
            ("older uncore flag", "40"),
            ("set up elsewhere", "1"),
            ("second core", "40"),
        ],
    );
}

#[test]
fn slow_an_s390x_program_counts() {
    let target = "s390x-unknown-none-softfloat";
    check_set(&on_a_board(
        "s390x-ccw",
        None,
        target,
        "s390x-linux-gnu-gcc",
        &["-msoft-float", "-fno-pie"],
    ));
}
