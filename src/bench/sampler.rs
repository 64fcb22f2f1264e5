//! One pass: warm up, choose a batch, then sample the body and the empty body in turn.

use super::arch::YARDSTICK;
use super::body::Body;
use super::job::{Interrupts, Job, Misuse, Source};
use super::noise::{self, Patience, Watch};
use super::samples::{Line, ROLES, Samples};
use super::wire::Role;
use crate::event::{Family, Generic};
use crate::pmu::{Backend, Call, Pmu, Programmed, Reason};

pub(super) const DEFAULT_SAMPLES: u32 = 101;
/// Once a pass has counted this much of any event, a few samples must do.
const BUDGET: u64 = 20_000_000;
const FEW_SAMPLES: u32 = 9;
/// The same two, while an exact counter has read the same every time.
pub(super) const STEADY_BUDGET: u64 = 2_000_000;
const FEW_STEADY_SAMPLES: u32 = 3;
/// Emptying the caches takes far longer than most bodies do.
const COLD_SAMPLES: u32 = 25;
/// A batch grows until its window is this many steps of the timer long.
const STEPS_IN_A_WINDOW: u64 = 100;
const LARGEST_BATCH: u32 = 1 << 16;
/// The yardstick's window is at least this many steps long, where so many rounds reach that.
const STEPS_IN_A_YARDSTICK: u64 = 200;
const YARDSTICK_ROUNDS: [u32; 4] = [8, 32, 128, 512];

/// How the runner wants the samples taken.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// This many, or one for each input if that is more.
    pub(super) samples: Option<u32>,
    /// The reader joins the parts of a series. If not, the buffer limits the samples.
    pub(super) streamed: bool,
    /// A coarse timer may time several calls at once.
    pub(super) batched: bool,
    /// For cold samples: what empties the caches.
    pub(super) evict: Option<fn()>,
}

impl Plan {
    pub(super) const DEFAULT: Self = Self {
        samples: None,
        streamed: false,
        batched: true,
        evict: None,
    };
}

#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub(super) plan: Plan,
    pub(super) patience: &'a Patience,
}

/// Takes a full buffer away, so that sampling can go on.
pub(super) type Drain<'d, E> = &'d mut dyn FnMut(&[Line<E>], &Samples<'_>);

/// Programs the lines and samples them. A line that the PMU refuses gets the reason, and no samples.
///
/// Never inlined, so that none of its state is on the stack while the samples are sent.
#[inline(never)]
pub(super) fn take<'s, B: Backend>(
    pmu: &mut Pmu<B>,
    lines: &mut [Line<B::Event>],
    settings: &Settings<'_>,
    buffer: &'s mut [u64],
    job: &mut Job<'_, '_, '_>,
    drain: Drain<'_, B::Event>,
) -> Result<Samples<'s>, Misuse> {
    let mut programmed = Programmed::new(pmu);
    // Those that count go first, and keep their order.
    let mut counting = 0;
    for row in 0..lines.len() {
        match programmed.add(&lines[row].event, lines[row].slot) {
            Ok(()) => {
                lines.swap(counting, row);
                counting += 1;
            }
            Err(reason) => lines[row].reason = Some(reason),
        }
    }
    let lines = &mut lines[..counting];
    let mut sampler = Sampler::new(
        &mut programmed,
        lines,
        settings,
        job.source,
        job.interrupts,
        buffer,
    )?;
    if counting != 0 {
        sampler.run(job, drain);
    }
    Ok(sampler.samples)
}

struct Sampler<'p, 'l, 's, B: Backend> {
    programmed: &'l mut Programmed<'p, B>,
    lines: &'l mut [Line<B::Event>],
    settings: &'l Settings<'l>,
    source: Source<'l>,
    interrupts: Interrupts,
    samples: Samples<'s>,
    /// The samples to take, if the body is cheap.
    wanted: u32,
    /// The sum of each sample's largest reading.
    spent: u64,
    /// The samples that have been sent were all the same.
    was_steady: bool,
    /// Room for a batch's inputs and outputs.
    arena: &'s mut [u64],
    /// The rounds of adds in the yardstick, and what its window costs beside them.
    yardstick: Option<(u32, u64)>,
}

