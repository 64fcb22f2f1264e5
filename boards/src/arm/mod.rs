//! What the Arm boards share. `cpu` is the part that differs between 32 and 64 bits.

mod caches;
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "arm", path = "armv7/mod.rs")]
mod cpu;
pub(crate) mod hooks;
mod pl011;
#[cfg(any(board = "armv7-raspi2b", board = "aarch64-raspi3b"))]
pub(crate) mod raspi;
#[cfg(any(board = "armv7-virt", board = "aarch64-virt"))]
pub(crate) mod virt;

use crate::boards::{Board, Selected};
use crate::kernel::{self, Register, paging};
use core::ops::Range;

/// What an Arm board adds to its CPU.
pub(crate) trait Machine {
    /// Where its devices are.
    const DEVICES: &[Range<u64>];
    /// Its console.
    const UART: pl011::Pl011;

    /// Sets the console up and quiets the other cores. The MMU is still off.
    fn prepare();
    /// Cuts the power, or asks for that.
    fn power_down();
    /// Lets the harness sample, where the PMU's interrupt can be had.
    fn route_pmu_interrupt() {}
}

impl Board for Selected {
    fn write(bytes: &[u8]) {
        Self::UART.write(bytes);
    }

    fn power_off(_status: u8) -> ! {
        Self::UART.drain();
        Self::power_down();
        cpu::sleep()
    }

    fn prepare_sampling() {
        Self::route_pmu_interrupt();
    }

    fn evict_caches() {
        caches::evict();
    }
}

/// Where the boot code goes once there is a stack.
unsafe extern "C" fn boot() -> ! {
    Selected::prepare();
    // An emulator runs the cores in turns, and counts all of their instructions together.
    // Let the others reach their sleep now.
    for _ in 0..64 {
        // SAFETY: these only wake the other cores and give way to them.
        unsafe { core::arch::asm!("dsb sy", "sev", "yield", options(nostack)) };
    }
    // SAFETY: this runs once, and the tables map the running code and its stack to themselves.
    unsafe {
        cpu::enable_mmu(paging::build::<cpu::Tables>(Selected::DEVICES));
        kernel::start(kernel::ram().end)
    }
}
