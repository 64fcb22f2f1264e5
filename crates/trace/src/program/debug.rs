//! Opens the debug information of an ELF file.

use addr2line::gimli::{self, Dwarf, EndianSlice, RunTimeEndian, Unit};
use object::{Object, ObjectSection};

pub(super) type Bytes<'image> = EndianSlice<'image, RunTimeEndian>;

/// What `read` makes of a file's debug information and its units. `None` if that is damaged.
pub(super) fn with_units<T>(
    image: &[u8],
    read: impl for<'image> FnOnce(&Dwarf<Bytes<'image>>, &[Unit<Bytes<'image>>]) -> gimli::Result<T>,
) -> Option<T> {
    let elf = object::File::parse(image).ok()?;
    let endian = if elf.is_little_endian() {
        RunTimeEndian::Little
    } else {
        RunTimeEndian::Big
    };
    let sections = gimli::DwarfSections::load(|id| {
        let section = elf.section_by_name(id.name());
        section.map_or(Ok(Default::default()), |section| {
            section.uncompressed_data()
        })
    })
    .ok()?;
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, endian));
    let (mut headers, mut units) = (dwarf.units(), Vec::new());
    while let Some(header) = headers.next().ok()? {
        units.push(dwarf.unit(header).ok()?);
    }
    read(&dwarf, &units).ok()
}
