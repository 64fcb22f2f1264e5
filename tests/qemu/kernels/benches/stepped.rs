//! Benchmarks on an x86 core that is stepped against a model of its PMU.
#![no_std]
#![no_main]

use barebench::Bencher;
use barebench_boards::macros::runtime::Suite;
use barebench_kernels::{nops, stepping};

barebench_boards::__image!({
    stepping::start();
    let list = |suite: &mut Suite| {
        suite.bench("empty", |b| b.bench(|| {}));
        suite.bench("one", |b| b.bench(|| nops!(1)));
        suite.bench("some", |b| b.bench(|| nops!(137)));
        suite.bench("rounds", rounds);
    };
    // SAFETY: this is `main`.
    unsafe { Suite::run(list, true) }
});

/// 1 + 3 × 50 instructions, of which 50 are loads and 50 branches.
fn rounds(b: &mut Bencher) {
    // SAFETY: the loop reads the top of the stack, and changes only the named registers and the flags.
    b.bench(|| unsafe {
        core::arch::asm!(
            "mov ecx, 50", "2:", "mov rax, [rsp]", "dec ecx", "jnz 2b",
            out("rax") _, out("rcx") _, options(nostack, readonly),
        );
    });
}
