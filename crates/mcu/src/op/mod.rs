//! An instruction as it is executed: decoded once, with all that its encoding and its address say.

mod float;

pub(crate) use float::{Binary, Fixed, FloatOp, FloatRegister, FloatUnary, Rounding};

/// The number of a general register.
pub(crate) type Register = u8;

pub(crate) const SP: Register = 13;
pub(crate) const LR: Register = 14;
pub(crate) const PC: Register = 15;

/// The condition that always holds.
pub(crate) const ALWAYS: u8 = 0xe;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shift {
    Left,
    Right,
    Arithmetic,
    Rotate,
    /// RRX: a rotation by one bit, through the carry flag.
    Extend,
}

/// The second operand of arithmetic or logic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Constant(u32),
    /// A constant that was encoded as rotated, and so gives the carry flag its top bit.
    Rotated(u32),
    Register(Register),
    Shifted(Register, Shift, u8),
    ShiftedByRegister(Register, Shift, Register),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    And,
    AndNot,
    Or,
    OrNot,
    Xor,
    Move,
    MoveNot,
    Add,
    AddWithCarry,
    Subtract,
    SubtractWithCarry,
    ReverseSubtract,
}

/// What a load reads, or a store writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Data {
    Byte,
    SignedByte,
    Half,
    SignedHalf,
    Word,
}

impl Data {
    pub(crate) fn bytes(self) -> u32 {
        match self {
            Self::Byte | Self::SignedByte => 1,
            Self::Half | Self::SignedHalf => 2,
            Self::Word => 4,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Offset(Register, i32),
    /// The base, the index, and how far the index is shifted left.
    Indexed(Register, Register, u8),
    /// The base is moved first, and keeps its new value.
    MovedBefore(Register, i32),
    MovedAfter(Register, i32),
    Literal(u32),
}

/// What makes a single load or store more than plain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Special {
    /// The access has the rights of unprivileged code.
    Unprivileged,
    /// The access acquires or releases, and so must be aligned.
    Ordered,
    /// An exclusive access. A store writes whether it failed to this register.
    Exclusive(Register),
}

/// A transfer of several registers, of the core or of the FPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Multiple {
    pub(crate) base: Register,
    /// The words lie below the base, and not above.
    pub(crate) descends: bool,
    pub(crate) writes_back: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unary {
    ReverseBytes,
    ReverseBytesInHalves,
    ReverseSignedHalf,
    ReverseBits,
    LeadingZeros,
}

/// Which halves of its two operands a multiply takes, and how it combines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Product {
    Unsigned,
    Signed,
    /// One half of each: the upper where this says true.
    Halves(bool, bool),
    /// The whole first operand times a half of the second, less the low 16 bits.
    WordByHalf(bool),
    /// The products of both pairs of halves.
    Dual {
        subtracts: bool,
        exchanges: bool,
    },
    /// The sum of the differences of the operands' bytes.
    Differences,
}

/// How a result in lanes is made to fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fit {
    Wrapping,
    Saturating,
    Halving,
}

/// What is done to each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lanes {
    AddBytes,
    SubtractBytes,
    AddHalves,
    SubtractHalves,
    /// With the second operand's halves exchanged, a sum above and a difference below.
    AddSubtract,
    SubtractAdd,
}

