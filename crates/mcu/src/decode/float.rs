//! The instructions of the FPU.

use super::Encoding;
use super::transfers::signed;
use crate::op::{
    Address, Binary, Fixed, FloatOp, FloatRegister, FloatUnary, Multiple, Op, PC, Rounding,
};
use barebench_board::Fpu;

/// Where the four bits and the fifth of each of an instruction's registers lie.
const RESULT: [u32; 2] = [12, 22];
const FIRST: [u32; 2] = [16, 7];
const SECOND: [u32; 2] = [0, 5];

impl Encoding {
    /// The FPU register whose number lies in these bits. `None` for a register past D15.
    fn float(self, [four, fifth]: [u32; 2], is_double: bool) -> Option<FloatRegister> {
        let word = (2 * self.field(four, 4) + self.field(fifth, 1)) as u8;
        (!is_double || !self.bit(fifth)).then_some(FloatRegister { word, is_double })
    }

    /// A register of the instruction's own precision.
    fn sized(self, place: [u32; 2]) -> Option<FloatRegister> {
        self.float(place, self.bit(8))
    }

    fn binary(self, what: Binary) -> Option<FloatOp> {
        Some(FloatOp::Binary(
            what,
            [self.sized(RESULT)?, self.sized(FIRST)?, self.sized(SECOND)?],
        ))
    }

    /// Decodes an operation on one operand, given the precisions of its result and of that operand.
    fn unary(
        self,
        what: FloatUnary,
        result_is_double: bool,
        source_is_double: bool,
    ) -> Option<FloatOp> {
        Some(FloatOp::Unary(
            what,
            [
                self.float(RESULT, result_is_double)?,
                self.float(SECOND, source_is_double)?,
            ],
        ))
    }
}

pub(super) fn op(code: Encoding) -> Option<Op> {
    if code.field(24, 2) == 0b11 {
        return None;
    }
    if code.field(9, 3) != 0b101 || code.features.fpu == Fpu::None {
        return Some(Op::Coprocessor);
    }
    let computes = code.field(24, 4) == 0xe && !code.bit(4);
    if computes && code.bit(8) && code.features.fpu != Fpu::Double {
        return None;
    }
    // With one security state there is nothing for VLSTM and VLLDM to hide.
    if code.features.is_v8 && code.bits & 0xffe0_ffff == 0xec20_0a00 {
        return Some(Op::Nop);
    }
    let op = match code.bits >> 24 {
        0xec | 0xed => transfer(code),
        0xee if computes => arithmetic(code),
        0xee => move_of_a_word(code),
        0xfe if computes && code.features.has_fpv5 => of_fpv5(code),
        _ => None,
    };
    op.map(Op::Float)
}

fn transfer(code: Encoding) -> Option<FloatOp> {
    let (base, loads, count) = (code.register(16), code.bit(20), code.field(0, 8));
    let (is_before, adds, writes_back) = (code.bit(24), code.bit(23), code.bit(21));
    match (is_before, adds, writes_back) {
        (false, false, false) if code.bit(22) && code.bits & 0xd0 == 0x10 => {
            let word = Some(code.sized(SECOND)?.word).filter(|&word| word < 31)?;
            Some(FloatOp::Move {
                to_core: loads,
                word,
                first: code.optional_register(12)?,
                second: Some(code.optional_register(16)?),
            })
        }
        (true, _, false) => {
            let offset = signed(4 * count, adds);
            let address = if base == PC {
                Address::Literal(code.literal(offset))
            } else {
                Address::Offset(base, offset)
            };
            Some(FloatOp::Transfer {
                loads,
                register: code.sized(RESULT)?,
                address,
            })
        }
        (false, true, _) | (true, false, true) => {
            let first_word = code.sized(RESULT)?.word;
            let multiple = Multiple {
                base: code.optional_register(16)?,
                descends: is_before,
                writes_back,
            };
            let fits =
                count > 0 && u32::from(first_word) + count <= 32 && !(code.bit(8) && code.bit(0));
            fits.then_some(FloatOp::TransferMultiple {
                loads,
                multiple,
                first_word,
                words: count as u8,
            })
        }
        _ => None,
    }
}

fn move_of_a_word(code: Encoding) -> Option<FloatOp> {
    let to_core = code.bit(20);
    let of_word = |word| {
        Some(FloatOp::Move {
            to_core,
            word,
            first: code.optional_register(12)?,
            second: None,
        })
    };
    match (code.field(21, 3), code.bit(8)) {
        (0, false) => of_word(code.sized(FIRST)?.word),
        (half @ (0 | 1), true) if code.field(5, 2) == 0 => {
            of_word(code.sized(FIRST)?.word + half as u8)
        }
        (7, false) if code.field(16, 4) == 1 && to_core => {
            Some(FloatOp::ReadStatus(code.register(12)))
        }
        (7, false) if code.field(16, 4) == 1 => Some(FloatOp::WriteStatus(code.register(12))),
        _ => None,
    }
}

