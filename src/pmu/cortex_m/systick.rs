//! SysTick as a cycle counter: 24 bits, counting down on the core's clock.

use super::registers::{CPUID, ICTR, NVIC_ICER, NVIC_ISER};
use super::registers::{ICSR, Registers, SHPR3, SYST_CSR, SYST_CVR, SYST_RVR, Switch};
use crate::pmu::Reason;
use bit_field::BitField;

pub(super) const ENABLE: u32 = 1;
const TICKINT: u32 = 1 << 1;
pub(super) const CORE_CLOCK: u32 = 1 << 2;
pub(super) const COUNTFLAG: u32 = 1 << 16;
const PENDSTCLR: u32 = 1 << 25;
pub(super) const PENDSTSET: u32 = 1 << 26;
const BITS: u32 = 24;
pub(super) const PERIOD: u64 = 1 << BITS;
const RELOAD: u32 = PERIOD as u32 - 1;
/// A handler that comes this many ticks late was masked, and nothing tells for how many periods.
const LATE: u32 = 1 << 10;
/// The priority that marks this core's timer as ours, where there is no handler to need one.
const MARK: u32 = 0x8000_0000;
const PRIORITY: u32 = 0xff00_0000;

#[derive(Default)]
pub(super) struct Saved {
    control: u32,
    reload: u32,
    priorities: u32,
    pending: u32,
}

pub(super) fn switch(core: impl Registers) -> Switch {
    let off = CORE_CLOCK | if core.has_handler() { TICKINT } else { 0 };
    Switch {
        register: SYST_CSR.0,
        on: off | ENABLE,
        off,
    }
}

#[inline(always)]
pub(super) fn since_the_wrap(core: impl Registers) -> u32 {
    core.read(SYST_CVR).wrapping_neg() & RELOAD
}

fn priority(core: impl Registers) -> u32 {
    if core.has_handler() { 0 } else { MARK }
}

/// Whether the running core's timer is as [`save`] left it.
pub(super) fn is_ours(core: impl Registers) -> bool {
    core.read(SYST_RVR) == RELOAD && core.read(SHPR3) & PRIORITY == priority(core)
}

/// Whether the firmware takes a periodic interrupt from the timer.
pub(super) fn is_a_tick(core: impl Registers) -> bool {
    core.read(SYST_CSR) & (ENABLE | TICKINT) == ENABLE | TICKINT
}

/// Leaves the timer stopped and at 0. Its handler has the highest priority.
pub(super) fn save(core: impl Registers, saved: &mut Saved) {
    saved.control = core.read(SYST_CSR) & !COUNTFLAG;
    core.write(SYST_CSR, switch(core).off);
    saved.pending = core.read(ICSR) & PENDSTSET;
    saved.reload = core.read(SYST_RVR);
    saved.priorities = core.read(SHPR3);
    core.write(SHPR3, saved.priorities & !PRIORITY | priority(core));
    core.write(SYST_RVR, RELOAD);
    _ = take(core, ENABLE);
}

/// Puts back what [`save`] found. The current value cannot be written, so a running timer starts its period
/// again.
pub(super) fn restore(core: impl Registers, saved: &Saved) {
    core.write(SYST_RVR, saved.reload);
    core.write(SYST_CVR, 0);
    core.write(SHPR3, saved.priorities);
    core.write(SYST_CSR, saved.control);
    core.write(ICSR, saved.pending);
}

/// The ticks of the window that has just closed, and the calls of the handler among them. Leaves
/// the timer at 0. `seen` is the control register just before it was switched off.
pub(super) fn take(core: impl Registers, seen: u32) -> Result<(u64, u32), Reason> {
    core.barrier();
    let flagged = (seen | core.read(SYST_CSR)) & COUNTFLAG != 0;
    let waiting = core.read(ICSR) & PENDSTSET != 0;
    let rest = since_the_wrap(core);
    core.write(ICSR, PENDSTCLR);
    core.write(SYST_CVR, 0);
    let wraps = core.take_wraps();
    if seen & ENABLE == 0 || core.read(SYST_RVR) != RELOAD {
        Err(Reason::REPROGRAMMED)
    } else if waiting || wraps.delays >= LATE || (flagged && wraps.served == 0) {
        Err(Reason::CORTEX_M_LOST_WRAP)
    } else if wraps.served >> 29 != 0 {
        Err(Reason::OVERFLOW)
    } else {
        let ticks = u64::from(wraps.served) << BITS | u64::from(rest);
        Ok((ticks, wraps.counted))
    }
}

/// Runs `action` with every device's interrupt disabled. PRIMASK would hold SysTick back too, and
/// BASEPRI cannot mask priority 0, which every interrupt has from reset.
pub(super) fn without_other_interrupts(core: impl Registers, action: impl FnOnce()) {
    // The parts of ARMv6-M have 32 interrupts, and no register that says so.
    let words = match core.read(CPUID).get_bits(4..16) {
        0xc20 | 0xc21 | 0xc60 => 1,
        _ => (core.read(ICTR) & 15) as usize + 1,
    };
    let mut enabled = [0; 16];
    for (word, enabled) in enabled.iter_mut().enumerate().take(words) {
        *enabled = core.read(NVIC_ISER.plus(word));
        core.write(NVIC_ICER.plus(word), *enabled);
    }
    core.barrier();
    action();
    for (word, &enabled) in enabled.iter().enumerate().take(words) {
        core.write(NVIC_ISER.plus(word), enabled);
    }
}
