//! The fields of an event selector: IA32_PERFEVTSELx, the uncore's, and AMD's PERF_CTL.

use crate::event::Levels;

/// The event number in bits 0 to 7, and the unit mask in bits 8 to 15.
pub const CODE: u64 = 0xffff;
/// Counts in rings 1 to 3.
pub const USER: u64 = 1 << 16;
/// Counts in ring 0.
pub const KERNEL: u64 = 1 << 17;
/// The uncore's use of bit 17: it clears the queue's occupancy, and reads as 0.
pub const RESET_OCCUPANCY: u64 = 1 << 17;
/// Counts the times that the condition becomes true.
pub const EDGE: u64 = 1 << 18;
/// Interrupts on overflow.
pub const INTERRUPT: u64 = 1 << 20;
/// Intel: counts for both threads of the core.
pub const ANY_THREAD: u64 = 1 << 21;
/// Lets the counter run.
pub const ENABLE: u64 = 1 << 22;
/// Inverts the comparison with the counter mask.
pub const INVERT: u64 = 1 << 23;
/// Counts the cycles with at least this many events.
pub const COUNTER_MASK: u64 = 0xff << 24;
/// AMD: bits 8 to 11 of the event number.
pub const EVENT_HIGH: u64 = 0xf << 32;
/// AMD: counts in guests only.
pub const GUEST_ONLY: u64 = 1 << 40;
/// AMD: counts in the host only.
pub const HOST_ONLY: u64 = 1 << 41;
/// The fields that every PMU has.
pub const COMMON: u64 = CODE | EDGE | INVERT | COUNTER_MASK;

/// The privilege bits for these levels, or none if x86 has neither of them.
pub(super) fn rings(levels: Levels) -> Option<u64> {
    let bit = |level, bit| if levels.contains(level) { bit } else { 0 };
    Some(bit(Levels::USER, USER) | bit(Levels::KERNEL, KERNEL)).filter(|&rings| rings != 0)
}
