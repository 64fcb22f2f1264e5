//! Makes a null pointer and a stack overflow fault, where the core has a memory protection unit.

use bit_field::BitField;
use super::{CPUID, barrier, register};
use crate::kernel::Register;
use core::ops::Range;

const TYPE: Register = register(0xe000_ed90);
const CONTROL: Register = register(0xe000_ed94);
const NUMBER: Register = register(0xe000_ed98);
const BASE: Register = register(0xe000_ed9c);
/// The register that holds a region's size and attributes before ARMv8-M, and its limit from ARMv8-M on.
const EXTENT: Register = register(0xe000_eda0);

const ON: u32 = 1;
const OVER_THE_DEFAULT_MAP: u32 = 1 << 2;
/// The least that ARMv6-M can protect.
const SMALLEST_REGION: usize = 256;

/// Makes any access to these ranges fault. Each range's size must be a power of two, and it must be aligned
/// to that.
pub(super) fn forbid(ranges: [Range<usize>; 2]) {
    let regions = TYPE.read().get_bits(8..16);
    // A board that has set the unit up keeps its own regions.
    if regions < 4 || CONTROL.read() & ON != 0 {
        return;
    }
    // The parts of ARMv8-M are numbered from 0xd20.
    let is_v8 = CPUID.read().get_bits(4..16) >= 0xd20;
    let ranges = ranges.iter().filter(|range| range.len() >= SMALLEST_REGION);
    for (number, range) in (0..).step_by(2).zip(ranges) {
        let (start, end) = (range.start as u32, range.end as u32);
        if is_v8 {
            // No permission shuts privileged code out, but an address in two regions faults.
            set(number, start, (end - 32) | ON);
            set(number + 1, start, (end - 32) | ON);
        } else {
            const NO_ACCESS: u32 = 1 << 28;
            set(number, start, NO_ACCESS | (range.len().ilog2() - 1) << 1 | ON);
        }
    }
    CONTROL.write(ON | OVER_THE_DEFAULT_MAP);
    barrier();
}

fn set(number: u32, base: u32, extent: u32) {
    NUMBER.write(number);
    BASE.write(base);
    EXTENT.write(extent);
}
