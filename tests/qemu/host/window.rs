//! What lies inside the window, by disassembly, by its cost and by QEMU's own trace.

use crate::floors;
use crate::support::{KERNELS, Ran, build_kernel, root, run_bench, tool};
use object::{Object, ObjectSymbol};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::Path;

/// A part of the mangled name of the naked function that a board uses under QEMU.
pub(crate) fn window(board: &str) -> &'static str {
    match board {
        "x86_64-pc" => "3tsc6window",
        "s390x-ccw" => "timing_window",
        "riscv64-virt" | "riscv32-virt" => "7machine6window",
        "riscv64-sbi" => "10supervisor6window",
        _ => "8hardware6window",
    }
}

fn is_arm(board: &str) -> bool {
    ["armv7-virt", "aarch64-virt"].contains(&board)
}

fn function(image: &Path, part: &str) -> Range<u64> {
    let bytes = std::fs::read(image).unwrap();
    let elf = object::File::parse(bytes.as_slice()).unwrap();
    let found = elf
        .symbols()
        .find(|symbol| symbol.name().is_ok_and(|name| name.contains(part)));
    let symbol = found.expect(part);
    // Bit 0 marks Thumb code.
    let start = symbol.address() & !1;
    start..start + symbol.size()
}

/// The instructions from the one that starts with `first` to the next that starts with `last`.
fn between(image: &Path, code: Range<u64>, first: &str, last: &str) -> Vec<String> {
    let mut objdump = tool("llvm-objdump", root());
    objdump.args(["--disassemble", "--no-show-raw-insn", "--no-leading-addr"]);
    objdump.arg(format!("--start-address={}", code.start));
    objdump.arg(format!("--stop-address={}", code.end));
    let listing = Ran::of(objdump.arg(image)).exits(0).stdout;
    let lines = listing
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let lines: Vec<_> = lines.skip_while(|line| !line.starts_with(first)).collect();
    let end = lines.iter().skip(1).position(|line| line.starts_with(last));
    lines[..end.expect(&listing) + 2].to_vec()
}

#[test]
fn the_window_holds_only_barriers_counter_accesses_and_the_call() {
    let expected: [(&str, &[&str]); 6] = [
        (
            "armv7-virt",
            &[
                "mcr p15, #0, r4, c9, c12, #1",
                "isb sy",
                "blx r2",
                "mrc p15, #0, r0, c9, c12, #1",
                "isb sy",
                "mcr p15, #0, r4, c9, c12, #2",
            ],
        ),
        (
            "aarch64-virt",
            &[
                "msr PMCNTENSET_EL0, x19",
                "isb",
                "blr x2",
                "mrs x0, PMCNTENSET_EL0",
                "isb",
                "msr PMCNTENCLR_EL0, x19",
            ],
        ),
        (
            "x86_64-pc",
            // The moves keep the two halves of the first reading.
            &[
                "rdtsc",
                "movl %eax, %ebx",
                "movl %edx, %r12d",
                "lfence",
                "callq *%rcx",
                "lfence",
                "rdtsc",
            ],
        ),
        (
            "s390x-ccw",
            &[
                "stckf 160(%r15)",
                "bnor %r0",
                "basr %r14, %r4",
                "bnor %r0",
                "stckf 168(%r15)",
            ],
        ),
        (
            "riscv64-virt",
            &[
                "csrr s0, mcycle",
                "csrr s1, minstret",
                "jalr a2",
                "fence",
                "csrr a1, minstret",
                "csrr a0, mcycle",
            ],
        ),
        (
            "cortex-m4",
            &[
                "str r5, [r4]",
                "isb sy",
                "blx r2",
                "dsb sy",
                "ldr r0, [r4]",
                "str r6, [r4]",
            ],
        ),
    ];
    for (board, expected) in expected {
        let image = build_kernel(board, &["--bench", "exact"]);
        let (first, last) = (expected[0], expected[expected.len() - 1]);
        assert_eq!(
            between(&image, function(&image, window(board)), first, last),
            expected,
            "{board}"
        );
    }
}

