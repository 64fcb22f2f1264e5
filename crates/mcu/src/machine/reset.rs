//! Puts firmware on a chip, and brings the chip out of reset.

use super::Machine;
use super::timekeeper::Timekeeper;
use crate::blocks::Blocks;
use crate::bus::Core;
use crate::devices::Devices;
use crate::features::Features;
use crate::memory::{LoadError, Memory, Place};
use crate::op::{LR, SP};
use crate::system::System;
use crate::waits::Waits;
use barebench_board::{Board, Core as Design, Mcu};
use barebench_trace::tap::Tap;
use std::num::NonZeroU64;

/// An interrupt that is raised again and again.
#[derive(Clone, Copy, Debug)]
pub struct Periodic {
    /// The number of the interrupt, from 0.
    pub interrupt: u16,
    /// The cycles from one raising of the interrupt to the next.
    pub cycles: NonZeroU64,
}

/// What a machine is to run.
#[derive(Clone, Debug, Default)]
pub struct Firmware {
    /// The address and the bytes of each part that is loaded.
    pub parts: Vec<(u64, Vec<u8>)>,
    /// The first bytes of the chip's boot ROM, or none.
    pub rom: Vec<u8>,
    /// The firmware needs no loader, and finds the flash set up for the board's clock, with caches on.
    pub finds_chip_set_up: bool,
    /// The addresses of the functions that are to return at once, with 0.
    pub skipped: Vec<u32>,
    /// The interrupts that the machine raises periodically.
    pub interrupts: Vec<Periodic>,
    /// The address of the firmware's control block for RTT.
    pub rtt: Option<u32>,
}

impl Firmware {
    fn has_byte_at(&self, address: u64) -> bool {
        self.parts
            .iter()
            .any(|(start, bytes)| address.wrapping_sub(*start) < bytes.len() as u64)
    }

    /// The address of the vector table: where the chip looks for it, or the image's lowest address if the
    /// image lies behind a boot loader that is not there.
    fn vector_table(&self, board: &Board, keys: &Mcu) -> u32 {
        let usual = keys
            .vector_table
            .filter(|_| !self.finds_chip_set_up)
            .or(board.memory.flash.map(|flash| flash.start))
            .map(|address| address.0);
        let lowest = self.parts.iter().map(|(start, _)| *start).min();
        usual
            .filter(|&usual| self.has_byte_at(usual))
            .or(lowest)
            .unwrap_or(0) as u32
    }
}

impl Machine {
    /// A board's chip as it comes out of reset. With a `tap`, it tells a tracer of all that it runs.
    pub fn new(board: &Board, firmware: &Firmware, tap: Option<Tap>) -> Result<Self, LoadError> {
        let parts = || {
            let (keys, chip) = (board.mcu.as_ref()?, board.chip().ok()??);
            let features = Features::of(chip.core, keys.fpu)?;
            Some((
                keys,
                chip,
                features,
                Memory::new(board, keys, &firmware.rom)?,
                board.clock.or(keys.top_clock)?.0,
            ))
        };
        let (keys, chip, features, memory, hertz) =
            parts().ok_or_else(|| LoadError::NoMicrocontroller(board.name.clone()))?;
        let mut core = Core::new(
            features,
            System::new(features, keys),
            memory,
            Devices::new(keys, hertz),
        );
        // The model of an M7 tells the two halves of a doubleword apart.
        core.notes_every_access =
            chip.core == Design::CortexM7 || tap.as_ref().is_some_and(Tap::wants_every_access);
        if let Some(tap) = &tap {
            core.note_accesses_from(tap.end_of_usual_ram());
        }
        core.may_use_devices = true;
        load(&mut core, board, firmware)?;
        start(
            &mut core,
            board,
            firmware,
            firmware.vector_table(board, keys),
        )?;
        for (register, mask, value) in board
            .flash_set_up()
            .into_iter()
            .filter(|_| firmware.finds_chip_set_up)
        {
            let others = core.read(register, 4).unwrap_or(0) & !mask;
            _ = core.write(register, 4, others | value);
        }
        Ok(Self {
            blocks: Blocks::new(
                &firmware.skipped,
                chip.core == Design::CortexM3,
                tap.clone(),
            ),
            timekeeper: Timekeeper::new(board, chip, &mut core, tap.map(Tap::recorder)),
            core,
            waits: Waits::default(),
            hertz,
            interrupts: firmware
                .interrupts
                .iter()
                .map(|&periodic| (periodic, periodic.cycles.get()))
                .collect(),
            rtt: firmware.rtt,
            instructions: 0,
            next_event: 0,
            next_chores: 0,
            rights: (0, None),
            fault: None,
        })
    }
}

fn load(core: &mut Core, board: &Board, firmware: &Firmware) -> Result<(), LoadError> {
    for (start, bytes) in &firmware.parts {
        let (mut address, mut rest) = (*start, bytes.as_slice());
        while let Some(&first) = rest.first() {
            let length = match u32::try_from(address).map(|address| core.memory.place(address)) {
                Ok(Place::Bytes { offset, room, .. }) => {
                    let length = rest.len().min(room as usize);
                    core.memory.bytes[offset..][..length].copy_from_slice(&rest[..length]);
                    length
                }
                // An image can have the settings that a programmer writes, as for an nRF's UICR.
                Ok(Place::Device)
                    if board
                        .memory
                        .devices
                        .iter()
                        .any(|region| (region.start.0..region.end()).contains(&address)) =>
                {
                    _ = core.write(address as u32, 1, first.into());
                    1
                }
                _ => {
                    return Err(LoadError::Outside {
                        address,
                        board: board.name.clone(),
                        regions: core.memory.describe(),
                    });
                }
            };
            address += length as u64;
            rest = &rest[length..];
        }
    }
    Ok(())
}

fn start(core: &mut Core, board: &Board, firmware: &Firmware, table: u32) -> Result<(), LoadError> {
    let [stack_top, entry] =
        [0, 4].map(|offset| core.memory.word(table.wrapping_add(offset)).unwrap_or(0));
    // Through an alias, the same bytes have another address.
    let offset_of = |address: u64| match core.memory.place(address as u32) {
        Place::Bytes { offset, .. } => Some(offset),
        _ => None,
    };
    let is_in_part = |(start, bytes): &(u64, Vec<u8>)| {
        offset_of(*start)
            .zip(offset_of(entry.into()))
            .is_some_and(|(start, entry)| entry.wrapping_sub(start) < bytes.len())
    };
    if entry & 1 == 0 || !firmware.parts.iter().any(is_in_part) {
        return Err(LoadError::NoEntry {
            table,
            entry,
            board: board.name.clone(),
            regions: core.memory.describe(),
        });
    }
    core.system.vector_table = table;
    core.registers.set(SP, stack_top);
    core.registers.set(LR, u32::MAX);
    core.registers.next = entry & !1;
    Ok(())
}
