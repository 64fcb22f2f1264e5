//! The counters of the Data Watchpoint and Trace unit. Its comparators are a debugger's.

use super::registers::{CPUID, DEMCR, DWT_CTRL, DWT_LAR, DWT_LSR, Register, Registers, Switch};
use bit_field::BitField;

const TRCENA: u32 = 1 << 24;
const CYCCNTENA: u32 = 1;
/// The enables of CPICNT, EXCCNT, SLEEPCNT, LSUCNT and FOLDCNT.
const EVENT_ENABLES: u32 = 0b11111 << 17;
/// A value of POSTPRESET, which is idle while nothing is sampled, that marks this core's DWT as ours.
const MARK: u32 = 0b1011 << 1;
const POSTPRESET: u32 = 0b1111 << 1;
const NOPRFCNT: u32 = 1 << 24;
const NOCYCCNT: u32 = 1 << 25;
const LOCKED: u32 = 0b11;
const KEY: u32 = 0xc5ac_ce55;

const CYCCNT: Register = DWT_CTRL.plus(1);

/// The five 8-bit counters.
pub(super) type ByteCounts = [u32; 5];

/// A DWT that has a cycle counter.
#[derive(Clone, Copy)]
pub(super) struct Dwt {
    pub(super) has_events: bool,
}

#[derive(Default)]
pub(super) struct Saved {
    demcr: u32,
    control: u32,
    cycles: u32,
    counts: ByteCounts,
    was_locked: bool,
}

/// Whether the core is ARMv6-M or ARMv8-M Baseline, which have no counters. Their DWT may be a debugger's
/// alone.
pub(super) fn is_baseline(core: impl Registers) -> bool {
    core.read(CPUID).get_bits(16..20) == 0xc
}

/// Whether the core is a Cortex-M3 or M4, the only ones for which Arm says how to work out instructions from
/// the counters.
pub(super) fn has_formula(core: impl Registers) -> bool {
    matches!(core.read(CPUID).get_bits(4..16), 0xc23 | 0xc24)
}

/// Stops CYCCNT ahead of a window, and gives its value.
pub(super) fn hold(core: impl Registers) -> u32 {
    core.write(DWT_CTRL, MARK);
    core.read(CYCCNT)
}

/// Gives CYCCNT's value after a window, and lets it run on: firmware waits on it and tells the time
/// by it, so it is never zeroed either.
pub(super) fn release(core: impl Registers) -> u32 {
    let cycles = core.read(CYCCNT);
    core.write(DWT_CTRL, MARK | CYCCNTENA);
    cycles
}

impl Dwt {
    /// What the DWT claims to have. An absent one claims everything, so try it before trusting it.
    pub(super) fn claimed(core: impl Registers) -> Option<Self> {
        if is_baseline(core) {
            return None;
        }
        let demcr = core.read(DEMCR);
        core.write(DEMCR, demcr | TRCENA);
        core.barrier();
        let control = core.read(DWT_CTRL);
        core.write(DEMCR, demcr);
        let has_events = control & NOPRFCNT == 0;
        (control & NOCYCCNT == 0).then_some(Self { has_events })
    }

    pub(super) fn switch(self) -> Switch {
        Switch {
            register: DWT_CTRL.0,
            on: MARK | CYCCNTENA | if self.has_events { EVENT_ENABLES } else { 0 },
            off: MARK,
        }
    }

    /// Whether the running core's DWT is as [`save`](Self::save) left it.
    pub(super) fn is_ours(self, core: impl Registers) -> bool {
        core.read(DEMCR) & TRCENA != 0 && core.read(DWT_CTRL) & POSTPRESET == MARK
    }

    /// Swaps the 8-bit counters' values with `counts`.
    pub(super) fn exchange(self, core: impl Registers, counts: &mut ByteCounts) {
        let present = if self.has_events { counts.len() } else { 0 };
        for (place, count) in counts.iter_mut().enumerate().take(present) {
            let register = CYCCNT.plus(1 + place);
            core.write(register, core::mem::replace(count, core.read(register)));
        }
    }

    /// Leaves CYCCNT running, and the others stopped and at 0.
    pub(super) fn save(self, core: impl Registers, saved: &mut Saved) {
        saved.demcr = core.read(DEMCR);
        core.write(DEMCR, saved.demcr | TRCENA);
        core.barrier();
        // A Cortex-M7 drops writes until it gets the key.
        saved.was_locked = core.read(DWT_LSR) & LOCKED == LOCKED;
        if saved.was_locked {
            core.write(DWT_LAR, KEY);
        }
        saved.control = core.read(DWT_CTRL);
        saved.cycles = release(core);
        self.exchange(core, &mut saved.counts);
    }

    pub(super) fn restore(self, core: impl Registers, saved: &Saved) {
        // The counts come second, because an 8-bit counter is zeroed as it is enabled.
        core.write(DWT_CTRL, saved.control);
        self.exchange(core, &mut { saved.counts });
        if saved.control & CYCCNTENA == 0 {
            core.write(CYCCNT, saved.cycles);
        }
        if saved.was_locked {
            core.write(DWT_LAR, 0);
        }
        core.write(DEMCR, saved.demcr);
    }
}
