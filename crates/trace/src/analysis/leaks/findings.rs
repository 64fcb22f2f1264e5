//! Gathers the differences between many calls into one leak for each instruction and call stack.

use super::align::Difference;
use super::clues::{Clue, LeakKind};
use crate::Contexts;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// The address of an instruction, then of each call that led to it.
pub type Stack = Vec<u64>;

/// One instruction, reached by one chain of calls, at which secrets made a difference.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leak {
    /// What differed.
    pub kind: LeakKind,
    /// The instruction, and the calls that led to it.
    pub stack: Stack,
    /// The numbers of the first two secrets between which it differed.
    pub pair: [u32; 2],
    /// The numbers of the secrets that differed here from an earlier one, in order.
    pub secrets: Vec<Range<u32>>,
    /// The cycles of the pair of differing operands whose times are furthest apart in a model.
    pub cycles: Option<[u64; 2]>,
    /// What ran between this branch and the place where two calls met again.
    pub steers: Vec<Stack>,
}

/// An instruction's address, and the number of its context.
pub(super) type Site = (u64, u16);

pub(super) fn stack_of((address, context): Site, contexts: &Contexts) -> Stack {
    let sites = contexts.all[usize::from(context)].sites.iter().rev();
    [address].into_iter().chain(sites.copied()).collect()
}

struct Finding {
    leak: Leak,
    position: usize,
    steers: FxHashSet<Site>,
}

#[derive(Default)]
pub(super) struct Findings(FxHashMap<(LeakKind, Site), Finding>);

impl Findings {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(&mut self, difference: Difference<'_>, pair: [u32; 2]) {
        let Difference { clue, position, .. } = difference;
        let site = |clue: Clue| (clue.at, clue.context);
        let found = self
            .0
            .entry((clue.kind, site(clue)))
            .or_insert_with(|| Finding {
                leak: Leak {
                    kind: clue.kind,
                    stack: Vec::new(),
                    pair,
                    secrets: Vec::new(),
                    cycles: None,
                    steers: Vec::new(),
                },
                position,
                steers: FxHashSet::default(),
            });
        found.position = found.position.min(position);
        match found.leak.secrets.last_mut() {
            Some(last) if last.end >= pair[1] => last.end = pair[1] + 1,
            _ => found.leak.secrets.push(pair[1]..pair[1] + 1),
        }
        if clue.cycles > 0 {
            // An instruction whose condition fails takes one cycle.
            let mut both = [
                clue.cycles,
                difference.other.map_or(1, |other| other.cycles),
            ]
            .map(u64::from);
            both.sort_unstable();
            let known = found.leak.cycles.get_or_insert(both);
            *known = std::cmp::max_by_key(both, *known, |[least, most]| most - least);
        }
        let apart = difference.apart.into_iter().flatten();
        found.steers.extend(apart.map(Clue::unpack).map(site));
    }

    /// The leaks, in the order in which a call comes to them.
    pub(super) fn into_leaks(self, contexts: &Contexts) -> Vec<Leak> {
        let stack = |site| stack_of(site, contexts);
        let mut all: Vec<_> = self.0.into_iter().collect();
        all.sort_by_key(|(key, found)| (found.position, *key));
        let leak = |((_, site), found): (_, Finding)| {
            let mut steers: Vec<_> = found.steers.into_iter().map(stack).collect();
            steers.sort_unstable();
            Leak {
                stack: stack(site),
                steers,
                ..found.leak
            }
        };
        all.into_iter().map(leak).collect()
    }
}
