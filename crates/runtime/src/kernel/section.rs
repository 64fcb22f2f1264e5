//! `critical-section` for one core. The linker script falls back on it, so one that the user's
//! crates bring takes its place without a clash.

use crate::arch;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use critical_section::RawRestoreState;

// The depth and the earlier mask are kept in statics, because the user's crates choose the type of the state
// that `critical-section` passes around.
static DEPTH: AtomicUsize = AtomicUsize::new(0);
static WERE_UNMASKED: AtomicBool = AtomicBool::new(false);

#[unsafe(no_mangle)]
fn __barebench_enter_critical_section() -> RawRestoreState {
    let were_unmasked = arch::mask_interrupts();
    let depth = DEPTH.load(Relaxed);
    if depth == 0 {
        WERE_UNMASKED.store(were_unmasked, Relaxed);
    }
    DEPTH.store(depth + 1, Relaxed);
    RawRestoreState::default()
}

#[unsafe(no_mangle)]
unsafe fn __barebench_leave_critical_section(_: RawRestoreState) {
    let depth = DEPTH.load(Relaxed) - 1;
    DEPTH.store(depth, Relaxed);
    if depth == 0 && WERE_UNMASKED.load(Relaxed) {
        // SAFETY: the outermost section has ended, and interrupts were unmasked before it.
        unsafe { arch::unmask_interrupts() };
    }
}
