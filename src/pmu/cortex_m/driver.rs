//! The driver. One store starts all counters and one stops them. After each window their counts
//! are added to totals, because the DWT zeroes some of them as they start.

use super::dwt::{self, Dwt};
use super::emulation::TickRate;
use super::registers::{CPUID, ICSR, Register, Registers, SYST_CSR, Switch};
use super::systick;
use super::witness::Witness;
use crate::event::cortex_m::{Event, PLACES};
use crate::event::{self, CounterSet, Family, Generic, Identity, Levels, What};
use crate::plan::Slot;
use crate::pmu::counters::Work;
use crate::pmu::native::cpu;
use crate::pmu::{Backend, Call, Class, Health, IntoEvent, Label, Reason, Resolved, Sealed};
use core::hint::black_box;

/// The cycles by which SysTick may outlast the DWT's window, with room for a slow flash.
const MOST_AROUND_A_WINDOW: u64 = 1 << 12;

/// The driver of a Cortex-M core's counters.
pub struct Driver<R> {
    core: R,
    /// The DWT, once it has been seen to count.
    dwt: Option<Dwt>,
    /// How instructions are counted where there is no DWT, or why they are not.
    pace: Result<TickRate, Reason>,
    totals: Totals,
    /// CYCCNT as the window opened.
    opened: u32,
    witness: Option<Witness>,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    cycles: u64,
    instructions: u64,
    /// The 8-bit counters, in the order of their events.
    events: [u32; 5],
    /// A window was so long that the 8-bit counters may have wrapped.
    events_wrapped: bool,
    spoiled: Option<Reason>,
}

/// The counts of one window.
#[derive(Clone, Copy, Default)]
struct WindowCounts {
    cycles: u64,
    instructions: u64,
    events: [u32; 5],
    /// The calls of the SysTick handler that the counts include.
    calls: u32,
}

#[derive(Default)]
#[doc(hidden)]
pub struct Saved(dwt::Saved, systick::Saved);

impl<R: Registers> Driver<R> {
    /// Touches nothing. The counters are found by the self-test, once the core is ours.
    #[doc(hidden)]
    pub fn new(core: R) -> Self {
        Self {
            core,
            dwt: None,
            pace: Err(Reason::CORTEX_M_NO_COUNTERS),
            totals: Totals::default(),
            opened: 0,
            witness: None,
        }
    }

    fn uses_systick(&self) -> bool {
        self.dwt.is_none() || self.core.has_handler()
    }

    fn has_events(&self) -> bool {
        self.dwt.is_some_and(|dwt| dwt.has_events)
    }

    fn admit(&self, event: Event) -> Result<Resolved<Event>, Reason> {
        match event {
            _ if !self.core.is_privileged() => Err(Reason::CORTEX_M_UNPRIVILEGED),
            Event::Cycles => Ok(()),
            Event::Instructions if self.has_events() => {
                let caveat = Some(Reason::CORTEX_M_FORMULA);
                return (dwt::has_formula(self.core).then_some(Resolved { event, caveat }))
                    .ok_or(Reason::CORTEX_M_NO_FORMULA);
            }
            _ if self.has_events() => Ok(()),
            Event::Instructions => self.pace.map(drop),
            _ => Err(Reason::CORTEX_M_NO_COUNTERS),
        }
        .map(|()| Resolved::exact(event))
    }

    /// Gives the switch of the window. Around the DWT's, SysTick runs too, to count or to see wraps.
    #[inline(never)]
    fn prepare(&mut self) -> Switch {
        let timer = systick::switch(self.core);
        let Some(dwt) = self.dwt else { return timer };
        if self.core.has_handler() {
            self.core.write(SYST_CSR, timer.on);
        } else {
            self.witness = Witness::start(self.core);
        }
        self.opened = dwt::hold(self.core);
        dwt.switch()
    }

    /// Fills in the counts of the window that has just closed.
    #[inline(never)]
    fn take(&self, seen: u32, window: &mut WindowCounts) -> Result<(), Reason> {
        let core = self.core;
        let Some(dwt) = self.dwt else {
            (window.cycles, window.calls) = systick::take(core, seen)?;
            window.instructions = self.pace.map_or(0, |pace| pace.instructions(window.cycles));
            return Ok(());
        };
        let (cycles, mut events) = (dwt::release(core).wrapping_sub(self.opened), [0; 5]);
        dwt.exchange(core, &mut events);
        let (about, calls) = if core.has_handler() {
            let seen = core.read(SYST_CSR);
            core.write(SYST_CSR, systick::switch(core).off);
            systick::take(core, seen)?
        } else if self
            .witness
            .is_some_and(|witness| witness.contradicts(core, cycles))
        {
            return Err(Reason::CORTEX_M_LOST_WRAP);
        } else {
            (cycles.into(), 0)
        };
        // SysTick ran a little longer, and says how often CYCCNT wrapped, or that it was written.
        let longer = about.wrapping_sub(cycles.into()) % systick::PERIOD;
        if seen & dwt.switch().on != dwt.switch().on || longer > MOST_AROUND_A_WINDOW {
            return Err(Reason::REPROGRAMMED);
        }
        let wraps = about.saturating_sub(cycles.into()).saturating_add(1 << 31) >> 32;
        window.cycles = wraps << 32 | u64::from(cycles);
        window.events = events;
        window.calls = calls;
        let [extra, exceptions, sleep, loads_and_stores, folded] = events;
        let stalls = extra + exceptions + sleep + loads_and_stores;
        window.instructions = (window.cycles + u64::from(folded)).saturating_sub(stalls.into());
        Ok(())
    }

