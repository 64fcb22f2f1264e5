//! The one driver for any x86 core: its PMU, if it has one, and the time-stamp counter.
//!
//! The PMU is chosen once. The time stamps of an inline window stand innermost and are always
//! taken, so that no choice is ever made between them.

use super::errata::WeakFence;
use super::{Registers, SelectorDriver, netburst};
use crate::event::netburst::Event as NetBurstEvent;
use crate::event::x86::{AmdEvent, Encoding, IntelEvent, UncoreEvent};
use crate::event::{CounterSet, Event, Generic, Identity, What};
use crate::plan::{Choice, Demand, Slot};
use crate::pmu::{
    Backend, Call, Class, Clock, Health, IntoEvent, Label, Reason, Resolved, Sealed, TimerDriver,
    TimerEvent,
};

/// The two counter numbers that the time-stamp counter has beside a PMU: one for `ticks` and one for
/// `ref-cycles`.
const STAMPS: CounterSet = CounterSet(3 << 62);

#[expect(clippy::large_enum_variant, reason = "there is no heap")]
enum DetectedPmu<R> {
    Selectors(SelectorDriver<R>),
    NetBurst(netburst::Driver<R>),
    /// The time-stamp counter alone.
    Timer,
}

/// The driver for whichever PMU an x86 core has, or else for its time-stamp counter.
pub struct Driver<R, C> {
    kind: DetectedPmu<R>,
    timer: TimerDriver<C>,
    weak_fence: Option<WeakFence<R>>,
    /// The PMU's counters in the open inline window.
    running: CounterSet,
}

/// An event of any x86 PMU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum AnyEvent {
    Selector(Encoding),
    NetBurst(NetBurstEvent),
    /// An event of the time-stamp counter, on a core with no PMU.
    Timer(TimerEvent),
    /// The time-stamp counter, read beside a PMU.
    Stamp,
}

impl Demand for AnyEvent {
    const SHARES_REGISTERS: bool = true;

    fn choice(&self, number: u8) -> Option<Choice> {
        match self {
            Self::Selector(event) => event.choice(number),
            Self::NetBurst(event) => event.choice(number),
            Self::Timer(event) => event.choice(number),
            Self::Stamp => (number == 0).then_some(Choice::on(STAMPS)),
        }
    }
}

/// The state that the driver found, and puts back.
#[doc(hidden)]
pub struct Saved {
    overflow_flags: u64,
    netburst: Option<netburst::Saved>,
    strong_fence: bool,
}

/// Runs the first expression on the PMU's driver, whichever it is, or else the second.
macro_rules! with_pmu {
    ($kind:expr, $pmu:ident => $with:expr, $without:expr) => {
        match $kind {
            DetectedPmu::Selectors($pmu) => $with,
            DetectedPmu::NetBurst($pmu) => $with,
            DetectedPmu::Timer => $without,
        }
    };
}

/// Runs the expression on the driver whose event this is.
macro_rules! with_owner {
    ($kind:expr, $timer:expr, $any:expr, |$driver:ident, $event:ident| $action:expr) => {
        match ($kind, $any) {
            (DetectedPmu::Selectors($driver), AnyEvent::Selector($event)) => $action,
            (DetectedPmu::NetBurst($driver), AnyEvent::NetBurst($event)) => $action,
            (_, other) => {
                let $driver = $timer;
                let $event = match other {
                    AnyEvent::Timer(event) => event,
                    _ => &TimerEvent::Ticks,
                };
                $action
            }
        }
    };
}

fn wrapped<E>(resolved: Resolved<E>, wrap: impl FnOnce(E) -> AnyEvent) -> Resolved<AnyEvent> {
    Resolved {
        event: wrap(resolved.event),
        caveat: resolved.caveat,
    }
}

impl<R: Registers, C: Clock> Driver<R, C> {
    /// Finds the PMU. Without `registers`, as outside ring 0, there is only the clock.
    #[doc(hidden)]
    pub fn detect(registers: Option<R>, clock: C) -> Self {
        let kind = registers.and_then(|registers| {
            SelectorDriver::detect(registers)
                .map(DetectedPmu::Selectors)
                .or_else(|| netburst::Driver::detect(registers).map(DetectedPmu::NetBurst))
        });
        Self {
            kind: kind.unwrap_or(DetectedPmu::Timer),
            timer: TimerDriver::new(clock),
            weak_fence: registers.and_then(WeakFence::detect),
            running: CounterSet::NONE,
        }
    }

