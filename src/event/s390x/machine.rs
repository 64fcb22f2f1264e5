//! Which machine this is, and what it has installed.

use super::{Counter, Set};
use crate::event::{Family, Identity, Levels};

/// The machines that share one extended counter set. Each stands for its first machine type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u16)]
pub enum Model {
    /// z10 EC and BC.
    Z10 = 0x2097,
    /// z196 and z114.
    Z196 = 0x2817,
    /// zEC12 and zBC12.
    Zec12 = 0x2827,
    /// z13 and z13s.
    Z13 = 0x2964,
    /// z14.
    Z14 = 0x3906,
    /// z15.
    Z15 = 0x8561,
    /// z16.
    Z16 = 0x3931,
    /// z17.
    Z17 = 0x9175,
}

impl Model {
    /// The model of a machine type as STIDP stores it: a z15 is `0x8561`.
    pub const fn from_machine_type(machine_type: u16) -> Option<Self> {
        Some(match machine_type {
            0x2097 | 0x2098 => Self::Z10,
            0x2817 | 0x2818 => Self::Z196,
            0x2827 | 0x2828 => Self::Zec12,
            0x2964 | 0x2965 => Self::Z13,
            0x3906 | 0x3907 => Self::Z14,
            0x8561 | 0x8562 => Self::Z15,
            0x3931 | 0x3932 => Self::Z16,
            0x9175 | 0x9176 => Self::Z17,
            _ => return None,
        })
    }
}

/// What the sampling facility allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SamplingLimits {
    /// Basic sampling is authorised.
    pub basic: bool,
    /// Diagnostic sampling is authorised.
    pub diagnostic: bool,
    /// The shortest period, in cycles.
    pub min_period: u64,
    /// The longest period, in cycles.
    pub max_period: u64,
}

/// What a machine says of its measurement facilities. An s390x [`Identity`] holds this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facilities {
    /// The machine type, as STIDP stores it.
    pub machine_type: u16,
    /// The counter first version number, which sizes the basic and problem-state sets.
    pub cfvn: u16,
    /// The counter second version number, which sizes the other sets.
    pub csvn: u16,
    /// The [`Set::mask`] of each set that may be used.
    pub authorised: u16,
    /// The sampling facility, if it is installed.
    pub sampling: Option<SamplingLimits>,
}

impl Facilities {
    /// The machine's model, if it is one with a known extended set.
    pub const fn model(&self) -> Option<Model> {
        Model::from_machine_type(self.machine_type)
    }

    /// Whether these versions of the facility include the counter.
    pub const fn has(&self, counter: Counter) -> bool {
        let installed = match (counter.set(), self.cfvn, self.csvn) {
            (Set::Basic, 1.., _) | (Set::ProblemState, 1, _) => 6,
            (Set::ProblemState, 2.., _) => 2,
            (Set::Crypto, _, 1..=5) => 16,
            (Set::Crypto, _, 6..) => 20,
            (Set::Extended, _, 1) => 32,
            (Set::Extended, _, 2) | (Set::MtDiagnostic, _, 4..) => 48,
            (Set::Extended, _, 3..=5) => 128,
            (Set::Extended, _, 6..) => 160,
            _ => 0,
        };
        counter.index() < installed
    }

    /// The counter that counts the same event as `counter` at these levels only. No counter counts the
    /// supervisor alone.
    pub(crate) fn at(&self, counter: Counter, levels: Levels) -> Option<Counter> {
        let filtered = match counter.set() {
            _ if !levels.contains(Levels::USER) => return None,
            _ if levels.contains(Levels::KERNEL) => counter,
            Set::Basic => Counter::new(counter.number() + Set::ProblemState.first())?,
            Set::ProblemState => counter,
            _ => return None,
        };
        self.has(filtered).then_some(filtered)
    }

    /// Whether the set may be used.
    pub const fn authorises(&self, set: Set) -> bool {
        self.authorised & set.mask() != 0
    }

    /// The facilities behind an identity, if it is of this family.
    pub fn from_identity(identity: &Identity) -> Option<Self> {
        let [machine_type, versions, authorised, modes, periods @ ..] = identity.words;
        let period = |at: usize| u64::from(periods[at]) << 32 | u64::from(periods[at + 1]);
        (identity.family == Family::S390x).then_some(Self {
            machine_type: machine_type as u16,
            cfvn: (versions >> 16) as u16,
            csvn: versions as u16,
            authorised: authorised as u16,
            sampling: (modes & 1 != 0).then_some(SamplingLimits {
                basic: modes & 2 != 0,
                diagnostic: modes & 4 != 0,
                min_period: period(0),
                max_period: period(2),
            }),
        })
    }
}

impl From<Facilities> for Identity {
    fn from(facilities: Facilities) -> Self {
        let (modes, min, max) = facilities.sampling.map_or((0, 0, 0), |limits| {
            let modes = 1 | u32::from(limits.basic) << 1 | u32::from(limits.diagnostic) << 2;
            (modes, limits.min_period, limits.max_period)
        });
        Self {
            family: Family::S390x,
            words: [
                facilities.machine_type.into(),
                u32::from(facilities.cfvn) << 16 | u32::from(facilities.csvn),
                facilities.authorised.into(),
                modes,
                (min >> 32) as u32,
                min as u32,
                (max >> 32) as u32,
                max as u32,
            ],
        }
    }
}
