//! What the rest of the library needs of an s390x CPU.

use super::hardware::Hardware;
use super::{Driver, Machine};
use crate::pmu::call::Entry;
use core::arch::{asm, naked_asm};

pub(crate) type Native = Driver<Hardware>;

pub(crate) fn detect() -> Native {
    Driver::detect(Hardware(()))
}

pub(crate) const KNOWN_LOOP: Entry = known_loop;

#[unsafe(naked)]
unsafe extern "C" fn known_loop(rounds: *mut u8, word: *mut u8) {
    naked_asm!("2: lg %r0, 0(%r3)", "aghi %r2, -1", "jne 2b", "br %r14")
}

#[inline(always)]
pub(crate) fn fence() {
    // SAFETY: this branch is never taken. It serialises, and changes no state.
    unsafe { asm!("bcr 14, %r0", options(nostack, preserves_flags)) }
}

#[inline(always)]
pub(crate) fn without_interrupts<T>(action: impl FnOnce() -> T) -> T {
    const ALL_BUT_IO_AND_EXTERNAL: u8 = 0xfc;
    if !Hardware(()).supervisor() {
        return action();
    }
    let mut masks = 0u8;
    // SAFETY: this masks interruptions, and stores the earlier masks.
    unsafe {
        asm!(
            "stnsm 0({}), {}",
            in(reg_addr) &mut masks, const ALL_BUT_IO_AND_EXTERNAL, options(nostack),
        );
    }
    let result = action();
    // SAFETY: this puts the earlier masks back.
    unsafe { asm!("ssm 0({})", in(reg_addr) &masks, options(nostack)) };
    result
}
