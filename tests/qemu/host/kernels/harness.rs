//! `barebench_boards::kernel`, and the example that uses it.

use crate::support::{Ran, Scratch, barebench, benchmarks, root};
use crate::window::{calls_in_trace, one_at_a_time, window};

const BOARDS: [&str; 5] = [
    "armv7-virt",
    "aarch64-virt",
    "x86_64-pc",
    "riscv64-virt",
    "riscv64-sbi",
];

const ITEMS: &str = r#"
use barebench_boards::kernel::{self, *};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
static RUNS: AtomicU32 = AtomicU32::new(0);
static MODE: AtomicU32 = AtomicU32::new(0);
barebench_boards::interrupts!(SOFTWARE_INTERRUPT => on_software, TIMER_INTERRUPT => on_timer);

#[inline(never)]
extern "C" fn work<const N: usize>(a: usize, b: usize, c: usize) -> usize {
    unsafe { core::arch::asm!(".rept {}", "nop", ".endr", const N) };
    a + 10 * b + 100 * c
}
#[inline(never)]
fn by_mode() { [work::<0>, work::<50>][MODE.load(Relaxed) as usize & 1](0, 0, 0); }
extern "C" fn on_software() {
    if SPARE.load(Relaxed) != 0 { touch_spare() }
    by_mode();
    if MODE.load(Relaxed) >= 2 { unsafe { end_window() } }
    RUNS.fetch_add(1, Relaxed);
}
extern "C" fn on_timer() { RUNS.store(7, Relaxed) }

fn call(b: &mut Bencher, mode: usize) {
    let Some(calls) = SystemCalls::handled_by(b, [work::<0>, work::<50>][mode & 1]) else { return };
    if mode >= 2 { unprivileged(b); }
    b.bench(|| assert!(calls.call([1, 2, 3]) == 321));
}
fn interrupt(b: &mut Bencher, mode: u32) {
    let Some(interrupts) = Interrupts::new(b) else { return };
    MODE.store(mode, Relaxed);
    if mode >= 2 { return bench_to_handler(b, || { interrupts.raise(SOFTWARE_INTERRUPT); nops!(500) }) }
    b.bench(|| interrupts.raise(SOFTWARE_INTERRUPT));
    assert!(RUNS.load(Relaxed) > 1);
}
fn fault(b: &mut Bencher, mode: u32) {
    let Some(page) = Page::new(b) else { return };
    MODE.store(mode, Relaxed);
    on_fault(b, |address| { by_mode(); Page::at(address).map(Page::map).is_some() });
    b.with_inputs(|| page.unmap()).bench_values(|()| page.touch());
}
fn switch(b: &mut Bencher, mode: u32) {
    MODE.store(mode, Relaxed);
    let Some(other) = OtherThread::start(b, |first| loop { by_mode(); first.switch() }) else { return };
    b.bench(|| other.switch());
}
fn user(b: &mut Bencher) { unprivileged(b).bench(|| nops!(77)) }
fn timer(b: &mut Bencher) {
    let Some(interrupts) = Interrupts::new(b) else { return };
    b.with_inputs(|| { RUNS.store(0, Relaxed); interrupts.arm_timer(100); while RUNS.load(Relaxed) != 7 {} }).bench_values(|()| nops!(5));
}
fn company(b: &mut Bencher) {
    beside(b, || _ = RUNS.fetch_add(1, Relaxed), |b| { assert!(RUNS.load(Relaxed) > 0); b.bench(|| nops!(33)) })
}

static NESTED: AtomicU32 = AtomicU32::new(0);
fn touch_spare() { let page = Page::at(SPARE.load(Relaxed)).unwrap(); page.unmap(); page.touch(); }
static SPARE: core::sync::atomic::AtomicUsize = core::sync::atomic::AtomicUsize::new(0);
fn mapped_on_fault(b: &mut Bencher) -> Option<()> {
    SPARE.store(Page::new(b)?.as_ptr() as usize, Relaxed);
    on_fault(b, |address| { NESTED.fetch_add(1, Relaxed); Page::at(address).map(Page::map).is_some() });
    Some(())
}
fn fault_in_call(b: &mut Bencher) {
    extern "C" fn copy(first: usize, _: usize, _: usize) -> usize { touch_spare(); first + 1 }
    let Some(calls) = mapped_on_fault(b).and_then(|()| SystemCalls::handled_by(b, copy)) else { return };
    b.bench(|| assert!(calls.call([4, 0, 0]) == 5));
    assert!(NESTED.load(Relaxed) > 1);
}
fn fault_in_interrupt(b: &mut Bencher) {
    let Some(interrupts) = mapped_on_fault(b).and_then(|()| Interrupts::new(b)) else { return };
    b.bench(|| interrupts.raise(SOFTWARE_INTERRUPT));
    assert!(NESTED.load(Relaxed) > 1);
}
fn hyper(b: &mut Bencher) {
    let Some(calls) = Hypercalls::handled_by(b, work::<0>) else { return };
    b.bench(|| calls.call([1, 2, 3]))
}

