//! What addresses do not show of a Cortex-M: whether the condition of an instruction holds, and what an
//! exception has put on the stack.

use crate::protocol::FpuFrame;
use crate::registers::Registers;

/// What an exception has done with the FPU's registers. Call this as the handler starts.
pub(crate) fn fpu_frame(registers: &Registers) -> FpuFrame {
    const LINK_REGISTER: usize = 14;
    /// The bits of EXC_RETURN that are always set, and the one that is set for a frame with no room.
    const EXC_RETURN: u64 = 0xff00_0000;
    const BASIC_FRAME: u64 = 1 << 4;
    const FPCCR: u64 = 0xe000_ef34;
    const LAZY_STATE_ACTIVE: u8 = 1;
    let link = registers.word(&registers.general(LINK_REGISTER));
    if link.is_none_or(|link| link & (EXC_RETURN | BASIC_FRAME) != EXC_RETURN) {
        return FpuFrame::Absent;
    }
    // If FPCCR cannot be read, stacking is taken to be lazy, as it is after a reset.
    let mut control = [LAZY_STATE_ACTIVE, 0, 0, 0];
    registers.load(FPCCR, &mut control);
    if control[0] & LAZY_STATE_ACTIVE == 0 {
        FpuFrame::Stacked
    } else {
        FpuFrame::Reserved
    }
}

/// The number of the exception that is being handled, or 0.
pub(crate) fn exception_in(xpsr: u32) -> u16 {
    xpsr as u16 & 0x1ff
}

/// Follows IT blocks through the instructions of one of QEMU's blocks.
pub(crate) struct Conditions {
    /// ITSTATE for the next instruction.
    state: u8,
}

impl Conditions {
    /// Starts from `xpsr` as it is at the start of the block, which may be inside an IT block.
    pub(crate) fn new(xpsr: u32) -> Self {
        Self {
            state: (xpsr >> 8 & 0xfc | xpsr >> 25 & 3) as u8,
        }
    }

    /// The condition of the next instruction, unless the address after it shows whether that held.
    pub(crate) fn next(&mut self, bytes: &[u8]) -> Option<u8> {
        let state = self.state;
        if state & 0xf != 0 {
            self.state = if state & 7 == 0 {
                0
            } else {
                state & 0xe0 | state << 1 & 0x1f
            };
            return Some(state >> 4);
        }
        match *bytes {
            [mask, 0xbf] if mask & 0xf != 0 => {
                self.state = mask;
                None
            }
            // A branch to the instruction after it, in 16 bits and in 32.
            [0xff, code @ 0xd0..=0xdd] => Some(code & 0xf),
            [low, high @ 0xf0..=0xf3, 0x00, 0x80] if low & 0x3f == 0 => {
                Some(high << 2 & 0xc | low >> 6).filter(|&condition| condition < 14)
            }
            _ => None,
        }
    }
}

#[inline]
pub(crate) fn holds(condition: u8, xpsr: u32) -> bool {
    let [negative, zero, carry, overflow] = [31, 30, 29, 28].map(|bit| xpsr >> bit & 1 == 1);
    let even = match condition >> 1 {
        0 => zero,
        1 => carry,
        2 => negative,
        3 => overflow,
        4 => carry && !zero,
        5 => negative == overflow,
        6 => negative == overflow && !zero,
        _ => return true,
    };
    even != (condition & 1 == 1)
}
