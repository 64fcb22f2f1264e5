//! The blocks that a trace has defined, each decoded only once something asks about it.

use crate::isa::{Decoded, Isa, Kind, cortex_a_ops, thumb_op, writes_riscv_counter};
use crate::program::{BlockOrigin, Functions, Locator, Moved};
use crate::protocol::LONGEST_INSTRUCTION;
use barebench_timing::{Op, cortex_a};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::ops::{Index, Range};
use std::sync::Arc;

/// The number of a block. Numbers count from 0.
pub(crate) type BlockId = u32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub(crate) address: u64,
    pub(crate) size: u8,
    pub(crate) encoding: [u8; LONGEST_INSTRUCTION],
}

impl Instruction {
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.encoding[..self.size.into()]
    }

    pub(crate) fn end(&self) -> u64 {
        self.address.wrapping_add(self.size.into())
    }
}

/// How a block ends.
#[derive(Clone, Copy)]
pub(crate) struct Exit {
    pub(crate) kind: Kind,
    /// Where the block's last instruction branches to, if its encoding says.
    pub(crate) target: Option<u64>,
    /// The last instruction is a jump that may not be taken.
    pub(crate) is_conditional: bool,
}

/// One or more instructions in a row, of which only the last may branch.
pub struct Block {
    pub(crate) id: BlockId,
    pub(crate) start: u64,
    pub(crate) end: u64,
    /// The address of its last instruction.
    pub(crate) last: u64,
    /// Where the function starts that holds its first instruction; 0 for none.
    pub(crate) first_function: u64,
    /// Where the function starts that holds its last instruction; 0 for none.
    pub(crate) last_function: u64,
    origin: BlockOrigin,
    pub(crate) instructions: Box<[Instruction]>,
    /// The blocks into which this one falls, if a cut lies inside it.
    pub(crate) pieces: Box<[BlockId]>,
    pub(crate) is_for_cortex_m: bool,
    isa: Isa,
    exit: OnceCell<Exit>,
    ops: OnceCell<Box<[Op]>>,
    cortex_a_ops: OnceCell<cortex_a::Ops>,
    uses_the_machine: OnceCell<bool>,
    clock_reader: OnceCell<Option<u16>>,
    bulk: OnceCell<Box<[u16]>>,
}

impl Block {
    /// Turns an address at which the block runs into the one that the [`Program`](crate::Program) knows.
    #[inline(always)]
    pub(crate) fn linked(&self, address: u64) -> u64 {
        address.wrapping_add(self.origin.bias)
    }

    /// The [linked](Self::linked) address of the block's start.
    #[inline(always)]
    pub(crate) fn linked_start(&self) -> u64 {
        self.linked(self.start)
    }

    /// The [linked](Self::linked) address of the block's last instruction.
    #[inline(always)]
    pub(crate) fn linked_last(&self) -> u64 {
        self.linked(self.last)
    }

    /// Whether it is code of the program, and not of a boot ROM or of another program.
    pub(crate) fn is_of_the_program(&self) -> bool {
        self.origin.is_known
    }

    /// Whether Thumb's IT is among its instructions.
    pub(crate) fn has_if_then(&self) -> bool {
        self.isa == Isa::Thumb
            && self
                .instructions
                .iter()
                .any(|instruction| matches!(*instruction.bytes(), [mask, 0xbf] if mask & 0xf != 0))
    }

    /// Its instructions, as the timing model of a Cortex-M takes them.
    #[inline(always)]
    pub fn ops(&self) -> &[Op] {
        self.ops.get_or_init(|| {
            self.instructions
                .iter()
                .map(|instruction| thumb_op(instruction.bytes(), instruction.address))
                .collect()
        })
    }

    /// The block's instructions, as the timing model of a Cortex-A takes them.
    #[inline]
    pub(crate) fn cortex_a_ops(&self) -> &cortex_a::Ops {
        self.cortex_a_ops.get_or_init(|| {
            let encodings: Vec<_> = self.instructions.iter().map(Instruction::bytes).collect();
            cortex_a_ops(self.isa, &encodings)
        })
    }

    #[inline]
    pub(crate) fn exit(&self) -> &Exit {
        self.exit.get_or_init(|| {
            let place = self.instructions.len() - 1;
            let (kind, last) = (
                self.isa.classify(self.instructions[place].bytes()),
                self.decode(place),
            );
            Exit {
                kind,
                target: last.as_ref().and_then(Decoded::target),
                is_conditional: kind == Kind::Jump
                    && last.is_some_and(|last| !last.is_plain_jump()),
            }
        })
    }

    /// Whether its last instruction can itself have gone on to `address`.
    #[inline(always)]
    pub(crate) fn can_lead_to(&self, address: u64) -> bool {
        let exit = self.exit();
        address == self.end
            || match exit.kind {
                // An instruction may repeat itself, as x86's `rep` does.
                Kind::Plain | Kind::Bulk | Kind::Trap => address == self.last,
                Kind::Jump | Kind::Call => exit.target.is_none_or(|target| target == address),
                Kind::Return | Kind::Unknown => true,
                Kind::ExceptionReturn => false,
            }
    }

