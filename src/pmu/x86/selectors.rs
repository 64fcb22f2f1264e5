//! The driver for the PMUs with event selectors: Intel's with its uncore, and AMD's.

use super::cpuid::Cpuid;
use super::layout::{Global, MAX_GENERAL, Smm};
use super::{RawCounters, Registers, Switch, errata};
use crate::event::x86::{Encoding, Vendor, selector};
use crate::event::{CounterSet, Event, Generic, Identity};
use crate::plan::Slot;
use crate::pmu::{Backend, Call, Class, Health, Reason, Resolved, Sealed, health};
use heapless::Vec;

const DEBUG_CONTROL: u32 = 0x1d9;
const FREEZE_IN_SMM: u64 = 1 << 14;
const SMI_COUNT: u32 = 0x34;

/// The values that registers held before the driver changed them. There is room for all of a
/// core's and an uncore's.
type Journal = Vec<(u32, u64), 48>;

fn keep(journal: &mut Journal, registers: impl Registers, msr: u32) {
    if journal.iter().all(|&(kept, _)| kept != msr) {
        journal.extend([(msr, registers.rdmsr(msr))]);
    }
}

/// The driver for Intel's architectural PMU, Nehalem's uncore and AMD's PMU.
#[derive(Debug)]
pub struct SelectorDriver<R> {
    raw: RawCounters<R>,
    journal: Journal,
    switches: Vec<Switch, { MAX_GENERAL as usize }>,
    /// The selectors of a PMU without global control, where each is a switch.
    selectors: [u64; MAX_GENERAL as usize],
    /// The counters of the open window.
    running: CounterSet,
    /// The counters that something else stopped or changed in a window since their reset.
    disturbed: CounterSet,
    /// The time stamp at which the window opened, and the time that all windows took since the
    /// reset. They bound the count of a counter that has no overflow flag.
    opened: u64,
    elapsed: u64,
    /// The count of SMIs as the window opened, and whether one has come in a window since the reset.
    smis: u64,
    had_smi: bool,
}

impl<R: Registers> SelectorDriver<R> {
    /// Finds the PMU. `None` if the core has neither Intel's architectural PMU nor AMD's, or a hypervisor
    /// hides it.
    pub fn detect(registers: R) -> Option<Self> {
        Some(Self {
            raw: RawCounters::detect(registers)?,
            journal: Vec::new(),
            switches: Vec::new(),
            selectors: [0; MAX_GENERAL as usize],
            running: CounterSet::NONE,
            disturbed: CounterSet::NONE,
            opened: 0,
            elapsed: 0,
            smis: 0,
            had_smi: false,
        })
    }

    /// Stops what a register runs, until `restore`.
    fn take_over(&mut self, msr: u32) {
        keep(&mut self.journal, self.raw.registers, msr);
        self.raw.registers.wrmsr(msr, 0);
    }

    fn before_window(&mut self, set: CounterSet) {
        let layout = self.raw.layout;
        let switch = |msr, on, off| Switch {
            msr,
            on,
            off,
            seen: 0,
        };
        self.running = set;
        self.switches.clear();
        if layout.global().is_some() {
            let groups = layout.groups(self.raw.with_partners(set));
            self.switches
                .extend(groups.map(|(global, bits)| switch(global.control, bits, 0)));
        } else {
            let stopped = (0..)
                .zip(self.selectors)
                .filter(|&(counter, _)| set.contains(counter));
            self.switches.extend(stopped.map(|(counter, off)| {
                switch(layout.place(counter).control, off | selector::ENABLE, off)
            }));
        }
        self.smis = self.smis_so_far();
        self.opened = self.raw.registers.rdtsc();
    }

    /// The count of system-management interrupts. It stays 0 where they do not matter, or cannot be seen.
    fn smis_so_far(&self) -> u64 {
        match self.raw.layout.smm {
            Smm::IsCounted => self.raw.registers.rdmsr(SMI_COUNT),
            Smm::Freezes | Smm::IsHidden => 0,
        }
    }

