//! A built benchmark file: what it says of itself, and copies of it with options filled in.

pub(crate) mod boot_file;
mod foreign;
mod futures;
pub(crate) mod parts;
mod program;
mod provenance;
mod raw;
pub(crate) mod saved;

pub(crate) use raw::flatten;

use crate::cargo::flags::Flags;
use anyhow::{Context, Result};
use barebench_board::{Board, Bytes, Layout};
use barebench_trace::{Frame, Isa, Program};
use barebench_wire::{OPTIONS_BYTES, OPTIONS_SYMBOL, Options};
use object::{Architecture, Object, ObjectSection, ObjectSegment, ObjectSymbol};
use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// How far back to look for an instruction that has a line, in bytes.
const LONGEST_ADDED_CODE: u64 = 256;

/// What an image for a debug probe writes to its chip's registers as it starts.
const FLASH_SET_UP_SYMBOL: &str = "BAREBENCH_FLASH_SET_UP";

/// The names of the handler that counts SysTick's wraps.
const WRAP_HANDLERS: [&str; 2] = ["SysTick", "count_a_wrap"];

/// Where in the source an instruction comes from.
pub(crate) struct Place {
    pub(crate) text: String,
    /// It is a line outside Rust's own library, and outside the handler that counts SysTick's wraps.
    pub(crate) is_users: bool,
}

pub(crate) struct Image {
    pub(crate) path: PathBuf,
    pub(crate) board: Board,
    pub(crate) bytes: Vec<u8>,
    /// How it was compiled, if that is known.
    pub(crate) flags: Option<Flags>,
    /// Where the options block lies, as linked, or 0 if there is none.
    pub(crate) options_address: u64,
    /// Firmware of the user's own has no options.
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

    /// Firmware of the user's own, which runs on a board that goes by `board`.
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

    /// What it loads, with `options` in it. A raw image lies at the start of the board's flash, or of its RAM.
    pub(crate) fn parts(&self, options: &Options<'_>) -> Result<parts::Parts> {
        let bytes = self.patched(options, Layout::Elf)?;
        let memory = self.board.memory.flash.or(self.board.memory.ram);
        let own =
            parts::of(&bytes).with_context(|| format!("cannot load {}", self.path.display()))?;
        Ok(own.unwrap_or_else(|| vec![(memory.map_or(0, |region| region.start.0), bytes)]))
    }

    /// Whether it has barebench's harness, and is no firmware of the user's own.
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

    /// A copy with `options` in it.
    pub(crate) fn patched(&self, options: &Options<'_>, layout: Layout) -> Result<Vec<u8>> {
        let mut bytes = self.bytes.clone();
        if self.options_address != 0 {
            let block = (self.options_offset).and_then(|at| bytes.get_mut(at..)?.first_chunk_mut());
            let block = block.context("the image's options block is not in its file")?;
            options
                .write(block)
                .context("the filters and events are too long")?;
        }
        if let Some(twin) = self.board.modelled_twin() {
            let words = twin.flash_set_up().into_iter().flat_map(<[u32; 3]>::from);
            let fields: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
            let address = self
                .address_of(FLASH_SET_UP_SYMBOL)
                .context("update the barebench crates")?;
            let offset = offset_in_file(
                &object::File::parse(self.bytes.as_slice())?,
                address,
                fields.len(),
            );
            let room = offset.and_then(|offset| bytes.get_mut(offset..offset + fields.len()));
            room.context("the image's room for the flash's set-up is not in its file")?
                .copy_from_slice(&fields);
        }
        match layout {
            Layout::Raw if self.is_elf() => flatten(&bytes),
            _ => Ok(bytes),
        }
    }

