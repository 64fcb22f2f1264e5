//! Interrupts, Embassy and RTIC on a Cortex-M4.

use crate::support::{Ran, Scratch, barebench, benchmarks, root};

const BOARD: &str = "cortex-m4";

#[test]
fn the_examples_measure_an_interrupt_a_wake_up_and_a_dispatch() {
    let mut run = barebench(&root().join("examples/tasks"));
    let ran = Ran::of(run.args(["run", "--quiet", "--format=json", "--board", BOARD])).exits(0);
    let cycles = |name| ran.row(BOARD, name, "cycles")["max"].as_u64().unwrap();
    let instructions = |name| ran.exact(BOARD, name, "instructions");
    assert_eq!(instructions("taken") - instructions("masked"), 1);
    // Arm gives 12 cycles to enter, and 10 to 12 to return after the `bx`.
    assert!((23..=26).contains(&(cycles("taken") - cycles("masked"))));
    assert_eq!(ran.exact(BOARD, "yields", "polls"), 2);
    // Each benchmark asserts that its task ran.
    assert!(cycles("wake_up") > instructions("wake_up"));
    assert!(cycles("dispatch") > instructions("dispatch") + 22);
}

#[test]
fn a_fault_names_the_exception_and_only_a_benchmark_that_asks_takes_interrupts() {
    let items = r#"
        barebench_boards::interrupts!(3 => bad, 1 => fine);
        extern "C" fn bad() { unsafe { core::arch::asm!("udf #0") } }
        extern "C" fn fine() { unsafe { core::hint::black_box(&mut [0u8; 400]) }; }
        fn set(register: usize, number: u32) { unsafe { (register as *mut u32).write_volatile(1 << number) } }
        fn raise(number: u32) {
            set(0xe000_e200, number);
            unsafe { core::arch::asm!("dsb", "isb") };
            set(0xe000_e280, number);
        }
        fn open(b: &mut Bencher, number: u32) { set(0xe000_e100, number); b.with_interrupts().bench(|| raise(number)); }
        fn shut(b: &mut Bencher) { set(0xe000_e100, 3); b.bench(|| raise(3)); }
    "#;
    let scratch = Scratch::with_benchmarks(&benchmarks("open: [1, 2, 3, 9], shut", items));
    let ran = scratch
        .run("--board cortex-m4 --events instructions,stack-bytes,stack-depth")
        .exits(1);
    for (name, words) in [
        ("open/2", "interrupt 2 has no handler"),
        (
            "open/3",
            "in the handler of interrupt 3, undefined instruction",
        ),
        ("open/9", "interrupt 9 has no handler"),
    ] {
        let reason = ran.row(BOARD, name, "")["reason"].to_string();
        assert!(reason.contains(words), "{reason}");
    }
    for event in ["stack-bytes", "stack-depth"] {
        assert!(ran.exact(BOARD, "open/1", event) >= 400 + 32, "{event}");
        assert!(ran.exact(BOARD, "shut", event) < 32, "{event}");
    }
}
