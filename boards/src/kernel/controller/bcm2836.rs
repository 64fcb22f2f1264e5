//! The first core's own controller on a Raspberry Pi 2 or 3. A number is a bit of its register of sources.

pub(crate) use super::arm_timer::arm_timer;
use barebench_runtime::arch;
use barebench_runtime::kernel::Register;
use barebench_runtime::traps::{Lack, SecondCore};

/// The interrupt of the first of the core's four mailboxes.
pub(crate) const SOFTWARE: u32 = 4;
/// The interrupt of the virtual timer, the last of the core's four timers.
pub(crate) const TIMER: u32 = 3;
const MAILBOXES: core::ops::Range<u32> = SOFTWARE..SOFTWARE + 4;

const fn local(offset: u32) -> Register {
    // SAFETY: the offsets below are those of the registers that they name.
    unsafe { Register::at(0x4000_0000 + offset as usize) }
}

const TIMERS_ENABLED: Register = local(0x40);
const MAILBOXES_ENABLED: Register = local(0x50);
const SOURCES: Register = local(0x60);
const SET_MAILBOX: u32 = 0x80;
const CLEAR_MAILBOX: u32 = 0xc0;

pub(crate) fn check() -> Result<(), Lack> {
    Ok(())
}

pub(crate) fn enable(number: u32) {
    if number <= TIMER {
        TIMERS_ENABLED.write(TIMERS_ENABLED.read() | 1 << number);
    } else if MAILBOXES.contains(&number) {
        MAILBOXES_ENABLED.write(MAILBOXES_ENABLED.read() | 1 << (number - SOFTWARE));
    }
}

#[inline]
pub(crate) fn raise(number: u32) {
    if MAILBOXES.contains(&number) {
        local(SET_MAILBOX + 4 * (number - SOFTWARE)).write(1);
    }
    arch::barrier();
}

#[inline]
pub(crate) fn claim_and_end(_: usize) -> Option<u32> {
    let number = core::num::NonZero::new(SOURCES.read())?.trailing_zeros();
    if number == TIMER {
        super::arm_timer::stop();
    } else if MAILBOXES.contains(&number) {
        local(CLEAR_MAILBOX + 4 * (number - SOFTWARE)).write(u32::MAX);
    }
    Some(number)
}

pub(crate) fn start_second_core(_: *const SecondCore) -> Result<(), Lack> {
    Err("it needs another board, as a Pi's other cores are put to sleep for good")
}
