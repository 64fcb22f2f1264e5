//! Joins the leaks of one line into one place, and decides which are allowed.

use super::source::SourceMap;
use barebench_trace::{Decoded, Frame, Leak, LeakKind};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// One line of source at which secrets made one kind of difference.
pub(crate) struct LeakSite {
    pub(crate) kind: LeakKind,
    pub(crate) culprit: Frame,
    /// The address of the first instruction that leaked. `stack` has the calls that led there.
    pub(crate) address: u64,
    pub(crate) stack: Vec<Frame>,
    pub(crate) listing: Vec<Decoded>,
    /// The addresses of all the line's leaking instructions, of which an unrolled loop has many.
    pub(crate) addresses: BTreeSet<u64>,
    /// The numbers of two secrets whose calls differ at `address`.
    pub(crate) pair: [u32; 2],
    secrets: Vec<Range<u32>>,
    /// What a timing model gives the instruction for two secrets.
    pub(crate) cycles: Option<[u64; 2]>,
    /// The patterns that allow this leak.
    pub(crate) allowed_by: BTreeSet<String>,
    /// Patterns that name this leak and yet do not allow it, with the code outside them that the leak
    /// steers.
    pub(crate) overreach: Option<(Vec<String>, Frame)>,
}

impl LeakSite {
    pub(crate) fn instruction(&self) -> Option<&Decoded> {
        self.listing
            .iter()
            .find(|decoded| decoded.address() == self.address)
    }

    /// How many secrets differed here from an earlier one.
    pub(crate) fn secrets(&self) -> u32 {
        let mut ranges = self.secrets.clone();
        ranges.sort_by_key(|range| range.start);
        let add = |(count, end): (u32, u32), range: Range<u32>| {
            (
                count + range.end.saturating_sub(range.start.max(end)),
                end.max(range.end),
            )
        };
        ranges.into_iter().fold((0, 0), add).0
    }
}

pub(super) fn gather(
    leaks: &[Leak],
    source: &SourceMap<'_>,
    allowances: &[String],
) -> Vec<LeakSite> {
    let mut places = Vec::<LeakSite>::new();
    let mut known = HashMap::new();
    for leak in leaks {
        let (culprit, stack) = source.blame(&leak.stack);
        let address = leak.stack[0];
        let mut allowed_by = naming(allowances, &leak.stack, source);
        // What runs on only one side of a branch is compared with nothing, so it must be allowed too.
        let is_outside = |stack: &&Vec<u64>| naming(allowances, stack, source).is_empty();
        let outside = (!allowed_by.is_empty()).then(|| leak.steers.iter().find(is_outside));
        let overreach = outside
            .flatten()
            .map(|stack| (std::mem::take(&mut allowed_by), source.blame(stack).0));

        let lone = culprit.line.is_none().then_some(address);
        let key = (leak.kind, culprit.clone(), lone, allowed_by.is_empty());
        let index = *known.entry(key).or_insert(places.len());
        if index == places.len() {
            places.push(LeakSite {
                kind: leak.kind,
                culprit,
                address,
                stack,
                listing: source.listing(address),
                addresses: BTreeSet::new(),
                pair: leak.pair,
                secrets: Vec::new(),
                cycles: leak.cycles,
                allowed_by: BTreeSet::new(),
                overreach: None,
            });
        }
        let place = &mut places[index];
        place.addresses.insert(address);
        place.secrets.extend_from_slice(&leak.secrets);
        place.allowed_by.extend(allowed_by);
        place.overreach = place.overreach.take().or(overreach);
        let both = place.cycles.into_iter().chain(leak.cycles);
        place.cycles = both.max_by_key(|[least, most]| most - least);
    }
    places
}

/// The patterns that name a function which an instruction runs inside.
pub(super) fn naming(patterns: &[String], stack: &[u64], source: &SourceMap<'_>) -> Vec<String> {
    let frames: Vec<_> = stack
        .iter()
        .map(|&address| source.frames(address))
        .collect();
    let mut functions: Vec<_> = frames.iter().flat_map(|frames| frames.iter()).collect();
    // Everything runs inside the benchmark's own closure, whose name says nothing of what it calls.
    if functions.len() > 1 {
        functions.pop_if(|outermost| outermost.function.contains("{{closure}}"));
    }
    let names = |pattern: &&String| {
        functions
            .iter()
            .any(|frame| frame.function.contains(*pattern))
    };
    patterns.iter().filter(names).cloned().collect()
}
