//! Which counters a hart has. No register says, and an absent one either traps or stays 0.

use super::registers::{Csr, Registers};
use crate::event::CounterSet;
use crate::event::riscv::{Hart, PROGRAMMABLE};

pub(super) const MCYCLE: u8 = 0;
pub(super) const MINSTRET: u8 = 2;

/// A hart's counters, read and written at their full width.
#[derive(Clone, Copy)]
pub(super) struct Unit<R> {
    pub(super) core: R,
    /// One bit a counter.
    pub(super) counters: u32,
    /// The width of the narrowest, in bits.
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
        // The architecture promises these two, so where nothing can be tried they are believed.
        let fixed = [MCYCLE, MINSTRET].map(|counter| core.exists(Csr::count(counter)));
        if fixed.contains(&Some(false)) {
            return unit;
        }
        unit.counters = 1 << MCYCLE | 1 << MINSTRET;
        unit.has_inhibit = has(Csr::INHIBIT);
        unit.has_high_events = core.is_32_bit() && has(Csr::event_high(3));
        for counter in CounterSet(PROGRAMMABLE.into()).iter() {
            if !(has(Csr::count(counter)) && has(Csr::event(counter))) {
                continue;
            }
            let earlier = unit.exchange(counter, (0, u64::MAX));
            let (_, ones) = unit.exchange(counter, earlier);
            if ones != 0 {
                unit.counters |= 1 << counter;
                unit.width = unit.width.min(ones.trailing_ones() as u8);
            }
        }
        unit
    }

    pub(super) fn hart(self) -> Hart {
        let [vendor, architecture, implementation, _] = self.core.ids().map(|id| id as u32);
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
        }
    }

    pub(super) fn programmable(self) -> impl Iterator<Item = u8> {
        CounterSet((self.counters & PROGRAMMABLE).into()).iter()
    }

    /// On RV32 the lower half may carry between two reads, so the upper is read on both sides.
    pub(super) fn count(self, counter: u8) -> u64 {
        let read = |csr| self.core.read(csr) as u64;
        if !self.core.is_32_bit() {
            return read(Csr::count(counter));
        }
        loop {
            let high = read(Csr::count_high(counter));
            let low = read(Csr::count(counter));
            if read(Csr::count_high(counter)) == high {
                return high << 32 | low;
            }
        }
    }

    pub(super) fn event(self, counter: u8) -> u64 {
        let high = (self.has_high_events).then(|| self.core.read(Csr::event_high(counter)));
        (high.unwrap_or(0) as u64) << 32 | self.core.read(Csr::event(counter)) as u64
    }

    pub(super) fn set_event(self, counter: u8, selector: u64) {
        let high = self.has_high_events.then_some(Csr::event_high(counter));
        self.write_halves(Csr::event(counter), high, selector);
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
        let high = (self.core.is_32_bit()).then_some(Csr::count_high(counter));
        self.write_halves(Csr::count(counter), high, count);
        self.set_event(counter, event);
        earlier
    }
}