impl<'p, 'l, 's, B: Backend> Sampler<'p, 'l, 's, B> {
    fn new(
        programmed: &'l mut Programmed<'p, B>,
        lines: &'l mut [Line<B::Event>],
        settings: &'l Settings<'l>,
        source: Source<'l>,
        interrupts: Interrupts,
        buffer: &'s mut [u64],
    ) -> Result<Self, Misuse> {
        let runs = lines.len().max(1) * ROLES.len();
        let room = buffer.len() / runs;
        if room < FEW_STEADY_SAMPLES as usize {
            return Err("the harness's buffer is too small: give it 9 words for each counter");
        }
        let default = settings
            .plan
            .evict
            .map_or(DEFAULT_SAMPLES, |_| COLD_SAMPLES);
        let inputs = source.inputs();
        // Every input has the same weight in the median.
        let wanted =
            (settings.plan.samples).map_or(default.next_multiple_of(inputs), |n| n.max(inputs));
        let capacity = room.min(wanted as usize);
        if !settings.plan.streamed && capacity < inputs as usize {
            return Err(
                "the harness's buffer is too small: give it 3 words for each value of the sweep and each counter",
            );
        }
        let (values, arena) = buffer.split_at_mut(capacity * runs);
        Ok(Self {
            programmed,
            lines,
            settings,
            source,
            interrupts,
            wanted: if settings.plan.streamed {
                wanted
            } else {
                capacity as u32
            },
            spent: 0,
            was_steady: true,
            samples: Samples {
                values,
                capacity,
                taken: 0,
                sent: 0,
                batch: 1,
                step: 1,
                yardstick_adds: 0,
                disturbed: false,
            },
            arena,
            yardstick: None,
        })
    }

    fn run(&mut self, job: &mut Job<'_, '_, '_>, drain: Drain<'_, B::Event>) {
        // The first call pays for cold caches and lazy set-up.
        self.window(job.empty, Role::Empty);
        self.window(job.body, Role::Body);
        let coarse = self.is_coarse() && self.lines[0].has_value();
        let warm = self.settings.plan.evict.is_none();
        if coarse {
            let step = noise::step(&mut |call| self.time(call));
            self.samples.step = u32::try_from(step).unwrap_or(u32::MAX);
            if warm && self.settings.plan.batched {
                self.choose_batch(job);
            }
        }
        let estimates = |line: &Line<_>| line.reason == Some(Reason::ESTIMATED_CYCLES);
        if B::MAY_BE_COARSE && self.lines.iter().any(estimates) {
            self.choose_yardstick(job);
        }

        loop {
            if coarse && warm && !self.programmed.pmu.health().emulated {
                self.sample_while_quiet(job);
            }
            while self.wants_more() {
                self.spent = self.spent.saturating_add(self.sample(job));
            }
            self.judge();
            if self.has_enough() {
                return;
            }
            drain(self.lines, &self.samples);
            (self.samples.sent, self.samples.taken) = (self.samples.total(), 0);
        }
    }

    fn wants_more(&self) -> bool {
        !self.samples.is_full() && !self.has_enough()
    }

    /// Takes one sample of each role, and gives the body's largest reading.
    fn sample(&mut self, job: &mut Job<'_, '_, '_>) -> u64 {
        if let Some(evict) = self.settings.plan.evict {
            self.cold_window(job, evict);
        } else {
            self.window(job.body, Role::Body);
        }
        let length = self.largest();
        self.window(job.empty, Role::Empty);
        if let Some((rounds, overhead)) = self.yardstick.filter(|_| B::MAY_BE_COARSE) {
            // The body, or the eviction before it, may have pushed the chain out of the caches.
            self.time_yardstick(1);
            let net = self.time_yardstick(rounds).saturating_sub(overhead);
            for row in 0..self.lines.len() {
                *self.samples.next(row, Role::Yardstick) = net;
            }
        }
        self.samples.taken += 1;
        length
    }

