//! Benchmarks on an x86 core that is stepped against a model of its PMU.
#![no_std]
#![no_main]

use barebench::Bencher;
use barebench_boards::macros::{finish, harness};
use barebench_kernels::{nops, stepping};

barebench_boards::__image!({
    let mut samples = [0; _];
    stepping::start();
    // SAFETY: this is `main`.
    let mut harness = unsafe { harness(&mut samples) };
    harness.bench("empty", |b| b.bench(|| {}));
    harness.bench("one", |b| b.bench(|| nops!(1)));
    harness.bench("some", |b| b.bench(|| nops!(137)));
    harness.bench("rounds", rounds);
    finish(harness)
});

/// 1 + 3 × 50 instructions, of which 50 are loads and 50 branches.
fn rounds(b: &mut Bencher) {
    // SAFETY: it reads the top of the stack, and changes only the named registers and the flags.
    b.bench(|| unsafe {
        core::arch::asm!(
            "mov ecx, 50", "2:", "mov rax, [rsp]", "dec ecx", "jnz 2b",
            out("rax") _, out("rcx") _, options(nostack, readonly),
        );
    });
}