fn privileged(b: &mut Bencher) {
    let Some(page) = Page::new(b) else { return };
    unprivileged(b).bench(|| page.flush_tlb())
}
fn unmapped(b: &mut Bencher) {
    let Some(page) = Page::new(b) else { return };
    b.bench(|| page.touch())
}
fn null(b: &mut Bencher) { on_fault(b, |_| false).bench(|| unsafe { (core::hint::black_box(8) as *const u8).read_volatile() }) }
fn unended(b: &mut Bencher) { bench_to_handler(b, || nops!(1)) }
fn masked(b: &mut Bencher) {
    let Some(interrupts) = Interrupts::new(b) else { return };
    interrupts.raise(SOFTWARE_INTERRUPT)
}
fn skips(b: &mut Bencher) { b.limits("instructions=1").skip("it has no <such> device"); b.bench(|| nops!(9)) }
"#;

fn scratch(list: &str) -> Scratch {
    Scratch::with_benchmarks(&benchmarks(list, ITEMS))
}

#[test]
fn a_handler_counts_as_the_bodys_own_on_every_architecture() {
    let scratch =
        scratch("call: 0..4, interrupt: 0..4, fault: 0..2, switch: 0..2, user, timer, company");
    for board in BOARDS {
        let ran = Ran::of(barebench(scratch.dir()).args([
            "run",
            "-q",
            "--format=json",
            "-einstructions",
            "--samples=3",
            "--qemu-args=-smp 2",
            "--board",
            board,
        ]))
        .exits(0);
        let count = |name: &str| ran.exact(board, name, "instructions");
        let lacks: &[&str] = match board {
            "riscv64-virt" => &["fault/0"],
            "riscv64-sbi" => &["call/0", "call/2", "user"],
            _ => &[],
        };
        for name in lacks {
            assert_eq!(ran.row(board, name, "instructions")["status"], "skipped");
        }
        for (plain, longer) in [
            ("call/0", "call/1"),
            ("call/2", "call/3"),
            ("interrupt/0", "interrupt/1"),
            ("interrupt/2", "interrupt/3"),
            ("fault/0", "fault/1"),
            ("switch/0", "switch/1"),
        ] {
            assert!(
                lacks.contains(&plain) || count(longer) == count(plain) + 50,
                "{board} {plain}: {}",
                ran.stdout
            );
        }
        // Neither the way back nor the rest of the body is in the latency.
        assert!(count("interrupt/2") < count("interrupt/0"), "{board}");
        assert!(lacks.contains(&"user") || count("user") == 77, "{board}");
        assert_eq!(count("timer"), 5, "{board}");
        let company = ran.row(board, "company", "instructions");
        assert!(
            company["median"] == 33 && company["status"] == "approximate",
            "{company}"
        );
    }
}

#[test]
fn a_handler_may_fault_and_a_hypercall_needs_a_hypervisor() {
    let scratch = scratch("fault_in_call, fault_in_interrupt, hyper");
    for board in ["armv7-virt", "aarch64-virt", "x86_64-pc", "riscv64-sbi"] {
        let ran = scratch
            .run(&format!("--board={board} -einstructions --samples=3"))
            .exits(0);
        assert!(ran.exact(board, "fault_in_interrupt", "instructions") > 0);
        assert!(board == "riscv64-sbi" || ran.exact(board, "fault_in_call", "instructions") > 0);
        assert_eq!(ran.row(board, "hyper", "instructions")["status"], "skipped");
    }
}

