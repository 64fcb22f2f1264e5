//! What differs between the models of family 15.

use super::matrix::{Escr, Pair};
use super::{Event, Invalid, Kind, Replay};
use crate::event::{Family, Generic, Identity};

/// One Pentium 4, Pentium D or Xeon of family 15.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Model {
    /// EAX of CPUID leaf 1.
    pub signature: u32,
    /// Whether each core has two threads, which share every register of the PMU.
    pub hyper_threading: bool,
}

impl Model {
    /// A late model 2, which the name `netburst` stands for.
    pub const NORTHWOOD: Self = Self::single_threaded(0xf29);
    /// A model 4, which the name `netburst_p` stands for.
    pub const PRESCOTT: Self = Self::single_threaded(0xf41);

    const fn single_threaded(signature: u32) -> Self {
        Self {
            signature,
            hyper_threading: false,
        }
    }

    /// Word 0 is the signature, and word 1 the number of threads that a core has.
    pub const fn identity(self) -> Identity {
        let threads = 1 + self.hyper_threading as u32;
        Identity {
            family: Family::NetBurst,
            words: [self.signature, threads, 0, 0, 0, 0, 0, 0],
        }
    }

    /// The reverse of [`identity`](Self::identity).
    pub const fn from_identity(identity: &Identity) -> Self {
        Self {
            signature: identity.words[0],
            hyper_threading: identity.words[1] > 1,
        }
    }

    const fn number(self) -> u32 {
        (self.signature >> 4 & 0xf) | (self.signature >> 12 & 0xf0)
    }

    /// Whether this model has the register.
    pub const fn has(self, escr: Escr) -> bool {
        !matches!(escr.pair(), Pair::Iq) || self.number() <= 2
    }

    /// Whether this model has the event.
    pub const fn implements(self, kind: Kind) -> bool {
        !matches!(kind, Kind::InstrCompleted) || matches!(self.number(), 3 | 4 | 6)
    }

    /// Checks the event, and narrows it to the registers that count it on this model.
    pub fn admit(self, event: Event) -> Result<Event, Invalid> {
        event.check()?;
        if !self.implements(event.kind()) {
            return Err(Invalid::NotOnThisModel);
        }
        if event.needs_sibling() && !self.hyper_threading {
            return Err(Invalid::NoSibling);
        }
        let early = (self.number(), self.signature & 0xf) < (2, 7);
        Ok(if early && event.kind() == Kind::IoqAllocation {
            event.within(Pair::Fsb.escr(0).counters())
        } else {
            event
        })
    }

    /// The event for a generic name, and whether it is exact rather than a near substitute.
    pub const fn generic(self, generic: Generic) -> Option<(Event, bool)> {
        const CACHE: Event = Event::new(Kind::BsqCacheReference);
        const L2_READS: u16 = 0x107;
        const MISSES: u16 = 0x700;
        const ITLB_MISS: u16 = 0x2;
        Some(match generic {
            Generic::Cycles => (Event::new(Kind::GlobalPowerEvents), true),
            Generic::Instructions if self.implements(Kind::InstrCompleted) => {
                (Event::new(Kind::InstrCompleted), true)
            }
            Generic::Instructions => (Event::new(Kind::InstrRetired), true),
            Generic::Branches => (Event::new(Kind::BranchRetired), true),
            Generic::BranchMisses => (Event::new(Kind::MispredBranchRetired), true),
            Generic::CacheReferences => (CACHE, true),
            Generic::CacheMisses => (CACHE.mask(MISSES), true),
            Generic::L1DcacheLoads => (Event::LOADS, false),
            Generic::L1DcacheStores => (Event::STORES, false),
            Generic::L1DcacheLoadMisses => (Event::replays(Replay::L1LoadMiss), true),
            // The trace cache stands where other CPUs have an instruction cache.
            Generic::L1IcacheLoadMisses => (Event::new(Kind::BpuFetchRequest), false),
            // Some Xeons have a third level behind these.
            Generic::LlcLoads => (CACHE.mask(L2_READS), false),
            Generic::LlcLoadMisses => (Event::replays(Replay::L2LoadMiss), false),
            Generic::DtlbLoadMisses => (Event::replays(Replay::DtlbLoadMiss), true),
            Generic::DtlbStoreMisses => (Event::replays(Replay::DtlbStoreMiss), true),
            Generic::ItlbLoadMisses => (Event::new(Kind::ItlbReference).mask(ITLB_MISS), true),
            _ => return None,
        })
    }
}
