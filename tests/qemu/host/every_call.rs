//! Every event sees every call, the first one too, and each benchmark finds a fresh machine.

use crate::support::{KERNELS, Ran, Scratch, barebench, benchmarks, kernels_dir, run_bench};
use serde_json::Value;

const M4: &str = "cortex-m4";

fn numbers<const N: usize>(row: &Value, keys: [&str; N]) -> [u64; N] {
    keys.map(|key| {
        row[key]
            .as_u64()
            .unwrap_or_else(|| panic!("{key} in {row}"))
    })
}

#[test]
fn long_calls_stop_early_only_where_memory_repeats() {
    let ran = run_bench("every_call", &KERNELS, &["long_"]).exits(0);
    for board in KERNELS {
        let found = |name| {
            let [min, max, samples] = numbers(
                &ran.row(board, name, "instructions"),
                ["min", "max", "samples"],
            );
            (max - min, samples)
        };
        assert_eq!(found("long_and_steady"), (0, 3), "{board}");
        for name in ["long_by_closure", "long_by_static", "long_by_heap"] {
            assert_eq!(found(name), (500, 101), "{name} on {board}");
        }
        // Two calls are quick, and the other 99 are slow.
        let row = ran.row(board, "long_and_settling", "instructions");
        let [min, median] = numbers(&row, ["min", "median"]);
        assert_eq!(median - min, 500, "{board}");
    }
    // A NOP takes a cycle.
    let [min, max] = numbers(&ran.row(M4, "long_by_heap", "cycles"), ["min", "max"]);
    assert_eq!(max - min, 500);
}

#[test]
fn a_chip_makes_few_calls_only_where_they_give_the_figures_of_all() {
    let chip = "stm32f411";
    let ran = run_bench("every_call", &[chip], &["_and_", "long_by_heap"]).exits(0);
    let row = |name| ran.row(chip, name, "instructions");
    assert_eq!(row("long_and_steady")["samples"], 3);
    let [min, max, samples] = numbers(&row("long_by_heap"), ["min", "max", "samples"]);
    assert_eq!((max - min, samples), (500, 101));
    // One of 101 calls is quicker by 500.
    let settling = row("short_and_settling");
    let [max, mean] = ["max", "mean"].map(|key| settling[key].as_f64().unwrap());
    assert!((max - mean - 500.0 / 101.0).abs() < 0.01, "{settling}");
}

#[test]
fn the_first_call_is_shown_and_held_to_limits() {
    let events = "--events=instructions,stack-bytes,stack-depth,heap-bytes";
    let ran = run_bench("every_call", &KERNELS, &["_at_first", "deep_late", events]).exits(0);
    for board in KERNELS {
        let row = |name, event| numbers(&ran.row(board, name, event), ["first", "max"]);
        let [first, later] = row("slow_at_first", "instructions");
        assert_eq!(first - later, 500, "{board}");
        assert_eq!(row("allocates_at_first", "heap-bytes"), [300, 0], "{board}");
        for event in ["stack-bytes", "stack-depth"] {
            let ([first, later], [early, late]) =
                (row("deep_at_first", event), row("deep_late", event));
            assert!(
                first >= 2000 && later < 200 && [late, early] == [first, later],
                "{event} on {board}: {}",
                ran.stdout
            );
        }
    }

    let mut command = barebench(&kernels_dir());
    command.args([
        "run",
        "--quiet",
        "--bench=every_call",
        "--board",
        M4,
        "_at_first",
    ]);
    let limits = "--limit=instructions=499,heap-bytes=299";
    let ran = Ran::of(command.arg(limits)).exits(1);
    assert!(ran.stdout.contains("first 300"), "{}", ran.stdout);
    for words in [
        "slow_at_first on cortex-m4: instructions reaches 50",
        "heap-bytes reaches 300 in the first call",
    ] {
        assert!(ran.stderr.contains(words), "{}", ran.stderr);
    }
}

#[test]
fn a_depth_is_the_same_beside_cycles() {
    let depth = |events| {
        run_bench("every_call", &[M4], &["deep_late", events])
            .exits(0)
            .exact(M4, "deep_late", "stack-depth")
    };
    assert!(depth("--events=stack-depth") >= 2000);
    assert_eq!(
        depth("--events=cycles,stack-depth"),
        depth("--events=stack-depth")
    );
}

