//! What differs between the models of family 15.

use super::matrix::{Escr, Pair};
use super::{Event, Invalid, Kind, Replay};
use crate::event::x86::Signature;
use crate::event::{Family, Generic, Identity};

/// One Pentium 4, Pentium D or Xeon of family 15.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Model {
    /// The part's model and stepping.
    pub signature: Signature,
    /// Whether each core has two threads, which share every register of the PMU.
    pub hyper_threading: bool,
}

impl Model {
    /// The model as an [`Identity`]. Word 0 is the signature, and word 1 the number of threads that a core
    /// has.
    pub const fn identity(self) -> Identity {
        let threads = 1 + self.hyper_threading as u32;
        Identity {
            family: Family::NetBurst,
            words: [self.signature.0, threads, 0, 0, 0, 0, 0, 0],
        }
    }

    /// The reverse of [`identity`](Self::identity).
    pub const fn from_identity(identity: &Identity) -> Self {
        Self {
            signature: Signature(identity.words[0]),
            hyper_threading: identity.words[1] > 1,
        }
    }

    /// Whether this model has the register.
    pub const fn has(self, escr: Escr) -> bool {
        !matches!(escr.pair(), Pair::Iq) || self.signature.model() <= 2
    }

    /// Whether this model has the event.
    pub const fn implements(self, kind: Kind) -> bool {
        !matches!(kind, Kind::InstrCompleted) || matches!(self.signature.model(), 3 | 4 | 6)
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
        let early = (self.signature.model(), self.signature.stepping()) < (2, 7);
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
        const BRANCH: Event = Event::new(Kind::BranchRetired);
        const ITLB: Event = Event::new(Kind::ItlbReference);
        const WALKS: Event = Event::new(Kind::PageWalkType);
        Some(match generic {
            Generic::Cycles => (Event::new(Kind::GlobalPowerEvents), true),
            Generic::Instructions if self.implements(Kind::InstrCompleted) => {
                (Event::new(Kind::InstrCompleted), true)
            }
            Generic::Instructions => (Event::new(Kind::InstrRetired), true),
            Generic::Branches => (BRANCH, true),
            Generic::BranchMisses => (Event::new(Kind::MispredBranchRetired), true),
            Generic::CacheReferences => (CACHE, true),
            Generic::CacheMisses => (CACHE.mask(MISSES), true),
            Generic::L1DcacheLoads => (Event::LOADS, false),
            Generic::L1DcacheStores => (Event::STORES, false),
            Generic::L1DcacheLoadMisses => (Event::replays(Replay::L1LoadMiss), true),
            // The trace cache stands where other CPUs have an instruction cache.
            Generic::L1IcacheLoadMisses => (Event::new(Kind::BpuFetchRequest), false),
            // These count the level 2 cache, behind which some Xeons have a third level.
            Generic::LlcLoads => (CACHE.mask(L2_READS), false),
            Generic::LlcLoadMisses => (Event::replays(Replay::L2LoadMiss), false),
            Generic::DtlbLoadMisses => (Event::replays(Replay::DtlbLoadMiss), true),
            Generic::DtlbStoreMisses => (Event::replays(Replay::DtlbStoreMiss), true),
            Generic::ItlbLoadMisses => (ITLB.mask(0x2), true),
            Generic::ItlbLoads => (ITLB, true),
            Generic::DtlbMisses => (WALKS.mask(0x1), true),
            Generic::TlbMisses => (WALKS, true),
            // This mask takes in unconditional branches too.
            Generic::BranchesTaken => (BRANCH.mask(0xc), false),
            Generic::BranchesNotTaken => (BRANCH.mask(0x3), true),
            Generic::BranchesPredicted => (BRANCH.mask(0x5), true),
            Generic::ConditionalBranches => (Event::new(Kind::RetiredBranchType).mask(0x2), true),
            // These count micro-operations, of which an instruction can have several.
            Generic::Loads => (Event::LOADS, false),
            Generic::Stores => (Event::STORES, false),
            Generic::LoadsAndStores => (Event::retired(Kind::UopType), false),
            Generic::FloatInstructions => (Event::retired(Kind::X87FpUop), false),
            Generic::L2Reads => (CACHE.mask(L2_READS), true),
            Generic::L2Hits => (CACHE.mask(0x7), true),
            Generic::L2LoadMisses => (CACHE.mask(0x100), true),
            Generic::L2StoreMisses => (CACHE.mask(0x400), true),
            Generic::L2Misses => (CACHE.mask(0x500), true),
            _ => return None,
        })
    }
}
