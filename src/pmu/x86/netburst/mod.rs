//! The Pentium 4's driver.
//!
//! There is no global control: each counter starts and stops in its own CCCR. The write that stops
//! it also clears its overflow flag, so the driver keeps what it saw there until the next reset.

mod detect;
mod reasons;
mod saved;

pub(in crate::pmu) use reasons::REASONS;

use super::cpuid::Cpuid;
use super::package::PackageClaim;
use super::{Registers, Switch};
use crate::event::netburst::{self, COUNTERS, Escr, Kind, Model, Replay, Route, Thread, cccr_msr};
use crate::event::{CounterSet, Event, Family, Generic, Identity, What};
use crate::plan::Slot;
use crate::pmu::{
    Backend, Call, Class, Health, IntoEvent, Label, Reason, Resolved, Sealed, health,
};
pub(super) use saved::Saved;
use saved::write_count;

const WIDTH: u8 = 40;
const ENABLE: u64 = netburst::CCCR_ENABLE as u64;
const ANY_THREAD_AWAKE: u64 = 3 << 16;
const OVERFLOW: u64 = 1 << 31;

/// On some parts this counter does not obey its enable bit, so it must prove that it does.
const SUSPECT: u8 = 1;

/// The PMU of a Pentium 4, a Pentium D or a Xeon of family 15.
#[derive(Debug)]
pub struct Driver<R> {
    registers: R,
    model: Model,
    apic_id: u32,
    counters: CounterSet,
    /// The other thread of the core has the registers, so they are not to be touched.
    locked_out: bool,
    claim: Option<PackageClaim>,
    /// Each programmed counter's CCCR when stopped, and otherwise 0.
    cccrs: [u32; 18],
    /// The tags that the programmed events set.
    tags: u8,
    switches: heapless::Vec<Switch, 18>,
    overflowed: CounterSet,
    disturbed: CounterSet,
}

impl<R: Registers> Driver<R> {
    /// The driver, if this core is a Pentium 4 and no hypervisor stands in front of its PMU.
    pub fn detect(registers: R) -> Option<Self> {
        Some(Self {
            model: detect::model(registers)?,
            apic_id: Cpuid(registers).thread(),
            registers,
            counters: COUNTERS,
            locked_out: false,
            claim: None,
            cccrs: [0; 18],
            tags: 0,
            switches: heapless::Vec::new(),
            overflowed: CounterSet::NONE,
            disturbed: CounterSet::NONE,
        })
    }

    fn route(&self, event: &netburst::Event, slot: Slot) -> Result<Route, Reason> {
        let thread = if self.model.hyper_threading && self.apic_id & 1 == 1 {
            Thread::Second
        } else {
            Thread::First
        };
        let route = event.route(slot.choice, thread);
        let wired = route.filter(|route| route.counted.escr.counters().contains(slot.counter));
        wired.ok_or(Reason::NO_SUCH_COUNTER)
    }

    fn admit(&self, event: netburst::Event) -> Result<Resolved<netburst::Event>, Reason> {
        let mixed = self.model.hyper_threading && event.kind().counts_both_threads();
        Ok(Resolved {
            event: self.model.admit(event)?,
            caveat: mixed.then_some(Reason::BOTH_THREADS),
        })
    }

    /// Keeps a counter running in the helper's block. A block with no counter enabled may be powered down,
    /// and then its ESCRs tag nothing.
    fn keep_powered(&self, helper: Escr) {
        let in_use = |counter: u8| self.cccrs[usize::from(counter)] != 0;
        if !helper.block().iter().any(in_use) {
            self.run_unread(helper);
        }
    }

    /// Enables the first counter that the ESCR feeds, until `restore`.
    fn run_unread(&self, escr: Escr) {
        let counter = escr.counters().0.trailing_zeros() as u8;
        let cccr = ENABLE | ANY_THREAD_AWAKE | u64::from(escr.select()) << 13;
        self.registers.wrmsr(cccr_msr(counter), cccr);
    }

