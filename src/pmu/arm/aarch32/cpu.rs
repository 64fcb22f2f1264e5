//! What the rest of the library needs of an AArch32 core.

use super::hardware::Hardware;
use crate::pmu::arm::Driver;
use crate::pmu::call::Entry;
use aarch32_cpu::register::Cpsr;
use aarch32_cpu::{asm, interrupt};
use core::arch::naked_asm;

pub(crate) type Native = Driver<Hardware>;

#[inline]
pub(crate) fn detect() -> Native {
    Driver::new(Hardware::THIS_CORE)
}

pub(crate) const KNOWN_LOOP: Entry = known_loop;

#[unsafe(naked)]
unsafe extern "C" fn known_loop(rounds: *mut u8, word: *mut u8) {
    naked_asm!("2:", "ldr r2, [r1]", "subs r0, r0, #1", "bne 2b", "bx lr")
}

#[inline(always)]
pub(crate) fn fence() {
    asm::isb();
}

/// Runs `action` with IRQs masked. FIQs are left alone: they often belong to Secure firmware, and may not be
/// maskable.
///
/// It has no branch, so it costs the same whether or not interrupts were masked already.
#[inline(always)]
pub(crate) fn without_interrupts<T>(action: impl FnOnce() -> T) -> T {
    let status = Cpsr::read().raw_value();
    interrupt::disable();
    let result = action();
    // SAFETY: these are the mode and the masks found on entry.
    unsafe { core::arch::asm!("msr cpsr_c, {}", in(reg) status, options(nostack, preserves_flags)) };
    result
}
