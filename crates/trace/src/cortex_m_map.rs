//! The addresses that every Cortex-M keeps for one purpose.

use std::ops::Range;

/// The addresses above the flash and below the core's own registers. The models time them all alike.
pub(crate) const SYSTEM_BUS: Range<u64> = 0x2000_0000..0xe000_0000;
/// The part of the system bus that is for a chip's devices.
pub(crate) const PERIPHERALS: Range<u64> = 0x4000_0000..0x6000_0000;

/// Whether an address is that of a chip's device, or of one of the core's own.
#[inline]
pub(crate) fn is_device(address: u64) -> bool {
    PERIPHERALS.contains(&address) || address >= SYSTEM_BUS.end
}