    #[inline(never)]
    fn start_pmu(&mut self, set: CounterSet) {
        self.running = CounterSet(set.0 & !STAMPS.0);
        if !self.running.is_empty() {
            with_pmu!(&mut self.kind, pmu => pmu.start(self.running), ());
        }
    }

    #[inline(never)]
    fn stop_pmu(&mut self) {
        if !self.running.is_empty() {
            with_pmu!(&mut self.kind, pmu => pmu.stop_and_check(()), ());
        }
    }
}

/// The timer's window, as the call that a PMU's window makes.
struct Nested<'a, C> {
    timer: &'a mut TimerDriver<C>,
    call: Option<Call<'a>>,
}

impl<C: Clock> Nested<'_, C> {
    unsafe extern "C" fn entry(nested: *mut u8, _: *mut u8) {
        // SAFETY: `as_call` passes a `Self` that it borrows for as long as the call can be made.
        let nested = unsafe { &mut *nested.cast::<Self>() };
        if let Some(call) = nested.call.take() {
            nested.timer.call(STAMPS, call);
        }
    }

    fn as_call(&mut self) -> Call<'_> {
        let nested = core::ptr::from_mut(self).cast();
        // SAFETY: `entry` takes a `Self`, which stays borrowed.
        unsafe { Call::new(Self::entry, nested, nested) }
    }
}

impl<R: Registers, C: Clock> Sealed for Driver<R, C> {}

impl<R: Registers, C: Clock> Backend for Driver<R, C> {
    type Event = AnyEvent;
    type Saved = Saved;
    type Window = C::Stamp;
    type Findings = Health;

    fn identity(&self) -> Identity {
        with_pmu!(&self.kind, pmu => pmu.identity(), self.timer.identity())
    }

    fn core(&self) -> Option<u32> {
        with_pmu!(&self.kind, pmu => pmu.core(), None)
    }

    fn counters(&self) -> CounterSet {
        with_pmu!(&self.kind, pmu => pmu.counters() | STAMPS, self.timer.counters())
    }

    fn width(&self) -> u8 {
        with_pmu!(&self.kind, pmu => pmu.width(), self.timer.width())
    }

    fn resolve(&self, event: Event) -> Result<Resolved<AnyEvent>, Reason> {
        let on_pmu = match &self.kind {
            DetectedPmu::Selectors(pmu) => pmu
                .resolve(event)
                .map(|own| wrapped(own, AnyEvent::Selector)),
            DetectedPmu::NetBurst(pmu) => pmu
                .resolve(event)
                .map(|own| wrapped(own, AnyEvent::NetBurst)),
            DetectedPmu::Timer => return Ok(wrapped(self.timer.resolve(event)?, AnyEvent::Timer)),
        };
        match (on_pmu, event.what) {
            (Err(Reason::NO_MAPPING), What::Generic(Generic::Ticks | Generic::RefCycles)) => {
                Ok(wrapped(self.timer.resolve(event)?, |_| AnyEvent::Stamp))
            }
            _ => on_pmu,
        }
    }

    fn class(&self, event: &AnyEvent) -> Class {
        with_owner!(&self.kind, &self.timer, event, |driver, event| driver
            .class(event))
    }

    fn save(&mut self) -> Saved {
        let mut saved = Saved {
            overflow_flags: 0,
            netburst: None,
            strong_fence: self.weak_fence.is_none_or(|fence| fence.replace(true)),
        };
        match &mut self.kind {
            DetectedPmu::Selectors(pmu) => saved.overflow_flags = pmu.save(),
            DetectedPmu::NetBurst(pmu) => saved.netburst = pmu.save(),
            DetectedPmu::Timer => {}
        }
        saved
    }