    fn after_window(&mut self) {
        let took = self.raw.registers.rdtsc().wrapping_sub(self.opened);
        self.elapsed = self.elapsed.saturating_add(took);
        self.had_smi |= self.smis_so_far() != self.smis;
        for switch in self
            .switches
            .iter()
            .filter(|switch| switch.seen != switch.on)
        {
            for counter in self.running.iter() {
                let (place, only) = (self.raw.layout.place(counter), CounterSet::only(counter));
                let stopped = match place.global {
                    Some(global) => {
                        global.control == switch.msr && switch.seen & global.bits(only) == 0
                    }
                    None => place.control == switch.msr,
                };
                if stopped {
                    self.disturbed = self.disturbed | only;
                }
            }
        }
    }

    /// Whether the counter's registers still hold what `program` wrote.
    fn is_as_programmed(&self, encoding: &Encoding, slot: Slot) -> bool {
        let (place, registers) = (self.raw.layout.place(slot.counter), self.raw.registers);
        let expected = place.control_bits(self.raw.stopped_selector(encoding, slot));
        (registers.rdmsr(place.control) ^ expected) & place.field() == 0
            && encoding
                .filter(slot)
                .is_none_or(|(msr, value)| registers.rdmsr(msr) == value)
    }
}

impl<R: Registers> Sealed for SelectorDriver<R> {}

impl<R: Registers> Backend for SelectorDriver<R> {
    type Event = Encoding;
    /// The core's overflow flags. The other registers go into the journal as they are used.
    type Saved = u64;
    type Window = ();
    type Findings = Health;

    fn identity(&self) -> Identity {
        self.raw.processor().identity()
    }

    fn core(&self) -> Option<u32> {
        Some(Cpuid(self.raw.registers).thread())
    }

    fn counters(&self) -> CounterSet {
        self.raw.processor().counters
    }

    fn width(&self) -> u8 {
        let widths = self
            .counters()
            .iter()
            .map(|counter| self.raw.layout.place(counter).width);
        widths.min().unwrap_or(0)
    }

    fn resolve(&self, event: Event) -> Result<Resolved<Encoding>, Reason> {
        let processor = self.raw.processor();
        let mapping = processor.native(event)?;
        let is_confirmed = processor.confirms(event);
        let mut event = processor.encode(mapping.event)?;
        event.is_confirmed = is_confirmed || event.is_load_latency();
        let sampled = event.is_load_latency().then_some(Reason::SAMPLED_LOADS);
        let caveat = sampled.or((!mapping.exact).then_some(Reason::SUBSTITUTE));
        Ok(Resolved { event, caveat })
    }

    fn class(&self, event: &Encoding) -> Class {
        let config = event.selector & (selector::COMMON | selector::EVENT_HIGH);
        match (self.raw.processor().vendor, config) {
            (Vendor::Intel, 0xff) if event.package_wide => Class::Time,
            _ if event.package_wide => Class::Other,
            (_, 0xc0) => Class::Instructions,
            (Vendor::Intel, 0x003c | 0x013c | 0x0300) | (Vendor::Amd, 0x76 | 0x1_0000_0120) => {
                Class::Time
            }
            _ => Class::Other,
        }
    }

    fn save(&mut self) -> u64 {
        match self.raw.layout.global() {
            Some(global) => self.take_over(global.control),
            None => {
                for counter in self.counters().iter() {
                    self.take_over(self.raw.layout.place(counter).control);
                }
            }
        }
        errata::prepare_nehalem(&self.raw);
        if self.raw.layout.smm == Smm::Freezes {
            keep(&mut self.journal, self.raw.registers, DEBUG_CONTROL);
            self.raw.modify(DEBUG_CONTROL, FREEZE_IN_SMM, FREEZE_IN_SMM);
        }
        let global = self.raw.layout.global();
        global.map_or(0, |global| {
            self.raw.registers.rdmsr(global.status)
                & (global.bits(self.counters()) | Global::FROZEN)
        })
    }

