//! Counts loads, stores, branches and the misses of a two-level cache.

use super::{Analysis, ByCall, Role, Window};
use crate::{Contexts, Error, Step};
use barebench_timing::{Effect, EffectKind, Hierarchy, Misses, Shapes};

/// The events of one window.
///
/// QEMU's versions split a wide access differently, so loads and stores are counted by the
/// instruction. One has at most a miss for each line's worth of bytes that it moves, so one that
/// merely straddles two lines misses once, as in Cachegrind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Jumps, calls and returns, taken or not.
    pub branches: u64,
    /// Instructions that read memory.
    pub loads: u64,
    /// Instructions that wrote memory.
    pub stores: u64,
    /// Misses of the first level on a fetch.
    pub l1_fetch_misses: u64,
    /// Misses of the first level on a load.
    pub l1_load_misses: u64,
    /// Misses of the first level on a store.
    pub l1_store_misses: u64,
    /// Misses of the last level on a fetch.
    pub ll_fetch_misses: u64,
    /// Misses of the last level on a load.
    pub ll_load_misses: u64,
    /// Misses of the last level on a store.
    pub ll_store_misses: u64,
    /// Block moves whose accesses QEMU did not report, and that the other counts therefore lack.
    pub unseen: u64,
}

impl Counts {
    /// Joins each count with the same of `other`.
    pub(super) fn with(self, other: Self, join: fn(u64, u64) -> u64) -> Self {
        Self {
            branches: join(self.branches, other.branches),
            loads: join(self.loads, other.loads),
            stores: join(self.stores, other.stores),
            l1_fetch_misses: join(self.l1_fetch_misses, other.l1_fetch_misses),
            l1_load_misses: join(self.l1_load_misses, other.l1_load_misses),
            l1_store_misses: join(self.l1_store_misses, other.l1_store_misses),
            ll_fetch_misses: join(self.ll_fetch_misses, other.ll_fetch_misses),
            ll_load_misses: join(self.ll_load_misses, other.ll_load_misses),
            ll_store_misses: join(self.ll_store_misses, other.ll_store_misses),
            unseen: join(self.unseen, other.unseen),
        }
    }
}

/// Runs windows that do not overlap through a model of the caches.
pub(crate) struct CacheSimulator {
    pub(super) caches: Hierarchy,
    /// Each window starts with empty caches. If false, only the empty body and the first call do.
    is_cold: bool,
    pub(super) counts: Counts,
    found: ByCall<Counts>,
}

impl CacheSimulator {
    pub(crate) fn new(shapes: Shapes, is_cold: bool) -> Self {
        Self {
            caches: Hierarchy::new(shapes),
            is_cold,
            counts: Counts::default(),
            found: ByCall::default(),
        }
    }

    /// Fetches the code from `*fetched` up to `end`.
    #[inline]
    fn fetch(&mut self, fetched: &mut u64, end: u64) {
        if end > *fetched {
            let misses = self.caches.fetch(*fetched, end - *fetched);
            self.counts.l1_fetch_misses += misses.l1;
            self.counts.ll_fetch_misses += misses.ll;
            *fetched = end;
        }
    }

    /// Counts the accesses of one instruction.
    #[inline]
    fn access(&mut self, effects: &[Effect]) {
        let (mut loaded, mut stored) = (Traffic::default(), Traffic::default());
        for effect in effects {
            let moved = match effect.kind {
                EffectKind::Load => &mut loaded,
                EffectKind::Store => &mut stored,
                _ => continue,
            };
            let misses = self.caches.access(effect.value, effect.size.into());
            moved.bytes += u64::from(effect.size);
            moved.misses.l1 += misses.l1;
            moved.misses.ll += misses.ll;
        }
        let (load, store) = (loaded.capped(&self.caches), stored.capped(&self.caches));
        let counts = &mut self.counts;
        counts.loads += u64::from(loaded.bytes > 0);
        counts.l1_load_misses += load.l1;
        counts.ll_load_misses += load.ll;
        counts.stores += u64::from(stored.bytes > 0);
        counts.l1_store_misses += store.l1;
        counts.ll_store_misses += store.ll;
    }
}

/// The bytes that one instruction has read or written, and the lines that each level lacked for them.
#[derive(Clone, Copy, Default)]
struct Traffic {
    bytes: u64,
    misses: Misses,
}

impl Traffic {
    /// The misses, limited to one for each line's worth of bytes.
    #[inline]
    fn capped(self, caches: &Hierarchy) -> Misses {
        let most = caches.lines_for(self.bytes);
        Misses {
            l1: self.misses.l1.min(most.l1),
            ll: self.misses.ll.min(most.ll),
        }
    }
}

impl Analysis for CacheSimulator {
    type Outcome = ByCall<Counts>;

    fn open(&mut self, window: Window) {
        if self.is_cold || matches!(window.role, Role::Empty | Role::First) {
            self.caches.empty();
        }
        self.counts = Counts::default();
    }

    #[inline(never)]
    fn step(&mut self, step: &Step<'_>) {
        let block = step.block;
        // The last level sees fetches and accesses in the order of their instructions.
        let mut fetched = block.start;
        for effects in step.effects.chunk_by(|one, next| one.place == next.place) {
            let instruction = block.instructions.get(usize::from(effects[0].place));
            self.fetch(
                &mut fetched,
                instruction.map_or(block.end, |instruction| instruction.end()),
            );
            self.access(effects);
        }
        self.fetch(&mut fetched, block.end);
        self.counts.branches += u64::from(block.exit().kind.is_branch());
        self.counts.unseen += step.silent_moves().count() as u64;
    }

    fn close(&mut self, window: Window) {
        self.found.add(window.role, self.counts);
    }

    fn finish(&mut self, _: &Contexts) -> Result<Self::Outcome, Error> {
        Ok(std::mem::take(&mut self.found))
    }
}
