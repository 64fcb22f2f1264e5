//! From a Thumb instruction to the operation that a timing model takes.

use super::{Decoded, Isa, number};
use barebench_timing::{Class, LR, Op, PC, Registers, SP};

/// The Thumb instruction with these bytes. One that the decoder lacks has the class `Unknown`.
pub(crate) fn thumb_op(bytes: &[u8], address: u64) -> Op {
    let mut op = Op {
        address,
        size: bytes.len() as u8,
        ..Op::default()
    };
    let Some(decoded) = Isa::Thumb.decode(bytes, address) else {
        return op;
    };
    op.class = class(&decoded);
    op.signed = decoded.name.starts_with('s');
    op.subtracts = decoded.name == "mls";
    op.double = decoded.mnemonic.contains(".f64");
    match op.class {
        Class::Unknown | Class::Nop | Class::Mask | Class::Barrier => {}
        Class::Flush | Class::Sleep | Class::Trap => {}
        Class::IfThen => op.count = decoded.mnemonic.len() as u8 - 1,
        Class::Branch | Class::CompareBranch | Class::RegisterBranch | Class::TableBranch => {
            branch(&mut op, &decoded);
        }
        _ if op.is_transfer() => transfer(&mut op, &decoded),
        _ if decoded.name.starts_with(['v', 'f']) => float(&mut op, &decoded),
        _ => arithmetic(&mut op, &decoded),
    }
    op
}

fn branch(op: &mut Op, decoded: &Decoded) {
    let sources = match decoded.name.as_str() {
        "mov" | "add" => &decoded.operands[1..],
        _ => &decoded.operands,
    };
    match op.class {
        Class::TableBranch => op.early = core_registers(sources),
        _ => op.reads = core_registers(sources),
    }
    if decoded.name == "add" {
        op.reads |= PC;
    }
    op.writes = PC
        | if decoded.name.starts_with("bl") {
            LR
        } else {
            0
        };
    op.target = decoded.target().unwrap_or(0);
    op.conditional = op.class == Class::CompareBranch
        || (decoded.name == "b" && decoded.mnemonic.trim_end_matches(".w") != "b");
    op.width = if decoded.name == "tbh" { 2 } else { 1 };
}

fn transfer(op: &mut Op, decoded: &Decoded) {
    let name = decoded.name.as_str();
    let operands = decoded.operands.as_slice();
    let bracket = operands.iter().position(|operand| operand.starts_with('['));
    let (data, address) = match bracket {
        Some(at) => operands.split_at(at),
        None => {
            let (address, list) = operands.split_at(operands.len() - 1);
            (list, address)
        }
    };
    let (core, float) = (core_registers(data), float_registers(data));
    op.early = if address.is_empty() {
        SP
    } else {
        core_registers(address)
    };
    if address.len() != 1 || address[0].ends_with('!') {
        op.base = op.early;
    }
    op.indexed =
        (address.iter()).any(|operand| words(operand).filter_map(core_register).count() > 1);
    op.count = (core.count_ones() + float.count_ones()).max(1) as u8;
    if name.ends_with("rd") {
        op.count = 2;
    }
    op.width = match name.trim_end_matches('t').chars().next_back() {
        _ if op.count > 1 => 4,
        Some('b') if bracket.is_some() => 1,
        Some('h') if bracket.is_some() => 2,
        _ => 4,
    };
    if matches!(op.class, Class::Load | Class::LoadMultiple) {
        op.writes = core;
        op.float_writes = float;
        op.last_write = last_register(data);
    } else {
        op.late = core;
        op.float_late = float;
    }
    if op.class == Class::Store && name.contains("ex") {
        op.writes = core_registers(&data[..1]);
        op.late = core_registers(&data[1..]);
    }
}

