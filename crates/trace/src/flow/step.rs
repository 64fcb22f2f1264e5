//! What a [`Flow`](super::Flow) tells of a trace.

use crate::code::{Block, Code};
use barebench_timing::{Effect, EffectKind, Pass, Passage};

/// Whose work some code is, apart from the core that it runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    /// The thread with this number, and the exceptions that it raises. Threads count from 0, as they first
    /// run.
    Thread(u64),
    /// The interrupts whose handler starts at this address.
    Handler(u64),
}

impl Default for Owner {
    fn default() -> Self {
        Self::Thread(0)
    }
}

/// One run of a block.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// The block, all of whose instructions ran or were skipped.
    pub block: &'a Block,
    /// What the instructions did.
    pub effects: &'a [Effect],
    /// The address after the block, unless control left by an exception or left the window.
    pub next: Option<u64>,
    pub(crate) core: u32,
    /// The run of a thread or of a handler that the step is part of.
    pub(crate) level: u32,
    /// Whose work the step is: a thread's, with the exceptions that the thread raises, or one interrupt's.
    pub(crate) strand: u32,
    /// The calls that have not returned, in its level.
    pub(crate) frames: usize,
    /// The calls and exceptions that have not returned, in its thread.
    pub(crate) depth: u32,
    /// The number of its chain of calls among the [`Contexts`](super::Contexts).
    pub(crate) context: u32,
    /// The address of the call that led here, if it starts a function.
    pub(crate) called_from: Option<u64>,
    /// The block's first instruction has been shown before, when it faulted.
    pub(crate) is_retry: bool,
    pub(crate) owner: Owner,
    /// The step's function has loaded the stack pointer, which may now be another thread's.
    pub(crate) has_changed_stacks: bool,
}

impl Step<'_> {
    /// The step as a Cortex-M's timing model takes it.
    #[inline(always)]
    pub fn pass(&self) -> Pass<'_> {
        Pass {
            block: self.block.id,
            ops: self.block.ops(),
            effects: self.effects,
            next: self.next,
        }
    }

    /// How many effects of this kind the instruction at this place had.
    pub(crate) fn count(&self, place: u16, kind: EffectKind) -> usize {
        self.effects
            .iter()
            .filter(|effect| effect.place == place && effect.kind == kind)
            .count()
    }

    /// The words of the operands of the instruction at this place.
    pub(crate) fn operands(&self, place: u16) -> Vec<u64> {
        let own = self
            .effects
            .iter()
            .filter(|effect| effect.place == place && effect.kind == EffectKind::Operands);
        own.map(|effect| effect.value).collect()
    }

    /// The addresses of the block moves for which QEMU has reported no access.
    #[inline]
    pub(crate) fn silent_moves(&self) -> impl Iterator<Item = u64> {
        let is_silent = |place: &&u16| {
            !self
                .effects
                .iter()
                .any(|effect| effect.place == **place && effect.is_access())
        };
        let silent = self.block.bulk().iter().filter(is_silent);
        silent.map(|&place| self.block.instructions[usize::from(place)].address)
    }
}

/// How a level came to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    /// The level returned from its exception.
    Returned,
    /// The trace ended while its thread was running.
    Running,
    /// The trace ended, or the level was given up, while it waited for other code.
    Waiting,
}

/// Hears what a flow has worked out.
pub(crate) trait Follower {
    fn step(&mut self, code: &Code, step: &Step<'_>);

    /// The strand of the last step enters or leaves a handler.
    fn pass(&mut self, passage: Passage);

    /// The calls of a level that had at least this many frames below them have returned.
    fn returned(&mut self, _level: u32, _frames: usize) {}

    /// The function of the last step has gone over to another thread's stack, and is about to return there.
    fn switched_stacks(&mut self) {}

    /// A level has ended. Its number, and that of its strand if it is the same, may be used again.
    fn ended(&mut self, _level: u32, _end: End) {}
}
