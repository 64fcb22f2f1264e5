//! When each thread, handler and call ran.

use super::slot;
use crate::{Owner, Step};
use rustc_hash::FxHashMap;

/// The most slices in a timeline. Perfetto gets slow with more.
pub const MOST_SLICES: usize = 500_000;

/// A time for which a call ran on one core without a break. Those of its callees lie inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    /// The number of the core.
    pub core: u32,
    /// Whose call it is.
    pub owner: Owner,
    /// An address in the function.
    pub address: u64,
    /// When the slice starts, in its core's cycles, or in instructions if the core has no model.
    pub start: u64,
    /// When the slice ends, in the same unit as `start`.
    pub end: u64,
}

/// What a run did while any window was open.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The slices, with each caller before its callees.
    pub slices: Vec<Slice>,
    /// The timeline ends early, at [`MOST_SLICES`].
    pub is_truncated: bool,
}

#[derive(Clone, Copy)]
struct ActiveCall {
    depth: u32,
    /// Where its function starts, or 0 for code with no symbol.
    function: u64,
    address: u64,
}

#[derive(Default)]
struct CoreTimeline {
    now: u64,
    owner: Option<Owner>,
    /// The index in the timeline of the open slice of each of the owner's calls.
    slices: Vec<usize>,
}

/// Builds a [`Timeline`]. It must be given every step of a core, in the order in which they ran.
#[derive(Default)]
pub(super) struct TimelineBuilder {
    cores: Vec<CoreTimeline>,
    /// The core of the last step.
    last: usize,
    /// The calls that have not returned.
    stacks: FxHashMap<Owner, Vec<ActiveCall>>,
    /// The cycles for which the core sleeps after the next step.
    pub(super) sleep: u64,
    found: Timeline,
}

impl TimelineBuilder {
    /// Moves the core's time on by what a step took. The step gets slices only if it `is_wanted`.
    pub(super) fn step(&mut self, step: &Step<'_>, time: u64, is_wanted: bool) {
        self.last = step.core as usize;
        let call = ActiveCall {
            depth: step.depth,
            function: step.block.first_function,
            address: step.block.linked_start(),
        };
        let calls = self.stacks.entry(step.owner).or_default();
        let is_over = |earlier: &mut ActiveCall| {
            step.owner == Owner::Handler(call.address) && step.frames == 0
                || earlier.depth > call.depth
                || earlier.depth == call.depth && earlier.function != call.function
        };
        while calls.pop_if(is_over).is_some() {}
        let core = slot(&mut self.cores, self.last);
        let goes_on = core.owner.replace(step.owner) == Some(step.owner) && is_wanted;
        core.end_from(if goes_on { calls.len() } else { 0 }, &mut self.found);
        if calls.last().is_none_or(|last| last.depth < call.depth) {
            calls.push(call);
        }
        for call in calls.iter().skip(core.slices.len()).filter(|_| is_wanted) {
            self.found.is_truncated |= self.found.slices.len() == MOST_SLICES;
            if !self.found.is_truncated {
                core.slices.push(self.found.slices.len());
                self.found.slices.push(Slice {
                    core: step.core,
                    owner: step.owner,
                    address: call.address,
                    start: core.now,
                    end: core.now,
                });
            }
        }
        core.now += time;
        if self.sleep > 0 || self.found.is_truncated {
            core.end_from(0, &mut self.found);
            core.now += std::mem::take(&mut self.sleep);
        }
    }

    /// Adds the time that the core of the last step has taken to enter or leave a handler.
    pub(super) fn pass(&mut self, time: u64) {
        let core = slot(&mut self.cores, self.last);
        core.end_from(0, &mut self.found);
        core.now += time;
    }

    pub(super) fn finish(mut self) -> Timeline {
        for core in &mut self.cores {
            core.end_from(0, &mut self.found);
        }
        self.found
    }
}

impl CoreTimeline {
    /// Ends the slices of all but so many of the outermost calls.
    fn end_from(&mut self, kept: usize, timeline: &mut Timeline) {
        for place in self.slices.drain(kept.min(self.slices.len())..) {
            timeline.slices[place].end = self.now;
        }
    }
}
