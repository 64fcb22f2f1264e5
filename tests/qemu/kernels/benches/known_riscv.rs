//! Bodies whose every event on a RISC-V core follows from their text.
#![no_std]
#![no_main]

use barebench::Bencher;
use core::arch::asm;
use core::hint::black_box;

barebench_boards::main!(nop, mul, div, mixed: [10, 110], hazards: [10, 110], constants: [10, 110], vector);

/// A benchmark of 100 instructions.
macro_rules! hundred {
    ($name:ident, $instruction:literal) => {
        fn $name(b: &mut Bencher) {
            // SAFETY: the code writes one scratch register.
            b.bench(|| unsafe { asm!(".rept 100", $instruction, ".endr", out("t0") _) });
        }
    };
}

hundred!(nop, "nop");
hundred!(mul, "mul t0, sp, sp");
hundred!(div, "div t0, ra, sp");

/// Rounds of 16 instructions, of which four have 16 bits.
fn mixed(b: &mut Bencher, rounds: usize) {
    // SAFETY: the code touches its input and scratch registers.
    b.with_inputs(|| 0_u32).bench_refs(|word| unsafe {
        asm!(
            ".option push", ".option norvc", ".option norelax", ".balign 4",
            "2: lw t0, 0({word})", "lw t0, 0({word})", "lw t0, 0({word})",
            "sw zero, 0({word})", "sw zero, 0({word})",
            "mul t1, sp, sp",
            "div t1, ra, sp",
            "j 3f", "unimp",
            "3: bnez zero, 3b",
            "beqz zero, 4f", "unimp",
            "4:", ".option rvc", "c.nop", "c.nop", "c.nop", "c.nop", ".option norvc",
            "addi {rounds}, {rounds}, -1",
            "bnez {rounds}, 2b",
            ".option pop",
            word = in(reg) word, rounds = inout(reg) black_box(rounds) => _, out("t0") _, out("t1") _,
        );
    });
}

/// Each round uses a load's result at once, and jumps to a register that was just written.
fn hazards(b: &mut Bencher, rounds: usize) {
    // SAFETY: the code reads its input, and jumps within itself.
    b.with_inputs(|| 0_u32).bench_refs(|word| unsafe {
        asm!(
            ".option push", ".option norvc", ".option norelax", ".balign 4",
            "2: lw t0, 0({word})", "addi t0, t0, 1",
            "auipc t1, 0", "jr 8(t1)",
            "addi {rounds}, {rounds}, -1",
            "bnez {rounds}, 2b",
            ".option pop",
            word = in(reg) word, rounds = inout(reg) black_box(rounds) => _, out("t0") _, out("t1") _,
        );
    });
}

/// Each round has one load from the flash, and eight instructions that do nothing.
fn constants(b: &mut Bencher, rounds: usize) {
    static WORD: u32 = 7;
    // SAFETY: the code reads a static.
    b.bench(|| unsafe {
        asm!(
            ".option push", ".option norvc", ".option norelax", ".balign 4",
            "2: lw t0, 0({word})", ".rept 8", "nop", ".endr",
            "addi {rounds}, {rounds}, -1",
            "bnez {rounds}, 2b",
            ".option pop",
            word = in(reg) &WORD, rounds = inout(reg) black_box(rounds) => _, out("t0") _,
        );
    });
}

/// Two instructions of the vector extension.
fn vector(b: &mut Bencher) {
    // SAFETY: no other code uses the vector registers.
    b.bench(|| unsafe {
        asm!(
            ".option push",
            ".option arch, +v",
            "vsetivli zero, 4, e32, m1, ta, ma",
            "vadd.vv v1, v2, v3",
            ".option pop",
        );
    });
}
