//! The 46 events, as numbers. Their names are in the catalog.

use super::matrix::{Escr, Pair};
use crate::event::CounterSet;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $pair:ident, $select:literal, $known:literal, $usual:literal;)*) => {
        /// What an ESCR can select. The order gives the numbers that travel in captures.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Kind {
            $($(#[$doc])* $kind,)*
        }

        impl Kind {
            /// All 46 events.
            pub const ALL: [Self; 46] = [$(Self::$kind),*];

            const FACTS: [Facts; 46] = [$(Facts {
                pair: Pair::$pair,
                select: $select,
                known_mask: $known,
                usual_mask: $usual,
            }),*];
        }
    };
}

#[derive(Clone, Copy)]
struct Facts {
    pair: Pair,
    select: u8,
    known_mask: u16,
    usual_mask: u16,
}

// The ESCRs, the event select, the mask bits that have a meaning, and the mask when none is given.
kinds! {
    /// Cycles in which the trace cache delivers or builds traces, by the state of each thread.
    TcDeliverMode = Tc, 0x01, 0x00ff, 0x00ff;
    /// Fetches that the branch predictor asked for after a trace cache miss.
    BpuFetchRequest = Bpu, 0x03, 0x0001, 0x0001;
    /// Look-ups in the instruction TLB.
    ItlbReference = Itlb, 0x18, 0x0007, 0x0007;
    /// Data cache requests that had to be dropped and tried again.
    MemoryCancel = Dac, 0x02, 0x000c, 0x000c;
    /// Finished loads and stores that straddled two cache lines.
    MemoryComplete = Saat, 0x08, 0x0003, 0x0003;
    /// Loads issued again because they straddled two cache lines.
    LoadPortReplay = Saat, 0x04, 0x0002, 0x0002;
    /// Stores issued again because they straddled two cache lines.
    StorePortReplay = Saat, 0x05, 0x0002, 0x0002;
    /// Loads issued again because an earlier store stood in their way.
    MobLoadReplay = Mob, 0x03, 0x003a, 0x003a;
    /// Walks of the page tables after a TLB miss.
    PageWalkType = Pmh, 0x01, 0x0003, 0x0003;
    /// Hits and misses in the level 2 and level 3 caches.
    BsqCacheReference = Bsu, 0x0c, 0x073f, 0x073f;
    /// Bus transactions that enter the in-order queue and match the mask.
    IoqAllocation = Fsb, 0x03, 0xefff, 0xafe1;
    /// Matching transactions in the in-order queue, added up every cycle, 15 at most.
    IoqActiveEntries = Fsb, 0x1a, 0xefff, 0xafe1;
    /// Data transfers and reservations on the front-side bus.
    FsbDataActivity = Fsb, 0x17, 0x003f, 0x0003;
    /// Requests that enter the bus sequence queue and are of just the kind that the mask spells.
    BsqAllocation = Bsu, 0x05, 0x3fef, 0x328c;
    /// Matching requests in the bus sequence queue, added up every cycle, 15 at most.
    BsqActiveEntries = Bsu, 0x06, 0x3fef, 0x328c;
    /// SSE operations whose inputs, such as denormals, needed microcode.
    SseInputAssist = Firm, 0x34, 0x8000, 0x8000;
    /// Micro-operations on vectors of 32-bit floats.
    PackedSpUop = Firm, 0x08, 0x8000, 0x8000;
    /// Micro-operations on vectors of 64-bit floats.
    PackedDpUop = Firm, 0x0c, 0x8000, 0x8000;
    /// SSE micro-operations on one 32-bit float.
    ScalarSpUop = Firm, 0x0a, 0x8000, 0x8000;
    /// SSE micro-operations on one 64-bit float.
    ScalarDpUop = Firm, 0x0e, 0x8000, 0x8000;
    /// Micro-operations on 64-bit vectors of integers.
    Mmx64Uop = Firm, 0x02, 0x8000, 0x8000;
    /// Micro-operations on 128-bit vectors of integers.
    Mmx128Uop = Firm, 0x1a, 0x8000, 0x8000;
    /// Micro-operations of the x87 unit.
    X87FpUop = Firm, 0x04, 0x8000, 0x8000;
    /// Flushes of the trace cache. Each adds 2.
    TcMisc = Tc, 0x06, 0x0010, 0x0010;
    /// Cycles in which the thread is awake.
    GlobalPowerEvents = Fsb, 0x13, 0x0001, 0x0001;
    /// Switches from the trace cache to microcode.
    TcMsXfer = Ms, 0x05, 0x0001, 0x0001;
    /// Micro-operations that the front end queued, by their source.
    UopQueueWrites = Ms, 0x09, 0x0007, 0x0007;
    /// Wrongly predicted branches that retired, by their kind.
    RetiredMispredBranchType = Tbpu, 0x05, 0x001e, 0x001e;
    /// Branches that retired, by their kind.
    RetiredBranchType = Tbpu, 0x04, 0x001e, 0x001e;
    /// Stalls while the allocator waits for a store buffer.
    ResourceStall = Alf, 0x01, 0x0020, 0x0020;
    /// Write-combining buffers sent out.
    WcBuffer = Dac, 0x05, 0x0003, 0x0001;
    /// Bus cycles with no gap between them.
    B2bCycles = Fsb, 0x16, 0x007e, 0x007e;
    /// Times that an agent held back the next bus request.
    Bnr = Fsb, 0x08, 0x0007, 0x0007;
    /// Bus snoops that found a modified line.
    Snoop = Fsb, 0x06, 0x00c4, 0x00c4;
    /// Responses on the bus, by their kind.
    Response = Fsb, 0x04, 0x0306, 0x0306;
    /// Retired micro-operations that were tagged as loads or stores.
    FrontEndEvent = Cru23, 0x08, 0x0003, 0x0001;
    /// Retired micro-operations that were tagged as they executed.
    ExecutionEvent = Cru23, 0x0c, 0x00ff, 0x0001;
    /// Retired micro-operations that were tagged for being issued again.
    ReplayEvent = Cru23, 0x09, 0x0003, 0x0001;
    /// Instructions that retired. One that is restarted can count twice.
    InstrRetired = Cru01, 0x02, 0x000f, 0x0003;
    /// Micro-operations that retired.
    UopsRetired = Cru01, 0x01, 0x0003, 0x0001;
    /// Tags loads or stores for `front_end_event`, and counts nothing itself.
    UopType = Rat, 0x02, 0x0006, 0x0006;
    /// Branches that retired, by direction and by the prediction's success.
    BranchRetired = Cru23, 0x06, 0x000f, 0x000f;
    /// Wrongly predicted branches that retired.
    MispredBranchRetired = Cru01, 0x03, 0x0001, 0x0001;
    /// Retired x87 instructions that needed microcode.
    X87Assist = Cru23, 0x03, 0x001f, 0x001f;
    /// Flushes of the whole pipeline.
    MachineClear = Cru23, 0x02, 0x004f, 0x0001;
    /// Instructions that retired, each once. Models 3, 4 and 6 only.
    InstrCompleted = Cru01, 0x07, 0x0003, 0x0001;
}

