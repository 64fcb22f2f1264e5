//! What the rest of the library needs of an AArch64 core.

pub(crate) use super::platform::*;
use crate::pmu::call::Entry;
use core::arch::naked_asm;

pub(crate) const KNOWN_LOOP: Entry = known_loop;

#[unsafe(naked)]
unsafe extern "C" fn known_loop(rounds: *mut u8, word: *mut u8) {
    naked_asm!("hint #34", "2:", "ldr x2, [x1]", "subs x0, x0, #1", "b.ne 2b", "ret") // BTI C
}

#[inline(always)]
pub(crate) fn fence() {
    super::barrier::isb();
}
