//! An architecture with no driver. A [`Timer`] of the user's still serves.

use crate::pmu::call::Entry;
use crate::pmu::{Timer, TimerDriver};
use core::hint::black_box;
use core::sync::atomic::{Ordering::SeqCst, compiler_fence};

/// A timer that stands still, so that every reading gives a reason.
pub struct NoTimer;

impl Timer for NoTimer {
    fn now(&mut self) -> u64 {
        0
    }
}

pub(crate) type Native = TimerDriver<NoTimer>;

pub(crate) fn detect() -> Native {
    TimerDriver::new(NoTimer)
}

/// Runs as many rounds as its first argument says, each with one load through its second.
pub(crate) const KNOWN_LOOP: Entry = {
    extern "C" fn known_loop(rounds: *mut u8, _: *mut u8) {
        for round in 0..rounds.addr() {
            black_box(round);
        }
    }
    known_loop
};

/// Lets earlier instructions finish before later ones start.
#[inline(always)]
pub(crate) fn fence() {
    compiler_fence(SeqCst);
}

/// Masks interrupts where the code has the privilege, and puts the mask back afterwards.
pub(crate) fn without_interrupts<T>(action: impl FnOnce() -> T) -> T {
    action()
}
