//! The choice between the counter facility and the TOD clock, made once.

use super::Machine;
use super::blocks::{SamplingInfo, facility};
use super::counting::{Counting, Saved};
use super::tod::Tod;
use crate::event::s390x::{Counter, Facilities, Model, PLACES, Set};
use crate::event::{CounterSet, Event, Family, Generic, Identity, What};
use crate::plan::{Choice, Demand, Slot};
use crate::pmu::{Backend, Call, Class, Health, IntoEvent, Label, Reason, Resolved, Sealed};
use crate::pmu::{TimerDriver, TimerEvent, health};

/// Where an event's count comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CountSource {
    Counter(Counter),
    Clock(TimerEvent),
}

impl Demand for CountSource {
    fn choice(&self, number: u8) -> Option<Choice> {
        Counter::CYCLES.choice(number)
    }
}

/// The s390x driver.
pub struct Driver<M> {
    pub(super) machine: M,
    pub(super) facilities: Facilities,
    counting: Option<Counting<M>>,
    clock: TimerDriver<Tod<M>>,
    ticks: u64,
    /// The instructions worked out from the clock, rounded window by window so that its jitter cannot add up.
    instructions: u64,
}

impl<M: Machine> Driver<M> {
    /// Finds out what the machine has, with no instruction that could trap.
    #[doc(hidden)]
    pub fn detect(machine: M) -> Self {
        let (list, privileged) = (machine.stfle(), machine.supervisor());
        let installed = |bit: usize| list[bit / 8] & 0x80 >> (bit % 8) != 0;
        let usable = |bit| privileged && installed(facility::PROGRAM_PARAMETER) && installed(bit);

        let counting = usable(facility::COUNTERS)
            .then(|| Counting::new(machine, installed(facility::STORE_MULTIPLE)));
        let mut facilities = Facilities::default();
        if let Some(info) = counting.as_ref().map(Counting::info) {
            facilities.machine_type = (machine.stidp() >> 16) as u16;
            facilities.cfvn = info.cfvn;
            facilities.csvn = info.csvn;
            facilities.authorised = info.authorised;
        }
        facilities.sampling =
            usable(facility::SAMPLING).then(|| SamplingInfo::from(machine.qsi()).limits);
        Self {
            machine,
            facilities,
            counting,
            clock: TimerDriver::new(Tod(machine)),
            ticks: 0,
            instructions: 0,
        }
    }

    fn admit(&self, counter: Counter) -> Result<CountSource, Reason> {
        let model = self.facilities.model();
        if self.counting.is_none() {
            Err(Reason::NO_PMU)
        } else if counter.model().is_some_and(|meant| Some(meant) != model) {
            Err(Reason::S390X_OTHER_MODEL)
        } else if !self.facilities.has(counter) {
            Err(Reason::NOT_IMPLEMENTED)
        } else {
            Ok(CountSource::Counter(counter))
        }
    }

    /// Adds the closed window to the counts.
    #[inline(never)]
    fn settle(&mut self) {
        let ticks = if let Some(counting) = &mut self.counting {
            counting.settle();
            counting.gate.closed.wrapping_sub(counting.gate.opened)
        } else {
            let mut read = |event| self.clock.read(&event, Slot::default()).unwrap_or(0);
            let (ticks, instructions) = (read(TimerEvent::Ticks), read(TimerEvent::Instructions));
            self.instructions = self.instructions.saturating_add(instructions);
            self.clock.reset(CounterSet::ANY);
            ticks
        };
        self.ticks = self.ticks.saturating_add(ticks);
    }
}

impl<M: Machine> Sealed for Driver<M> {}
impl Sealed for Counter {}

impl<M: Machine> Backend for Driver<M> {
    type Event = CountSource;
    type Saved = Saved;
    /// The clock's stamp, where there is no counter facility.
    type Window = Option<u64>;
    type Findings = Health;

    fn identity(&self) -> Identity {
        match self.counting {
            Some(_) => self.facilities.into(),
            None => self.clock.identity(),
        }
    }

    fn core(&self) -> Option<u32> {
        let has_state = self.counting.is_some() || self.facilities.sampling.is_some();
        has_state.then(|| self.machine.stap().into())
    }

    fn counters(&self) -> CounterSet {
        match self.counting {
            Some(_) => CounterSet::first(PLACES),
            None => self.clock.counters(),
        }
    }

    fn width(&self) -> u8 {
        64
    }

    fn resolve(&self, event: Event) -> Result<Resolved<CountSource>, Reason> {
        if self.counting.is_none() || event.what == What::Generic(Generic::Ticks) {
            let Resolved { event, caveat } = self.clock.resolve(event)?;
            let event = CountSource::Clock(event);
            return Ok(Resolved { event, caveat });
        }
        let Resolved {
            event: counter,
            caveat,
        } = counter_for(event.what, self.facilities.model())?;
        if event.counters != CounterSet::ANY {
            return Err(Reason::NO_SUCH_COUNTER);
        }
        self.admit(counter)?;
        let filtered = self.facilities.at(counter, event.levels);
        let event = CountSource::Counter(filtered.ok_or(Reason::NO_FILTER)?);
        Ok(Resolved { event, caveat })
    }

