//! Where the instructions and cycles went, by function, by line and by address.

mod book;
mod callers;
mod callgrind;
mod cycles;
mod flame_graph;
mod sums;
mod tally;

pub use book::Causes;
pub use callers::Caller;
pub use cycles::{CycleSource, Cycles};
pub(crate) use sums::ProfileAnalysis;
pub use sums::Sum;
pub use tally::{Profiler, Tally};

use crate::{Frame, Program};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::Hash;

/// The instructions, cycles or samples of a function or a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Cost {
    /// The cost of its own code. Code inlined into it belongs to the inlined function.
    pub own: u64,
    /// The cost of its own code and of everything that it called or inlined. Recursion counts once.
    pub inclusive: u64,
}

/// An instruction that ran.
#[derive(Clone, Copy, Debug)]
pub struct Executed<'a> {
    /// The instruction's address.
    pub address: u64,
    /// Its own function and line.
    pub frame: &'a Frame,
    /// How often it ran, or was sampled.
    pub count: u64,
    /// Its cycles in all, if a model timed it.
    pub causes: Option<Causes>,
}

/// A tally with the source of each address. An inlined function is a function like any other.
pub struct Profile {
    tally: Tally,
    /// The frames at each address, outermost first. No list is empty.
    frames: FxHashMap<u64, Vec<Frame>>,
}

/// The instructions at one address in one context.
struct CountedStack<'a> {
    /// The frames of the callers and of the instruction, outermost first. Never empty.
    frames: Vec<&'a Frame>,
    /// The callers that folded recursion left out of `frames`.
    folded: Vec<&'a Frame>,
    /// The address of the call in each frame, and for the last that of the instruction.
    addresses: Vec<u64>,
    count: u64,
    cycles: u64,
}

impl Profile {
    /// Looks up the source of each address: its [`Program::main_frames`], or all of them.
    pub fn new(tally: Tally, program: &Program, all_frames: bool) -> Self {
        Self::named_by(tally, |address| {
            if all_frames {
                program.frames_or_address(address)
            } else {
                program.main_frames(address)
            }
        })
    }

    pub(crate) fn named_by(tally: Tally, frames_at: impl Fn(u64) -> Vec<Frame>) -> Self {
        let used: FxHashSet<_> = tally
            .counts
            .keys()
            .map(|&(context, _)| &tally.contexts[context as usize])
            .collect();
        let sites = used
            .into_iter()
            .flat_map(|context| context.sites.iter().chain(&context.folded))
            .copied();
        let ends_of_calls = tally
            .calls
            .keys()
            .flat_map(|&(site, target)| [site, target]);
        let mut frames = FxHashMap::default();
        for address in tally
            .counts
            .keys()
            .map(|&(_, address)| address)
            .chain(sites)
            .chain(ends_of_calls)
        {
            frames
                .entry(address)
                .or_insert_with(|| frames_at(address).into_iter().rev().collect());
        }
        Self { tally, frames }
    }

    /// The same profile, with cycles in place of instructions, if a model timed it.
    pub fn in_cycles(&self) -> Option<Self> {
        let cycles = &self.tally.cycles.as_ref()?.counts;
        let mut tally = self.tally.clone();
        for (place, count) in &mut tally.counts {
            *count = cycles.get(place).copied().unwrap_or(0);
        }
        let frames = self.frames.clone();
        Some(Self { tally, frames })
    }

    /// The profile's cycles with their causes and gaps, if it was timed.
    pub fn cycles(&self) -> Option<&Cycles> {
        self.tally.cycles.as_ref()
    }

    /// Each instruction that ran, in the order of their addresses.
    pub fn instructions(&self) -> Vec<Executed<'_>> {
        let mut counts = BTreeMap::<u64, u64>::new();
        for (&(_, address), count) in &self.tally.counts {
            *counts.entry(address).or_default() += count;
        }
        let executed = |(address, count)| {
            let frames = &self.frames[&address];
            let causes = |cycles: &Cycles| cycles.causes.get(&address).copied().unwrap_or_default();
            Executed {
                address,
                frame: &frames[frames.len() - 1],
                count,
                causes: self.cycles().map(causes),
            }
        };
        counts.into_iter().map(executed).collect()
    }

    /// The sum of all own costs.
    pub fn total(&self) -> u64 {
        self.tally.counts.values().sum()
    }

    /// The cost of each function, the highest own cost first.
    pub fn functions(&self) -> Vec<(&str, Cost)> {
        self.costs(|frame| frame.function.as_str())
    }

    /// The cost of each line of each function, the highest own cost first.
    pub fn lines(&self) -> Vec<(&Frame, Cost)> {
        self.costs(|frame| frame)
    }

    fn costs<'a, K: Copy + Hash + Ord>(&'a self, key: impl Fn(&'a Frame) -> K) -> Vec<(K, Cost)> {
        let mut costs = FxHashMap::<K, Cost>::default();
        let mut seen = FxHashSet::default();
        for CountedStack {
            frames,
            folded,
            count,
            ..
        } in self.stacks()
        {
            costs.entry(key(frames[frames.len() - 1])).or_default().own += count;
            seen.extend(frames.into_iter().chain(folded).map(&key));
            for key in seen.drain() {
                costs.entry(key).or_default().inclusive += count;
            }
        }
        let mut costs: Vec<_> = costs.into_iter().collect();
        costs.sort_by_key(|&(key, cost)| (Reverse((cost.own, cost.inclusive)), key));
        costs
    }

    fn stacks(&self) -> impl Iterator<Item = CountedStack<'_>> {
        self.tally
            .counts
            .iter()
            .map(|(place @ &(context, address), &count)| {
                let cycles = self.cycles().and_then(|cycles| cycles.counts.get(place));
                let context = &self.tally.contexts[context as usize];
                let frames_at = |address| &self.frames[address];
                CountedStack {
                    frames: context
                        .sites
                        .iter()
                        .flat_map(frames_at)
                        .chain(&self.frames[&address])
                        .collect(),
                    folded: context.folded.iter().flat_map(frames_at).collect(),
                    addresses: (context.sites.iter().chain([&address]))
                        .flat_map(|at| frames_at(at).iter().map(|_| *at))
                        .collect(),
                    count,
                    cycles: cycles.copied().unwrap_or(0),
                }
            })
    }
}
