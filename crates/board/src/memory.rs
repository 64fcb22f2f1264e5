//! Where a board's code, data and devices lie.

use crate::Bytes;
use serde::Deserialize;

/// The table `[memory]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Memory {
    /// Where code and constants go. With no flash, they share the RAM.
    pub flash: Option<Region>,
    /// The RAM that the image may use.
    pub ram: Option<Region>,
    /// The size of the stack, in place of the one that follows from the RAM.
    pub stack: Option<Bytes>,
    /// The forbidden bytes below the stack; a power of two.
    pub guard: Option<Bytes>,
    /// What else lies in the address space. An MMU maps it as device memory.
    #[serde(default)]
    pub devices: Vec<Region>,
}

/// A range of addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    /// The first address in the region.
    pub start: Bytes,
    /// The length of the region.
    pub size: Bytes,
}

impl Region {
    /// The first address past the region.
    pub fn end(self) -> u64 {
        self.start.0.saturating_add(self.size.0)
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.start.0 < other.end() && other.start.0 < self.end()
    }
}
