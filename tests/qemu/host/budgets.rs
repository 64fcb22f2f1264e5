//! Stack, heap and code size, and cold caches.

use crate::support::{KERNELS, Ran, Scratch, benchmarks, run_bench};
use object::{Object, ObjectSection};
use std::collections::BTreeSet;

const EVENTS: &str = "--events=stack-bytes, HEAP-bytes,heap-allocations,code-bytes,rodata-bytes,static-bytes,\
                      stack-depth,heap-peak-bytes,polls";

fn check_budgets(ran: &Ran, board: &str) {
    let read = |benchmark, event| ran.exact(board, benchmark, event);
    for event in [
        "stack-bytes",
        "heap-bytes",
        "heap-allocations",
        "code-bytes",
    ] {
        assert_eq!(read("empty", event), 0, "{event} on {board}");
    }
    assert_eq!(read("heap", "heap-allocations"), 3, "{board}");
    assert_eq!(read("heap", "heap-bytes"), 700, "{board}");
    // Beside the array there are saved registers, and on s390x a save area of 160 bytes a frame.
    let stack = read("stack", "stack-bytes");
    assert!(
        (1536 - 160..1536 + 320).contains(&stack),
        "{stack} on {board}"
    );

    let nop = match board.split('-').next().unwrap() {
        _ if board.starts_with("cortex-a") => 4,
        "x86_64" => 1,
        "host" if cfg!(target_arch = "x86_64") => 1,
        "s390x" | "riscv64" | "riscv32" | "riscv32imc" | "cortex" | "stm32f100" => 2,
        _ => 4,
    };
    assert_eq!(read("straight", "code-bytes"), 4000 * nop, "{board}");
    // A function counts once however often it is called, and also behind a tail call.
    let calls = read("calls", "code-bytes");
    assert!(
        (401 * nop..401 * nop + 160).contains(&calls),
        "{calls} on {board}"
    );
    assert_eq!(
        read("longer_calls", "code-bytes") - calls,
        50 * nop,
        "{board}"
    );
    let checked = read("checked", "code-bytes");
    assert!((1..100).contains(&checked), "{checked} on {board}");

    assert_eq!(
        [
            read("churn", "heap-bytes"),
            read("churn", "heap-peak-bytes")
        ],
        [600, 400]
    );
    assert_eq!(read("waits", "polls"), 4);
    assert_eq!(ran.row(board, "empty", "polls")["status"], "unsupported");
    let status = |benchmark, event| ran.row(board, benchmark, event)["status"].clone();
    if board == "host" {
        assert_eq!(status("pointer", "code-bytes"), "approximate");
        assert_eq!(status("deep", "stack-depth"), "unsupported");
        return;
    }
    assert_eq!(
        [read("table", "rodata-bytes"), read("table", "static-bytes")],
        [3000, 24],
        "{board}"
    );
    let pointed = read("pointer", "code-bytes");
    assert!(
        (500 * nop..500 * nop + 40).contains(&pointed),
        "{pointed} on {board}"
    );
    // On x86-64 a call names its function as a pointer does, so both are followed.
    assert!(board.starts_with("x86") || status("unused_pointer", "code-bytes") == "approximate");
    assert_eq!(read("empty", "stack-depth"), 0, "{board}");
    let depth = read("deep", "stack-depth");
    assert!((2048..2048 + 360).contains(&depth), "{depth} on {board}");
    assert!(
        read("churn", "stack-depth") >= read("churn", "stack-bytes"),
        "{board}"
    );
}

const SIZED: &str = r#"
    static TABLE: [u32; 7500] = { let mut table = [1; 7500]; table[9] = 2; table };
    static mut CALLS: [u32; 50] = [0; 50];
    trait Shape { fn area(&self) -> u32; }
    struct Square(usize);
    impl Shape for Square {
        fn area(&self) -> u32 {
            nops!(300);
            unsafe { CALLS[self.0 % 50] += 1; core::hint::black_box(&raw const CALLS) };
            TABLE[self.0 % 7500]
        }
    }
    fn sized(b: &mut Bencher) {
        b.with_inputs(|| Square(9)).bench_refs(|square| match WITH {
            true => core::hint::black_box(square as &dyn Shape).area(),
            false => 0,
        });
    }
"#;

