//! Which of a core's events stands for a generic one.

use super::{Core, Event, Version, parts};
use crate::event::Generic::{self, *};

const EXACT: bool = true;
const NEAR: bool = false;

/// A generic event, an event number, and how well they agree.
type GenericMapping = (Generic, u8, bool);

/// What every core has, as far as PMCEID does not deny it.
const COMMON: &[GenericMapping] = &[
    (Cycles, 0x11, EXACT),
    (Instructions, 0x08, EXACT),
    (Branches, 0x12, NEAR),
    (BranchMisses, 0x10, EXACT),
    (CacheReferences, 0x04, EXACT),
    (CacheMisses, 0x03, EXACT),
    (L1DcacheLoads, 0x04, NEAR),
    (L1DcacheLoadMisses, 0x03, NEAR),
    (L1DataAccesses, 0x04, EXACT),
    (L1DataMisses, 0x03, EXACT),
    (L1IcacheLoadMisses, 0x01, EXACT),
    (ItlbLoadMisses, 0x02, EXACT),
    (DtlbLoadMisses, 0x05, NEAR),
    (DtlbMisses, 0x05, EXACT),
];

const FROM_V2: &[GenericMapping] = &[
    (L1IcacheLoads, 0x14, EXACT),
    (L1InstructionAccesses, 0x14, EXACT),
    (LoadsAndStores, 0x13, NEAR),
    (L2DataAccesses, 0x16, EXACT),
    (L2DataMisses, 0x17, EXACT),
    (L2Accesses, 0x16, NEAR),
    (L2Misses, 0x17, NEAR),
    (LlcLoads, 0x16, NEAR),
    (LlcLoadMisses, 0x17, NEAR),
    (BusCycles, 0x1d, EXACT),
];

/// Common events that a core need not have. They are taken only where PMCEID shows them.
const OPTIONAL: &[GenericMapping] = &[
    (Branches, 0x21, EXACT),
    (BranchMisses, 0x22, EXACT),
    (Loads, 0x06, EXACT),
    (Stores, 0x07, EXACT),
    (InstructionsIssued, 0x1b, EXACT),
    (StalledCyclesFrontend, 0x23, EXACT),
    (StalledCyclesBackend, 0x24, EXACT),
    (ResourceStalls, 0x24, NEAR),
    (NoIssueCycles, 0x3c, EXACT),
    (DtlbLoads, 0x25, NEAR),
    (ItlbLoads, 0x26, EXACT),
    (L3DataAccesses, 0x2b, EXACT),
    (L3DataMisses, 0x2a, EXACT),
    (L3Accesses, 0x2b, NEAR),
    (L3Misses, 0x2a, NEAR),
    (LlcLoads, 0x36, EXACT),
    (LlcLoadMisses, 0x37, EXACT),
];

/// The in-order cores and the A9 count loads, stores and taken branches as they retire.
const RETIRED: &[GenericMapping] = &[
    (Loads, 0x06, EXACT),
    (Stores, 0x07, EXACT),
    (BranchesTaken, 0x0c, NEAR),
];

const CORTEX_A8: &[GenericMapping] = &[
    (L1IcacheLoads, 0x50, EXACT),
    (L1InstructionAccesses, 0x50, EXACT),
    (L2Accesses, 0x43, EXACT),
    (L2Misses, 0x44, EXACT),
    (LlcLoads, 0x43, NEAR),
    (LlcLoadMisses, 0x44, NEAR),
    (StalledCyclesFrontend, 0x56, EXACT),
];

const CORTEX_A9: &[GenericMapping] = &[
    // The A9 has no count of retired instructions. Event 0x68 includes those that are later discarded.
    (Instructions, 0x68, NEAR),
    (InstructionsIssued, 0x68, EXACT),
    (StalledCyclesFrontend, 0x60, NEAR),
    (StalledCyclesBackend, 0x66, NEAR),
    (NoIssueCycles, 0x66, EXACT),
    (StoreConditionalsPassed, 0x63, EXACT),
    (StoreConditionalsFailed, 0x64, EXACT),
    (LoadsAndStores, 0x72, NEAR),
    (FloatInstructions, 0x73, NEAR),
    (VectorInstructions, 0x74, NEAR),
    (WriteStalls, 0x81, EXACT),
    (Interrupts, 0x93, EXACT),
];

