//! Counts instructions by address and calling context.

use super::cycles::{CycleBookkeeper, CycleSource, Cycles};
use crate::analysis::layout::{Layout, Mover};
use crate::analysis::{Analysis, Role, Window};
use crate::code::BlockId;
use crate::flow::Context;
use crate::{Contexts, Error, Step};
use barebench_timing::Passage;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Beyond this many pairs of context and instruction, a new one is counted without its context.
const MAX_PLACES: usize = 1 << 19;

/// A profile whose addresses have no names yet.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The instructions of the empty body, which `run` subtracts and the profile includes.
    pub overhead: u64,
    /// The body has too many call paths to keep. Own counts are still exact; inclusive ones may be low.
    pub truncated: bool,
    /// The profile's cycles, if a model or RTL timed it.
    pub cycles: Option<Cycles>,
    pub(super) contexts: Vec<Arc<Context>>,
    /// How often each instruction ran, by the number of its context and its address.
    pub(super) counts: BTreeMap<(u32, u64), u64>,
    /// How often each call was made, by the addresses of the call and of its target.
    pub(super) calls: FxHashMap<(u64, u64), u64>,
}

impl Tally {
    /// Counts a sampler's addresses, which come with no callers.
    pub fn of_samples(addresses: impl IntoIterator<Item = u64>) -> Self {
        let mut tally = Self {
            contexts: vec![Arc::default()],
            ..Self::default()
        };
        for address in addresses {
            *tally.counts.entry((0, address)).or_default() += 1;
        }
        tally
    }
}

/// The runs of one block in one context.
struct Runs {
    times: u64,
    addresses: Box<[u64]>,
}

/// What is known of the open window.
#[derive(Default)]
pub(super) struct Draft {
    runs: FxHashMap<(u32, BlockId), Runs>,
    /// By the context and the address: how often an instruction ran again, after it had faulted.
    retries: FxHashMap<(u32, u64), u64>,
    /// The instructions in `runs`.
    places: usize,
    pub(super) instructions: u64,
    pub(super) truncated: bool,
    pub(super) calls: FxHashMap<(u64, u64), u64>,
}

impl Draft {
    /// How often each instruction ran, by the context and the address.
    pub(super) fn counts(&self) -> BTreeMap<(u32, u64), u64> {
        let mut counts = BTreeMap::<_, u64>::new();
        for (&(context, _), Runs { times, addresses }) in &self.runs {
            for &address in addresses {
                *counts.entry((context, address)).or_default() += times;
            }
        }
        for (place, times) in &self.retries {
            counts
                .entry(*place)
                .and_modify(|count| *count = count.saturating_sub(*times));
        }
        counts
    }

    /// Takes in the draft of another window.
    pub(super) fn add(&mut self, other: Self) {
        for (key, runs) in other.runs {
            let more = runs.times;
            self.runs
                .entry(key)
                .and_modify(|own| own.times += more)
                .or_insert(runs);
        }
        for (place, times) in other.retries {
            *self.retries.entry(place).or_default() += times;
        }
        for (call, times) in other.calls {
            *self.calls.entry(call).or_default() += times;
        }
        self.instructions += other.instructions;
        self.truncated |= other.truncated;
    }

    /// Counts a step, and gives the context that it is counted in.
    #[inline]
    pub(super) fn count(&mut self, step: &Step<'_>) -> u32 {
        let (block, mut context) = (step.block, step.context);
        self.instructions += block.instructions.len() as u64 - u64::from(step.is_retry);
        if step.is_retry {
            *self
                .retries
                .entry((context, block.linked_start()))
                .or_default() += 1;
        }
        if let Some(site) = step.called_from {
            *self.calls.entry((site, block.linked_start())).or_default() += 1;
        }
        if let Some(runs) = self.runs.get_mut(&(context, block.id)) {
            runs.times += 1;
            return context;
        }
        if self.places < MAX_PLACES {
            self.places += block.instructions.len();
        } else {
            self.truncated = true;
            context = 0;
        }
        let addresses = || {
            block
                .instructions
                .iter()
                .map(|instruction| block.linked(instruction.address))
                .collect()
        };
        let runs = self.runs.entry((context, block.id));
        runs.or_insert_with(|| Runs {
            times: 0,
            addresses: addresses(),
        })
        .times += 1;
        context
    }
}

