//! A core with all that it can reach, and its loads and stores.

use crate::devices::Devices;
use crate::fault::{Fault, Trap, Use};
use crate::features::Features;
use crate::memory::{Kind, Memory, Place};
use crate::registers::Registers;
use crate::system::{System, TRAPS_UNALIGNED};
use barebench_timing::{Effect, EffectKind};

const PAGE_BYTES: u32 = 1 << 10;
const PAGES: usize = 256;

/// A page of plain memory that has been looked up, with what the core may do in all of it.
#[derive(Clone, Copy)]
struct Page {
    /// The page's address if it may be read, or else `NO_ADDRESS`.
    readable: u32,
    /// The page's address if it may be written, or else `NO_ADDRESS`.
    writable: u32,
    /// The offset of the page's bytes in `Memory::bytes`.
    offset: u32,
    /// Each access to the page is noted as an effect.
    is_noted: bool,
}

/// No access has this address once it is rounded down to a page.
const NO_ADDRESS: u32 = u32::MAX;
const NO_PAGE: Page = Page {
    readable: NO_ADDRESS,
    writable: NO_ADDRESS,
    offset: 0,
    is_noted: true,
};

pub(crate) struct Core {
    pub(crate) features: Features,
    pub(crate) registers: Registers,
    pub(crate) system: System,
    pub(crate) memory: Memory,
    pub(crate) devices: Devices,
    /// The cycles before the running block.
    pub(crate) now: u64,
    /// The place of the running instruction in its block.
    pub(crate) place: u16,
    /// What the running block has done that a timing model or a tracer must know.
    pub(crate) effects: Vec<Effect>,
    /// Even the aligned accesses to RAM are noted in `effects`.
    pub(crate) notes_every_access: bool,
    /// The running block is one instruction, so the time is exact and an exception can follow at once.
    pub(crate) may_use_devices: bool,
    /// An exception may be due, or a setting has changed.
    pub(crate) needs_attention: bool,
    /// The flash has been written, so that decoded blocks may be out of date.
    pub(crate) has_changed_flash: bool,
    /// A tracer's secret has been written into the core's memory.
    pub(crate) has_planted: bool,
    /// The offset and the former value of each byte written while this is `Some`, for undoing the writes.
    pub(crate) journal: Option<Vec<(usize, u8)>>,
    pages: Box<[Page; PAGES]>,
    /// The running instruction has only the rights of unprivileged code.
    waives_privilege: bool,
}

fn low_bytes(bytes: u32) -> u32 {
    u32::MAX >> (32 - 8 * bytes)
}

impl Core {
    pub(crate) fn new(
        features: Features,
        system: System,
        memory: Memory,
        devices: Devices,
    ) -> Self {
        Self {
            features,
            registers: Registers::default(),
            system,
            memory,
            devices,
            now: 0,
            place: 0,
            effects: Vec::new(),
            notes_every_access: false,
            may_use_devices: false,
            needs_attention: true,
            has_changed_flash: false,
            has_planted: false,
            journal: None,
            pages: Box::new([NO_PAGE; PAGES]),
            waives_privilege: false,
        }
    }

    /// Drops the pages that were looked up. Call this when the code's rights may have changed.
    pub(crate) fn forget_pages(&mut self) {
        self.pages.fill(NO_PAGE);
    }

    #[inline]
    pub(crate) fn note(&mut self, kind: EffectKind, value: u64) {
        self.effects.push(Effect {
            place: self.place,
            kind,
            size: 0,
            value,
        });
    }

    /// Has even the aligned accesses to RAM noted, from the page of this address on.
    pub(crate) fn note_accesses_from(&mut self, address: u64) {
        let end = &mut self.memory.main_ram.end;
        if address < u64::from(*end) {
            *end = address as u32 / PAGE_BYTES * PAGE_BYTES;
        }
    }

