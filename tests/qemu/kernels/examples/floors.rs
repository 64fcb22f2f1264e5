//! What an empty inline window reads, beside the same window written by hand.
#![no_std]
#![no_main]

use barebench::{Generic, Pmu};
use barebench_boards::println;
use barebench_kernels::nops;
use core::arch::asm;

barebench_boards::entry!(main);

fn main() {
    let mut pmu = Pmu::take_emulated().unwrap();
    let mut counters = pmu.counters([Generic::Instructions]).unwrap();
    println!("inline {}", counters.measure_inline(|| {}).1[0]);
    println!("inline-137 {}", counters.measure_inline(|| nops!(137)).1[0]);
    println!("measure-137 {}", counters.measure(|| nops!(137)).1[0]);
    drop(counters);
    println!("by-hand {}", by_hand());
}

#[cfg(all(target_arch = "arm", target_has_atomic = "64"))]
fn by_hand() -> u32 {
    let count;
    // SAFETY: nothing else uses the PMU now.
    unsafe {
        asm!(
            "mcr p15, 0, {zero}, c9, c12, 5", "isb",
            "mcr p15, 0, {event}, c9, c13, 1",
            "mcr p15, 0, {zero}, c9, c13, 2",
            "mcr p15, 0, {one}, c9, c12, 0", "isb",
            "mcr p15, 0, {one}, c9, c12, 1", "isb",
            "isb", "mcr p15, 0, {one}, c9, c12, 2", "isb",
            "mrc p15, 0, {count}, c9, c13, 2",
            zero = in(reg) 0, one = in(reg) 1, event = in(reg) 8, count = lateout(reg) count,
        );
    }
    count
}

#[cfg(target_arch = "aarch64")]
fn by_hand() -> u64 {
    let count;
    // SAFETY: nothing else uses the PMU now.
    unsafe {
        asm!(
            "msr pmevtyper0_el0, {event}",
            "msr pmevcntr0_el0, xzr",
            "msr pmcr_el0, {one}", "isb",
            "msr pmcntenset_el0, {one}", "isb",
            "isb", "msr pmcntenclr_el0, {one}", "isb",
            "mrs {count}, pmevcntr0_el0",
            one = in(reg) 1u64, event = in(reg) 8u64, count = lateout(reg) count,
        );
    }
    count
}

#[cfg(target_arch = "x86_64")]
fn by_hand() -> u64 {
    let count;
    // SAFETY: only the named registers change.
    unsafe {
        asm!(
            "lfence", "rdtsc", "mov esi, eax", "mov edi, edx", "lfence",
            "lfence", "rdtsc",
            "sub eax, esi", "sbb edx, edi", "shl rdx, 32", "or rax, rdx",
            out("rax") count, out("rdx") _, out("rsi") _, out("rdi") _,
        );
    }
    count
}

#[cfg(target_arch = "s390x")]
fn by_hand() -> u64 {
    let mut stamps = [0u64; 2];
    // SAFETY: only `stamps` is written.
    unsafe {
        asm!(
            "bcr 14, %r0", "stckf 0({stamps})", "bcr 14, %r0",
            "bcr 14, %r0", "stckf 8({stamps})",
            stamps = in(reg_addr) &mut stamps,
        );
    }
    // The clock advances 4.096 units an instruction.
    ((stamps[1] - stamps[0]) * 1000 + 2048) / 4096
}

#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
fn by_hand() -> usize {
    let (start, end): (usize, usize);
    // SAFETY: the instructions only wait and read.
    unsafe {
        asm!("fence", "csrr {}, minstret", "fence", "csrr {}, minstret", out(reg) start, out(reg) end)
    };
    end - start
}

/// SysTick, started and stopped, with the one load that shows whether it still ran.
#[cfg(all(target_arch = "arm", not(target_has_atomic = "64")))]
fn by_hand() -> u32 {
    let left: u32;
    // SAFETY: nothing else uses SysTick now.
    unsafe {
        asm!(
            "str {reload}, [{timer}, #4]", "str {off}, [{timer}, #8]",
            "str {on}, [{timer}]", "ldr {left}, [{timer}]", "str {off}, [{timer}]",
            "ldr {left}, [{timer}, #8]",
            timer = in(reg) 0xe000_e010_u32, reload = in(reg) 0xff_ffff,
            on = in(reg) 5, off = in(reg) 4, left = out(reg) left,
        );
    }
    // The clock advances 3.2 ticks an instruction.
    ((0x100_0000 - left) * 10 + 16) / 32
}
