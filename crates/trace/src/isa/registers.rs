//! The registers that a user can name: an argument, a general register, or one that holds an exception's
//! cause.

use super::Isa;
use crate::Register;

const ARM: &str = "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 sp lr";
const RISCV: &str = "zero ra sp gp tp t0 t1 t2 fp s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
/// The general registers of x86-64, in the order in which a debugger numbers them.
const X86_64: &str = "rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15";

/// A register, or its low half.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedRegister {
    /// The register as QEMU knows it.
    pub register: Register,
    /// The bits of the register that were named.
    pub mask: u64,
}

impl Isa {
    /// The registers that hold a function's first arguments, where those are whole numbers or pointers.
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Arm | Self::Thumb => &["r0", "r1", "r2", "r3"],
            Self::Aarch64 => &["x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"],
            Self::X86_32 => &[],
            Self::X86_64 => &["rdi", "rsi", "rdx", "rcx", "r8", "r9"],
            Self::S390x => &["r2", "r3", "r4", "r5", "r6"],
            Self::Riscv32 | Self::Riscv64 => &["a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7"],
        }
    }

    /// The register with this name in lower case, such as `r0`, `w1`, `eax` or `scause`.
    pub fn register(self, name: &str) -> Option<NamedRegister> {
        const HALF: u64 = u32::MAX as u64;
        let in_list = |list: &str, name: &str| {
            Some(Register::new(
                name,
                list.split(' ').position(|known| known == name)?,
            ))
        };
        let numbered = |letter: char, count: usize| {
            name.strip_prefix(letter)?
                .parse()
                .ok()
                .filter(|&number: &usize| number < count)
        };
        let (register, mask) = match (self, name) {
            (Self::Arm | Self::Thumb, _) => (in_list(ARM, name)?, HALF),
            (Self::Aarch64, "esr_el1" | "esr_el2" | "esr_el3") => (
                Register::new(name.to_uppercase(), name.to_uppercase()),
                u64::MAX,
            ),
            (Self::Aarch64, _) => {
                let (number, mask) = numbered('x', 31)
                    .map(|number| (number, u64::MAX))
                    .or(numbered('w', 31).map(|number| (number, HALF)))?;
                (Register::new(format!("x{number}"), number), mask)
            }
            (Self::X86_32 | Self::X86_64, _) => match name.strip_prefix('e') {
                Some(rest) => (in_list(X86_64, &format!("r{rest}"))?, HALF),
                None => (in_list(X86_64, name)?, u64::MAX),
            },
            (Self::S390x, _) => (Register::new(name, numbered('r', 16)? + 2), u64::MAX),
            (Self::Riscv32 | Self::Riscv64, "mcause" | "scause") => {
                (Register::new(name, name), u64::MAX)
            }
            (Self::Riscv32 | Self::Riscv64, "s0") => (in_list(RISCV, "fp")?, u64::MAX),
            (Self::Riscv32 | Self::Riscv64, _) => (in_list(RISCV, name)?, u64::MAX),
        };
        Some(NamedRegister { register, mask })
    }
}