/// Tallies one of some windows that do not overlap.
pub struct Profiler {
    /// Keep the call with the most instructions. If false, keep the call after the first, by which time a
    /// body runs as it does when it is counted.
    keeps_worst: bool,
    bookkeeper: Option<CycleBookkeeper>,
    draft: Draft,
    /// The instructions and the cycles of the empty body.
    overhead: (u64, u64),
    kept: Option<(Role, Draft, Option<Cycles>)>,
}

impl Profiler {
    /// A profiler with no window yet. Given a source of cycles, it tallies cycles too.
    pub fn new(cycles: Option<&CycleSource>, keeps_worst: bool) -> Self {
        Self {
            keeps_worst,
            bookkeeper: cycles.map(CycleBookkeeper::new),
            draft: Draft::default(),
            overhead: (0, 0),
            kept: None,
        }
    }

    /// Has any model see each benchmark's code in this layout, and not as it was linked.
    pub fn laid_out(mut self, layout: Option<Layout>) -> Self {
        if let Some(bookkeeper) = &mut self.bookkeeper {
            bookkeeper.mover = layout.map(Mover::new);
        }
        self
    }

    fn prefers(&self, role: Role, draft: &Draft) -> bool {
        match (&self.kept, role) {
            (None, Role::First | Role::Call) => true,
            (Some((Role::First, first, _)), Role::Call) => {
                !self.keeps_worst || draft.instructions >= first.instructions
            }
            (Some((_, kept, _)), Role::Call) => {
                self.keeps_worst && draft.instructions > kept.instructions
            }
            _ => false,
        }
    }
}

impl Analysis for Profiler {
    type Outcome = Tally;

    fn contexts(&self) -> Contexts {
        Contexts::new(true)
    }

    fn skip(&mut self) {
        if let Some(CycleBookkeeper {
            model: Some((model, _)),
            ..
        }) = &mut self.bookkeeper
        {
            model.rest();
        }
    }

    fn open(&mut self, _: Window) {}

    fn step(&mut self, step: &Step<'_>) {
        let context = self.draft.count(step);
        if let Some(bookkeeper) = &mut self.bookkeeper {
            bookkeeper.step(step, context);
        }
    }

    fn pass(&mut self, passage: Passage) {
        if let Some(bookkeeper) = &mut self.bookkeeper {
            bookkeeper.pass(passage);
        }
    }

    fn close(&mut self, window: Window) {
        let (draft, cycles) = (
            std::mem::take(&mut self.draft),
            self.bookkeeper.as_mut().map(CycleBookkeeper::close),
        );
        if window.role == Role::Empty {
            self.overhead = (
                draft.instructions,
                cycles.map_or(0, |cycles| {
                    cycles.counts.values().sum::<u64>() - cycles.lost
                }),
            );
        } else if self.prefers(window.role, &draft) {
            self.kept = Some((window.role, draft, cycles));
        }
    }

    fn finish(&mut self, contexts: &Contexts) -> Result<Tally, Error> {
        if let Some(CycleBookkeeper {
            model: Some((model, _)),
            mover,
            ..
        }) = &mut self.bookkeeper
        {
            model.start_afresh(mover);
        }
        let Some((_, draft, cycles)) = self.kept.take() else {
            return Ok(Tally::default());
        };
        Ok(Tally {
            overhead: self.overhead.0,
            truncated: draft.truncated || contexts.truncated,
            cycles: cycles.map(|cycles| Cycles {
                overhead: self.overhead.1,
                ..cycles
            }),
            contexts: contexts.all.clone(),
            counts: draft.counts(),
            calls: draft.calls,
        })
    }
}
