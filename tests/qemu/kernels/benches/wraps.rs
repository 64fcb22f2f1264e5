//! Loops that end around SysTick's wrap, and interrupts that must not be counted.
#![no_std]
#![no_main]

use barebench::Bencher;
use barebench_kernels::nops;
use core::arch::asm;

barebench_boards::main!(even: rounds(), odd: rounds(), masked, masked_for_two_wraps, uninterrupted, interrupted);

fn rounds() -> impl Iterator<Item = u32> {
    (2_621_430..2_621_445).chain([1, 9_000_000])
}

#[inline(always)]
fn spin(rounds: u32) {
    // SAFETY: only the named register changes.
    unsafe { asm!("2: subs {0}, #1", "bne 2b", inout(reg) rounds => _, options(nostack)) };
}

fn even(b: &mut Bencher, rounds: u32) {
    b.with_inputs(|| rounds).bench_values(spin);
}

fn odd(b: &mut Bencher, rounds: u32) {
    b.with_inputs(|| rounds).bench_values(|rounds| {
        spin(rounds);
        nops!(1);
    });
}

/// The handler cannot run, so nobody knows how many wraps there were.
fn masked(b: &mut Bencher) {
    // SAFETY: masking only delays interrupts.
    unsafe { asm!("cpsid i") };
    even(b, 6_000_000);
    // SAFETY: interrupts were not masked before.
    unsafe { asm!("cpsie i") };
}

/// The handler runs inside the window, but only once for the two wraps.
fn masked_for_two_wraps(b: &mut Bencher) {
    b.with_inputs(|| 6_000_000).bench_values(|rounds| {
        // SAFETY: masking only delays interrupts, which were not masked before.
        unsafe {
            asm!("cpsid i");
            spin(rounds);
            asm!("cpsie i", "isb");
        }
    });
}

/// Makes these interrupts pending, and takes that back. The board has no handler for any.
fn raising(b: &mut Bencher, interrupts: u32) {
    let [enable, raise, clear] =
        [0xe000_e100_u32, 0xe000_e200, 0xe000_e280].map(|at| at as *mut u32);
    // SAFETY: these are the NVIC's registers.
    unsafe {
        enable.write_volatile(interrupts);
        b.with_inputs(|| interrupts).bench_values(|interrupts| {
            raise.write_volatile(interrupts);
            asm!("dsb", "isb");
            clear.write_volatile(interrupts);
        });
    }
}

fn uninterrupted(b: &mut Bencher) {
    raising(b, 0);
}

fn interrupted(b: &mut Bencher) {
    raising(b, 1 << 20);
}