    /// Keeps the samples that were taken between two quiet probes, until there are enough or
    /// patience runs out.
    fn sample_while_quiet(&mut self, job: &mut Job<'_, '_, '_>) {
        let patience = self.settings.patience;
        patience.renew();
        let mut watch = Watch::new(self.samples.step.into());
        let (spent_before, mut slowest) = (self.spent, 0);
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
                self.spent = self.spent.saturating_add(group);
                slowest = slowest.max(window);
            } else if !patience.spend(wasted) {
                // While most samples are from a quiet core, so is their median.
                self.samples.disturbed |= deceived || kept <= self.samples.capacity / 2;
                return self.spent = self.spent.saturating_add(group);
            } else if deceived {
                (self.samples.taken, self.spent, slowest) = (0, spent_before, 0);
            } else {
                self.samples.taken = kept;
            }
        }
    }

    /// The ticks of one call, where the lines are a timer's.
    fn time(&mut self, call: Call<'_>) -> u64 {
        count_undisturbed(self.programmed, call);
        let timer = &self.lines[0];
        let reading = self.programmed.pmu.backend.read(&timer.event, timer.slot);
        reading.unwrap_or(0)
    }

    fn time_yardstick(&mut self, rounds: u32) -> u64 {
        let mut ticks = 0;
        Body::yardstick(rounds, |chain| {
            ticks = chain.once(0, |call| self.time(call));
        });
        ticks
    }

    /// The yardstick is never batched, so it has an overhead of its own.
    fn choose_yardstick(&mut self, job: &mut Job<'_, '_, '_>) {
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
    fn is_coarse(&self) -> bool {
        let pmu = &*self.programmed.pmu;
        let counts = |generic: Generic| pmu.admit(generic).0.is_some();
        B::MAY_BE_COARSE
            && pmu.identity().family == Family::Timer
            && !counts(Generic::Cycles)
            && !counts(Generic::Instructions)
    }

    fn choose_batch(&mut self, job: &mut Job<'_, '_, '_>) {
        let wanted = u64::from(self.samples.step) * STEPS_IN_A_WINDOW;
        let most = job.body.largest_batch(self.arena).min(LARGEST_BATCH);
        while self.samples.batch < most {
            // The lesser of two, so that one interrupt does not end the search.
            let mut length = u64::MAX;
            for _ in 0..2 {
                self.window(job.body, Role::Body);
                length = length.min(self.largest());
            }
            if length >= wanted {
                break;
            }
            self.samples.batch = most.min(self.samples.batch * 2);
        }
    }

    fn has_enough(&self) -> bool {
        let (samples, taken) = (&self.samples, self.samples.total());
        if taken >= self.wanted || !self.lines.iter().any(Line::has_value) {
            return true;
        }
        let is_fixed = self.settings.plan.samples.is_some();
        if is_fixed || taken < self.source.inputs() || self.spent < STEADY_BUDGET {
            return false;
        }
        let emulated = self.programmed.pmu.health().emulated;
        // A coarse timer gives equal readings by chance.
        let is_steady = self.was_steady && self.repeats() && (emulated || !self.is_coarse());
        let few = if emulated { 2 } else { FEW_SAMPLES };
        let is_long = self.spent >= BUDGET && taken >= few;
        samples.taken != 0 && (is_long || (is_steady && taken >= FEW_STEADY_SAMPLES))
    }

    /// Whether each line's readings in the buffer are all the same as its earlier ones.
    fn repeats(&self) -> bool {
        self.lines.iter().enumerate().all(|(row, line)| {
            let values = self.samples.get(row, Role::Body);
            let same = |&value| match self.samples.sent {
                0 => value == values[0],
                _ => value == line.peak.amount,
            };
            values.iter().all(same)
        })
    }

    fn window(&mut self, body: &mut Body<'_>, role: Role) {
        let seed = self.source.seed(self.samples.total());
        let count = |call: Call<'_>| match self.interrupts.are_masked {
            true => count_undisturbed(self.programmed, call),
            false => self.programmed.count(call),
        };
        if B::MAY_BE_COARSE {
            body.batch(seed, self.samples.batch, self.arena, count);
        } else {
            body.once(seed, count);
        }
        self.read(role);
    }

    /// The input is evicted with the rest. An empty window then brings the harness's own code
    /// back, so that the misses are the body's.
    #[inline(never)]
    fn cold_window(&mut self, job: &mut Job<'_, '_, '_>, evict: fn()) {
        job.body
            .once(self.source.seed(self.samples.total()), |call| {
                let set = self.programmed.set;
                let count = |backend: &mut B| {
                    evict();
                    job.empty.once(0, |empty| backend.count(set, empty));
                    backend.count(set, call);
                };
                match self.interrupts.are_masked {
                    true => self.programmed.pmu.backend.undisturbed(count),
                    false => count(&mut self.programmed.pmu.backend),
                }
            });
        self.read(Role::Body);
    }

    /// Puts each line's reading in the place of the next sample.
    fn read(&mut self, role: Role) {
        for (row, line) in self.lines.iter_mut().enumerate() {
            let reading = self.programmed.pmu.backend.read(&line.event, line.slot);
            *self.samples.next(row, role) = reading.unwrap_or(0);
            line.reason = reading.err().or(line.reason);
        }
    }

    /// The largest reading of the last window on the body.
    fn largest(&mut self) -> u64 {
        let rows = 0..self.lines.len();
        let values = rows.map(|row| *self.samples.next(row, Role::Body));
        values.max().unwrap_or(0)
    }

    /// An event that counted in any sample is alive, and its zeros in the others are true.
    fn judge(&mut self) {
        self.was_steady &= self.repeats();
        for (row, line) in self.lines.iter_mut().enumerate() {
            let values = self.samples.get(row, Role::Body);
            for (sample, &value) in (self.samples.sent..).zip(values) {
                line.peak.note(value, sample);
            }
            if line.has_value() {
                let doubt = self.programmed.pmu.doubt(&line.event, line.peak.amount);
                line.reason = doubt.or(line.reason);
            }
        }
    }
}

/// Counts one call, from 0, with interrupts masked.
#[inline(always)]
fn count_undisturbed<B: Backend>(
    Programmed { pmu, set, .. }: &mut Programmed<'_, B>,
    call: Call<'_>,
) {
    let set = *set;
    pmu.backend.undisturbed(|backend| backend.count(set, call));
}
