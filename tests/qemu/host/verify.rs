//! `verify` passes on RTL, marks what QEMU does not count, and fails on a planted fault.

use crate::chips::{probed, scratch};
use crate::images::console;
use crate::support::{KERNELS, Ran, Scratch, barebench, kernels_dir, qemu, root, target_dir, tool};
use std::fs;
use std::path::Path;

fn verify(folder: &Path, arguments: &str) -> Ran {
    Ran::of(
        barebench(folder)
            .args(["verify", "--quiet"])
            .args(arguments.split(' ')),
    )
}

/// The words that follow `subject` in its row of the table.
#[track_caller]
fn row(ran: &Ran, subject: &str) -> String {
    let start = format!("  {subject}  ");
    let rest = ran
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix(&start));
    let words = rest
        .unwrap_or_else(|| panic!("no {subject}\n{}", ran.stdout))
        .split_whitespace();
    words
        .filter(|word| !word.starts_with('['))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn slow_verify_passes_on_both_cores_rtl() {
    for board in ["ibex", "cv32e40p"] {
        let ran = verify(&kernels_dir(), &format!("--board {board}")).exits(0);
        assert_eq!(row(&ran, "instructions"), "8,000 8,000 ok");
        assert_eq!(row(&ran, "loads"), "2,000 2,000 ok");
        assert_eq!(row(&ran, "stores"), "1,000 1,000 ok");
        assert_eq!(row(&ran, "branches, some not taken"), "2,000 2,000 ok");
        assert!(row(&ran, "count across a wrap").ends_with(" ok"));
    }
}

#[test]
fn verify_marks_what_qemu_does_not_count() {
    for board in KERNELS {
        let ran = verify(&kernels_dir(), &format!("--board {board}")).exits(0);
        assert_eq!(row(&ran, "instructions"), "8,000 8,000 ok", "{board}");
        for subject in ["cycles", "loads", "mispredictions, random"] {
            assert_eq!(row(&ran, subject), "not counted", "{board}");
        }
        if board.starts_with('a') {
            assert_eq!(row(&ran, "overflow"), "flagged flagged ok");
        }
    }
}

#[test]
fn slow_verify_fails_on_a_core_whose_counter_of_loads_counts_stores_too() {
    verify(&kernels_dir(), "--board ibex").exits(0);
    let scratch = scratch("few");
    let packaged = target_dir().join("tmp/cache/barebench/pythondata_cpu_ibex-0.0.post2937");
    let copy = scratch.dir().join("ibex");
    Ran::of(tool("cp", root()).arg("-r").args([&packaged, &copy])).exits(0);
    let file = copy.join("rtl/ibex_cs_registers.sv");
    let faulty = fs::read_to_string(&file)
        .unwrap()
        .replace("= mem_load_i;", "= mem_load_i | mem_store_i;");
    fs::write(file, faulty).unwrap();
    scratch.write(
        "benches/boards/faulty.toml",
        "extends = 'ibex'\nrtl.folder = '../../ibex'",
    );

    let ran = verify(scratch.dir(), "--board faulty").exits(1);
    assert_eq!(row(&ran, "loads"), "2,000 3,000 FAILED");
    assert_eq!(row(&ran, "stores"), "1,000 1,000 ok");
    assert!(
        ran.stdout.contains("\nFAILED: loads (3,000 for 2,000)\n"),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_chips_cycles_stand_beside_the_models() {
    let scratch = scratch("few");
    scratch.write(
        "benches/boards/mine.toml",
        "extends = 'cortex-m3'\nprobe.chip = 'STM32F100RB'",
    );
    let ran = probed(&scratch, "verify -q --chip stm32f100rb").exits(0);
    assert_eq!(
        row(&ran, "instructions, past 24 bits of cycles"),
        "15,992,000 15,992,000 ok"
    );
    // By Arm's timings: 4 of arithmetic, 2 + 1 for the loads, 1 for the store and 3 for the branch.
    assert!(
        row(&ran, "timing model, access").starts_with("11,000 "),
        "{}",
        ran.stdout
    );
}

#[test]
fn slow_a_pi_is_verified_through_its_port() {
    let (scratch, board) = (scratch("few"), "aarch64-raspi3b");
    let on_port =
        |scratch: &Scratch| verify(scratch.dir(), &format!("--board {board} --port serial"));
    scratch.write("serial", "");
    let said = on_port(&scratch).exits(2).stderr;
    assert!(said.contains("arm_64bit=1"), "{said}");
    let file = said
        .lines()
        .find_map(|line| line.strip_prefix("wrote "))
        .unwrap();
    fs::write(
        scratch.dir().join("serial"),
        console(&mut qemu(board, None, file.as_ref())),
    )
    .unwrap();
    let ran = on_port(&scratch).exits(0);
    assert_eq!(row(&ran, "instructions"), "8,000 8,000 ok");
    // Every other branch is mispredicted, and every line of the stride misses.
    let modelled = |subject| {
        let figures = row(&ran, &format!("timing model, {subject}"));
        figures
            .split(' ')
            .next()
            .unwrap()
            .replace(',', "")
            .parse::<u32>()
            .unwrap()
    };
    assert!(modelled("strided") > 10 * modelled("access") / 8);
    // QEMU's firmware gives 700 MHz for every clock that it does not model.
    assert!(ran.stdout.contains("arm_ac53 at 700 MHz"), "{}", ran.stdout);
}
