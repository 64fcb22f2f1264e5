//! An AArch64 core, at whichever exception level it was entered.

use bit_field::BitField;
use super::caches::Geometry;
use crate::failure::{self, Trap};
use crate::kernel::paging::{Format, Level, Memory};
use core::arch::{asm, global_asm};

global_asm!(include_str!("boot.s"), boot = sym super::boot, fault = sym fault, irq = sym irq);

/// Reads a system register, or this level's copy of one.
macro_rules! read {
    (own $name:literal) => {
        match highest_level() {
            1 => read!($name, "_el1"),
            2 => read!($name, "_el2"),
            _ => read!($name, "_el3"),
        }
    };
    ($($name:literal),+) => {{
        let value: usize;
        // SAFETY: reading these registers has no effect.
        unsafe { asm!(concat!("mrs {}, ", $($name),+), out(reg) value, options(nostack)) };
        value
    }};
}

/// The level at which the kernel was entered, and runs.
pub fn highest_level() -> usize {
    read!("CurrentEL") >> 2
}

pub(super) extern "C" fn irq() {
    super::hooks::irq(read!(own "elr"));
}

/// The address that a synchronous exception is for, if it is an abort, and the exception's instruction.
pub(super) fn last_exception() -> (Option<usize>, usize) {
    let is_abort = matches!(read!(own "esr").get_bits(26..32), 0x20 | 0x21 | 0x24 | 0x25);
    (is_abort.then(|| read!(own "far")), read!(own "elr"))
}

pub(super) fn root() -> usize {
    read!(own "ttbr0")
}

pub(super) fn are_irqs_masked() -> bool {
    read!("daif").get_bit(7)
}

pub(super) extern "C" fn fault(kind: usize, link: usize) -> ! {
    let syndrome = read!(own "esr");
    let misaligned = syndrome & 0x3f == 0x21;
    let (name, has_address) = match (kind, syndrome.get_bits(26..32)) {
        (2, _) => ("unexpected fast interrupt", false),
        (3, _) => ("system error", false),
        (_, 0x00) => ("undefined instruction", false),
        (_, 0x07 | 0x19 | 0x1d) => ("instruction of a disabled extension", false),
        (_, 0x15..=0x17) => ("unexpected system call", false),
        (_, 0x18) => ("trapped system register", false),
        (_, 0x20 | 0x21) => ("instruction abort", true),
        (_, 0x22) => ("misaligned jump", true),
        (_, 0x24 | 0x25) if misaligned => ("alignment fault", true),
        (_, 0x24 | 0x25) => ("data abort", true),
        (_, 0x26) => ("misaligned stack", false),
        (_, 0x3c) => ("breakpoint", false),
        _ => ("exception", false),
    };
    let trap = Trap {
        pc: read!(own "elr"),
        caller: Some(link),
        address: has_address.then(|| read!(own "far")),
    };
    failure::fault(name, trap)
}

/// 4 KiB pages in a 39-bit space.
pub(super) struct Tables;

impl Format for Tables {
    type Entry = u64;
    const LEVELS: &[Level] = &[level(30), level(21), level(12)];

    fn absent(_: usize) -> u64 {
        0
    }

    fn table(_: usize, address: u64) -> u64 {
        address | 0b11
    }

    fn leaf(level: usize, address: u64, memory: Memory) -> u64 {
        const ACCESSED: u64 = 1 << 10;
        const INNER_SHAREABLE: u64 = 3 << 8;
        const SECOND_ATTRIBUTE: u64 = 1 << 2;
        let kind = if level == 2 { 0b11 } else { 0b01 };
        // EL2 and EL3 have no unprivileged half: AP[1] must be 1 there, and PXN 0.
        let (access, never_execute) = match highest_level() {
            1 => (0, 3 << 53),
            _ => (1 << 6, 1 << 54),
        };
        let attributes = match memory {
            Memory::Ram => INNER_SHAREABLE,
            Memory::Device => SECOND_ATTRIBUTE | never_execute,
        };
        address | kind | access | ACCESSED | attributes
    }
}

const fn level(shift: u32) -> Level {
    Level {
        shift,
        entries: 512,
        has_leaves: true,
    }
}

