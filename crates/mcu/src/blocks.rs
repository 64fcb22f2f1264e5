//! Code, decoded a block at a time: some instructions in a row, of which only the last may branch.

use crate::bus::Core;
use crate::decode::{Encoding, is_wide};
use crate::fault::{Fault, Trap, Use};
use crate::memory::{Kind, Place};
use crate::op::{ALWAYS, Op, PC, Product, Register, SP, Three};
use barebench_timing::EffectKind;
use barebench_trace::tap::{Destination, Operand, Tap};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most instructions in a block. An interrupt waits for the end of a block, so blocks are short.
const LONGEST: usize = 32;
const RECENT: usize = 1 << 12;
/// `movs r0, #0` and `bx lr`.
const RETURN_ZERO: [u8; 4] = [0x00, 0x20, 0x70, 0x47];

pub(crate) struct Instruction {
    pub(crate) op: Op,
    pub(crate) address: u32,
    /// What is left of an IT block before this instruction.
    pub(crate) it_state: u8,
    condition: u8,
    /// The instruction has a condition, or more must be noted of it than its accesses.
    needs_care: bool,
    /// The registers that decide the instruction's time, or that a tracer wants.
    operands: Box<[Operand]>,
    errands: Option<Box<Errands>>,
}

/// What a tracer wants done before an instruction.
struct Errands {
    /// The register whose value sets a call apart.
    key: Option<Register>,
    /// The secrets to write into memory the first time that the instruction runs.
    plants: Vec<(Destination, Vec<u8>)>,
}

impl Errands {
    fn at(address: u32, tap: &Tap) -> Option<Box<Self>> {
        let (key, plants) = (tap.key_at(address), tap.plants_at(address));
        (key.is_some() || !plants.is_empty()).then(|| Self { key, plants }.into())
    }

    #[cold]
    fn run(&self, core: &mut Core) {
        if let Some(register) = self.key {
            core.note(EffectKind::Register, core.registers.get(register).into());
        }
        if self.plants.is_empty() || std::mem::replace(&mut core.has_planted, true) {
            return;
        }
        for (destination, bytes) in &self.plants {
            let address = match *destination {
                Destination::At(address) => address,
                Destination::Behind(register) => core.registers.get(register),
            };
            if let Some(room) = core.memory.from(address).get_mut(..bytes.len()) {
                room.copy_from_slice(bytes);
                core.note(EffectKind::Register, address.into());
            }
        }
    }
}

pub(crate) struct Block {
    pub(crate) instructions: Box<[Instruction]>,
    pub(crate) start: u32,
    /// What is left of an IT block at the start of this block, and after its end.
    it_states: [u8; 2],
    pub(crate) bytes: Box<[u8]>,
    /// The block is a single instruction, which has used a device before.
    pub(crate) uses_devices: bool,
    /// The offset of the block's bytes in memory, if they lie in RAM and so may change.
    in_ram: Option<usize>,
    notes_stack_pointer: bool,
}

impl Block {
    pub(crate) fn end(&self) -> u32 {
        self.start.wrapping_add(self.bytes.len() as u32)
    }

    /// The bytes of each instruction.
    pub(crate) fn encodings(&self) -> Vec<&[u8]> {
        let starts = || {
            self.instructions
                .iter()
                .map(|instruction| instruction.address.wrapping_sub(self.start) as usize)
        };
        starts()
            .zip(starts().skip(1).chain([self.bytes.len()]))
            .map(|(start, end)| &self.bytes[start..end])
            .collect()
    }

    /// Whether the block does nothing but branch to its own start.
    pub(crate) fn only_repeats(&self) -> bool {
        self.instructions
            .split_last()
            .is_some_and(|(last, others)| {
                last.op == Op::Branch(self.start)
                    && last.condition == ALWAYS
                    && others.iter().all(|other| other.op == Op::Nop)
            })
    }

    /// Runs the block up to the first trap. The error is that trap, with the place of its instruction.
    #[inline(always)]
    pub(crate) fn run(&self, core: &mut Core) -> Result<(), (usize, Trap)> {
        core.registers.next = self.end();
        core.registers.it_state = self.it_states[1];
        core.effects.clear();
        for (place, instruction) in self.instructions.iter().enumerate() {
            core.place = place as u16;
            core.registers.general[usize::from(PC)] = instruction.address.wrapping_add(4);
            let outcome = if instruction.needs_care {
                self.run_with_care(instruction, core)
            } else {
                core.execute(&instruction.op)
            };
            outcome.map_err(|trap| (place, trap))?;
        }
        Ok(())
    }