#[test]
fn the_harness_floor_is_small_however_many_counters_run() {
    for board in KERNELS {
        let [one, all] = floors::harness(board);
        let limit = if is_arm(board) { 8 } else { 12 };
        assert!(
            (1..=limit).contains(&one) && one == all,
            "{board}: {one}, {all}"
        );
    }
}

#[test]
fn the_inline_window_costs_what_a_hand_written_one_does() {
    for board in KERNELS {
        let read = floors::counter_layer(board);
        // On s390x the clock is stored to memory, and the library loads the first stamp at once.
        let more = if board == "s390x-ccw" { 2 } else { 0 };
        assert_eq!(read["inline"], read["by-hand"] + more, "{board}");
        assert!(!is_arm(board) || read["inline"] <= 3, "{board}: {read:?}");
        assert_eq!(read["inline-137"], read["inline"] + 137, "{board}");
        assert_eq!(read["measure-137"], 137, "{board}");
    }
}

/// The length of each call that the window made, from a log of every instruction and its symbol.
pub(crate) fn calls_in_trace(log: &Path, window: &str) -> Vec<u64> {
    let (mut calls, mut outside, mut entry) = (Vec::new(), 0u64, None);
    let mut is_of_first_core = true;
    for line in BufReader::new(File::open(log).unwrap())
        .lines()
        .map(Result::unwrap)
    {
        if line.starts_with("Trace ") && !line.starts_with("Trace 0:") {
            // The instructions of another core are not the window's.
            is_of_first_core = false;
        } else if !line.starts_with("Trace ") {
            // QEMU logged an instruction, then ran out of time before it and starts it again.
            // QEMU does the same with one that turns out to use a device.
            let starts_again = ["Stopped execution", "cpu_io_recompile"]
                .iter()
                .any(|start| line.starts_with(start));
            outside = outside.saturating_sub((starts_again && is_of_first_core).into());
        } else if line.contains(window) {
            let address = line.split('/').nth(1).unwrap().to_owned();
            if *entry.get_or_insert(address.clone()) != address && outside != 0 {
                calls.push(outside);
            }
            outside = 0;
            is_of_first_core = true;
        } else {
            outside += 1;
            is_of_first_core = true;
        }
    }
    calls
}

#[test]
fn a_sort_counts_as_qemus_execution_trace_does() {
    for board in KERNELS {
        let logs = tempfile::tempdir().unwrap();
        let path = logs.path().display();
        let tracing = format!(
            "--qemu-args={} -d exec,nochain -D '{path}/%d'",
            one_at_a_time(board)
        );
        let ran = run_bench(
            "workload",
            &[board],
            &["--exact", "sort", "--samples=1", "--timeout=1800", &tracing],
        );
        let counted = ran.exits(0).exact(board, "sort", "instructions");

        // Each boot has a log. Those that only trace open the window for the self-test alone.
        let logs = logs
            .path()
            .read_dir()
            .unwrap()
            .map(|log| log.unwrap().path());
        let calls = logs.map(|log| calls_in_trace(&log, window(board)));
        let calls = calls.max_by_key(Vec::len).unwrap();
        let [.., body, empty] = calls[..] else {
            panic!("{board}: {calls:?}");
        };
        assert!(counted > 5000, "{board}: {counted}");
        assert_eq!(counted, body - empty, "{board}");
    }
}

/// QEMU 8.1 renamed the option that makes each instruction a block of its own.
pub(crate) fn one_at_a_time(board: &str) -> &'static str {
    let qemu = cargo_barebench::qemu_command_line(&crate::support::board(board), None).unwrap();
    let help = Ran::of(tool(&qemu[0], root()).arg("--help"));
    if help.stdout.contains("one-insn-per-tb") {
        "-accel tcg,one-insn-per-tb=on"
    } else {
        "-singlestep"
    }
}
