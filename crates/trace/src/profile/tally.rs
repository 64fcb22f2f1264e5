//! Counts instructions by address and calling context.

use crate::Error;
use crate::calls::{CallStack, Context};
use crate::stream::{Analysis, Consumer, Instruction, Run};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Beyond this many pairs of context and instruction, a new one is counted without its context.
const MAX_PLACES: usize = 1 << 19;

const EMPTY: u32 = 0;
const WARM: u32 = 2;

/// A profile whose addresses have no names yet.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The instructions of the empty body, which `run` subtracts and the profile includes.
    pub overhead: u64,
    /// The body has too many call paths to keep. Own counts are still exact; inclusive ones may be low.
    pub truncated: bool,
    pub(super) contexts: Vec<Arc<Context>>,
    /// By the number of the context, and the address.
    pub(super) counts: BTreeMap<(u32, u64), u64>,
    /// By the addresses of the call and of its target.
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

/// Tallies the second call of a body, by which time it runs as it does when it is counted.
pub struct Profiler {
    window: u32,
    stack: CallStack,
    runs: FxHashMap<(u32, Run), u64>,
    /// The instructions in the keys of `runs`.
    places: usize,
    tally: Tally,
}

impl Default for Profiler {
    fn default() -> Self {
        Self {
            window: EMPTY,
            stack: CallStack::new(),
            runs: FxHashMap::default(),
            places: 0,
            tally: Tally::default(),
        }
    }
}

impl Profiler {
    fn count(&mut self, run: Run) {
        let mut context = self.stack.context;
        if let Some(times) = self.runs.get_mut(&(context, run)) {
            *times += 1;
            return;
        }
        if self.places < MAX_PLACES {
            self.places += run.count as usize;
        } else {
            self.tally.truncated = true;
            context = 0;
        }
        *self.runs.entry((context, run)).or_default() += 1;
    }
}

impl Consumer for Profiler {
    const ACCESSES: bool = false;

    fn open(&mut self, window: u32) {
        self.window = window;
    }

    fn run(&mut self, code: &[Instruction], run: Run) {
        match self.window {
            EMPTY => self.tally.overhead += u64::from(run.count),
            WARM => {
                let instructions = run.of(code);
                if let Some(site) = self.stack.enter(instructions) {
                    *self
                        .tally
                        .calls
                        .entry((site, instructions[0].address))
                        .or_default() += 1;
                }
                self.count(run);
            }
            _ => {}
        }
    }

    fn close(&mut self, code: &[Instruction]) {
        for ((context, run), times) in self.runs.drain() {
            for instruction in run.of(code) {
                *self
                    .tally
                    .counts
                    .entry((context, instruction.address))
                    .or_default() += times;
            }
        }
    }
}

impl Analysis for Profiler {
    type Outcome = Tally;

    fn windows(&self) -> u32 {
        WARM + 1
    }

    fn finish(self) -> Result<Tally, Error> {
        Ok(Tally {
            truncated: self.tally.truncated || self.stack.truncated,
            contexts: self.stack.contexts,
            ..self.tally
        })
    }
}
