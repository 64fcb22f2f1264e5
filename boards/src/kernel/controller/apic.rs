//! A PC's local APIC. An interrupt's number is its vector.

use barebench_runtime::arch::LOCAL_APIC;
use barebench_runtime::kernel::Register;
use barebench_runtime::traps::{Lack, SecondCore, cpu};

pub(crate) const SOFTWARE: u32 = 32;
pub(crate) const TIMER: u32 = 33;
const SPURIOUS: u32 = 255;

const fn apic(offset: usize) -> Register {
    // SAFETY: the offsets below are those of the registers that they name.
    unsafe { Register::at(LOCAL_APIC as usize + offset) }
}

const END: Register = apic(0xb0);
const CONTROL: Register = apic(0xf0);
const COMMAND: Register = apic(0x300);
const DESTINATION: Register = apic(0x310);
const TIMER_VECTOR: Register = apic(0x320);
const TIMER_COUNT: Register = apic(0x380);
const TIMER_DIVIDER: Register = apic(0x3e0);
const ENABLED: u32 = 1 << 8;

pub(crate) fn check() -> Result<(), Lack> {
    const X2APIC: u64 = 1 << 10;
    // SAFETY: every x86-64 core has this register.
    let base = unsafe { x86_64::registers::model_specific::Msr::new(0x1b).read() };
    if base & X2APIC == 0 { Ok(()) } else { Err("it needs firmware that leaves x2APIC off") }
}

pub(crate) fn enable(number: u32) {
    const BY_ONE: u32 = 0b1011;
    assert!((SOFTWARE..SPURIOUS).contains(&number), "x86 has no interrupt {number}: give a vector from 32 to 254");
    CONTROL.write(ENABLED | SPURIOUS);
    TIMER_DIVIDER.write(BY_ONE);
    TIMER_VECTOR.write(TIMER);
}

#[inline]
pub(crate) fn raise(number: u32) {
    const TO_THIS_CORE: u32 = 1 << 18;
    COMMAND.write(TO_THIS_CORE | number & 0xff);
}

#[inline]
pub(crate) fn arm_timer(ticks: u32) {
    // A count of 0 stops the timer.
    TIMER_COUNT.write(ticks.max(1));
}

#[inline]
pub(crate) fn claim_and_end(vector: usize) -> Option<u32> {
    if vector == SPURIOUS as usize {
        return None;
    }
    END.write(0);
    Some(vector as u32)
}

pub(crate) fn start_second_core(plan: *const SecondCore) -> Result<(), Lack> {
    const INIT: u32 = 0x4500;
    const START_UP: u32 = 0x4600 | (cpu::START_UP_PAGE >> 12) as u32;
    check()?;
    cpu::prepare_start_up(plan)?;
    CONTROL.write(ENABLED | SPURIOUS);
    DESTINATION.write(1 << 24);
    for command in [INIT, START_UP, START_UP] {
        COMMAND.write(command);
        for _ in 0..10_000 {
            cpu::give_way();
        }
    }
    Ok(())
}
