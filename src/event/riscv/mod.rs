//! RISC-V events. The architecture defines cycles and instructions; all others are the vendor's.

#[cfg(feature = "catalog-riscv")]
pub(super) mod dialect;

use super::{CounterSet, Family, Generic, Identity, What};
use crate::plan::{Choice, Demand};

/// `mhpmcounter3` to `mhpmcounter31`.
pub(crate) const PROGRAMMABLE: u32 = !0b111;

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
    /// None for `mcycle` and `minstret`.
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

    /// The event behind the numbers of a native one. A second number of 1 marks a fixed counter.
    pub(crate) fn from_native(config: u64, extra: u64) -> Option<Self> {
        match (config, extra) {
            (1.., 0) => Some(Self::new(config)),
            (0 | 2, 1) => Some(Self::fixed(config as u8)),
            _ => None,
        }
    }

    pub(crate) fn for_generic(generic: Generic, hart: Hart) -> Option<Self> {
        match generic {
            Generic::Cycles => Some(Self::CYCLES),
            Generic::Instructions => Some(Self::INSTRUCTIONS),
            _ if !hart.is_qemu() => None,
            Generic::DtlbLoadMisses => Some(Self::new(QEMU_DTLB_LOAD_MISS)),
            Generic::DtlbStoreMisses => Some(Self::new(QEMU_DTLB_STORE_MISS)),
            Generic::ItlbLoadMisses => Some(Self::new(QEMU_ITLB_MISS)),
            _ => None,
        }
    }
}

const QEMU_DTLB_LOAD_MISS: u64 = 0x1_0019;
const QEMU_DTLB_STORE_MISS: u64 = 0x1_001b;
const QEMU_ITLB_MISS: u64 = 0x1_0021;
/// The selectors that QEMU counts. 1 is cycles and 2 instructions.
pub(crate) const QEMU_SELECTORS: [u64; 5] = [
    1,
    2,
    QEMU_DTLB_LOAD_MISS,
    QEMU_DTLB_STORE_MISS,
    QEMU_ITLB_MISS,
];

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

/// What a RISC-V [`Identity`] holds, in words 0 to 3.
#[derive(Clone, Copy)]
pub(crate) struct Hart {
    pub(crate) vendor: u32,
    /// The low halves of `marchid` and `mimpid`.
    pub(crate) architecture: u32,
    pub(crate) implementation: u32,
    /// The bits of an `mhpmevent` that can select an event.
    pub(crate) selector_bits: u32,
}

impl Hart {
    /// The `marchid` that is registered for QEMU.
    pub(crate) const QEMU: u32 = 42;

    /// QEMU has no vendor. It gives its registered number, or its version in both ID registers.
    pub(crate) fn is_qemu(self) -> bool {
        let is_version = (7..100).contains(&(self.implementation >> 16));
        self.vendor == 0
            && (self.architecture == Self::QEMU
                || (is_version && self.architecture == self.implementation))
    }

    pub(crate) fn takes(self, selector: u64) -> bool {
        selector != 0 && selector.ilog2() < self.selector_bits
    }
}

impl From<Hart> for Identity {
    fn from(hart: Hart) -> Self {
        let mut words = [0; 8];
        [words[0], words[1]] = [hart.vendor, hart.architecture];
        [words[2], words[3]] = [hart.implementation, hart.selector_bits];
        let family = Family::RiscV;
        Self { family, words }
    }
}
