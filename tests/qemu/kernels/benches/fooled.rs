//! Bodies that reset the counter or sleep, beside honest ones.
#![no_std]
#![no_main]

use barebench::Bencher;
use barebench_kernels::nops;
use core::arch::asm;

barebench_boards::main!(honest, resets, resets_once, overwrites, sleeps);

fn honest(b: &mut Bencher) {
    b.bench(|| nops!(137));
}

/// The usual first step of a cycle counter that is written by hand.
fn reset() {
    // SAFETY: only the counters change.
    unsafe {
        core::cfg_select! {
            target_arch = "aarch64" => asm!("msr pmcr_el0, {}", "isb", in(reg) 0x47_u64),
            all(target_arch = "arm", target_has_atomic = "64") => {
                asm!("mcr p15, 0, {}, c9, c12, 0", "isb", in(reg) 7)
            }
            _ => overwrite(),
        }
    }
}

/// Zeroes the counter of instructions alone.
unsafe fn overwrite() {
    // SAFETY: only the counter changes.
    unsafe {
        core::cfg_select! {
            target_arch = "aarch64" => asm!("msr pmevcntr0_el0, xzr", "isb"),
            all(target_arch = "arm", target_has_atomic = "64") => {
                asm!("mcr p15, 0, {0}, c9, c12, 5", "isb", "mcr p15, 0, {0}, c9, c13, 2", in(reg) 0)
            }
            target_arch = "arm" => (0xe000_e018 as *mut u32).write_volatile(0),
            any(target_arch = "riscv32", target_arch = "riscv64") => {
                asm!("csrr {0}, minstret", "addi {0}, {0}, -500", "csrw minstret, {0}", out(reg) _)
            }
            _ => asm!(""),
        }
    }
}

fn resets(b: &mut Bencher) {
    b.bench(|| (nops!(1000), reset(), nops!(10)));
}

fn resets_once(b: &mut Bencher) {
    let mut calls = 0;
    b.bench(|| {
        nops!(1000);
        calls += 1;
        if calls == 40 {
            // SAFETY: only the counter changes.
            unsafe { overwrite() };
        }
    });
}

fn overwrites(b: &mut Bencher) {
    // SAFETY: only the counter changes.
    b.bench(|| (nops!(1000), unsafe { overwrite() }, nops!(10)));
}

/// Sleeps until a timer wakes the core, a millisecond or more later.
fn sleeps(b: &mut Bencher) {
    // SAFETY: interrupts stay masked, and the timer is stopped again.
    b.bench(|| unsafe {
        core::cfg_select! {
            all(target_arch = "arm", not(target_has_atomic = "64")) => asm!("wfi"),
            any(target_arch = "riscv32", target_arch = "riscv64") => {
                let (time, alarm) = (0x200_bff8 as *const u32, 0x200_4000 as *mut u32);
                alarm.write_volatile(time.read_volatile() + 10_000);
                alarm.add(1).write_volatile(0);
                asm!("csrs mie, {0}", "wfi", "csrc mie, {0}", in(reg) 1 << 7);
            }
            _ => asm!("nop"),
        }
    });
}
