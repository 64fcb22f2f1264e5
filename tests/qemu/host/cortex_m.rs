//! Cortex-M: SysTick across its wraps, and the route to a real chip.

use crate::rtt::{Example, decoded, run_example};
use crate::support::{Ran, barebench, qemu, root, run_bench};
use std::fs;
use std::sync::LazyLock;

const BOARD: &str = "cortex-m4";

static EXAMPLE: LazyLock<Example> = LazyLock::new(run_example);

/// At 3.2 ticks an instruction, 24 bits wrap after 5,242,880 instructions.
#[test]
fn counts_are_exact_on_either_side_of_a_wrap() {
    let ran = run_bench(
        "wraps",
        &[BOARD],
        &[
            "--features=cortex-m",
            "--samples=1",
            "--events=instructions",
        ],
    )
    .exits(0);
    let read = |name: &str| ran.exact(BOARD, name, "instructions");
    let rest = read("even/1") - 2;
    for rounds in (2_621_430..2_621_445).chain([9_000_000]) {
        assert_eq!(read(&format!("even/{rounds}")), 2 * rounds + rest);
        assert_eq!(read(&format!("odd/{rounds}")), 2 * rounds + rest + 1);
    }
    assert_eq!(
        ran.row(BOARD, "masked", "instructions")["status"],
        "overflowed"
    );
    assert_eq!(
        ran.row(BOARD, "masked_for_two_wraps", "instructions")["status"],
        "overflowed"
    );
    assert_eq!(read("interrupted"), read("uninterrupted"));
}

#[test]
fn a_clock_too_coarse_for_instructions_gives_a_reason() {
    let ran = run_bench("exact", &[BOARD], &["some", "--qemu-args=-icount shift=0"]).exits(0);
    let row = ran.row(BOARD, "some", "instructions");
    assert!(row["reason"].as_str().unwrap().contains("shift=8"), "{row}");
    let ran = run_bench("exact", &[BOARD], &["some", "--qemu-args=-icount shift=10"]).exits(0);
    assert_eq!(ran.exact(BOARD, "some", "instructions"), 137);
}

fn capture(bytes: &[u8]) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let mut command = barebench(&root().join("examples/cortex-m"));
    command.args(["capture", "--format", "json", "--board", "chip", "--elf"]);
    Ran::of(command.args([&*EXAMPLE.elf, file.path()]))
}

#[test]
fn the_example_reports_over_rtt_and_notices_the_emulator() {
    let ran = capture(&EXAMPLE.sent).exits(0);
    assert_eq!(ran.exact("chip", "nops", "instructions"), 20);
    let row = ran.row("chip", "nops", "instructions");
    assert!(
        row["target"] == "thumbv7em-none-eabihf"
            && row["cpu"].as_str().is_some_and(|cpu| !cpu.is_empty()),
        "{row}"
    );
    assert_eq!(
        ran.row("chip", "checksum/32", "instructions")["emulated"],
        true
    );
}

#[test]
fn capture_reads_the_lines_that_a_probes_tool_prints() {
    let lines = decoded(&fs::read(&EXAMPLE.elf).unwrap(), &EXAMPLE.sent);
    let dressed = |line: &String| format!("\x1b[1m0.000 {line}\x1b[0m (barebench frames.rs:9)\r\n");
    let text: String = lines.iter().map(dressed).collect();
    let ran = capture(format!("Finished in 1.2s\n{text}").as_bytes()).exits(0);
    assert_eq!(ran.stdout, capture(&EXAMPLE.sent).stdout);
    let said = capture(b"Error: No connected probes were found.\n")
        .exits(2)
        .stderr;
    assert!(said.contains("No connected probes"), "{said}");
}

#[test]
fn the_example_ends_by_itself() {
    Ran::of(&mut qemu(BOARD, None, &EXAMPLE.elf)).exits(0);
}

#[test]
fn the_whole_example_fits_a_small_chip() {
    let Example { flash, ram, .. } = *EXAMPLE;
    println!("{flash} bytes of flash, {ram} of RAM");
    assert!(flash <= 20 << 10 && ram <= 3 << 10, "{flash}, {ram}");
}
