//! Programming, running and reading counters. They are reached through PMSELR, the only way that
//! ARMv7 has.

use super::registers::Register::{self, *};
use super::registers::{Registers, pmcr};
use super::unit::Unit;
use crate::event::arm::CYCLE_COUNTER;
use crate::pmu::Reason;

impl Register {
    /// Where a selected counter's count is.
    #[inline(always)]
    pub(super) fn count_of(counter: u8) -> Self {
        match counter {
            CYCLE_COUNTER => Pmccntr,
            _ => Pmxevcntr,
        }
    }
}

impl<R: Registers> Unit<R> {
    /// Points PMXEVTYPER and PMXEVCNTR at the counter. False if it has no event type, which is so
    /// of PMUv1's cycle counter.
    #[inline(always)]
    pub(super) fn select(self, counter: u8) -> bool {
        let selectable = counter != CYCLE_COUNTER || self.has_filters();
        if selectable {
            self.core.write(Pmselr, counter.into());
            self.core.isb();
        }
        selectable
    }

    #[inline(always)]
    pub(super) fn set_type(self, counter: u8, event_type: usize) {
        if self.select(counter) {
            self.core.write(Pmxevtyper, event_type);
        }
    }

    /// The count of the selected counter.
    #[inline(always)]
    pub(super) fn count(self, counter: u8) -> usize {
        self.core.read(Register::count_of(counter))
    }

    /// The bits of PMCR that make overflow wait for the top of a long counter.
    #[inline(always)]
    pub(super) fn widths(self) -> usize {
        let cycles = if self.core.is_aarch64() {
            pmcr::LONG_CYCLES
        } else {
            0
        };
        cycles
            | if self.has_long_events() {
                pmcr::LONG_EVENTS
            } else {
                0
            }
    }

    /// The value at which the cycle counter starts. With 64 bits that is halfway, so that a reset of the
    /// counter shows.
    #[inline(always)]
    fn cycles_origin(self) -> usize {
        if self.core.is_aarch64() {
            1 << (usize::BITS - 1)
        } else {
            self.untrusted_bit()
        }
    }

    /// Gives a stopped event counter a value that is not 0.
    #[inline(always)]
    pub(super) fn plant(self, counter: u8) {
        self.select(counter);
        self.core.write(Pmxevcntr, 1);
    }

    #[inline(always)]
    pub(super) fn is_planted(self, counter: u8) -> bool {
        self.select(counter);
        self.count(counter) != 0
    }

    /// Sets an event counter this far below its top, and gives the bits that it then has.
    pub(super) fn preload(self, counter: u8, below_top: u32) -> Option<u8> {
        (counter != CYCLE_COUNTER && self.select(counter)).then_some(())?;
        let top = if self.has_long_events() {
            usize::MAX
        } else {
            u32::MAX as usize
        };
        self.core.write(Pmxevcntr, top - below_top as usize);
        Some(self.count(counter).checked_ilog2()? as u8 + 1)
    }

    /// Zeroes all counters and their flags, and sets every bit of PMCR that counting relies on.
    #[inline(always)]
    pub(super) fn zero(self) {
        self.core.write(
            Pmcr,
            pmcr::ENABLE | pmcr::ZERO_EVENTS | pmcr::ZERO_CYCLES | self.widths(),
        );
        self.core.write(Pmccntr, self.cycles_origin());
        self.core.write(Pmovsr, self.counters as usize);
        self.core.isb();
    }

    /// Whether the counter still has its event type, and PMCR is as `zero` left it. Selects it.
    #[inline(always)]
    pub(super) fn is_intact(self, counter: u8, event_type: usize) -> bool {
        const RELIED_ON: usize = pmcr::ENABLE | pmcr::DIVIDE_CYCLES | pmcr::PROHIBIT_CYCLES;
        // The cycle counter has a filter alone, and a core may show any number beside it.
        let kept = if counter == CYCLE_COUNTER {
            !0xffff
        } else {
            !0
        };
        let retyped = if self.select(counter) {
            (self.core.read(Pmxevtyper) ^ event_type) & kept
        } else {
            0
        };
        let changed = (self.core.read(Pmcr) & RELIED_ON) ^ pmcr::ENABLE;
        retyped | changed == 0
    }

    /// The count, and what spoils it.
    #[inline(always)]
    pub(super) fn read(self, counter: u8, event_type: usize) -> (usize, Option<Reason>) {
        if !self.is_intact(counter, event_type) {
            return (0, Some(Reason::REPROGRAMMED));
        }
        let (count, reason) = self.count_or_overflow(counter);
        match counter {
            CYCLE_COUNTER if self.core.is_aarch64() && count < self.cycles_origin() => {
                (0, reason.or(Some(Reason::REPROGRAMMED)))
            }
            CYCLE_COUNTER => (count ^ self.cycles_origin(), reason),
            _ => (count, reason),
        }
    }

    /// The count of the selected counter, and whether it may have wrapped.
    #[inline(always)]
    pub(super) fn count_or_overflow(self, counter: u8) -> (usize, Option<Reason>) {
        // The count comes before the flag: QEMU raises the flag only when the count is read.
        let count = self.count(counter);
        let is_short = counter != CYCLE_COUNTER && !self.has_long_events();
        let wrapped = self.core.read(Pmovsr) >> counter & 1 != 0
            || (is_short && count & self.untrusted_bit() != 0);
        (count, wrapped.then_some(Reason::OVERFLOW))
    }
}