    /// The cycles and instructions of a window in which the code stores `request` to ICSR.
    #[inline(never)]
    fn window_on(&mut self, request: u32) -> (u64, u64) {
        let (core, request, mut seen) = (self.core, black_box(request), 0);
        let raise = || {
            core.write(ICSR, request);
            core.barrier();
        };
        Work::through(raise, |call| seen = core.window(&self.prepare(), call));
        let mut window = WindowCounts::default();
        _ = self.take(seen, &mut window);
        // The handler took the requested call for a wrap, so take its period off again.
        if self.dwt.is_none() {
            window.cycles -= u64::from(window.calls) * systick::PERIOD;
            window.instructions = self.pace.map_or(0, |pace| pace.instructions(window.cycles));
        }
        (window.cycles, window.instructions)
    }

    #[inline(never)]
    fn discount_handler(&mut self, window: &mut WindowCounts) {
        let calls = u64::from(window.calls);
        let (with, without) = (self.window_on(systick::PENDSTSET), self.window_on(0));
        let net = |gross: u64, with: u64, without| {
            gross.saturating_sub(with.saturating_sub(without) * calls)
        };
        window.cycles = net(window.cycles, with.0, without.0);
        window.instructions = net(window.instructions, with.1, without.1);
    }

    /// Adds a window to the totals, less what the handler cost it.
    #[inline(never)]
    fn settle(&mut self, seen: u32) {
        let mut window = WindowCounts::default();
        if let Err(reason) = self.take(seen, &mut window) {
            return self.totals.spoiled = Some(reason);
        }
        if window.calls != 0 {
            self.discount_handler(&mut window);
        }
        let totals = &mut self.totals;
        totals.cycles += window.cycles;
        totals.instructions += window.instructions;
        totals.events_wrapped |= self.dwt.is_some() && window.cycles > 255;
        for (total, &count) in totals.events.iter_mut().zip(&window.events) {
            *total = total.saturating_add(count);
        }
    }

    /// Counts the self-test's loop, and with SysTick finds out whether this is an emulator.
    fn try_counting(&mut self) -> (Totals, Option<TickRate>) {
        let saved = self.save();
        self.count(PLACES, Call::known_loop(8));
        let pace = self.dwt.is_none().then(|| TickRate::find(self.core));
        self.restore(&saved);
        (self.totals, pace.flatten())
    }
}

impl<R> Sealed for Driver<R> {}

impl<R: Registers> Backend for Driver<R> {
    type Event = Event;
    type Saved = Saved;
    /// The register, and the value that stops it. A `Switch` would be reloaded inside the window.
    type Window = (u32, u32);
    type Findings = Health;

    const MAY_BE_COARSE: bool = false;
    const COUNTS_ONLY_CYCLES_FREELY: bool = true;

    fn identity(&self) -> Identity {
        let (family, word) = match self.dwt {
            Some(_) => (Family::CortexM, self.core.read(CPUID)),
            None => (Family::Timer, Generic::Cycles as u32),
        };
        let words = [word, 0, 0, 0, 0, 0, 0, 0];
        Identity { family, words }
    }

    fn core(&self) -> Option<u32> {
        Some(self.core.number())
    }

    fn is_set_up_here(&self) -> bool {
        match self.dwt {
            _ if !self.core.is_privileged() => true,
            Some(dwt) => dwt.is_ours(self.core),
            None => systick::is_ours(self.core),
        }
    }

    fn counters(&self) -> CounterSet {
        PLACES
    }

    fn width(&self) -> u8 {
        match self.dwt {
            Some(Dwt { has_events: true }) => 8,
            Some(_) => 32,
            None => 24,
        }
    }

    fn resolve(&self, asked: event::Event) -> Result<Resolved<Event>, Reason> {
        let event = Event::of(asked.what).ok_or(match asked.what {
            What::Generic(_) => Reason::NO_MAPPING,
            What::Native { .. } => Reason::OTHER_FAMILY,
        })?;
        if asked.levels != Levels::ALL {
            Err(Reason::NO_FILTER)
        } else if asked.counters != CounterSet::ANY {
            Err(Reason::NO_SUCH_COUNTER)
        } else {
            self.admit(event)
        }
    }

