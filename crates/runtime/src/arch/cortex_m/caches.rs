//! The level 1 caches of a Cortex-M7, M55 or M85, if the board has turned them on.

use bit_field::BitField;
use super::{barrier, register};
use crate::kernel::Register;

const CCR: Register = register(0xe000_ed14);
const CCSIDR: Register = register(0xe000_ed80);
const CSSELR: Register = register(0xe000_ed84);
const ICIALLU: Register = register(0xe000_ef50);
const DCCISW: Register = register(0xe000_ef74);

const DATA_CACHE_ON: u32 = 1 << 16;
const INSTRUCTION_CACHE_ON: u32 = 1 << 17;

pub(crate) fn evict() {
    let control = CCR.read();
    if control & DATA_CACHE_ON != 0 {
        CSSELR.write(0);
        barrier();
        let shape = CCSIDR.read();
        let (last_set, last_way) = (shape.get_bits(13..28), shape.get_bits(3..13));
        for way in 0..=last_way {
            // The way stands in the top bits, and the set above those of a 32-byte line.
            let way = way.unbounded_shl(last_way.leading_zeros());
            for set in 0..=last_set {
                DCCISW.write(way | set << 5);
            }
        }
    }
    if control & INSTRUCTION_CACHE_ON != 0 {
        ICIALLU.write(0);
    }
    barrier();
}
