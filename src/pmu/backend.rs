//! The shape that every driver shares.

use super::native::cpu;
use super::{Call, Findings, Label, Reason};
use crate::event::{CounterSet, Event, Family, Generic, Identity, What};
use crate::plan::{Demand, Slot};

pub(super) mod sealed {
    /// Keeps a trait to this crate, so that it may gain items.
    #[allow(unreachable_pub, unnameable_types, reason = "that is the seal")]
    pub trait Sealed {}
}

impl sealed::Sealed for Event {}
impl sealed::Sealed for Generic {}

/// The groups of events that work or fail together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Class {
    /// Cycles of any clock, and timer ticks. An emulator's are never real.
    Time = 0,
    /// Instructions, which an emulator can count exactly.
    Instructions = 1,
    /// All other events.
    Other = 2,
}

/// An event that a driver can program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Resolved<E> {
    /// The driver's own event.
    pub event: E,
    /// Why the event's readings are approximate.
    pub caveat: Option<Reason>,
}

impl<E> Resolved<E> {
    /// An event that counts just what was asked for.
    pub const fn exact(event: E) -> Self {
        Self {
            event,
            caveat: None,
        }
    }

    /// An event that counts something near what was asked for.
    pub const fn substitute(event: E) -> Self {
        Self {
            event,
            caveat: Some(Reason::SUBSTITUTE),
        }
    }
}

/// A driver for one kind of PMU or timer.
///
/// Name this trait to be generic over drivers. Its items are not public API: to bring a counter
/// of your own, implement [`Timer`](super::Timer).
///
/// A driver sees `save`; `program` for each event; any run of `reset`, `start` and `stop`, `call`
/// and `read`; then `restore`. A set is all the counters that were programmed, and `start` is never
/// given an empty one.
pub trait Backend: Sized + sealed::Sealed {
    /// The driver's typed event.
    #[doc(hidden)]
    type Event: Demand + Copy;
    /// Every register that `save` or `program` may change.
    #[doc(hidden)]
    type Saved;
    /// What `stop` needs, small enough to stay in registers.
    #[doc(hidden)]
    type Window: Copy;
    /// What the self-test showed.
    #[doc(hidden)]
    type Findings: Findings;

    /// Whether the driver may fall back on a timer that is slower than the core. If not, nothing that copes
    /// with one is linked.
    #[doc(hidden)]
    const MAY_BE_COARSE: bool = true;
    /// Whether, on silicon, only cycles can be counted over a body of any length.
    #[doc(hidden)]
    const COUNTS_ONLY_CYCLES_FREELY: bool = false;

    /// The family and the ID registers.
    #[doc(hidden)]
    fn identity(&self) -> Identity;

    /// The running core's number, or none if the driver has no state that two owners could spoil.
    #[doc(hidden)]
    fn core(&self) -> Option<u32>;

    /// Between `save` and `restore`, false on another core that `core` cannot tell from this one.
    #[doc(hidden)]
    fn is_set_up_here(&self) -> bool {
        true
    }

    /// The counters that this driver may use.
    #[doc(hidden)]
    fn counters(&self) -> CounterSet;

    /// The width of the narrowest counter, in bits.
    #[doc(hidden)]
    fn width(&self) -> u8;

    /// Turns a generic or native event into the driver's own, keeping its levels and its pin.
    #[doc(hidden)]
    fn resolve(&self, event: Event) -> Result<Resolved<Self::Event>, Reason>;

    /// The group that the event belongs to.
    #[doc(hidden)]
    fn class(&self, event: &Self::Event) -> Class;

    /// Saves the PMU's state, stops its counters and sets every control bit that is relied on.
    #[doc(hidden)]
    fn save(&mut self) -> Self::Saved;

    /// Puts back what `save` found.
    #[doc(hidden)]
    fn restore(&mut self, saved: &Self::Saved);

    /// Sets a stopped counter up for the event, or says what forbids that.
    #[doc(hidden)]
    fn program(&mut self, event: &Self::Event, slot: Slot) -> Result<(), Reason>;

    /// Zeroes the counters and their overflow flags.
    #[doc(hidden)]
    fn reset(&mut self, set: CounterSet);

    /// Starts the counters together, with barriers. Always inlined.
    #[doc(hidden)]
    fn start(&mut self, set: CounterSet) -> Self::Window;

    /// Stops the counters together, with barriers, and keeps their counts. Always inlined.
    #[doc(hidden)]
    fn stop(&mut self, window: Self::Window);

    /// Like `stop`, but may spend a few counted instructions to see that the counters still ran.
    #[doc(hidden)]
    #[inline(always)]
    fn stop_and_check(&mut self, window: Self::Window) {
        self.stop(window);
    }

