//! Tells the instructions that reach beyond the general registers and memory.

use super::{Decoded, Isa};

/// Whether an instruction writes to `mcycle` or its kin, to `mcountinhibit` or to a selector.
pub(crate) fn writes_riscv_counter(bytes: &[u8]) -> bool {
    const SYSTEM: u32 = 0x73;
    let Ok(word) = bytes.try_into().map(u32::from_le_bytes) else {
        return false;
    };
    let (operation, source, register) = (word >> 12 & 3, word >> 15 & 31, word >> 20);
    // To set or to clear no bits is how a register is read.
    let writes = operation == 1 || (operation > 1 && source != 0);
    word & 0x7f == SYSTEM && writes && matches!(register, 0x320..=0x33f | 0xb00..=0xb9f)
}

impl Decoded {
    /// Whether it reads the time, or a count of cycles. A Cortex-M has those in its address space.
    pub(crate) fn reads_a_clock(&self) -> bool {
        let name = self.name.as_str();
        let names = |words: &[&str]| {
            let mut operands = self.operands.iter().map(|operand| operand.to_lowercase());
            operands.any(|operand| words.iter().any(|word| operand.starts_with(word)))
        };
        match self.isa {
            Isa::Arm | Isa::Thumb => match name {
                "mrrc" => self.operand(4) == "c14",
                "mrc" => matches!(
                    [3, 4].map(|place| self.operand(place)),
                    ["c9", "c13"] | ["c14", "c2" | "c3"]
                ),
                _ => false,
            },
            Isa::Aarch64 => {
                name == "mrs" && names(&["cntpct", "cntvct", "cntp_", "cntv_", "pmccntr"])
            }
            Isa::Riscv32 | Isa::Riscv64 => {
                name.starts_with("rdtime")
                    || name.starts_with("rdcycle")
                    || (name == "csrr" && names(&["mcycle"]))
            }
            Isa::X86_32 | Isa::X86_64 => name.starts_with("rdtsc"),
            Isa::S390x => name.starts_with("stck"),
        }
    }

    /// Whether it reads or changes state that a copy of memory does not hold: a system register, a
    /// clock, a port, or the firmware below the program.
    pub(crate) fn uses_the_machine(&self) -> bool {
        let name = self.name.as_str();
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let names = |words: &[&str]| {
            let mut operands = self.operands.iter().map(|operand| operand.to_lowercase());
            operands.any(|operand| words.iter().any(|word| operand.starts_with(word)))
        };
        match self.isa {
            // A Cortex-M's critical sections are common, and its board unmasks interrupts again.
            Isa::Thumb if name == "cps" => self.operand(0) != "i",
            Isa::Arm | Isa::Thumb if name == "msr" => !names(&["apsr", "primask"]),
            Isa::Arm | Isa::Thumb => {
                starts(&["mcr", "mrc", "mrrc", "cps", "hvc", "smc", "vmsr", "bkpt"])
            }
            Isa::Aarch64 => {
                matches!(name, "msr" | "mrs" | "hvc" | "smc" | "hlt")
                    && !names(&["nzcv", "id_", "dczid"])
            }
            Isa::Riscv32 | Isa::Riscv64 => starts(&[
                "csr",
                "rdcycle",
                "rdtime",
                "rdinstret",
                "ecall",
                "fsrm",
                "fscsr",
            ]),
            Isa::X86_32 | Isa::X86_64 if name == "mov" => names(&["cr", "dr"]),
            Isa::X86_32 | Isa::X86_64 => {
                matches!(
                    name,
                    "in" | "insb" | "insw" | "insd" | "sti" | "cli" | "lidt" | "lgdt" | "xsetbv"
                ) || starts(&[
                    "out", "wrmsr", "rdmsr", "rdtsc", "rdpmc", "rdrand", "rdseed", "popf",
                    "ldmxcsr",
                ])
            }
            Isa::S390x => {
                starts(&["lctl", "lpsw", "sck", "stck", "stosm", "stnsm"])
                    || matches!(
                        name,
                        "ssm" | "spt" | "stpt" | "spx" | "servc" | "sigp" | "diag"
                    )
            }
        }
    }
}
