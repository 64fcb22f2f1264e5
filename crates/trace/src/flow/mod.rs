//! Follows calls, exceptions, threads and cores, for every instruction set. This is the one call stack.
//!
//! A core runs a thread. A thread is a stack of levels: its own code, then one for each handler that
//! has not ended. Each level has its calls. A block is shown once it is known where it led. If an
//! interrupt that is left out came after it, that is only once its own level goes on, so that it reads
//! as if the interrupt had never come.

mod contexts;
mod exceptions;
mod handlers;
mod level;
mod step;
mod switches;
mod threads;

pub(crate) use contexts::Context;
pub use contexts::Contexts;
#[allow(
    unreachable_pub,
    reason = "a public trait names it, and no other crate needs to"
)]
pub use exceptions::Signs;
pub(crate) use step::{End, Follower};
pub use step::{Owner, Step};

use crate::code::{Block, BlockId, Code};
use crate::fault::{Raise, Report};
use crate::isa::Kind;
use crate::protocol::FpuFrame;
use barebench_timing::{Effect, Op, Passage};
use exceptions::Event;
use level::{Level, LevelOrigin, Transfer};
use std::collections::BTreeMap;
use threads::{Parked, Thread};

/// What becomes of all that a thread has not asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Others {
    /// Each interrupt and each thread is a strand of its own.
    LeftOut,
    /// All is strand 0, as it is to a counter.
    Counted,
    /// All that a core runs is one strand, which has the core's number. An interrupt has no callers.
    ByCore,
}

pub(crate) struct Flow {
    others: Others,
    /// The trace starts in the middle of a run, so unseen threads and handlers may be under way.
    is_late: bool,
    core: u32,
    /// What is added to a level's strand.
    strand_of_core: u32,
    /// What the core has said of the exception that it is taking.
    pub(crate) report: Report,
    /// How many interrupts have been taken.
    pub(crate) interrupts: u64,
    running: Thread,
    /// What the other cores run.
    elsewhere: BTreeMap<u32, Thread>,
    parked: Parked,
    pub(crate) contexts: Contexts,
    threads_made: u64,
    levels_made: u32,
    free_ids: Vec<u32>,
}

impl Flow {
    pub(crate) fn new(others: Others, contexts: Contexts) -> Self {
        Self {
            others,
            is_late: false,
            core: 0,
            strand_of_core: 0,
            report: Report::default(),
            interrupts: 0,
            running: Thread::default(),
            elsewhere: BTreeMap::new(),
            parked: Parked::default(),
            contexts,
            threads_made: 1,
            levels_made: 1,
            free_ids: Vec::new(),
        }
    }

    /// Says whether the trace may start in the middle of a run.
    pub(crate) fn starting_late(self, is_late: bool) -> Self {
        Self { is_late, ..self }
    }

    /// The block that started last on the running core.
    #[inline]
    pub(crate) fn last(&self) -> Option<BlockId> {
        self.running.top.last
    }

    /// What led to the fault whose handler the running thread is in. A Cortex-M tells a fault by its number.
    /// Other cores take faults in their daily work, so there the handler must also have come to a halt.
    pub(crate) fn fault(&self, has_halted: bool) -> Option<Raise> {
        const FAULTS: std::ops::RangeInclusive<u16> = 3..=7;
        let levels = || self.running.below.iter().chain([&self.running.top]);
        if let Some(level) = levels().find(|level| FAULTS.contains(&level.exception)) {
            return level.raise;
        }
        let first_of_storm = self.running.below.get(1).filter(|_| self.is_in_storm());
        let level = first_of_storm.unwrap_or(&self.running.top);
        level
            .raise
            .filter(|_| has_halted && level.origin == LevelOrigin::Raised)
    }

    /// What led to the running thread's outermost handler. With no vectors set, a fault looks like an
    /// interrupt.
    pub(crate) fn first_exception(&self) -> Option<Raise> {
        self.running.below.get(1).unwrap_or(&self.running.top).raise
    }

