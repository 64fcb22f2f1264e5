//! Records the registers that are wanted just before an instruction runs.

use super::Recorder;
use crate::block::Watched;
use crate::cortex_m;
use crate::output::Output;
use crate::protocol::Record;
use crate::registers::Registers;
use crate::settings::Target;
use crate::vectors::Base;

impl Recorder {
    /// Records what is wanted of a watched instruction, which is about to run.
    #[inline]
    pub(crate) fn before(&mut self, watched: &Watched) {
        let (Some(usual), output, place) = (&self.usual, &mut self.output, watched.place) else {
            return;
        };
        let registers = &usual.registers;
        if watched.wants_stack_pointer
            && let Some(address) = registers.word(&usual.stack_pointer)
            && (self.stack_pointer.replace(address) != Some(address) || place == 0)
        {
            output.send(Record::StackPointer { place, address });
        }
        if let Some((register, mask)) = &watched.key
            && let Some(value) = registers.word(register)
        {
            output.send(Record::Register {
                place,
                value: value & mask,
            });
        }
        if let Some(address) = watched.plants_at {
            for plant in std::mem::take(&mut self.settings.plants)
                .into_iter()
                .filter(|plant| plant.address == address)
            {
                let target = match &plant.target {
                    Target::At(address) => Some(*address),
                    Target::Behind(register) => registers.word(&registers.find(register)),
                };
                if let Some(value) = target.filter(|&target| registers.store(target, &plant.bytes))
                {
                    output.send(Record::Register { place, value });
                }
            }
        }
        if let Some(condition) = watched.condition
            && let Some(xpsr) = registers.word(&usual.status)
            && !cortex_m::holds(condition, xpsr as u32)
        {
            return output.send(Record::Skipped { place });
        }
        if !watched.operands.is_empty() {
            send_registers(output, watched, registers);
        }
        if let Some((register, is_supervisors)) = &watched.vector_base
            && let Some(address) = registers.word(register)
        {
            self.vectors.add(Base {
                address,
                is_supervisors: *is_supervisors,
            });
        }
        if let Some(block_move) = watched.block_move {
            let accesses =
                block_move.accesses(place, |number| registers.word(&registers.general(number)));
            for access in accesses.into_iter().flatten() {
                output.send(access);
            }
        }
    }
}

/// Sends all of an instruction's operands, or none if one cannot be read.
fn send_registers(output: &mut Output, watched: &Watched, registers: &Registers) {
    const MOST_BYTES: usize = 64;
    let (mut bytes, mut length) = ([0; MOST_BYTES], 0);
    for (register, range) in &watched.operands {
        let Some((value, room)) = registers
            .read(register)
            .zip(bytes.get_mut(length..length + range.len()))
        else {
            return;
        };
        room.copy_from_slice(&value.to_le_bytes()[range.clone()]);
        length += range.len();
    }
    send_operands(output, watched.place, &bytes[..length]);
}

pub(super) fn send_operands(output: &mut Output, place: u16, bytes: &[u8]) {
    for chunk in bytes.chunks(8) {
        let bytes = chunk
            .iter()
            .rev()
            .fold(0, |word, &byte| word << 8 | u64::from(byte));
        output.send(Record::Operands { place, bytes });
    }
}
