//! Supervisor mode, under SBI firmware, which starts one hart and keeps the others.

use crate::kernel;
use crate::kernel::paging::{self, Format, Level, Memory};
use core::arch::asm;

/// The bit of the status register that enables interrupts.
pub(super) const ENABLE: usize = 1 << 1;
/// The mode bit of `stvec`. It stays clear, because OpenSBI 1.1 takes it for a part of the address when it
/// passes a trap on.
pub(super) const VECTORED: usize = 0;

pub(super) unsafe extern "C" fn boot() -> ! {
    const SV39: usize = 8 << 60;
    barebench::pmu::riscv::assume_supervisor_mode();
    kernel::set_up_board();
    // SAFETY: this runs once, and the map leaves every address as it is.
    unsafe {
        let root = paging::build::<Tables>(kernel::devices().iter().copied());
        asm!("sfence.vma", "csrw satp, {}", "sfence.vma", in(reg) SV39 | root >> 12);
        kernel::start(kernel::heap().end)
    }
}

/// Sv39.
pub(super) struct Tables;

const VALID: u64 = 1 << 0;

impl Format for Tables {
    type Entry = u64;
    const LEVELS: &[Level] = &[level(30), level(21), level(12)];

    fn absent(_: usize) -> u64 {
        0
    }

    fn table(_: usize, address: u64) -> u64 {
        address >> 2 | VALID
    }

    fn leaf(_: usize, address: u64, memory: Memory) -> u64 {
        const READ_AND_WRITE: u64 = 0b11 << 1;
        const EXECUTE: u64 = 1 << 3;
        // A hart may fault where it would have to set these itself.
        const ACCESSED_AND_DIRTY: u64 = 0b11 << 6;
        let execute = if memory == Memory::Ram { EXECUTE } else { 0 };
        address >> 2 | VALID | READ_AND_WRITE | execute | ACCESSED_AND_DIRTY
    }
}

const fn level(shift: u32) -> Level {
    Level {
        shift,
        entries: 512,
        has_leaves: true,
    }
}
