//! Bodies whose cost is known: on x86-64 cores an add takes 1 cycle and a multiply 3.
#![no_std]
#![cfg(target_arch = "x86_64")]

use core::arch::asm;

/// `N` adds, each of which waits for the one before.
#[inline(always)]
pub fn adds<const N: usize>(value: &mut u64) {
    // SAFETY: only the named register and the flags change.
    unsafe {
        asm!(".rept {n}", "add {0}, {0}", ".endr", inout(reg) *value, n = const N, options(nomem, nostack));
    }
}

/// `N` multiplies, each of which waits for the one before.
#[inline(always)]
pub fn multiplies<const N: usize>(value: &mut u64) {
    // SAFETY: only the named register and the flags change.
    unsafe {
        asm!(".rept {n}", "imul {0}, {0}", ".endr", inout(reg) *value, n = const N, options(nomem, nostack));
    }
}