/// Turns on the MMU and the caches.
///
/// # Safety
/// The tables at `root` must map the running program to itself.
pub(super) unsafe fn enable_mmu(root: usize) {
    // SAFETY: the caller's promise.
    unsafe { enable_mmu_of(highest_level(), root) }
}

/// Turns on the MMU and the caches of exception level `level`, which is the running one or a lower one.
///
/// # Safety
/// As for [`enable_mmu`].
pub(super) unsafe fn enable_mmu_of(level: usize, root: usize) {
    /// Write-back RAM, then Device-nGnRnE.
    const MAIR: usize = 0x00ff;
    /// 39 bits, walked through the caches.
    const TCR: usize = 25 | 0x3500;
    /// The MMU, both caches and the stack's alignment check.
    const SCTLR: usize = 0x100d;

    macro_rules! enable {
        ($el:literal, $flush:literal, tcr: $tcr:expr, sctlr: $sctlr:expr) => {
            // SAFETY: the caller vouches for the tables.
            unsafe {
                asm!(
                    concat!("msr mair_", $el, ", {mair}"),
                    concat!("msr tcr_", $el, ", {tcr}"),
                    concat!("msr ttbr0_", $el, ", {root}"),
                    "dsb sy", "isb", concat!("tlbi ", $flush), "ic iallu", "dsb sy", "isb",
                    concat!("msr sctlr_", $el, ", {sctlr}"),
                    "isb",
                    mair = in(reg) MAIR,
                    tcr = in(reg) TCR | $tcr,
                    root = in(reg) root,
                    sctlr = in(reg) SCTLR | $sctlr,
                    options(nostack),
                )
            }
        };
    }
    // Each level adds its reserved ones. At EL1 the same TCR bits turn the upper half off.
    match level {
        1 => enable!("el1", "vmalle1", tcr: 0x8080_0000, sctlr: 0x30d0_0800),
        2 => enable!("el2", "alle2", tcr: 0x8080_0000, sctlr: 0x30c5_0830),
        _ => enable!("el3", "alle3", tcr: 0x8080_0000, sctlr: 0x30c5_0830),
    }
}

pub(super) fn cache_levels() -> usize {
    read!("clidr_el1")
}

pub(super) fn data_cache(level: usize) -> Geometry {
    // SAFETY: this only selects what CCSIDR describes.
    unsafe { asm!("msr csselr_el1, {}", "isb", in(reg) level << 1, options(nostack)) };
    let ccsidr = read!("ccsidr_el1");
    let narrow = Geometry::from_ccsidr(ccsidr);
    let has_ccidx = read!("id_aa64mmfr2_el1").get_bits(20..24) != 0;
    if !has_ccidx {
        return narrow;
    }
    Geometry {
        sets: ccsidr.get_bits(32..56) + 1,
        ways: ccsidr.get_bits(3..24) as u32 + 1,
        ..narrow
    }
}

pub(super) fn clean_and_invalidate(set_and_way: usize) {
    // SAFETY: the cache line is written back first, so memory keeps its contents.
    unsafe { asm!("dc cisw, {}", in(reg) set_and_way, options(nostack)) };
}

pub(super) fn invalidate_instructions() {
    // SAFETY: instructions are fetched again.
    unsafe { asm!("dsb sy", "ic iallu", "dsb sy", "isb", options(nostack)) };
}

/// Calls the firmware at EL2.
///
/// # Safety
/// The call must be one that is safe to make.
pub unsafe fn call_hypervisor([mut first, second, third, fourth]: [usize; 4]) -> usize {
    // SAFETY: the caller vouches for the call.
    unsafe { asm!("hvc #0", inout("x0") first, in("x1") second, in("x2") third, in("x3") fourth, clobber_abi("C")) };
    first
}

/// Calls the firmware at EL3.
///
/// # Safety
/// The call must be one that is safe to make.
pub unsafe fn call_monitor(function: usize) {
    // SAFETY: the caller vouches for the call. This is `smc #0`, which the assembler may not know.
    unsafe { asm!(".inst 0xd4000003", in("x0") function, clobber_abi("C")) };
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
    unsafe { asm!("msr daifclr, #2", options(nostack)) };
}

/// Keeps IRQs out.
pub fn mask_irqs() {
    // SAFETY: it only delays interrupts.
    unsafe { asm!("msr daifset, #2", options(nostack)) };
}