    fn restore(&mut self, saved: &Saved) {
        match &mut self.kind {
            DetectedPmu::Selectors(pmu) => pmu.restore(&saved.overflow_flags),
            DetectedPmu::NetBurst(pmu) => pmu.restore(&saved.netburst),
            DetectedPmu::Timer => {}
        }
        if let Some(fence) = self.weak_fence {
            fence.replace(saved.strong_fence);
        }
    }

    fn program(&mut self, event: &AnyEvent, slot: Slot) -> Result<(), Reason> {
        with_owner!(&mut self.kind, &mut self.timer, event, |driver, event| {
            driver.program(event, slot)
        })
    }

    fn reset(&mut self, set: CounterSet) {
        self.timer.reset(set);
        with_pmu!(&mut self.kind, pmu => pmu.reset(CounterSet(set.0 & !STAMPS.0)), ());
    }

    #[inline(always)]
    fn start(&mut self, set: CounterSet) -> C::Stamp {
        self.start_pmu(set);
        self.timer.start(set)
    }

    #[inline(always)]
    fn stop(&mut self, stamp: C::Stamp) {
        self.timer.stop(stamp);
        self.stop_pmu();
    }

    fn call(&mut self, set: CounterSet, call: Call<'_>) {
        let (timer, on_pmu) = (&mut self.timer, CounterSet(set.0 & !STAMPS.0));
        with_pmu!(
            &mut self.kind,
            pmu => if on_pmu.is_empty() {
                timer.call(set, call);
            } else if on_pmu == set {
                pmu.call(set, call);
            } else {
                pmu.call(on_pmu, Nested { timer, call: Some(call) }.as_call());
            },
            timer.call(set, call)
        );
    }

    fn read(&mut self, event: &AnyEvent, slot: Slot) -> Result<u64, Reason> {
        with_owner!(&mut self.kind, &mut self.timer, event, |driver, event| {
            driver.read(event, slot)
        })
    }

    /// There are no probes here, because the PMU's driver runs its own self-test.
    fn probes(&self) -> [Option<AnyEvent>; 4] {
        [None; 4]
    }

    fn doubt_zero(&self, event: &AnyEvent) -> Option<Reason> {
        with_owner!(&self.kind, &self.timer, event, |driver, event| driver
            .doubt_zero(event))
    }

    fn preload(&mut self, slot: Slot, below_top: u32) -> Option<u8> {
        with_pmu!(&mut self.kind, pmu => pmu.preload(slot, below_top), None)
    }

    /// Tests the PMU, and falls back on the time-stamp counter if the PMU keeps its settings but counts
    /// nothing.
    fn self_test(&mut self, emulated: bool) -> Health {
        let on_pmu = with_pmu!(&mut self.kind, pmu => Some(pmu.self_test(emulated)), None);
        let alive = on_pmu.filter(|health| health.trouble != [Some(Reason::DEAD_COUNTER); 3]);
        alive.unwrap_or_else(|| {
            self.kind = DetectedPmu::Timer;
            let saved = self.save();
            let health = self.timer.self_test(emulated);
            self.restore(&saved);
            health
        })
    }
}

macro_rules! typed_events {
    ($($typed:ty),*) => {$(
        impl Sealed for $typed {}

        impl<B: Backend> IntoEvent<B> for $typed {
            fn label(self) -> Label {
                self.event().what.into()
            }

            fn resolve(self, backend: &B) -> Result<Resolved<B::Event>, Reason> {
                backend.resolve(self.event())
            }
        }
    )*};
}

typed_events!(IntelEvent, UncoreEvent, AmdEvent);

impl<R: Registers, C: Clock> IntoEvent<Driver<R, C>> for NetBurstEvent {
    fn label(self) -> Label {
        Event::from(self).what.into()
    }

    fn resolve(self, driver: &Driver<R, C>) -> Result<Resolved<AnyEvent>, Reason> {
        driver.resolve(self.into())
    }
}

/// A timer accepts the Pentium 4's events too, so that code which names them also builds on the host.
impl<C: Clock> IntoEvent<TimerDriver<C>> for NetBurstEvent {
    fn label(self) -> Label {
        Event::from(self).what.into()
    }

    fn resolve(self, driver: &TimerDriver<C>) -> Result<Resolved<TimerEvent>, Reason> {
        driver.resolve(self.into())
    }
}
