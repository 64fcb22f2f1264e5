//! What lies behind a Cortex-A: its caches, its DRAM and its devices.

use crate::{Board, Bytes, Cache, Core, Error};
use std::fmt;
use std::ops::Range;

const SMALLEST_PAGE: u64 = 4 << 10;

/// The memories of a Cortex-A, as its timing model takes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CachedMemory {
    /// The first-level cache for code.
    pub l1i: Cache,
    /// The first-level cache for data.
    pub l1d: Cache,
    /// The second-level cache, which holds both.
    pub ll: Cache,
    /// The cycles that a load waits for a line from the second level.
    pub second_level_cycles: u16,
    /// The total cycles that a load waits for a line from DRAM.
    pub dram_cycles: u16,
    /// The bytes that one entry of a TLB maps. It is a power of two.
    pub page_bytes: u64,
    /// The addresses that no cache holds.
    pub devices: Vec<Range<u64>>,
}

impl CachedMemory {
    /// Reads the memories of a board with this core. Latencies that the board omits get the core's
    /// defaults.
    pub(crate) fn of(board: &Board, core: Core) -> Result<Self, Error> {
        // From tinymembench on a Raspberry Pi 2, an ODROID-C4 and a Raspberry Pi 3.
        let (second_level_cycles, dram_cycles) = match core {
            Core::CortexA7 => (12, 170),
            Core::CortexA55 => (27, 265),
            _ => (13, 245),
        };
        let checked = |key, cache: Option<Cache>| {
            let cache = cache.ok_or_else(|| {
                "the timing model needs it: give its `bytes`, `ways` and `line`".to_owned()
            });
            cache
                .and_then(Cache::checked)
                .map_err(|problem| Error::at(key, problem))
        };
        let timing = board.timing;
        let memory = Self {
            l1i: checked("caches.l1i", board.caches.l1i)?,
            l1d: checked("caches.l1d", board.caches.l1d)?,
            ll: checked("caches.ll", board.caches.ll)?,
            second_level_cycles: timing.second_level_cycles.unwrap_or(second_level_cycles),
            dram_cycles: timing.dram_cycles.unwrap_or(dram_cycles),
            page_bytes: timing.page.map_or(SMALLEST_PAGE, |Bytes(bytes)| bytes),
            devices: board
                .memory
                .devices
                .iter()
                .map(|region| region.start.0..region.end())
                .collect(),
        };
        if !memory.page_bytes.is_power_of_two() || memory.page_bytes < SMALLEST_PAGE {
            let problem = format!(
                "no page has {} bytes: give a power of two from 4KiB up",
                memory.page_bytes
            );
            return Err(Error::at("timing.page", problem));
        }
        if memory.dram_cycles < memory.second_level_cycles {
            let problem = format!(
                "{} is less than the second level's {}: give the whole wait for a line from DRAM",
                memory.dram_cycles, memory.second_level_cycles
            );
            return Err(Error::at("timing.dram-cycles", problem));
        }
        Ok(memory)
    }
}

/// Describes the memories in words. Baselines store this text, so it must not change.
impl fmt::Display for CachedMemory {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            l1i,
            l1d,
            ll,
            second_level_cycles,
            dram_cycles,
            ..
        } = self;
        write!(
            out,
            "caches of {l1i} for code, {l1d} for data and {ll} for both, misses of {second_level_cycles} and \
             {dram_cycles} cycles, pages of {} KiB",
            self.page_bytes >> 10
        )
    }
}
