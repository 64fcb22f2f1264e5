//! The driver for supervisor mode, where only the firmware can give a counter its event.
//!
//! The firmware is called to set counters up and to give them back, and never in a window. There
//! the counters run freely and are read directly, as in machine mode. `cycle` and `instret` are
//! not claimed while they run, since to give them back would stop them under the kernel.

use super::registers::{Firmware, Stamps};
use super::tally::{self, MCYCLE, MINSTRET, Tally, each};
use crate::event::riscv::{Access, Event, Hart, PROGRAMMABLE, sbi};
use crate::event::{self, CounterSet, Generic, Identity};
use crate::plan::Slot;
use crate::pmu::native::cpu;
use crate::pmu::{
    Backend, Call, Class, Health, IntoEvent, Label, Reason, Resolved, Sealed, health,
};
use bit_field::BitField;
use core::hint::black_box;

mod base {
    pub(super) const EXTENSION: usize = 0x10;
    pub(super) const PROBE: usize = 3;
    /// The functions that give `mvendorid`, `marchid` and `mimpid`.
    pub(super) const IDS: [usize; 3] = [4, 5, 6];
}

mod pmu {
    pub(super) const EXTENSION: usize = 0x50_4d55;
    pub(super) const COUNTERS: usize = 0;
    pub(super) const INFO: usize = 1;
    pub(super) const CONFIGURE: usize = 2;
    pub(super) const START: usize = 3;
    pub(super) const STOP: usize = 4;
    /// A flag of `START` that sets the count.
    pub(super) const SET_COUNT: usize = 1;
    /// A flag of `STOP` that frees the counter.
    pub(super) const RESET: usize = 1;
    /// The number of the register `cycle`. The other counters follow it.
    pub(super) const FIRST_CSR: usize = 0xc00;
}

/// The driver of a RISC-V hart's counters in supervisor mode, through SBI's PMU extension.
pub struct SbiDriver<F> {
    core: F,
    number: u32,
    hart: Hart,
    /// One bit a counter, by its register's number.
    counters: u32,
    width: u8,
    /// The firmware's own number for each counter.
    indices: [u8; 32],
    selectors: [u64; 32],
    /// The counters that the firmware has given to this driver.
    claimed: u32,
    tally: Tally,
    emulated: bool,
    /// Something in machine mode answers `ecall`.
    has_firmware: bool,
    /// The hart is emulated, and its `instret` follows a clock that does not count instructions.
    keeps_time_only: bool,
}

impl<F: Firmware> SbiDriver<F> {
    /// A driver that has touched nothing yet. `number` tells this hart from the others.
    #[doc(hidden)]
    pub fn new(core: F, number: u32) -> Self {
        Self {
            core,
            number,
            hart: Hart {
                vendor: 0,
                architecture: 0,
                implementation: 0,
                selector_bits: sbi::RAW_BITS,
                access: Access::Sbi,
            },
            counters: 0,
            width: 64,
            indices: core::array::from_fn(|counter| counter as u8),
            selectors: [0; 32],
            claimed: 0,
            tally: Tally::NEW,
            emulated: false,
            has_firmware: true,
            keeps_time_only: false,
        }
    }

    /// Makes no calls of the firmware from now on, for a kernel that is its own firmware and answers none.
    /// The driver then has `cycle` and `instret` alone.
    #[doc(hidden)]
    pub fn without_firmware(&mut self) {
        self.has_firmware = false;
    }

    fn ask(&self, extension: usize, function: usize, argument: usize) -> Option<usize> {
        let arguments = [argument, 0, 0, 0, 0, 0];
        if !self.has_firmware {
            return None;
        }
        self.core.call(extension, function, arguments).ok()
    }

