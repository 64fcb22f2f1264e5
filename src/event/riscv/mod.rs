//! RISC-V events. The architecture defines cycles and instructions; all others are the vendor's.

#[cfg(feature = "catalog-riscv")]
pub(super) mod dialect;
mod hart;
pub(crate) mod sbi;

pub(crate) use hart::{Access, Design, Hart};

use super::{CounterSet, Family, What};
use crate::plan::{Choice, Demand};

/// `mhpmcounter3` to `mhpmcounter31`.
pub(crate) const PROGRAMMABLE: u32 = !0b111;
/// The number that Espressif's one counter, `mpccr`, goes by.
pub(crate) const MPCCR: u8 = 3;

/// An event of a RISC-V hart.
///
/// ```
/// use barebench::event::riscv::Event;
///
/// // Any counter for the first, and `mhpmcounter4` for the second.
/// let events = [Event::new(0x10019), Event::new(0x1001b).on(4), Event::INSTRUCTIONS];
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    /// The value for `mhpmevent`. `None` for `mcycle` and `minstret`.
    selector: Option<u64>,
    counters: u32,
}

impl Event {
    /// Cycles, on `mcycle`.
    pub const CYCLES: Self = Self::fixed(0);
    /// Instructions, on `minstret`.
    pub const INSTRUCTIONS: Self = Self::fixed(2);

    /// The event that this value of an `mhpmevent` register selects.
    pub const fn new(selector: u64) -> Self {
        Self {
            selector: Some(selector),
            counters: PROGRAMMABLE,
        }
    }

    const fn fixed(counter: u8) -> Self {
        Self {
            selector: None,
            counters: 1 << counter,
        }
    }

    /// Pins the event to one counter.
    pub const fn on(self, counter: u8) -> Self {
        self.within(CounterSet::only(counter))
    }

    pub(crate) const fn within(self, set: CounterSet) -> Self {
        let counters = self.counters & set.0 as u32;
        Self { counters, ..self }
    }

    pub(crate) const fn selector(self) -> Option<u64> {
        self.selector
    }

    /// What a fixed counter counts, as a selector where bit 0 is cycles and bit 1 instructions.
    const fn as_bit(self) -> Self {
        match (self.selector, self.counters) {
            (Some(_), _) => self,
            (None, 0b001) => Self::new(1 << 0),
            (None, 0b100) => Self::new(1 << 1),
            (None, _) => Self::new(1).within(CounterSet::NONE),
        }
    }

    /// The event behind the numbers of a native one. A second number of 1 marks a fixed counter.
    pub(crate) fn from_native(config: u64, extra: u64) -> Option<Self> {
        match (config, extra) {
            (1.., 0) => Some(Self::new(config)),
            (0 | 2, 1) => Some(Self::fixed(config as u8)),
            _ => None,
        }
    }
}

impl Demand for Event {
    fn choice(&self, number: u8) -> Option<Choice> {
        (number == 0).then_some(Choice::on(CounterSet(self.counters.into())))
    }
}

impl From<Event> for super::Event {
    fn from(event: Event) -> Self {
        let fixed = event.counters.trailing_zeros().into();
        let what = What::Native {
            family: Family::RiscV,
            config: event.selector.unwrap_or(fixed),
            extra: event.selector.is_none().into(),
        };
        Self {
            counters: CounterSet(event.counters.into()),
            ..Self::new(what)
        }
    }
}
