//! The wide instructions that compute in general registers, but for multiplies.

use super::{Encoding, SHIFTS, shifted};
use crate::op::Arithmetic::*;
use crate::op::{Data, Fit, Lanes, Op, Operand, PC, Three, Unary};

impl Encoding {
    /// The five bits of a shift or of a field's place.
    fn amount(self) -> u32 {
        self.field(12, 3) << 2 | self.field(6, 2)
    }

    fn twelve_bits(self) -> u32 {
        self.field(26, 1) << 11 | self.field(12, 3) << 8 | self.field(0, 8)
    }

    pub(super) fn three(self) -> Three {
        Three {
            result: self.register(8),
            first: self.register(16),
            second: self.register(0),
        }
    }
}

fn computing(code: Encoding, second: Operand) -> Option<Op> {
    let (first, sets_flags, result) = (code.register(16), code.bit(20), code.optional_register(8));
    let what = match code.field(21, 4) {
        0 => And,
        1 => AndNot,
        2 if first == PC => Move,
        2 => Or,
        3 if first == PC => MoveNot,
        3 => OrNot,
        4 => Xor,
        8 => Add,
        10 => AddWithCarry,
        11 => SubtractWithCarry,
        13 => Subtract,
        14 => ReverseSubtract,
        _ => return None,
    };
    (result.is_some() || sets_flags).then_some(Op::Compute {
        what,
        sets_flags,
        result,
        first,
        second,
    })
}

pub(super) fn with_shifted_register(code: Encoding) -> Option<Op> {
    let second = shifted(code.register(0), code.field(4, 2), code.amount());
    match code.field(20, 5) {
        0b01100 if !code.bit(4) => {
            let mask = if code.bit(5) { 0xffff_0000 } else { 0xffff };
            code.of_dsp(Op::Pack {
                result: code.register(8),
                first: code.register(16),
                second,
                mask,
            })
        }
        _ => computing(code, second),
    }
}

pub(super) fn with_modified_constant(code: Encoding) -> Option<Op> {
    let (bits, byte) = (code.twelve_bits(), code.field(0, 8));
    let constant = match bits >> 8 {
        pattern @ 0..=3 => {
            Operand::Constant(byte * [1, 0x0001_0001, 0x0100_0100, 0x0101_0101][pattern as usize])
        }
        _ => Operand::Rotated((byte | 0x80).rotate_right(bits >> 7)),
    };
    computing(code, constant)
}

pub(super) fn with_plain_constant(code: Encoding) -> Option<Op> {
    let (result, source) = (code.optional_register(8)?, code.register(16));
    let (twelve, lowest, last) = (
        code.twelve_bits(),
        code.amount() as u8,
        code.field(0, 5) as u8,
    );
    let sixteen = code.field(16, 4) << 12 | twelve;
    let with = |what, constant| Op::Compute {
        what,
        sets_flags: false,
        result: Some(result),
        first: source,
        second: Operand::Constant(constant),
    };
    Some(match code.field(20, 5) {
        0b00000 if source == PC => with(Move, code.literal(twelve as i32)),
        0b01010 if source == PC => with(Move, code.literal(-(twelve as i32))),
        0b00000 => with(Add, twelve),
        0b01010 => with(Subtract, twelve),
        0b00100 => with(Move, sixteen),
        0b01100 => Op::MoveTop(result, sixteen as u16),
        0b10000 | 0b10010 | 0b11000 | 0b11010 => {
            let (is_signed, in_halves) = (!code.bit(23), code.bit(21) && lowest == 0);
            let source = if in_halves {
                Operand::Register(source)
            } else {
                shifted(source, code.field(20, 2), lowest.into())
            };
            let op = Op::Saturate {
                is_signed,
                in_halves,
                bits: last + u8::from(is_signed),
                result,
                source,
            };
            if in_halves { code.of_dsp(op)? } else { op }
        }
        0b10100 | 0b11100 if lowest + last < 32 => Op::Extract {
            is_signed: !code.bit(23),
            result,
            source,
            lowest,
            width: last + 1,
        },
        0b10110 => Op::Insert {
            result,
            source: code.optional_register(16),
            lowest,
            width: last.checked_sub(lowest)? + 1,
        },
        _ => return None,
    })
}

pub(super) fn with_registers(code: Encoding) -> Option<Op> {
    let registers @ Three {
        result,
        first,
        second,
    } = code.three();
    if code.field(12, 4) != 0xf || result == PC {
        return None;
    }
    match (code.field(20, 4), code.field(4, 4)) {
        (kind @ 0..=7, 0) => Some(Op::Compute {
            what: Move,
            sets_flags: code.bit(20),
            result: Some(result),
            first: 0,
            second: Operand::ShiftedByRegister(first, SHIFTS[kind as usize / 2], second),
        }),
        (kind @ 0..=5, 8..) => {
            let data = [
                Data::SignedHalf,
                Data::Half,
                Data::SignedByte,
                Data::Byte,
                Data::SignedByte,
                Data::Byte,
            ][kind as usize];
            let (in_halves, addend) = (matches!(kind, 2 | 3), code.optional_register(16));
            let op = Op::Extend {
                data,
                in_halves,
                result,
                source: second,
                rotation: 8 * code.field(4, 2) as u8,
                addend,
            };
            if in_halves || addend.is_some() {
                code.of_dsp(op)
            } else {
                Some(op)
            }
        }
        (8.., 0..=7) => {
            let lanes = match code.field(20, 3) {
                0 => Lanes::AddBytes,
                1 => Lanes::AddHalves,
                2 => Lanes::AddSubtract,
                4 => Lanes::SubtractBytes,
                5 => Lanes::SubtractHalves,
                6 => Lanes::SubtractAdd,
                _ => return None,
            };
            let fit =
                *[Fit::Wrapping, Fit::Saturating, Fit::Halving].get(code.field(4, 2) as usize)?;
            code.of_dsp(Op::Parallel {
                lanes,
                is_signed: !code.bit(6),
                fit,
                registers,
            })
        }
        // QADD and its kin have their operands the other way round.
        (8, 8..=11) => code.of_dsp(Op::SaturatingSum {
            subtracts: code.bit(5),
            doubles: code.bit(4),
            registers: Three {
                result,
                first: second,
                second: first,
            },
        }),
        (9, kind @ 8..=11) => {
            let kinds = [
                Unary::ReverseBytes,
                Unary::ReverseBytesInHalves,
                Unary::ReverseBits,
                Unary::ReverseSignedHalf,
            ];
            Some(Op::Unary(kinds[kind as usize - 8], result, second))
        }
        (10, 8) => code.of_dsp(Op::Select(registers)),
        (11, 8) => Some(Op::Unary(Unary::LeadingZeros, result, second)),
        _ => None,
    }
}
