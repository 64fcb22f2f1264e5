//! The one instruction decoder, for profiles, timing models, the leak check and `code-bytes`.
//!
//! Capstone does the decoding. What it says is read from its text, which is the part of it that is
//! the same on every architecture, and that is right where its tables of operands are not.

mod a32;
mod a64;
mod addressing;
mod cortex_a;
mod engine;
mod kinds;
mod links;
mod machine;
mod references;
mod registers;
mod thumb;
mod variable;

use object::Architecture;
use std::fmt;

pub(crate) use cortex_a::cortex_a_ops;
pub(crate) use links::link_set_by;
pub(crate) use machine::writes_riscv_counter;
pub use references::References;
pub use registers::NamedRegister;
pub(crate) use thumb::thumb_op;
pub(crate) use variable::OperandSource;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Isa {
    /// 32-bit Arm's fixed-width encoding.
    Arm,
    /// Thumb and Thumb-2, as on Cortex-M.
    Thumb,
    /// 64-bit Arm.
    Aarch64,
    /// x86 in protected mode, in which a Multiboot kernel starts.
    X86_32,
    /// x86-64.
    X86_64,
    /// IBM Z.
    S390x,
    /// 32-bit RISC-V, with compressed instructions.
    Riscv32,
    /// 64-bit RISC-V, with compressed instructions.
    Riscv64,
}

/// What an instruction does when its condition, if it has one, holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    /// A move of a block of memory, which some versions of QEMU make without telling a plugin.
    Bulk,
    Jump,
    Call,
    Return,
    /// A return from an exception. A Cortex-M has no such instruction, and uses a plain return.
    ExceptionReturn,
    /// An instruction that raises an exception on purpose, which QEMU may handle itself.
    Trap,
    /// An instruction that the decoder does not know.
    Unknown,
}

impl Kind {
    pub(crate) fn is_branch(self) -> bool {
        matches!(
            self,
            Self::Jump | Self::Call | Self::Return | Self::ExceptionReturn
        )
    }
}

/// One instruction. It displays as its disassembly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub(crate) isa: Isa,
    pub(crate) address: u64,
    pub(crate) size: u8,
    /// The mnemonic without prefixes, and on Arm without a condition, an `s` or a width.
    pub(crate) name: String,
    pub(crate) mnemonic: String,
    /// The operands as they are written. A list or an address in brackets is one.
    pub(crate) operands: Vec<String>,
}

impl Isa {
    /// The instruction set of the function whose symbol has this address. On Arm, bit 0 chooses Thumb.
    pub fn at(architecture: Architecture, address: u64) -> Result<Self, String> {
        match architecture {
            Architecture::Arm if address & 1 == 1 => Ok(Self::Thumb),
            Architecture::Arm => Ok(Self::Arm),
            Architecture::Aarch64 => Ok(Self::Aarch64),
            Architecture::I386 => Ok(Self::X86_32),
            Architecture::X86_64 => Ok(Self::X86_64),
            Architecture::S390x => Ok(Self::S390x),
            Architecture::Riscv32 => Ok(Self::Riscv32),
            Architecture::Riscv64 => Ok(Self::Riscv64),
            other => Err(format!(
                "barebench does not know the architecture {other:?}"
            )),
        }
    }

    /// The instruction at the start of `bytes`, which lie at `address`. `None` if it is not known.
    pub fn decode(self, bytes: &[u8], address: u64) -> Option<Decoded> {
        engine::decode(self, bytes, address, 1).pop()
    }

    /// Decodes the instruction at the start of `bytes`. After Thumb's IT, also decodes the instructions that
    /// the IT covers, which only read right with it.
    pub(crate) fn decode_with_covered(self, bytes: &[u8], address: u64) -> Vec<Decoded> {
        let covered = match (self, bytes) {
            (Self::Thumb, [mask, 0xbf, ..]) => {
                4_usize.saturating_sub(mask.trailing_zeros() as usize)
            }
            _ => 0,
        };
        engine::decode(self, bytes, address, 1 + covered)
    }

    /// The disassembly of one instruction, or its bytes if it is not known.
    pub fn disassemble(self, bytes: &[u8], address: u64) -> String {
        match self.decode(bytes, address) {
            Some(decoded) => decoded.to_string(),
            None => {
                let bytes: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
                format!(".byte {}", bytes.join(", "))
            }
        }
    }

    pub(crate) fn is_x86(self) -> bool {
        matches!(self, Self::X86_32 | Self::X86_64)
    }

    /// What the address of every instruction is a multiple of.
    pub(crate) fn alignment(self) -> u64 {
        match self {
            Self::X86_32 | Self::X86_64 => 1,
            Self::Thumb | Self::S390x | Self::Riscv32 | Self::Riscv64 => 2,
            Self::Arm | Self::Aarch64 => 4,
        }
    }

    pub(crate) fn classify(self, bytes: impl AsRef<[u8]>) -> Kind {
        match (self, bytes.as_ref()) {
            // MVCRL is newer than Capstone's tables.
            (Self::S390x, [0xe5, 0x0a, ..]) => Kind::Bulk,
            (_, bytes) => self
                .decode(bytes, 0)
                .map_or(Kind::Unknown, |decoded| decoded.kind()),
        }
    }
}

impl Decoded {
    /// The instruction's address.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its length in bytes.
    pub fn size(&self) -> usize {
        self.size.into()
    }

    /// Operand number `index`, or nothing if there are fewer.
    pub(crate) fn operand(&self, index: usize) -> &str {
        self.operands.get(index).map_or("", String::as_str)
    }
}

impl fmt::Display for Decoded {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{} {}", self.mnemonic, self.operands.join(", "));
        out.pad(text.trim_end())
    }
}

/// A number as Capstone writes it: `#-0x10`, `8`.
pub(crate) fn number(text: &str) -> Option<i64> {
    let text = text.trim_start_matches('#');
    let digits = text.trim_start_matches('-');
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    } as i64;
    Some(if digits.len() < text.len() {
        magnitude.wrapping_neg()
    } else {
        magnitude
    })
}