    fn class(&self, event: &Event) -> Class {
        match event {
            Event::Cycles => Class::Time,
            Event::Instructions => Class::Instructions,
            _ => Class::Other,
        }
    }

    fn save(&mut self) -> Saved {
        let mut saved = Saved::default();
        if let Some(dwt) = self.dwt {
            dwt.save(self.core, &mut saved.0);
        }
        if self.uses_systick() && self.core.is_privileged() {
            systick::save(self.core, &mut saved.1);
        }
        saved
    }

    fn restore(&mut self, saved: &Saved) {
        if let Some(dwt) = self.dwt {
            dwt.restore(self.core, &saved.0);
        }
        if self.uses_systick() && self.core.is_privileged() {
            systick::restore(self.core, &saved.1);
        }
    }

    fn program(&mut self, _: &Event, _: Slot) -> Result<(), Reason> {
        Ok(())
    }

    fn reset(&mut self, _: CounterSet) {
        self.totals = Totals::default();
    }

    #[inline(always)]
    fn start(&mut self, _: CounterSet) -> (u32, u32) {
        let Switch { register, on, off } = self.prepare();
        self.core.barrier();
        self.core.write(Register(register), on);
        (register, off)
    }

    #[inline(always)]
    fn stop(&mut self, (register, off): (u32, u32)) {
        let seen = self.core.read(Register(register));
        self.core.write(Register(register), off);
        self.settle(seen);
    }

    fn call(&mut self, set: CounterSet, call: Call<'_>) {
        if set.is_empty() {
            return call.run();
        }
        let switch = self.prepare();
        let seen = self.core.window(&switch, call);
        self.settle(seen);
    }

    fn forbids_keeping(&self) -> Option<Reason> {
        let borrows = self.dwt.is_none() && !self.core.has_handler() && self.core.is_privileged();
        (borrows && systick::is_a_tick(self.core)).then_some(Reason::CORTEX_M_SYSTICK_IN_USE)
    }

    fn undisturbed(&mut self, action: impl FnOnce(&mut Self)) {
        if self.core.has_handler() && self.core.is_privileged() {
            systick::without_other_interrupts(self.core, || action(self));
        } else {
            cpu::without_interrupts(|| action(self));
        }
    }

    fn read(&mut self, event: &Event, _: Slot) -> Result<u64, Reason> {
        let totals = &self.totals;
        match (totals.spoiled, *event) {
            (Some(reason), _) => Err(reason),
            (_, Event::Cycles) => Ok(totals.cycles),
            _ if totals.events_wrapped => Err(Reason::CORTEX_M_LONG_WINDOW),
            (_, Event::Instructions) => Ok(totals.instructions),
            (_, event) => Ok(totals.events[(event as usize - 1) % 5].into()),
        }
    }

    #[inline(never)]
    fn self_test(&mut self, emulated: bool) -> Health {
        if !self.core.is_privileged() {
            let trouble = [Some(Reason::CORTEX_M_UNPRIVILEGED); 3];
            return Health { emulated, trouble };
        }
        let (totals, pace) = cpu::without_interrupts(|| {
            self.dwt = Dwt::claimed(self.core);
            loop {
                let (totals, pace) = self.try_counting();
                if totals.cycles != 0 || self.dwt.take().is_none() {
                    break (totals, pace);
                }
            }
        });
        // The loop's loads and branches take extra cycles, or on a Cortex-M7 fold.
        if let Some(dwt) = &mut self.dwt {
            dwt.has_events &= totals.events != [0; 5];
        }
        let emulated = emulated || pace.is_some();
        if emulated && self.dwt.is_none() {
            self.pace = (pace.filter(|pace| pace.is_exact())).ok_or(Reason::CORTEX_M_NO_ICOUNT);
        }
        let trouble = |event| self.admit(event).err();
        Health {
            emulated,
            trouble: [
                (totals.cycles == 0).then_some(Reason::DEAD_COUNTER),
                trouble(Event::Instructions),
                trouble(Event::ExtraCycles),
            ],
        }
    }
}

impl Sealed for Event {}

impl<R: Registers> IntoEvent<Driver<R>> for Event {
    const PINNED_OR_FREE: bool = true;

    fn label(self) -> Label {
        match self {
            Self::Cycles => Label::Generic(Generic::Cycles),
            Self::Instructions => Label::Generic(Generic::Instructions),
            other => Label::Native(other as u64),
        }
    }

    fn resolve(self, driver: &Driver<R>) -> Result<Resolved<Event>, Reason> {
        driver.admit(self)
    }
}