#[test]
fn a_run_that_is_cut_short_says_so_and_passes_nothing() {
    // 101 calls are 71 million instructions, and two seconds are reckoned at 50 million.
    let run = |more: &[&str]| {
        run_bench(
            "every_call",
            &["armv7-virt"],
            &[&["long_by_static", "--timeout=2"], more].concat(),
        )
    };
    let row = run(&[])
        .exits(0)
        .row("armv7-virt", "long_by_static", "instructions");
    assert!(
        row["samples"].as_u64().unwrap() < 90 && row["cut_short"].is_string(),
        "{row}"
    );
    let ran = run(&["--limit=instructions=9000000"]).exits(1);
    assert!(ran.stderr.contains("as it was cut short"), "{}", ran.stderr);
}

/// A scratch crate whose QEMUs note each start in the file `starts`.
fn counting_starts(list: &str, items: &str) -> Scratch {
    let scratch = Scratch::with_benchmarks(&benchmarks(list, items));
    for (board, program) in [
        ("cortex-m4", "arm"),
        ("aarch64-virt", "aarch64"),
        ("x86_64-pc", "x86_64"),
        ("s390x-ccw", "s390x"),
        ("riscv64-virt", "riscv64"),
        ("armv7-virt", "arm"),
    ] {
        let script = scratch.dir().join(format!("qemu-{program}"));
        scratch.write_script(&format!("qemu-{program}"), &format!("#!/bin/sh\n[ \"$1\" = --version ] || echo >> starts\nexec qemu-system-{program} \"$@\"\n"));
        scratch.write(
            &format!("benches/boards/{board}-counted.toml"),
            &format!("extends = {board:?}\n[qemu]\nprogram = {script:?}\n"),
        );
    }
    scratch
}

