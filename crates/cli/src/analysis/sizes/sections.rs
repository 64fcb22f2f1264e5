//! The constants and statics that some functions refer to, by the relocations in the linker's inputs.
//!
//! This is how a linker decides what to keep. The finished image no longer tells.

use super::call_graph::is_the_boards;
use anyhow::Result;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol, Relocation, RelocationTarget};
use object::{SectionIndex, SectionKind, SymbolIndex, SymbolKind};
use std::collections::{HashMap, HashSet};

/// An object's place among the inputs, and one of its symbols.
type Definition = (usize, SymbolIndex);

pub(crate) struct Inputs<'data> {
    objects: Vec<object::File<'data>>,
    /// The global symbols, and every function.
    definitions: HashMap<&'data str, Definition>,
}

#[derive(Default)]
pub(super) struct Data {
    pub(super) constants: u64,
    pub(super) statics: u64,
    /// The code of the other functions whose addresses are taken.
    pub(super) pointed_to: u64,
}

impl<'data> Inputs<'data> {
    /// Indexes the linker's inputs. Each file is an object, or an archive of objects.
    pub(crate) fn new(files: &'data [Vec<u8>]) -> Result<Self> {
        let mut objects = Vec::new();
        for file in files.iter().map(Vec::as_slice) {
            match ArchiveFile::parse(file) {
                Ok(archive) => {
                    let members = archive
                        .members()
                        .filter_map(|member| member.ok()?.data(file).ok());
                    objects.extend(members.filter_map(|bytes| object::File::parse(bytes).ok()));
                }
                Err(_) => objects.push(object::File::parse(file)?),
            }
        }
        let mut definitions = HashMap::new();
        for takes_weak in [false, true] {
            for (place, object) in objects.iter().enumerate() {
                for symbol in object
                    .symbols()
                    .filter(|symbol| symbol.section_index().is_some())
                {
                    if (symbol.is_global() || symbol.kind() == SymbolKind::Text)
                        && symbol.is_weak() == takes_weak
                    {
                        definitions
                            .entry(symbol.name()?)
                            .or_insert((place, symbol.index()));
                    }
                }
            }
        }
        Ok(Self {
            objects,
            definitions,
        })
    }

    /// The alignment that the compiler asked for each section, by the section's name.
    pub(crate) fn alignments(&self) -> HashMap<&'data str, u64> {
        let sections = self.objects.iter().flat_map(|object| object.sections());
        sections
            .filter_map(|section| Some((section.name().ok()?, section.align())))
            .collect()
    }

    /// The section that a relocation leads to, and the offset and the symbol there.
    fn target(
        &self,
        place: usize,
        relocation: &Relocation,
        field: &[u8],
    ) -> Option<(usize, SectionIndex, u64, &'data str)> {
        let RelocationTarget::Symbol(index) = relocation.target() else {
            return None;
        };
        let own = self.objects[place].symbol_by_index(index).ok()?;
        let (place, index) = if own.is_local() {
            (place, index)
        } else {
            *self.definitions.get(own.name().ok()?)?
        };
        let symbol = self.objects[place].symbol_by_index(index).ok()?;
        let offset = match symbol.kind() {
            SymbolKind::Section if relocation.has_implicit_addend() => {
                u32::from_le_bytes(*field.first_chunk()?).into()
            }
            SymbolKind::Section => relocation.addend() as u64,
            _ => symbol.address(),
        };
        Some((place, symbol.section_index()?, offset, symbol.name().ok()?))
    }

    /// All that these functions refer to, and that this data refers to in its turn.
    pub(super) fn data_of<'n>(&self, functions: impl Iterator<Item = &'n str>) -> Result<Data> {
        let section_of = |name| {
            let &(place, index) = self.definitions.get(name)?;
            Some((
                place,
                self.objects[place]
                    .symbol_by_index(index)
                    .ok()?
                    .section_index()?,
            ))
        };
        let mut seen: HashSet<_> = functions.filter_map(section_of).collect();
        let mut waiting: Vec<_> = seen.iter().copied().collect();
        let mut data = Data::default();
        let mut merged = HashSet::new();
        while let Some((from, index)) = waiting.pop() {
            let referrer = self.objects[from].section_by_index(index)?;
            for (at, relocation) in referrer.relocations() {
                let field = referrer.data()?.get(at as usize..).unwrap_or_default();
                let Some((place, index, offset, name)) = self.target(from, &relocation, field)
                else {
                    continue;
                };
                let section = self.objects[place].section_by_index(index)?;
                if let Some(piece) = shared_piece(section.name()?, section.data()?, offset) {
                    data.constants += if merged.insert(piece) {
                        piece.len() as u64
                    } else {
                        0
                    };
                } else if seen.insert((place, index)) {
                    match section.kind() {
                        SectionKind::Text if is_the_boards(name) || formats_or_drops(name) => {
                            continue;
                        }
                        SectionKind::Text => {
                            data.pointed_to += section.size();
                            continue;
                        }
                        // Position-independent code has its tables of pointers here.
                        _ if section.name()?.starts_with(".data.rel.ro") => {
                            data.constants += section.size()
                        }
                        SectionKind::UninitializedData => data.statics += section.size(),
                        // An initialised variable's first value lies in the flash.
                        SectionKind::Data => {
                            data.statics += section.size();
                            data.constants += section.size();
                        }
                        _ => data.constants += section.size(),
                    }
                    waiting.push((place, index));
                }
            }
        }
        Ok(data)
    }
}

/// The bytes of the constant or string at `offset`, if its section is one that short values share. The
/// linker keeps each such value once.
fn shared_piece<'data>(section: &str, bytes: &'data [u8], offset: u64) -> Option<&'data [u8]> {
    let kind = section
        .strip_prefix(".rodata.")
        .or(section.strip_prefix(".srodata."))?;
    let rest = bytes.get(offset as usize..)?;
    match kind.strip_prefix("cst") {
        Some(length) => rest.get(..length.parse().ok()?),
        None => rest
            .split_inclusive(|&byte| byte == 0)
            .next()
            .filter(|_| kind.starts_with("str1.")),
    }
}

/// Whether a function is a `fmt` method or drop glue. A panic's message points to those, and so does
/// every table of a trait's methods.
fn formats_or_drops(mangled: &str) -> bool {
    let path = format!("{:#}", rustc_demangle::demangle(mangled));
    path.ends_with("::fmt") || path.contains("drop_in_place")
}
