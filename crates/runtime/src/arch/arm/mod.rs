//! ARMv7-A and AArch64. `cpu` is the part that differs between 32 and 64 bits.

mod caches;
mod cores;
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "arm", path = "armv7/mod.rs")]
mod cpu;
pub mod hooks;
#[cfg_attr(target_arch = "aarch64", path = "aarch64/traps.rs")]
#[cfg_attr(target_arch = "arm", path = "armv7/traps.rs")]
pub mod traps;

pub use caches::evict as evict_caches;
pub use cpu::{call_hypervisor, call_monitor, highest_level, sleep};

use crate::kernel::{self, paging};
use core::arch::asm;

/// Waits until every earlier access to memory is complete.
pub fn barrier() {
    // SAFETY: it only waits.
    unsafe { asm!("dsb sy", options(nostack)) };
}

pub(crate) fn with_interrupts(action: &mut dyn FnMut()) {
    let were_masked = cpu::are_irqs_masked();
    cpu::unmask_irqs();
    action();
    if were_masked {
        cpu::mask_irqs();
    }
}

/// Where the boot code goes once there is a stack.
unsafe extern "C" fn boot() -> ! {
    kernel::set_up_board();
    // An emulator runs the cores in turns, and counts all of their instructions together.
    // Let the others reach their sleep now.
    for _ in 0..64 {
        // SAFETY: these only wake the other cores and give way to them.
        unsafe { asm!("dsb sy", "sev", "yield", options(nostack)) };
    }
    // SAFETY: this runs once, and the tables map the running code and its stack to themselves.
    unsafe {
        cpu::enable_mmu(paging::build::<cpu::Tables>(kernel::devices().iter().copied()));
        kernel::start(kernel::heap().end)
    }
}
