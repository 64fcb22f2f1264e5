//! The token that stands for one core's PMU.

use super::owner::Ownership;
use super::{Backend, Counters, Findings, Health, IntoEvent, Native, Reading, Reason, Resolved};
use super::{Timer, TimerDriver, native};
use crate::event::{CounterSet, Event, Identity};
use crate::plan::{Conflict, Demand};
use core::fmt;
use core::marker::PhantomData;

/// The running core's PMU, or the timer that stands in for it.
///
/// Counters belong to a core, so the token is not `Send`. Taking it runs a self-test.
///
/// ```
/// use barebench::{Generic, Pmu};
///
/// let mut pmu = Pmu::take()?;
/// let mut counters = pmu.counters([Generic::Cycles, Generic::Instructions])?;
/// let (sum, [cycles, instructions]) = counters.measure(|| (1..=100u32).sum::<u32>());
/// assert_eq!(sum, 5050);
/// println!("cycles: {cycles}, instructions: {instructions}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Pmu<B: Backend = Native> {
    pub(crate) backend: B,
    pub(super) findings: B::Findings,
    ownership: Ownership,
    _this_core: PhantomData<*mut ()>,
}

/// What a report says of a PMU.
#[derive(Clone, Copy)]
#[cfg_attr(
    not(feature = "harness"),
    expect(dead_code, reason = "only reports read it")
)]
pub(crate) struct Introduction {
    pub(crate) identity: Identity,
    pub(crate) health: Health,
    pub(crate) counters: CounterSet,
    pub(crate) width: u8,
}

/// This core's PMU already has a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Taken;

impl fmt::Display for Taken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("this core's PMU is already taken: drop the other `Pmu` first")
    }
}

impl core::error::Error for Taken {}

impl Pmu {
    /// Takes the running core's PMU.
    pub fn take() -> Result<Self, Taken> {
        Self::new(native::detect(), false)
    }

    /// Takes the PMU of a core that is known to be emulated, so that its cycles never pass for real ones.
    pub fn take_emulated() -> Result<Self, Taken> {
        Self::new(native::detect(), true)
    }
}

impl<B: Backend> Pmu<B> {
    /// Takes the PMU behind a driver where it is to stay, so that no copy of it needs the stack.
    ///
    /// # Safety
    /// `place` is valid for writes. It is left as it was on an error.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn take_into(
        place: *mut Self,
        driver: impl Fn() -> B,
        emulated: bool,
    ) -> Result<(), Taken> {
        #[inline(never)]
        unsafe fn claim<B: Backend>(place: *mut Pmu<B>, driver: impl Fn() -> B) -> Option<()> {
            let ownership = Ownership::claim(driver().core())?;
            // SAFETY: the caller's promise.
            unsafe {
                (&raw mut (*place).backend).write(driver());
                (&raw mut (*place).ownership).write(ownership);
            }
            Some(())
        }
        // SAFETY: the caller's promise. `claim` has written the driver.
        unsafe {
            claim(place, driver).ok_or(Taken)?;
            (&raw mut (*place).findings).write((*place).backend.self_test(emulated));
        }
        Ok(())
    }
}

impl<T: Timer> Pmu<TimerDriver<T>> {
    /// Uses a timer of your own in place of a PMU.
    pub fn from_timer(timer: T) -> Self {
        Self::tested(TimerDriver::new(timer), false, Ownership::SHARED)
    }
}

impl<B: Backend> Pmu<B> {
    /// Takes the PMU behind a given driver.
    #[doc(hidden)]
    pub fn new(backend: B, emulated: bool) -> Result<Self, Taken> {
        let ownership = Ownership::claim(backend.core()).ok_or(Taken)?;
        Ok(Self::tested(backend, emulated, ownership))
    }

    #[inline(always)]
    fn tested(mut backend: B, emulated: bool, ownership: Ownership) -> Self {
        Self {
            findings: backend.self_test(emulated),
            backend,
            ownership,
            _this_core: PhantomData,
        }
    }

    /// What the self-test showed.
    pub fn health(&self) -> Health {
        self.findings.health()
    }

    /// The PMU's family and ID registers.
    pub fn identity(&self) -> Identity {
        self.backend.identity()
    }

    #[inline(always)]
    pub(crate) fn introduction(&self) -> Introduction {
        Introduction {
            identity: self.identity(),
            health: self.health(),
            counters: self.available(),
            width: self.backend.width(),
        }
    }

    /// The counters that this core offers.
    pub fn available(&self) -> CounterSet {
        self.backend.counters()
    }

    /// Sets counters up for these events, stopped and at 0, until the result is dropped.
    ///
    /// An event that this core cannot count is no error: its readings give the reason.
    ///
    /// # Errors
    /// Names the events that do not fit on the counters together.
    pub fn counters<E: IntoEvent<B>, const N: usize>(
        &mut self,
        events: [E; N],
    ) -> Result<Counters<'_, B, N>, Conflict> {
        Counters::new(self, events)
    }

    /// The driver's own event, or why this core cannot count it.
    #[inline(always)]
    pub(super) fn resolve(&self, event: impl IntoEvent<B>) -> Result<Resolved<B::Event>, Reason> {
        let resolved = event.resolve(&self.backend)?;
        let last = if B::Event::SHARES_REGISTERS {
            u8::MAX
        } else {
            0
        };
        let mut choices = (0..=last).map_while(|number| resolved.event.choice(number));
        let fits = choices.any(|choice| !(choice.counters & self.available()).is_empty());
        fits.then_some(resolved).ok_or(Reason::NO_SUCH_COUNTER)
    }

    /// Like `resolve`, as a pair: the driver's own event if there is one, and its caveat or the reason why
    /// there is none.
    #[inline(always)]
    pub(crate) fn admit(&self, event: impl IntoEvent<B>) -> (Option<B::Event>, Option<Reason>) {
        match self.resolve(event) {
            Ok(Resolved { event, caveat }) => (Some(event), caveat),
            Err(reason) => (None, Some(reason)),
        }
    }

    /// What a gross count and its overhead amount to, by what the self-test showed.
    #[inline(always)]
    pub(super) fn judge(
        &self,
        event: &B::Event,
        counts: (u64, u64),
        caveat: Option<Reason>,
    ) -> Reading {
        let doubt_zero = || self.backend.doubt_zero(event);
        (self.findings).judge(self.backend.class(event), counts, doubt_zero, caveat)
    }

    /// The reason, if any, that goes with a reading of `gross`.
    #[inline(always)]
    pub(crate) fn doubt(&self, event: &B::Event, gross: u64) -> Option<Reason> {
        self.judge(event, (gross, 0), None).reason()
    }

    /// Whether the running core is the one that took the token. Only unsafe code can move it.
    #[doc(hidden)]
    pub fn is_on_its_core(&self) -> bool {
        self.ownership.is_of(self.backend.core())
    }
}

/// Tells what a reading of an event would be.
pub trait Outlook {
    /// Why the event would not be plainly measured.
    fn reason(&self, event: Event) -> Option<Reason>;
}

impl<B: Backend> Outlook for Pmu<B> {
    fn reason(&self, event: Event) -> Option<Reason> {
        let (event, reason) = self.admit(event);
        event.and_then(|event| self.doubt(&event, 0)).or(reason)
    }
}
