//! An event of any PMU, as plain numbers.

use super::{CounterSet, Family, Generic};
use core::fmt;
use core::ops::BitOr;

/// The privilege levels at which an event counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Levels(u8);

impl Levels {
    /// EL0, rings 1 to 3, the problem state.
    pub const USER: Self = Self(1);
    /// EL1, ring 0, the supervisor state.
    pub const KERNEL: Self = Self(2);
    /// EL2.
    pub const HYPERVISOR: Self = Self(4);
    /// EL3.
    pub const MONITOR: Self = Self(8);
    /// Every level. This is the default, because bare-metal code is privileged.
    pub const ALL: Self = Self(15);

    /// The levels with these bits. Other bits are dropped.
    pub const fn from_bits(bits: u8) -> Self {
        Self(bits & Self::ALL.0)
    }

    /// One bit a level.
    pub const fn bits(self) -> u8 {
        self.0
    }

    /// Whether all of `other` count.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

/// The modifiers of a spec that select these levels, such as `:u:k`; nothing for all of them.
impl fmt::Display for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            (Self::USER, ":u"),
            (Self::KERNEL, ":k"),
            (Self::HYPERVISOR, ":hv"),
            (Self::MONITOR, ":el3"),
        ];
        let mut chosen = names
            .iter()
            .filter(|(level, _)| *self != Self::ALL && self.contains(*level));
        chosen.try_for_each(|(_, name)| f.write_str(name))
    }
}

impl BitOr for Levels {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What an [`Event`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum What {
    /// Whatever the PMU maps this to.
    Generic(Generic),
    /// One PMU's own event.
    Native {
        /// The PMUs that understand the numbers.
        family: Family,
        /// The selector, without its privilege and enable bits.
        config: u64,
        /// The value of a second register, where the event needs one.
        extra: u64,
    },
}

/// An event of any PMU. Generic and typed events convert into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Event {
    /// What the event counts.
    pub what: What,
    /// The privilege levels at which the event counts.
    pub levels: Levels,
    /// The counters that the event may use.
    pub counters: CounterSet,
}

impl Event {
    /// An event that counts at every level, on any counter.
    pub const fn new(what: What) -> Self {
        Self {
            what,
            levels: Levels::ALL,
            counters: CounterSet::ANY,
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

    pub(crate) const fn within(self, set: CounterSet) -> Self {
        let counters = CounterSet(self.counters.0 & set.0);
        Self { counters, ..self }
    }
}

/// The event as a spec would give it, with a number for a native one. This links no catalog.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.what {
            What::Generic(generic) => f.write_str(generic.name()),
            What::Native {
                config, extra: 0, ..
            } => write!(f, "r{config:x}"),
            What::Native { config, extra, .. } => write!(f, "r{config:x}:config1={extra:#x}"),
        }?;
        self.levels.fmt(f)
    }
}

impl From<Generic> for Event {
    fn from(generic: Generic) -> Self {
        Self::new(What::Generic(generic))
    }
}

/// The native event behind a generic one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mapping {
    /// The native event.
    pub event: Event,
    /// The native event counts just what the generic name says, and is no mere substitute.
    pub exact: bool,
}