    /// Whether `next` starts in the function in which this block ends, or neither is in any.
    #[inline]
    pub(crate) fn shares_function_with(&self, next: &Self) -> bool {
        self.last_function == next.first_function
    }

    pub(crate) fn decode(&self, place: usize) -> Option<Decoded> {
        let instruction = &self.instructions[place];
        self.isa.decode(instruction.bytes(), instruction.address)
    }

    pub(crate) fn disassemble(&self, place: usize) -> String {
        let instruction = &self.instructions[place];
        self.isa
            .disassemble(instruction.bytes(), instruction.address)
    }

    /// The disassembly of one of its instructions, with the address.
    pub(crate) fn describe(&self, place: usize) -> String {
        format!(
            "`{}` at {:#x}",
            self.disassemble(place),
            self.instructions[place].address
        )
    }

    /// Whether any of its instructions [uses the machine](Decoded::uses_the_machine).
    #[inline]
    pub(crate) fn uses_the_machine(&self) -> bool {
        *self.uses_the_machine.get_or_init(|| {
            let mut decoded = (0..self.instructions.len()).filter_map(|place| self.decode(place));
            decoded.any(|instruction| instruction.uses_the_machine())
        })
    }

    /// The place of an instruction that [reads a clock](Decoded::reads_a_clock).
    #[inline]
    pub(crate) fn clock_reader(&self) -> Option<u16> {
        *self.clock_reader.get_or_init(|| {
            let reads = |place: &u16| {
                self.decode((*place).into())
                    .is_some_and(|instruction| instruction.reads_a_clock())
            };
            (0..self.instructions.len() as u16).find(reads)
        })
    }

    /// Whether it writes to one of RISC-V's counters, or to a register that steers one.
    pub(crate) fn writes_to_a_counter(&self) -> bool {
        let mut all = self.instructions.iter();
        matches!(self.isa, Isa::Riscv32 | Isa::Riscv64)
            && all.any(|instruction| writes_riscv_counter(instruction.bytes()))
    }

    /// Whether its last instruction has one of x86's `rep` prefixes.
    pub(crate) fn ends_in_rep(&self) -> bool {
        let is_prefix =
            |byte: &&u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x64..=0x67 | 0xf2 | 0xf3);
        let mut prefixes = self.instructions[self.instructions.len() - 1]
            .bytes()
            .iter()
            .take_while(is_prefix);
        self.isa.is_x86() && prefixes.any(|&byte| byte >= 0xf2)
    }

    /// The places of the instructions that move a block of memory.
    #[inline]
    pub(crate) fn bulk(&self) -> &[u16] {
        self.bulk.get_or_init(|| {
            let is_bulk = |(_, instruction): &(u16, &Instruction)| {
                self.isa.classify(instruction.bytes()) == Kind::Bulk
            };
            (0..)
                .zip(&self.instructions)
                .filter(is_bulk)
                .map(|(place, _)| place)
                .collect()
        })
    }
}

/// Every block so far.
pub struct Code {
    blocks: Vec<Block>,
    pub(crate) functions: Arc<Functions>,
    /// The addresses at which a window may begin or end inside a block, in order.
    cuts: Vec<u64>,
    /// The blocks that are the first so many instructions of another.
    beginnings: FxHashMap<(BlockId, usize), BlockId>,
    locator: Locator,
    /// The code at a cut has run at a place that was not known when the trace started.
    pub(crate) moved_cut: Option<Moved>,
}

impl Code {
    pub(crate) fn new(functions: Arc<Functions>, mut cuts: Vec<u64>) -> Self {
        cuts.sort_unstable();
        Self {
            blocks: Vec::new(),
            functions,
            cuts,
            beginnings: FxHashMap::default(),
            locator: Locator::default(),
            moved_cut: None,
        }
    }

    /// Adds a block of one instruction or more.
    pub(crate) fn define(&mut self, instructions: &[Instruction], is_thumb: bool) -> BlockId {
        let isa = match self.functions.isa {
            Isa::Arm | Isa::Thumb if is_thumb => Isa::Thumb,
            Isa::Arm | Isa::Thumb => Isa::Arm,
            Isa::X86_32 if !fits(Isa::X86_32, instructions) => Isa::X86_64,
            Isa::X86_64 if !fits(Isa::X86_64, instructions) && fits(Isa::X86_32, instructions) => {
                Isa::X86_32
            }
            other => other,
        };
        let origin = if self.functions.may_move {
            self.locate(instructions)
        } else {
            BlockOrigin {
                is_known: self
                    .functions
                    .modules
                    .iter()
                    .any(|module| module.linked(instructions[0].address).is_some()),
                ..BlockOrigin::default()
            }
        };
        self.add(instructions, isa, origin)
    }