impl Kind {
    const fn facts(self) -> Facts {
        Self::FACTS[self as usize]
    }

    /// The ESCRs that can select the event.
    pub fn escrs(self) -> impl Iterator<Item = Escr> {
        let sides = match self {
            Self::BsqAllocation => 0..1,
            Self::BsqActiveEntries | Self::IoqActiveEntries => 1..2,
            _ => 0..2,
        };
        sides.map(move |side| self.pair().escr(side))
    }

    /// The counters that can count the event.
    pub fn counters(self) -> CounterSet {
        let add = |counters, escr: Escr| counters | escr.counters();
        self.escrs().fold(CounterSet::NONE, add)
    }

    /// The value of the ESCR's event select.
    pub const fn select(self) -> u8 {
        self.facts().select
    }

    /// The mask bits that have a meaning.
    pub const fn known_mask(self) -> u16 {
        self.facts().known_mask
    }

    /// The mask when none is given.
    pub const fn usual_mask(self) -> u16 {
        self.facts().usual_mask
    }

    /// Whether the hardware adds up both threads of a core, whichever was asked for.
    pub const fn counts_both_threads(self) -> bool {
        matches!(self.pair(), Pair::Firm)
            || matches!(
                self,
                Self::TcDeliverMode | Self::PageWalkType | Self::FsbDataActivity | Self::WcBuffer
            )
    }

    /// Whether published tables route it through an ESCR select that the wiring contradicts.
    pub(crate) const fn is_unverified(self) -> bool {
        matches!(
            self,
            Self::B2bCycles | Self::Bnr | Self::Snoop | Self::Response
        )
    }

    /// Whether the mask spells out one kind of request, so that 0 has a meaning too.
    pub(super) const fn mask_is_a_code(self) -> bool {
        matches!(self, Self::BsqAllocation | Self::BsqActiveEntries)
    }

    pub(super) const fn pair(self) -> Pair {
        self.facts().pair
    }
}
