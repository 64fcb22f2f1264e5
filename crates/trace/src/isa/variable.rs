//! The instructions whose time depends on their operands, and where those are.

use super::{Decoded, Isa};
use crate::settings::{Field, Register};
use barebench_board::Core;
use std::ops::Range;

/// Where an operand is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum OperandSource {
    Register(Field),
    Memory,
    /// The operand is where no QEMU shows it.
    Hidden,
}

impl Decoded {
    /// The operands on which the instruction's time depends. `core` adds those that matter on one Cortex-M.
    pub(crate) fn timed_sources(&self, core: Option<Core>) -> Vec<OperandSource> {
        let sources = match self.isa {
            Isa::Arm | Isa::Thumb => arm(self, core),
            Isa::Aarch64 => aarch64(self),
            Isa::X86_32 | Isa::X86_64 => x86_64(self),
            Isa::S390x => s390x(self),
            Isa::Riscv32 | Isa::Riscv64 => riscv(self),
        };
        (sources
            .into_iter()
            .map(|source| source.unwrap_or(OperandSource::Hidden)))
        .collect()
    }

    fn sources(
        &self,
        places: Range<usize>,
        find: impl Fn(&str) -> Option<OperandSource>,
    ) -> FoundOperands {
        places.map(|place| find(self.operand(place))).collect()
    }
}

/// Where each operand of an instruction is, with `None` for one that is not understood.
type FoundOperands = Vec<Option<OperandSource>>;

pub(super) fn field(
    name: impl ToString,
    legacy: impl ToString,
    bytes: Range<usize>,
) -> Option<OperandSource> {
    let register = Register::new(name, legacy);
    Some(OperandSource::Register(Field { register, bytes }))
}

/// The letter and the number of a register such as `r12`.
pub(super) fn numbered(name: &str) -> Option<(&str, usize)> {
    let (letter, number) = name.split_at_checked(1)?;
    Some((letter, number.parse().ok()?))
}

fn arm(decoded: &Decoded, core: Option<Core>) -> FoundOperands {
    let is_m7_double = core == Some(Core::CortexM7) && decoded.mnemonic.ends_with(".f64");
    let places = match decoded.name.as_str() {
        "udiv" | "sdiv" | "vdiv" => 1..3,
        "vsqrt" => 1..2,
        "umull" | "smull" | "umlal" | "smlal" if core == Some(Core::CortexM3) => 2..4,
        "vadd" | "vsub" | "vmul" | "vnmul" if is_m7_double => 1..3,
        "vmla" | "vmls" | "vnmla" | "vnmls" | "vfma" | "vfms" | "vfnma" | "vfnms"
            if is_m7_double =>
        {
            0..3
        }
        _ => return Vec::new(),
    };
    let double =
        |number: usize, bytes| field(format!("d{number}"), format!("d{number:02}="), bytes);
    let mut found = decoded.sources(places, |name| match numbered(name) {
        Some(("r", number)) => field(name, number, 0..4),
        Some(("s", number)) => double(number / 2, number % 2 * 4..number % 2 * 4 + 4),
        Some(("d", number)) => double(number, 0..8),
        _ => field(name, 14, 0..4).filter(|_| name == "lr"),
    });
    // With a condition of its own, whether it takes any time depends on the flags.
    if decoded.mnemonic.split('.').next() != Some(&decoded.name) {
        found.push(field("cpsr", 25, 3..4));
    }
    found
}

fn aarch64(decoded: &Decoded) -> FoundOperands {
    let places = match decoded.name.as_str() {
        "udiv" | "sdiv" | "fdiv" | "udivr" | "sdivr" | "fdivr" => 1..3,
        "fsqrt" => 1..2,
        _ => return Vec::new(),
    };
    let mut found = decoded.sources(places, |name| {
        let (name, lanes) = name.split_once('.').unwrap_or((name, ""));
        let (letter, number) = numbered(name)?;
        let vector = |bytes| field(format!("v{number}"), format!("Q{number:02}="), 0..bytes);
        match (letter, lanes) {
            ("w", _) => field(format!("x{number}"), number, 0..4),
            ("x", _) => field(name, number, 0..8),
            ("h", _) => vector(2),
            ("s", _) => vector(4),
            ("d", _) | ("v", "2s" | "4h") => vector(8),
            ("v", _) => vector(16),
            _ => None,
        }
    });
    // The zero register holds no secret.
    let mut names = decoded.operands.iter().skip(1);
    found.retain(|_| names.next().is_none_or(|name| !name.ends_with("zr")));
    found
}

pub(super) fn x86_64_general(name: &str) -> Option<OperandSource> {
    /// The general registers in the debugger's order, each with its names for 8, 4, 2 and 1 bytes.
    const GENERAL: [[&str; 4]; 8] = [
        ["rax", "eax", "ax", "al"],
        ["rbx", "ebx", "bx", "bl"],
        ["rcx", "ecx", "cx", "cl"],
        ["rdx", "edx", "dx", "dl"],
        ["rsi", "esi", "si", "sil"],
        ["rdi", "edi", "di", "dil"],
        ["rbp", "ebp", "bp", "bpl"],
        ["rsp", "esp", "sp", "spl"],
    ];
    let high = ["ah", "bh", "ch", "dh"]
        .iter()
        .position(|&high| high == name);
    let later = |number| ["", "d", "w", "b"].map(|suffix| format!("r{number}{suffix}"));
    let all = GENERAL.map(|names| names.map(str::to_owned)).into_iter();
    all.chain((8..16).map(later))
        .enumerate()
        .find_map(|(number, names)| {
            let bytes = match names.iter().position(|known| known == name) {
                None if high == Some(number) => 1..2,
                place => 0..8 >> place?,
            };
            field(&names[0], number, bytes)
        })
}

