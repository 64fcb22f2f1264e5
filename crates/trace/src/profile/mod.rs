//! Where the instructions went, by function and by line.

mod callgrind;
mod flame_graph;
mod tally;

pub use tally::{Profiler, Tally};

use crate::{Frame, Program};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::hash::Hash;

/// The instructions, or samples, of a function or a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Cost {
    /// Those of its own code. Code inlined into it belongs to the inlined function.
    pub own: u64,
    /// Those too of everything that it called or inlined. Recursion counts once.
    pub inclusive: u64,
}

/// A tally with the source of each address. An inlined function is a function like any other.
pub struct Profile {
    tally: Tally,
    /// For each address, outermost first. Never empty.
    frames: FxHashMap<u64, Vec<Frame>>,
}

/// The instructions at one address in one context.
struct Stack<'a> {
    /// Outermost first. Never empty.
    frames: Vec<&'a Frame>,
    /// The callers that folded recursion left out of `frames`.
    folded: Vec<&'a Frame>,
    count: u64,
}

impl Profile {
    /// Looks up the source of each address: its [`Program::main_frames`], or all of them.
    pub fn new(tally: Tally, program: &Program, all_frames: bool) -> Self {
        Self::named_by(tally, |address| match all_frames {
            true => program.frames_or_address(address),
            false => program.main_frames(address),
        })
    }

    pub(crate) fn named_by(tally: Tally, frames_at: impl Fn(u64) -> Vec<Frame>) -> Self {
        // Each call site is an instruction that ran, so these are all the addresses.
        let mut frames = FxHashMap::default();
        for &(_, address) in tally.counts.keys() {
            frames
                .entry(address)
                .or_insert_with(|| frames_at(address).into_iter().rev().collect());
        }
        Self { tally, frames }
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
        for Stack {
            frames,
            folded,
            count,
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

    fn stacks(&self) -> impl Iterator<Item = Stack<'_>> {
        self.tally
            .counts
            .iter()
            .map(|(&(context, address), &count)| {
                let context = &self.tally.contexts[context as usize];
                let frames_at = |address| &self.frames[address];
                Stack {
                    frames: context
                        .sites
                        .iter()
                        .flat_map(frames_at)
                        .chain(&self.frames[&address])
                        .collect(),
                    folded: context.folded.iter().flat_map(frames_at).collect(),
                    count,
                }
            })
    }
}
