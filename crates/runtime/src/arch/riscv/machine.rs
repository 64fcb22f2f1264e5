//! Machine mode, with no firmware.

use crate::kernel;
use core::arch::asm;

/// The bit of the status register that enables interrupts.
pub(super) const ENABLE: usize = 1 << 3;
/// The mode bit of `mtvec`. Some cores, Ibex among them, only have vectored traps, from a table aligned to
/// 256.
pub(super) const VECTORED: usize = 1;

/// Guards the null page and the stack, then starts the program. Machine mode has no paging, but locked PMP
/// entries bind it too.
pub(super) unsafe extern "C" fn boot() -> ! {
    const LOCKED_RANGE_WITH_NO_ACCESS: usize = 0x88;
    kernel::set_up_board();
    let (null, guard) = (kernel::null_page(), kernel::stack_guard());
    let forbid = |is_empty| if is_empty { 0 } else { LOCKED_RANGE_WITH_NO_ACCESS };
    // SAFETY: nothing lies in either range, and this runs once.
    unsafe {
        attempt!(
            "csrw pmpaddr0, {}", "csrw pmpaddr1, {}", "csrw pmpaddr2, {}", "csrw pmpcfg0, {}",
            "sfence.vma";
            in(reg) null.end >> 2, in(reg) guard.start >> 2, in(reg) guard.end >> 2,
            in(reg) forbid(guard.is_empty()) << 16 | forbid(null.is_empty()),
        );
        kernel::start(kernel::heap().end)
    }
}