#[test]
fn a_benchmark_that_does_not_do_what_it_says_fails() {
    let scratch = scratch("privileged, unmapped, null, unended, masked");
    for board in ["armv7-virt", "aarch64-virt", "x86_64-pc"] {
        let ran = scratch
            .run(&format!("--board={board} -einstructions"))
            .exits(1);
        for (name, words) in [
            ("privileged", "CPU fault"),
            ("unmapped", "the spare page is not mapped"),
            ("null", " at 0x8"),
            ("unended", "no handler had called"),
            ("masked", "was not taken"),
        ] {
            let reason = ran.row(board, name, "")["reason"].to_string();
            assert!(reason.contains(words), "{board} {name}: {reason}");
        }
    }
}

#[test]
fn counts_are_split_by_level_for_a_user_and_for_a_guest() {
    let run = |more: &[&str]| {
        let mut command = barebench(&root().join("examples/kernel"));
        command.args([
            "run",
            "-q",
            "--format=json",
            "--board=aarch64-virt",
            "-einstructions,instructions:u,instructions:k,instructions:h",
            "call",
        ]);
        Ran::of(command.args(more)).exits(0)
    };
    let (user, guest) = (run(&[]), run(&["--qemu-args=-machine virtualization=on"]));
    // The vector has 17 instructions, and the handler only returns.
    for (ran, name, below, above) in [
        (user, "system_call", "u", "k"),
        (guest, "hypercall", "k", "h"),
    ] {
        let count = |level| ran.exact("aarch64-virt", name, &format!("instructions:{level}"));
        assert_eq!(count(above), 18);
        assert_eq!(
            count(below) + 18,
            ran.exact("aarch64-virt", name, "instructions")
        );
    }
}

#[test]
fn a_skipped_benchmark_shows_its_reason_and_passes_no_limit() {
    let scratch = scratch("user, skips");
    let table = Ran::of(barebench(scratch.dir()).args(["run", "-q", "--board=aarch64-virt"]))
        .exits(0)
        .stdout;
    assert!(
        table.contains("skipped: it has no <such> device") && !table.contains("  cycles\n"),
        "{table}"
    );
    scratch
        .run("--board=aarch64-virt --limit instructions=100")
        .exits(1)
        .says("skips");
    Ran::of(barebench(scratch.dir()).args(["profile", "-q", "--board=aarch64-virt"]))
        .exits(0)
        .says("skips is skipped");
}

#[test]
fn slow_the_example_counts_as_qemus_execution_trace_does() {
    const NAMES: [&str; 9] = [
        "system_call",
        "hypercall",
        "contended_lock",
        "page_fault",
        "context_switch",
        "interrupt",
        "interrupt_latency",
        "tlb_flush",
        "lock",
    ];
    let mut compared = 0;
    for (board, name) in BOARDS
        .into_iter()
        .flat_map(|board| NAMES.map(|name| (board, name)))
    {
        let logs = tempfile::tempdir().unwrap();
        let machine = match (board, name) {
            ("aarch64-virt", "hypercall") => "-machine virtualization=on",
            (_, "contended_lock") => "-smp 2",
            _ => "",
        };
        let tracing = format!(
            "--qemu-args={machine} {} -d exec,nochain -D '{}/%d'",
            one_at_a_time(board),
            logs.path().display()
        );
        let mut command = barebench(&root().join("examples/kernel"));
        command.args([
            "run",
            "-q",
            "--format=json",
            "-einstructions",
            "--samples=1",
            // QEMU logs each instruction of the SBI firmware's start-up too.
            "--timeout=1800",
            "--board",
            board,
            "--exact",
            name,
            &tracing,
        ]);
        let ran = Ran::of(&mut command).exits(0);
        if ran.row(board, name, "instructions")["status"] == "skipped" {
            continue;
        }
        let logs = logs
            .path()
            .read_dir()
            .unwrap()
            .map(|log| log.unwrap().path());
        let calls = logs
            .map(|log| calls_in_trace(&log, window(board)))
            .max_by_key(Vec::len)
            .unwrap();
        let [.., body, empty] = calls[..] else {
            panic!("{board} {name}: {calls:?}")
        };
        // The trace has a store that faults twice, and it is done once.
        let traced = body - empty - u64::from(name == "page_fault");
        assert_eq!(
            ran.row(board, name, "instructions")["median"],
            traced,
            "{board} {name}"
        );
        compared += 1;
    }
    assert_eq!(compared, 38);
}
