//! The FPU's instructions, decoded.

use super::{Address, Multiple, Register};

/// A register of the FPU, by the number of its first word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FloatRegister {
    pub(crate) word: u8,
    pub(crate) is_double: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
    NearestAway,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    NegatedMultiply,
    Divide,
    Greater,
    Lesser,
    /// Gives the first operand if this condition holds, and else the second.
    Select(u8),
    MultiplyAdd {
        is_fused: bool,
        negates_product: bool,
        negates_addend: bool,
    },
}

/// An integer, or a number with so many bits after its point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fixed {
    pub(crate) is_signed: bool,
    pub(crate) bits: u8,
    pub(crate) fraction_bits: u8,
}

/// An operation of the FPU on one operand. Where a rounding is `None`, FPSCR gives the rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FloatUnary {
    Move,
    Absolute,
    Negate,
    Root,
    /// Converts between single and double precision.
    Convert,
    /// Widens a number of half precision, which is in the upper half of its register if this is true.
    FromHalf(bool),
    ToHalf(bool),
    ToFixed(Fixed, Option<Rounding>),
    FromFixed(Fixed),
    Round {
        rounding: Option<Rounding>,
        signals_inexact: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FloatOp {
    /// An operation on two operands. The registers are the result, then the operands.
    Binary(Binary, [FloatRegister; 3]),
    Unary(FloatUnary, [FloatRegister; 2]),
    /// Loads the constant that these eight bits encode.
    Constant(FloatRegister, u8),
    /// A comparison, with zero if there is no second operand.
    Compare {
        first: FloatRegister,
        second: Option<FloatRegister>,
        signals_quiet_nan: bool,
    },
    /// A move between one or two general registers and as many words of the FPU.
    Move {
        to_core: bool,
        word: u8,
        first: Register,
        second: Option<Register>,
    },
    /// Reads FPSCR into a register, or into the core's flags if the register is the program counter.
    ReadStatus(Register),
    WriteStatus(Register),
    Transfer {
        loads: bool,
        register: FloatRegister,
        address: Address,
    },
    TransferMultiple {
        loads: bool,
        multiple: Multiple,
        first_word: u8,
        words: u8,
    },
}
