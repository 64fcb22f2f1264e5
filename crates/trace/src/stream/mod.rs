//! Reads a trace's records, and hands its blocks on to a source of windows.

mod retired;
pub(crate) mod words;

pub(crate) use retired::read_retired;
pub(crate) use words::{read_batches, read_words};

use crate::code::{BlockId, Code, Instruction};
use crate::flow::Signs;
use crate::protocol::Record;
use crate::windows::Windows;
use barebench_timing::{Effect, EffectKind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// The stream is not one that the plugin or the simulator writes.
pub(crate) struct Damaged;

/// Turns records into calls of a source of windows.
pub(crate) struct Feed<W> {
    code: Code,
    windows: W,
    /// The blocks, by the number that the stream gives each.
    defined: Vec<BlockId>,
    last: BlockId,
    /// The signs of the next block. `None` stands for the default, which nearly every block has.
    signs: Option<Signs>,
    core: usize,
    /// The exception that each core is handling.
    handlers: Vec<u16>,
    /// The last block has put its core to sleep.
    is_idle: bool,
    /// Set when the stream has been silent for long, though no core sleeps.
    pub(crate) silence: Arc<AtomicBool>,
}

impl<W: Windows> Feed<W> {
    pub(crate) fn new(code: Code, windows: W) -> Self {
        Self {
            code,
            windows,
            defined: Vec::new(),
            last: 0,
            signs: None,
            core: 0,
            handlers: vec![0],
            is_idle: false,
            silence: Arc::default(),
        }
    }

    /// Gives the block the next number.
    pub(crate) fn define(&mut self, instructions: &[Instruction], is_thumb: bool) {
        self.defined.push(self.code.define(instructions, is_thumb));
    }

    /// Takes any record but a definition.
    #[inline(always)]
    pub(crate) fn take(&mut self, record: Record) -> Result<(), Damaged> {
        match record {
            Record::Run { block } => {
                self.last = *self.defined.get(block as usize).ok_or(Damaged)?;
                self.is_idle = false;
                self.windows
                    .arrive(&self.code, self.last, self.signs.as_ref());
                if let Some(Signs { handler, .. }) = self.signs {
                    self.signs = (handler != 0).then_some(Signs {
                        handler,
                        ..Signs::default()
                    });
                }
            }
            Record::Access {
                place,
                address,
                size,
                is_store,
            } => {
                let kind = if is_store {
                    EffectKind::Store
                } else {
                    EffectKind::Load
                };
                self.windows.effect(Effect {
                    place,
                    kind,
                    size,
                    value: address,
                });
            }
            rare => return self.take_rare(rare),
        }
        Ok(())
    }

    #[inline(never)]
    fn take_rare(&mut self, record: Record) -> Result<(), Damaged> {
        let mut effect = |place, kind, value| {
            self.windows.effect(Effect {
                place,
                kind,
                size: 0,
                value,
            })
        };
        match record {
            Record::Operands { place, bytes } => effect(place, EffectKind::Operands, bytes),
            Record::Skipped { place } => effect(place, EffectKind::Skipped, 0),
            Record::StackPointer { place, address } => {
                effect(place, EffectKind::StackPointer, address)
            }
            Record::Register { place, value } => effect(place, EffectKind::Register, value),
            Record::Cause { code } => self.windows.note_cause(code),
            Record::BadAddress { address } => self.windows.note_bad_address(address),
            Record::Slept { cycles } => self.windows.sleep(cycles),
            Record::Took { cycles } => effect(0, EffectKind::Took, cycles.into()),
            Record::Guessed { place, address } => {
                effect(place, EffectKind::Guessed, address.into())
            }
            Record::FlashSettings { place, bits } => {
                effect(place, EffectKind::FlashSettings, bits.into())
            }
            Record::Left { after } if !self.defined.is_empty() => {
                self.last = self
                    .code
                    .beginning(self.last, after.into())
                    .ok_or(Damaged)?;
                self.windows.shorten(self.last);
            }
            Record::Cores { count } => self.windows.expect_cores(count),
            Record::Core { number } => {
                self.core = number as usize;
                self.handlers
                    .resize(self.handlers.len().max(self.core + 1), 0);
                let handler = self.handlers[self.core];
                self.signs = Some(Signs {
                    handler,
                    ..Signs::default()
                });
                self.windows.turn_to(number);
            }
            Record::CoresAreMixed => self.windows.doubt_cores(),
            Record::Handler { number, fpu } => {
                self.handlers[self.core] = number;
                let signs = self.signs.get_or_insert_default();
                signs.handler = number;
                signs.fpu = fpu;
            }
            Record::Vector { raised } => self.signs.get_or_insert_default().vector = Some(raised),
            Record::Stack { address } => self.signs.get_or_insert_default().stack = Some(address),
            Record::Idle => self.is_idle = true,
            Record::Left { .. }
            | Record::Define { .. }
            | Record::Run { .. }
            | Record::Access { .. } => return Err(Damaged),
        }
        Ok(())
    }

    pub(crate) fn is_done(&self) -> bool {
        self.windows.is_done() || self.code.moved_cut.is_some()
    }

    pub(crate) fn finish(self) -> Result<W::Outcome, crate::Error> {
        self.windows.finish(&self.code)
    }
}

impl From<Damaged> for crate::Error {
    fn from(_: Damaged) -> Self {
        Self::Damaged
    }
}