    fn survey(&mut self) {
        let ids = base::IDS.map(|id| self.ask(base::EXTENSION, id, 0).unwrap_or(0) as u32);
        let hart = &mut self.hart;
        [hart.vendor, hart.architecture, hart.implementation] = ids;
        if !(self.core.can_read(MCYCLE) && self.core.can_read(MINSTRET)) {
            return;
        }
        self.counters = 1 << MCYCLE | 1 << MINSTRET;
        if let None | Some(0) = self.ask(base::EXTENSION, base::PROBE, pmu::EXTENSION) {
            return;
        }
        let count = self.ask(pmu::EXTENSION, pmu::COUNTERS, 0).unwrap_or(0);
        // The top bit marks a counter that the firmware keeps in software.
        let firmwares_own = if self.core.is_32_bit() {
            1 << 31
        } else {
            1 << (usize::BITS - 1)
        };
        for index in (0..=u8::MAX).take(count) {
            let info = self.ask(pmu::EXTENSION, pmu::INFO, index.into());
            let Some(info) = info.filter(|info| info & firmwares_own == 0) else {
                continue;
            };
            let counter = (info & 0xfff).wrapping_sub(pmu::FIRST_CSR);
            let Some(place) = self.indices.get_mut(counter) else {
                continue;
            };
            *place = index;
            if PROGRAMMABLE >> counter & 1 != 0 && self.core.can_read(counter as u8) {
                self.counters |= 1 << counter;
                self.width = self.width.min(info.get_bits(12..18) as u8 + 1);
            }
        }
        // QEMU 10 leaves its ID registers 0. No real hart counts three kinds of TLB miss and
        // nothing of its branches or caches.
        let offers =
            |generic| sbi::selector(generic).is_some_and(|selector| self.able(selector) != 0);
        let tlb = [
            Generic::DtlbLoadMisses,
            Generic::DtlbStoreMisses,
            Generic::ItlbLoadMisses,
        ];
        let others = [
            Generic::Branches,
            Generic::BranchMisses,
            Generic::CacheMisses,
        ];
        if ids == [0; 3] && tlb.into_iter().all(offers) && !others.into_iter().any(offers) {
            self.hart.architecture = Hart::QEMU;
        }
    }

    fn index(&self, counter: u8) -> usize {
        self.indices[usize::from(counter) % 32].into()
    }

    /// Asks for the event on just this counter.
    fn configure(&self, counter: u8, selector: u64) -> bool {
        let (index, (event, data)) = (self.index(counter), sbi::request(selector));
        let [low, high] = if self.core.is_32_bit() {
            [data as u32 as usize, (data >> 32) as usize]
        } else {
            [data as usize, 0]
        };
        let arguments = [index, 1, 0, event as usize, low, high];
        self.has_firmware && self.core.call(pmu::EXTENSION, pmu::CONFIGURE, arguments) == Ok(index)
    }

    fn release(&self, counter: u8) {
        let arguments = [self.index(counter), 1, pmu::RESET, 0, 0, 0];
        // A counter that was never started is freed too, with an error that says so.
        _ = self.core.call(pmu::EXTENSION, pmu::STOP, arguments);
    }

    fn claim(&mut self, counter: u8, selector: u64) -> Result<(), Reason> {
        if self.configure(counter, selector) {
            self.claimed |= 1 << counter;
            // OpenSBI leaves a counter at its top, where one event raises the overflow interrupt.
            let flags = if counter > MINSTRET {
                pmu::SET_COUNT
            } else {
                0
            };
            let arguments = [self.index(counter), 1, flags, 0, 0, 0];
            if (self.core.call(pmu::EXTENSION, pmu::START, arguments)).is_ok() {
                return Ok(());
            }
        }
        Err(Reason::RISCV_FIRMWARE_REFUSES)
    }

    /// The counters that the firmware would give for this event. It tells only by giving them.
    fn able(&self, selector: u64) -> u32 {
        let given = each(self.counters & PROGRAMMABLE).filter(|&counter| {
            let is_given = self.configure(counter, selector);
            if is_given {
                self.release(counter);
            }
            is_given
        });
        given.fold(0, |set, counter| set | 1 << counter)
    }

    fn admit(&self, event: Event) -> Result<Event, Reason> {
        if self.counters == 0 {
            return Err(Reason::RISCV_NO_COUNTERS);
        }
        let event = self.hart.adapt(event).ok_or(Reason::NOT_IMPLEMENTED)?;
        match event.selector().map(|selector| self.able(selector)) {
            None if self.keeps_time_only && event != Event::CYCLES => Err(Reason::NO_ICOUNT),
            None => Ok(event),
            Some(0) => Err(Reason::RISCV_FIRMWARE_REFUSES),
            Some(able) => Ok(event.within(CounterSet(able.into()))),
        }
    }

    /// The selected counter that has this event. QEMU counts an event on one counter only, so that one serves
    /// all who ask for it.
    fn holder(&self, selector: u64) -> Option<u8> {
        each(self.tally.selected)
            .find(|&counter| self.selectors[usize::from(counter) % 32] == selector)
    }

    fn is_running(&self, counter: u8) -> bool {
        tally::count(self.core, counter) != tally::count(self.core, counter)
    }