fn arithmetic(op: &mut Op, decoded: &Decoded) {
    let name = decoded.name.as_str();
    let mut operands = decoded.operands.as_slice();
    let is_shift = |operand: &str| {
        (["lsl ", "lsr ", "asr ", "ror ", "rrx"].iter()).any(|shift| operand.starts_with(shift))
    };
    if let [rest @ .., last] = operands
        && is_shift(last)
    {
        operands = rest;
        op.shifted = true;
    }
    let compares = matches!(name, "cmp" | "cmn" | "tst" | "teq");
    let results = match op.class {
        _ if compares || name == "msr" => 0,
        Class::LongMultiply => 2,
        _ => 1,
    };
    let (results, sources) = operands.split_at(results.min(operands.len()));
    op.writes = core_registers(results);
    op.last_write = last_register(results);
    op.sets_flags = compares || decoded.mnemonic.trim_end_matches(".w") == format!("{name}s");
    let from = |index: usize| core_registers(sources.get(index..=index).unwrap_or_default());
    let extends_and_adds = name[1..].starts_with("xta");
    match op.class {
        Class::MultiplyAccumulate => {
            op.reads = from(0) | from(1);
            op.late = from(2);
        }
        Class::LongMultiply => {
            op.reads = from(0) | from(1);
            op.late = if name.ends_with("mull") { 0 } else { op.writes };
        }
        _ if extends_and_adds => {
            op.late = from(0);
            op.early = from(1);
        }
        _ if name.starts_with("pkh") => {
            op.reads = from(0);
            op.early = from(1);
        }
        _ if name.starts_with("rev") || matches!(name, "rbit" | "bfi" | "ubfx" | "sbfx") => {
            op.early = from(0);
        }
        // An extension rotates by itself.
        Class::Bits => {
            op.reads = core_registers(sources);
            op.shifted = false;
        }
        _ if op.shifted && !sources.is_empty() => {
            let (plain, last) = sources.split_at(sources.len() - 1);
            op.reads = core_registers(plain);
            op.early = core_registers(last);
        }
        _ => op.reads = core_registers(sources),
    }
    let is_plain = matches!(op.class, Class::Add | Class::Shift | Class::Logic);
    let has_one_source = matches!(name, "mov" | "movs" | "movw" | "mvn" | "adr" | "rrx");
    if matches!(name, "movt" | "bfi" | "bfc") || (is_plain && sources.len() == 1 && !has_one_source)
    {
        op.reads |= op.writes;
    }
    let takes_any_constant = name.ends_with('w') || matches!(name, "movt" | "adr");
    if is_plain && op.size == 4 && !takes_any_constant {
        let constant = sources.last().and_then(|operand| number(operand));
        op.shifted |= constant.is_some_and(|value| is_shifted_constant(value as u32));
    }
}

fn float(op: &mut Op, decoded: &Decoded) {
    let operands = decoded.operands.as_slice();
    let is_core = |index| core_register(decoded.operand(index)).is_some();
    let results = match decoded.name.as_str() {
        "vcmp" | "vcmpe" => 0,
        "vmov" if operands.len() == 4 || (is_core(0) && is_core(1)) => 2,
        _ => 1,
    };
    let (results, sources) = operands.split_at(results.min(operands.len()));
    op.writes = core_registers(results);
    op.float_writes = float_registers(results);
    op.reads = core_registers(sources);
    op.float_reads = float_registers(sources);
    op.count = (op.reads | op.writes).count_ones() as u8;
    op.sets_flags = decoded.operand(0).eq_ignore_ascii_case("apsr_nzcv");
    if matches!(op.class, Class::FloatAccumulate | Class::FloatFused) {
        op.float_late = op.float_writes;
    }
}

