//! Arm events.

#[cfg(feature = "catalog-arm")]
mod dialect;
mod mapping;
pub(crate) mod parts;

#[cfg(feature = "catalog-arm")]
pub(super) use dialect::Arm;

use super::{CounterSet, Family, Identity, Levels, What};
use crate::plan::{Choice, Demand};

/// The number of the cycle counter.
pub const CYCLE_COUNTER: u8 = 31;

const CPU_CYCLES: u16 = 0x11;

/// An event of the Arm PMU.
///
/// The constants are the 67 events that Arm defines for ARMv7. Those from 0x40 up are only
/// recommended: the Cortex-A8 and A9 give these numbers other meanings.
///
/// ```
/// use barebench::{Levels, event::arm::Event};
///
/// let events = [Event::CYCLES, Event::L1D_CACHE_REFILL.at(Levels::USER), Event::new(0x68).on(2)];
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    counters: u32,
    code: u16,
    levels: Levels,
}

include!(concat!(env!("OUT_DIR"), "/arm_events.rs"));

impl Event {
    /// Cycles, on the cycle counter, which every PMU has.
    pub const CYCLES: Self = Self::new(CPU_CYCLES).on(CYCLE_COUNTER);

    /// The event with this number, at every level, on any counter that can count it.
    pub const fn new(code: u16) -> Self {
        Self {
            counters: u32::MAX >> (code != CPU_CYCLES) as u32,
            code,
            levels: Levels::ALL,
        }
    }

    /// Counts at these levels only.
    pub const fn at(self, levels: Levels) -> Self {
        Self { levels, ..self }
    }

    /// Pins the event to one counter.
    pub const fn on(self, counter: u8) -> Self {
        self.within(CounterSet::only(counter))
    }

    /// Keeps the event to these counters.
    pub(crate) const fn within(self, set: CounterSet) -> Self {
        let counters = self.counters & set.0 as u32;
        Self { counters, ..self }
    }

    /// The event's number.
    pub const fn code(self) -> u16 {
        self.code
    }

    /// The privilege levels at which the event counts.
    pub const fn levels(self) -> Levels {
        self.levels
    }
}

/// The bits of PMEVTYPER that count at just these levels, in either security state.
/// Only AArch64 can filter EL3.
pub(crate) const fn filter(levels: Levels, has_el2: bool, filters_el3: bool) -> u32 {
    let kernel = levels.contains(Levels::KERNEL);
    let not_user = !levels.contains(Levels::USER);
    let hypervisor = has_el2 && levels.contains(Levels::HYPERVISOR);
    // EL3 counts as EL1 does, unless this is set.
    let monitor_differs = filters_el3 && levels.contains(Levels::MONITOR) != kernel;
    (!kernel as u32) << 31
        | (not_user as u32) << 30
        | (hypervisor as u32) << 27
        | (monitor_differs as u32) << 26
}

impl Demand for Event {
    fn choice(&self, number: u8) -> Option<Choice> {
        (number == 0).then_some(Choice::on(CounterSet(self.counters.into())))
    }
}

impl From<Event> for super::Event {
    fn from(event: Event) -> Self {
        Self {
            what: What::Native {
                family: Family::Arm,
                config: event.code.into(),
                extra: 0,
            },
            levels: event.levels,
            counters: CounterSet(event.counters.into()),
        }
    }
}

/// The version of the PMU architecture, numbered as in ID_DFR0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[doc(hidden)]
pub struct Version(pub u8);

impl Version {
    /// No PMU.
    pub const NONE: Self = Self(0);
    /// Cortex-A8, A9 and R5: no privilege filters.
    pub const V1: Self = Self(1);
    /// Cortex-A7 and A15.
    pub const V2: Self = Self(2);
    /// ARMv8.0: 10-bit event numbers.
    pub const V3: Self = Self(3);
    /// ARMv8.1: 16-bit event numbers.
    pub const V3_1: Self = Self(4);
    /// ARMv8.5: 64-bit event counters.
    pub const V3_5: Self = Self(6);
}

/// What an Arm [`Identity`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Core {
    /// MIDR, which names the core type. Word 0.
    pub midr: u32,
    /// The PMU's version. Word 1.
    pub version: Version,
    /// The counters beside the cycle counter. Word 2.
    pub event_counters: u8,
    /// The execution state. Bit 8 of word 3.
    pub aarch64: bool,
    /// The exception level. The low byte of word 3.
    pub level: u8,
    /// PMCEID0 and PMCEID1, or 0 before PMUv3. Words 4 to 7, low halves first.
    pub common_events: [u64; 2],
}

impl Core {
    /// The core that an Arm identity describes.
    pub fn from_identity(identity: &Identity) -> Option<Self> {
        let [midr, version, counters, state, low0, high0, low1, high1] = identity.words;
        let join = |low, high| u64::from(high) << 32 | u64::from(low);
        (identity.family == Family::Arm).then_some(Self {
            midr,
            version: Version(version as u8),
            event_counters: counters as u8,
            aarch64: state >> 8 & 1 != 0,
            level: state as u8,
            common_events: [join(low0, high0), join(low1, high1)],
        })
    }

    /// Whether the core has a common event, where its PMCEID registers tell.
    pub fn implements(&self, code: u16) -> Option<bool> {
        let half = match code >> 6 {
            0 if self.version >= Version::V3 => 0,
            0x100 if self.aarch64 => 32,
            _ => return None,
        };
        let word = (self.common_events[usize::from(code >> 5 & 1)] >> half) as u32;
        Some(word >> (code & 31) & 1 != 0)
    }
}

impl From<Core> for Identity {
    fn from(core: Core) -> Self {
        let [first, second] = core.common_events;
        Self {
            family: Family::Arm,
            words: [
                core.midr,
                core.version.0.into(),
                core.event_counters.into(),
                u32::from(core.aarch64) << 8 | u32::from(core.level),
                first as u32,
                (first >> 32) as u32,
                second as u32,
                (second >> 32) as u32,
            ],
        }
    }
}