    #[inline(never)]
    fn end(&mut self, stamps: [Stamps; 2]) {
        self.tally.end(self.core, stamps);
        // `mcountinhibit` cannot be read in supervisor mode, so look for a counter that ran and has stopped.
        // A counter that never ran is left to the self-test.
        for (place, counter) in [MCYCLE, MINSTRET].into_iter().enumerate() {
            let has_stopped = stamps[0][place] != stamps[1][place] && !self.is_running(counter);
            self.tally.disturbed |= u32::from(has_stopped) << counter;
        }
    }
}

impl<F> Sealed for SbiDriver<F> {}

impl<F: Firmware> Backend for SbiDriver<F> {
    type Event = Event;
    type Saved = ();
    type Window = Stamps;
    type Findings = Health;

    const MAY_BE_COARSE: bool = false;

    fn identity(&self) -> Identity {
        self.hart.into()
    }

    fn core(&self) -> Option<u32> {
        Some(self.number)
    }

    fn counters(&self) -> CounterSet {
        CounterSet(self.counters.into())
    }

    fn width(&self) -> u8 {
        self.width
    }

    fn resolve(&self, asked: event::Event) -> Result<Resolved<Event>, Reason> {
        super::resolve(self.hart, asked, |event| self.admit(event))
    }

    fn class(&self, event: &Event) -> Class {
        match *event {
            Event::CYCLES => Class::Time,
            Event::INSTRUCTIONS => Class::Instructions,
            _ => Class::Other,
        }
    }

    fn save(&mut self) {
        self.tally.selected = 0;
        self.claimed = 0;
        for (counter, generic) in [(MCYCLE, Generic::Cycles), (MINSTRET, Generic::Instructions)] {
            if self.counters != 0
                && !self.is_running(counter)
                && let Some(selector) = sbi::selector(generic)
            {
                // If the counter stays stopped, the self-test says so.
                _ = self.claim(counter, selector);
            }
        }
    }

    fn restore(&mut self, (): &()) {
        for counter in each(self.claimed) {
            self.release(counter);
        }
    }

    fn program(&mut self, event: &Event, slot: Slot) -> Result<(), Reason> {
        if let Some(selector) = event
            .selector()
            .filter(|&selector| self.holder(selector).is_none())
        {
            self.claim(slot.counter, selector)?;
            self.selectors[usize::from(slot.counter) % 32] = selector;
            self.tally.selected |= 1 << slot.counter;
        }
        Ok(())
    }

    fn reset(&mut self, _: CounterSet) {
        self.tally.reset();
    }

    #[inline(always)]
    fn start(&mut self, _: CounterSet) -> Stamps {
        self.tally.begin(self.core);
        self.core.open()
    }

    #[inline(always)]
    fn stop(&mut self, opened: Stamps) {
        let closed = self.core.close();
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
        self.tally.begin(self.core);
        let stamps = self.core.window(call);
        self.end(stamps);
    }

    fn read(&mut self, event: &Event, slot: Slot) -> Result<u64, Reason> {
        let counter = match event.selector() {
            Some(selector) => self.holder(selector).ok_or(Reason::REPROGRAMMED)?,
            None => slot.counter,
        };
        self.tally.read(counter, self.width)
    }

    fn probes(&self) -> [Option<Event>; 4] {
        [Some(Event::CYCLES), Some(Event::INSTRUCTIONS), None, None]
    }

    fn doubt_zero(&self, event: &Event) -> Option<Reason> {
        if self.hart.vouches_for(event.selector()?) {
            None
        } else if self.emulated {
            Some(Reason::NOT_EMULATED)
        } else {
            Some(Reason::RISCV_UNCONFIRMED_ZERO)
        }
    }

    fn self_test(&mut self, emulated: bool) -> Health {
        cpu::without_interrupts(|| self.survey());
        self.emulated = emulated || self.hart.is_qemu();
        let mut health = health::self_test(self, self.emulated);
        self.keeps_time_only = self.emulated && health.trouble[1].is_some();
        if self.keeps_time_only {
            health.trouble[1] = Some(Reason::NO_ICOUNT);
        }
        health
    }
}

impl<F: Firmware> IntoEvent<SbiDriver<F>> for Event {
    fn label(self) -> Label {
        super::label(self)
    }

    fn resolve(self, driver: &SbiDriver<F>) -> Result<Resolved<Event>, Reason> {
        driver.admit(self).map(Resolved::exact)
    }
}
