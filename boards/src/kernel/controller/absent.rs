//! Stands in on a board whose controller barebench does not know.

use barebench_runtime::traps::{Lack, SecondCore};

pub(crate) const SOFTWARE: u32 = 0;
pub(crate) const TIMER: u32 = 1;

/// Checks that the board has a usable controller. If it has none, the only other function of this module that
/// is called is [`start_second_core`].
pub(crate) fn check() -> Result<(), Lack> {
    Err("it needs a board whose interrupt controller barebench knows, such as aarch64-virt")
}

/// Lets an interrupt reach the first core.
pub(crate) fn enable(_number: u32) {}

/// Makes an interrupt pending.
pub(crate) fn raise(_number: u32) {}

pub(crate) fn arm_timer(_ticks: u32) {}

/// Gives the number of the interrupt that is being taken, unless it is spurious, and keeps it from coming
/// again.
pub(crate) fn claim_and_end(_cause: usize) -> Option<u32> {
    None
}

/// Has a second core go to `cpu::second_core`, without waiting for that.
pub(crate) fn start_second_core(_plan: *const SecondCore) -> Result<(), Lack> {
    Err("it needs a board on which barebench can start a second core, such as aarch64-virt")
}
