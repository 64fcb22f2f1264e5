//! One level of a thread: its own code, or one run of a handler. Each level has a call stack.

use super::Owner;
use super::contexts::Contexts;
use crate::code::{Block, BlockId, Code};
use crate::fault::Raise;
use crate::isa::Kind;
use crate::protocol::FpuFrame;
use barebench_timing::{Effect, EffectKind};

/// More frames than a board's stack holds. Only calls that never return get this far.
const MOST_FRAMES: usize = 1 << 22;
/// How many frames a return may skip, unless the stack pointer was loaded as `longjmp` does.
const MOST_SKIPPED: usize = 64;

/// How far from its call a helper for a `switch` goes on, with a table of halfwords. A linker's veneer may also end as
/// a return does, but leads much further.
const REACH_OF_A_SWITCH: u64 = 128 << 10;

/// A call that has not returned.
#[derive(Clone, Copy)]
pub(super) struct CallFrame {
    pub(super) returns_to: u64,
    /// Where the caller's function starts.
    function: u64,
    /// The caller's context.
    context: u32,
}

/// A write to the stack pointer, which may turn out to be a switch to another thread.
#[derive(Clone, Copy)]
pub(super) struct StackChange {
    /// How many frames the level had at the write.
    pub(super) depth: usize,
    /// The new stack pointer, unless an exception hid it.
    pub(super) pointer: Option<u64>,
    /// The pointer has moved up the thread's own stack, as it does when a function drops an array of variable
    /// length or an aligned frame.
    pub(super) unwinds: bool,
}

/// Why a level began.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum LevelOrigin {
    #[default]
    Thread,
    /// A fault or a system call of the level below.
    Raised,
    Interrupt,
}

#[derive(Default)]
pub(super) struct Level {
    /// No other level that has not ended has this number.
    pub(super) id: u32,
    /// The level to whose cost its instructions count.
    pub(super) strand: u32,
    pub(super) origin: LevelOrigin,
    pub(super) owner: Owner,
    /// Where the level below stood as this one began.
    pub(super) raise: Option<Raise>,
    /// The exception of a Cortex-M that the level handles, or 0.
    pub(super) exception: u16,
    /// What its exception has done with the FPU's registers.
    pub(super) fpu: FpuFrame,
    /// The address of its first instruction.
    pub(super) entry: u64,
    /// The calls of the levels below, and one for each exception.
    pub(super) depth_below: u32,
    pub(super) frames: Vec<CallFrame>,
    pub(super) context: u32,
    /// The block that ran last. Where that led is known only once the next one starts.
    pub(super) last: Option<BlockId>,
    /// What the last block did.
    pub(super) effects: Vec<Effect>,
    /// The last block has been shown already, as an exception followed it.
    pub(super) is_shown: bool,
    /// The call or the jump that led to the last block, if it came from another function.
    pub(super) called_from: Option<u64>,
    /// The last block starts with an instruction that had faulted.
    pub(super) is_retry: bool,
    /// Where the level goes on, if it has switched to another thread by itself.
    pub(super) waits_at: Option<u64>,
    pub(super) stack_change: Option<StackChange>,
}

/// The way in which a level's last block has led to its next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transfer {
    /// The level stays in the same call, or has made one more.
    Onward,
    /// Calls have returned, and this many frames are left.
    Returned(usize),
    /// The code at the bottom of the stack has returned, though no call of it was seen.
    ReturnedFromBottom,
}

impl Level {
    /// Whether it is sure that the level would go on at `address`, where nothing came between.
    pub(super) fn expects(&self, code: &Code, address: u64) -> bool {
        let Some(from) = self.last.map(|last| &code[last]) else {
            return self.waits_at == Some(address);
        };
        let exit = from.exit();
        let is_indirect = matches!(exit.kind, Kind::Return | Kind::Jump) && exit.target.is_none();
        address == from.end
            || address == from.last
            || exit.target == Some(address)
            || (is_indirect && self.returns_to(address))
    }

    /// Whether the level can go on at `to`, once the handler or the thread that held it up gives way.
    pub(super) fn can_resume_at(&self, code: &Code, to: &Block) -> bool {
        self.expects(code, to.start)
            || self
                .last
                .map(|last| &code[last])
                .is_some_and(|from| match from.exit().kind {
                    // The helpers for a `switch` in Thumb-1 return to somewhere else in their caller.
                    Kind::Return => self
                        .frames
                        .last()
                        .is_none_or(|caller| caller.function == to.first_function),
                    Kind::Jump | Kind::Call => from.exit().target.is_none(),
                    // A handler may step over what follows a system call.
                    Kind::Trap | Kind::Unknown => {
                        from.shares_function_with(to) && to.first_function != 0
                    }
                    Kind::Plain | Kind::Bulk | Kind::ExceptionReturn => false,
                })
    }

