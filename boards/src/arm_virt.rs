//! QEMU's `virt` machine, which is the same in 32 and 64 bits.

use crate::pl011::Pl011;
use crate::{Board, board};
use barebench_runtime::arch;
use barebench_runtime::kernel::Register;

const SECURE_GPIO: usize = 0x090b_0000;
const PSCI_SYSTEM_OFF: usize = 0x8400_0008;

// SAFETY: the machine's first UART is there.
const UART: Pl011 = unsafe { Pl011::at(0x0900_0000) };

struct ArmVirt;

board!(ArmVirt);

impl Board for ArmVirt {
    #[cfg(feature = "sampling")]
    fn prepare_sampling() {
        crate::gic::route_pmu();
    }

    fn set_up() {
        UART.set_up(24_000_000);
    }

    fn write(bytes: &[u8]) {
        UART.write(bytes);
    }

    /// Powers off through PSCI. QEMU stands in for the firmware one level above the highest that it emulates.
    fn power_off(_status: u8) -> ! {
        UART.drain();
        match arch::highest_level() {
            // SAFETY: the call does not return.
            1 => _ = unsafe { arch::call_hypervisor([PSCI_SYSTEM_OFF, 0, 0, 0]) },
            // SAFETY: the call does not return.
            2 => unsafe { arch::call_monitor(PSCI_SYSTEM_OFF) },
            _ => {
                // SAFETY: with EL3 there is a PL061 here, whose pin 0 is the power switch.
                let (direction, pin) = unsafe {
                    (
                        Register::at(SECURE_GPIO + 0x400),
                        Register::at(SECURE_GPIO + 4),
                    )
                };
                direction.write(1);
                pin.write(0);
                pin.write(1);
            }
        }
        arch::sleep()
    }
}
