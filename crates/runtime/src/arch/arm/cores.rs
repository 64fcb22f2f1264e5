//! The parts of running a second core that are the same in ARMv7-A and AArch64.

use super::cpu;
use crate::traps::SecondCore;
use core::arch::asm;

/// Has an emulator that runs its cores in turn go on to the next one. A real core continues at once.
#[inline]
pub fn give_way() {
    // SAFETY: `yield` is only a hint.
    unsafe { asm!("yield", options(nostack)) };
}

/// The root of the running core's page tables, for [`SecondCore::root`].
pub fn root() -> usize {
    cpu::root()
}

/// Turns on a second core's MMU and calls the plan's function. `second_core` jumps here once it has a stack.
///
/// # Safety
/// `plan.root` must be the root of the tables with which the first core runs.
pub(super) unsafe extern "C" fn run_plan(plan: &SecondCore) -> ! {
    // SAFETY: the first core runs this same code with those tables, so they map it to itself.
    unsafe { cpu::enable_mmu(plan.root) };
    (plan.run)()
}
