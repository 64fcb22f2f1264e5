//! Tells calls, returns and other branches from the rest.

use super::{Decoded, Isa, Kind, number};

impl Decoded {
    pub(crate) fn kind(&self) -> Kind {
        match self.isa {
            Isa::Arm | Isa::Thumb => arm(self),
            Isa::Aarch64 => aarch64(self),
            Isa::X86_32 | Isa::X86_64 => x86_64(self),
            Isa::S390x => s390x(self),
            Isa::Riscv32 | Isa::Riscv64 => riscv(self),
        }
    }

    /// Whether it always goes to its [`target`](Self::target), and does nothing else.
    pub(crate) fn is_plain_jump(&self) -> bool {
        let mnemonic = self.mnemonic.trim_end_matches(".w");
        let is_unconditional = match self.isa {
            Isa::X86_32 | Isa::X86_64 => mnemonic == "jmp",
            _ => matches!(mnemonic, "b" | "j" | "c.j" | "jg"),
        };
        is_unconditional && self.target().is_some()
    }

    /// Where it branches to, if it is a branch that says so itself.
    pub fn target(&self) -> Option<u64> {
        let direct = match self.isa {
            Isa::Arm | Isa::Thumb => matches!(&*self.name, "b" | "bl" | "blx" | "cbz" | "cbnz"),
            Isa::Riscv32 | Isa::Riscv64 if self.name.ends_with('r') => false,
            _ => matches!(self.kind(), Kind::Jump | Kind::Call),
        };
        let address = number(self.operands.last().filter(|_| direct)?)?;
        Some(match self.isa {
            Isa::Arm | Isa::Thumb | Isa::Riscv32 | Isa::X86_32 => (address as u32).into(),
            _ => address as u64,
        })
    }
}

fn arm(decoded: &Decoded) -> Kind {
    let loads_pc = decoded.operands.iter().any(|list| list.contains("pc}"));
    match (
        decoded.name.as_str(),
        decoded.operand(0),
        decoded.operand(1),
    ) {
        ("bl" | "blx", ..) => Kind::Call,
        ("eret", ..) | ("sub" | "subs", "pc", "lr") => Kind::ExceptionReturn,
        ("mov" | "movs", "pc", "lr") if decoded.mnemonic.starts_with("movs") => {
            Kind::ExceptionReturn
        }
        ("bx", "lr", _) | ("mov", "pc", "lr") => Kind::Return,
        ("svc" | "hvc" | "smc" | "bkpt" | "udf" | "trap", ..) => Kind::Trap,
        ("b" | "bx" | "cbz" | "cbnz" | "tbb" | "tbh", ..) => Kind::Jump,
        (name, ..) if name.starts_with("rfe") => Kind::ExceptionReturn,
        _ if loads_pc && decoded.operands.iter().any(|list| list.ends_with('^')) => {
            Kind::ExceptionReturn
        }
        (name, ..) if loads_pc && (name == "pop" || name.starts_with("ldm")) => Kind::Return,
        ("ldr", "pc", address) if address.starts_with("[sp") => Kind::Return,
        ("cmp" | "cmn" | "tst" | "teq" | "str", ..) => Kind::Plain,
        (_, "pc", _) => Kind::Jump,
        _ => Kind::Plain,
    }
}

fn aarch64(decoded: &Decoded) -> Kind {
    match decoded.name.as_str() {
        "bl" | "blr" | "blraa" | "blraaz" | "blrab" | "blrabz" => Kind::Call,
        "ret" | "retaa" | "retab" => Kind::Return,
        "eret" | "eretaa" | "eretab" => Kind::ExceptionReturn,
        "svc" | "hvc" | "smc" | "brk" | "hlt" | "udf" => Kind::Trap,
        "b" | "br" | "braa" | "braaz" | "brab" | "brabz" => Kind::Jump,
        "cbz" | "cbnz" | "tbz" | "tbnz" => Kind::Jump,
        name if name.starts_with("b.") || name.starts_with("bc.") => Kind::Jump,
        "dc" if decoded.operand(0) == "zva" => Kind::Bulk,
        _ => Kind::Plain,
    }
}

fn x86_64(decoded: &Decoded) -> Kind {
    let starts = |prefix| decoded.name.starts_with(prefix);
    match decoded.name.as_str() {
        "call" | "lcall" => Kind::Call,
        "int" | "int1" | "int3" | "syscall" | "sysenter" | "ud2" => Kind::Trap,
        _ if starts("ret") => Kind::Return,
        _ if starts("iret") || starts("sysret") || starts("sysexit") => Kind::ExceptionReturn,
        _ if starts("j") || starts("loop") || starts("ljmp") => Kind::Jump,
        _ => Kind::Plain,
    }
}

/// The kind of an s390x instruction. A condition is part of the mnemonic, so branches go by its start.
fn s390x(decoded: &Decoded) -> Kind {
    const COMPARE_AND_BRANCH: [&str; 16] = [
        "crj", "cgrj", "clrj", "clgrj", "cij", "cgij", "clij", "clgij", "crb", "cgrb", "clrb",
        "clgrb", "cib", "cgib", "clib", "clgib",
    ];
    let name = decoded.name.as_str();
    let through = decoded.operands.last().map_or("", String::as_str);
    match name {
        "mvcl" | "mvcle" | "mvn" | "mvc" | "mvz" | "nc" | "oc" | "xc" | "mvcin" | "mvst" => {
            Kind::Bulk
        }
        "lpsw" | "lpswe" => Kind::ExceptionReturn,
        "svc" => Kind::Trap,
        // These run another instruction, which may be a branch.
        "ex" | "exrl" => Kind::Unknown,
        // With no condition or no register these never branch.
        "bc" | "bcr" | "brc" | "brcl" if decoded.operand(0) == "0" => Kind::Plain,
        _ if name.starts_with('b') && through == "%r0" => Kind::Plain,
        "bal" | "balr" | "bas" | "basr" | "bras" | "brasl" => Kind::Call,
        "bpp" | "bprp" => Kind::Plain,
        _ if name.starts_with('b') && !name.starts_with("bct") && through == "%r14" => Kind::Return,
        _ if name.starts_with(['b', 'j']) => Kind::Jump,
        _ if COMPARE_AND_BRANCH
            .iter()
            .any(|start| name.starts_with(start)) =>
        {
            Kind::Jump
        }
        _ => Kind::Plain,
    }
}

fn riscv(decoded: &Decoded) -> Kind {
    match (decoded.name.trim_start_matches("c."), decoded.operand(0)) {
        ("ret", _) | ("jr", "ra" | "t0") => Kind::Return,
        ("sret" | "mret", _) => Kind::ExceptionReturn,
        ("ecall" | "ebreak" | "unimp", _) => Kind::Trap,
        ("j" | "jr", _) | ("jal" | "jalr", "zero") => Kind::Jump,
        ("jal" | "jalr", _) => Kind::Call,
        (name, _) if name.starts_with('b') => Kind::Jump,
        _ => Kind::Plain,
    }
}
