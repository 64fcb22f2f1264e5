//! What the rest of the library needs of an AArch64 core.

pub(crate) use super::platform::*;
use crate::pmu::call::Entry;
use core::arch::naked_asm;

pub(crate) const KNOWN_LOOP: Entry = known_loop;

#[unsafe(naked)]
unsafe extern "C" fn known_loop(rounds: *mut u8, word: *mut u8) {
    naked_asm!("hint #34", "2:", "ldr x2, [x1]", "subs x0, x0, #1", "b.ne 2b", "ret") // BTI C
}

#[cfg(feature = "harness")]
pub(crate) const YARDSTICK: Option<(Entry, u32)> = {
    const ADDS: u32 = 1000;

    extern "C" fn add_chain(rounds: *mut u8, _: *mut u8) {
        crate::pmu::native::align_function();
        // SAFETY: only the named registers and the flags change.
        unsafe {
            core::arch::asm!(
                "2:", ".rept {adds}", "add {sum}, {sum}, {sum}", ".endr",
                "subs {rounds}, {rounds}, #1", "b.ne 2b",
                adds = const ADDS, sum = out(reg) _, rounds = inout(reg) rounds.addr() => _,
                options(nomem, nostack),
            );
        }
    }
    // A bare-metal core has a cycle counter, and needs no estimate.
    if cfg!(any(target_os = "none", target_os = "uefi")) { None } else { Some((add_chain, ADDS)) }
};

#[inline(always)]
pub(crate) fn fence() {
    super::barrier::isb();
}

#[cfg(feature = "harness")]
#[inline(always)]
pub(crate) fn stack_pointer() -> Option<usize> {
    let pointer;
    // SAFETY: this only copies a register.
    unsafe { core::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, preserves_flags)) };
    Some(pointer)
}
