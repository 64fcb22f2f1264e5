//! The driver that this build of the library counts with, and the flags that it is opened with.

use crate::error::*;
use barebench::Pmu;
use core::ffi::{c_char, c_int};

/// A flag for opening: the core is emulated, so its cycles must not pass for real ones.
pub const BAREBENCH_EMULATED: u32 = 1;
/// A flag for the library for RISC-V's supervisor mode: no SBI firmware answers `ecall`. Only cycles and
/// instructions are counted then, which machine mode must have allowed in `mcounteren`.
pub const BAREBENCH_NO_FIRMWARE: u32 = 2;
/// For the same library, the flags have the hart's number from this bit up.
pub const BAREBENCH_HART_SHIFT: u32 = 16;

core::cfg_select! {
    supervisor => {
        use barebench::pmu::riscv::{SbiDriver, Supervisor};

        pub(crate) type Driver = SbiDriver<Supervisor>;
        const KNOWN_FLAGS: u32 = BAREBENCH_EMULATED | BAREBENCH_NO_FIRMWARE | u32::MAX << BAREBENCH_HART_SHIFT;

        fn driver(flags: u32) -> Driver {
            let mut driver = Supervisor::driver(flags >> BAREBENCH_HART_SHIFT);
            if flags & BAREBENCH_NO_FIRMWARE != 0 {
                driver.without_firmware();
            }
            driver
        }
    }
    _ => {
        pub(crate) type Driver = barebench::pmu::Native;
        const KNOWN_FLAGS: u32 = BAREBENCH_EMULATED;

        fn driver(_flags: u32) -> Driver {
            barebench::pmu::detect()
        }
    }
}

/// The first step of opening a set or regions. Fails if `room` or `spec` is null, or if `flags` has a flag
/// that this build does not know.
#[inline(always)]
pub(crate) fn prepare<T>(room: *mut T, spec: *const c_char, flags: u32) -> Result<(), c_int> {
    // Regions mask interrupts before they have a driver, and each mode has its own register for that.
    #[cfg(supervisor)]
    barebench::pmu::riscv::assume_supervisor_mode();
    if room.is_null() || spec.is_null() || flags & !KNOWN_FLAGS != 0 {
        return Err(note(
            BAREBENCH_BAD_ARGUMENT,
            c"opening needs a place, a spec and flags that this build of the library knows",
        ));
    }
    Ok(())
}

/// Runs `open`, the step of opening that follows `prepare`, and gives its result code. It runs on the
/// library's own stack, except on a microcontroller, where opening takes little stack.
#[inline(always)]
pub(crate) fn open_with(mut open: impl FnMut() -> Result<(), c_int>) -> c_int {
    core::cfg_select! {
        own_stack => {
            let mut result = Ok(());
            crate::own_stack::run(|| result = open());
        }
        _ => { let result = open(); }
    }
    result.err().unwrap_or(BAREBENCH_OK)
}

/// # Safety
/// `place` is valid for writes. It is left as it was on an error.
#[inline(always)]
pub(crate) unsafe fn take(place: *mut Pmu<Driver>, flags: u32) -> Result<(), c_int> {
    // SAFETY: the caller's promise.
    let taken = unsafe { Pmu::take_into(place, || driver(flags), flags & BAREBENCH_EMULATED != 0) };
    taken.map_err(|_| {
        note(
            BAREBENCH_BUSY,
            c"this core's PMU is in use: close the other set first",
        )
    })
}
