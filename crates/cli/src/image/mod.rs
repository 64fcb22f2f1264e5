//! A built benchmark or firmware file, and what it says of itself.

pub(crate) mod boot_file;
mod foreign;
mod futures;
mod location;
pub(crate) mod parts;
mod patching;
mod program;
mod provenance;
mod raw;
mod stack;

pub(crate) use raw::flatten;

use anyhow::{Context, Result};
use barebench_board::Board;
use barebench_trace::Program;
use barebench_wire::{OPTIONS_BYTES, OPTIONS_SYMBOL};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub(crate) struct Image {
    pub(crate) path: PathBuf,
    pub(crate) board: Board,
    pub(crate) bytes: Vec<u8>,
    /// The compiler flags that the image was built with, as a baseline records them, if they are known.
    pub(crate) flags: Option<String>,
    /// Where the options block lies, as linked, or 0 if there is none.
    pub(crate) options_address: u64,
    /// Where the options block lies in the file. Firmware of the user's own has none.
    options_offset: Option<usize>,
    program: OnceLock<Program>,
}

/// Where a file keeps the bytes that are loaded at an address.
fn offset_in_file(elf: &object::File<'_>, address: u64, bytes: usize) -> Option<usize> {
    elf.segments().find_map(|segment| {
        let (start, length) = segment.file_range();
        let within = address.checked_sub(segment.address())?;
        (within + bytes as u64 <= length).then_some((start + within) as usize)
    })
}

impl Image {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let image = || {
            let bytes = std::fs::read(path)?;
            let elf = object::File::parse(bytes.as_slice()).context("it is not an ELF file")?;
            let description = elf.section_by_name(".barebench.board");
            let description =
                description.context("it was not made by `barebench_boards::main!`")?;
            let mut board = Board::of_image(str::from_utf8(description.data()?)?)?;
            board.clock = board.clock.or(board.top_clock());
            let options = elf.symbol_by_name(OPTIONS_SYMBOL);
            let options =
                options.context("it has no symbols: set `strip = false` in its profile")?;
            let options_address = options.address();
            let options_offset = offset_in_file(&elf, options_address, OPTIONS_BYTES);
            anyhow::Ok(Self {
                path: path.to_owned(),
                board,
                flags: None,
                options_address,
                options_offset,
                bytes,
                program: OnceLock::new(),
            })
        };
        image().with_context(|| format!("cannot use {} as a benchmark", path.display()))
    }

    /// Reads firmware of the user's own, whose board is called `board` in reports.
    pub(crate) fn firmware(path: &Path, board: &str) -> Result<Self> {
        let bytes = std::fs::read(path);
        let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
        let build = provenance::of(&bytes);
        let build = build.with_context(|| format!("{} is not an ELF file", path.display()))?;
        Ok(Self {
            path: path.to_owned(),
            board: Board {
                name: board.to_owned(),
                build,
                ..Board::default()
            },
            bytes,
            flags: None,
            options_address: 0,
            options_offset: None,
            program: OnceLock::new(),
        })
    }

    /// Whether the image has barebench's harness, and is no firmware of the user's own.
    pub(crate) fn has_harness(&self) -> bool {
        self.options_address != 0
    }

    pub(crate) fn is_elf(&self) -> bool {
        self.bytes.starts_with(&object::elf::ELFMAG)
    }

    /// The bench target's name, without the hash that cargo adds.
    pub(crate) fn file(&self) -> String {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        name.rsplit_once('-')
            .filter(|(_, hash)| hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok())
            .map_or(&*name, |(stem, _)| stem)
            .to_owned()
    }

    /// The value of a symbol, such as those of the linker script.
    pub(crate) fn address_of(&self, symbol: &str) -> Result<u64> {
        let elf = object::File::parse(self.bytes.as_slice())?;
        let found = elf.symbol_by_name(symbol).map(|symbol| symbol.address());
        found.with_context(|| format!("the image has no symbol {symbol}"))
    }

    /// The addresses of the bodies whose result is the future of an `async` function or block.
    pub(crate) fn bodies_that_return_futures(&self) -> HashSet<u64> {
        futures::bodies(&self.bytes).unwrap_or_default()
    }
}
