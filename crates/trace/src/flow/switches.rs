//! Follows a core from one thread to another.
//!
//! A switch comes in one of two ways. A function loads the stack pointer and returns into another
//! thread, or a handler returns from its exception into another thread.

use super::level::{StackChange, Transfer};
use super::threads::{Choice, Thread};
use super::{End, Flow, Follower};
use crate::code::{Block, Code};
use crate::isa::Kind;
use barebench_timing::Passage;

/// A thread goes on with a stack pointer that is no further than this from the one with which it left.
const NEAR_BYTES: u64 = 1024;

impl Flow {
    /// Notes a write to the stack pointer. An earlier one that no switch has followed was the thread's own.
    pub(super) fn change_stacks(&mut self, pointer: Option<u64>) {
        self.anchor_own_stack();
        if self.is_late {
            self.parked
                .anchor(self.running.top.stack_pointer(), &self.running);
        }
        let moved = self.running.top.stack_pointer().zip(pointer);
        let unwinds = moved.is_some_and(|(old, new)| {
            old <= new && self.parked.owner_of(new) == Some(self.running.number)
        });
        let top = &mut self.running.top;
        top.stack_change = Some(StackChange {
            depth: top.frames.len(),
            pointer,
            unwinds,
        });
    }

    pub(super) fn anchor_own_stack(&mut self) {
        let pointer = self
            .running
            .top
            .stack_change
            .and_then(|change| change.pointer);
        self.parked.anchor(pointer, &self.running);
    }

    /// Follows the top level's last block to `to`, which may be in another thread.
    pub(super) fn go_on(&mut self, code: &Code, to: &Block, follower: &mut impl Follower) {
        self.show_once(code, Some(to.start), follower);
        let top = &self.running.top;
        let Some(from) = top.last.map(|last| &code[last]) else {
            return;
        };
        let is_here = from.shares_function_with(to);
        let is_tail_call =
            to.start == to.first_function && top.stack_change.is_some_and(|change| change.unwinds);
        let leaves_its_call = match from.exit().kind {
            Kind::Return | Kind::ExceptionReturn => to.start != from.end || !is_here,
            Kind::Jump => from.exit().target.is_none() && !is_here && !is_tail_call,
            _ => false,
        };
        match top
            .stack_change
            .filter(|change| leaves_its_call && change.depth == top.frames.len())
        {
            Some(change) => self.return_on_new_stack(code, from, to, change.pointer, follower),
            None => self.follow(from, to, follower),
        }
    }

    /// Follows the return of a function that has changed stacks: to its own caller, to an outer one as
    /// `longjmp` does, or into another thread. The function's own call ends in each case.
    fn return_on_new_stack(
        &mut self,
        code: &Code,
        from: &Block,
        to: &Block,
        pointer: Option<u64>,
        follower: &mut impl Follower,
    ) {
        let top = &self.running.top;
        let own = top
            .frames
            .iter()
            .rposition(|frame| frame.returns_to == to.start);
        // After a late start, a thread that has not been seen may wait just where a known one does.
        let near = pointer
            .filter(|_| self.is_late)
            .map(|pointer| self.parked.anchored_near(pointer, NEAR_BYTES));
        let has_that_stack = |thread: &Thread| {
            near.as_ref()
                .is_none_or(|near| near.contains(&thread.number))
        };
        let fits = |thread: &Thread| thread.top.expects(code, to.start) && has_that_stack(thread);
        let stays = own.is_some() && has_that_stack(&self.running);
        // `longjmp` goes on where `setjmp` was called, in a function whose present call is another.
        let catcher = top
            .call_made_by(to)
            .filter(|_| own.is_none() && self.parked.may_be_stack_of(&self.running, pointer));
        let next = match (
            self.parked.choose(&self.running, stays, pointer, fits),
            own,
            catcher,
        ) {
            (Choice::Parked(thread), ..) => Some(*thread),
            (Choice::Running, Some(depth), _) | (Choice::None, _, Some(depth)) => {
                self.running.top.called_from = None;
                let transfer = self.running.top.unwind_to(depth);
                return self.tell(transfer, follower);
            }
            // A handler's first code moves to its own stack, and then jumps on to the rest.
            _ if top.frames.is_empty() => return self.follow(from, to, follower),
            _ => None,
        };
        follower.switched_stacks();
        let top = &mut self.running.top;
        top.waits_at = top.frames.last().map(|frame| frame.returns_to);
        let transfer = match top.frames.len() {
            0 => Transfer::ReturnedFromBottom,
            frames => top.unwind_to(frames - 1),
        };
        top.last = None;
        top.stack_change = None;
        top.called_from = None;
        self.tell(transfer, follower);
        self.switch_to(code, next, to, pointer, follower);
    }

