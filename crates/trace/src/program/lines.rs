//! From a line of source to the instructions at which it starts.

use super::debug::{Bytes, with_units};
use super::{Frame, Program};
use addr2line::gimli::{self, Dwarf, Unit};
use std::collections::{BTreeMap, btree_map::Entry};

/// The start of a statement, as a table of lines has it.
struct Statement {
    path: String,
    line: u64,
    address: u64,
}

impl Program {
    /// For each file whose path ends in `file`, and each of its lines that has code: where that line starts.
    /// A line has one start in each copy that the compiler has made of its function.
    pub fn starts_of_lines(&self, file: &str) -> BTreeMap<String, BTreeMap<u64, Vec<u64>>> {
        let file = file.replace('\\', "/");
        let ending = format!("/{}", file.trim_start_matches("./").trim_start_matches('/'));
        let mut copies = BTreeMap::<(String, u64, u64, Vec<Frame>), u64>::new();
        for (image, tag) in self.elves() {
            let found = with_units(image, |dwarf, units| {
                units
                    .iter()
                    .map(|unit| statements(dwarf, unit, &ending))
                    .collect::<gimli::Result<Vec<_>>>()
            });
            for Statement {
                path,
                line,
                address,
            } in found.into_iter().flatten().flatten()
            {
                let address = address.wrapping_add(tag);
                if let Some(host) = self.function_at(address) {
                    let first = copies
                        .entry((
                            path.clone(),
                            line,
                            host.start,
                            self.inliners(address, &path),
                        ))
                        .or_insert(address);
                    *first = address.min(*first);
                }
            }
        }
        let mut starts = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for ((path, line, ..), address) in copies {
            starts
                .entry(path)
                .or_default()
                .entry(line)
                .or_default()
                .push(address);
        }
        starts
    }

    /// The lines that have inlined the innermost function at `address` that is written in the file `path`.
    fn inliners(&self, address: u64, path: &str) -> Vec<Frame> {
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_elsewhere = |frame: &Frame| {
            frame
                .line
                .as_ref()
                .is_none_or(|(file, _)| !file.ends_with(name))
        };
        self.frames(address)
            .into_iter()
            .skip_while(is_elsewhere)
            .skip(1)
            .collect()
    }
}

fn statements<'image>(
    dwarf: &Dwarf<Bytes<'image>>,
    unit: &Unit<Bytes<'image>>,
    ending: &str,
) -> gimli::Result<Vec<Statement>> {
    let Some(program) = unit.line_program.clone() else {
        return Ok(Vec::new());
    };
    let text = |value| {
        Ok::<_, gimli::Error>(
            dwarf
                .attr_string(unit, value)?
                .to_string_lossy()
                .replace('\\', "/"),
        )
    };
    let home = unit
        .comp_dir
        .map(|folder| folder.to_string_lossy().replace('\\', "/"));
    let (mut rows, mut found, mut paths) = (program.rows(), Vec::new(), BTreeMap::new());
    let mut start_of_sequence = None;
    while let Some((header, row)) = rows.next_row()? {
        // The linker leaves the lines of a function that it has dropped, at address 0.
        let is_dropped =
            *start_of_sequence.get_or_insert(row.address()) == 0 && !unit_starts_at_0(dwarf, unit)?;
        start_of_sequence.take_if(|_| row.end_sequence());
        let (Some(file), Some(line)) = (row.file(header), row.line()) else {
            continue;
        };
        if is_dropped || row.end_sequence() || !row.is_stmt() {
            continue;
        }
        if let Entry::Vacant(path) = paths.entry(row.file_index()) {
            let parts = [
                home.clone(),
                file.directory(header).map(text).transpose()?,
                Some(text(file.path_name())?),
            ];
            path.insert(joined(parts.iter().flatten()));
        }
        let path = &paths[&row.file_index()];
        if format!("/{path}").ends_with(ending) {
            found.push(Statement {
                path: path.clone(),
                line: line.get(),
                address: row.address(),
            });
        }
    }
    Ok(found)
}

/// Whether all of a unit's code is one piece at address 0, as that of a program under an operating system can
/// be.
fn unit_starts_at_0<'image>(
    dwarf: &Dwarf<Bytes<'image>>,
    unit: &Unit<Bytes<'image>>,
) -> gimli::Result<bool> {
    let mut entries = unit.entries();
    let has_ranges = entries
        .next_dfs()?
        .is_some_and(|root| root.has_attr(gimli::DW_AT_ranges));
    Ok(!has_ranges
        && dwarf
            .unit_ranges(unit)?
            .next()?
            .is_some_and(|range| range.begin == 0))
}

/// A path with no `.` and no `..` in it. An absolute part takes the place of those before it.
fn joined<'a>(parts: impl Iterator<Item = &'a String>) -> String {
    let mut names = Vec::new();
    for part in parts {
        if part.starts_with('/') || part.get(1..2) == Some(":") {
            names.clear();
        }
        for name in part.split('/') {
            match name {
                "." => {}
                ".." => _ = names.pop(),
                _ => names.push(name),
            }
        }
    }
    names.join("/")
}