    /// Writes the journal back in reverse, so that each counter has its old value before anything lets it
    /// run.
    fn restore(&mut self, &flags: &u64) {
        self.raw.clear_overflow(core::mem::take(&mut self.running));
        if let Some(msr) = self.raw.layout.set_status().filter(|_| flags != 0) {
            self.raw.registers.wrmsr(msr, flags);
        }
        while let Some((msr, value)) = self.journal.pop() {
            self.raw.restore_register(msr, value);
        }
        self.raw.release();
    }

    fn program(&mut self, event: &Encoding, slot: Slot) -> Result<(), Reason> {
        self.raw.claim_for(event)?;
        if slot.counter >= CounterSet::UNCORE {
            self.take_over(Global::UNCORE.control);
        }
        let (journal, registers) = (&mut self.journal, self.raw.registers);
        self.raw
            .program(event, slot, |msr| keep(journal, registers, msr))?;
        if let Some(selector) = self.selectors.get_mut(usize::from(slot.counter)) {
            *selector = self.raw.stopped_selector(event, slot);
        }
        Ok(())
    }

    fn reset(&mut self, set: CounterSet) {
        // The only set that `reset` refuses here is the empty one, which needs nothing.
        let _ = self.raw.reset(set);
        self.disturbed.0 &= !set.0;
        self.elapsed = 0;
        self.had_smi = false;
    }

    #[inline(always)]
    fn start(&mut self, set: CounterSet) {
        self.before_window(set);
        self.raw.registers.open(&self.switches);
    }

    #[inline(always)]
    fn stop(&mut self, (): ()) {
        self.raw.registers.close(&mut self.switches);
        self.after_window();
    }

    fn call(&mut self, set: CounterSet, call: Call<'_>) {
        self.before_window(set);
        self.raw.registers.call(&mut self.switches, call);
        self.after_window();
    }

    fn read(&mut self, event: &Encoding, slot: Slot) -> Result<u64, Reason> {
        let place = self.raw.layout.place(slot.counter);
        if self.disturbed.contains(slot.counter) || !self.is_as_programmed(event, slot) {
            Err(Reason::REPROGRAMMED)
        } else if self.had_smi {
            Err(Reason::SMI)
        } else if self.raw.has_overflowed(slot.counter) {
            Err(Reason::OVERFLOW)
        } else if place.global.is_none() && self.elapsed > place.max() / 16 {
            // A counter adds at most 15 in a cycle.
            Err(Reason::MAY_HAVE_WRAPPED)
        } else {
            self.raw.read(slot.counter)
        }
    }

    fn probes(&self) -> [Option<Encoding>; 4] {
        [
            Generic::Cycles,
            Generic::Instructions,
            Generic::L1DcacheLoads,
            Generic::Branches,
        ]
        .map(|generic| Some(self.resolve(generic.into()).ok()?.event))
    }

    fn doubt_zero(&self, event: &Encoding) -> Option<Reason> {
        match self.class(event) {
            // The self-test has seen cycles and instructions count.
            Class::Time | Class::Instructions => None,
            Class::Other if self.raw.processor().features.hypervisor => Some(Reason::GUEST_ZERO),
            Class::Other => (!event.is_confirmed).then_some(Reason::UNCONFIRMED_ZERO),
        }
    }

    fn preload(&mut self, slot: Slot, below_top: u32) -> Option<u8> {
        let place = self.raw.layout.place(slot.counter);
        self.raw
            .write(slot.counter, place.max() - u64::from(below_top))
            .ok()?;
        // A pair of AMD's cannot be preloaded, so this is all of one counter.
        let kept = self.raw.registers.rdpmc(place.rdpmc?);
        Some(kept.checked_ilog2()? as u8 + 1)
    }

    fn self_test(&mut self, emulated: bool) -> Health {
        health::self_test(self, emulated)
    }
}