    #[inline]
    pub(crate) fn note_access(&mut self, kind: EffectKind, address: u32, bytes: u32) {
        self.effects.push(Effect {
            place: self.place,
            kind,
            size: bytes as u16,
            value: address.into(),
        });
    }

    /// The cached page that an address would be in, and the value that the page's `readable` or `writable`
    /// has if the access is aligned and allowed.
    #[inline(always)]
    fn page(&self, address: u32, bytes: u32) -> (Page, u32) {
        (
            self.pages[(address / PAGE_BYTES) as usize % PAGES],
            address & (!(PAGE_BYTES - 1) | (bytes - 1)),
        )
    }

    #[inline(always)]
    pub(crate) fn load(&mut self, address: u32, bytes: u32) -> Result<u32, Trap> {
        let (page, wanted) = self.page(address, bytes);
        let offset = (page.offset + address % PAGE_BYTES) as usize;
        match self
            .memory
            .bytes
            .get(offset..)
            .and_then(<[u8]>::first_chunk)
        {
            Some(&word) if page.readable == wanted => {
                if page.is_noted {
                    self.note_access(EffectKind::Load, address, bytes);
                }
                Ok(u32::from_le_bytes(word) & low_bytes(bytes))
            }
            _ => self.load_with_care(address, bytes),
        }
    }

    #[inline(always)]
    pub(crate) fn store(&mut self, address: u32, bytes: u32, value: u32) -> Result<(), Trap> {
        let (page, wanted) = self.page(address, bytes);
        let offset = (page.offset + address % PAGE_BYTES) as usize;
        match self
            .memory
            .bytes
            .get_mut(offset..)
            .and_then(<[u8]>::first_chunk_mut)
        {
            Some(word) if page.writable == wanted => {
                *word = (u32::from_le_bytes(*word) & !low_bytes(bytes) | value & low_bytes(bytes))
                    .to_le_bytes();
                if page.is_noted {
                    self.note_access(EffectKind::Store, address, bytes);
                }
                Ok(())
            }
            _ => self.store_with_care(address, bytes, value),
        }
    }

    pub(crate) fn without_privilege(
        &mut self,
        access: impl FnOnce(&mut Self) -> Result<(), Trap>,
    ) -> Result<(), Trap> {
        self.forget_pages();
        self.waives_privilege = true;
        let outcome = access(self);
        self.waives_privilege = false;
        self.forget_pages();
        outcome
    }

    fn is_privileged(&self) -> bool {
        self.registers.is_privileged() && !self.waives_privilege
    }

    /// Whether the MPU and the default map let the running code use an address in this way.
    pub(crate) fn allows(&self, usage: Use, address: u32) -> bool {
        self.system.mpu.allows(
            usage,
            address,
            self.is_privileged(),
            self.is_above_priorities(),
        )
    }

    fn check(&self, usage: Use, address: u32, bytes: u32) -> Result<(), Fault> {
        if !address.is_multiple_of(bytes) && self.system.configuration & TRAPS_UNALIGNED != 0 {
            return Err(Fault::Unaligned(address));
        }
        match [address, address.wrapping_add(bytes - 1)]
            .into_iter()
            .find(|&end| !self.allows(usage, end))
        {
            Some(forbidden) => Err(Fault::Forbidden(usage, forbidden)),
            None => Ok(()),
        }
    }

    #[inline(never)]
    fn load_with_care(&mut self, address: u32, bytes: u32) -> Result<u32, Trap> {
        self.check(Use::Load, address, bytes)?;
        let value = self.read(address, bytes)?;
        self.note_access(EffectKind::Load, address, bytes);
        if self.devices.take_use_of_guess() {
            self.note(EffectKind::Guessed, address.into());
        }
        self.learn_page(address);
        Ok(value)
    }

    #[inline(never)]
    fn store_with_care(&mut self, address: u32, bytes: u32, value: u32) -> Result<(), Trap> {
        self.check(Use::Store, address, bytes)?;
        self.write(address, bytes, value)?;
        self.note_access(EffectKind::Store, address, bytes);
        self.learn_page(address);
        Ok(())
    }