    /// Whether each handler faults before it can end.
    pub(crate) fn is_in_storm(&self) -> bool {
        let below = &self.running.below;
        below.len() >= handlers::MOST_LEVELS
            && below
                .iter()
                .rev()
                .take(handlers::MOST_LEVELS / 2)
                .all(|level| level.origin == LevelOrigin::Raised && level.frames.is_empty())
    }

    #[inline(always)]
    pub(crate) fn is_in_interrupt(&self) -> bool {
        matches!(self.running.top.owner, Owner::Handler(_))
    }

    /// Switches to the core on which the following blocks run.
    pub(crate) fn turn_to(&mut self, core: u32) {
        if self.others == Others::ByCore {
            self.strand_of_core = core;
        }
        if core != self.core {
            let next = self
                .elsewhere
                .remove(&core)
                .unwrap_or_else(|| self.new_thread());
            let previous = std::mem::replace(&mut self.running, next);
            self.elsewhere
                .insert(std::mem::replace(&mut self.core, core), previous);
        }
    }

    /// Adds an effect to the last block.
    #[inline]
    pub(crate) fn effect(&mut self, effect: Effect) {
        self.running.top.effects.push(effect);
    }

    /// Replaces the last block with the beginning of it that ran.
    pub(crate) fn shorten(&mut self, beginning: BlockId) {
        self.running.top.last = Some(beginning);
    }

    /// Follows the flow to a block that starts, and shows the block before it.
    #[inline(always)]
    pub(crate) fn arrive(
        &mut self,
        code: &Code,
        block: BlockId,
        signs: Option<&Signs>,
        follower: &mut impl Follower,
    ) {
        let to = &code[block];
        match self.running.top.last.map(|last| &code[last]) {
            Some(from) if signs.is_none() && self.is_plain(from, to) => {
                self.show(code, from, Some(to.start), follower);
                self.follow(from, to, follower);
            }
            _ => self.arrive_with_care(code, to, &signs.copied().unwrap_or_default(), follower),
        }
        let top = &mut self.running.top;
        top.last = Some(block);
        top.effects.clear();
    }

    /// Whether neither an exception nor a switch of threads can lie between two blocks with no signs.
    #[inline(always)]
    fn is_plain(&self, from: &Block, to: &Block) -> bool {
        let top = &self.running.top;
        let may_switch = top
            .stack_change
            .is_some_and(|change| change.depth == top.frames.len() && from.exit().target.is_none());
        // On a Cortex-M any return may end a handler.
        let may_end_a_handler = !self.running.below.is_empty()
            && (from.is_for_cortex_m || from.exit().kind == Kind::ExceptionReturn);
        !may_end_a_handler && !may_switch && from.can_lead_to(to.start)
    }

    #[inline(never)]
    fn arrive_with_care(
        &mut self,
        code: &Code,
        to: &Block,
        signs: &Signs,
        follower: &mut impl Follower,
    ) {
        let Some(from) = self.running.top.last.map(|last| &code[last]) else {
            self.running.top.exception = signs.handler;
            self.running.top.entry = to.start;
            return self.parked.anchor(signs.stack, &self.running);
        };
        match exceptions::between(code, &self.running, from, to, signs, self.is_late) {
            Event::None => {
                if signs.stack.is_some() {
                    self.change_stacks(signs.stack);
                }
                self.go_on(code, to, follower);
            }
            Event::Entry(origin) => {
                if signs.stack.is_some() {
                    self.change_stacks(None);
                }
                if !self.leaves_out(origin) {
                    self.show_once(code, None, follower);
                    follower.pass(Passage::Entry);
                    if signs.fpu == FpuFrame::Stacked {
                        follower.pass(Passage::FpuRegisters);
                    }
                }
                self.enter_handler(code, origin, to, signs.handler, follower);
                self.running.top.fpu = signs.fpu;
            }
            Event::TailChain(origin) => {
                let passage = if self.leaves_out(origin) {
                    Passage::Return
                } else {
                    Passage::TailChain
                };
                // The next handler finds the frame that the last has left.
                let fpu = self.leave_handler(code, passage, follower);
                self.enter_handler(code, origin, to, signs.handler, follower);
                self.running.top.fpu = fpu;
            }
            Event::Return(levels) => {
                for _ in 0..levels {
                    self.leave_handler(code, Passage::Return, follower);
                }
                self.running.top.exception = signs.handler;
                self.resume(code, to, signs.stack, follower);
            }
            Event::ReturnFromUnseen => self.leave_unseen_handler(code, to, signs.stack, follower),
        }
        self.running.top.is_shown = false;
    }