    fn locate(&mut self, instructions: &[Instruction]) -> BlockOrigin {
        let (modules, places_before) = (&self.functions.modules, self.locator.found.len());
        let origin = self
            .locator
            .locate(modules, instructions[0].address, &bytes_of(instructions));
        let with_cut = |instructions: &[Instruction], origin: BlockOrigin| {
            let is_cut = |instruction: &Instruction| {
                self.cuts
                    .binary_search(&instruction.address.wrapping_add(origin.bias))
                    .is_ok()
            };
            origin.found.filter(|_| instructions.iter().any(is_cut))
        };
        let mut moved_cut = with_cut(instructions, origin);
        if self.locator.found.len() > places_before {
            // The first blocks at a new place ran before there was evidence enough.
            for block in &mut self.blocks {
                let anew =
                    self.locator
                        .recognise(modules, block.start, &bytes_of(&block.instructions));
                if let Some(origin) = anew.filter(|origin| origin.found.is_some()) {
                    block.origin = origin;
                    moved_cut = moved_cut.or(with_cut(&block.instructions, origin));
                }
            }
        }
        self.moved_cut = self.moved_cut.or(moved_cut);
        origin
    }

    /// Whether any block so far is code of the program.
    pub(crate) fn has_any_of_the_program(&self) -> bool {
        self.blocks.iter().any(Block::is_of_the_program)
    }

    /// The block that was defined last.
    pub(crate) fn latest(&self) -> Option<&Block> {
        self.blocks.last()
    }

    fn add(&mut self, instructions: &[Instruction], isa: Isa, origin: BlockOrigin) -> BlockId {
        let mut pieces: Vec<Range<usize>> = Vec::new();
        for (place, instruction) in instructions.iter().enumerate() {
            match pieces.last_mut() {
                Some(piece)
                    if self
                        .cuts
                        .binary_search(&instruction.address.wrapping_add(origin.bias))
                        .is_err() =>
                {
                    piece.end += 1
                }
                _ => pieces.push(place..place + 1),
            }
        }
        if pieces.len() == 1 {
            pieces.clear();
        }
        let pieces = pieces
            .into_iter()
            .map(|piece| self.add(&instructions[piece], isa, origin))
            .collect();

        let (first, last) = (instructions[0], instructions[instructions.len() - 1]);
        let function_of = |instruction: Instruction| {
            self.functions
                .containing(instruction.address.wrapping_add(origin.bias))
                .map_or(0, |function| {
                    function.addresses.start.wrapping_sub(origin.bias)
                })
        };
        let id = self.blocks.len() as BlockId;
        self.blocks.push(Block {
            id,
            start: first.address,
            end: last.end(),
            last: last.address,
            first_function: function_of(first),
            last_function: function_of(last),
            origin,
            instructions: instructions.into(),
            pieces,
            is_for_cortex_m: self.functions.is_for_cortex_m,
            isa,
            exit: OnceCell::new(),
            ops: OnceCell::new(),
            cortex_a_ops: OnceCell::new(),
            uses_the_machine: OnceCell::new(),
            clock_reader: OnceCell::new(),
            bulk: OnceCell::new(),
        });
        id
    }

    /// The block of the first `count` instructions of another, if that has so many.
    pub(crate) fn beginning(&mut self, whole: BlockId, count: usize) -> Option<BlockId> {
        if let Some(&known) = self.beginnings.get(&(whole, count)) {
            return Some(known);
        }
        let instructions = self[whole]
            .instructions
            .get(..count)
            .filter(|_| count > 0)?
            .to_vec();
        let id = self.add(&instructions, self[whole].isa, self[whole].origin);
        self.beginnings.insert((whole, count), id);
        Some(id)
    }
}

fn bytes_of(instructions: &[Instruction]) -> Vec<u8> {
    instructions
        .iter()
        .flat_map(Instruction::bytes)
        .copied()
        .collect()
}

/// Whether a block's last instruction has its length in this mode of x86. A trace does not tell the mode.
fn fits(isa: Isa, instructions: &[Instruction]) -> bool {
    let last = instructions[instructions.len() - 1];
    isa.decode(last.bytes(), last.address)
        .is_some_and(|decoded| decoded.size == last.size)
}

impl Index<BlockId> for Code {
    type Output = Block;

    #[inline]
    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id as usize]
    }
}

/// Something that is worked out once for each block.
pub(crate) struct PerBlock<T>(Vec<Option<T>>);

impl<T> Default for PerBlock<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> PerBlock<T> {
    #[inline(always)]
    pub(crate) fn get(&mut self, block: &Block, work_out: impl FnOnce() -> T) -> &mut T {
        let index = block.id as usize;
        if !matches!(self.0.get(index), Some(Some(_))) {
            return self.insert(index, work_out);
        }
        self.0[index].as_mut().expect("the value was just seen")
    }

    #[cold]
    #[inline(never)]
    fn insert(&mut self, index: usize, work_out: impl FnOnce() -> T) -> &mut T {
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index].insert(work_out())
    }
}
