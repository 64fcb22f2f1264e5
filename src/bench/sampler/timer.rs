//! What sampling takes beyond the usual where the readings are a timer's: batches, a yardstick and a quiet
//! core.

use super::{PassSampler, count_undisturbed};
use crate::bench::arch::YARDSTICK;
use crate::bench::body::Body;
use crate::bench::job::Job;
use crate::bench::noise::QuietProbe;
use crate::bench::wire::Role;
use crate::event::{Family, Generic};
use crate::pmu::{Backend, Call};

/// A batch grows until its window is this many steps of the timer long.
const STEPS_IN_A_WINDOW: u64 = 100;
const LARGEST_BATCH: u32 = 1 << 16;
/// The yardstick's window is at least this many steps long, where so many rounds reach that.
const STEPS_IN_A_YARDSTICK: u64 = 200;
const YARDSTICK_ROUNDS: [u32; 4] = [8, 32, 128, 512];

impl<B: Backend> PassSampler<'_, '_, '_, B> {
    /// Keeps the samples that were taken between two quiet probes, until there are enough or
    /// patience runs out.
    pub(super) fn sample_while_quiet(&mut self, job: &mut Job<'_, '_, '_>) {
        let patience = self.settings.patience;
        patience.renew();
        let mut watch = QuietProbe::new(self.samples.step.into());
        let mut slowest = 0;
        let mut was_quiet = false;
        while self.wants_more() {
            let kept = self.samples.taken;
            let mut group = 0u64;
            while was_quiet && !watch.is_due(group) && self.wants_more() {
                group = group.saturating_add(self.sample(job));
            }
            let probe = watch.probe(&mut |call| self.time(call));
            was_quiet = probe.is_ok();
            // A faster probe shows that the earlier ones only seemed quiet.
            let deceived = !watch.is_fast(slowest);
            let wasted = watch.cost_of(group, patience) + u64::from(probe.err().unwrap_or(1));
            if let (Ok(window), false) = (probe, deceived) {
                slowest = slowest.max(window);
            } else if !patience.spend(wasted) {
                // While most samples are from a quiet core, so is their median.
                self.samples.disturbed |= deceived || kept <= self.samples.capacity / 2;
                return;
            } else if deceived {
                self.pace.refund(self.samples.taken as u32);
                self.samples.taken = 0;
                slowest = 0;
            } else {
                self.pace.refund((self.samples.taken - kept) as u32);
                self.samples.taken = kept;
            }
        }
    }

    /// The ticks of one call, where the lines are a timer's.
    pub(super) fn time(&mut self, call: Call<'_>) -> u64 {
        count_undisturbed(self.programmed, call);
        let timer = &self.lines[0];
        let reading = self.programmed.pmu.backend.read(&timer.event, timer.slot);
        reading.unwrap_or(0)
    }

    pub(super) fn time_yardstick(&mut self, rounds: u32) -> u64 {
        let mut ticks = 0;
        Body::yardstick(rounds, |chain| {
            ticks = chain.once(0, |call| self.time(call));
        });
        ticks
    }

    /// Chooses the yardstick's rounds, and measures its overhead. It is never batched, so its overhead is not
    /// the body's.
    pub(super) fn choose_yardstick(&mut self, job: &mut Job<'_, '_, '_>) {
        let empty = (0..8).map(|_| job.empty.once(0, |call| self.time(call)));
        let overhead = empty.min().unwrap_or(0);
        let wanted = u64::from(self.samples.step) * STEPS_IN_A_YARDSTICK;
        let [.., most] = YARDSTICK_ROUNDS;
        let mut choices = YARDSTICK_ROUNDS.into_iter();
        let rounds = choices.find(|&rounds| self.time_yardstick(rounds) >= wanted);
        let rounds = rounds.unwrap_or(most);
        self.yardstick = Some((rounds, overhead));
        self.samples.yardstick_adds = YARDSTICK.map_or(0, |(_, adds)| adds * rounds);
    }

    /// Whether the readings come from a timer that is slower than the core.
    pub(super) fn is_coarse(&self) -> bool {
        let pmu = &*self.programmed.pmu;
        let counts = |generic: Generic| pmu.admit(generic).0.is_some();
        B::MAY_BE_COARSE
            && pmu.identity().family == Family::Timer
            && !counts(Generic::Cycles)
            && !counts(Generic::Instructions)
    }

    pub(super) fn choose_batch(&mut self, job: &mut Job<'_, '_, '_>) {
        let wanted = u64::from(self.samples.step) * STEPS_IN_A_WINDOW;
        let most = job.body.largest_batch(self.arena).min(LARGEST_BATCH);
        while self.samples.batch < most {
            // Take the lesser of two windows, so that one interrupt does not end the search.
            let mut length = u64::MAX;
            for _ in 0..2 {
                self.window(job.body, Role::Body);
                length = length.min(self.length());
            }
            if length >= wanted {
                break;
            }
            self.samples.batch = most.min(self.samples.batch * 2);
        }
    }
}
