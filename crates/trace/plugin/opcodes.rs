//! The few things that the plugin must tell from an instruction's bytes, to choose its callbacks.
//! The host does all real decoding.

use super::settings::Family;

/// An instruction, as a number where its encoding has words.
#[derive(Clone, Copy)]
pub(crate) enum Opcode<'a> {
    Thumb16(u16),
    /// The first halfword is in the high bits.
    Thumb32(u32),
    Arm(u32),
    Aarch64(u32),
    Riscv16(u16),
    Riscv32(u32),
    X86_64(&'a [u8]),
    S390x(&'a [u8]),
}

/// What an instruction says of where exceptions are to be handled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VectorBase {
    /// The base is in the general register with this number.
    InRegister(usize),
    /// The base for RISC-V's supervisor mode is in the general register with this number.
    ForSupervisor(usize),
    /// The base is in the memory that the instruction reads.
    InMemory,
}

impl<'a> Opcode<'a> {
    pub(crate) fn new(family: Family, is_thumb: bool, bytes: &'a [u8]) -> Self {
        let word = bytes
            .iter()
            .rev()
            .fold(0, |word: u32, &byte| word << 8 | u32::from(byte));
        match (family, bytes.len()) {
            (Family::X86_64, _) => Self::X86_64(bytes),
            (Family::S390x, _) => Self::S390x(bytes),
            (Family::Riscv32 | Family::Riscv64, 2) => Self::Riscv16(word as u16),
            (Family::Riscv32 | Family::Riscv64, _) => Self::Riscv32(word),
            (Family::Aarch64, _) => Self::Aarch64(word),
            (_, 2) => Self::Thumb16(word as u16),
            _ if is_thumb => Self::Thumb32(word.rotate_left(16)),
            _ => Self::Arm(word),
        }
    }

    /// False only for arithmetic, at which QEMU cannot leave a block half way. An instruction that
    /// is undefined or forbidden is the last of its block in any case.
    pub(crate) fn may_leave_its_block(self) -> bool {
        let is_arithmetic = match self {
            Self::Thumb16(half) => matches!(half >> 8, ..0x48 | 0xa0..=0xb0 | 0xb2 | 0xba | 0xbf),
            Self::Thumb32(word) => match word >> 24 {
                0xea | 0xeb | 0xfa => true,
                0xf0..=0xf7 => word & 0x8000 == 0,
                // A division by zero can be made to trap.
                0xfb => word & 0x00d0_0000 != 0x0090_0000,
                0xee => word >> 9 & 7 == 0b101,
                _ => false,
            },
            Self::Arm(word) => {
                let is_data_processing = word >> 26 & 3 == 0 && word >> 28 != 0xf;
                let is_transfer =
                    word >> 25 & 1 == 0 && word & 0x90 == 0x90 && word & 0x0100_0060 != 0;
                let is_control =
                    word & 0x0190_0000 == 0x0100_0000 && word & 0x0220_0000 != 0x0200_0000;
                is_data_processing && !is_transfer && !is_control
            }
            Self::Aarch64(word) => matches!(
                word >> 25 & 0xf,
                0b1000 | 0b1001 | 0b0101 | 0b1101 | 0b0111 | 0b1111
            ),
            Self::Riscv16(half) => match (half & 3, half >> 13) {
                (1, _) | (0 | 2, 0) => true,
                (quadrant, function) => (quadrant, function) == (2, 4),
            },
            Self::Riscv32(word) => matches!(word & 0x7f, 0x13 | 0x17 | 0x1b | 0x33 | 0x37 | 0x3b),
            Self::X86_64(_) | Self::S390x(_) => false,
        };
        !is_arithmetic
    }

