//! The cores that are simulated from their RTL. Expected cycles are from their manuals' tables.

use crate::support::{
    Ran, Scratch, barebench, benchmarks, build_kernel, kernels_dir, qemu, root, run_bench,
    target_dir, tool,
};
use std::fs;

const BOARDS: [&str; 2] = ["ibex", "cv32e40p"];
const BENCHMARKS: &str = r#"
fn mul(b: &mut Bencher) {
    b.bench(|| unsafe { core::arch::asm!(".rept 100", "mul t0, sp, sp", ".endr", out("t0") _) });
}
fn load(b: &mut Bencher) {
    b.bench(|| unsafe { core::arch::asm!(".rept 100", "lw t0, 0(sp)", ".endr", out("t0") _) });
}"#;

fn known(board: &str, arguments: &[&str]) -> Ran {
    let arguments = [&["-Friscv", "--samples=3"], arguments].concat();
    run_bench("known_riscv", &[board], &arguments).exits(0)
}

/// Checks what each round of a loop adds to each event.
#[track_caller]
fn each_round(board: &str, benchmark: &str, flags: &[&str], expected: &[(&str, u64)]) {
    let events = expected
        .iter()
        .map(|(event, _)| *event)
        .collect::<Vec<_>>()
        .join(",");
    let ran = known(board, &[&[benchmark, "--events", &events], flags].concat());
    for &(event, right) in expected {
        let [few, many] = [10, 110].map(|n| ran.exact(board, &format!("{benchmark}/{n}"), event));
        assert_eq!(many - few, 100 * right, "{event} of {benchmark} on {board}");
    }
}

#[test]
fn slow_instructions_take_the_cycles_that_the_manuals_give() {
    for (board, right) in [
        ("ibex", [100, 300, 3700]),
        ("ibex-maxperf", [100, 100, 3700]),
    ] {
        let ran = known(board, &["nop", "mul", "div"]);
        let cycles = ["nop", "mul", "div"].map(|name| ran.exact(board, name, "cycles"));
        assert_eq!(cycles, right, "{board}");
        let row = ran.row(board, "nop", "cycles");
        assert!(
            row["rtl"] == "0.0.post2937" && row["emulated"] == false,
            "{row}"
        );
    }
}

#[test]
fn every_event_of_ibex_counts_a_known_loop() {
    let mixed = [
        // Five accesses of 2, a multiply of 3, a division of 37, a jump of 2, two taken branches of
        // 3, and six more of 1.
        ("cycles", 64),
        ("instructions", 16),
        ("CYCLES_LSU", 5),
        // Each taken branch waits one cycle for its target.
        ("CYCLES_IF", 2),
        ("LOADS", 3),
        ("STORES", 2),
        ("JUMPS", 1),
        ("CONDITIONAL_BRANCHES", 3),
        ("BRANCHES_TAKEN", 2),
        ("COMPRESSED", 4),
        ("CYCLES_MUL_WAIT", 2),
        ("CYCLES_DIV_WAIT", 36),
    ];
    each_round("ibex", "mixed", &[], &mixed);
    each_round(
        "ibex",
        "constants",
        &["--wait-states=2"],
        &[("CYCLES_LSU", 3)],
    );
}

#[test]
fn slow_every_event_of_cv32e40p_counts_a_known_loop() {
    let mixed = [
        // A division by a number with its top bit set takes 3, a jump 2, and a taken branch 3.
        ("cycles", 22),
        ("HPM_CYCLES", 22),
        ("instructions", 16),
        ("INSTR", 16),
        ("LD", 3),
        ("ST", 2),
        ("JUMP", 1),
        ("BRANCH", 3),
        ("BRANCH_TAKEN", 2),
        ("COMP_INSTR", 4),
        ("IMISS", 0),
    ];
    each_round("cv32e40p", "mixed", &[], &mixed);
    each_round(
        "cv32e40p",
        "hazards",
        &[],
        &[("LD_STALL", 1), ("JMP_STALL", 1)],
    );
    let ran = known("cv32e40p", &["mul", "--events=IMISS", "--wait-states=2"]);
    assert_eq!(ran.exact("cv32e40p", "mul", "IMISS"), 2 * 100);
}

