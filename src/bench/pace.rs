//! How many calls a pass makes.
//!
//! Calls stop early only where they are shown to repeat, or where the rest would take too long. The runner is
//! told which, because a stop for time leaves calls unseen.

use super::repeats::{Memory, Repeats};
use super::wire::EarlyStop;
use crate::pmu::native::IS_MICROCONTROLLER;

const DEFAULT_SAMPLES: u32 = 101;
/// When calls that repeat may stop: once a pass has counted `counted` and taken `samples` samples.
struct Enough {
    counted: u64,
    samples: u32,
}
/// When exact readings may stop. A cache or a branch predictor takes a call or two to settle.
const IF_EXACT: Enough = Enough {
    counted: 2_000_000,
    samples: 3,
};
const IF_NOISY: Enough = Enough {
    counted: 20_000_000,
    samples: 9,
};

/// How the runner wants the samples taken.
#[derive(Clone, Copy)]
pub(super) struct SamplingPlan {
    /// The number of samples asked for. There is one for each input if that is more.
    pub(super) samples: Option<u32>,
    /// The reader joins the parts of a series. If not, the buffer limits the samples.
    pub(super) streamed: bool,
    /// For cold samples: what empties the caches.
    pub(super) evict: Option<fn()>,
    /// A tracer watches, so the calls are made even if no counter counts them.
    pub(super) is_traced: bool,
    /// The most that the calls may count in all, unless `samples` is given.
    pub(super) budget: u64,
    /// What can show the calls to repeat.
    pub(super) memory: Option<Memory>,
}

impl SamplingPlan {
    pub(super) const DEFAULT: Self = Self {
        samples: None,
        streamed: false,
        evict: None,
        is_traced: false,
        // About twenty seconds of cycles.
        budget: if IS_MICROCONTROLLER {
            1_000_000_000
        } else {
            20_000_000_000
        },
        memory: None,
    };

    /// The samples of a body with so many inputs. Each input has the same weight in the median.
    pub(super) fn wanted(&self, inputs: u32) -> u32 {
        self.samples
            .map_or(DEFAULT_SAMPLES.next_multiple_of(inputs), |samples| {
                samples.max(inputs)
            })
    }

    /// What looks for calls that repeat. A number that was asked for is always reached.
    pub(super) fn repeats(&self) -> Repeats<'_> {
        Repeats::new(self.memory.as_ref().filter(|_| self.samples.is_none()))
    }
}

/// Keeps count of what the calls of one pass have taken.
pub(super) struct Pace<'p> {
    plan: &'p SamplingPlan,
    passes: u8,
    wanted: u32,
    inputs: u32,
    /// The sum of the calls' lengths, and the last of them.
    counted: u64,
    last: u64,
    /// No counter tells how long a call is, so each is taken to be long.
    is_blind: bool,
    repeats: Repeats<'p>,
}

impl<'p> Pace<'p> {
    pub(super) fn new(
        plan: &'p SamplingPlan,
        passes: u8,
        wanted: u32,
        inputs: u32,
        is_blind: bool,
    ) -> Self {
        Self {
            wanted,
            inputs,
            plan,
            passes,
            counted: 0,
            last: 0,
            is_blind,
            repeats: plan.repeats(),
        }
    }

    /// Notes a call of this length, which has brought the samples to `taken`.
    pub(super) fn note(&mut self, length: u64, taken: u32) {
        self.counted = self.counted.saturating_add(length);
        self.last = length;
        if self.is_blind || self.after_next() >= IF_EXACT.counted.min(self.budget() / 2) {
            self.repeats.look(taken, self.inputs);
        }
    }

    /// Gives back the budget of samples that were dropped because something else was using the core.
    pub(super) fn refund(&mut self, samples: u32) {
        self.counted = self
            .counted
            .saturating_sub(self.last.saturating_mul(samples.into()));
    }

    fn budget(&self) -> u64 {
        self.plan
            .samples
            .map_or(self.plan.budget / u64::from(self.passes.max(1)), |_| {
                u64::MAX
            })
    }

    /// What will have been counted after one more call like the last.
    fn after_next(&self) -> u64 {
        self.counted.saturating_add(self.last)
    }

    pub(super) fn is_complete(&self, taken: u32) -> bool {
        taken >= self.wanted
    }

    /// The reason to stop after `taken` samples, if they are fewer than were wanted.
    pub(super) fn early_stop(
        &self,
        taken: u32,
        is_exact: impl FnOnce() -> bool,
    ) -> Option<EarlyStop> {
        if self.is_complete(taken) || !taken.is_multiple_of(self.inputs) {
            return None;
        }
        let next_round = self.last.saturating_mul(self.inputs.into());
        let is_spent = self.counted.saturating_add(next_round) > self.budget();
        let Some(period) = self.repeats.period() else {
            return is_spent.then_some(EarlyStop::CutShort);
        };
        let enough = if is_exact() { IF_EXACT } else { IF_NOISY };
        let is_long = self.is_blind || self.counted >= enough.counted;
        let has_enough = is_long && taken >= enough.samples;
        (is_spent || has_enough).then_some(EarlyStop::Repeats { period })
    }
}
