//! Raises the alignment of every function, constant and static in the linker's inputs.
//!
//! A copy or a search takes other instructions when its data lies differently within a word, and a
//! linker packs byte strings end to end. With every item aligned, adding one moves no other within
//! its line.

use anyhow::Result;
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endian, Endianness, FileKind, elf};

/// How the names of the sections start that hold one function, constant or static.
const ALIGNED: [&str; 7] = [
    ".text.",
    ".rodata.",
    ".data.",
    ".bss.",
    ".srodata.",
    ".sdata.",
    ".sbss.",
];

/// An object, or an archive of them, whose sections have at least this alignment.
pub(super) fn aligned(mut file: Vec<u8>, alignment: u64) -> Result<Vec<u8>> {
    let members = match ArchiveFile::parse(&*file) {
        Ok(archive) => archive
            .members()
            .map(|member| Ok(member?.file_range()))
            .collect::<Result<_>>()?,
        Err(_) => vec![(0, file.len() as u64)],
    };
    for (start, length) in members {
        let object = &mut file[start as usize..][..length as usize];
        match FileKind::parse(&*object) {
            Ok(FileKind::Elf32) => align::<elf::FileHeader32<Endianness>>(object, alignment)?,
            Ok(FileKind::Elf64) => align::<elf::FileHeader64<Endianness>>(object, alignment)?,
            _ => {}
        }
    }
    Ok(file)
}

fn align<Elf: FileHeader<Endian = Endianness>>(object: &mut [u8], alignment: u64) -> Result<()> {
    let header = Elf::parse(&*object)?;
    let endian = header.endian()?;
    let sections = header.sections(endian, &*object)?;
    let word = size_of::<Elf::Word>();
    let size = size_of::<Elf::SectionHeader>();
    let table = header.e_shoff(endian).into() as usize;
    let is_loose = |section: &Elf::SectionHeader| {
        let name = sections.section_name(endian, section).unwrap_or_default();
        section.sh_addralign(endian).into() < alignment
            && ALIGNED
                .iter()
                .any(|start| name.starts_with(start.as_bytes()))
    };
    let loose = sections
        .iter()
        .enumerate()
        .filter(|(_, section)| is_loose(section));
    // `sh_addralign` is the last word but one of a section's header.
    let fields: Vec<_> = loose
        .map(|(index, _)| table + (index + 1) * size - 2 * word)
        .collect();
    let value = if endian.is_big_endian() {
        alignment.to_be_bytes()[8 - word..].to_vec()
    } else {
        alignment.to_le_bytes()[..word].to_vec()
    };
    for at in fields {
        object[at..at + word].copy_from_slice(&value);
    }
    Ok(())
}