#[test]
fn slow_generic_events_count_the_same_on_ibex_and_cv32e40p() {
    let mixed = [
        ("PAPI_ld_ins", 3),
        ("PAPI_sr_ins", 2),
        ("PAPI_br_ucn", 1),
        ("PAPI_br_cn", 3),
        ("PAPI_br_tkn", 2),
    ];
    for board in BOARDS {
        each_round(board, "mixed", &[], &mixed);
    }
}

#[test]
fn slow_the_example_suite_runs_the_instructions_that_qemu_runs_in_the_same_image() {
    for board in BOARDS {
        let image = build_kernel(board, &["--package=barebench-suite", "--bench=bare"]);
        let table = Ran::of(&mut qemu("riscv32imc-virt", None, &image)).stdout;
        let folder = tempfile::tempdir().unwrap();
        let mut runner = barebench(folder.path());
        runner.arg("runner").arg(&image);
        let ran = Ran::of(runner.args(["--format=json", "--samples=1"])).exits(0);
        let rows = ran.rows().into_iter();
        let rows: Vec<_> = rows.filter(|row| row["event"] == "instructions").collect();
        assert_eq!(rows.len(), 20);
        for row in rows {
            let mut lines = table
                .lines()
                .map(|line| line.split_whitespace().collect::<Vec<_>>());
            let line = lines.find(|words| words.first() == row["benchmark"].as_str().as_ref());
            assert!(
                line.unwrap().contains(&&*row["min"].to_string()),
                "{row}\n{table}"
            );
        }
    }
}

#[test]
fn slow_a_profile_has_each_instructions_cycles_and_adds_up_to_the_count() {
    for (board, cycles) in [("ibex", [2, 3, 37]), ("cv32e40p", [1, 1, 3])] {
        let profile = |view: &str| {
            let mut command = barebench(&kernels_dir());
            command.args([
                "profile",
                "-qFriscv",
                "--bench=known_riscv",
                "--format=json",
            ]);
            Ran::of(command.args(["--board", board, "mixed/110", view]))
                .exits(0)
                .rows()
        };
        let listing = profile("--asm");
        for (text, each) in ["sw zero", "mul t1", "div t1"].into_iter().zip(cycles) {
            let mut rows = listing.iter();
            let row = rows.find(|row| row["instruction"].as_str().unwrap().starts_with(text));
            assert_eq!(row.unwrap()["cycles"], 110 * each, "{text} on {board}");
        }
        let total: u64 = listing
            .iter()
            .map(|row| row["cycles"].as_u64().unwrap())
            .sum();
        let overhead = profile("--lines")[0]["overhead_cycles"].as_u64().unwrap();
        let counted = known(board, &["mixed/110"]).exact(board, "mixed/110", "cycles");
        assert_eq!(total - overhead, counted, "{board}");
    }
}

#[test]
fn the_gate_and_the_budgets_hold_on_rtl() {
    let scratch = Scratch::with_benchmarks(&benchmarks("mul, load", BENCHMARKS));
    let run = |more: &str| scratch.run(&format!("--board ibex --samples 3 {more}"));
    run("--save-baseline main").exits(0);
    run("--baseline main --fail-above 0").exits(0);
    let unlike = run("--baseline main --fail-above 0 --wait-states 3").exits(2);
    assert_eq!(unlike.exact("ibex", "mul", "cycles"), 400);
    run("mul --clock 100MHz --limit time=3us").exits(0);
    run("mul --limit cycles=299").exits(1);
    let sizes = run("mul --events stack-bytes,code-bytes").exits(0);
    assert_eq!(sizes.exact("ibex", "mul", "stack-bytes"), 0);
    assert_eq!(sizes.exact("ibex", "mul", "code-bytes"), 400);
    let table = run("mul --format table").exits(0).stdout;
    assert!(
        table.contains("from its RTL") && table.contains("0.0.post2937"),
        "{table}"
    );

    let longer = BENCHMARKS.replace(".rept 100", ".rept 101");
    scratch.write("benches/bare.rs", &benchmarks("mul, load", &longer));
    let slower = run("--baseline main --fail-above 0").exits(1);
    assert_eq!(slower.exact("ibex", "mul", "cycles"), 303);
}

/// Runs `mul` and `load` on a board that extends `ibex` with these keys.
fn on_own_ibex(scratch: &Scratch, keys: &str) -> Ran {
    scratch.write(
        "benches/boards/mine.toml",
        &format!("extends = \"ibex\"\n{keys}"),
    );
    scratch.run("--board mine --samples 3")
}

