//! The driver that an image counts with.

use barebench::Pmu;
use barebench::pmu::{self, Taken};

core::cfg_select! {
    supervisor => {
        pub(crate) type Driver = pmu::riscv::SbiDriver<pmu::riscv::Supervisor>;

        pub(crate) fn take(emulated: bool) -> Result<Pmu<Driver>, Taken> {
            // Only one hart runs, so its number does not matter.
            Pmu::new(pmu::riscv::Supervisor::driver(0), emulated)
        }
    }
    _ => {
        pub(crate) type Driver = pmu::Native;

        pub(crate) fn take(emulated: bool) -> Result<Pmu<Driver>, Taken> {
            if emulated {
                Pmu::take_emulated()
            } else {
                Pmu::take()
            }
        }
    }
}