    /// Makes the switches for a window. The highest counter comes first, so that `cycles`, which is on one of
    /// the lowest, sees the fewest of the slow writes.
    fn line_up(&mut self, set: CounterSet) {
        let counters = (0..18).rev().filter(|&counter| set.contains(counter));
        let switch = |counter: u8| {
            let off = self.cccrs[usize::from(counter)].into();
            let (msr, on) = (cccr_msr(counter), off | ENABLE);
            Switch {
                msr,
                on,
                off,
                seen: on,
            }
        };
        self.switches = counters.map(switch).collect();
    }

    fn note_what_was_seen(&mut self) {
        for switch in &self.switches {
            let counter = CounterSet::only((switch.msr - cccr_msr(0)) as u8);
            if switch.seen & !OVERFLOW != switch.on {
                self.disturbed = self.disturbed | counter;
            }
            if switch.seen & OVERFLOW != 0 {
                self.overflowed = self.overflowed | counter;
            }
        }
    }

    /// Whether the suspect counter counts when enabled, and only then.
    fn suspect_obeys(&mut self) -> bool {
        let cycles = netburst::Event::new(Kind::GlobalPowerEvents);
        let set = CounterSet::only(SUSPECT);
        let slot = Slot {
            counter: SUSPECT,
            ..Slot::default()
        };
        let saved = self.save();
        let obeys = self.program(&cycles, slot).is_ok() && {
            self.reset(set);
            self.call(set, Call::known_loop(100));
            let counted = self.read(&cycles, slot);
            // The suspect counter must stand still even while its neighbour runs.
            if let Some(escr) = cycles.kind().escrs().next() {
                self.run_unread(escr);
            }
            self.call(CounterSet::NONE, Call::known_loop(100));
            matches!(counted, Ok(1..)) && self.read(&cycles, slot) == counted
        };
        self.restore(&saved);
        obeys
    }
}

/// The registers other than the CCCR that a route needs, and their values.
fn selectors(route: Route) -> impl Iterator<Item = (u32, u64)> {
    let escrs = route.helpers.into_iter().flatten().chain([route.counted]);
    let replay = route.replay.into_iter().flat_map(|replay| {
        let registers = [Replay::PEBS_ENABLE, Replay::PEBS_MATRIX_VERT];
        registers.into_iter().zip(replay.values())
    });
    let escrs = escrs.map(|setting| (setting.escr.msr(), setting.value));
    escrs.chain(replay).map(|(msr, value)| (msr, value.into()))
}

impl<R: Registers> Sealed for Driver<R> {}
impl Sealed for netburst::Event {}

impl<R: Registers> Backend for Driver<R> {
    type Event = netburst::Event;
    /// The saved registers, or `None` if the other thread had them.
    type Saved = Option<Saved>;
    type Window = ();
    type Findings = Health;

    fn identity(&self) -> Identity {
        self.model.identity()
    }

    fn core(&self) -> Option<u32> {
        Some(self.apic_id)
    }

    fn counters(&self) -> CounterSet {
        self.counters
    }

    fn width(&self) -> u8 {
        WIDTH
    }

    fn resolve(&self, event: Event) -> Result<Resolved<Self::Event>, Reason> {
        match event.what {
            What::Generic(generic) => {
                let (native, exact) = self.model.generic(generic).ok_or(Reason::NO_MAPPING)?;
                let mut resolved = self.admit(native.at(event.levels).within(event.counters))?;
                if !exact {
                    resolved.caveat = Some(Reason::SUBSTITUTE);
                }
                Ok(resolved)
            }
            What::Native {
                family: Family::NetBurst,
                ..
            } => self.admit(event.try_into()?),
            What::Native { .. } => Err(Reason::OTHER_FAMILY),
        }
    }

    fn class(&self, event: &Self::Event) -> Class {
        match event.kind() {
            Kind::GlobalPowerEvents => Class::Time,
            Kind::InstrRetired | Kind::InstrCompleted if event.is_plain() => Class::Instructions,
            _ => Class::Other,
        }
    }

