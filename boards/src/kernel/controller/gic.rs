//! QEMU's `virt` machine: a GIC of version 2, and PSCI.

pub(crate) use super::arm_timer::arm_timer;
use barebench_runtime::arch;
use barebench_runtime::kernel::Register;
use barebench_runtime::traps::{Lack, SecondCore, cpu};

pub(crate) const SOFTWARE: u32 = 0;
pub(crate) const TIMER: u32 = 27;
const FIRST_PRIVATE: u32 = 16;
const FIRST_SHARED: u32 = 32;
const FIRST_SPURIOUS: u32 = 1020;

const fn distributor(offset: u32) -> Register {
    // SAFETY: the machine's distributor is there.
    unsafe { Register::at(0x0800_0000 + offset as usize) }
}

const fn interface(offset: u32) -> Register {
    // SAFETY: the running core's interface is there.
    unsafe { Register::at(0x0801_0000 + offset as usize) }
}

const CONTROL: u32 = 0;
const TYPE: u32 = 4;
const SET_ENABLE: u32 = 0x100;
const SET_PENDING: u32 = 0x200;
const TARGETS: u32 = 0x800;
const SOFTWARE_GENERATED: u32 = 0xf00;
const PRIORITY_MASK: u32 = 4;
const ACKNOWLEDGE: u32 = 0xc;
const END: u32 = 0x10;

pub(crate) fn check() -> Result<(), Lack> {
    /// The field that gives the width of an interrupt's number, which version 2 lacks.
    const ID_BITS: u32 = 0x1f << 19;
    if distributor(TYPE).read() & ID_BITS == 0 { Ok(()) } else { Err("it needs a GIC of version 2") }
}

pub(crate) fn enable(number: u32) {
    assert!(number < FIRST_SPURIOUS, "a GIC has no interrupt {number}");
    if number >= FIRST_SHARED {
        let targets = distributor(TARGETS + number / 4 * 4);
        targets.write(targets.read() | 1 << (number % 4 * 8));
    }
    distributor(SET_ENABLE + number / 32 * 4).write(1 << (number % 32));
    distributor(CONTROL).write(1);
    interface(PRIORITY_MASK).write(0xff);
    interface(CONTROL).write(1);
}

#[inline]
pub(crate) fn raise(number: u32) {
    const TO_THIS_CORE: u32 = 2 << 24;
    match number {
        ..FIRST_PRIVATE => distributor(SOFTWARE_GENERATED).write(TO_THIS_CORE | number),
        FIRST_PRIVATE..FIRST_SPURIOUS => distributor(SET_PENDING + number / 32 * 4).write(1 << (number % 32)),
        FIRST_SPURIOUS.. => {}
    }
    arch::barrier();
}

#[inline]
pub(crate) fn claim_and_end(_: usize) -> Option<u32> {
    let acknowledged = interface(ACKNOWLEDGE).read();
    let number = acknowledged & 0x3ff;
    if number == TIMER {
        super::arm_timer::stop();
    }
    interface(END).write(acknowledged);
    (number < FIRST_SPURIOUS).then_some(number)
}

pub(crate) fn start_second_core(plan: *const SecondCore) -> Result<(), Lack> {
    const CPU_ON: usize = if usize::BITS == 64 { 0xc400_0003 } else { 0x8400_0003 };
    if arch::highest_level() != 1 {
        return Err("it needs a machine without EL2 and EL3");
    }
    // The new core reads its plan with its caches off.
    arch::evict_caches();
    let entry = (cpu::second_core as *const ()).addr();
    // SAFETY: the core starts in code that is made for it.
    match unsafe { arch::call_hypervisor([CPU_ON, 1, entry, plan.expose_provenance()]) } {
        0 => Ok(()),
        _ => Err(super::ONE_CORE),
    }
}
