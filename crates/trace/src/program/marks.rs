//! The marks that `BAREBENCH_BEGIN`, `barebench::begin!` and their like leave in an ELF file.
//!
//! Each is an address, one byte that is 1 for an end, and a name that ends in a zero. They lie in a
//! section that is not loaded.

use super::Program;
use object::{Object, ObjectSection};

/// GNU's linker drops a section that nothing refers to, unless its name says that it is debug information.
/// Cargo has such sections stripped from a release build, so Rust's marks have the second name.
const SECTIONS: [&str; 2] = [".debug_barebench", ".barebench.marks"];

/// One end of a span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    /// The span's name.
    pub name: String,
    /// The address of the instruction after the mark.
    pub address: u64,
    /// The span ends here. If not, it begins.
    pub is_end: bool,
}

impl Program {
    /// Its marks, in the order in which they were assembled.
    pub fn marks(&self) -> Vec<Mark> {
        let mut marks = Vec::new();
        for (elf, tag) in self
            .elves()
            .filter_map(|(bytes, tag)| Some((object::File::parse(bytes).ok()?, tag)))
        {
            for bytes in SECTIONS
                .iter()
                .filter_map(|name| elf.section_by_name(name)?.uncompressed_data().ok())
            {
                let mut rest = &*bytes;
                while let Some(mark) = take_mark(&mut rest, &elf) {
                    // A linker gives the address 0 or 1 to a mark in a function that it has dropped.
                    if mark.address > 1 {
                        marks.push(Mark {
                            address: mark.address.wrapping_add(tag),
                            ..mark
                        });
                    }
                }
            }
        }
        marks.retain(|mark| self.function_at(mark.address).is_some());
        marks
    }
}

fn take_mark(rest: &mut &[u8], elf: &object::File<'_>) -> Option<Mark> {
    let mut address = rest.split_off(..if elf.is_64() { 8 } else { 4 })?.to_vec();
    if elf.is_little_endian() {
        address.reverse();
    }
    let is_end = *rest.split_off_first()? == 1;
    let name = std::ffi::CStr::from_bytes_until_nul(rest).ok()?;
    rest.split_off(..=name.count_bytes())?;
    Some(Mark {
        name: name.to_string_lossy().trim().to_owned(),
        address: address
            .iter()
            .fold(0, |number, &byte| number << 8 | u64::from(byte)),
        is_end,
    })
}