    /// Whether the instruction returns from an exception, or gives the stack pointer a value that comes
    /// neither from the stack pointer nor from the frame pointer.
    pub(crate) fn may_change_stacks(self) -> bool {
        match self {
            // MOV SP, from any register but R7.
            Self::Thumb16(half) => half & 0xff87 == 0x4685 && half >> 3 & 0xf != 7,
            Self::Thumb32(word) => {
                let loads_sp = word & 0xff70_f000 == 0xf850_d000;
                let moves_to_sp = word & 0xffef_ff00 == 0xea4f_0d00;
                let sets_msp_psp_or_control =
                    word & 0xfff0_f000 == 0xf380_8000 && matches!(word & 0xff, 8 | 9 | 20);
                let returns = word & 0xffff_ff00 == 0xf3de_8f00
                    || matches!(word & 0xffd0_ffff, 0xe810_c000 | 0xe990_c000);
                loads_sp || moves_to_sp || sets_msp_psp_or_control || returns
            }
            Self::Arm(word) => {
                let (base, result) = (word >> 16 & 0xf, word >> 12 & 0xf);
                let moves_to_sp = word & 0x0fef_fff0 == 0x01a0_d000 && word & 0xf != 11;
                let loads_sp = word & 0x0c10_0000 == 0x0410_0000 && result == 13;
                let is_load_multiple = word & 0x0e10_0000 == 0x0810_0000;
                let lists_sp = is_load_multiple && word & 1 << 13 != 0 && base != 11;
                let returns = (is_load_multiple
                    && (word & 0x0040_8000 == 0x0040_8000 || word >> 28 == 0xf))
                    || (word & 0x0c10_0000 == 0x0010_0000 && result == 15)
                    || word & 0x0fff_ffff == 0x0160_006e;
                moves_to_sp || loads_sp || lists_sp || returns
            }
            Self::Aarch64(word) => {
                let moves_to_sp =
                    word & 0xbf80_001f == 0x9100_001f && !matches!(word >> 5 & 31, 29 | 31);
                moves_to_sp || word & 0xffff_f3e0 == 0xd69f_03e0
            }
            Self::Riscv16(half) => {
                let writes_sp = half & 3 == 2 && half >> 7 & 31 == 2;
                let moves = half >> 12 == 8 && !matches!(half >> 2 & 31, 0 | 8);
                writes_sp && (moves || matches!(half >> 13, 2 | 3))
            }
            Self::Riscv32(word) => {
                let from_elsewhere = match word & 0x7f {
                    0x03 | 0x17 | 0x37 | 0x73 => true,
                    0x13 | 0x33 => !matches!(word >> 15 & 31, 2 | 8),
                    _ => false,
                };
                (word >> 7 & 31 == 2 && from_elsewhere) || matches!(word, 0x1020_0073 | 0x3020_0073)
            }
            Self::X86_64(bytes) => match *bytes {
                // IRETQ, XCHG with RAX, SYSRETQ, POP RSP, and MOV RSP with a constant.
                [0x48, 0xcf | 0x94]
                | [0x48, 0x0f, 0x07]
                | [0x5c]
                | [0x48, 0xbc, ..]
                | [0x48, 0xc7, 0xc4, ..]
                | [0xbc, ..] => true,
                // MOV RSP from RBP, which ends a function.
                [0x48, 0x89, 0xec] => false,
                [0x48 | 0x4c, 0x87 | 0x89, operands, ..] if operands & 0xc7 == 0xc4 => true,
                [0x48 | 0x49, 0x87 | 0x8b, operands, ..] | [0x65, 0x48, 0x8b, operands, ..] => {
                    operands >> 3 & 7 == 4
                }
                [0x48, 0x8d, 0x25, ..] => true,
                // In 32-bit code: IRET, and MOV ESP from EBP, from another register or from memory.
                [0xcf] => true,
                [0x89, 0xec] | [0x8b, 0xe5] => false,
                [0x89, operands] => operands & 0xc7 == 0xc4,
                [0x8b, operands, ..] => operands >> 3 & 7 == 4,
                _ => false,
            },
            Self::S390x(bytes) => match *bytes {
                // LMG up to R15, from another base than R15 and R11.
                [0xeb, range, base, _, _, 0x04] => {
                    range & 0xf == 15 && !matches!(base >> 4, 11 | 15)
                }
                // LGR, LG, LARL and LGFI into R15, and LPSWE.
                [0xb9, 0x04, _, registers] => registers >> 4 == 15 && registers & 0xf != 11,
                [0xe3, first, _, _, _, 0x04] => first >> 4 == 15,
                [0xc0, 0xf0 | 0xf1, ..] | [0xb2, 0xb2, ..] => true,
                _ => false,
            },
        }
    }