/// Event 0x86 is only near, because it leaves out fast interrupts, which have a number of their own.
const INTERRUPTS: &[GenericMapping] = &[(Interrupts, 0x86, NEAR)];

/// Of the numbers that Arm recommends, those that its out-of-order cores all have.
const RECOMMENDED: &[GenericMapping] = &[
    (L1DcacheLoads, 0x40, EXACT),
    (L1DcacheStores, 0x41, EXACT),
    (L1DcacheLoadMisses, 0x42, EXACT),
    (L1DcacheStoreMisses, 0x43, EXACT),
    (DtlbLoadMisses, 0x4c, EXACT),
    (DtlbStoreMisses, 0x4d, EXACT),
    (L2DataReads, 0x50, EXACT),
    (L2DataWrites, 0x51, EXACT),
    (L2LoadMisses, 0x52, EXACT),
    (L2StoreMisses, 0x53, EXACT),
    (InstructionsIssued, 0x1b, EXACT),
    // The events from here on include instructions that are later discarded.
    (StoreConditionalsPassed, 0x6d, NEAR),
    (StoreConditionalsFailed, 0x6e, NEAR),
    (Loads, 0x70, NEAR),
    (Stores, 0x71, NEAR),
    (IntegerInstructions, 0x73, NEAR),
    (VectorInstructions, 0x74, NEAR),
    (FloatInstructions, 0x75, NEAR),
    (Branches, 0x76, NEAR),
];

const LEVEL_2_IS_LAST: &[GenericMapping] = &[
    (LlcLoads, 0x50, EXACT),
    (LlcStores, 0x51, EXACT),
    (LlcLoadMisses, 0x52, EXACT),
    (LlcStoreMisses, 0x53, EXACT),
];

const NEOVERSE: &[GenericMapping] = &[(DtlbLoads, 0x4e, EXACT), (DtlbStores, 0x4f, EXACT)];

impl Core {
    /// The part number, if Arm designed the core.
    pub(super) fn part(&self) -> Option<u32> {
        parts::number(self.midr)
    }

    /// The core's event for a generic one, and whether it counts just that.
    pub fn map(&self, generic: Generic) -> Option<(Event, bool)> {
        let own: &[&[GenericMapping]] = match self.part() {
            Some(0xc05 | 0xc07 | 0xd03 | 0xd05) => &[RETIRED, INTERRUPTS],
            Some(0xc08) => &[RETIRED, CORTEX_A8],
            Some(0xc09) => &[RETIRED, CORTEX_A9],
            Some(0xc0f) => &[RECOMMENDED, LEVEL_2_IS_LAST],
            Some(0xd07 | 0xd08) => &[RECOMMENDED, LEVEL_2_IS_LAST, INTERRUPTS],
            Some(0xd0b | 0xd0c | 0xd40 | 0xd41 | 0xd49 | 0xd4f) => {
                &[RECOMMENDED, NEOVERSE, INTERRUPTS]
            }
            _ => &[],
        };
        let from_v2 = if self.version >= Version::V2 {
            FROM_V2
        } else {
            &[]
        };
        let shown = |row: &&GenericMapping| self.implements(row.1.into()) == Some(true);
        let not_denied =
            |row: &&GenericMapping| parts::has_event(self.midr, row.1.into()) != Some(false);
        let (exact, near) = (
            |row: &&GenericMapping| row.2,
            |row: &&GenericMapping| !row.2,
        );
        let optional = OPTIONAL.iter().filter(shown);
        let mut rows = (optional.clone().filter(exact))
            .chain(own.iter().copied().flatten())
            .chain(optional.filter(near))
            .chain(from_v2.iter().filter(not_denied))
            .chain(COMMON);
        let &(_, code, exact) = rows.find(|row| row.0 == generic)?;
        Some((Event::new(code.into()), exact))
    }
}