    /// The frames below the innermost call that was made by the function which has this block in its middle.
    pub(super) fn call_made_by(&self, block: &Block) -> Option<usize> {
        let function = block.first_function;
        if function == 0 || function == block.linked_start() {
            return None;
        }
        self.frames
            .iter()
            .rposition(|frame| frame.function == function)
    }

    /// The stack pointer as the last block started, if the trace has it.
    pub(super) fn stack_pointer(&self) -> Option<u64> {
        let first = self
            .effects
            .iter()
            .find(|effect| effect.kind == EffectKind::StackPointer);
        first.map(|effect| effect.value)
    }

    /// Whether the condition of the last instruction of `from`, the last block, is known to have failed.
    pub(super) fn skipped_its_last(&self, from: &Block) -> bool {
        let last = self.effects.last();
        last.is_some_and(|effect| {
            effect.kind == EffectKind::Skipped
                && usize::from(effect.place) + 1 == from.instructions.len()
        })
    }

    /// Follows the last instruction of `from` to `to`, within one thread.
    #[inline(always)]
    pub(super) fn follow(&mut self, from: &Block, to: &Block, contexts: &mut Contexts) -> Transfer {
        self.called_from = None;
        let is_here = from.shares_function_with(to);
        // A function's last instruction can call the function that follows it.
        if to.start == from.end && is_here {
            return Transfer::Onward;
        }
        match from.exit().kind {
            Kind::Call if self.frames.len() >= MOST_FRAMES => {}
            Kind::Call => self.frames.push(CallFrame {
                returns_to: from.end,
                function: from.last_function,
                context: self.context,
            }),
            Kind::Return | Kind::ExceptionReturn => return self.follow_return(to, is_here),
            _ if (!is_here || to.first_function == 0) && self.jumps_back(from, to) => {
                return self.unwind_to(self.frames.len() - 1);
            }
            _ if is_here => return Transfer::Onward,
            // A tail call, or code that runs on into the next function.
            _ => {}
        }
        self.called_from = Some(from.linked_last());
        self.context = contexts.descend(self.context, from.linked_last());
        Transfer::Onward
    }

    #[inline]
    fn returns_to(&self, address: u64) -> bool {
        self.frames
            .last()
            .is_some_and(|frame| frame.returns_to == address)
    }

    /// Whether a jump from one block to another ends the innermost call, as hand-written code may do.
    #[inline]
    fn jumps_back(&self, from: &Block, to: &Block) -> bool {
        let exit = from.exit();
        // In a recursion, the branch that skips the inner call also goes to that call's return address.
        let skips = |call: &CallFrame| {
            exit.target.is_some() && (exit.is_conditional || call.function == from.last_function)
        };
        (self.frames.last()).is_some_and(|call| call.returns_to == to.start && !skips(call))
    }

    #[inline]
    fn follow_return(&mut self, to: &Block, is_here: bool) -> Transfer {
        let Some(caller) = self.frames.last() else {
            return if is_here && to.first_function != 0 {
                Transfer::Onward
            } else {
                Transfer::ReturnedFromBottom
            };
        };
        let may_be_unnamed_helper = to.is_for_cortex_m
            && to.first_function == 0
            && to.start.abs_diff(caller.returns_to) <= REACH_OF_A_SWITCH;
        let mut nearest = self.frames.iter().enumerate().rev().take(MOST_SKIPPED);
        match nearest.find(|(_, frame)| frame.returns_to == to.start) {
            Some((depth, _)) => self.unwind_to(depth),
            // The helpers for a `switch` in Thumb-1 return to somewhere else in their caller.
            None if caller.function == to.first_function && (!is_here || may_be_unnamed_helper) => {
                self.unwind_to(self.frames.len() - 1)
            }
            None => Transfer::Onward,
        }
    }

    /// Returns from the call that has this many frames below it, and from all that it has called.
    #[inline]
    pub(super) fn unwind_to(&mut self, depth: usize) -> Transfer {
        self.context = self.frames[depth].context;
        self.frames.truncate(depth);
        self.stack_change.take_if(|change| change.depth > depth);
        Transfer::Returned(depth)
    }
}
