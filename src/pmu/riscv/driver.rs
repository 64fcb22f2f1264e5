//! The driver for machine mode.
//!
//! Counters run freely and a count is the difference of two reads, because `mcountinhibit` is
//! optional and QEMU's does not hold a count. So `mcycle` and `minstret` are never written.

use super::registers::{Csr, Registers, Stamps};
use super::survey::Unit;
use super::tally::{Tally, each};
use crate::event::riscv::{Design, Event};
use crate::event::{self, CounterSet, Identity};
use crate::plan::Slot;
use crate::pmu::native::cpu;
use crate::pmu::{
    Backend, Call, Class, Health, IntoEvent, Label, Reason, Resolved, Sealed, health,
};
use core::hint::black_box;

/// The driver of a RISC-V hart's counters, in machine mode.
pub struct Driver<R> {
    unit: Unit<R>,
    tally: Tally,
    /// Each programmable counter's event and count before `save`. In [`Saved`] they would be copied
    /// from frame to frame.
    earlier: [[u64; 2]; 32],
    emulated: bool,
    /// The hart is emulated, and its `minstret` follows a clock that does not count instructions.
    keeps_time_only: bool,
}

#[doc(hidden)]
pub struct Saved {
    inhibited: usize,
}

impl<R: Registers> Driver<R> {
    /// Touches nothing. The counters are found by the self-test, once the hart is ours.
    #[doc(hidden)]
    pub fn new(core: R) -> Self {
        Self {
            unit: Unit::unknown(core),
            tally: Tally::NEW,
            earlier: const { [[0; 2]; 32] },
            emulated: false,
            keeps_time_only: false,
        }
    }

    fn admit(&self, event: Event) -> Result<Event, Reason> {
        let (unit, hart) = (self.unit, self.unit.hart());
        if unit.counters == 0 {
            return Err(Reason::RISCV_NO_COUNTERS);
        }
        let event = hart.adapt(event).ok_or(Reason::NOT_IMPLEMENTED)?;
        match event.selector() {
            None | Some(2) if self.keeps_time_only && event != Event::CYCLES => {
                Err(Reason::NO_ICOUNT)
            }
            // Ibex's counters mean the same in every release, but what their selectors read does not.
            Some(selector) if hart.design() != Design::Ibex => {
                let wired = each(unit.hardwired).filter(|&counter| unit.event(counter) == selector);
                let able = wired.fold(unit.programmable(), |set, counter| set | 1 << counter);
                Ok(event.within(CounterSet(able.into())))
            }
            _ => Ok(event),
        }
    }

    /// The counter that has this event. QEMU counts an event on one counter only, so one serves
    /// all who ask for it.
    fn holder(&self, selector: u64, slot: Slot) -> Option<u8> {
        if CounterSet(self.unit.hardwired.into()).contains(slot.counter) {
            return Some(slot.counter);
        }
        each(self.tally.selected).find(|&counter| self.unit.event(counter) == selector)
    }

    /// Whether two counters take the same event and only the first counts it, as in QEMU.
    fn counts_an_event_once(&mut self) -> bool {
        const CYCLES: u64 = 1;
        let mut programmable = each(self.unit.programmable());
        let (Some(first), Some(second)) = (programmable.next(), programmable.next()) else {
            return false;
        };
        let saved = self.save();
        let unit = self.unit;
        let before = [first, second].map(|counter| {
            unit.exchange(counter, (CYCLES, 0));
            (counter, unit.count(counter))
        });
        unit.core.window(Call::known_loop(100));
        let counted = before.map(|(counter, count)| unit.count(counter) != count);
        let taken = unit.event(second) == CYCLES;
        self.restore(&saved);
        taken && counted == [true, false]
    }

    #[inline(never)]
    fn end(&mut self, stamps: [Stamps; 2]) {
        self.tally.end(self.unit.core, stamps);
        if self.unit.has_inhibit {
            self.tally.disturbed |= self.unit.core.read(Csr::INHIBIT) as u32;
        }
    }
}

impl<R> Sealed for Driver<R> {}

impl<R: Registers> Backend for Driver<R> {
    type Event = Event;
    type Saved = Saved;
    type Window = Stamps;
    type Findings = Health;

    const MAY_BE_COARSE: bool = false;

    fn identity(&self) -> Identity {
        self.unit.hart().into()
    }

    fn core(&self) -> Option<u32> {
        Some(self.unit.core.ids()[3] as u32)
    }

    fn counters(&self) -> CounterSet {
        CounterSet(self.unit.counters.into())
    }

    fn width(&self) -> u8 {
        self.unit.width
    }

    fn resolve(&self, asked: event::Event) -> Result<Resolved<Event>, Reason> {
        super::resolve(self.unit.hart(), asked, |event| self.admit(event))
    }

    fn class(&self, event: &Event) -> Class {
        match *event {
            Event::CYCLES => Class::Time,
            Event::INSTRUCTIONS => Class::Instructions,
            _ => Class::Other,
        }
    }

