//! The counters as supervisor mode reads them, and calls of the firmware.

use super::WORD;
use crate::pmu::riscv::{Counting, Firmware, SbiDriver, Stamps, cpu};
use crate::pmu::{Call, Pmu, Taken};
use core::arch::asm;

/// The running hart in supervisor mode, and the firmware below it.
#[derive(Clone, Copy)]
pub struct Supervisor(());

impl Pmu<SbiDriver<Supervisor>> {
    /// Takes the running hart's PMU in supervisor mode, through SBI's PMU extension.
    ///
    /// `hart` is the hart's number, which the firmware hands to a kernel in `a0`. This implies
    /// [`assume_supervisor_mode`](crate::pmu::riscv::assume_supervisor_mode).
    pub fn take_supervisor(hart: u32) -> Result<Self, Taken> {
        Self::new(Supervisor::driver(hart), false)
    }
}

impl Supervisor {
    #[doc(hidden)]
    pub fn driver(hart: u32) -> SbiDriver<Self> {
        cpu::assume_supervisor_mode();
        SbiDriver::new(Self(()), hart)
    }
}

/// A counter's entry in the table.
fn place(counter: u8, is_high: bool) -> usize {
    usize::from(WORD == 4 && is_high) << 5 | usize::from(counter & 31)
}

#[unsafe(naked)]
unsafe extern "C" fn read(unused: usize, place: usize) -> usize {
    table!("csrr a0, (\\bank + \\n)", "0xc00", "0xc80")
}

window!(
    ["csrr s0, cycle", "csrr s1, instret"],
    ["csrr a1, instret", "csrr a0, cycle"]
);
survives!("s", 2);

// SAFETY: every window makes the call that it is given.
unsafe impl Counting for Supervisor {
    stamps!("");

    fn low(self, counter: u8) -> usize {
        // SAFETY: `place` stays inside the table, and reading a counter has no effect.
        unsafe { read(0, place(counter, false)) }
    }

    fn high(self, counter: u8) -> usize {
        // SAFETY: `place` stays inside the table, and reading a counter has no effect.
        unsafe { read(0, place(counter, true)) }
    }
}

impl Firmware for Supervisor {
    fn can_read(self, counter: u8) -> bool {
        // SAFETY: `place` stays inside the table.
        unsafe { survives(read, place(counter, false)) == Some(true) }
    }

    fn call(self, extension: usize, function: usize, arguments: [usize; 6]) -> Result<usize, isize> {
        let [a0, a1, a2, a3, a4, a5] = arguments;
        let (error, value): (isize, usize);
        // SAFETY: SBI changes these two registers alone. Only the driver holds a `Supervisor`, and
        // none of the functions that it calls takes an address.
        unsafe {
            asm!(
                "ecall",
                inout("a0") a0 => error, inout("a1") a1 => value,
                in("a2") a2, in("a3") a3, in("a4") a4, in("a5") a5,
                in("a6") function, in("a7") extension,
                options(nostack),
            );
        }
        if error == 0 { Ok(value) } else { Err(error) }
    }
}
