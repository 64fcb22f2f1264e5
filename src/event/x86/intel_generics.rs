//! Which of Intel's events stands for each generic one, where the architecture does not say.
//!
//! perf's names have the events that perf uses. PAPI's have those of Intel's own tables.

use crate::event::Generic::{self, *};

/// The designs that number these events alike, in the order of the table's columns.
#[derive(Clone, Copy)]
pub(super) enum Generation {
    Core2,
    Nehalem,
    Westmere,
    SandyBridge,
    IvyBridge,
    Haswell,
    Skylake,
    IceLake,
    GoldenCove,
    Silvermont,
    Goldmont,
    Tremont,
}

/// The unit mask and event number, or 0 for none.
#[rustfmt::skip]
const CODES: &[(Generic, [u16; 12])] = &[
    //                       Core 2  Nhm     Wsm     Snb     Ivb     Hsw     Skl     Icl     Glc     Slm     Glm     Tnt
    (L1DcacheLoads,         [0x0f40, 0x010b, 0x010b, 0x81d0, 0x81d0, 0x81d0, 0x81d0, 0x81d0, 0x81d0, 0,      0x81d0, 0x81d0]),
    (L1DcacheLoadMisses,    [0x0140, 0x0151, 0x0151, 0x0151, 0x0151, 0x0151, 0x0151, 0x0151, 0xe124, 0x0104, 0,      0]),
    (L1DcacheStores,        [0x0f41, 0x020b, 0x020b, 0x82d0, 0x82d0, 0x82d0, 0x82d0, 0x82d0, 0x82d0, 0,      0x82d0, 0x82d0]),
    (L1DcacheStoreMisses,   [0x0141, 0x0251, 0x0251, 0x0851, 0,      0,      0,      0,      0,      0,      0,      0]),
    (L1DcachePrefetches,    [0x104e, 0x014e, 0x014e, 0,      0,      0,      0,      0,      0,      0,      0,      0]),
    (L1DcachePrefetchMisses,[0,      0x024e, 0x024e, 0x024e, 0,      0,      0,      0,      0,      0,      0,      0]),
    (L1IcacheLoads,         [0x0080, 0x0380, 0x0380, 0,      0,      0,      0,      0,      0,      0x0380, 0x0380, 0x0380]),
    (L1IcacheLoadMisses,    [0x0081, 0x0280, 0x0280, 0x0280, 0x0280, 0x0280, 0x0283, 0x0283, 0xe424, 0x0280, 0x0280, 0x0280]),
    (LlcLoads,              [0x4f29, 0,      0,      0,      0,      0,      0,      0,      0,      0,      0,      0]),
    (LlcLoadMisses,         [0x4129, 0,      0,      0,      0,      0,      0,      0,      0,      0,      0,      0]),
    (LlcStores,             [0x4f2a, 0,      0,      0,      0,      0,      0,      0,      0,      0,      0,      0]),
    (LlcStoreMisses,        [0x412a, 0,      0,      0,      0,      0,      0,      0,      0,      0,      0,      0]),
    (DtlbLoads,             [0x0f40, 0x0f40, 0x010b, 0x81d0, 0x81d0, 0x81d0, 0x81d0, 0x81d0, 0x81d0, 0,      0x81d0, 0x81d0]),
    (DtlbLoadMisses,        [0x0208, 0x0108, 0x0108, 0x0108, 0x8108, 0x0108, 0x0e08, 0x0e08, 0x0e12, 0x0804, 0,      0x0e08]),
    (DtlbStores,            [0x0f41, 0x0f41, 0x020b, 0x82d0, 0x82d0, 0x82d0, 0x82d0, 0x82d0, 0x82d0, 0,      0x82d0, 0x82d0]),
    (DtlbStoreMisses,       [0x0808, 0x010c, 0x010c, 0x0149, 0x0149, 0x0149, 0x0e49, 0x0e49, 0x0e13, 0,      0,      0x0e49]),
    (ItlbLoads,             [0,      0,      0,      0x1085, 0x1085, 0x6085, 0x2085, 0,      0,      0,      0,      0]),
    (ItlbLoadMisses,        [0x1282, 0x20c8, 0x0185, 0x0185, 0x0185, 0x0185, 0x0e85, 0x0e85, 0x0e11, 0,      0x0481, 0]),
    (StalledCyclesFrontend, [0,      0x010e, 0x010e, 0x010e, 0x010e, 0,      0,      0,      0,      0,      0,      0]),
    (StalledCyclesBackend,  [0,      0x3fb1, 0x3fb1, 0x01b1, 0,      0,      0,      0,      0,      0,      0,      0]),
    (NoIssueCycles,         [0,      0x010e, 0x010e, 0x010e, 0x010e, 0x010e, 0x010e, 0x010e, 0,      0,      0,      0]),
    (NoRetireCycles,        [0,      0x01c2, 0x01c2, 0x01c2, 0x01c2, 0x01c2, 0x02c2, 0x02c2, 0x02c2, 0,      0,      0]),
    (ResourceStalls,        [0,      0x01a2, 0x01a2, 0x01a2, 0x01a2, 0x01a2, 0x01a2, 0,      0,      0,      0,      0]),
    (ConditionalBranches,   [0,      0x01c4, 0x01c4, 0x01c4, 0x01c4, 0x01c4, 0x01c4, 0x11c4, 0x11c4, 0,      0,      0]),
    (BranchesNotTaken,      [0,      0,      0,      0x10c4, 0x10c4, 0x10c4, 0x10c4, 0x10c4, 0x10c4, 0,      0,      0]),
    (BranchesTaken,         [0,      0,      0,      0,      0,      0,      0,      0x01c4, 0x01c4, 0,      0,      0]),
    (Interrupts,            [0,      0,      0,      0,      0,      0,      0x01cb, 0,      0,      0,      0,      0]),
    (Loads,                 [0x01c0, 0x010b, 0x010b, 0x81d0, 0x81d0, 0x81d0, 0x81d0, 0x81d0, 0x81d0, 0,      0x81d0, 0x81d0]),
    (Stores,                [0x02c0, 0x020b, 0x020b, 0x82d0, 0x82d0, 0x82d0, 0x82d0, 0x82d0, 0x82d0, 0,      0x82d0, 0x82d0]),
    (LoadsAndStores,        [0,      0,      0,      0,      0,      0,      0x83d0, 0x83d0, 0x83d0, 0,      0,      0]),
    (DtlbMisses,            [0,      0x0149, 0x0149, 0,      0,      0,      0,      0,      0,      0,      0,      0]),
    (L1DataMisses,          [0,      0x0151, 0x0151, 0x0151, 0x0151, 0x0151, 0x0151, 0x0151, 0x0151, 0,      0,      0]),
    (L2Accesses,            [0,      0xff24, 0xff24, 0,      0,      0xff24, 0xff24, 0xff24, 0xff24, 0,      0,      0]),
    (L2Misses,              [0,      0xaa24, 0xaa24, 0,      0,      0x3f24, 0x3f24, 0x3f24, 0x3f24, 0,      0,      0]),
    (L2DataReads,           [0,      0x0324, 0x0324, 0x0324, 0x0324, 0xe124, 0xe124, 0xe124, 0xe124, 0,      0,      0]),
    (L2DataWrites,          [0,      0x0c24, 0x0c24, 0x0c24, 0x0c24, 0xe224, 0xe224, 0xe224, 0xe224, 0,      0,      0]),
    (L2LoadMisses,          [0,      0x0224, 0x0224, 0,      0,      0x2124, 0x2124, 0x2124, 0x2124, 0,      0,      0]),
    (L2StoreMisses,         [0,      0x0824, 0x0824, 0x0824, 0x0824, 0x2224, 0x2224, 0x2224, 0x2224, 0,      0,      0]),
    (L2InstructionReads,    [0,      0x3024, 0x3024, 0x3024, 0x3024, 0xe424, 0xe424, 0xe424, 0xe424, 0,      0,      0]),
    (L2InstructionHits,     [0,      0x1024, 0x1024, 0x1024, 0x1024, 0xc424, 0xc424, 0xc424, 0xc424, 0,      0,      0]),
    (L2InstructionMisses,   [0,      0x2024, 0x2024, 0x2024, 0x2024, 0x2424, 0x2424, 0x2424, 0x2424, 0,      0,      0]),
    (L3Accesses,            [0,      0x4f2e, 0x4f2e, 0x4f2e, 0x4f2e, 0x4f2e, 0x4f2e, 0x4f2e, 0x4f2e, 0,      0,      0]),
    (L3Misses,              [0,      0x412e, 0x412e, 0x412e, 0x412e, 0x412e, 0x412e, 0x412e, 0x412e, 0,      0,      0]),
];

/// The selector for a generic event.
pub(super) fn selector(generation: Generation, generic: Generic) -> Option<u64> {
    /// Counts the cycles in which the event happens less than once.
    const NEVER: u64 = 1 << 24 | super::selector::INVERT;

    let (_, codes) = CODES.iter().find(|row| row.0 == generic)?;
    let code = u64::from(codes[generation as usize]);
    let stall = matches!(
        generic,
        StalledCyclesFrontend | StalledCyclesBackend | NoIssueCycles | NoRetireCycles
    );
    (code != 0).then_some(if stall { code | NEVER } else { code })
}
