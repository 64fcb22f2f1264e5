//! `run` as people use it: filters, lists, logs, mistakes and interruptions.

use crate::support::{KERNELS, Ran, barebench, kernels_dir, root, run_bench, tool};
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

const BOARD: &str = "aarch64-virt";

fn names(ran: &Ran) -> Vec<String> {
    ran.rows()
        .iter()
        .filter(|row| row["event"] == "instructions")
        .map(|row| row["benchmark"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn filters_choose_by_part_or_by_whole_name() {
    let run = |arguments: &[&str]| run_bench("exact", &[BOARD], arguments);
    assert_eq!(
        names(&run(&["ing", "/4"]).exits(0)),
        ["borrowing", "consuming", "cases/4"]
    );
    assert_eq!(names(&run(&["--exact", "one", "o"]).exits(0)), ["one"]);
    assert_eq!(
        run(&["--list", "cases"]).exits(0).stdout,
        "cases/3\ncases/4\n"
    );
    let nothing = run(&["nonesuch"]).exits(2);
    assert!(nothing.stderr.contains("nonesuch") && nothing.stdout.is_empty());
}

#[test]
fn an_emulated_run_says_so_and_its_cycles_never_pass_for_real() {
    let ran = run_bench("exact", &KERNELS, &["many", "-e", " Cycles, instructions,"]).exits(0);
    for board in KERNELS {
        let cycles = ran.row(board, "many", "cycles");
        let status = match board {
            "cortex-m4" | "aarch64-virt" => "simulated",
            _ => "unsupported",
        };
        assert_eq!(
            (&cycles["status"], &cycles["emulated"]),
            (&status.into(), &true.into())
        );
        assert!(cycles["reason"].is_string(), "{cycles}");
        assert_eq!(ran.exact(board, "many", "instructions"), 5000);
    }
}

/// RISC-V and Cortex-M have their own rules, and tests.
#[test]
fn instructions_stay_exact_when_one_takes_longer_than_a_nanosecond() {
    let boards = ["armv7-virt", "aarch64-virt", "x86_64-pc", "s390x-ccw"];
    let ran = run_bench("exact", &boards, &["some", "--qemu-args=-icount shift=3"]).exits(0);
    for board in boards {
        assert_eq!(ran.exact(board, "some", "instructions"), 137, "{board}");
    }
}

#[test]
fn the_users_logs_appear_as_plain_text_on_stderr() {
    let boards = [&KERNELS[..], &["host"]].concat();
    let ran = run_bench("workload", &boards, &["chatty"]).exits(0);
    for board in boards {
        let start = format!("[{board} chatty] the answer is 0x2a for ");
        assert!(
            ran.stderr.lines().any(|line| line.starts_with(&start)),
            "{}",
            ran.stderr
        );
    }
    assert!(!ran.stderr.contains("\x1b[31m") && !ran.stdout.contains("answer"));
}

#[test]
fn a_cheap_body_gets_101_calls() {
    let ran = run_bench("workload", &[BOARD], &["chatty", "growing"]).exits(0);
    assert_eq!(ran.row(BOARD, "chatty", "instructions")["samples"], 101);
    let varied = ran.row(BOARD, "growing", "instructions");
    let (min, max) = (
        varied["min"].as_u64().unwrap(),
        varied["max"].as_u64().unwrap(),
    );
    assert!(
        varied["samples"].as_u64().unwrap() > 50 && (99..=102).contains(&(max - min)),
        "{varied}"
    );
}

#[test]
fn a_body_that_costs_nothing_gets_a_warning() {
    let ran = run_bench("exact", &[BOARD], &["--exact", "empty", "one"]).exits(0);
    assert!(ran.row(BOARD, "empty", "instructions")["warning"].is_string());
    assert!(ran.row(BOARD, "one", "instructions")["warning"].is_null());
}

#[test]
fn a_wrong_use_of_the_harness_fails_that_benchmark_alone() {
    let ran = run_bench("workload", &[BOARD], &["idle", "twice", "same"]).exits(1);
    for (benchmark, reason) in [
        ("idle", "measures nothing"),
        ("twice", "more than one body"),
        ("same (number 6)", "same name"),
    ] {
        let row = ran.row(BOARD, benchmark, "");
        assert!(row["reason"].as_str().unwrap().contains(reason), "{row}");
    }
    assert_eq!(ran.exact(BOARD, "same", "instructions"), 5);
}

#[test]
fn bad_usage_exits_with_2_and_names_the_cause() {
    for (boards, arguments, cause) in [
        ("armv8-virt", &[][..], "aarch64-virt"),
        (BOARD, &["--timeout", "0"], "--timeout"),
        (BOARD, &["--timeout", "nan"], "--timeout"),
        (BOARD, &["--qemu-args='open"], "quote"),
        (BOARD, &["--cpu", "pentium"], "pentium"),
        (
            BOARD,
            &["--target", "x86_64-unknown-none"],
            "aarch64-unknown-none",
        ),
        (BOARD, &["--events", ","], "no event"),
        (BOARD, &["--bench", "nonesuch"], "workload"),
    ] {
        let ran = run_bench("exact", &[boards], arguments).exits(2);
        assert!(
            ran.stderr.contains(cause) && ran.stdout.is_empty(),
            "{ran:?}"
        );
    }
    assert_eq!(
        names(&run_bench("exact", &[" AArch64-Virt "], &["two"]).exits(0)),
        ["two"]
    );
}

#[test]
fn a_missing_tool_gives_the_command_that_installs_it() {
    let sysroot = Ran::of(tool("rustc", root()).args(["--print", "sysroot"]))
        .exits(0)
        .stdout;
    let toolchain = std::path::Path::new(sysroot.trim()).join("bin");
    let run = || {
        let mut command = barebench(&kernels_dir());
        command.args(["run", "--board", BOARD]);
        command
    };
    let ran = Ran::of(run().env("PATH", &toolchain)).exits(2);
    assert!(
        ran.stderr.contains("apt-get install qemu-system-arm"),
        "{}",
        ran.stderr
    );

    let rustc = root().join("tests/qemu/host/rustc-without-targets");
    let ran = Ran::of(run().env("RUSTC", rustc)).exits(2);
    assert!(
        ran.stderr
            .contains("rustup target add aarch64-unknown-none"),
        "{}",
        ran.stderr
    );
}

#[test]
fn qemu_and_its_image_do_not_outlive_the_command() {
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let pidfile = tempfile::NamedTempFile::new().unwrap();
        let mut command = barebench(&kernels_dir());
        command.args([
            "run", "--quiet", "--bench", "workload", "--board", BOARD, "endless",
        ]);
        command.arg(format!(
            "--qemu-args=-pidfile '{}'",
            pidfile.path().display()
        ));
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with("spinning")));
        let qemu = std::fs::read_to_string(&pidfile).unwrap();
        let words = std::fs::read_to_string(format!("/proc/{}/cmdline", qemu.trim())).unwrap();
        let copy = words
            .split('\0')
            .skip_while(|word| *word != "-kernel")
            .nth(1)
            .unwrap();
        // A zombie has no command line.
        let runs = || {
            std::fs::read(format!("/proc/{}/cmdline", qemu.trim()))
                .is_ok_and(|words| !words.is_empty())
        };
        assert!(runs());

        // SAFETY: the child has not been waited for, so the number is still its own.
        unsafe { libc::kill(child.id() as libc::pid_t, signal) };
        child.wait().unwrap();
        let deadline = Instant::now() + Duration::from_secs(30);
        while runs() || std::path::Path::new(copy).exists() {
            assert!(
                Instant::now() < deadline,
                "QEMU or its image survived signal {signal}"
            );
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn the_suite_runs_on(boards: &[&str]) {
    let mut command = barebench(&root().join("examples/suite"));
    command.args([
        "run",
        "--quiet",
        "--format",
        "json",
        "--board",
        &boards.join(","),
    ]);
    let ran = Ran::of(&mut command).exits(0);
    for &board in boards {
        // The loop has 4 or 5 instructions for each of 256 words.
        let a_word = match board {
            "x86_64-pc" | "riscv64-virt" | "riscv32-virt" => 5,
            _ => 4,
        };
        let around = ran.exact(board, "sum_in_assembly", "instructions") - 256 * a_word;
        assert!(around < 10, "{board}: {around}");
        assert!(ran.exact(board, "fletcher_in_c", "instructions") > 4 * 1024);
    }
    // A board with a timing model has cycles too.
    let modelled = boards
        .iter()
        .filter(|board| ["cortex-m4", "aarch64-virt"].contains(board));
    assert_eq!(ran.rows().len(), 20 * (boards.len() + modelled.count()));
}

#[test]
fn the_suite_runs() {
    the_suite_runs_on(&["cortex-m4"]);
}

#[test]
fn slow_the_suite_runs_on_every_kernel() {
    the_suite_runs_on(&KERNELS);
}