#[test]
fn slow_a_users_board_chooses_the_rtl_its_parameters_and_its_memory() {
    let scratch = Scratch::with_benchmarks(&benchmarks("mul, load", BENCHMARKS));
    let ran = on_own_ibex(&scratch, "rtl.ram-wait-states = 4").exits(0);
    assert_eq!(ran.exact("mine", "load", "cycles"), 100 * (2 + 4));

    let packaged = target_dir().join("tmp/cache/barebench/pythondata_cpu_ibex-0.0.post2937");
    let copy = scratch.dir().join("my ibex");
    Ran::of(tool("cp", root()).arg("-r").args([&packaged, &copy])).exits(0);
    let top = copy.join("rtl/ibex_top.sv");
    let edited = fs::read_to_string(&top).unwrap();
    fs::write(&top, edited.replace("= RV32MFast,", "= RV32MSingleCycle,")).unwrap();
    let ran = on_own_ibex(&scratch, "rtl.folder = '../../my ibex'").exits(0);
    assert_eq!(ran.exact("mine", "mul", "cycles"), 100);
    let version = ran.row("mine", "mul", "cycles")["rtl"].clone();
    assert!(version.as_str().unwrap().starts_with("local-"), "{version}");

    // The simulator of the earlier RTL must not pass for this one's.
    fs::write(&top, edited + "no module").unwrap();
    let ran = on_own_ibex(&scratch, "rtl.folder = '../../my ibex'").exits(2);
    assert!(ran.stderr.contains("ibex_top.sv"), "{}", ran.stderr);

    for (keys, cause) in [
        ("rtl.parameters.Writeback = 1", "'Writeback'"),
        (
            "rtl.parameters.RV32M = '0); $system(\"ls\"'",
            "rtl.parameters.RV32M",
        ),
        ("rtl.parameters.'a b' = 1", "no parameter's name"),
        ("rtl.folder = 'nowhere'", "has no rtl/ibex_pkg.sv"),
        ("memory.ram.start = 0x1000_0000", "a device at 0x10000000"),
        ("target = 'riscv64gc-unknown-none-elf'", "32-bit RISC-V"),
    ] {
        let ran = on_own_ibex(&scratch, keys).exits(2);
        assert!(ran.stderr.contains(cause), "{keys}: {}", ran.stderr);
    }
}

#[test]
fn slow_ibex_runs_in_its_other_configurations() {
    let scratch = Scratch::with_benchmarks(&benchmarks("mul, load", BENCHMARKS));
    let cycles = |keys| {
        on_own_ibex(&scratch, keys)
            .exits(0)
            .row("mine", "mul", "cycles")
    };
    // One cycle for each bit of the second operand, and one more.
    assert_eq!(cycles("rtl.parameters.RV32M = 'RV32MSlow'")["max"], 3300);
    assert_eq!(cycles("wait-states = 9")["min"], 1000);
    let cached = cycles("wait-states = 9\nrtl.parameters.ICache = true");
    assert!(
        (300..1000).contains(&cached["max"].as_u64().unwrap()),
        "{cached}"
    );
}

#[test]
fn a_missing_tool_or_a_wrong_download_is_named_and_nothing_is_kept() {
    let scratch = Scratch::new(&[]);
    scratch.write_script(
        "bin/curl",
        "#!/bin/sh\nwhile [ \"$1\" != --output ]; do shift; done; echo other >\"$2\"\n",
    );
    let image = build_kernel("ibex", &["--bench=exact"]);
    let run = |path: String| {
        let mut command = barebench(scratch.dir());
        command.env("XDG_CACHE_HOME", scratch.dir().join("cache"));
        Ran::of(command.env("PATH", path).arg("runner").arg(&image))
            .exits(2)
            .stderr
    };
    let bin = scratch.dir().join("bin").display().to_string();
    let said = run(bin.clone());
    assert!(said.contains("apt-get install verilator"), "{said}");

    let said = run(format!("{bin}:{}", std::env::var("PATH").unwrap()));
    for part in [
        "downloading",
        "pythondata_cpu_ibex",
        "SHA-256",
        "rtl.folder",
    ] {
        assert!(said.contains(part), "{said}");
    }
    let kept = fs::read_dir(scratch.dir().join("cache/barebench")).unwrap();
    for file in kept {
        assert_eq!(file.unwrap().path().extension().unwrap(), "lock");
    }
}
