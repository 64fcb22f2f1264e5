//! The events that mean the same on every CPU, under perf's names.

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

            /// What it counts.
            pub const fn description(self) -> &'static str {
                match self {
                    $(Self::$variant => $description,)*
                }
            }

            /// The event with this number.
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
}
