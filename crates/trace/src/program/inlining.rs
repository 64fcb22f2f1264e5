//! Finds the copies of a function that the compiler has put inside others, by the debug information.

use super::Program;
use super::debug::{Bytes, with_units};
use addr2line::gimli::{self, AttributeValue, Dwarf, Unit, UnitOffset};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The most entries to follow for a name. A copy refers to its origin, and the origin to the declaration that
/// has the name.
const MOST_REFERENCES: usize = 4;

/// One copy of a function, inside another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlinedCopy {
    /// The function's path, without mangling.
    pub name: String,
    /// The start of the function that holds the copy.
    pub host: u64,
    /// The instruction at which a call starts.
    pub(crate) entry: u64,
    /// Its instructions. The caller's may lie between them.
    pub(crate) ranges: Vec<Range<u64>>,
}

impl InlinedCopy {
    pub(crate) fn holds(&self, address: u64) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }
}

impl Program {
    /// The inlined copies of the functions whose names are wanted, but for those inside another copy of the
    /// same function. A file with no debug information shows none.
    pub fn inlined_copies(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<InlinedCopy> {
        let mut copies = Vec::new();
        for (image, tag) in self.elves() {
            let found = with_units(image, |dwarf, units| {
                let mut search = Search {
                    dwarf,
                    units,
                    is_wanted: &is_wanted,
                    names: FxHashMap::default(),
                    found: Vec::new(),
                };
                (0..units.len()).try_for_each(|unit| search.walk(unit))?;
                Ok(search.found)
            });
            let tagged = |address: u64| address.wrapping_add(tag);
            copies.extend(found.into_iter().flatten().map(|copy| {
                InlinedCopy {
                    host: tagged(copy.host),
                    entry: tagged(copy.entry),
                    ranges: copy
                        .ranges
                        .iter()
                        .map(|range| tagged(range.start)..tagged(range.end))
                        .collect(),
                    name: copy.name,
                }
            }));
        }
        copies
    }
}

/// An entry, by the number of its unit and its place there.
type Place = (usize, UnitOffset);

struct Search<'a, 'image> {
    dwarf: &'a Dwarf<Bytes<'image>>,
    units: &'a [Unit<Bytes<'image>>],
    is_wanted: &'a dyn Fn(&str) -> bool,
    /// The name of each origin so far, if it is wanted.
    names: FxHashMap<Place, Option<String>>,
    found: Vec<InlinedCopy>,
}

impl<'image> Search<'_, 'image> {
    fn walk(&mut self, number: usize) -> gimli::Result<()> {
        let unit = &self.units[number];
        let (mut entries, mut host) = (unit.entries(), None);
        // The depths and the names of the wanted copies around the entry.
        let mut around: Vec<(isize, String)> = Vec::new();
        while let Some(entry) = entries.next_dfs()? {
            while around
                .pop_if(|(depth, _)| *depth >= entry.depth())
                .is_some()
            {}
            let ranges = || -> gimli::Result<Vec<Range<u64>>> {
                let (mut all, mut ranges) = (Vec::new(), self.dwarf.die_ranges(unit, entry)?);
                while let Some(range) = ranges.next()? {
                    all.push(range.begin..range.end);
                }
                Ok(all)
            };
            if entry.tag() == gimli::DW_TAG_subprogram {
                // A declaration may stand inside a function, and has no code.
                host = ranges()?.first().map(|range| range.start).or(host);
            }
            let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
            let origin = origin.filter(|_| entry.tag() == gimli::DW_TAG_inlined_subroutine);
            let Some((origin, host)) = origin
                .and_then(|origin| self.follow(number, origin))
                .zip(host)
            else {
                continue;
            };
            if !self.names.contains_key(&origin) {
                let name = self.name_of(origin).filter(|name| (self.is_wanted)(name));
                self.names.insert(origin, name);
            }
            let Some(name) = self.names[&origin].clone() else {
                continue;
            };
            let ranges = ranges()?;
            let (Some(first), false) = (
                ranges.first(),
                around.iter().any(|(_, outer)| *outer == name),
            ) else {
                continue;
            };
            let stated = entry.attr_value(gimli::DW_AT_entry_pc);
            let stated =
                stated.and_then(|value| self.dwarf.attr_address(unit, value).ok().flatten());
            around.push((entry.depth(), name.clone()));
            self.found.push(InlinedCopy {
                name,
                host,
                entry: stated
                    .filter(|entry| ranges.iter().any(|range| range.contains(entry)))
                    .unwrap_or(first.start),
                ranges,
            });
        }
        Ok(())
    }

    /// The entry that an attribute refers to. With link-time optimisation it may lie in another unit.
    fn follow(&self, from: usize, reference: AttributeValue<Bytes<'image>>) -> Option<Place> {
        match reference {
            AttributeValue::UnitRef(offset) => Some((from, offset)),
            AttributeValue::DebugInfoRef(offset) => {
                let mut units = self.units.iter().enumerate();
                units
                    .find_map(|(number, unit)| Some((number, offset.to_unit_offset(&unit.header)?)))
            }
            _ => None,
        }
    }

    /// The name as a symbol would have it.
    fn name_of(&self, mut place: Place) -> Option<String> {
        let mut plain = None;
        for _ in 0..MOST_REFERENCES {
            let unit = &self.units[place.0];
            let entry = unit.entry(place.1).ok()?;
            let text = |key| {
                Some(
                    self.dwarf
                        .attr_string(unit, entry.attr_value(key)?)
                        .ok()?
                        .to_string_lossy(),
                )
            };
            if let Some(mangled) =
                text(gimli::DW_AT_linkage_name).or_else(|| text(gimli::DW_AT_MIPS_linkage_name))
            {
                return Some(super::functions::demangled(&mangled));
            }
            plain = plain.or(text(gimli::DW_AT_name));
            let references = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
            match references.into_iter().find_map(|key| entry.attr_value(key)) {
                Some(reference) => place = self.follow(place.0, reference)?,
                None => break,
            }
        }
        plain.map(String::from)
    }
}
