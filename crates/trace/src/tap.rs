//! How a microcontroller in this process tells a tracer what it runs. It sends the records that the
//! plugin does, through a channel in place of a socket.

use crate::isa::thumb_op;
use crate::opcodes::Opcode;
use crate::protocol::{self, Record};
use crate::settings::{Accesses, Family, Field, Register, Settings, Target};
use barebench_timing::{Effect, EffectKind, Op};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};

pub use crate::protocol::FpuFrame;

const BATCH_WORDS: usize = 1 << 13;
/// The batches by which a microcontroller can be ahead of its tracer.
const BACKLOG: usize = 16;

/// The instructions of a block that starts at an address, as a timing model takes them.
pub fn timed_ops(start: u32, encodings: &[&[u8]]) -> Box<[Op]> {
    let mut next = u64::from(start);
    let op = |bytes: &&[u8]| {
        next += bytes.len() as u64;
        thumb_op(bytes, next - bytes.len() as u64)
    };
    encodings.iter().map(op).collect()
}

/// One word of an instruction's operands.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// The general register with this number.
    General(u8),
    /// The register of single precision with this number.
    FloatWord(u8),
}

/// A place in a microcontroller's memory.
#[derive(Clone, Copy, Debug)]
pub enum Destination {
    /// This address.
    At(u32),
    /// The address in the general register with this number.
    Behind(u8),
}

/// The way to one tracer, and what that tracer wants to know.
#[derive(Clone, Debug)]
pub struct Tap {
    sender: SyncSender<Vec<u64>>,
    settings: Arc<Settings>,
}

impl Tap {
    pub(crate) fn new(settings: Settings) -> (Self, Receiver<Vec<u64>>) {
        let (sender, receiver) = mpsc::sync_channel(BACKLOG);
        (
            Self {
                sender,
                settings: Arc::new(settings),
            },
            receiver,
        )
    }

    /// Whether even an aligned access to RAM is wanted.
    pub fn wants_every_access(&self) -> bool {
        self.settings.accesses == Accesses::All
    }

    /// The address from which each access to RAM is wanted.
    pub fn end_of_usual_ram(&self) -> u64 {
        self.settings.ram.end
    }

    /// Whether the stack pointer is wanted before each instruction.
    pub fn wants_stack_pointer(&self) -> bool {
        self.settings.stack_pointer
    }

    /// What is wanted of the instruction at an address, before it runs.
    pub fn operands_at(&self, address: u32) -> Box<[Operand]> {
        let probes = &self.settings.probes;
        let probe = probes
            .binary_search_by_key(&address.into(), |probe| probe.address)
            .ok();
        probe
            .into_iter()
            .flat_map(|place| &probes[place].registers)
            .flat_map(words_of)
            .collect()
    }

    /// The number of the general register whose value is wanted before the instruction at an address.
    pub fn key_at(&self, address: u32) -> Option<u8> {
        let key = self
            .settings
            .keys
            .iter()
            .find(|key| key.address == u64::from(address))?;
        number_of(&key.register)
    }

    /// What is to be written before the instruction at an address first runs, and where.
    pub fn plants_at(&self, address: u32) -> Vec<(Destination, Vec<u8>)> {
        let own = self
            .settings
            .plants
            .iter()
            .filter(|plant| plant.address == u64::from(address));
        own.filter_map(|plant| {
            let destination = match &plant.target {
                Target::At(address) => Destination::At(u32::try_from(*address).ok()?),
                Target::Behind(register) => Destination::Behind(number_of(register)?),
            };
            Some((destination, plant.bytes.clone()))
        })
        .collect()
    }

    /// What sends the records.
    pub fn recorder(self) -> Recorder {
        Recorder {
            sender: self.sender,
            words: Vec::new(),
            blocks: 0,
            exception: 0,
            keeps_stack: false,
            stack_pointer: None,
        }
    }
}

/// The number of a general register. A debugger numbers Arm's registers as instructions do.
fn number_of(register: &Register) -> Option<u8> {
    register.legacy.parse().ok()
}

fn words_of(Field { register, bytes }: &Field) -> Vec<Operand> {
    const LINK_REGISTER: u8 = 14;
    let (letter, number) = register.name.split_at(1);
    match (letter, number.parse::<u8>()) {
        ("r", Ok(number)) => vec![Operand::General(number)],
        ("d", Ok(number)) => bytes
            .clone()
            .step_by(4)
            .map(|byte| Operand::FloatWord(2 * number + byte as u8 / 4))
            .collect(),
        _ if register.name == "lr" => vec![Operand::General(LINK_REGISTER)],
        _ => Vec::new(),
    }
}

