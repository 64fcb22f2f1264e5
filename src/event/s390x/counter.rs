//! A counter's number, and the set that it falls in.

use super::Model;
use crate::event::{CounterSet, Event, Family, Generic, What};
use crate::plan::{Choice, Demand};

/// The most events in one pass. All counters run at once, so only the driver's room limits them.
pub(crate) const PLACES: u8 = 32;

/// Counters that are authorised, enabled and started together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Set {
    /// Cycles, instructions and level 1 misses: counters 0 to 31.
    Basic,
    /// Cycles, instructions and level 1 misses in the problem state only: counters 32 to 63.
    ProblemState,
    /// Use of the cryptographic instructions: 64 to 127.
    Crypto,
    /// Counters whose meaning depends on the machine: 128 to 287.
    Extended,
    /// Cycles by the number of threads at work: 448 to 495.
    MtDiagnostic,
}

impl Set {
    /// Every set.
    pub const ALL: [Self; 5] = [
        Self::Basic,
        Self::ProblemState,
        Self::Crypto,
        Self::Extended,
        Self::MtDiagnostic,
    ];

    /// The set's bit in the masks of QCTRI and LCCTL.
    pub const fn mask(self) -> u16 {
        match self {
            Self::Extended => 0x01,
            Self::Basic => 0x02,
            Self::ProblemState => 0x04,
            Self::Crypto => 0x08,
            Self::MtDiagnostic => 0x20,
        }
    }

    /// The number of the set's first counter.
    pub(crate) const fn first(self) -> u16 {
        match self {
            Self::Basic => 0,
            Self::ProblemState => 32,
            Self::Crypto => 64,
            Self::Extended => 128,
            Self::MtDiagnostic => 448,
        }
    }
}

/// One counter.
///
/// ```
/// use barebench::event::s390x::{Counter, Model, Set};
///
/// const DTLB2_WRITES: Counter = Counter::new(129).unwrap().of(Model::Z15);
/// assert_eq!(DTLB2_WRITES.set(), Set::Extended);
/// assert_eq!(Counter::new(300), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Counter {
    number: u16,
    model: Option<Model>,
}

impl Counter {
    /// Cycles, but for those in the wait state.
    pub const CYCLES: Self = Self::new(0).unwrap();
    /// Instructions.
    pub const INSTRUCTIONS: Self = Self::new(1).unwrap();
    /// Lines brought into the level 1 instruction cache.
    pub const L1I_DIR_WRITES: Self = Self::new(2).unwrap();
    /// Lines brought into the level 1 data cache.
    pub const L1D_DIR_WRITES: Self = Self::new(4).unwrap();

    /// The counter with this number, if the number falls in a [`Set`].
    pub const fn new(number: u16) -> Option<Self> {
        match number {
            0..=287 | 448..=495 => Some(Self {
                number,
                model: None,
            }),
            _ => None,
        }
    }

    /// Says which machine an extended counter's number is meant for. Any other machine then
    /// refuses it, where it would have counted something else.
    pub const fn of(self, model: Model) -> Self {
        match self.set() {
            Set::Extended => Self {
                model: Some(model),
                ..self
            },
            _ => self,
        }
    }

    /// The counter's number.
    pub const fn number(self) -> u16 {
        self.number
    }

    /// The set that the counter belongs to.
    pub const fn set(self) -> Set {
        match self.number {
            0..32 => Set::Basic,
            32..64 => Set::ProblemState,
            64..128 => Set::Crypto,
            128..448 => Set::Extended,
            448.. => Set::MtDiagnostic,
        }
    }

    pub(crate) const fn model(self) -> Option<Model> {
        self.model
    }

    /// The counter's place in its set.
    pub(crate) const fn index(self) -> usize {
        (self.number - self.set().first()) as usize
    }

    /// The counter behind the numbers of a native event.
    pub(crate) fn from_native(config: u64, extra: u64) -> Option<Self> {
        let counter = Self::new(config.try_into().ok()?)?;
        match extra {
            0 => Some(counter),
            _ => Some(counter.of(Model::from_machine_type(extra.try_into().ok()?)?)),
        }
    }

    /// The counter for a generic event, and whether it counts just that.
    pub(crate) fn for_generic(generic: Generic, model: Option<Model>) -> Option<(Self, bool)> {
        use Generic::*;
        use Model::*;
        // No counter counts misses, but each miss is followed by a write to the cache or the TLB.
        let extended = match (generic, model) {
            (Cycles, _) => return Some((Self::CYCLES, true)),
            (Instructions, _) => return Some((Self::INSTRUCTIONS, true)),
            (L1IcacheLoadMisses, _) => return Some((Self::L1I_DIR_WRITES, false)),
            (L1DcacheLoadMisses | L1DataMisses, _) => return Some((Self::L1D_DIR_WRITES, false)),
            (DtlbLoadMisses | DtlbMisses, Some(model)) => match model {
                Z10 => 139,
                Z196 => 144,
                Zec12 => 133,
                Z13 | Z14 | Z15 | Z16 | Z17 => 129,
            },
            (ItlbLoadMisses, Some(model)) => match model {
                Z10 => 138,
                Z196 => 145,
                Zec12 => 140,
                Z13 | Z14 | Z15 | Z16 | Z17 => 134,
            },
            (BranchMisses, Some(Z17)) => 206,
            _ => return None,
        };
        Some((Self::new(extended)?.of(model?), false))
    }
}

impl From<Counter> for Event {
    fn from(counter: Counter) -> Self {
        Self::new(What::Native {
            family: Family::S390x,
            config: counter.number.into(),
            extra: counter.model.map_or(0, |model| model as u64),
        })
    }
}

impl Demand for Counter {
    fn choice(&self, number: u8) -> Option<Choice> {
        (number == 0).then_some(Choice::on(CounterSet::first(PLACES)))
    }
}