fn x86_64(decoded: &Decoded) -> FoundOperands {
    const XMM0_FOR_DEBUGGER: usize = 49;
    let name = decoded.name.as_str();
    if let "div" | "idiv" = name {
        let divisor = if decoded.operand(0).contains(" ptr ") {
            Some(OperandSource::Memory)
        } else {
            x86_64_general(decoded.operand(0))
        };
        let bytes = match (&divisor, decoded.operand(0).split(' ').next()) {
            (Some(OperandSource::Register(Field { bytes, .. })), _) => bytes.len(),
            (_, Some("byte")) => 1,
            (_, Some("word")) => 2,
            (_, Some("dword")) => 4,
            _ => 8,
        };
        return match bytes {
            1 => vec![field("rax", 0, 0..2), divisor],
            _ => vec![
                field("rax", 0, 0..bytes),
                field("rdx", 3, 0..bytes),
                divisor,
            ],
        };
    }
    let count = decoded.operands.len();
    let places = match name.trim_start_matches('v').split_at_checked(3) {
        Some(("div", _)) => count.saturating_sub(2)..count,
        Some(("sqr", _)) => count.saturating_sub(1)..count,
        _ if ["fdiv", "fidiv", "fsqrt"]
            .iter()
            .any(|start| name.starts_with(start)) =>
        {
            return vec![None];
        }
        _ => return Vec::new(),
    };
    let bytes = match &name[name.len() - 2..] {
        "ss" => 4,
        "sd" => 8,
        _ => 16,
    };
    decoded.sources(places, |name| {
        match name.strip_prefix("xmm").map(str::parse::<usize>) {
            Some(Ok(number)) => field(name, XMM0_FOR_DEBUGGER + number, 0..bytes),
            _ => name.contains(" ptr ").then_some(OperandSource::Memory),
        }
    })
}

fn s390x(decoded: &Decoded) -> FoundOperands {
    let number =
        |place| numbered(decoded.operand(place).trim_start_matches('%')).map(|(_, number)| number);
    let general = |number: usize, bytes| field(format!("r{number}"), number + 2, 0..bytes);
    // A short number is the left half of its register.
    let float = |place, bytes: usize| match number(place) {
        Some(number) => field(format!("f{number}"), format!("V{number:02}="), 8 - bytes..8),
        None => Some(OperandSource::Memory),
    };
    let (has_pair, dividend_bytes, divisor_bytes) = match decoded.name.as_str() {
        "d" | "dr" | "dl" | "dlr" => (true, 4, 4),
        "dlg" | "dlgr" => (true, 8, 8),
        "dsg" | "dsgr" => (false, 8, 8),
        "dsgf" | "dsgfr" => (false, 8, 4),
        "deb" | "debr" => return vec![float(0, 4), float(1, 4)],
        "ddb" | "ddbr" => return vec![float(0, 8), float(1, 8)],
        "sqeb" | "sqebr" => return vec![float(1, 4)],
        "sqdb" | "sqdbr" => return vec![float(1, 8)],
        name => {
            let others = ["dxbr", "sqxbr", "vfd", "wfd", "vfsq", "wfsq"];
            return if others.iter().any(|start| name.starts_with(start)) {
                vec![None]
            } else {
                Vec::new()
            };
        }
    };
    let Some(even) = number(0) else {
        return vec![None];
    };
    let divisor = number(1).map_or(Some(OperandSource::Memory), |number| {
        general(number, divisor_bytes)
    });
    let mut found = vec![general(even + 1, dividend_bytes), divisor];
    found.extend(has_pair.then(|| general(even, dividend_bytes)));
    found
}

pub(super) fn riscv_general(name: &str, bytes: usize) -> Option<OperandSource> {
    const GENERAL: &str = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 \
        s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
    let number = GENERAL.split(' ').position(|general| general == name)?;
    field(if name == "s0" { "fp" } else { name }, number, 0..bytes)
}

fn riscv(decoded: &Decoded) -> FoundOperands {
    const FLOAT: &str = "ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fs0 fs1 fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7 \
        fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11 ft8 ft9 ft10 ft11";
    let (places, bytes) = match decoded.name.as_str() {
        "divw" | "divuw" | "remw" | "remuw" | "fdiv.s" => (1..3, 4),
        "div" | "divu" | "rem" | "remu" | "fdiv.d" => (1..3, 8),
        "fsqrt.s" => (1..2, 4),
        "fsqrt.d" => (1..2, 8),
        _ => return Vec::new(),
    };
    decoded.sources(places, |name| {
        riscv_general(name, bytes).or_else(|| {
            let number = FLOAT.split(' ').position(|float| float == name)?;
            field(name, format!("f{number}/{name}"), 0..bytes)
        })
    })
}
