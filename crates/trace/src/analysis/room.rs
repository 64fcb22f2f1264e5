//! The stack, the code and the data that calls take, in windows that may overlap.

use super::{ByCall, Window, slot};
use crate::Step;
use crate::code::BlockId;
use barebench_timing::EffectKind;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::ops::Range;

/// What the calls of one subject took.
#[derive(Clone, Debug, Default)]
pub struct Room {
    /// The address of each instruction that ran.
    pub instructions: BTreeSet<u64>,
    /// The address and the size of each access to the data that is watched.
    pub accesses: BTreeSet<(u64, u16)>,
    /// The stack pointers with which the calls began.
    pub stacks: BTreeSet<u64>,
    /// How far the stack pointer fell in each call, if the trace has it.
    pub depths: ByCall<Option<u64>>,
}

struct RoomWindow {
    window: Window,
    is_running: bool,
    /// The level of the window's first step. A handler's stack may be another.
    level: Option<u32>,
    first: Option<u64>,
    lowest: u64,
    /// The lowest stack pointer since a function loaded that register, until the new stack is known to be
    /// this thread's.
    doubted: u64,
}

pub(super) struct RoomAnalysis {
    /// The addresses whose accesses are wanted.
    data: Vec<Range<u64>>,
    open: Vec<RoomWindow>,
    has_run: FxHashSet<(usize, BlockId)>,
    /// The level of the last step.
    level: u32,
    /// What the calls of each subject took.
    pub(super) found: Vec<Room>,
}

impl RoomAnalysis {
    pub(super) fn new(data: Vec<Range<u64>>) -> Self {
        Self {
            data,
            open: Vec::new(),
            has_run: FxHashSet::default(),
            level: 0,
            found: Vec::new(),
        }
    }

    pub(super) fn open(&mut self, window: Window) {
        slot(&mut self.found, window.subject);
        self.open.push(RoomWindow {
            window,
            is_running: true,
            level: None,
            first: None,
            lowest: u64::MAX,
            doubted: u64::MAX,
        });
    }

    pub(super) fn set_running(&mut self, window: Window, is_running: bool) {
        for open in self
            .open
            .iter_mut()
            .filter(|open| open.window.slot == window.slot)
        {
            open.is_running = is_running;
        }
    }

    pub(super) fn step(&mut self, step: &Step<'_>) {
        self.level = step.level;
        let block = step.block;
        let pointers = step
            .effects
            .iter()
            .filter(|effect| effect.kind == EffectKind::StackPointer)
            .map(|effect| effect.value);
        let mut last_subject = None;
        for open in self
            .open
            .iter_mut()
            .filter(|open| open.is_running && open.window.strand == step.strand)
        {
            let room = &mut self.found[open.window.subject];
            if *open.level.get_or_insert(step.level) == step.level {
                if open.first.is_none() {
                    open.first = pointers.clone().next();
                    room.stacks
                        .extend(open.first.map(|pointer| block.linked(pointer)));
                }
                let lowest = pointers.clone().min().unwrap_or(u64::MAX);
                if step.has_changed_stacks {
                    open.doubted = open.doubted.min(lowest);
                } else {
                    open.lowest = open
                        .lowest
                        .min(lowest)
                        .min(std::mem::replace(&mut open.doubted, u64::MAX));
                }
            }
            // The levels of a recursion all have the same subject.
            if last_subject.replace(open.window.subject) == Some(open.window.subject) {
                continue;
            }
            if self.has_run.insert((open.window.subject, block.id)) {
                room.instructions.extend(
                    block
                        .instructions
                        .iter()
                        .map(|instruction| block.linked(instruction.address)),
                );
            }
            // Data moves with the code that it was linked with.
            let accesses = step
                .effects
                .iter()
                .filter(|effect| effect.is_access())
                .map(|access| (block.linked(access.value), access.size));
            room.accesses.extend(
                accesses.filter(|(address, _)| self.data.iter().any(|data| data.contains(address))),
            );
        }
    }

    /// Takes the step after a span, which alone shows where the span has left the stack pointer.
    pub(super) fn arrive(&mut self, window: Window, end: &Step<'_>) {
        let pointer = end
            .effects
            .iter()
            .find(|effect| effect.kind == EffectKind::StackPointer);
        let is_own = |open: &&mut RoomWindow| {
            open.window.slot == window.slot && open.level == Some(end.level)
        };
        if let Some((open, pointer)) = self.open.iter_mut().find(is_own).zip(pointer) {
            open.doubted = open.doubted.min(pointer.value);
        }
    }

    pub(super) fn switch_stacks(&mut self) {
        for open in self
            .open
            .iter_mut()
            .filter(|open| open.level == Some(self.level))
        {
            open.doubted = u64::MAX;
        }
    }

    pub(super) fn close(&mut self, window: Window) {
        if let Some(place) = self
            .open
            .iter()
            .rposition(|open| open.window.slot == window.slot)
        {
            let RoomWindow {
                first,
                lowest,
                doubted,
                ..
            } = self.open.remove(place);
            let depth = first.map(|first| first.saturating_sub(lowest.min(doubted)));
            self.found[window.subject].depths.add(window.role, depth);
        }
    }
}
