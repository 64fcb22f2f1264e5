//! How firmware that barebench did not build was built, as far as its ELF file tells.

use barebench_board::Build;
use object::elf::{FileHeader32, SHT_ARM_ATTRIBUTES};
use object::read::elf::{ElfFile, SectionHeader};
use object::{Architecture, Endianness, FileFlags, Object, ObjectSection};

/// Tags of Arm's build attributes.
const CPU_ARCH: u64 = 6;
const PROFILE: u64 = 7;
const FP_ARCH: u64 = 10;
const FLOATS_IN_REGISTERS: u64 = 28;

/// How the firmware in `bytes` was built. None if it is no ELF file.
pub(super) fn of(bytes: &[u8]) -> Option<Build> {
    let elf = object::File::parse(bytes).ok()?;
    let comments = elf
        .section_by_name(".comment")
        .and_then(|section| section.data().ok());
    let comments = String::from_utf8_lossy(comments.unwrap_or_default());
    let version = comments
        .split('\0')
        .find_map(|comment| comment.strip_prefix("rustc version "));
    let (target, has_fpu) = target(&elf);
    Some(Build {
        target,
        compiler: version
            .map(|version| format!("rustc {version}"))
            .unwrap_or_default(),
        soft_float: Some(!has_fpu),
        ..Build::default()
    })
}

/// The nearest Rust target, and false if it is known to have no floating-point instructions.
fn target(elf: &object::File<'_>) -> (String, bool) {
    match (elf, elf.architecture(), elf.flags()) {
        (object::File::Elf32(elf), Architecture::Arm, _) => {
            arm(&attributes(elf).unwrap_or_default())
        }
        (_, Architecture::Riscv32 | Architecture::Riscv64, FileFlags::Elf { .. }) => {
            let text = elf
                .section_by_name(".riscv.attributes")
                .and_then(|section| section.data().ok());
            let text = String::from_utf8_lossy(text.unwrap_or_default());
            // The ISA string reads like `rv32i2p1_m2p0_c2p0_zmmul1p0`.
            let isa = text
                .split(|letter: char| letter.is_control())
                .find(|word| word.starts_with("rv"));
            let parts = isa
                .unwrap_or_default()
                .split('_')
                .skip(1)
                .filter_map(|part| part.chars().next());
            let letters: String = parts.filter(|letter| "mafdcv".contains(*letter)).collect();
            let bits = if elf.is_64() { 64 } else { 32 };
            (format!("riscv{bits}i{letters}"), letters.contains('f'))
        }
        (_, other, _) => (format!("{other:?}").to_lowercase(), true),
    }
}

fn arm(attributes: &[(u64, u64)]) -> (String, bool) {
    let value = |tag| {
        attributes
            .iter()
            .find(|attribute| attribute.0 == tag)
            .map_or(0, |attribute| attribute.1)
    };
    let core = match (value(CPU_ARCH), value(PROFILE) as u8) {
        (10, b'M') => "thumbv7m",
        (10, b'R') => "armv7r",
        (10, _) => "armv7a",
        (11 | 12, _) => "thumbv6m",
        (13, _) => "thumbv7em",
        (16, _) => "thumbv8m.base",
        (17, _) => "thumbv8m.main",
        (21, _) => "thumbv8.1m.main",
        _ => "arm",
    };
    let hard = if value(FLOATS_IN_REGISTERS) == 1 {
        "hf"
    } else {
        ""
    };
    (format!("{core}-none-eabi{hard}"), value(FP_ARCH) != 0)
}

/// The attributes that are numbers.
fn attributes(elf: &ElfFile<'_, FileHeader32<Endianness>>) -> object::Result<Vec<(u64, u64)>> {
    let endian = elf.endian();
    let mut found = Vec::new();
    let sections = elf.elf_section_table().iter();
    for section in sections.filter(|section| section.sh_type(endian) == SHT_ARM_ATTRIBUTES) {
        for vendor in section.attributes(endian, elf.data())?.subsections()? {
            for scope in vendor?.subsubsections() {
                let mut reader = scope?.attributes();
                while let Some(tag) = reader.read_tag()? {
                    // Tags 4 and 5 hold strings, as do all odd tags past 32.
                    if matches!(tag, 4 | 5) || (tag > 32 && tag % 2 == 1) {
                        reader.read_string()?;
                    } else {
                        found.push((tag, reader.read_integer()?));
                    }
                }
            }
        }
    }
    Ok(found)
}
