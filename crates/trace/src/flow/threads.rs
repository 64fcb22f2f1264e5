//! The threads that do not run, and which of them a core has gone on with.
//!
//! No architecture has a register that names a thread. One is known by where it would go on, and
//! among several that wait at the same place by its stack.

use super::level::Level;
use std::collections::BTreeMap;

/// Past this many threads that wait, the oldest is taken to have ended.
const MOST_PARKED: usize = 4096;

#[derive(Default)]
pub(super) struct Thread {
    /// No other thread of the trace has this number.
    pub(super) number: u64,
    /// The level that runs, or that would.
    pub(super) top: Level,
    /// The levels that wait for `top`, the thread's own code first.
    pub(super) below: Vec<Level>,
}

impl Thread {
    /// The thread's levels, from the bottom up.
    pub(super) fn into_levels(self) -> impl DoubleEndedIterator<Item = Level> {
        self.below.into_iter().chain([self.top])
    }
}

/// Which thread goes on.
pub(super) enum Choice {
    Running,
    Parked(Box<Thread>),
    None,
}

#[derive(Default)]
pub(super) struct Parked {
    /// The threads that wait, by their numbers.
    threads: BTreeMap<u64, Box<Thread>>,
    /// Stack pointers that threads have had, among them the first of each. Stacks grow down and do
    /// not overlap, so the nearest of these above a stack pointer is of the same stack.
    anchors: BTreeMap<u64, u64>,
}

impl Parked {
    pub(super) fn anchor(&mut self, stack_pointer: Option<u64>, thread: &Thread) {
        self.anchors
            .extend(stack_pointer.map(|pointer| (pointer, thread.number)));
    }

    /// The numbers of the threads that have had a stack pointer within so many bytes of this one.
    pub(super) fn anchored_near(&self, pointer: u64, bytes: u64) -> Vec<u64> {
        let near = self
            .anchors
            .range(pointer.saturating_sub(bytes)..=pointer.saturating_add(bytes));
        near.map(|(_, &owner)| owner).collect()
    }

    /// The number of the thread whose stack has this pointer, if any is known to reach so high.
    pub(super) fn owner_of(&self, pointer: u64) -> Option<u64> {
        self.anchors
            .range(pointer..)
            .next()
            .map(|(_, &owner)| owner)
    }

    /// Whether nothing shows that a stack pointer is another thread's.
    pub(super) fn may_be_stack_of(&self, thread: &Thread, pointer: Option<u64>) -> bool {
        let owner = pointer.and_then(|pointer| self.owner_of(pointer));
        owner.is_none_or(|owner| owner == thread.number)
    }

    /// Parks a thread. If too many wait, gives the oldest, which is taken to have ended.
    pub(super) fn park(&mut self, thread: Thread) -> Option<Thread> {
        self.threads.insert(thread.number, Box::new(thread));
        if self.threads.len() <= MOST_PARKED {
            return None;
        }
        let (ended, thread) = self.threads.pop_first()?;
        self.anchors.retain(|_, owner| *owner != ended);
        Some(*thread)
    }

    /// Chooses among the running thread, if `running_fits`, and the parked ones that `fits`.
    pub(super) fn choose(
        &mut self,
        running: &Thread,
        running_fits: bool,
        stack_pointer: Option<u64>,
        fits: impl Fn(&Thread) -> bool,
    ) -> Choice {
        let is_candidate = |number: &u64| match self.threads.get(number) {
            Some(thread) => fits(thread),
            None => *number == running.number && running_fits,
        };
        let by_stack = stack_pointer.and_then(|pointer| {
            self.anchors
                .range(pointer..)
                .map(|(_, &owner)| owner)
                .find(is_candidate)
        });
        let chosen = by_stack.or_else(|| {
            [running.number]
                .iter()
                .chain(self.threads.keys())
                .copied()
                .find(is_candidate)
        });
        // A new thread that starts just where another waits is taken for that one. With this anchor, the
        // other becomes the new thread as it goes on, and each keeps to one stack.
        self.anchors.extend(stack_pointer.zip(chosen));
        match chosen.map(|number| self.threads.remove(&number)) {
            Some(Some(thread)) => Choice::Parked(thread),
            Some(None) => Choice::Running,
            None => Choice::None,
        }
    }

    pub(super) fn take_all(&mut self) -> impl Iterator<Item = Thread> + use<> {
        self.anchors.clear();
        std::mem::take(&mut self.threads)
            .into_values()
            .map(|thread| *thread)
    }
}
