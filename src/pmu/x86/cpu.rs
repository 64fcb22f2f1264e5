//! What the rest of the library needs of an x86-64 core.

use super::tsc::Tsc;
use crate::pmu::call::Entry;
use core::arch::{asm, naked_asm};
use x86_64::registers::segmentation::{CS, Segment};

core::cfg_select! {
    any(target_os = "none", target_os = "uefi") => {
        pub(crate) type Native = super::Driver<super::Hardware, Tsc>;

        pub(crate) fn detect() -> Native {
            // SAFETY: this is ring 0, and the token that holds the driver cannot leave its core.
            let registers = in_ring_0().then(|| unsafe { super::Hardware::new() });
            Native::detect(registers, Tsc)
        }
    }
    _ => {
        /// A process cannot reach the PMU's registers.
        pub(crate) type Native = crate::pmu::TimerDriver<Tsc>;

        pub(crate) fn detect() -> Native {
            Native::new(Tsc)
        }
    }
}

#[inline(always)]
fn in_ring_0() -> bool {
    CS::get_reg().0 & 3 == 0
}

pub(crate) const KNOWN_LOOP: Entry = known_loop;

#[unsafe(naked)]
unsafe extern "C" fn known_loop(rounds: *mut u8, word: *mut u8) {
    core::cfg_select! {
        any(windows, target_os = "uefi") => {
            naked_asm!("2:", "mov rax, [rdx]", "dec rcx", "jnz 2b", "ret")
        }
        _ => {
            naked_asm!("2:", "mov rax, [rsi]", "dec rdi", "jnz 2b", "ret")
        }
    }
}

#[inline(always)]
pub(crate) fn fence() {
    // SAFETY: every x86-64 core has LFENCE, and it changes no state.
    unsafe { asm!("lfence", options(nostack, preserves_flags)) }
}

#[inline(always)]
pub(crate) fn without_interrupts<T>(action: impl FnOnce() -> T) -> T {
    // CLI faults outside ring 0.
    if in_ring_0() {
        x86_64::instructions::interrupts::without_interrupts(action)
    } else {
        action()
    }
}
