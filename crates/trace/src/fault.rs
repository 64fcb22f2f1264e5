//! Puts a fault into words.

use crate::code::{BlockId, Code};
use crate::isa::{Decoded, Kind};
use crate::settings::Family;

const UNDEFINED: &str = "undefined instruction";

/// What a core's registers say of an exception, as far as QEMU shows them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Report {
    /// A Cortex-M's CFSR, RISC-V's cause or x86's vector.
    pub(crate) cause: Option<u32>,
    /// The address that was used. On Arm's larger cores, the one in the instruction's base register.
    pub(crate) address: Option<u64>,
}

/// An exception that the last instruction of a block has raised.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Raise {
    pub(crate) block: BlockId,
    pub(crate) report: Report,
}

/// An instruction that has faulted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Its address in the [`Program`](crate::Program).
    pub address: u64,
    /// The fault in words, such as ``load access fault at 0x0, by `lw a0, 0(a1)` ``.
    pub cause: String,
}

impl Raise {
    pub(crate) fn explain(self, code: &Code) -> Fault {
        let (block, family) = (&code[self.block], code.functions.family());
        let place = block.instructions.len() - 1;
        let kind = self
            .report
            .cause
            .and_then(|cause| named(family, cause))
            .unwrap_or_else(|| guessed(block.decode(place)));
        let address = match self.report.address.filter(|_| kind.ends_with("fault")) {
            Some(base) if matches!(family, Family::Armv7 | Family::Aarch64) => {
                format!(" with {base:#x} in its base register")
            }
            Some(address) => format!(" at {address:#x}"),
            None => String::new(),
        };
        Fault {
            address: block.linked_last(),
            cause: format!("{kind}{address}, by `{}`", block.disassemble(place)),
        }
    }
}

fn named(family: Family, cause: u32) -> Option<&'static str> {
    const IN_CFSR: [(u32, &str); 10] = [
        (1 << 1, "memory access fault"),
        (1 << 9 | 1 << 10, "bus fault"),
        (1 << 16, UNDEFINED),
        (1 << 18, "bad return from an exception"),
        (
            1 << 19,
            "floating-point instruction with the FPU off or absent",
        ),
        (1 << 24, "alignment fault"),
        (1 << 25, "division by zero"),
        (1 << 4 | 1 << 12 | 1 << 20, "stack overflow"),
        // A bad vector adds the next two causes to that of any other fault, so they come last.
        (1 << 0 | 1 << 8, "instruction access fault"),
        (1 << 17, "jump to an even address"),
    ];
    Some(match (family, cause) {
        (Family::CortexM, status) => IN_CFSR.iter().find(|(bits, _)| status & bits != 0)?.1,
        (Family::X86_64, 0) => "division error",
        (Family::X86_64, 6) => UNDEFINED,
        (Family::X86_64, 7) => "floating-point instruction with the FPU off",
        (Family::X86_64, 8) => "double fault",
        (Family::X86_64, 13) => "general protection fault",
        (Family::X86_64, 14) => "page fault",
        (Family::Riscv32 | Family::Riscv64, cause) => match cause {
            0 | 4 | 6 => "alignment fault",
            1 => "instruction access fault",
            2 => "illegal instruction",
            5 => "load access fault",
            7 => "store access fault",
            12 => "instruction page fault",
            13 => "load page fault",
            15 => "store page fault",
            _ => return None,
        },
        _ => return None,
    })
}

/// The likely cause of a fault at an instruction, for when the core's registers name none.
fn guessed(instruction: Option<Decoded>) -> &'static str {
    let Some(instruction) = instruction else {
        return UNDEFINED;
    };
    let uses_memory = instruction
        .operands
        .iter()
        .any(|operand| operand.contains(['[', '(', '{']));
    match instruction.kind() {
        Kind::Trap
            if ["udf", "ud2", "unimp", "c.unimp", "trap"].contains(&instruction.name.as_str()) =>
        {
            UNDEFINED
        }
        Kind::Trap => "system call or breakpoint",
        kind if kind.is_branch() => "jump to where no code can run",
        _ if uses_memory => "memory access fault",
        _ => "undefined or forbidden instruction",
    }
}