/// The three registers of most instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Three {
    pub(crate) result: Register,
    pub(crate) first: Register,
    pub(crate) second: Register,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    /// Arithmetic or logic, or a comparison if there is no result.
    Compute {
        what: Arithmetic,
        sets_flags: bool,
        result: Option<Register>,
        first: Register,
        second: Operand,
    },
    MoveTop(Register, u16),
    Unary(Unary, Register, Register),
    /// Extends a value, and adds any addend. `in_halves` makes two halfwords of two bytes.
    Extend {
        data: Data,
        in_halves: bool,
        result: Register,
        source: Register,
        rotation: u8,
        addend: Option<Register>,
    },
    Extract {
        is_signed: bool,
        result: Register,
        source: Register,
        lowest: u8,
        width: u8,
    },
    /// Inserts a bit field, or clears the field if there is no source.
    Insert {
        result: Register,
        source: Option<Register>,
        lowest: u8,
        width: u8,
    },
    Saturate {
        is_signed: bool,
        in_halves: bool,
        bits: u8,
        result: Register,
        source: Operand,
    },
    /// QADD and its kin. With `doubles`, the second operand is doubled first.
    SaturatingSum {
        subtracts: bool,
        doubles: bool,
        registers: Three,
    },
    Parallel {
        lanes: Lanes,
        is_signed: bool,
        fit: Fit,
        registers: Three,
    },
    Select(Three),
    /// The result has the bits of `first` that are in `mask`, and the others of `second`.
    Pack {
        result: Register,
        first: Register,
        second: Operand,
        mask: u32,
    },
    Multiply {
        product: Product,
        sets_flags: bool,
        subtracts: bool,
        addend: Option<Register>,
        registers: Three,
    },
    /// SMMUL and its kin, which keep the upper word.
    MultiplyHigh {
        rounds: bool,
        subtracts: bool,
        addend: Option<Register>,
        registers: Three,
    },
    /// A multiply to 64 bits, whose lower word goes to `registers.result`.
    MultiplyLong {
        product: Product,
        accumulates: bool,
        upper: Register,
        registers: Three,
    },
    /// UMAAL.
    MultiplyAddTwice {
        upper: Register,
        registers: Three,
    },
    Divide {
        is_signed: bool,
        registers: Three,
    },
    Load(Data, Register, Address),
    Store(Data, Register, Address),
    SpecialLoad(Special, Data, Register, Address),
    SpecialStore(Special, Data, Register, Address),
    LoadPair(Register, Register, Address),
    StorePair(Register, Register, Address),
    /// Loads the registers of a list, which has a bit for each register.
    LoadMultiple(Multiple, u16),
    StoreMultiple(Multiple, u16),
    ClearExclusive,
    /// A branch. Any condition is kept in the `Instruction`, as for the instructions of an IT block.
    Branch(u32),
    Call(u32),
    BranchIfZero {
        register: Register,
        is_zero: bool,
        target: u32,
    },
    /// BX, which can end a handler.
    Exchange(Register),
    CallRegister(Register),
    /// MOV or ADD into the program counter.
    JumpTo {
        register: Register,
        is_relative: bool,
    },
    TableBranch {
        data: Data,
        base: Register,
        index: Register,
    },
    /// IT, with the state that it gives the instructions after it.
    IfThen(u8),
    ReadSpecial(Register, u8),
    /// MSR, where `mask` chooses among the flags.
    WriteSpecial {
        number: u8,
        mask: u8,
        source: Register,
    },
    ChangeMasks {
        masks: bool,
        primask: bool,
        faultmask: bool,
    },
    /// TT, which tells what the MPU makes of an address.
    TestTarget {
        result: Register,
        address: Register,
        is_unprivileged: bool,
    },
    Nop,
    /// After ISB, what came before has taken effect.
    Synchronize,
    WaitForInterrupt,
    WaitForEvent,
    SendEvent,
    SupervisorCall,
    Breakpoint(u8),
    Float(FloatOp),
    /// An instruction for a coprocessor that the core lacks.
    Coprocessor,
    Undefined,
}

impl Op {
    /// Whether the instruction loads or stores.
    pub(crate) fn is_transfer(self) -> bool {
        use Op::*;
        matches!(
            self,
            Load(..)
                | Store(..)
                | SpecialLoad(..)
                | SpecialStore(..)
                | LoadPair(..)
                | StorePair(..)
                | LoadMultiple(..)
                | StoreMultiple(..)
                | Float(FloatOp::Transfer { .. } | FloatOp::TransferMultiple { .. })
        )
    }

    /// Whether the instruction can lead anywhere but to the next, or can let an exception in.
    pub(crate) fn ends_a_block(self) -> bool {
        use Op::*;
        match self {
            Load(_, register, _) => register == PC,
            LoadMultiple(_, registers) => registers >> PC != 0,
            _ => matches!(
                self,
                Branch(_)
                    | Call(_)
                    | BranchIfZero { .. }
                    | Exchange(_)
                    | CallRegister(_)
                    | JumpTo { .. }
                    | TableBranch { .. }
                    | WriteSpecial { .. }
                    | ChangeMasks { .. }
                    | Synchronize
                    | WaitForInterrupt
                    | WaitForEvent
                    | SupervisorCall
                    | Breakpoint(_)
                    | Coprocessor
                    | Undefined
            ),
        }
    }
}
