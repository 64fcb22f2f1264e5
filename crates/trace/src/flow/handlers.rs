//! Starts and ends the levels of handlers.

use super::level::{Level, LevelOrigin};
use super::{End, Flow, Follower, Others, Owner};
use crate::code::{Block, Code};
use crate::fault::Raise;
use crate::protocol::FpuFrame;
use barebench_timing::Passage;

/// Past this many handlers inside each other, the second is taken never to return. The first may have a fault
/// to explain.
pub(super) const MOST_LEVELS: usize = 256;

impl Flow {
    /// Whether a level of this origin is a strand of its own.
    pub(super) fn leaves_out(&self, origin: LevelOrigin) -> bool {
        origin == LevelOrigin::Interrupt && self.others == Others::LeftOut
    }

    /// Starts a handler's level. `first` is its first block, and `exception` its number on a Cortex-M.
    pub(super) fn enter_handler(
        &mut self,
        code: &Code,
        origin: LevelOrigin,
        first: &Block,
        exception: u16,
        follower: &mut impl Follower,
    ) {
        if self.running.top.origin == LevelOrigin::Thread {
            self.anchor_own_stack();
        }
        let (id, is_apart) = (self.new_id(), self.leaves_out(origin));
        let below = &self.running.top;
        let is_interrupt = origin == LevelOrigin::Interrupt;
        let is_nested = !is_interrupt || self.others == Others::Counted;
        let site = below
            .last
            .filter(|_| is_nested)
            .map(|last| code[last].linked_last());
        let report = std::mem::take(&mut self.report);
        self.interrupts += u64::from(is_interrupt);
        let handler = Level {
            id,
            strand: if is_apart { id } else { below.strand },
            origin,
            owner: if is_interrupt {
                Owner::Handler(first.linked_start())
            } else {
                below.owner
            },
            raise: below.last.map(|block| Raise { block, report }),
            exception,
            entry: first.start,
            depth_below: below.depth_below + below.frames.len() as u32 + 1,
            context: site.map_or(0, |site| self.contexts.descend(below.context, site)),
            called_from: site,
            ..Level::default()
        };
        let below = std::mem::replace(&mut self.running.top, handler);
        self.running.below.push(below);
        if self.running.below.len() > MOST_LEVELS {
            let given_up = self.running.below.remove(2);
            self.end_level(given_up.id, End::Waiting, follower);
        }
    }

    /// Ends the top handler, and gives what its frame holds of the FPU's registers.
    pub(super) fn leave_handler(
        &mut self,
        code: &Code,
        passage: Passage,
        follower: &mut impl Follower,
    ) -> FpuFrame {
        self.show_once(code, None, follower);
        let Some(below) = self.running.below.pop() else {
            return FpuFrame::Absent;
        };
        let handler = std::mem::replace(&mut self.running.top, below);
        self.end_level(handler.id, End::Returned, follower);
        if !self.leaves_out(handler.origin) {
            follower.pass(passage);
            if passage == Passage::Return && handler.fpu == FpuFrame::Stacked {
                follower.pass(Passage::FpuRegisters);
            }
        }
        handler.fpu
    }
}