    /// Starts the counters, makes the call and stops them, all in one naked function.
    #[doc(hidden)]
    fn call(&mut self, set: CounterSet, call: Call<'_>);

    /// Counts one call, from 0.
    #[doc(hidden)]
    #[inline(always)]
    fn count(&mut self, set: CounterSet, call: Call<'_>) {
        self.reset(set);
        self.call(set, call);
    }

    /// Runs `action` with interrupts masked, all but one that the counters need.
    #[doc(hidden)]
    #[inline(always)]
    fn undisturbed(&mut self, action: impl FnOnce(&mut Self)) {
        cpu::without_interrupts(|| action(self));
    }

    /// The count since the last reset, or a reason if it overflowed or was tampered with.
    #[doc(hidden)]
    fn read(&mut self, event: &Self::Event, slot: Slot) -> Result<u64, Reason>;

    /// Like `read`, with 0 for a count that has a reason. For no event, both parts mean nothing.
    #[doc(hidden)]
    #[inline(always)]
    fn read_or_zero(&mut self, event: Option<&Self::Event>, slot: Slot) -> (u64, Option<Reason>) {
        let count = event.map_or(Ok(0), |event| self.read(event, slot));
        (count.unwrap_or(0), count.err())
    }

    /// The self-test's events, where the PMU has them: cycles, instructions, loads, branches.
    #[doc(hidden)]
    fn probes(&self) -> [Option<Self::Event>; 4] {
        [None; 4]
    }

    /// Cycles on a counter that is meant for events, where `probes` has them on one of their own.
    #[doc(hidden)]
    fn cycles_as_event(&self) -> Option<Self::Event> {
        None
    }

    /// What keeps this class from counting, where the registers tell.
    #[doc(hidden)]
    fn diagnose(&mut self, _class: Class) -> Option<Reason> {
        None
    }

    /// Why a 0 from this event cannot be trusted, beyond what the self-test shows.
    #[doc(hidden)]
    fn doubt_zero(&self, _event: &Self::Event) -> Option<Reason> {
        None
    }

    /// Sets a stopped counter this far below its top, and gives the bits that it then has. None if
    /// it cannot be set.
    #[doc(hidden)]
    fn preload(&mut self, _slot: Slot, _below_top: u32) -> Option<u8> {
        None
    }

    /// Why the counters must not be kept for good, as that would stop something of the firmware's.
    #[doc(hidden)]
    fn forbids_keeping(&self) -> Option<Reason> {
        None
    }

    /// Counts a loop of known length, to learn what can be trusted.
    #[doc(hidden)]
    fn self_test(&mut self, emulated: bool) -> Self::Findings;

    /// Makes the call, and notes in `addresses` where it stands about every `period` cycles.
    /// Gives the number of addresses written, and of samples lost.
    #[doc(hidden)]
    fn sample(
        &mut self,
        call: Call<'_>,
        _period: u64,
        _addresses: &mut [u64],
    ) -> Result<(usize, u64), Reason> {
        call.run();
        Err(Reason::NO_SAMPLER)
    }
}

/// What [`Pmu::counters`](super::Pmu::counters) takes: a generic event, an [`Event`], or the
/// driver's own typed event, which links no mapping.
pub trait IntoEvent<B: Backend>: Copy + sealed::Sealed {
    /// Whether each such event is pinned to one counter or free to take any general one. If
    /// so, no search for a seating is linked, and `read` answers for a counter that the core lacks.
    #[doc(hidden)]
    const PINNED_OR_FREE: bool = false;

    /// What to call the event.
    #[doc(hidden)]
    fn label(self) -> Label;

    /// The event as a report names it, on a PMU of this family.
    #[doc(hidden)]
    fn portable(self, family: Family) -> Event {
        Event::new(match self.label() {
            Label::Generic(generic) => What::Generic(generic),
            Label::Native(config) => What::Native {
                family,
                config,
                extra: 0,
            },
        })
    }

    /// The driver's event, or why this core cannot count it.
    #[doc(hidden)]
    fn resolve(self, backend: &B) -> Result<Resolved<B::Event>, Reason>;
}

impl<B: Backend> IntoEvent<B> for Event {
    fn label(self) -> Label {
        self.what.into()
    }

    fn portable(self, _: Family) -> Event {
        self
    }

    fn resolve(self, backend: &B) -> Result<Resolved<B::Event>, Reason> {
        backend.resolve(self)
    }
}

impl<B: Backend> IntoEvent<B> for Generic {
    fn label(self) -> Label {
        Label::Generic(self)
    }

    fn resolve(self, backend: &B) -> Result<Resolved<B::Event>, Reason> {
        backend.resolve(self.into())
    }
}