#[test]
fn slow_a_fresh_state_costs_no_new_qemu() {
    let small = run_bench("every_call", &["stm32f100"], &["leaving"]).exits(0);
    assert_eq!(
        numbers(
            &small.row("stm32f100", "leaving/39", "instructions"),
            ["samples"]
        ),
        [101]
    );

    // A log goes to a device, which a copy of memory does not undo.
    let items = "
        use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
        static CALLS: AtomicU32 = AtomicU32::new(0);
        fn quiet(b: &mut Bencher, _: u32) {
            assert_eq!(CALLS.load(Relaxed), 0);
            b.bench(|| CALLS.store(CALLS.load(Relaxed) + 1, Relaxed));
        }
        fn loud(b: &mut Bencher, case: u32) {
            barebench_boards::println!(\"\");
            quiet(b, case)
        }";
    let scratch = counting_starts("quiet: 0..111, loud: 0..6", items);
    for board in [
        "cortex-m4",
        "aarch64-virt",
        "x86_64-pc",
        "s390x-ccw",
        "riscv64-virt",
        "armv7-virt",
    ] {
        for (filter, rows, starts) in [("quiet", 111, 1), ("loud", 6, 2)] {
            scratch.write("starts", "");
            let ran = scratch
                .run(&format!(
                    "--board={board}-counted --events=instructions {filter}"
                ))
                .exits(0);
            assert_eq!(
                (ran.rows().len(), scratch.read("starts").len()),
                (rows, starts),
                "{filter} on {board}"
            );
        }
    }
}

const CORTEX_M: &str = r#"
    use core::arch::asm;
    barebench_boards::interrupts!(5 => handler);
    extern "C" fn handler() { nops!(100) }
    fn write(address: usize, value: u32) { unsafe { (address as *mut u32).write_volatile(value) } }
    fn pend() { write(0xe000_e200, 1 << 5); unsafe { asm!("dsb", "isb") } }
    fn enabling(b: &mut Bencher) { write(0xe000_e100, 1 << 5); b.with_interrupts().bench(pend) }
    fn pending(b: &mut Bencher) { b.with_interrupts().bench(pend) }

    fn numbered<I>(mut make: impl FnMut(u32) -> I) -> impl FnMut() -> I {
        let mut calls = 0;
        move || { calls += 1; make(calls) }
    }
    fn divide((dividend, divisor): (u32, u32)) {
        unsafe { asm!(".rept 4", "udiv {}, {}, {}", ".endr", out(reg) _, in(reg) dividend, in(reg) divisor) }
    }
    fn dividend(is_slow: bool) -> (u32, u32) { (if is_slow { u32::MAX } else { 0 }, 1) }
    fn slow_division(b: &mut Bencher) { b.with_inputs(|| dividend(true)).bench_values(divide) }
    fn late_division(b: &mut Bencher) { b.with_inputs(numbered(|call| dividend(call == 40))).bench_values(divide) }
    fn mostly_slow(b: &mut Bencher) { b.with_inputs(numbered(|call| dividend(call > 2))).bench_values(divide) }
    fn swept_division(b: &mut Bencher) { b.sweep(0..300, |value| dividend(value == 250)).bench_values(divide) }
    fn limited_division(b: &mut Bencher) { late_division(b.limits("cycles=30")) }
    fn late_misalignment(b: &mut Bencher) {
        static mut WORDS: [u32; 2] = [0; 2];
        b.with_inputs(numbered(|call| &raw const WORDS as usize + usize::from(call == 77))).bench_values(|address| unsafe {
            asm!(".rept 16", "ldr {}, [{}]", ".endr", out(reg) _, in(reg) address)
        })
    }
    /// The count lies in a device, so memory is the same after every call.
    fn by_device(b: &mut Bencher) {
        let priority = 0xe000_e400 as *mut u32;
        let next = || unsafe { let calls = priority.read_volatile() + 0x20; priority.write_volatile(calls); calls };
        b.with_inputs(|| if next() == 0xe0 { 400_100 } else { 400_000 }).bench_values(|turns: u32| unsafe {
            asm!("2: subs {0}, 1", "bne 2b", inout(reg) turns => _)
        })
    }"#;

#[test]
fn on_a_cortex_m_every_call_has_its_cycles_and_a_fresh_interrupt_controller() {
    let list = "slow_division, late_division, mostly_slow, swept_division, limited_division, late_misalignment, enabling, pending, by_device";
    let scratch = Scratch::with_benchmarks(&benchmarks(list, CORTEX_M));
    let ran = scratch.run("--board=cortex-m4").exits(1);
    assert!(
        ran.stderr
            .contains("limited_division on cortex-m4: cycles reaches"),
        "{}",
        ran.stderr
    );
    let cycles = |name| numbers(&ran.row(M4, name, "cycles"), ["min", "median", "max"]);
    // A division takes from 2 cycles to 12, and a word at an odd address three transfers.
    let [slow, ..] = cycles("slow_division");
    assert_eq!(cycles("late_division"), [slow - 40, slow - 40, slow]);
    assert_eq!(cycles("mostly_slow"), [slow - 40, slow, slow]);
    assert_eq!(
        ran.row(M4, "swept_division", "cycles")["costliest_input"],
        "250"
    );
    let [aligned, _, misaligned] = cycles("late_misalignment");
    assert!(misaligned >= aligned + 32, "{aligned} {misaligned}");
    let [min, max, samples] = numbers(
        &ran.row(M4, "by_device", "instructions"),
        ["min", "max", "samples"],
    );
    assert_eq!((max - min, samples), (200, 101));

    let alone =
        scratch
            .run("--board=cortex-m4 pending")
            .exits(0)
            .exact(M4, "pending", "instructions");
    assert_eq!(ran.exact(M4, "pending", "instructions"), alone);
    assert!(ran.exact(M4, "enabling", "instructions") > alone + 100);
}

#[test]
fn another_cores_instructions_are_not_the_bodys() {
    let items = r#"
        use core::arch::{asm, global_asm};
        global_asm!("spinning: .rept 100", "nop", ".endr", "yield", "b spinning");
        unsafe extern "C" { fn spinning(); }
        fn body() { nops!(1000); unsafe { asm!("yield") }; nops!(1000) }
        fn alone(b: &mut Bencher) { b.bench(body) }
        fn beside(b: &mut Bencher) {
            let entry = spinning as *const ();
            #[cfg(target_arch = "aarch64")]
            unsafe { asm!("hvc 0", inout("x0") 0xc400_0003_usize => _, in("x1") 1, in("x2") entry, clobber_abi("C")) }
            #[cfg(target_arch = "arm")]
            unsafe { asm!(".arch_extension virt", "hvc 0", inout("r0") 0x8400_0003_usize => _, in("r1") 1, in("r2") entry) }
            b.bench(body)
        }"#;
    let scratch = Scratch::with_benchmarks(&benchmarks("beside, alone", items));
    for board in ["aarch64-virt", "armv7-virt"] {
        let mut command = barebench(scratch.dir());
        let ran = Ran::of(command.args([
            "run",
            "--quiet",
            "--format=json",
            "--qemu-args=-smp 2",
            "--board",
            board,
        ]))
        .exits(0);
        assert_eq!(
            ["alone", "beside"].map(|name| ran.exact(board, name, "instructions")),
            [2001; 2],
            "{board}"
        );
    }
}

#[test]
fn slow_a_billion_instructions_are_counted_and_modelled() {
    let items = r#"fn huge(b: &mut Bencher) { b.bench(|| unsafe {
        core::arch::asm!("ldr {0}, =10000000", "2: .rept 98", "adds {1}, 1", ".endr", "subs {0}, 1", "bne 2b", out(reg) _, out(reg) _)
    }) }"#;
    let ran = Scratch::with_benchmarks(&benchmarks("huge", items))
        .run("--board=cortex-m4")
        .exits(0);
    assert_eq!(ran.exact(M4, "huge", "instructions"), 1_000_000_001);
    assert!(ran.row(M4, "huge", "cycles")["median"].as_u64() > Some(1_000_000_000));
}

