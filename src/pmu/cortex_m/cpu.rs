//! What the rest of the library needs of a Cortex-M. All of it is ARMv6-M.

use super::{Driver, Hardware};
use crate::pmu::call::Entry;
use core::arch::{asm, naked_asm};

pub(crate) type Native = Driver<Hardware>;

pub(crate) fn detect() -> Native {
    Driver::new(Hardware(()))
}

pub(crate) const KNOWN_LOOP: Entry = known_loop;

#[unsafe(naked)]
unsafe extern "C" fn known_loop(rounds: *mut u8, word: *mut u8) {
    naked_asm!("2: ldr r2, [r1]", "subs r0, #1", "bne 2b", "bx lr")
}

#[inline(always)]
pub(crate) fn fence() {
    // SAFETY: it only waits.
    unsafe { asm!("isb", options(nostack, preserves_flags)) }
}

/// Runs `action` with interrupts masked. Unprivileged code cannot mask them, and there these instructions do
/// nothing.
#[inline(always)]
pub(crate) fn without_interrupts<T>(action: impl FnOnce() -> T) -> T {
    let mask: u32;
    // SAFETY: it only delays interrupts.
    unsafe { asm!("mrs {}, primask", "cpsid i", out(reg) mask, options(nostack, preserves_flags)) };
    let result = action();
    // SAFETY: this is the mask found on entry.
    unsafe { asm!("msr primask, {}", in(reg) mask, options(nostack, preserves_flags)) };
    result
}