    /// Where the new base of the vectors is, if the instruction sets one.
    pub(crate) fn vector_base(self) -> Option<VectorBase> {
        let register = |bits: u32| bits as usize;
        match self {
            // MCR to VBAR, MVBAR or HVBAR.
            Self::Arm(word) | Self::Thumb32(word) if word & 0x0f7f_0fdf == 0x0e0c_0f10 => {
                Some(VectorBase::InRegister(register(word >> 12 & 0xf)))
            }
            // MSR to the VBAR of any level.
            Self::Aarch64(word) if word & 0xfff8_ffe0 == 0xd518_c000 => {
                Some(VectorBase::InRegister(register(word & 31)))
            }
            // CSRRW of MTVEC or STVEC.
            Self::Riscv32(word) => match word & 0xfff0_707f {
                0x3050_1073 => Some(VectorBase::InRegister(register(word >> 15 & 31))),
                0x1050_1073 => Some(VectorBase::ForSupervisor(register(word >> 15 & 31))),
                _ => None,
            },
            // LIDT.
            Self::X86_64(&[0x0f, 0x01, operand, ..] | &[0x40..=0x4f, 0x0f, 0x01, operand, ..]) => {
                (operand >> 3 & 7 == 3 && operand < 0xc0).then_some(VectorBase::InMemory)
            }
            _ => None,
        }
    }

    /// Whether it is WFI or HLT. QEMU's own callback for an idle core is not made while it counts
    /// instructions.
    pub(crate) fn sleeps(self) -> bool {
        matches!(
            self,
            Self::Thumb16(0xbf30)
                | Self::Thumb32(0xf3af_8003)
                | Self::Arm(0xe320_f003)
                | Self::Aarch64(0xd503_207f)
                | Self::Riscv32(0x1050_0073)
                | Self::X86_64([0xf4])
        )
    }

    /// Whether it calls a more privileged level.
    pub(crate) fn is_system_call(self) -> bool {
        match self {
            Self::Thumb16(half) => half >> 8 == 0xdf,
            Self::Arm(word) => word >> 24 & 0xf == 0xf,
            Self::Aarch64(word) => word & 0xffe0_001c == 0xd400_0000,
            _ => matches!(
                self,
                Self::Riscv32(0x73)
                    | Self::X86_64([0xcd, _] | [0x0f, 0x05 | 0x34])
                    | Self::S390x([0x0a, _])
            ),
        }
    }

    pub(crate) fn jumps_to_itself(self) -> bool {
        matches!(
            self,
            Self::Thumb16(0xe7fe)
                | Self::Arm(0xeaff_fffe)
                | Self::Aarch64(0x1400_0000)
                | Self::Riscv16(0xa001)
                | Self::Riscv32(0x6f)
                | Self::X86_64([0xeb, 0xfe])
                | Self::S390x([0xa7, 0xf4, 0, 0])
        )
    }

    /// The number of its base register, if it is a load or a store of one of Arm's larger cores.
    pub(crate) fn base_register(self) -> Option<usize> {
        match self {
            Self::Aarch64(word) if word >> 25 & 0b0101 == 0b0100 && word >> 27 & 0b111 != 0b011 => {
                Some((word >> 5 & 31) as usize)
            }
            Self::Arm(word) if matches!(word >> 25 & 7, 2..=4) => Some((word >> 16 & 0xf) as usize),
            _ => None,
        }
    }

    /// Whether it is one of RISC-V's plain jumps, of which a table of vectors is made.
    pub(crate) fn is_riscv_jump(self) -> bool {
        match self {
            Self::Riscv16(half) => half & 0xe003 == 0xa001,
            Self::Riscv32(word) => word & 0xfff == 0x06f,
            _ => false,
        }
    }
}
