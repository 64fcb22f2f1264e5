//! An instruction as the pipeline sees it: its kind of work, and when it needs each register.

use std::ops::Deref;

/// A set of registers, one bit each: the general ones, each half of the vector ones, and the flags.
pub type Registers = u128;

/// How many registers a set can hold.
pub(super) const REGISTER_COUNT: usize = 98;

/// The lower half of every vector register.
pub const LOWER_HALVES: Registers = 0x5555_5555_5555_5555 << 32;
/// The upper half of every vector register.
pub const UPPER_HALVES: Registers = LOWER_HALVES << 1;
/// Every vector register.
pub const VECTORS: Registers = LOWER_HALVES | UPPER_HALVES;
/// The condition flags.
pub const FLAGS: Registers = 1 << 96;
/// The flags that AArch32's comparisons of floating-point numbers set.
pub const FLOAT_FLAGS: Registers = 1 << 97;

/// A general register. In A64, number 31 is the stack pointer.
pub const fn general(number: u32) -> Registers {
    1 << (number % 32)
}

/// Both halves of a vector register: one of the 128 bits of A64, or of the 64 bits of AArch32.
pub const fn vector(number: u32) -> Registers {
    0b11 << (32 + 2 * (number % 32))
}

/// The numbers of the registers in a set.
pub(super) fn each(mut registers: Registers) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (registers != 0).then(|| registers.trailing_zeros() as usize)?;
        registers &= registers - 1;
        Some(lowest)
    })
}

/// The instructions that a core times alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the plain ones are what their names say")]
pub enum Class {
    /// Arithmetic, logic, comparisons and selections.
    Alu,
    /// A move of a constant or a register.
    Move,
    /// A shift or a rotation by a constant.
    Shift,
    ShiftByRegister,
    /// The extension of a byte or a halfword.
    Extend,
    /// Bit fields, reversals, saturation and CRC-32.
    Bits,
    Multiply,
    /// The upper half of a product of 128 bits.
    MultiplyHigh,
    Divide,
    Load,
    Store,
    /// Does nothing but what [`Op::branch`] says.
    Branch,
    /// A NOP or a hint, which has no result.
    Nop,
    /// A hint that uses the unit for loads.
    Prefetch,
    /// MRS and MSR.
    SystemRegister,
    /// DMB and DSB.
    Barrier,
    /// Writes the line at an address back to memory.
    CleanLine,
    /// Writes the line at an address back to memory, and removes it from the caches.
    EvictLine,
    /// Fills the line at an address with zeros.
    ZeroLine,
    /// Empties the cache for code.
    EvictCode,
    /// Removes one page from the TLBs.
    ForgetPage,
    /// Removes all pages from the TLBs, or all of one address space.
    ForgetPages,
    /// Any other upkeep of a cache, and a translation of an address.
    Upkeep,
    /// ISB and what raises or ends an exception, after which the next instruction is fetched anew.
    Flush,
    /// WFI and WFE.
    Sleep,
    /// AND, OR and their like, and a move of a whole vector.
    VectorLogic,
    /// Sums, shifts, comparisons and permutations.
    VectorPlain,
    /// Vector work with one step more than a plain sum: it widens, saturates, rounds or accumulates.
    VectorOneStepMore,
    /// Vector work with two steps more than a plain sum, and the greatest or least of all lanes.
    VectorTwoStepsMore,
    /// Vector work that passes through the unit twice, such as UABA.
    VectorTwice,
    /// A permutation that writes both of its operands, as AArch32's VZIP does.
    VectorExchange,
    VectorMultiply,
    /// TBL and TBX.
    Table,
    /// A move from a vector register to a general one.
    ToGeneral,
    /// A move from a general register to a vector one.
    FromGeneral,
    /// Sums, conversions and rounding.
    Float,
    FloatMultiply,
    FloatCompare,
    /// A product and a sum, fused or not.
    FloatMultiplyAdd,
    FloatDivide,
    FloatRoot,
    /// AESE and AESD.
    AesRound,
    /// AESMC and AESIMC.
    AesMix,
    /// The message schedule of SHA-1 or SHA-256, and SHA1H.
    ShaSchedule,
    ShaRounds,
    #[default]
    Unknown,
}

/// Where an instruction may go on, if not with the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branch {
    /// A jump to an address that the instruction gives.
    Jump,
    /// A call of an address that the instruction gives.
    Call,
    /// A jump to an address from a register or from memory.
    IndirectJump,
    /// A call of an address from a register or from memory.
    IndirectCall,
    /// A jump to the latest return address.
    Return,
}

/// How much of the vector unit's registers an instruction works on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Width {
    /// One number.
    #[default]
    Scalar,
    /// Vectors of 64 bits.
    Half,
    /// A result of 128 bits from vectors of 64.
    Widening,
    /// A result of 64 bits from vectors of 128.
    Narrowing,
    /// Vectors of 128 bits.
    Whole,
}

/// What the model needs of an instruction, worked out once however often it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Op {
    /// What goes into an address, the shifter or the multiplier.
    pub early: Registers,
    /// The operands that are in no other set.
    pub reads: Registers,
    /// What a product or a difference is added to.
    pub addend: Registers,
    /// The data of a store, and what decides a branch.
    pub late: Registers,
    /// The results, without `base`.
    pub writes: Registers,
    /// The base register, if it is written back.
    pub base: Registers,
    /// The instruction's kind of work.
    pub class: Class,
    /// Where the instruction leads, if it can change the flow.
    pub branch: Option<Branch>,
    /// The instruction does nothing unless its condition holds.
    pub is_conditional: bool,
    /// The width of the instruction's vectors.
    pub width: Width,
    /// The instruction's numbers have 64 bits, or it moves more than one word to or from memory.
    pub is_double: bool,
    /// The instruction works out a product of 32 bits or more for each lane, whatever it keeps of that.
    pub has_long_products: bool,
    /// The operands have a sign. Only a division's time depends on that.
    pub is_signed: bool,
    /// The instruction loads its registers one after the other, so the first are there sooner.
    pub loads_in_turn: bool,
    /// The cycles beyond those of the instruction's class, as for each further register of a table.
    pub more_cycles: u8,
    /// The bytes of its encoding.
    pub bytes: u8,
}

impl Op {
    /// Whether it needs its operands' values for its time or its effect, which no access shows.
    pub fn needs_operands(&self) -> bool {
        matches!(
            self.class,
            Class::Divide | Class::CleanLine | Class::EvictLine | Class::ZeroLine
        )
    }

    /// Whether it reads or writes a vector register.
    pub(super) fn uses_vectors(&self) -> bool {
        (self.early | self.reads | self.addend | self.late | self.writes) & VECTORS != 0
    }
}

/// Some instructions in a row, of which there is at least one, and only the last may branch.
#[derive(Debug)]
pub struct Ops {
    pub(super) list: Box<[Op]>,
    pub(super) bytes: u64,
    /// One of the instructions empties a cache or a TLB.
    pub(super) empties: bool,
}

impl FromIterator<Op> for Ops {
    fn from_iter<I: IntoIterator<Item = Op>>(ops: I) -> Self {
        let list: Box<[Op]> = ops.into_iter().collect();
        Self {
            bytes: list.iter().map(|op| u64::from(op.bytes)).sum(),
            empties: list.iter().any(|op| {
                matches!(
                    op.class,
                    Class::EvictCode | Class::ForgetPage | Class::ForgetPages
                )
            }),
            list,
        }
    }
}

impl Deref for Ops {
    type Target = [Op];

    #[inline]
    fn deref(&self) -> &[Op] {
        &self.list
    }
}