    #[inline(never)]
    fn run_with_care(&self, instruction: &Instruction, core: &mut Core) -> Result<(), Trap> {
        let is_in_it_block = instruction.it_state != 0;
        if self.notes_stack_pointer {
            core.note(EffectKind::StackPointer, core.registers.get(SP).into());
        }
        if let Some(errands) = &instruction.errands {
            errands.run(core);
        }
        if !core.registers.flags.meet(instruction.condition) {
            // The next address shows that a branch was not taken, unless the branch leads there too.
            if is_in_it_block || instruction.op == Op::Branch(self.end()) {
                core.note(EffectKind::Skipped, 0);
            }
            return Ok(());
        }
        note_operands(&instruction.operands, core);
        let earlier = core.effects.len();
        core.execute(&instruction.op)?;
        // A timing model takes a conditional transfer with no access to have been skipped.
        if is_in_it_block && core.effects.len() == earlier && instruction.op.is_transfer() {
            core.note_access(EffectKind::Load, core.memory.main_ram.start, 4);
        }
        Ok(())
    }
}

/// Notes the values of an instruction's operands, two words to an effect.
fn note_operands(operands: &[Operand], core: &mut Core) {
    let word = |core: &Core, operand: &Operand| match *operand {
        Operand::General(register) => core.registers.get(register),
        Operand::FloatWord(word) => core.registers.float[usize::from(word) % 32],
    };
    for pair in operands.chunks(2) {
        let both = pair.iter().rev().fold(0, |both, operand| {
            both << 32 | u64::from(word(core, operand))
        });
        core.note(EffectKind::Operands, both);
    }
}

pub(crate) struct Blocks {
    /// Every decoded block. A block's number is its index here, and never changes.
    pub(crate) all: Vec<Block>,
    /// The number of each block, by its address and by what is left of an IT block there.
    numbers: FxHashMap<(u32, u8), u32>,
    /// The numbers of blocks that the running code has been allowed to run, indexed by address.
    recent: Box<[u32; RECENT]>,
    /// The instructions that have used a device.
    device_users: FxHashSet<u32>,
    /// The functions that return at once.
    skipped: FxHashSet<u32>,
    /// The operands of a long multiply decide its time.
    times_long_multiplies: bool,
    tap: Option<Tap>,
}

impl Blocks {
    pub(crate) fn new(skipped: &[u32], times_long_multiplies: bool, tap: Option<Tap>) -> Self {
        Self {
            all: Vec::new(),
            numbers: FxHashMap::default(),
            recent: Box::new([u32::MAX; RECENT]),
            device_users: FxHashSet::default(),
            skipped: skipped.iter().copied().collect(),
            times_long_multiplies,
            tap,
        }
    }

    /// The number of the block at which a core stands.
    #[inline(always)]
    pub(crate) fn next(&mut self, core: &mut Core) -> Result<usize, Trap> {
        let (address, it_state) = (core.registers.next, core.registers.it_state);
        let number = self.recent[address as usize / 2 % RECENT] as usize;
        match self.all.get(number) {
            Some(block)
                if block.start == address
                    && block.it_states[0] == it_state
                    && !core.registers.has_left_thumb
                    && is_current(block, core) =>
            {
                Ok(number)
            }
            _ => self.look_up(core),
        }
    }

    /// Has the right to fetch each block checked anew. Call this when the code's rights may have changed.
    pub(crate) fn forget_rights(&mut self) {
        self.recent.fill(u32::MAX);
    }

    /// Has all code decoded anew.
    pub(crate) fn forget_code(&mut self) {
        self.numbers.clear();
        self.forget_rights();
    }

    /// Makes the instruction at this place in a block a block of its own from now on. Gives the number of a
    /// block of the instructions before that one, if there are any.
    pub(crate) fn set_apart(
        &mut self,
        number: usize,
        place: usize,
        core: &mut Core,
    ) -> Option<usize> {
        let block = &self.all[number];
        self.device_users.insert(block.instructions[place].address);
        self.numbers.remove(&(block.start, block.it_states[0]));
        self.recent[block.start as usize / 2 % RECENT] = u32::MAX;
        (place > 0).then(|| self.beginning(number, place, core))
    }

    /// The number of a new block that has only the first so many instructions of another.
    pub(crate) fn beginning(&mut self, number: usize, count: usize, core: &Core) -> usize {
        let whole = &self.all[number];
        let (bytes, in_ram) = (whole.bytes.clone(), whole.in_ram);
        let block = self.decode(core, whole.start, whole.it_states[0], &bytes, count);
        self.all.push(Block { in_ram, ..block });
        self.all.len() - 1
    }