    fn save(&mut self) -> Self::Saved {
        if self.model.hyper_threading {
            // Claim the core as if it were a package. The top bit keeps its number apart from any real
            // package's.
            self.claim = PackageClaim::take(1 << 31 | self.apic_id >> 1);
            self.locked_out = self.claim.is_none();
        }
        self.cccrs = [0; 18];
        self.tags = 0;
        (!self.locked_out).then(|| Saved::take(self.registers, self.model))
    }

    fn restore(&mut self, saved: &Self::Saved) {
        if let Some(saved) = saved {
            saved.put_back(self.registers, self.model);
        }
        self.claim = None;
    }

    fn program(&mut self, event: &Self::Event, slot: Slot) -> Result<(), Reason> {
        if self.locked_out {
            return Err(Reason::SIBLING_IS_COUNTING);
        }
        let route = self.route(event, slot)?;
        self.registers
            .wrmsr(cccr_msr(slot.counter), route.cccr.into());
        self.cccrs[usize::from(slot.counter)] = route.cccr;
        self.tags |= event.tags_set();
        for (msr, value) in selectors(route) {
            self.registers.wrmsr(msr, value);
        }
        for helper in route.helpers.into_iter().flatten() {
            self.keep_powered(helper.escr);
        }
        Ok(())
    }

    fn reset(&mut self, set: CounterSet) {
        for counter in set.iter() {
            write_count(self.registers, counter, 0);
        }
        self.overflowed.0 &= !set.0;
        self.disturbed.0 &= !set.0;
    }

    #[inline(always)]
    fn start(&mut self, set: CounterSet) {
        self.line_up(set);
        self.registers.open(&self.switches);
    }

    #[inline(always)]
    fn stop(&mut self, (): ()) {
        self.registers.close(&mut self.switches);
        self.note_what_was_seen();
    }

    fn call(&mut self, set: CounterSet, call: Call<'_>) {
        self.line_up(set);
        self.registers.call(&mut self.switches, call);
        self.note_what_was_seen();
    }

    fn read(&mut self, event: &Self::Event, slot: Slot) -> Result<u64, Reason> {
        let mut selectors = selectors(self.route(event, slot)?);
        if self.disturbed.contains(slot.counter)
            || selectors.any(|(msr, value)| self.registers.rdmsr(msr) != value)
        {
            Err(Reason::REPROGRAMMED)
        } else if self.overflowed.contains(slot.counter) {
            Err(Reason::OVERFLOW)
        } else {
            Ok(self.registers.rdpmc(slot.counter.into()) & ((1 << WIDTH) - 1))
        }
    }

    fn probes(&self) -> [Option<Self::Event>; 4] {
        use Generic::{Branches, Cycles, Instructions, Loads};
        [Cycles, Instructions, Loads, Branches].map(|name| Some(self.model.generic(name)?.0))
    }

    fn diagnose(&mut self, _: Class) -> Option<Reason> {
        self.locked_out.then_some(Reason::SIBLING_IS_COUNTING)
    }

    fn doubt_zero(&self, event: &Self::Event) -> Option<Reason> {
        if event.lacks_tagger() && event.tags_counted() & self.tags == 0 {
            Some(Reason::NOTHING_TAGGED)
        } else if event.kind() == Kind::UopType {
            Some(Reason::ONLY_TAGS)
        } else {
            let unverified = event.kind().is_unverified();
            unverified.then_some(Reason::UNVERIFIED_EVENT)
        }
    }

    fn self_test(&mut self, emulated: bool) -> Health {
        if !self.suspect_obeys() {
            self.counters.0 &= !CounterSet::only(SUSPECT).0;
        }
        health::self_test(self, emulated)
    }
}

impl<R: Registers> IntoEvent<Driver<R>> for netburst::Event {
    fn label(self) -> Label {
        Event::from(self).what.into()
    }

    fn resolve(self, driver: &Driver<R>) -> Result<Resolved<Self>, Reason> {
        driver.admit(self)
    }
}
