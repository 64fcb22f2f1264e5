//! Who calls a function, how often, and at what cost.

use super::Profile;
use crate::Frame;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// A line that calls or inlines a function.
type Edge<'a> = (&'a Frame, &'a str);

/// A line that calls or inlines a function, and what that function spent for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caller<'a> {
    /// The function that the line calls.
    pub callee: &'a str,
    /// The line.
    pub frame: &'a Frame,
    /// How often the line made the call. Inlined code is not called, so for such code this is how often its
    /// first instruction ran.
    pub calls: u64,
    /// The instructions of the line's calls, with all that they called.
    pub count: u64,
    /// The cycles of the line's calls, or 0 if no model timed them.
    pub cycles: u64,
}

impl Profile {
    /// The callers of the functions that `is_wanted` chooses, by function, the dearest first.
    pub fn callers(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Caller<'_>> {
        let calls = self.calls();
        let mut callers = BTreeMap::<Edge<'_>, Caller<'_>>::new();
        for stack in self.stacks() {
            let edges = stack
                .frames
                .windows(2)
                .map(|pair| (pair[0], &*pair[1].function));
            let wanted: BTreeSet<_> = edges.filter(|(_, callee)| is_wanted(callee)).collect();
            for edge in wanted {
                let caller = callers.entry(edge).or_insert_with(|| Caller {
                    callee: edge.1,
                    frame: edge.0,
                    calls: calls.get(&edge).map_or(0, |by_site| by_site.values().sum()),
                    count: 0,
                    cycles: 0,
                });
                caller.count += stack.count;
                caller.cycles += stack.cycles;
            }
        }
        let mut callers: Vec<_> = callers.into_values().collect();
        callers.sort_by_key(|caller| (caller.callee, Reverse((caller.cycles, caller.count))));
        callers
    }

    /// The functions that each call went to, by the address of the call.
    pub fn callees(&self) -> BTreeMap<u64, BTreeSet<&str>> {
        let mut callees = BTreeMap::<_, BTreeSet<_>>::new();
        for (site, target) in self.tally.calls.keys() {
            let callee = self.frames[target].first();
            callees
                .entry(*site)
                .or_default()
                .extend(callee.map(|frame| frame.function.as_str()));
        }
        callees
    }

    /// How often each edge was taken, by the address of the call or of the inlined code.
    pub(super) fn calls(&self) -> BTreeMap<Edge<'_>, BTreeMap<u64, u64>> {
        let mut calls = BTreeMap::<_, BTreeMap<u64, u64>>::new();
        let mut add = |edge, address, times| {
            *calls.entry(edge).or_default().entry(address).or_default() += times;
        };
        for (&(site, target), &times) in &self.tally.calls {
            if let (Some(caller), Some(callee)) =
                (self.frames[&site].last(), self.frames[&target].first())
            {
                add((caller, callee.function.as_str()), site, times);
            }
        }
        let mut copies = BTreeSet::new();
        for executed in self.instructions() {
            let frames = &self.frames[&executed.address];
            for depth in 1..frames.len() {
                let callee = frames[depth].function.as_str();
                if copies.insert((&frames[..depth], callee)) {
                    add(
                        (&frames[depth - 1], callee),
                        executed.address,
                        executed.count,
                    );
                }
            }
        }
        calls
    }
}