    fn learn_page(&mut self, address: u32) {
        let start = address - address % PAGE_BYTES;
        let slot = (address / PAGE_BYTES) as usize % PAGES;
        let Place::Bytes {
            offset,
            room: PAGE_BYTES..,
            kind,
        } = self.memory.place(start)
        else {
            return;
        };
        if self.pages[slot].readable == start {
            return;
        }
        let is_open = |usage| {
            (0..PAGE_BYTES)
                .step_by(crate::system::SMALLEST_REGION)
                .all(|within| self.allows(usage, start + within))
        };
        let if_open = |is_open: bool| if is_open { start } else { NO_ADDRESS };
        self.pages[slot] = Page {
            readable: if_open(is_open(Use::Load)),
            writable: if_open(kind == Kind::Ram && self.journal.is_none() && is_open(Use::Store)),
            offset: offset as u32,
            is_noted: self.notes_every_access || !self.memory.main_ram.contains(&start),
        };
    }

    /// Reads past the MPU, and leaves no effect.
    pub(crate) fn read(&mut self, address: u32, bytes: u32) -> Result<u32, Trap> {
        let word = match self.memory.place(address) {
            Place::Bytes { offset, room, .. } if room >= bytes => {
                let own = self.memory.bytes[offset..][..bytes as usize].iter();
                return Ok(own
                    .rev()
                    .fold(0, |value, &byte| value << 8 | u32::from(byte)));
            }
            Place::Bit(word, bit) => return Ok(self.read(word, 4)? >> bit & 1),
            Place::LackingRom => return Err(Trap::LacksRom(address)),
            Place::Device | Place::System if !self.may_use_devices => {
                return Err(Trap::NeedsOwnBlock);
            }
            Place::Device => self.devices.read(address, self.now),
            Place::System if self.is_privileged() || !System::is_privileged(address) => {
                let own = self
                    .system
                    .read(address & !3, self.now, self.registers.exception);
                own.unwrap_or_else(|| self.devices.read(address, self.now))
            }
            _ => return Err(Fault::NoMemory(Use::Load, address).into()),
        };
        Ok(word >> (address % 4 * 8) & low_bytes(bytes))
    }

    /// Writes past the MPU, and leaves no effect.
    pub(crate) fn write(&mut self, address: u32, bytes: u32, value: u32) -> Result<(), Trap> {
        let (word, mask) = (
            value << (address % 4 * 8),
            low_bytes(bytes) << (address % 4 * 8),
        );
        match self.memory.place(address) {
            Place::Bytes {
                kind: Kind::Rom, ..
            } => {}
            Place::Bytes { offset, room, kind } if room >= bytes => {
                for (place, byte) in (offset..offset + bytes as usize).zip(value.to_le_bytes()) {
                    let former = std::mem::replace(&mut self.memory.bytes[place], byte);
                    if let Some(journal) = &mut self.journal {
                        journal.push((place, former));
                    }
                }
                self.has_changed_flash |= kind == Kind::Flash;
                self.needs_attention |= kind == Kind::Flash;
            }
            Place::Bit(word, bit) => {
                let others = self.read(word, 4)? & !(1 << bit);
                self.devices.take_use_of_guess();
                self.write(word, 4, others | (value & 1) << bit)?;
            }
            Place::LackingRom => return Err(Trap::LacksRom(address)),
            Place::Device | Place::System if !self.may_use_devices => {
                return Err(Trap::NeedsOwnBlock);
            }
            Place::Device => {
                self.devices.write(address, word & mask, mask);
                self.needs_attention = true;
            }
            Place::System if self.is_privileged() || !System::is_privileged(address) => {
                if !self.system.write(address & !3, word & mask, mask, self.now) {
                    self.devices.write(address, word & mask, mask);
                }
                self.needs_attention = true;
            }
            _ => return Err(Fault::NoMemory(Use::Store, address).into()),
        }
        Ok(())
    }
}