    /// The bytes for a real machine to boot. `options` gets the identity of this build.
    pub(crate) fn for_real_machine(&self, options: &mut Options<'_>) -> Result<Vec<u8>> {
        const BUILD_ID: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);
        options.streamed = true;
        // The options are part of the build. Zero would mean that there is no identity.
        options.build = BUILD_ID
            .checksum(&self.patched(options, Layout::Elf)?)
            .max(1);
        self.patched(options, Layout::Raw)
    }

    /// The value of a symbol, such as those of the linker script.
    pub(crate) fn address_of(&self, symbol: &str) -> Result<u64> {
        let elf = object::File::parse(self.bytes.as_slice())?;
        let found = elf.symbol_by_name(symbol).map(|it| it.address());
        found.with_context(|| format!("the image has no symbol {symbol}"))
    }

    /// The forbidden addresses below the stack.
    pub(crate) fn stack_guard(&self) -> Result<Range<u64>> {
        Ok(self.address_of("__guard_start")?..self.address_of("__stack_limit")?)
    }

    /// The stack, and all below it that no other stack can be in. A frame that is never written takes
    /// the pointer there without a fault.
    pub(crate) fn reach_of_stack_pointer(&self) -> Result<Range<u64>> {
        let elf = object::File::parse(self.bytes.as_slice())?;
        let guard = self.stack_guard()?.start;
        let below = elf.segments().filter(|segment| segment.address() < guard);
        let end_of_rest = below
            .map(|segment| segment.address() + segment.size())
            .max();
        Ok(end_of_rest.unwrap_or(0).min(guard)..self.address_of("__stack_top")? + 1)
    }

    /// The size of the stack, if this address lies in its guard.
    pub(crate) fn stack_overflowed_at(&self, address: u64) -> Option<Bytes> {
        let guard = self.stack_guard().ok().filter(|it| it.contains(&address))?;
        Some(Bytes(self.address_of("__stack_top").ok()? - guard.end))
    }

    /// The addresses of the bodies whose result is the future of an `async` function or block.
    pub(crate) fn bodies_that_return_futures(&self) -> HashSet<u64> {
        futures::bodies(&self.bytes).unwrap_or_default()
    }

    /// The disassembly of an instruction, or its bytes if it is not known.
    pub(crate) fn instruction_at(&self, address: u64) -> Option<String> {
        let elf = object::File::parse(self.bytes.as_slice()).ok()?;
        let (isa, longest) = match elf.architecture() {
            Architecture::Arm if elf.entry() & 1 == 1 => (Isa::Thumb, 4),
            Architecture::Arm => (Isa::Arm, 4),
            Architecture::Aarch64 => (Isa::Aarch64, 4),
            Architecture::Riscv32 => (Isa::Riscv32, 4),
            Architecture::Riscv64 => (Isa::Riscv64, 4),
            Architecture::S390x => (Isa::S390x, 6),
            _ => (Isa::X86_64, 15),
        };
        let bytes = elf
            .segments()
            .find_map(|it| it.data_range(address, longest).ok()?)?;
        Some(isa.disassemble(bytes, address))
    }

    /// The function and source line of an instruction. Inlined library code gives way to its caller.
    pub(crate) fn locate(&self, address: u64) -> Option<Place> {
        let program = self.program().ok()?;
        let frame_at = |address| {
            let mut frames = program.frames(address);
            let users = frames.iter().position(Frame::is_users).unwrap_or(0);
            (!frames.is_empty()).then(|| frames.swap_remove(users))
        };
        // What the compiler adds, such as a stack probe, has line 0. The line before it stands in.
        let is_added = |frame: &Frame| matches!(frame.line, Some((_, 0)));
        let mut frames = (address.saturating_sub(LONGEST_ADDED_CODE)..=address)
            .rev()
            .map_while(frame_at);
        let frame = frames
            .find(|frame| !is_added(frame))
            .or_else(|| frame_at(address))?;
        let text = match &frame.line {
            Some((file, line)) => format!("at {file}:{line} in {}", frame.function),
            None => format!("in {}", frame.function),
        };
        let is_users =
            frame.is_users() && !WRAP_HANDLERS.iter().any(|it| frame.function.ends_with(it));
        Some(Place { text, is_users })
    }
}