    fn save(&mut self) -> Saved {
        for counter in each(self.unit.programmable()) {
            self.earlier[usize::from(counter) % 32] = self.unit.exchange(counter, (0, 0)).into();
        }
        self.tally.selected = 0;
        let mut inhibited = 0;
        if self.unit.has_inhibit {
            inhibited = self.unit.core.read(Csr::INHIBIT);
            self.unit.core.write(Csr::INHIBIT, 0);
        }
        Saved { inhibited }
    }

    fn restore(&mut self, saved: &Saved) {
        if self.unit.has_inhibit {
            self.unit.core.write(Csr::INHIBIT, saved.inhibited);
        }
        // Clear all of the driver's events first, because QEMU ignores an event that another counter still
        // has.
        for counter in each(self.unit.programmable()) {
            self.unit.set_event(counter, 0);
        }
        for counter in each(self.unit.programmable()) {
            (self.unit).exchange(counter, self.earlier[usize::from(counter) % 32].into());
        }
    }

    fn program(&mut self, event: &Event, slot: Slot) -> Result<(), Reason> {
        let Some(selector) = event.selector() else {
            return Ok(());
        };
        if let Some(holder) = self.holder(selector, slot) {
            self.tally.selected |= 1 << holder;
            return Ok(());
        }
        self.unit.set_event(slot.counter, selector);
        // A hart may put any legal value in place of one that it does not know.
        if self.unit.event(slot.counter) != selector {
            self.unit.set_event(slot.counter, 0);
            return Err(Reason::NOT_IMPLEMENTED);
        }
        self.tally.selected |= 1 << slot.counter;
        Ok(())
    }

    fn reset(&mut self, _: CounterSet) {
        self.tally.reset();
    }

    #[inline(always)]
    fn start(&mut self, _: CounterSet) -> Stamps {
        self.tally.begin(self.unit.core);
        self.unit.core.open()
    }

    #[inline(always)]
    fn stop(&mut self, opened: Stamps) {
        let closed = self.unit.core.close();
        self.end([opened, closed]);
    }

    // Never inlined, because the programmable counters count all of this function as overhead, which must not
    // vary.
    #[inline(never)]
    fn call(&mut self, set: CounterSet, call: Call<'_>) {
        if set.is_empty() {
            return call.run();
        }
        let call = black_box(call);
        self.tally.begin(self.unit.core);
        let stamps = self.unit.core.window(call);
        self.end(stamps);
    }

    fn read(&mut self, event: &Event, slot: Slot) -> Result<u64, Reason> {
        let counter = match event.selector() {
            Some(selector) => self.holder(selector, slot).ok_or(Reason::REPROGRAMMED)?,
            None => slot.counter,
        };
        self.tally.read(counter, self.unit.width)
    }

    fn probes(&self) -> [Option<Event>; 4] {
        [Some(Event::CYCLES), Some(Event::INSTRUCTIONS), None, None]
    }

    fn doubt_zero(&self, event: &Event) -> Option<Reason> {
        let selector = event.selector()?;
        let hart = self.unit.hart();
        if hart.vouches_for(selector) && self.emulated == hart.is_qemu() {
            None
        } else if self.emulated {
            Some(Reason::NOT_EMULATED)
        } else {
            Some(Reason::RISCV_UNCONFIRMED_ZERO)
        }
    }

    fn preload(&mut self, slot: Slot, below_top: u32) -> Option<u8> {
        // The two fixed counters are never written.
        CounterSet(self.tally.selected.into())
            .contains(slot.counter)
            .then_some(())?;
        // A counter that runs from reset must not wrap before it is read back.
        self.unit.set_count(slot.counter, u64::MAX << 12);
        let bits = self.unit.count(slot.counter).checked_ilog2()? as u8 + 1;
        self.unit
            .set_count(slot.counter, u64::MAX - u64::from(below_top));
        Some(bits)
    }

    fn self_test(&mut self, emulated: bool) -> Health {
        self.unit = cpu::without_interrupts(|| Unit::survey(self.unit.core));
        // QEMU 10 leaves its ID registers 0, so it is recognised by how it counts.
        self.unit.is_nameless_qemu = self.unit.core.ids()[..3] == [0; 3]
            && cpu::without_interrupts(|| self.counts_an_event_once());
        self.emulated = emulated || self.unit.hart().is_qemu();
        let mut health = health::self_test(self, self.emulated);
        self.keeps_time_only = self.emulated && health.trouble[1].is_some();
        if self.keeps_time_only {
            health.trouble[1] = Some(Reason::NO_ICOUNT);
        }
        health
    }
}

impl Sealed for Event {}

impl<R: Registers> IntoEvent<Driver<R>> for Event {
    fn label(self) -> Label {
        super::label(self)
    }

    fn resolve(self, driver: &Driver<R>) -> Result<Resolved<Event>, Reason> {
        driver.admit(self).map(Resolved::exact)
    }
}
