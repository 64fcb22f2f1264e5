//! An ARMv7-A core in Supervisor mode, secure or not.

use bit_field::BitField;
use super::caches::Geometry;
use crate::failure::{self, Trap};
use crate::kernel::paging::{Format, Level, Memory};
use core::arch::{asm, global_asm};

global_asm!(
    include_str!("boot.s"),
    boot = sym super::boot,
    fault = sym fault,
    irq = sym super::hooks::irq,
);

/// Reads a CP15 register.
macro_rules! read {
    ($op1:literal, $rest:literal) => {{
        let value: usize;
        // SAFETY: reading these registers has no effect.
        unsafe {
            asm!(concat!("mrc p15, ", $op1, ", {}, ", $rest), out(reg) value, options(nostack))
        };
        value
    }};
}

/// The highest exception level that the core has.
pub fn highest_level() -> usize {
    let id_pfr1 = read!(0, "c0, c1, 1");
    match (id_pfr1.get_bits(4..8), id_pfr1.get_bits(12..16)) {
        (0, 0) => 1,
        (0, _) => 2,
        _ => 3,
    }
}

/// The address of the last data abort, or else of the last prefetch abort.
pub(super) fn aborted_address(is_data: bool) -> usize {
    if is_data { read!(0, "c6, c0, 0") } else { read!(0, "c6, c0, 2") }
}

pub(super) fn root() -> usize {
    read!(0, "c2, c0, 0") & !0x3fff
}

pub(super) fn are_irqs_masked() -> bool {
    let status: usize;
    // SAFETY: this only reads a register.
    unsafe { asm!("mrs {}, cpsr", out(reg) status, options(nostack)) };
    status.get_bit(7)
}

extern "C" fn fault(slot: usize, resume: usize, spsr: usize, link: usize) -> ! {
    const THUMB: usize = 1 << 5;
    let instruction = if spsr & THUMB == 0 { 4 } else { 2 };
    let (dfsr, dfar) = (read!(0, "c5, c0, 0"), read!(0, "c6, c0, 0"));
    let (ifsr, ifar) = (read!(0, "c5, c0, 1"), read!(0, "c6, c0, 2"));
    let (name, past, address) = match slot {
        1 => ("undefined instruction", instruction, None),
        2 => ("unexpected system call", instruction, None),
        3 if ifsr & 0x40f == 2 => ("breakpoint", 4, None),
        3 => ("prefetch abort", 4, Some(ifar)),
        4 if dfsr & 0x40f == 1 => ("alignment fault", 8, Some(dfar)),
        4 => ("data abort", 8, Some(dfar)),
        _ => ("unexpected fast interrupt", 4, None),
    };
    let trap = Trap {
        pc: resume.wrapping_sub(past),
        // A system call overwrites this mode's link register.
        caller: (slot != 2).then_some(link & !1),
        address,
    };
    failure::fault(name, trap)
}

/// Short descriptors, which every ARMv7-A core has.
pub(super) struct Tables;

impl Format for Tables {
    type Entry = u32;
    const LEVELS: &[Level] = &[
        Level {
            shift: 20,
            entries: 4096,
            has_leaves: true,
        },
        Level {
            shift: 12,
            entries: 256,
            has_leaves: true,
        },
    ];

    fn absent(_: usize) -> u32 {
        0
    }

    fn table(_: usize, address: u64) -> u32 {
        address as u32 | 0b01
    }

    /// Full access. RAM is shareable and write-back; devices are never executed.
    fn leaf(level: usize, address: u64, memory: Memory) -> u32 {
        let attributes = match (level, memory) {
            (0, Memory::Ram) => 0x1_1c0e,
            (0, Memory::Device) => 0xc16,
            (_, Memory::Ram) => 0x47e,
            (_, Memory::Device) => 0x37,
        };
        address as u32 | attributes
    }
}

/// Turns on the MMU, the caches and branch prediction.
///
/// # Safety
/// The tables at `root` must map the running program to itself.
pub(super) unsafe fn enable_mmu(root: usize) {
    /// The bits of SCTLR to set: M, C, Z and I.
    const ON: usize = 0x1805;
    /// The bits of SCTLR to clear: alignment checks, high vectors, TEX remapping, the access flag and Thumb
    /// exceptions.
    const OFF: usize = 0x7000_2002;
    const CACHED_WALKS: usize = 0x4a;
    let sctlr = read!(0, "c1, c0, 0") & !OFF | ON;
    // SAFETY: the caller vouches for the tables.
    unsafe {
        asm!(
            "mcr p15, 0, {zero}, c2, c0, 2",   // TTBCR
            "mcr p15, 0, {root}, c2, c0, 0",   // TTBR0
            "mcr p15, 0, {client}, c3, c0, 0", // DACR
            "mcr p15, 0, {zero}, c8, c7, 0",   // TLBIALL
            "mcr p15, 0, {zero}, c7, c5, 0",   // ICIALLU
            "dsb", "isb",
            "mcr p15, 0, {sctlr}, c1, c0, 0",
            "isb",
            zero = in(reg) 0,
            root = in(reg) root | CACHED_WALKS,
            client = in(reg) 1,
            sctlr = in(reg) sctlr,
            options(nostack),
        );
    }
}

pub(super) fn cache_levels() -> usize {
    read!(1, "c0, c0, 1")
}

pub(super) fn data_cache(level: usize) -> Geometry {
    // SAFETY: this only selects what CCSIDR describes.
    unsafe { asm!("mcr p15, 2, {}, c0, c0, 0", "isb", in(reg) level << 1, options(nostack)) };
    Geometry::from_ccsidr(read!(1, "c0, c0, 0"))
}

pub(super) fn clean_and_invalidate(set_and_way: usize) {
    // SAFETY: the line is written back first, so memory keeps its contents.
    unsafe { asm!("mcr p15, 0, {}, c7, c14, 2", in(reg) set_and_way, options(nostack)) };
}

pub(super) fn invalidate_instructions() {
    // SAFETY: instructions are fetched again.
    unsafe { asm!("dsb", "mcr p15, 0, {}, c7, c5, 0", "dsb", "isb", in(reg) 0, options(nostack)) };
}

/// Calls the firmware at EL2.
///
/// # Safety
/// The call must be one that is safe to make.
pub unsafe fn call_hypervisor([mut first, second, third, fourth]: [usize; 4]) -> usize {
    // SAFETY: the caller vouches for the call.
    unsafe {
        asm!(".arch_extension virt", "hvc #0", inout("r0") first, inout("r1") second => _, inout("r2") third => _, inout("r3") fourth => _)
    };
    first
}

/// Calls the firmware at EL3.
///
/// # Safety
/// The call must be one that is safe to make.
pub unsafe fn call_monitor(function: usize) {
    // SAFETY: the caller vouches for the call.
    unsafe {
        asm!(".arch_extension sec", "smc #0", inout("r0") function => _, out("r1") _, out("r2") _, out("r3") _)
    };
}

/// Waits for ever.
pub fn sleep() -> ! {
    loop {
        // SAFETY: it only waits.
        unsafe { asm!("wfi", options(nostack)) };
    }
}

/// Lets IRQs in.
pub fn unmask_irqs() {
    // SAFETY: the vectors are in place, and keep the interrupted state.
    unsafe { asm!("cpsie i", options(nostack)) };
}

/// Keeps IRQs out.
pub fn mask_irqs() {
    // SAFETY: it only delays interrupts.
    unsafe { asm!("cpsid i", options(nostack)) };
}