    #[inline(never)]
    fn look_up(&mut self, core: &mut Core) -> Result<usize, Trap> {
        let key @ (address, it_state) = (core.registers.next, core.registers.it_state);
        if core.registers.has_left_thumb {
            return Err(Fault::LeftThumb.into());
        }
        if !core.allows(Use::Fetch, address) {
            return Err(Fault::Forbidden(Use::Fetch, address).into());
        }
        let known = self
            .numbers
            .get(&key)
            .copied()
            .filter(|&number| is_current(&self.all[number as usize], core));
        let number = match (known, core.memory.place(address)) {
            (Some(number), _) => number,
            _ if self.skipped.contains(&address) => {
                self.add(self.decode(core, address, it_state, &RETURN_ZERO, LONGEST))
            }
            (
                None,
                Place::Bytes {
                    offset,
                    room: room @ 2..,
                    kind,
                },
            ) => {
                let block = self.decode(
                    core,
                    address,
                    it_state,
                    &core.memory.bytes[offset..][..room as usize],
                    LONGEST,
                );
                self.add(Block {
                    in_ram: (kind == Kind::Ram).then_some(offset),
                    ..block
                })
            }
            (None, Place::LackingRom) => return Err(Trap::LacksRom(address)),
            (None, _) => return Err(Fault::NoMemory(Use::Fetch, address).into()),
        };
        self.recent[address as usize / 2 % RECENT] = number;
        Ok(number as usize)
    }

    fn add(&mut self, block: Block) -> u32 {
        let number = self.all.len() as u32;
        self.numbers
            .insert((block.start, block.it_states[0]), number);
        self.all.push(block);
        number
    }

    /// Decodes a block of up to `most` instructions. `bytes` has at least one halfword.
    fn decode(
        &self,
        core: &Core,
        start: u32,
        first_it_state: u8,
        bytes: &[u8],
        most: usize,
    ) -> Block {
        let notes_stack_pointer = self.tap.as_ref().is_some_and(Tap::wants_stack_pointer);
        let uses_devices = self.device_users.contains(&start);
        let halfword = |offset: usize| {
            bytes
                .get(offset..)?
                .first_chunk()
                .map(|half| u16::from_le_bytes(*half))
        };
        let (mut instructions, mut length, mut it_state) = (Vec::new(), 0, first_it_state);
        while let Some(first) = halfword(length) {
            let address = start.wrapping_add(length as u32);
            if length > 0 && self.device_users.contains(&address) {
                break;
            }
            let second = halfword(length + 2).filter(|_| is_wide(first));
            let bits = second.map_or(first.into(), |second| {
                u32::from(first) << 16 | u32::from(second)
            });
            let encoding = Encoding {
                bits,
                address,
                in_it_block: it_state != 0,
                features: core.features,
            };
            let op = if is_wide(first) && second.is_none() {
                Op::Undefined
            } else {
                encoding.op()
            };
            let condition = match op {
                Op::Breakpoint(_) => ALWAYS,
                _ if it_state != 0 => it_state >> 4,
                _ => encoding.own_condition().unwrap_or(ALWAYS),
            };
            let operands = self.operands(op, address);
            let errands = self.tap.as_ref().and_then(|tap| Errands::at(address, tap));
            let needs_care = errands.is_some()
                || condition != ALWAYS
                || it_state != 0
                || !operands.is_empty()
                || notes_stack_pointer;
            instructions.push(Instruction {
                op,
                address,
                it_state,
                condition,
                needs_care,
                operands,
                errands,
            });
            length += if second.is_some() { 4 } else { 2 };
            it_state = match op {
                Op::IfThen(state) => state,
                _ if it_state & 7 == 0 => 0,
                _ => it_state & 0xe0 | it_state << 1 & 0x1f,
            };
            if op.ends_a_block() || uses_devices || instructions.len() == most {
                break;
            }
        }
        Block {
            instructions: instructions.into(),
            start,
            it_states: [first_it_state, it_state],
            bytes: bytes[..length].into(),
            uses_devices,
            in_ram: None,
            notes_stack_pointer,
        }
    }

    fn operands(&self, op: Op, address: u32) -> Box<[Operand]> {
        let both = |Three { first, second, .. }| {
            [first, second]
                .map(|register: Register| Operand::General(register))
                .into()
        };
        match op {
            Op::Divide { registers, .. } => both(registers),
            Op::MultiplyLong {
                product: Product::Signed | Product::Unsigned,
                registers,
                ..
            } if self.times_long_multiplies => both(registers),
            _ => self
                .tap
                .as_ref()
                .map_or_else(Box::default, |tap| tap.operands_at(address)),
        }
    }
}

/// Whether memory still has the bytes that a block was decoded from.
#[inline(always)]
fn is_current(block: &Block, core: &Core) -> bool {
    block
        .in_ram
        .is_none_or(|offset| core.memory.bytes[offset..].starts_with(&block.bytes))
}