/// A counter in the RAM that the linker leaves over, where an allocator of the user's might keep it.
const IN_SPARE_RAM: &str = r#"
unsafe extern "C" { static mut __heap_start: u32; }
#[inline(never)] fn steps<const N: usize>() { unsafe { core::arch::asm!(".rept {}", "nop", ".endr", const N) } }
fn spare(b: &mut Bencher) {
    let calls = (&raw mut __heap_start).wrapping_add(512);
    unsafe { calls.write_volatile(0) };
    let choose = || unsafe {
        calls.write_volatile(calls.read_volatile() + 1);
        if calls.read_volatile() == 90 { steps::<500> as fn() } else { steps::<0> }
    };
    b.with_inputs(choose).bench_values(|way| {
        for _ in 0..core::hint::black_box(700) { steps::<1000>() }
        way()
    });
}
"#;

#[test]
fn slow_calls_that_keep_state_in_spare_ram_are_all_made() {
    let scratch = Scratch::with_benchmarks(&benchmarks("spare", IN_SPARE_RAM));
    scratch.write(
        "benches/boards/chip.toml",
        "extends = \"stm32f411\"\n[memory]\nstack = \"8K\"\n",
    );
    for board in ["chip", M4, "aarch64-virt", "x86_64-pc", "s390x-ccw"] {
        let ran = scratch.run(&format!("--board={board}")).exits(0);
        let [min, max, samples] = numbers(
            &ran.row(board, "spare", "instructions"),
            ["min", "max", "samples"],
        );
        assert_eq!((max - min, samples), (500, 101), "{board}");
    }
}

/// Two benchmarks that each leave a number in spare RAM, and one that would take that many turns.
const THROUGH_SPARE_RAM: &str = r#"
unsafe extern "C" { static mut __heap_start: u32; }
fn place() -> *mut u32 { (&raw mut __heap_start).wrapping_add(512) }
fn writer(b: &mut Bencher) { b.bench(|| unsafe { place().write_volatile(1000) }) }
fn other_writer(b: &mut Bencher) { writer(b) }
fn reader(b: &mut Bencher) {
    b.bench(|| for turn in 0..unsafe { place().read_volatile() } { core::hint::black_box(turn); })
}
"#;

#[test]
fn slow_a_benchmark_does_not_find_what_another_left_in_spare_ram() {
    let source = benchmarks("writer, other_writer, reader", THROUGH_SPARE_RAM);
    let scratch = Scratch::with_benchmarks(&source);
    for board in [M4, "x86_64-pc"] {
        let count = |filter: &str| {
            let ran = scratch.run(&format!("--board={board} {filter}")).exits(0);
            ran.exact(board, "reader", "instructions")
        };
        assert_eq!(count(""), count("reader"), "{board}");
    }
}
