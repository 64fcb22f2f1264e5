//! All that touches Capstone.

use super::{Decoded, Isa, number};
use capstone::{Arch, Capstone, Endian, ExtraMode, Insn, Mode};
use std::cell::OnceCell;

thread_local! {
    /// Capstone's engines for each instruction set. An engine cannot move between threads.
    static ENGINES: [OnceCell<Vec<Capstone>>; 8] = Default::default();
}

/// The engines to try in turn: no one mode knows every profile and version of Arm.
fn engines(isa: Isa) -> Vec<Capstone> {
    use ExtraMode::{MClass, RiscVC, V8};
    let (arch, mode, variants): (_, _, &[&[ExtraMode]]) = match isa {
        Isa::Arm => (Arch::ARM, Mode::Arm, &[&[], &[V8]]),
        Isa::Thumb => (Arch::ARM, Mode::Thumb, &[&[MClass], &[], &[V8]]),
        Isa::Aarch64 => (Arch::ARM64, Mode::Arm, &[&[]]),
        Isa::X86_32 => (Arch::X86, Mode::Mode32, &[&[]]),
        Isa::X86_64 => (Arch::X86, Mode::Mode64, &[&[]]),
        Isa::S390x => (Arch::SYSZ, Mode::Default, &[&[]]),
        Isa::Riscv32 => (Arch::RISCV, Mode::RiscV32, &[&[RiscVC]]),
        Isa::Riscv64 => (Arch::RISCV, Mode::RiscV64, &[&[RiscVC]]),
    };
    let endian = (isa == Isa::S390x).then_some(Endian::Big);
    let open = |extra: &&[ExtraMode]| {
        Capstone::new_raw(arch, mode, extra.iter().copied(), endian)
            .expect("Capstone is built with this architecture")
    };
    variants.iter().map(open).collect()
}

/// Up to `count` instructions in a row. Those in an IT block get their conditions.
pub(super) fn decode(isa: Isa, bytes: &[u8], address: u64, count: usize) -> Vec<Decoded> {
    ENGINES.with(|all| {
        let engines = all[isa as usize].get_or_init(|| engines(isa));
        let attempt = |engine: &Capstone| {
            let found = engine.disasm_count(bytes, address, count).ok()?;
            let found: Vec<_> = found
                .iter()
                .map(|insn| convert(isa, engine, insn))
                .collect();
            (!found.is_empty()).then_some(found)
        };
        engines.iter().find_map(attempt).unwrap_or_default()
    })
}

fn convert(isa: Isa, engine: &Capstone, insn: &Insn) -> Decoded {
    let mnemonic = insn.mnemonic().unwrap_or_default().to_owned();
    let mut operands = insn.op_str().unwrap_or_default().to_owned();
    let name = match isa {
        Isa::Arm | Isa::Thumb => {
            operands = number_registers(&operands);
            // Capstone calls WFI and WFE `hint`, as it does NOP.
            let sleep = ["wfi", "wfe"]
                .into_iter()
                .find(|name| mnemonic.starts_with(name));
            (sleep
                .map(str::to_owned)
                .or_else(|| engine.insn_name(insn.id())))
            .unwrap_or_default()
        }
        _ => mnemonic.rsplit(' ').next().unwrap_or_default().to_owned(),
    };
    let mut decoded = Decoded {
        isa,
        address: insn.address(),
        size: insn.len() as u8,
        name,
        mnemonic,
        operands: split(&operands),
    };
    // Only on RISC-V does Capstone give a branch's distance instead of its target.
    if matches!(isa, Isa::Riscv32 | Isa::Riscv64)
        && decoded.kind().is_branch()
        && !decoded.name.ends_with("jalr")
        && !decoded.name.ends_with("jr")
        && let Some(last) = decoded.operands.last_mut()
        && let Some(distance) = number(last)
    {
        *last = format!("{:#x}", decoded.address.wrapping_add_signed(distance));
    }
    decoded
}

/// Calls Arm's registers 9 to 12 by their numbers, as its manuals do.
fn number_registers(operands: &str) -> String {
    let renamed = |piece: &str| {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        match ["sb", "sl", "fp", "ip"]
            .iter()
            .position(|&alias| alias == word)
        {
            Some(index) => format!("r{}{}", index + 9, &piece[word.len()..]),
            None => piece.to_owned(),
        }
    };
    let pieces = operands.split_inclusive(|c: char| !c.is_ascii_alphanumeric());
    pieces.map(renamed).collect()
}

/// Splits at the commas that are outside brackets.
fn split(operands: &str) -> Vec<String> {
    let mut depth = 0;
    let separates = |character| {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0
    };
    let pieces = operands.split_terminator(separates);
    pieces.map(|piece| piece.trim().to_owned()).collect()
}
