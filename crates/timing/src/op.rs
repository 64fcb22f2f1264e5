//! An instruction as a pipeline sees it: which unit runs it, and which registers it waits for.

/// A set of registers, one bit each: `r0` to `r15`, or `s0` to `s31`.
pub type Registers = u32;

/// The stack pointer.
pub const SP: Registers = 1 << 13;
/// The link register.
pub const LR: Registers = 1 << 14;
/// The program counter.
pub const PC: Registers = 1 << 15;

/// The numbers of the registers in a set.
#[inline]
pub(crate) fn each(mut registers: Registers) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (registers != 0).then(|| registers.trailing_zeros() as usize)?;
        registers &= registers - 1;
        Some(lowest)
    })
}

/// The unit that runs an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the plain ones are what their names say")]
pub enum Class {
    /// ADD, SUB, MOV and their like, which need no more than an adder.
    Add,
    /// A shift or a rotation of its own.
    Shift,
    /// The rest of plain data processing, and comparisons.
    Logic,
    /// Bit fields, extensions, reversals and CLZ.
    Bits,
    /// Saturating, packing, SIMD and extend-and-add instructions.
    Dsp,
    Multiply,
    /// A multiply with a 32-bit addend.
    MultiplyAccumulate,
    /// A multiply with a 64-bit result.
    LongMultiply,
    Divide,
    Load,
    Store,
    /// LDM, POP, LDRD, and loads of more than one word into the FPU.
    LoadMultiple,
    StoreMultiple,
    /// B and BL.
    Branch,
    /// CBZ and CBNZ.
    CompareBranch,
    /// BX, BLX, and MOV or ADD to the PC.
    RegisterBranch,
    /// TBB and TBH.
    TableBranch,
    IfThen,
    Nop,
    /// MRS and MSR.
    Special,
    /// CPSID and CPSIE.
    Mask,
    /// DMB and DSB.
    Barrier,
    /// ISB, which fetches what follows it anew.
    Flush,
    /// WFI and WFE.
    Sleep,
    /// SVC, BKPT and UDF. The exception that follows has its own cost.
    Trap,
    /// A move to, from or within the FPU, and what only changes a sign.
    FloatMove,
    /// VCMP, which sets the FPU's own flags.
    FloatCompare,
    /// VSEL, which reads the core's flags.
    FloatSelect,
    /// Addition, subtraction, conversion and rounding.
    FloatAdd,
    FloatMultiply,
    /// VMLA and its like, which round twice.
    FloatAccumulate,
    /// VFMA and its like.
    FloatFused,
    FloatDivide,
    FloatRoot,
    #[default]
    Unknown,
}

/// What a model needs of an instruction, worked out once however often it runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Op {
    /// The instruction's address.
    pub address: u64,
    /// Where B or BL leads.
    pub target: u64,
    /// The operands that are in neither `early` nor `late`.
    pub reads: Registers,
    /// What goes into an address, or through the shifter before the operation itself.
    pub early: Registers,
    /// An addend, or the data of a store.
    pub late: Registers,
    /// The results, without `base`.
    pub writes: Registers,
    /// The result that comes last.
    pub last_write: Registers,
    /// The base register, if it is written back.
    pub base: Registers,
    /// The FPU's operands that are not in `float_late`.
    pub float_reads: Registers,
    /// The FPU's addend, or the data of its store.
    pub float_late: Registers,
    /// The FPU's results.
    pub float_writes: Registers,
    /// The unit that runs the instruction.
    pub class: Class,
    /// The instruction's length in bytes.
    pub size: u8,
    /// The words that a transfer moves, or the instructions that an IT covers.
    pub count: u8,
    /// The bytes of each access.
    pub width: u8,
    /// The address of the transfer has a register for an offset.
    pub indexed: bool,
    /// The last operand is a shifted register, or a constant that is encoded as shifted.
    pub shifted: bool,
    /// The instruction sets the flags, at least where it is outside an IT block.
    pub sets_flags: bool,
    /// A branch with a condition of its own.
    pub conditional: bool,
    /// The operands are signed numbers.
    pub signed: bool,
    /// The instruction is MLS.
    pub subtracts: bool,
    /// The instruction works on double precision.
    pub double: bool,
}

impl Op {
    #[inline]
    pub(crate) fn end(&self) -> u64 {
        self.address.wrapping_add(self.size.into())
    }

    #[inline]
    pub(crate) fn is_narrow(&self) -> bool {
        self.size == 2
    }

    #[inline]
    pub(crate) fn is_branch(&self) -> bool {
        self.writes & PC != 0
    }

    /// Whether it loads or stores.
    #[inline]
    pub fn is_transfer(&self) -> bool {
        use Class::*;
        matches!(self.class, Load | Store | LoadMultiple | StoreMultiple)
    }

    /// Whether it reads or writes a register of the FPU.
    #[inline]
    pub fn uses_fpu(&self) -> bool {
        self.float_reads | self.float_late | self.float_writes != 0
    }
}
