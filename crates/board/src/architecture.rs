//! The kinds of core that barebench has start-up code for.

/// A kind of core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// ARMv7-A.
    Armv7,
    /// 64-bit Arm.
    Aarch64,
    /// Every Cortex-M.
    CortexM,
    /// 32-bit RISC-V.
    Riscv32,
    /// 64-bit RISC-V.
    Riscv64,
    /// IBM Z.
    S390x,
    /// x86-64.
    X86_64,
}

impl Architecture {
    /// The architecture of a Rust target.
    pub fn of(target: &str) -> Option<Self> {
        Some(match target.split('-').next()? {
            "armv7a" => Self::Armv7,
            "aarch64" => Self::Aarch64,
            "thumbv6m" | "thumbv7m" | "thumbv7em" | "thumbv8m.base" | "thumbv8m.main" => {
                Self::CortexM
            }
            "s390x" => Self::S390x,
            "x86_64" => Self::X86_64,
            core if core.starts_with("riscv32i") => Self::Riscv32,
            core if core.starts_with("riscv64") => Self::Riscv64,
            _ => return None,
        })
    }

    /// Whether addresses have 64 bits.
    pub fn is_64_bit(self) -> bool {
        !matches!(self, Self::Armv7 | Self::CortexM | Self::Riscv32)
    }

    /// Whether the architecture's start-up code can copy data out of flash.
    pub(crate) fn runs_from_flash(self) -> bool {
        matches!(self, Self::CortexM | Self::Riscv32 | Self::Riscv64)
    }

    /// Whether a debugger or an emulator can act as the console of such a core.
    pub fn has_semihosting(self) -> bool {
        !matches!(self, Self::S390x | Self::X86_64)
    }
}