    /// Follows a handler's return to `to`, which is in the thread that the handler held up or in another.
    pub(super) fn resume(
        &mut self,
        code: &Code,
        to: &Block,
        pointer: Option<u64>,
        follower: &mut impl Follower,
    ) {
        let is_late = self.is_late;
        let fits = |thread: &Thread| can_resume(thread, code, to, pointer.filter(|_| is_late));
        match self
            .parked
            .choose(&self.running, fits(&self.running), pointer, fits)
        {
            Choice::Running => self.take_up(code, to, follower),
            Choice::Parked(thread) => self.switch_to(code, Some(*thread), to, pointer, follower),
            Choice::None => self.switch_to(code, None, to, pointer, follower),
        }
    }

    /// Ends all the calls of a handler that began before the trace. The thread goes on, unless `to` is in
    /// another.
    pub(super) fn leave_unseen_handler(
        &mut self,
        code: &Code,
        to: &Block,
        pointer: Option<u64>,
        follower: &mut impl Follower,
    ) {
        self.show_once(code, None, follower);
        let top = &mut self.running.top;
        top.last = None;
        top.stack_change = None;
        top.called_from = None;
        top.context = 0;
        top.frames.clear();
        self.tell(Transfer::ReturnedFromBottom, follower);
        follower.pass(Passage::Return);
        let fits = |thread: &Thread| can_resume(thread, code, to, pointer);
        if let Choice::Parked(thread) = self.parked.choose(&self.running, false, pointer, fits) {
            self.switch_to(code, Some(*thread), to, pointer, follower);
        }
    }

    /// Parks the running thread, and goes on at `to` with a parked one, or else with a new one.
    fn switch_to(
        &mut self,
        code: &Code,
        next: Option<Thread>,
        to: &Block,
        pointer: Option<u64>,
        follower: &mut impl Follower,
    ) {
        let is_new = next.is_none();
        let next = next.unwrap_or_else(|| self.new_thread());
        let previous = std::mem::replace(&mut self.running, next);
        if is_new {
            self.running.top.exception = previous.top.exception;
            self.parked.anchor(pointer, &self.running);
        }
        for level in self
            .parked
            .park(previous)
            .into_iter()
            .flat_map(Thread::into_levels)
        {
            self.end_level(level.id, End::Waiting, follower);
        }
        self.take_up(code, to, follower);
    }

    /// Has the top level go on at `to`, after other code has run.
    fn take_up(&mut self, code: &Code, to: &Block, follower: &mut impl Follower) {
        let top = &mut self.running.top;
        top.waits_at = None;
        let Some(from) = top.last.map(|last| &code[last]) else {
            return;
        };
        if top.is_shown && to.start == from.last && from.exit().target != Some(to.start) {
            top.is_retry = true;
            top.called_from = None;
        } else {
            self.go_on(code, to, follower);
        }
    }
}

/// Whether a handler can have returned to `to` in this thread. Any stack pointer must be near the one that it
/// left with.
fn can_resume(thread: &Thread, code: &Code, to: &Block, pointer: Option<u64>) -> bool {
    let pointers = pointer.zip(thread.top.stack_pointer());
    thread.top.can_resume_at(code, to)
        && pointers.is_none_or(|(now, before)| now.abs_diff(before) <= NEAR_BYTES)
}