    fn class(&self, event: &CountSource) -> Class {
        // The self-test counts with the basic set, and says nothing of another set without it.
        let tested = |set| set == Set::Basic || self.facilities.authorises(Set::Basic);
        match event {
            CountSource::Clock(event) => self.clock.class(event),
            CountSource::Counter(counter) => match counter.number() {
                0 | 32 if tested(counter.set()) => Class::Time,
                1 | 33 if tested(counter.set()) => Class::Instructions,
                _ => Class::Other,
            },
        }
    }

    fn save(&mut self) -> Saved {
        let counting = self.counting.as_mut();
        counting.map(Counting::save).unwrap_or_default()
    }

    fn restore(&mut self, saved: &Saved) {
        if let Some(counting) = &mut self.counting {
            counting.restore(saved);
        }
    }

    fn program(&mut self, event: &CountSource, slot: Slot) -> Result<(), Reason> {
        match (event, &mut self.counting) {
            (CountSource::Clock(_), _) => Ok(()),
            (CountSource::Counter(counter), Some(counting)) => {
                counting.program(*counter, slot.counter)
            }
            (CountSource::Counter(_), None) => Err(Reason::NO_PMU),
        }
    }

    fn reset(&mut self, set: CounterSet) {
        self.ticks = 0;
        self.instructions = 0;
        if let Some(counting) = &mut self.counting {
            counting.reset(set);
        }
    }

    #[inline(always)]
    fn start(&mut self, set: CounterSet) -> Option<u64> {
        let Some(counting) = &mut self.counting else {
            return Some(self.clock.start(set));
        };
        counting.prepare(set);
        self.machine.open(&mut counting.gate);
        None
    }

    #[inline(always)]
    fn stop(&mut self, window: Option<u64>) {
        if let Some(stamp) = window {
            self.clock.stop(stamp);
        } else if let Some(counting) = &mut self.counting {
            self.machine.close(&mut counting.gate);
        }
        self.settle();
    }

    // Never inlined, because the MT-diagnostic counters never stop and count all of this function as
    // overhead, which must not vary.
    #[inline(never)]
    fn call(&mut self, set: CounterSet, call: Call<'_>) {
        if let Some(counting) = &mut self.counting {
            counting.prepare(set);
            self.machine.count(&mut counting.gate, call);
        } else {
            self.clock.call(set, call);
        }
        self.settle();
    }

    fn read(&mut self, event: &CountSource, slot: Slot) -> Result<u64, Reason> {
        match event {
            CountSource::Counter(_) => self
                .counting
                .as_ref()
                .ok_or(Reason::NO_PMU)?
                .read(slot.counter),
            CountSource::Clock(_) if self.ticks == u64::MAX => Err(Reason::OVERFLOW),
            CountSource::Clock(TimerEvent::Ticks) => Ok(self.ticks),
            CountSource::Clock(TimerEvent::Instructions) => Ok(self.instructions),
        }
    }

    fn probes(&self) -> [Option<CountSource>; 4] {
        let probe = |counter| self.admit(counter).ok();
        [
            probe(Counter::CYCLES),
            probe(Counter::INSTRUCTIONS),
            None,
            None,
        ]
    }

    fn diagnose(&mut self, _: Class) -> Option<Reason> {
        let authorised = self.facilities.authorises(Set::Basic);
        (!authorised).then_some(Reason::S390X_SET_NOT_AUTHORISED)
    }

    fn doubt_zero(&self, event: &CountSource) -> Option<Reason> {
        match event {
            CountSource::Clock(event) => self.clock.doubt_zero(event),
            CountSource::Counter(counter) => (counter.set() == Set::Extended
                && counter.model().is_none())
            .then_some(Reason::S390X_UNNAMED_COUNTER),
        }
    }

    fn self_test(&mut self, emulated: bool) -> Health {
        if self.counting.is_none() {
            return self.clock.self_test(emulated);
        }
        let mut health = health::self_test(self, emulated);
        if !self.facilities.authorises(Set::Basic) {
            // Each other set has an authorisation of its own, which `program` checks.
            health.trouble[Class::Other as usize] = None;
        }
        health
    }

    fn sample(
        &mut self,
        call: Call<'_>,
        period: u64,
        addresses: &mut [u64],
    ) -> Result<(usize, u64), Reason> {
        super::sampler::sample_call(self, call, period, addresses)
    }
}

fn counter_for(what: What, model: Option<Model>) -> Result<Resolved<Counter>, Reason> {
    match what {
        What::Generic(generic) => match Counter::for_generic(generic, model) {
            Some((counter, true)) => Ok(Resolved::exact(counter)),
            Some((counter, false)) => Ok(Resolved::substitute(counter)),
            None => Err(Reason::NO_MAPPING),
        },
        What::Native {
            family: Family::S390x,
            config,
            extra,
        } => Counter::from_native(config, extra)
            .map(Resolved::exact)
            .ok_or(Reason::NOT_IMPLEMENTED),
        What::Native { .. } => Err(Reason::OTHER_FAMILY),
    }
}

impl<M: Machine> IntoEvent<Driver<M>> for Counter {
    fn label(self) -> Label {
        Event::from(self).what.into()
    }

    fn resolve(self, driver: &Driver<M>) -> Result<Resolved<CountSource>, Reason> {
        driver.admit(self).map(Resolved::exact)
    }
}
