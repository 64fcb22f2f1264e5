//! The instructions that name an address for which QEMU reports no access: prefetches, and the upkeep
//! of caches. A secret in such an address shows in the caches all the same.

use super::variable::{field, numbered, riscv_general, x86_64_general};
use super::{Decoded, Isa, OperandSource};

impl Decoded {
    /// The registers that make the address of a prefetch, or of the upkeep of a cache.
    pub(crate) fn address_sources(&self) -> Vec<OperandSource> {
        let (name, operands) = (self.name.as_str(), self.operands.as_slice());
        let addressing = match self.isa {
            Isa::Arm | Isa::Thumb if matches!(name, "pld" | "pldw" | "pli") => operands,
            Isa::Arm | Isa::Thumb if name == "mcr" && self.is_cache_upkeep() => &operands[2..3],
            Isa::Aarch64 if matches!(name, "prfm" | "prfum" | "dc" | "ic") => operands,
            Isa::X86_32 | Isa::X86_64
                if ["prefetch", "clflush", "clwb"]
                    .iter()
                    .any(|start| name.starts_with(start)) =>
            {
                operands
            }
            Isa::S390x if name == "pfd" => operands,
            // RISC-V's prefetches are encoded as an `ori` that has no result.
            Isa::Riscv32 | Isa::Riscv64 if name == "ori" && self.operand(0) == "zero" => {
                &operands[1..]
            }
            _ => &[],
        };
        let words = addressing
            .iter()
            .flat_map(|operand| operand.split(|letter: char| !letter.is_ascii_alphanumeric()));
        words.filter_map(|word| general(self.isa, word)).collect()
    }

    /// Whether an MCR works on a line of a cache. The barriers in the same group ignore their register.
    fn is_cache_upkeep(&self) -> bool {
        let [coprocessor, group, operation] = [0, 3, 5].map(|place| self.operand(place));
        coprocessor == "p15" && group == "c7" && operation == "#1"
    }
}

/// The general register with this name. The stack pointer and the program counter hold no secret.
fn general(isa: Isa, name: &str) -> Option<OperandSource> {
    match (isa, numbered(name)) {
        (Isa::Arm | Isa::Thumb, Some(("r", number))) => field(name, number, 0..4),
        (Isa::Arm | Isa::Thumb, _) if name == "lr" => field(name, 14, 0..4),
        (Isa::Aarch64, Some(("x", number))) => field(name, number, 0..8),
        (Isa::Aarch64, Some(("w", number))) => field(format!("x{number}"), number, 0..4),
        (Isa::S390x, Some(("r", number))) => field(name, number + 2, 0..8),
        (Isa::X86_32 | Isa::X86_64, _) => x86_64_general(name),
        (Isa::Riscv32, _) => riscv_general(name, 4),
        (Isa::Riscv64, _) => riscv_general(name, 8),
        _ => None,
    }
}
