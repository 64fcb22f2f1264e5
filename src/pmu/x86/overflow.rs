//! Overflow flags and interrupts.

use super::{RawCounters, Registers};
use crate::event::CounterSet;
use crate::event::x86::selector;
use crate::pmu::Reason;

impl<R: Registers> RawCounters<R> {
    /// The counters that have overflowed since they were reset.
    ///
    /// A PMU without global control has no flags. There, only a counter that was armed by
    /// [`interrupt_after`](Self::interrupt_after) shows its overflow.
    pub fn overflowed(&self) -> CounterSet {
        let overflowed = self
            .usable()
            .iter()
            .filter(|&counter| self.has_overflowed(counter));
        overflowed.fold(CounterSet::NONE, |set, counter| {
            set | CounterSet::only(counter)
        })
    }

    pub(super) fn has_overflowed(&self, counter: u8) -> bool {
        let place = self.layout.place(counter);
        match place.global {
            Some(global) => {
                self.registers.rdmsr(global.status) & global.bits(CounterSet::only(counter)) != 0
            }
            None => self.is_armed(counter) && self.registers.rdmsr(place.count) <= place.max() / 2,
        }
    }

    fn is_armed(&self, counter: u8) -> bool {
        let place = self.layout.place(counter);
        counter < CounterSet::UNCORE
            && self.registers.rdmsr(place.control) & place.control_bits(selector::INTERRUPT) != 0
    }

    /// Has a core counter that is already set up interrupt after this many more events.
    ///
    /// The interrupt goes to the local APIC's performance-counter entry, which is yours to route.
    ///
    /// # Errors
    /// The counter cannot be preloaded for so many events, or for none, or at all.
    pub fn interrupt_after(&self, counter: u8, events: u64) -> Result<(), Reason> {
        if counter >= CounterSet::UNCORE {
            return Err(Reason::NO_PRELOAD);
        }
        self.check(CounterSet::only(counter))?;
        let place = self.layout.place(counter);
        if !(1..=place.max() / 2 + 1).contains(&events) {
            return Err(Reason::PRELOAD_TOO_WIDE);
        }
        self.write(counter, events.wrapping_neg() & place.max())?;
        self.clear_overflow(CounterSet::only(counter));
        let interrupt = place.control_bits(selector::INTERRUPT);
        self.modify(place.control, interrupt, interrupt);
        Ok(())
    }

    /// Call this from the interrupt's handler. It calls `hook` for each armed counter that has
    /// overflowed, and arms it again for the number of events that `hook` gives, or else disarms
    /// it. It gives those counters: if there are none, the interrupt was not theirs.
    ///
    /// Intel's APIC masks its entry on each overflow. Unmask it afterwards.
    ///
    /// # Errors
    /// As for [`interrupt_after`](Self::interrupt_after). That counter is disarmed, and the others
    /// are still served.
    pub fn on_overflow(
        &self,
        mut hook: impl FnMut(u8) -> Option<u64>,
    ) -> Result<CounterSet, Reason> {
        let (mut served, mut outcome) = (CounterSet::NONE, Ok(()));
        for counter in self
            .overflowed()
            .iter()
            .filter(|&counter| self.is_armed(counter))
        {
            served = served | CounterSet::only(counter);
            let place = self.layout.place(counter);
            self.modify(place.control, place.control_bits(selector::INTERRUPT), 0);
            self.clear_overflow(CounterSet::only(counter));
            if let Some(events) = hook(counter) {
                outcome = outcome.and(self.interrupt_after(counter, events));
            }
        }
        outcome.map(|()| served)
    }
}