fn class(decoded: &Decoded) -> Class {
    use Class::*;
    let name = decoded.name.as_str();
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let is_double = decoded.operand(0).starts_with('d');
    match name {
        "mov" | "add" if decoded.operand(0) == "pc" => RegisterBranch,
        "add" | "addw" | "sub" | "subw" | "mov" | "movs" | "movw" | "adr" => Add,
        "lsl" | "lsr" | "asr" | "ror" => Shift,
        "adc" | "sbc" | "rsb" | "and" | "bic" | "orr" | "orn" | "eor" | "mvn" | "rrx" => Logic,
        "movt" | "cmp" | "cmn" | "tst" | "teq" => Logic,
        "bfc" | "bfi" | "sbfx" | "ubfx" | "sxtb" | "sxth" | "uxtb" | "uxth" => Bits,
        "clz" | "rbit" | "rev" | "rev16" | "revsh" => Bits,
        "sdiv" | "udiv" => Divide,
        "smull" | "umull" | "umlal" | "umaal" => LongMultiply,
        _ if starts(&["smlal", "smlsld"]) => LongMultiply,
        _ if starts(&["mul", "smul", "smmul", "smuad", "smusd"]) => Multiply,
        _ if starts(&["mla", "mls", "smla", "smls", "smmla", "smmls", "usada"]) => {
            MultiplyAccumulate
        }
        "b" | "bl" => Branch,
        "cbz" | "cbnz" => CompareBranch,
        "bx" | "blx" | "bxns" | "blxns" => RegisterBranch,
        "tbb" | "tbh" => TableBranch,
        "it" => IfThen,
        "nop" | "yield" | "sev" | "hint" | "pld" | "pli" | "clrex" | "csdb" | "dbg" => Nop,
        "mrs" | "msr" => Special,
        "cps" => Mask,
        "dmb" | "dsb" => Barrier,
        "isb" => Flush,
        "wfi" | "wfe" => Sleep,
        "svc" | "bkpt" | "udf" | "trap" => Trap,
        "vldr" if is_double => LoadMultiple,
        "vstr" if is_double => StoreMultiple,
        _ if starts(&["ldm", "ldrd", "pop", "vldm", "vpop"]) => LoadMultiple,
        _ if starts(&["stm", "strd", "push", "vstm", "vpush"]) => StoreMultiple,
        _ if starts(&["ldr", "lda", "vldr"]) => Load,
        _ if starts(&["str", "stl", "vstr"]) => Store,
        "vmov" | "vmrs" | "vmsr" | "fmstat" | "vabs" | "vneg" => FloatMove,
        "vcmp" | "vcmpe" => FloatCompare,
        _ if starts(&["vsel"]) => FloatSelect,
        _ if starts(&["fconst"]) => FloatMove,
        _ if starts(&["vadd", "vsub", "vcvt", "vrint", "vmaxnm", "vminnm"]) => FloatAdd,
        "vmul" | "vnmul" => FloatMultiply,
        "vmla" | "vmls" | "vnmla" | "vnmls" => FloatAccumulate,
        "vfma" | "vfms" | "vfnma" | "vfnms" => FloatFused,
        "vdiv" => FloatDivide,
        "vsqrt" => FloatRoot,
        _ if starts(&["q", "uq", "sh", "uh", "sxt", "uxt", "pkh", "sel"]) => Dsp,
        _ if starts(&["sadd", "ssub", "sasx", "ssax", "ssat"]) => Dsp,
        _ if starts(&["uadd", "usub", "uasx", "usax", "usat", "usad"]) => Dsp,
        _ => Unknown,
    }
}

/// Whether Thumb-2 encodes a constant as a shifted byte, and not as a byte or a repeated byte.
fn is_shifted_constant(value: u32) -> bool {
    let [low, high, ..] = value.to_le_bytes().map(u32::from);
    ![
        low,
        low * 0x0001_0001,
        high * 0x0100_0100,
        low * 0x0101_0101,
    ]
    .contains(&value)
}

fn words(operand: &str) -> impl Iterator<Item = &str> {
    operand.split(|letter: char| !letter.is_ascii_alphanumeric())
}

fn core_register(word: &str) -> Option<Registers> {
    match word {
        "sp" => Some(SP),
        "lr" => Some(LR),
        "pc" => Some(PC),
        _ => 1_u32.checked_shl(word.strip_prefix('r')?.parse().ok()?),
    }
}

fn float_register(word: &str) -> Option<Registers> {
    let (bank, index) = word.split_at_checked(1)?;
    match (bank, index.parse::<u32>().ok()?) {
        ("s", index @ ..32) => Some(1 << index),
        ("d", index @ ..16) => Some(3 << (2 * index)),
        _ => None,
    }
}

fn core_registers(operands: &[String]) -> Registers {
    registers(operands, core_register)
}

fn last_register(operands: &[String]) -> Registers {
    let last = operands
        .last()
        .and_then(|operand| words(operand).filter_map(core_register).last());
    last.unwrap_or(0)
}

fn float_registers(operands: &[String]) -> Registers {
    registers(operands, float_register)
}

fn registers(operands: &[String], register: fn(&str) -> Option<Registers>) -> Registers {
    let named = operands
        .iter()
        .flat_map(|operand| words(operand).filter_map(register));
    named.fold(0, |all, one| all | one)
}
