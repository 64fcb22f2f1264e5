//! The events that mean the same on every CPU, under perf's names or else PAPI's.

macro_rules! generic_events {
    ($($variant:ident = $code:literal, $name:literal, $description:literal;)*) => {
        /// An event that each PMU maps to one of its own.
        ///
        /// The numbers travel in captures, so they never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum Generic {
            $(#[doc = $description] $variant = $code,)*
        }

        impl Generic {
            /// Every generic event.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that specs and reports use.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// What the event counts.
            pub const fn description(self) -> &'static str {
                match self {
                    $(Self::$variant => $description,)*
                }
            }

            /// The event with this number.
            #[doc(hidden)]
            pub const fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

generic_events! {
    Cycles = 0, "cycles", "Clock cycles of the core, at whatever speed it runs.";
    RefCycles = 1, "ref-cycles", "Cycles of a reference clock that keeps one speed.";
    Ticks = 2, "ticks", "Steps of a timer.";
    Instructions = 3, "instructions", "Instructions that ran to completion.";
    Branches = 4, "branches", "Branch instructions that ran to completion.";
    BranchMisses = 5, "branch-misses", "Branches that the core predicted wrongly.";
    CacheReferences = 6, "cache-references", "Accesses to the cache that perf uses for this CPU.";
    CacheMisses = 7, "cache-misses", "Misses in the cache that perf uses for this CPU.";
    L1DcacheLoads = 8, "L1-dcache-loads", "Reads of the level 1 data cache.";
    L1DcacheLoadMisses = 9, "L1-dcache-load-misses", "Reads that missed the level 1 data cache.";
    L1DcacheStores = 10, "L1-dcache-stores", "Writes to the level 1 data cache.";
    L1DcacheStoreMisses = 11, "L1-dcache-store-misses", "Writes that missed the level 1 data cache.";
    L1IcacheLoads = 12, "L1-icache-loads", "Fetches from the level 1 instruction cache.";
    L1IcacheLoadMisses = 13, "L1-icache-load-misses", "Fetches that missed the level 1 instruction cache.";
    LlcLoads = 14, "LLC-loads", "Reads of the last-level cache.";
    LlcLoadMisses = 15, "LLC-load-misses", "Reads that missed the last-level cache.";
    LlcStores = 16, "LLC-stores", "Writes to the last-level cache.";
    LlcStoreMisses = 17, "LLC-store-misses", "Writes that missed the last-level cache.";
    DtlbLoadMisses = 18, "dTLB-load-misses", "Reads that missed the data TLB.";
    DtlbStoreMisses = 19, "dTLB-store-misses", "Writes that missed the data TLB.";
    ItlbLoadMisses = 20, "iTLB-load-misses", "Fetches that missed the instruction TLB.";
    BusCycles = 21, "bus-cycles", "Cycles of the bus clock.";
    StalledCyclesFrontend = 22, "stalled-cycles-frontend", "Cycles with no instruction to issue.";
    StalledCyclesBackend = 23, "stalled-cycles-backend", "Cycles in which the core could accept no instruction.";
    DtlbLoads = 24, "dTLB-loads", "Reads that looked up the data TLB.";
    DtlbStores = 25, "dTLB-stores", "Writes that looked up the data TLB.";
    ItlbLoads = 26, "iTLB-loads", "Fetches that looked up the instruction TLB.";
    L1DcachePrefetches = 27, "L1-dcache-prefetches", "Prefetches into the level 1 data cache.";
    L1DcachePrefetchMisses = 28, "L1-dcache-prefetch-misses", "Prefetches that missed the level 1 data cache.";

    ConditionalBranches = 64, "PAPI_br_cn", "Conditional branches.";
    BranchesNotTaken = 65, "PAPI_br_ntk", "Conditional branches that were not taken.";
    BranchesPredicted = 66, "PAPI_br_prc", "Branches that the core predicted rightly.";
    BranchesTaken = 67, "PAPI_br_tkn", "Conditional branches that were taken.";
    UnconditionalBranches = 68, "PAPI_br_ucn", "Unconditional branches.";
    BranchUnitIdle = 69, "PAPI_bru_idl", "Cycles with the branch units idle.";
    BranchTargetMisses = 70, "PAPI_btac_m", "Misses in the branch target cache.";
    CleanLineRequests = 71, "PAPI_ca_cln", "Requests to own a clean cache line.";
    LineInvalidations = 72, "PAPI_ca_inv", "Requests to invalidate a cache line.";
    LineInterventions = 73, "PAPI_ca_itv", "Requests to hand a cache line over.";
    SharedLineRequests = 74, "PAPI_ca_shr", "Requests to own a shared cache line.";
    Snoops = 75, "PAPI_ca_snp", "Snoop requests.";
    StoreConditionalsFailed = 76, "PAPI_csr_fal", "Conditional stores that failed.";
    StoreConditionalsPassed = 77, "PAPI_csr_suc", "Conditional stores that succeeded.";
    StoreConditionals = 78, "PAPI_csr_tot", "Conditional stores.";
    FloatAdds = 79, "PAPI_fad_ins", "Floating-point additions.";
    FloatDivides = 80, "PAPI_fdv_ins", "Floating-point divisions.";
    FloatMultiplyAdds = 81, "PAPI_fma_ins", "Fused multiply-add instructions.";
    FloatMultiplies = 82, "PAPI_fml_ins", "Floating-point multiplications.";
    FloatReciprocals = 83, "PAPI_fnv_ins", "Floating-point reciprocals.";
    FloatInstructions = 84, "PAPI_fp_ins", "Floating-point instructions.";
    FloatOperations = 85, "PAPI_fp_ops", "Floating-point operations.";
    FloatStalls = 86, "PAPI_fp_stal", "Cycles with the floating-point units stalled.";
    FloatUnitIdle = 87, "PAPI_fpu_idl", "Cycles with the floating-point units idle.";
    FloatSquareRoots = 88, "PAPI_fsq_ins", "Floating-point square roots.";
    SingleOperations = 89, "PAPI_sp_ops", "Single-precision operations.";
    DoubleOperations = 90, "PAPI_dp_ops", "Double-precision operations.";
    VectorInstructions = 91, "PAPI_vec_ins", "Vector instructions.";
    SingleVectorInstructions = 92, "PAPI_vec_sp", "Single-precision vector instructions.";
    DoubleVectorInstructions = 93, "PAPI_vec_dp", "Double-precision vector instructions.";
    FullRetireCycles = 94, "PAPI_ful_ccy", "Cycles that completed as many instructions as the core can.";
    FullIssueCycles = 95, "PAPI_ful_icy", "Cycles that issued as many instructions as the core can.";
    IntegerUnitIdle = 96, "PAPI_fxu_idl", "Cycles with the integer units idle.";
    Interrupts = 97, "PAPI_hw_int", "Hardware interrupts.";
    IntegerInstructions = 98, "PAPI_int_ins", "Integer instructions.";
    InstructionsIssued = 99, "PAPI_tot_iis", "Instructions issued, whether or not they completed.";
    Loads = 100, "PAPI_ld_ins", "Load instructions.";
    Stores = 101, "PAPI_sr_ins", "Store instructions.";
    LoadsAndStores = 102, "PAPI_lst_ins", "Load and store instructions.";
    LoadStoreUnitIdle = 103, "PAPI_lsu_idl", "Cycles with the load and store units idle.";
    ReadStalls = 104, "PAPI_mem_rcy", "Cycles spent waiting for a read.";
    MemoryStalls = 105, "PAPI_mem_scy", "Cycles spent waiting for memory.";
    WriteStalls = 106, "PAPI_mem_wcy", "Cycles spent waiting for a write.";
    PrefetchMisses = 107, "PAPI_prf_dm", "Data prefetches that missed the cache.";
    ResourceStalls = 108, "PAPI_res_stl", "Cycles spent waiting for any resource.";
    NoRetireCycles = 109, "PAPI_stl_ccy", "Cycles that completed no instruction.";
    NoIssueCycles = 110, "PAPI_stl_icy", "Cycles that issued no instruction.";
    Barriers = 111, "PAPI_syc_ins", "Synchronising instructions.";
    DtlbMisses = 112, "PAPI_tlb_dm", "Misses in the data TLB.";
    TlbShootdowns = 113, "PAPI_tlb_sd", "TLB shootdowns.";
    TlbMisses = 114, "PAPI_tlb_tl", "Misses in any TLB.";
    L1DataAccesses = 115, "PAPI_l1_dca", "Data accesses to the level 1 cache.";
    L1DataHits = 116, "PAPI_l1_dch", "Data hits in the level 1 cache.";
    L1DataMisses = 117, "PAPI_l1_dcm", "Data misses in the level 1 cache.";
    L1InstructionAccesses = 118, "PAPI_l1_ica", "Instruction accesses to the level 1 cache.";
    L1InstructionHits = 119, "PAPI_l1_ich", "Instruction hits in the level 1 cache.";
    L1InstructionWrites = 120, "PAPI_l1_icw", "Instruction writes to the level 1 cache.";
    L1Accesses = 121, "PAPI_l1_tca", "All accesses to the level 1 cache.";
    L1Hits = 122, "PAPI_l1_tch", "All hits in the level 1 cache.";
    L1Misses = 123, "PAPI_l1_tcm", "All misses in the level 1 cache.";
    L1Reads = 124, "PAPI_l1_tcr", "All reads of the level 1 cache.";
    L1Writes = 125, "PAPI_l1_tcw", "All writes to the level 1 cache.";
    L2DataAccesses = 126, "PAPI_l2_dca", "Data accesses to the level 2 cache.";
    L2DataHits = 127, "PAPI_l2_dch", "Data hits in the level 2 cache.";
    L2DataMisses = 128, "PAPI_l2_dcm", "Data misses in the level 2 cache.";
    L2DataReads = 129, "PAPI_l2_dcr", "Data reads of the level 2 cache.";
    L2DataWrites = 130, "PAPI_l2_dcw", "Data writes to the level 2 cache.";
    L2InstructionAccesses = 131, "PAPI_l2_ica", "Instruction accesses to the level 2 cache.";
    L2InstructionHits = 132, "PAPI_l2_ich", "Instruction hits in the level 2 cache.";
    L2InstructionMisses = 133, "PAPI_l2_icm", "Instruction misses in the level 2 cache.";
    L2InstructionReads = 134, "PAPI_l2_icr", "Instruction reads of the level 2 cache.";
    L2InstructionWrites = 135, "PAPI_l2_icw", "Instruction writes to the level 2 cache.";
    L2Accesses = 136, "PAPI_l2_tca", "All accesses to the level 2 cache.";
    L2Hits = 137, "PAPI_l2_tch", "All hits in the level 2 cache.";
    L2Misses = 138, "PAPI_l2_tcm", "All misses in the level 2 cache.";
    L2Reads = 139, "PAPI_l2_tcr", "All reads of the level 2 cache.";
    L2Writes = 140, "PAPI_l2_tcw", "All writes to the level 2 cache.";
    L2LoadMisses = 141, "PAPI_l2_ldm", "Loads that missed the level 2 cache.";
    L2StoreMisses = 142, "PAPI_l2_stm", "Stores that missed the level 2 cache.";
    L3DataAccesses = 143, "PAPI_l3_dca", "Data accesses to the level 3 cache.";
    L3DataHits = 144, "PAPI_l3_dch", "Data hits in the level 3 cache.";
    L3DataMisses = 145, "PAPI_l3_dcm", "Data misses in the level 3 cache.";
    L3DataReads = 146, "PAPI_l3_dcr", "Data reads of the level 3 cache.";
    L3DataWrites = 147, "PAPI_l3_dcw", "Data writes to the level 3 cache.";
    L3InstructionAccesses = 148, "PAPI_l3_ica", "Instruction accesses to the level 3 cache.";
    L3InstructionHits = 149, "PAPI_l3_ich", "Instruction hits in the level 3 cache.";
    L3InstructionMisses = 150, "PAPI_l3_icm", "Instruction misses in the level 3 cache.";
    L3InstructionReads = 151, "PAPI_l3_icr", "Instruction reads of the level 3 cache.";
    L3InstructionWrites = 152, "PAPI_l3_icw", "Instruction writes to the level 3 cache.";
    L3Accesses = 153, "PAPI_l3_tca", "All accesses to the level 3 cache.";
    L3Hits = 154, "PAPI_l3_tch", "All hits in the level 3 cache.";
    L3Misses = 155, "PAPI_l3_tcm", "All misses in the level 3 cache.";
    L3Reads = 156, "PAPI_l3_tcr", "All reads of the level 3 cache.";
    L3Writes = 157, "PAPI_l3_tcw", "All writes to the level 3 cache.";
    L3LoadMisses = 158, "PAPI_l3_ldm", "Loads that missed the level 3 cache.";
    L3StoreMisses = 159, "PAPI_l3_stm", "Stores that missed the level 3 cache.";
}

/// perf's other spellings, and the PAPI names of events that perf names too.
pub(super) const ALIASES: &[(&str, Generic)] = &[
    ("cpu-cycles", Generic::Cycles),
    ("branch-instructions", Generic::Branches),
    ("branch-loads", Generic::Branches),
    ("branch-load-misses", Generic::BranchMisses),
    ("idle-cycles-frontend", Generic::StalledCyclesFrontend),
    ("idle-cycles-backend", Generic::StalledCyclesBackend),
    ("PAPI_tot_cyc", Generic::Cycles),
    ("PAPI_ref_cyc", Generic::RefCycles),
    ("PAPI_tot_ins", Generic::Instructions),
    ("PAPI_br_ins", Generic::Branches),
    ("PAPI_br_msp", Generic::BranchMisses),
    ("PAPI_l1_dcr", Generic::L1DcacheLoads),
    ("PAPI_l1_ldm", Generic::L1DcacheLoadMisses),
    ("PAPI_l1_dcw", Generic::L1DcacheStores),
    ("PAPI_l1_stm", Generic::L1DcacheStoreMisses),
    ("PAPI_l1_icr", Generic::L1IcacheLoads),
    ("PAPI_l1_icm", Generic::L1IcacheLoadMisses),
    ("PAPI_tlb_im", Generic::ItlbLoadMisses),
    ("PAPI_tlb_tm", Generic::TlbMisses),
];

impl Generic {
    /// The event's name, then its other names.
    pub fn names(self) -> impl Iterator<Item = &'static str> + Clone {
        let aliases = ALIASES.iter().filter(move |(_, event)| *event == self);
        core::iter::once(self.name()).chain(aliases.map(|(name, _)| *name))
    }

    /// The event with this name or other name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        let mut all = Self::ALL.iter().copied();
        all.find(|event| event.names().any(|own| own.eq_ignore_ascii_case(name)))
    }
}