/// A block that a tracer has been told of.
#[derive(Clone, Copy, Debug)]
pub struct Defined {
    number: u32,
    may_change_stacks: bool,
}

/// How a core stands as a block starts.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    /// The exception that the core is handling, or 0.
    pub exception: u16,
    /// What the exception's frame has of the FPU's registers.
    pub fpu: FpuFrame,
    /// The stack pointer that is in use.
    pub stack_pointer: u32,
}

/// Sends the records of one run.
#[derive(Debug)]
pub struct Recorder {
    sender: SyncSender<Vec<u64>>,
    words: Vec<u64>,
    blocks: u32,
    exception: u16,
    /// The last block has left the stack pointer as the tracer knows it.
    keeps_stack: bool,
    /// The last stack pointer that was sent for an instruction.
    stack_pointer: Option<u64>,
}

impl Recorder {
    #[inline(always)]
    fn send(&mut self, record: Record) {
        let (first, second) = record.encode();
        self.words.push(first);
        self.words.extend(second);
    }

    /// Tells of a block, by its address and the bytes of each instruction.
    pub fn define(&mut self, start: u32, encodings: &[&[u8]]) -> Defined {
        self.send(Record::Define {
            address: start.into(),
            count: encodings.len() as u16,
            is_thumb: true,
        });
        self.words.extend(
            encodings
                .iter()
                .flat_map(|bytes| protocol::instruction_words(bytes)),
        );
        self.blocks += 1;
        let may_change_stacks = encodings
            .iter()
            .any(|bytes| Opcode::new(Family::CortexM, true, bytes).may_change_stacks());
        Defined {
            number: self.blocks - 1,
            may_change_stacks,
        }
    }

    /// Tells that a block has run, and what it did. False if the tracer wants no more.
    #[inline]
    pub fn run(&mut self, block: Defined, arrival: Arrival, effects: &[Effect]) -> bool {
        if std::mem::replace(&mut self.exception, arrival.exception) != arrival.exception {
            self.send(Record::Handler {
                number: arrival.exception,
                fpu: arrival.fpu,
            });
            self.keeps_stack &= arrival.exception != 0;
        }
        if !std::mem::replace(&mut self.keeps_stack, !block.may_change_stacks) {
            self.send(Record::Stack {
                address: arrival.stack_pointer.into(),
            });
        }
        self.words.push(protocol::run(block.number));
        if block.may_change_stacks {
            self.send(Record::StackPointer {
                place: 0,
                address: arrival.stack_pointer.into(),
            });
        }
        for &Effect {
            place,
            kind,
            size,
            value,
        } in effects
        {
            match kind {
                EffectKind::Load | EffectKind::Store => self.send(Record::Access {
                    place,
                    address: value,
                    size,
                    is_store: kind == EffectKind::Store,
                }),
                EffectKind::Operands => self.send(Record::Operands {
                    place,
                    bytes: value,
                }),
                EffectKind::Register => self.send(Record::Register { place, value }),
                EffectKind::Skipped => self.send(Record::Skipped { place }),
                EffectKind::StackPointer
                    if self.stack_pointer.replace(value) != Some(value) || place == 0 =>
                {
                    self.send(Record::StackPointer {
                        place,
                        address: value,
                    });
                }
                EffectKind::Guessed => self.send(Record::Guessed {
                    place,
                    address: value as u32,
                }),
                EffectKind::FlashSettings => self.send(Record::FlashSettings {
                    place,
                    bits: value as u32,
                }),
                EffectKind::StackPointer | EffectKind::Took => {}
            }
        }
        self.words.len() < BATCH_WORDS || self.flush()
    }

    /// Tells that the core has slept after the last block.
    pub fn sleep(&mut self, cycles: u64) {
        self.send(Record::Slept { cycles });
    }

    /// Sends all that has been told. False if the tracer wants no more.
    pub fn flush(&mut self) -> bool {
        let words = std::mem::replace(
            &mut self.words,
            Vec::with_capacity(BATCH_WORDS + BATCH_WORDS / 8),
        );
        self.sender.send(words).is_ok()
    }
}
