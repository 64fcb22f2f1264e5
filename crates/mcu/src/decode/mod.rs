//! From the bits of a Thumb instruction to an [`Op`]. The groups are those of Arm's manual for ARMv7-M.

mod arithmetic;
mod control;
mod float;
mod multiplies;
mod narrow;
mod transfers;

use crate::features::Features;
use crate::op::{Op, Operand, Register, Shift};

/// One instruction's bits, and all else that decides what they mean.
#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    /// A wide instruction has its first halfword in the upper half.
    pub(crate) bits: u32,
    pub(crate) address: u32,
    pub(crate) in_it_block: bool,
    pub(crate) features: Features,
}

/// Whether an instruction with this first halfword has a second.
pub(crate) fn is_wide(first: u16) -> bool {
    first >> 11 > 0b11100
}

impl Encoding {
    pub(crate) fn op(self) -> Op {
        let op = if self.bits >> 16 == 0 {
            narrow::op(self)
        } else {
            self.wide_op()
        };
        op.unwrap_or(Op::Undefined)
    }

    /// The condition that a branch has in its own bits.
    pub(crate) fn own_condition(self) -> Option<u8> {
        let condition = match self.bits >> 16 {
            0 if self.field(12, 4) == 0b1101 => self.field(8, 4),
            0xf000..=0xf7ff if self.bits & 0xd000 == 0x8000 && self.features.is_mainline => {
                self.field(22, 4)
            }
            _ => return None,
        };
        (condition < 0xe).then_some(condition as u8)
    }

    fn wide_op(self) -> Option<Op> {
        match self.bits >> 24 {
            0xf0..=0xf7 if self.bit(15) => control::op(self),
            _ if !self.features.is_mainline => None,
            0xe8 | 0xe9 if self.bit(22) => transfers::pair_or_exclusive(self),
            0xe8 | 0xe9 => transfers::multiple(self),
            0xea | 0xeb => arithmetic::with_shifted_register(self),
            0xf0..=0xf7 if self.bit(25) => arithmetic::with_plain_constant(self),
            0xf0..=0xf7 => arithmetic::with_modified_constant(self),
            0xf8 | 0xf9 => transfers::single(self),
            0xfa => arithmetic::with_registers(self),
            0xfb if self.bit(23) => multiplies::long(self),
            0xfb => multiplies::short(self),
            _ => float::op(self),
        }
    }

    fn field(self, lowest: u32, width: u32) -> u32 {
        self.bits >> lowest & ((1 << width) - 1)
    }

    fn bit(self, place: u32) -> bool {
        self.field(place, 1) == 1
    }

    /// The register whose four bits start here.
    fn register(self, lowest: u32) -> Register {
        self.field(lowest, 4) as Register
    }

    /// The register whose four bits start at `lowest`. The program counter's number stands for none.
    fn optional_register(self, lowest: u32) -> Option<Register> {
        Some(self.register(lowest)).filter(|&register| register != crate::op::PC)
    }

    /// What the program counter reads as.
    fn pc(self) -> u32 {
        self.address.wrapping_add(4)
    }

    /// The address that lies so far from the word that the program counter points into.
    fn literal(self, offset: i32) -> u32 {
        (self.pc() & !3).wrapping_add_signed(offset)
    }

    /// Where a branch leads whose offset has so many bits.
    fn target(self, offset: u32, bits: u32) -> u32 {
        self.pc()
            .wrapping_add_signed((offset << (32 - bits)).cast_signed() >> (32 - bits))
    }

    /// Gives `op` if the core has the DSP extension.
    fn of_dsp(self, op: Op) -> Option<Op> {
        self.features.has_dsp.then_some(op)
    }
}

const SHIFTS: [Shift; 4] = [Shift::Left, Shift::Right, Shift::Arithmetic, Shift::Rotate];

/// A register shifted by a constant, from the two bits of the shift's kind and the five of its amount.
fn shifted(register: Register, kind: u32, amount: u32) -> Operand {
    match (SHIFTS[kind as usize], amount as u8) {
        (Shift::Left, 0) => Operand::Register(register),
        (Shift::Rotate, 0) => Operand::Shifted(register, Shift::Extend, 1),
        (shift, 0) => Operand::Shifted(register, shift, 32),
        (shift, amount) => Operand::Shifted(register, shift, amount),
    }
}
