//! A block of a trace, which is decoded only once something asks about it.

use crate::isa::{Decoded, Isa, Kind, cortex_a_ops, thumb_op, writes_riscv_counter};
use crate::program::BlockOrigin;
use crate::protocol::LONGEST_INSTRUCTION;
use barebench_timing::{Op, cortex_a};
use std::cell::OnceCell;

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
    pub(super) origin: BlockOrigin,
    /// Code has put the address of the block's end in the link register, so a jump there is a call.
    pub(super) ends_at_a_link: bool,
    pub(crate) instructions: Box<[Instruction]>,
    /// The blocks into which this one falls, if a cut lies inside it.
    pub(crate) pieces: Box<[BlockId]>,
    pub(crate) is_for_cortex_m: bool,
    pub(super) isa: Isa,
    pub(super) exit: OnceCell<Exit>,
    pub(super) ops: OnceCell<Box<[Op]>>,
    pub(super) cortex_a_ops: OnceCell<cortex_a::Ops>,
    pub(super) uses_the_machine: OnceCell<bool>,
    pub(super) clock_reader: OnceCell<Option<u16>>,
    pub(super) bulk: OnceCell<Box<[u16]>>,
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
            let kind = match self.isa.classify(self.instructions[place].bytes()) {
                Kind::Jump | Kind::Return if self.ends_at_a_link => Kind::Call,
                kind => kind,
            };
            let last = self.decode(place);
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
