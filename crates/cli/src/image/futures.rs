//! Finds the bodies that only make a future. No type check in the library can, so the debug
//! information tells.

use gimli::{AttributeValue, Dwarf, EndianSlice, RunTimeEndian};
use object::{Object, ObjectSection};
use std::collections::HashSet;

/// How the compiler's names for the types of `async` functions, blocks and closures start.
const FUTURE: &str = "{async_";
/// The function that a window calls is `entry<Input, Output, Closure>`.
const ENTRY: &str = "entry<";

/// The addresses of the bodies that return a future, as an image sends them. None if the image cannot
/// be read.
pub(super) fn bodies(image: &[u8]) -> Option<HashSet<u64>> {
    let elf = object::File::parse(image).ok()?;
    let section = |name| {
        elf.section_by_name(name)
            .and_then(|section| section.data().ok())
    };
    let mut found = HashSet::new();
    // Reading all the entries takes long, and most images have no such name.
    let names = section(".debug_str")?;
    let name_at = |at: usize| {
        std::ffi::CStr::from_bytes_until_nul(&names[at..])
            .ok()?
            .to_str()
            .ok()
    };
    if !memchr::memmem::find_iter(names, ENTRY)
        .filter_map(name_at)
        .any(returns_future)
    {
        return Some(found);
    }
    let endian = if elf.is_little_endian() {
        RunTimeEndian::Little
    } else {
        RunTimeEndian::Big
    };
    let load = |id: gimli::SectionId| {
        Ok(EndianSlice::new(
            section(id.name()).unwrap_or_default(),
            endian,
        ))
    };
    let dwarf = Dwarf::load::<_, gimli::Error>(load).ok()?;
    let mut headers = dwarf.units();
    while let Some(header) = headers.next().ok()? {
        let unit = dwarf.unit(header).ok()?;
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs().ok()? {
            let name = entry.attr_value(gimli::DW_AT_name);
            if let Some(AttributeValue::Addr(address)) = entry.attr_value(gimli::DW_AT_low_pc)
                && let Some(name) = name.and_then(|name| dwarf.attr_string(&unit, name).ok())
                && str::from_utf8(name.slice()).is_ok_and(returns_future)
            {
                // A Thumb function's pointer has bit 0 set.
                let is_arm = elf.architecture() == object::Architecture::Arm;
                found.extend([address, address | u64::from(is_arm)]);
            }
        }
    }
    Some(found)
}

fn returns_future(function: &str) -> bool {
    let arguments = function
        .strip_prefix(ENTRY)
        .unwrap_or_default()
        .replace("->", "");
    let mut depth = 0;
    let mut arguments = arguments.split(|character| {
        depth += i32::from("<([".contains(character)) - i32::from(">)]".contains(character));
        character == ',' && depth == 0
    });
    // A future inside another type, such as an `Option`, is the user's to know of.
    let output = arguments.nth(1).and_then(|output| output.split('<').next());
    output.is_some_and(|path| {
        path.rsplit("::")
            .next()
            .is_some_and(|name| name.starts_with(FUTURE))
    })
}

#[cfg(test)]
mod tests {
    use super::returns_future;

    #[test]
    fn only_the_output_counts() {
        let future = "bare::f::{async_fn_env#0}";
        assert!(returns_future(&format!(
            "entry<(u8, fn(u8) -> u8), {future}<u8>, F>"
        )));
        assert!(!returns_future(&format!("entry<{future}, u8, F>")));
        assert!(!returns_future(&format!("entry<(u8, {future}), u8, F>")));
        assert!(!returns_future(&format!(
            "entry<u8, core::Option<{future}>, F>"
        )));
    }
}