#[test]
fn slow_the_sizes_are_what_the_linker_adds_for_the_body() {
    let scratch = Scratch::with_benchmarks(&benchmarks("sized", ""));
    let link = |with: bool| {
        scratch.write(
            "benches/bare.rs",
            &benchmarks("sized", &format!("const WITH: bool = {with};{SIZED}")),
        );
        let built = scratch
            .cargo("bench --no-run --message-format=json --target thumbv7m-none-eabi")
            .exits(0);
        let path = built
            .rows()
            .iter()
            .find_map(|message| Some(message["executable"].as_str()?.to_owned()));
        let bytes = std::fs::read(path.unwrap()).unwrap();
        let elf = object::File::parse(&*bytes).unwrap();
        [".text", ".rodata", ".bss"].map(|name| elf.section_by_name(name).unwrap().size())
    };
    let (without, with) = (link(false), link(true));
    let ran = scratch
        .run("--board cortex-m3 --events code-bytes,rodata-bytes,static-bytes")
        .exits(0);
    for (place, event) in ["code-bytes", "rodata-bytes", "static-bytes"]
        .into_iter()
        .enumerate()
    {
        let (ours, linkers) = (
            ran.exact("cortex-m3", "sized", event),
            with[place] - without[place],
        );
        // The linker's figure also has the padding between the symbols.
        assert!(
            ours >= 200 && ours.abs_diff(linkers) <= 64,
            "{event}: {ours}, {linkers}"
        );
    }
}

#[test]
fn stack_heap_and_code_read_their_known_sizes() {
    let boards = ["armv7-virt", "x86_64-pc", "cortex-m4", "host"];
    let ran = run_bench("budgets", &boards, &[EVENTS]).exits(0);
    for board in boards {
        check_budgets(&ran, board);
    }
}

#[test]
fn slow_stack_heap_and_code_read_their_known_sizes_on_every_board() {
    let ran = run_bench("budgets", &["all"], &[EVENTS]).exits(0);
    let rows = ran.rows();
    let boards: BTreeSet<_> = rows
        .iter()
        .map(|row| row["board"].as_str().unwrap())
        .collect();
    assert!(boards.len() > KERNELS.len(), "{boards:?}");
    for board in boards {
        check_budgets(&ran, board);
    }
}

#[test]
fn slow_emptying_the_caches_adds_no_instruction() {
    let ran = run_bench("budgets", &KERNELS, &["straight", "--cold"]).exits(0);
    for board in KERNELS {
        assert_eq!(ran.exact(board, "straight", "instructions"), 4000);
        assert_eq!(ran.row(board, "straight", "instructions")["cold"], true);
    }
}

#[test]
fn on_the_host_a_short_body_is_batched_but_never_when_cold() {
    let warm = run_bench("budgets", &["host"], &["checked"]).exits(0);
    assert!(warm.row("host", "checked", "ticks")["batch"].as_u64() > Some(1));
    assert_eq!(
        warm.row("host", "checked", "cycles")["status"],
        "approximate"
    );
    let cold = run_bench("budgets", &["host"], &["checked", "--cold", "--samples=3"]).exits(0);
    assert_eq!(cold.row("host", "checked", "ticks")["batch"], 1);
}

#[test]
fn sizes_and_peaks_are_the_bodys_own() {
    let items = r#"
    extern crate alloc;
    use alloc::{boxed::Box, vec, vec::Vec};
    use core::hint::black_box;
    fn swaps(b: &mut Bencher) {
        b.with_inputs(|| vec![0u8; 1000]).bench_values(|input| {
            drop(black_box(input));
            black_box(Vec::<u8>::with_capacity(600));
        });
    }
    fn boxes(b: &mut Bencher) { b.bench(|| Box::new(1u32)); }
    #[inline(never)]
    fn large() { nops!(2000); }
    fn never_calls(b: &mut Bencher) {
        b.with_inputs(|| (false, large as fn())).bench_values(|(wanted, f)| if wanted { f() });
    }
    static mut SEVENS: [u32; 2000] = [7; 2000];
    static mut ZEROS: [u32; 2000] = [0; 2000];
    fn write(b: &mut Bencher, words: impl Fn() -> *mut u32) {
        b.with_inputs(|| 5).bench_values(|at| unsafe { words().add(at).write_volatile(1) });
    }
    fn sevens(b: &mut Bencher) { write(b, || (&raw mut SEVENS).cast()); }
    fn zeros(b: &mut Bencher) { write(b, || (&raw mut ZEROS).cast()); }"#;
    let list = "swaps, boxes, never_calls, sevens, zeros";
    let scratch = Scratch::with_benchmarks(&benchmarks(list, items));
    let events = "heap-peak-bytes,code-bytes,rodata-bytes,static-bytes";
    let ran = scratch
        .run(&format!(
            "--board cortex-m3 -e {events} -F barebench-boards/heap"
        ))
        .exits(0);
    let read = |benchmark, event| ran.exact("cortex-m3", benchmark, event);
    assert_eq!(read("swaps", "heap-peak-bytes"), 600);
    // A call, a test and a store. The board's allocator is many times that.
    assert!(read("boxes", "code-bytes") < 64, "{}", ran.stdout);
    assert_eq!(
        ran.row("cortex-m3", "never_calls", "code-bytes")["status"],
        "approximate"
    );
    // Flash holds the first values of a static, unless all are 0.
    for (benchmark, flash) in [("sevens", 8000), ("zeros", 0)] {
        assert_eq!(
            [
                read(benchmark, "static-bytes"),
                read(benchmark, "rodata-bytes")
            ],
            [8000, flash]
        );
    }
}
