//! The driver for the ESP32-C2, C3, C6 and H2, which have one counter of 32 bits and no `mcycle`.
//!
//! The counter stops at its top, so a count that is too long shows. Firmware waits on its cycles, as
//! esp-hal's `Rng` does, so cycles are the default event, and they run on from window to window.
//! The counter is as it was once the counters are dropped.

use super::registers::{Csr, EspressifRegisters};
use crate::event::riscv::{Access, Event, Hart, MPCCR};
use crate::event::{self, CounterSet, Identity};
use crate::plan::Slot;
use crate::pmu::{
    Backend, Call, Class, Health, IntoEvent, Label, Reason, Resolved, Sealed, health,
};

const CYCLES: Event = Event::new(1 << 0).on(MPCCR);
const INSTRUCTIONS: Event = Event::new(1 << 1).on(MPCCR);
/// `mpcmr` with `COUNT_EN` and `COUNT_SAT`.
const COUNT_AND_SATURATE: u32 = 0b11;
/// A count above this is zeroed before a window, so that the window has nearly all 32 bits to count in.
const MOST_BEFORE_A_WINDOW: u32 = 1 << 26;
/// The registers that are saved. The count comes last, so that it is put back under its own event.
const STATE: [Csr; 3] = [Csr::MPCER, Csr::MPCMR, Csr::MPCCR];

/// The driver of the counter of an ESP32-C2, C3, C6 or H2.
pub struct EspressifDriver<R> {
    core: R,
    has_counter: bool,
    emulated: bool,
    selector: u32,
    /// The count since the last reset, or what spoiled it.
    total: Result<u64, Reason>,
}

impl<R: EspressifRegisters> EspressifDriver<R> {
    /// Touches nothing. The counter is found by the self-test, once the hart is ours.
    #[doc(hidden)]
    pub fn new(core: R) -> Self {
        Self {
            core,
            has_counter: false,
            emulated: false,
            selector: 0,
            total: Ok(0),
        }
    }

    fn hart(&self) -> Hart {
        let [vendor, architecture, implementation, _] = self.core.ids().map(|id| id as u32);
        Hart {
            vendor,
            architecture,
            implementation,
            selector_bits: 32,
            access: Access::Espressif,
        }
    }

    fn admit(&self, event: Event) -> Result<Event, Reason> {
        if !self.has_counter {
            return Err(Reason::RISCV_NO_COUNTERS);
        }
        self.hart().adapt(event).ok_or(Reason::NOT_IMPLEMENTED)
    }

    #[inline(never)]
    fn make_room(&self) {
        if self.core.read(Csr::MPCCR) > MOST_BEFORE_A_WINDOW {
            self.core.write(Csr::MPCCR, 0);
        }
    }

    #[inline(never)]
    fn end(&mut self, [opened, closed]: [u32; 2]) {
        let is_ours = self.core.read(Csr::MPCER) == self.selector
            && self.core.read(Csr::MPCMR) == COUNT_AND_SATURATE;
        self.total = match closed.checked_sub(opened).filter(|_| is_ours) {
            None => Err(Reason::REPROGRAMMED),
            Some(_) if closed == u32::MAX => Err(Reason::OVERFLOW),
            Some(count) => self.total.map(|total| total.saturating_add(count.into())),
        };
    }
}

impl<R> Sealed for EspressifDriver<R> {}

impl<R: EspressifRegisters> Backend for EspressifDriver<R> {
    type Event = Event;
    type Saved = Option<[u32; 3]>;
    type Window = u32;
    type Findings = Health;

    const MAY_BE_COARSE: bool = false;
    const COUNTS_ONLY_CYCLES_FREELY: bool = true;

    fn identity(&self) -> Identity {
        self.hart().into()
    }

    fn core(&self) -> Option<u32> {
        Some(self.core.ids()[3] as u32)
    }

    fn counters(&self) -> CounterSet {
        CounterSet(u64::from(self.has_counter) << MPCCR)
    }

    fn width(&self) -> u8 {
        32
    }

    fn resolve(&self, asked: event::Event) -> Result<Resolved<Event>, Reason> {
        super::resolve(self.hart(), asked, |event| self.admit(event))
    }

    fn class(&self, event: &Event) -> Class {
        match *event {
            CYCLES => Class::Time,
            INSTRUCTIONS => Class::Instructions,
            _ => Class::Other,
        }
    }

    fn save(&mut self) -> Self::Saved {
        (self.has_counter).then(|| STATE.map(|csr| self.core.read(csr)))
    }

    fn restore(&mut self, saved: &Self::Saved) {
        for (csr, &value) in STATE.into_iter().zip(saved.iter().flatten()) {
            self.core.write(csr, value);
        }
    }

    fn program(&mut self, event: &Event, _: Slot) -> Result<(), Reason> {
        self.selector = event.selector().ok_or(Reason::NOT_IMPLEMENTED)? as u32;
        self.core.write(Csr::MPCER, self.selector);
        self.core.write(Csr::MPCMR, COUNT_AND_SATURATE);
        Ok(())
    }

    fn reset(&mut self, _: CounterSet) {
        self.total = Ok(0);
    }

    #[inline(always)]
    fn start(&mut self, _: CounterSet) -> u32 {
        self.make_room();
        self.core.read(Csr::MPCCR)
    }

    #[inline(always)]
    fn stop(&mut self, opened: u32) {
        let closed = self.core.read(Csr::MPCCR);
        self.end([opened, closed]);
    }

    fn call(&mut self, set: CounterSet, call: Call<'_>) {
        if set.is_empty() {
            return call.run();
        }
        self.make_room();
        let stamps = self.core.window(call);
        self.end(stamps);
    }

    fn read(&mut self, _: &Event, _: Slot) -> Result<u64, Reason> {
        self.total
    }

    fn probes(&self) -> [Option<Event>; 4] {
        [Some(CYCLES), Some(INSTRUCTIONS), None, None]
    }

    fn doubt_zero(&self, event: &Event) -> Option<Reason> {
        (self.emulated && self.class(event) == Class::Other).then_some(Reason::NOT_EMULATED)
    }

    fn self_test(&mut self, emulated: bool) -> Health {
        self.has_counter = self.core.has_counter();
        self.emulated = emulated;
        health::self_test(self, emulated)
    }
}

impl<R: EspressifRegisters> IntoEvent<EspressifDriver<R>> for Event {
    fn label(self) -> Label {
        super::label(self)
    }

    fn resolve(self, driver: &EspressifDriver<R>) -> Result<Resolved<Event>, Reason> {
        driver.admit(self).map(Resolved::exact)
    }
}