    /// Shows what is left, and ends every level. The flow can then follow another window.
    pub(crate) fn finish(&mut self, code: &Code, follower: &mut impl Follower) {
        self.end_thread(code, End::Running, follower);
        let waiting = std::mem::take(&mut self.elsewhere)
            .into_values()
            .chain(self.parked.take_all());
        for thread in waiting {
            self.running = thread;
            self.end_thread(code, End::Waiting, follower);
        }
        self.running = self.new_thread();
    }

    fn end_thread(&mut self, code: &Code, end: End, follower: &mut impl Follower) {
        for level in std::mem::take(&mut self.running).into_levels().rev() {
            self.running.top = level;
            self.show_once(code, None, follower);
            self.end_level(self.running.top.id, end, follower);
        }
    }

    #[inline(always)]
    fn show(
        &mut self,
        code: &Code,
        block: &Block,
        next: Option<u64>,
        follower: &mut impl Follower,
    ) {
        let top = &mut self.running.top;
        let step = Step {
            block,
            effects: &top.effects,
            next,
            core: self.core,
            level: top.id,
            strand: top.strand + self.strand_of_core,
            frames: top.frames.len(),
            depth: top.depth_below + top.frames.len() as u32,
            context: top.context,
            called_from: top.called_from,
            is_retry: top.is_retry,
            owner: top.owner,
            has_changed_stacks: top
                .stack_change
                .is_some_and(|change| change.depth == top.frames.len()),
        };
        follower.step(code, &step);
        top.is_retry = false;
        if top.fpu == FpuFrame::Reserved && block.ops().iter().any(Op::uses_fpu) {
            top.fpu = FpuFrame::Stacked;
            follower.pass(Passage::FpuRegisters);
        }
    }

    /// Shows the top level's last block, unless that has been done.
    #[inline(never)]
    fn show_once(&mut self, code: &Code, next: Option<u64>, follower: &mut impl Follower) {
        if let Some(last) = self.running.top.last
            && !std::mem::replace(&mut self.running.top.is_shown, true)
        {
            self.show(code, &code[last], next, follower);
        }
    }

    #[inline(always)]
    fn follow(&mut self, from: &Block, to: &Block, follower: &mut impl Follower) {
        let transfer = self.running.top.follow(from, to, &mut self.contexts);
        self.tell(transfer, follower);
    }

    #[inline(always)]
    fn tell(&self, transfer: Transfer, follower: &mut impl Follower) {
        match transfer {
            Transfer::Onward => {}
            Transfer::Returned(frames) => follower.returned(self.running.top.id, frames + 1),
            Transfer::ReturnedFromBottom => follower.returned(self.running.top.id, 0),
        }
    }

    fn end_level(&mut self, id: u32, end: End, follower: &mut impl Follower) {
        follower.ended(id, end);
        self.free_ids.push(id);
    }

    fn new_id(&mut self) -> u32 {
        self.free_ids.pop().unwrap_or_else(|| {
            self.levels_made += 1;
            self.levels_made - 1
        })
    }

    fn new_thread(&mut self) -> Thread {
        let id = self.new_id();
        let strand = if self.others == Others::LeftOut {
            id
        } else {
            0
        };
        self.threads_made += 1;
        Thread {
            number: self.threads_made - 1,
            top: Level {
                id,
                strand,
                owner: Owner::Thread(self.threads_made - 1),
                ..Level::default()
            },
            below: Vec::new(),
        }
    }
}
