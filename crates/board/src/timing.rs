//! The keys of a board that only a timing model reads, and the cores that have one.

use crate::{Architecture, Bytes, Cache};
use serde::Deserialize;

/// The table `[timing]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, default)]
pub struct Timing {
    /// The core whose model gives the cycles.
    pub core: Option<Core>,
    /// The bytes of the flash's line buffer, which keeps the last line that was read.
    pub line_buffer: Option<Bytes>,
    /// The flash reads the next line of code before the core asks for it.
    pub prefetch: bool,
    /// The cache in front of the flash.
    pub cache: Option<Cache>,
    /// `cache` holds only code, and no constants.
    pub cache_is_for_code: bool,
    /// A separate cache in front of the flash, for constants.
    pub data_cache: Option<Cache>,
    /// The cycles that a cache takes to look up a line that does not follow the last one.
    pub cache_wait_states: u8,
    /// The cycles that a miss of code in `cache` adds to the flash's wait states.
    pub miss_wait_states: u8,
    /// Code and constants are timed as if they lay in RAM.
    pub code_in_ram: bool,
    /// The chip has the M0's or the M0+'s multiplier of 32 cycles.
    pub small_multiplier: bool,
    /// The cycles that a Cortex-A waits for a line from its second-level cache.
    pub second_level_cycles: Option<u16>,
    /// The total cycles that a Cortex-A waits for a line from DRAM.
    pub dram_cycles: Option<u16>,
    /// The memory that one entry of a Cortex-A's TLBs maps.
    pub page: Option<Bytes>,
}

/// The cores that have a timing model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "they are Arm's names")]
pub enum Core {
    CortexM0,
    CortexM0plus,
    CortexM3,
    CortexM4,
    CortexM33,
    CortexM7,
    CortexA7,
    CortexA53,
    CortexA55,
}

impl Core {
    /// Arm's name for the core.
    pub fn name(self) -> &'static str {
        match self {
            Self::CortexM0 => "Cortex-M0",
            Self::CortexM0plus => "Cortex-M0+",
            Self::CortexM3 => "Cortex-M3",
            Self::CortexM4 => "Cortex-M4",
            Self::CortexM33 => "Cortex-M33",
            Self::CortexM7 => "Cortex-M7",
            Self::CortexA7 => "Cortex-A7",
            Self::CortexA53 => "Cortex-A53",
            Self::CortexA55 => "Cortex-A55",
        }
    }

    /// Whether the core's model takes code of this architecture.
    pub fn runs(self, architecture: Architecture) -> bool {
        match self {
            Self::CortexA7 => architecture == Architecture::Armv7,
            Self::CortexA53 | Self::CortexA55 => {
                matches!(architecture, Architecture::Armv7 | Architecture::Aarch64)
            }
            _ => architecture == Architecture::CortexM,
        }
    }

    /// Whether the core is a Cortex-M.
    pub fn is_cortex_m(self) -> bool {
        self.runs(Architecture::CortexM)
    }
}
