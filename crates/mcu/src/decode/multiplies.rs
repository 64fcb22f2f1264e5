//! The wide multiplies and the divisions.

use super::Encoding;
use crate::op::{Op, Product, Three};

/// Decodes the multiplies whose result is one word.
pub(super) fn short(code: Encoding) -> Option<Op> {
    let (registers, addend) = (code.three(), code.optional_register(12));
    code.optional_register(8)?;
    let multiply = |product, subtracts| Op::Multiply {
        product,
        sets_flags: false,
        subtracts,
        addend,
        registers,
    };
    match (code.field(20, 3), code.field(4, 4)) {
        (0, 0 | 1) => Some(multiply(Product::Unsigned, code.bit(4))),
        (1, 0..=3) => code.of_dsp(multiply(Product::Halves(code.bit(5), code.bit(4)), false)),
        (kind @ (2 | 4), 0 | 1) => code.of_dsp(multiply(
            Product::Dual {
                subtracts: kind == 4,
                exchanges: code.bit(4),
            },
            false,
        )),
        (3, 0 | 1) => code.of_dsp(multiply(Product::WordByHalf(code.bit(4)), false)),
        (kind @ (5 | 6), 0 | 1) => code.of_dsp(Op::MultiplyHigh {
            rounds: code.bit(4),
            subtracts: kind == 6,
            addend,
            registers,
        }),
        (7, 0) => code.of_dsp(multiply(Product::Differences, false)),
        _ => None,
    }
}

pub(super) fn long(code: Encoding) -> Option<Op> {
    let upper = code.optional_register(8)?;
    let registers = || {
        Some(Three {
            result: code.optional_register(12)?,
            ..code.three()
        })
    };
    let multiply = |product| {
        Some(Op::MultiplyLong {
            product,
            accumulates: code.bit(22),
            upper,
            registers: registers()?,
        })
    };
    match (code.field(20, 3), code.field(4, 4)) {
        (0 | 4, 0) => multiply(Product::Signed),
        (2 | 6, 0) => multiply(Product::Unsigned),
        (kind @ (1 | 3), 15) => Some(Op::Divide {
            is_signed: kind == 1,
            registers: code.three(),
        }),
        (4, 8..=11) => code.of_dsp(multiply(Product::Halves(code.bit(5), code.bit(4)))?),
        (kind @ (4 | 5), 12 | 13) => code.of_dsp(multiply(Product::Dual {
            subtracts: kind == 5,
            exchanges: code.bit(4),
        })?),
        (6, 6) => code.of_dsp(Op::MultiplyAddTwice {
            upper,
            registers: registers()?,
        }),
        _ => None,
    }
}