fn arithmetic(code: Encoding) -> Option<FloatOp> {
    let other = code.bit(6);
    let adding = |is_fused, negates_addend: bool| {
        code.binary(Binary::MultiplyAdd {
            is_fused,
            negates_product: other,
            negates_addend,
        })
    };
    match code.field(23, 1) << 2 | code.field(20, 2) {
        0 => adding(false, false),
        1 => adding(false, true),
        2 => code.binary(if other {
            Binary::NegatedMultiply
        } else {
            Binary::Multiply
        }),
        3 => code.binary(if other { Binary::Subtract } else { Binary::Add }),
        4 if !other => code.binary(Binary::Divide),
        5 => adding(true, true),
        6 => adding(true, false),
        7 if other => with_one_operand(code),
        7 => Some(FloatOp::Constant(
            code.sized(RESULT)?,
            (code.field(16, 4) << 4 | code.field(0, 4)) as u8,
        )),
        _ => None,
    }
}

fn integer(is_signed: bool) -> Fixed {
    Fixed {
        is_signed,
        bits: 32,
        fraction_bits: 0,
    }
}

fn with_one_operand(code: Encoding) -> Option<FloatOp> {
    let (is_double, other, features) = (code.bit(8), code.bit(7), code.features);
    let plain = |what| code.unary(what, is_double, is_double);
    let toward_zero = other.then_some(Rounding::TowardZero);
    match code.field(16, 4) {
        0 => plain(if other {
            FloatUnary::Absolute
        } else {
            FloatUnary::Move
        }),
        1 => plain(if other {
            FloatUnary::Root
        } else {
            FloatUnary::Negate
        }),
        2 => code.unary(FloatUnary::FromHalf(other), is_double, false),
        3 => code.unary(FloatUnary::ToHalf(other), false, is_double),
        4 => Some(FloatOp::Compare {
            first: code.sized(RESULT)?,
            second: Some(code.sized(SECOND)?),
            signals_quiet_nan: other,
        }),
        5 => Some(FloatOp::Compare {
            first: code.sized(RESULT)?,
            second: None,
            signals_quiet_nan: other,
        }),
        6 if features.has_fpv5 => plain(FloatUnary::Round {
            rounding: toward_zero,
            signals_inexact: false,
        }),
        7 if other && features.fpu == Fpu::Double => {
            code.unary(FloatUnary::Convert, !is_double, is_double)
        }
        7 if !other && features.has_fpv5 => plain(FloatUnary::Round {
            rounding: None,
            signals_inexact: true,
        }),
        8 => code.unary(FloatUnary::FromFixed(integer(other)), is_double, false),
        12 | 13 => code.unary(
            FloatUnary::ToFixed(integer(code.bit(16)), toward_zero),
            false,
            is_double,
        ),
        10 | 11 | 14 | 15 => {
            let bits: u8 = if other { 32 } else { 16 };
            let fraction_bits =
                bits.checked_sub((code.field(0, 4) << 1 | code.field(5, 1)) as u8)?;
            let fixed = Fixed {
                is_signed: !code.bit(16),
                bits,
                fraction_bits,
            };
            let what = if code.bit(18) {
                FloatUnary::ToFixed(fixed, Some(Rounding::TowardZero))
            } else {
                FloatUnary::FromFixed(fixed)
            };
            Some(FloatOp::Unary(what, [code.sized(RESULT)?; 2]))
        }
        _ => None,
    }
}

fn of_fpv5(code: Encoding) -> Option<FloatOp> {
    /// EQ, VS, GE and GT.
    const CONDITIONS: [u8; 4] = [0, 6, 10, 12];
    let is_double = code.bit(8);
    let rounding = Some(
        [
            Rounding::NearestAway,
            Rounding::NearestEven,
            Rounding::Up,
            Rounding::Down,
        ][code.field(16, 2) as usize],
    );
    match (code.bit(23), code.field(20, 2), code.bit(6)) {
        (false, condition, false) => code.binary(Binary::Select(CONDITIONS[condition as usize])),
        (true, 0, is_lesser) => code.binary(if is_lesser {
            Binary::Lesser
        } else {
            Binary::Greater
        }),
        (true, 3, true) if code.field(18, 2) == 2 && !code.bit(7) => code.unary(
            FloatUnary::Round {
                rounding,
                signals_inexact: false,
            },
            is_double,
            is_double,
        ),
        (true, 3, true) if code.field(18, 2) == 3 => code.unary(
            FloatUnary::ToFixed(integer(code.bit(7)), rounding),
            false,
            is_double,
        ),
        _ => None,
    }
}
