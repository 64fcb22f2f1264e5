//! The blocks that a trace has defined.

mod block;

pub use block::Block;
pub(crate) use block::{BlockId, Instruction};

use crate::isa::{Isa, link_set_by};
use crate::program::{BlockOrigin, Functions, Locator, Moved};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;
use std::ops::{Index, Range};
use std::sync::Arc;

/// Every block so far.
pub struct Code {
    blocks: Vec<Block>,
    pub(crate) functions: Arc<Functions>,
    /// The addresses at which a window may begin or end inside a block, in order.
    cuts: Vec<u64>,
    /// The blocks that are the first so many instructions of another.
    beginnings: FxHashMap<(BlockId, usize), BlockId>,
    /// The return addresses that code has put in the link register by itself.
    links: FxHashSet<u64>,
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
            links: FxHashSet::default(),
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
        let link =
            |instruction: &Instruction| link_set_by(isa, instruction.bytes(), instruction.address);
        self.links.extend(instructions.iter().filter_map(link));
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
            ends_at_a_link: self.links.contains(&last.end()),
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
