//! A chip's flash and RAM, and what else lies in its address space.

use barebench_board::{Board, Mcu, Region};
use std::fmt::Write;
use std::ops::Range;

/// The addresses that Arm keeps for a chip's devices.
const DEVICES: [Range<u32>; 2] = [0x4000_0000..0x6000_0000, 0xa000_0000..0xe000_0000];
/// From here on lie the core's own registers.
const SYSTEM: u32 = 0xe000_0000;
/// Each word of the second range stands for a bit of the first.
const BIT_BANDS: [(u32, Range<u32>); 2] = [
    (0x2000_0000, 0x2200_0000..0x2400_0000),
    (0x4000_0000, 0x4200_0000..0x4400_0000),
];
const ERASED: u8 = 0xff;

/// Why an image cannot be put on a chip.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each has its message")]
pub enum LoadError {
    #[error("it has bytes at {address:#x}, where {board} has no memory. That has {regions}")]
    Outside {
        address: u64,
        board: String,
        regions: String,
    },
    #[error(
        "its vector table at {table:#x} starts the core at {entry:#x}, which is not Thumb code of the image. Is \
         it cut short, or for another chip? {board} has {regions}"
    )]
    NoEntry {
        table: u32,
        entry: u32,
        board: String,
        regions: String,
    },
    #[error("{0} describes no Cortex-M with `[mcu]`, `timing.core` and its memory")]
    NoMicrocontroller(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Flash,
    Ram,
    Rom,
}

struct Bank {
    addresses: Range<u32>,
    /// The offset of the bank's bytes in `Memory::bytes`.
    offset: usize,
    kind: Kind,
}

/// What an address leads to.
pub(crate) enum Place {
    /// Memory, with the offset of the address's byte and the bytes from there to the end of the bank.
    Bytes {
        offset: usize,
        room: u32,
        kind: Kind,
    },
    /// One bit of the word at this address.
    Bit(u32, u32),
    Device,
    System,
    /// A boot ROM whose contents are not known.
    LackingRom,
    Nothing,
}

pub(crate) struct Memory {
    /// The bytes of all banks, and a word more so that a whole word can be read at any offset.
    pub(crate) bytes: Vec<u8>,
    banks: Vec<Bank>,
    /// The RAM in which a tracer takes an aligned access for the usual one: all or part of what the linker is given.
    pub(crate) main_ram: Range<u32>,
    devices: Vec<Range<u32>>,
    rom: Range<u32>,
    has_bit_bands: bool,
}

fn addresses(region: Region) -> Range<u32> {
    region.start.0 as u32..region.end() as u32
}

impl Memory {
    /// `rom` has the first bytes of the boot ROM, if they are known.
    pub(crate) fn new(board: &Board, keys: &Mcu, rom: &[u8]) -> Option<Self> {
        let (flash, ram) = (board.memory.flash?, board.memory.ram?);
        let mut memory = Self {
            bytes: Vec::new(),
            banks: Vec::new(),
            main_ram: addresses(ram),
            devices: board
                .memory
                .devices
                .iter()
                .copied()
                .map(addresses)
                .chain(DEVICES)
                .collect(),
            rom: keys.rom.map_or(0..0, addresses),
            has_bit_bands: keys.bit_bands,
        };
        memory.add(addresses(flash), Kind::Flash);
        for &ram in [&ram].into_iter().chain(&keys.more_ram) {
            memory.add(addresses(ram), Kind::Ram);
        }
        if !rom.is_empty() {
            let (offset, length) = (memory.bytes.len(), rom.len().min(memory.rom.len()));
            memory.add(memory.rom.clone(), Kind::Rom);
            memory.bytes[offset..][..length].copy_from_slice(&rom[..length]);
        }
        for alias in &keys.aliases {
            if let Place::Bytes { offset, room, kind } = memory.place(alias.of.0 as u32) {
                let start = alias.start.0 as u32;
                memory.banks.push(Bank {
                    addresses: start..start.saturating_add(room),
                    offset,
                    kind,
                });
            }
        }
        memory.bytes.extend([0; 4]);
        Some(memory)
    }

    fn add(&mut self, addresses: Range<u32>, kind: Kind) {
        let offset = self.bytes.len();
        self.bytes.resize(
            offset + addresses.len(),
            if kind == Kind::Ram { 0 } else { ERASED },
        );
        self.banks.push(Bank {
            addresses,
            offset,
            kind,
        });
    }

    pub(crate) fn place(&self, address: u32) -> Place {
        if let Some(bank) = self
            .banks
            .iter()
            .find(|bank| bank.addresses.contains(&address))
        {
            let offset = bank.offset + (address - bank.addresses.start) as usize;
            return Place::Bytes {
                offset,
                room: bank.addresses.end - address,
                kind: bank.kind,
            };
        }
        match BIT_BANDS
            .iter()
            .find(|(_, band)| self.has_bit_bands && band.contains(&address))
        {
            Some((bits, band)) => {
                let bit = (address - band.start) / 4;
                Place::Bit(bits + bit / 32 * 4, bit % 32)
            }
            None if self.rom.contains(&address) => Place::LackingRom,
            None if address >= SYSTEM => Place::System,
            None if self
                .devices
                .iter()
                .any(|devices| devices.contains(&address)) =>
            {
                Place::Device
            }
            None => Place::Nothing,
        }
    }

    /// The bytes from an address to the end of its bank, as a debugger sees them.
    pub(crate) fn from(&mut self, address: u32) -> &mut [u8] {
        match self.place(address) {
            Place::Bytes { offset, room, .. } => &mut self.bytes[offset..][..room as usize],
            _ => &mut [],
        }
    }

    pub(crate) fn word(&mut self, address: u32) -> Option<u32> {
        self.from(address)
            .first_chunk()
            .map(|bytes| u32::from_le_bytes(*bytes))
    }

    /// Lists the banks, as in `flash from 0x0 to 0x80000, RAM from 0x20000000 to 0x20010000`.
    pub(crate) fn describe(&self) -> String {
        let mut text = String::new();
        for Bank {
            addresses, kind, ..
        } in &self.banks
        {
            let name = match kind {
                Kind::Flash => "flash",
                Kind::Ram => "RAM",
                Kind::Rom => "ROM",
            };
            let comma = if text.is_empty() { "" } else { ", " };
            _ = write!(
                text,
                "{comma}{name} from {:#x} to {:#x}",
                addresses.start, addresses.end
            );
        }
        text
    }
}
