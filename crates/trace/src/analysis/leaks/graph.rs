//! Which branch can follow which inside one function, as far as the traces have shown.
//!
//! Two calls that part at a branch are at the same point again when each first reaches that
//! branch's nearest post-dominator. A graph from the code itself would have an exit at every check
//! of bounds, and so no post-dominator but the function's end.

use super::clues::{Clue, Packed};
use rustc_hash::{FxHashMap, FxHashSet};

/// What follows a function's last branch.
pub(super) const RETURN: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Graph {
    /// The branches that can follow each branch, by address. A call is followed by the next branch of its own
    /// function.
    followers: FxHashMap<u64, Vec<u64>>,
    joins: FxHashMap<u64, u64>,
}

impl Graph {
    pub(super) fn add(&mut self, clues: &[Packed]) {
        // The last branch at each depth of the stack.
        let mut latest = Vec::<(u32, u64)>::new();
        for clue in clues.iter().map(Clue::unpack).filter(Clue::is_branch) {
            while let Some((depth, from)) = latest.pop_if(|(depth, _)| *depth >= clue.depth) {
                self.connect(from, if depth == clue.depth { clue.at } else { RETURN });
            }
            latest.push((clue.depth, clue.at));
        }
        for (_, from) in latest {
            self.connect(from, RETURN);
        }
    }

    fn connect(&mut self, from: u64, to: u64) {
        let followers = self.followers.entry(from).or_default();
        if !followers.contains(&to) {
            followers.push(to);
            self.joins.clear();
        }
    }

    fn followers(&self, branch: u64) -> impl Iterator<Item = u64> {
        self.followers.get(&branch).into_iter().flatten().copied()
    }

    /// The first branch, or else the return, that every way on from `branch` comes to.
    pub(super) fn join(&mut self, branch: u64) -> u64 {
        if let Some(&known) = self.joins.get(&branch) {
            return known;
        }
        // The join lies on every way to the return. Take one way, and find the first place on it that no
        // detour leaps over.
        let way = self.way_to_return(branch);
        let places: FxHashMap<_, _> = way.iter().copied().zip(0..).collect();
        let (mut furthest, mut visited) = (0, FxHashSet::default());
        let mut join = RETURN;
        for (place, &start) in way.iter().enumerate() {
            if place > 0 && place >= furthest {
                join = start;
                break;
            }
            let mut pending = vec![start];
            while let Some(from) = pending.pop() {
                for next in self.followers(from) {
                    match places.get(&next) {
                        Some(&place) => furthest = furthest.max(place),
                        None => pending.extend(visited.insert(next).then_some(next)),
                    }
                }
            }
        }
        self.joins.insert(branch, join);
        join
    }

    fn way_to_return(&self, branch: u64) -> Vec<u64> {
        let mut way = vec![branch];
        let mut visited: FxHashSet<_> = [branch].into_iter().collect();
        while let Some(&last) = way.last().filter(|&&last| last != RETURN) {
            match self.followers(last).find(|&next| visited.insert(next)) {
                Some(next) => way.push(next),
                None => _ = way.pop(),
            }
        }
        way
    }
}
