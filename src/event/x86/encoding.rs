//! An event as one core's registers take it.

use super::selector;
use crate::event::CounterSet;
use crate::plan::{Choice, Claim, Demand, Slot};

/// Why a core cannot count an event. It converts into a [`Reason`](crate::Reason), which has the
/// words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unfit {
    /// The core has no event for this generic one.
    NoMapping,
    /// The event is another PMU's.
    OtherFamily,
    /// The core lacks the event.
    NotImplemented,
    /// The core has none of the counters that the event may use.
    NoCounter,
    /// The counter cannot tell these privilege levels apart.
    NoFilter,
    /// The selector sets a bit that the core reserves.
    ReservedBits,
    /// The core does not count for both threads.
    NoAnyThread,
    /// The event's second register has no value.
    FilterMissing,
    /// The event has no second register, or the value does not fit it.
    FilterInvalid,
    /// The event needs a register that a hypervisor need not offer.
    Hypervisor,
    /// The package has no uncore of Nehalem's kind.
    NoUncore,
}

/// A second register, with the event number and unit mask that read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FilterRoute {
    pub(super) code: u16,
    pub(super) msr: u16,
}

/// What an event needs beside its counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Needs {
    Nothing,
    /// This value in one of these registers.
    Filter(u64, FilterRoute, Option<FilterRoute>),
    /// On Zen, the next counter, for an event that can happen over 15 times in a cycle.
    Pair,
    /// On Zen, that no pair has taken its counter.
    NoPair,
}

/// The register values for an event on one core, and the counters that it may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    /// The selector, with its privilege bits, but neither enabled nor interrupting.
    pub(crate) selector: u64,
    pub(crate) counters: CounterSet,
    pub(super) needs: Needs,
    /// The event counts in registers that the package's cores share.
    pub(crate) package_wide: bool,
    /// The core is known to have the event, so a 0 from it is true.
    pub(crate) is_confirmed: bool,
}

impl Encoding {
    /// The register that holds the least latency of the loads to count.
    pub(crate) const LOAD_LATENCY: u16 = 0x3f6;

    pub(super) const fn new(selector: u64, counters: CounterSet) -> Self {
        Self {
            selector,
            counters,
            needs: Needs::Nothing,
            package_wide: false,
            is_confirmed: false,
        }
    }

    fn route(&self, choice: u8) -> Option<(u64, FilterRoute)> {
        match (self.needs, choice) {
            (Needs::Filter(value, route, _), 0) | (Needs::Filter(value, _, Some(route)), 1) => {
                Some((value, route))
            }
            _ => None,
        }
    }

    /// The selector, enabled, for the place that a plan gave the event.
    ///
    /// A fixed counter has no selector. It gets the one that names its event.
    pub fn selector(&self, slot: Slot) -> u64 {
        let selector = self.selector | selector::ENABLE;
        match self.route(slot.choice) {
            Some((_, route)) => selector & !selector::CODE | u64::from(route.code),
            None => selector,
        }
    }

    /// The address and value of the second register, if the event has one.
    pub fn filter(&self, slot: Slot) -> Option<(u32, u64)> {
        let (value, route) = self.route(slot.choice)?;
        Some((route.msr.into(), value))
    }

    /// Whether the event takes the next counter too.
    pub fn is_pair(&self) -> bool {
        self.needs == Needs::Pair
    }

    /// The counters that the event may use.
    pub fn counters(&self) -> CounterSet {
        self.counters
    }

    /// Whether it counts a sample of the loads that take long.
    pub(crate) fn is_load_latency(&self) -> bool {
        self.route(0)
            .is_some_and(|(_, route)| route.msr == Self::LOAD_LATENCY)
    }
}

/// Zen's even counters. No pair can take one as its second.
const EVEN: CounterSet = CounterSet(0x5555);

impl Demand for Encoding {
    const SHARES_REGISTERS: bool = true;

    fn choice(&self, number: u8) -> Option<Choice> {
        let claiming = |counters, register, value| {
            let mut choice = Choice::on(counters);
            choice.claims[0] = Some(Claim { register, value });
            choice
        };
        // An odd counter is claimed as a register, for a pair or against one.
        let even = self.counters & EVEN;
        match self.needs {
            Needs::Nothing => (number == 0).then_some(Choice::on(self.counters)),
            Needs::Filter(..) => {
                let (value, route) = self.route(number)?;
                Some(claiming(self.counters, route.msr.into(), value))
            }
            Needs::Pair => {
                let first = even.iter().nth(number.into())?;
                Some(Choice {
                    blocks_next: true,
                    ..claiming(CounterSet::only(first), u32::from(first) + 1, 1)
                })
            }
            Needs::NoPair => match number.checked_sub(u8::from(!even.is_empty())) {
                None => Some(Choice::on(even)),
                Some(nth) => {
                    let odd = CounterSet(self.counters.0 & !EVEN.0)
                        .iter()
                        .nth(nth.into())?;
                    Some(claiming(CounterSet::only(odd), odd.into(), 0))
                }
            },
        }
    }
}
