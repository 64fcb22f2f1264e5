//! Stands in on a board with no support for traps. Each function that can fail does, so no other is ever
//! called.

use super::{Lack, SecondCore, Wrapper};

const LACK: Lack = "it needs a board of ARMv7-A, AArch64, x86-64 or RISC-V";

/// Has the core use the vectors that call the user's handlers.
pub fn install() -> Result<(), Lack> {
    Err(LACK)
}

/// Has each interrupt call `handler` with its cause, which on Arm only the controller knows.
pub fn on_interrupt(_handler: fn(usize)) {}

/// Whether a system call reaches the vectors of [`install`].
pub fn has_system_calls() -> Result<(), Lack> {
    Err(LACK)
}

/// Makes a system call, or with `TO_HYPERVISOR` the nearest thing to a hypercall.
///
/// # Safety
/// The vectors must be installed.
pub unsafe fn system_call<const TO_HYPERVISOR: bool>(_arguments: [usize; 3]) -> usize {
    unreachable!("{LACK}")
}

/// The wrapper that runs a body unprivileged, or as a guest. The vectors must be installed.
pub fn lower_level(_is_guest: bool) -> Result<Wrapper, Lack> {
    Err(LACK)
}

/// The wrapper whose call [`end_window`] can end.
///
/// # Safety
/// It is only for `Bencher::through`.
pub unsafe extern "C" fn window(_slot: *mut u8, _target: *mut u8) {}

/// Returns from the wrapper, whatever handler is running.
///
/// # Safety
/// The wrapper's call must be under way, and no frame since may have anything to drop.
pub unsafe extern "C" fn end_window() -> ! {
    unreachable!("{LACK}")
}

/// The address of the page that is not mapped at first.
pub fn spare_page() -> Result<usize, Lack> {
    Err(LACK)
}

/// Has the spare page show the RAM at an address, or nothing, and flushes its translation.
pub fn set_spare(_page: usize, _frame: Option<usize>) {}

/// Flushes all of this core's translations.
pub fn flush_tlb() {}

/// Saves the running thread, and swaps its stack pointer with that in `other`. With a `start`, the other is
/// new, and calls that. Otherwise it goes on.
///
/// # Safety
/// `other` must hold the top of an unused stack, or what an earlier switch has left there.
pub unsafe extern "C" fn switch(_other: *mut usize, _start: Option<extern "C" fn() -> !>) {}

/// Has an emulator go on to its next core. A real core goes on at once.
pub fn give_way() {}

/// The root of the page tables, for a [`SecondCore`].
pub fn root() -> usize {
    0
}

/// Where a second core starts.
///
/// # Safety
/// Only a core that has just been started may come here.
pub unsafe extern "C" fn second_core(_plan: *const SecondCore) -> ! {
    unreachable!("{LACK}")
}
