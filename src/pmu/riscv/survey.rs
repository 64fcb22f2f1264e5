//! Which counters a hart has. No register says, and an absent one either traps or stays 0.

use super::registers::{Csr, Registers};
use super::tally::{self, MCYCLE, MINSTRET, each};
use crate::event::CounterSet;
use crate::event::riscv::{Access, Hart, PROGRAMMABLE};

/// The low bits that stay clear in trying a counter that cannot be stopped, so that it does not
/// wrap before it is read back.
const ROOM_TO_RUN: u32 = 12;

/// A hart's counters, read and written at their full width.
#[derive(Clone, Copy)]
pub(super) struct Unit<R> {
    pub(super) core: R,
    /// One bit a counter.
    pub(super) counters: u32,
    /// The counters whose selector cannot be changed. They may run from reset, and are only ever read.
    pub(super) hardwired: u32,
    /// The width of the narrowest counter, in bits.
    pub(super) width: u8,
    pub(super) has_inhibit: bool,
    has_high_events: bool,
    pub(super) is_nameless_qemu: bool,
}

impl<R: Registers> Unit<R> {
    /// A hart of which nothing is known yet.
    pub(super) fn unknown(core: R) -> Self {
        Self {
            core,
            counters: 0,
            hardwired: 0,
            width: 64,
            has_inhibit: false,
            has_high_events: false,
            is_nameless_qemu: false,
        }
    }

    /// Tries each counter, and leaves it as it was.
    pub(super) fn survey(core: R) -> Self {
        let mut unit = Self::unknown(core);
        let has = |csr| core.exists(csr) == Some(true);
        // The architecture promises `mcycle` and `minstret`, so they are taken to exist where they cannot be
        // tried.
        let fixed = [MCYCLE, MINSTRET].map(|counter| core.exists(Csr::count(counter)));
        if fixed.contains(&Some(false)) {
            return unit;
        }
        unit.counters = 1 << MCYCLE | 1 << MINSTRET;
        unit.has_inhibit = has(Csr::INHIBIT);
        unit.has_high_events = core.is_32_bit() && has(Csr::event_high(3));
        for counter in each(PROGRAMMABLE) {
            if !(has(Csr::count(counter)) && has(Csr::event(counter))) {
                continue;
            }
            let earlier = unit.exchange(counter, (0, u64::MAX << ROOM_TO_RUN));
            let is_hardwired = unit.event(counter) != 0;
            if !is_hardwired {
                unit.exchange(counter, (0, u64::MAX));
            }
            let (_, kept) = unit.exchange(counter, earlier);
            if kept != 0 {
                unit.counters |= 1 << counter;
                unit.hardwired |= u32::from(is_hardwired) << counter;
                unit.width = unit.width.min(kept.ilog2() as u8 + 1);
            }
        }
        unit
    }

    pub(super) fn hart(self) -> Hart {
        let ids = self.core.ids();
        let [vendor, architecture, implementation, _] = ids.map(|id| id as u32);
        let architecture = architecture | u32::from(ids[1].cast_signed() < 0) << 31;
        let is_narrow = self.core.is_32_bit() && !self.has_high_events;
        Hart {
            vendor,
            architecture: if self.is_nameless_qemu {
                Hart::QEMU
            } else {
                architecture
            },
            implementation,
            // The top byte holds Sscofpmf's filters and overflow flag.
            selector_bits: if is_narrow { 32 } else { 56 },
            access: Access::Machine,
        }
    }

    /// The counters whose event the driver chooses.
    pub(super) fn programmable(self) -> u32 {
        self.counters & PROGRAMMABLE & !self.hardwired
    }

    pub(super) fn count(self, counter: u8) -> u64 {
        tally::count(self.core, counter)
    }

    pub(super) fn event(self, counter: u8) -> u64 {
        let high = (self.has_high_events).then(|| self.core.read(Csr::event_high(counter)));
        (high.unwrap_or(0) as u64) << 32 | self.core.read(Csr::event(counter)) as u64
    }

    pub(super) fn set_event(self, counter: u8, selector: u64) {
        let high = self.has_high_events.then_some(Csr::event_high(counter));
        self.write_halves(Csr::event(counter), high, selector);
    }

    pub(super) fn set_count(self, counter: u8, count: u64) {
        let high = (self.core.is_32_bit()).then_some(Csr::count_high(counter));
        self.write_halves(Csr::count(counter), high, count);
    }

    fn write_halves(self, low: Csr, high: Option<Csr>, value: u64) {
        if let Some(high) = high {
            self.core.write(high, (value >> 32) as usize);
        }
        let kept = if self.core.is_32_bit() { 32 } else { 64 };
        self.core
            .write(low, (value & CounterSet::first(kept).0) as usize);
    }

    /// Swaps a programmable counter's event and count. It has no event while its count changes.
    pub(super) fn exchange(self, counter: u8, (event, count): (u64, u64)) -> (u64, u64) {
        let earlier = (self.event(counter), self.count(counter));
        self.set_event(counter, 0);
        self.set_count(counter, count);
        self.set_event(counter, event);
        earlier
    }
}
