//! One pass: warm up, choose a batch, then sample the body and the empty body in turn.

use super::bencher::{Job, Misuse};
use super::body::Body;
use super::noise::{self, Patience, Watch};
use super::traced::MEASURING_SEED;
use super::wire::Role;
use crate::event::{Family, Generic};
use crate::plan::Slot;
use crate::pmu::{Backend, Call, Pmu, Programmed, Reason, cpu};

const DEFAULT_SAMPLES: usize = 101;
/// This many equal readings in a row from an exact counter settle the matter.
const IDENTICAL_SAMPLES: usize = 3;
/// Once a pass has counted this much of any event, a few samples must do.
const BUDGET: u64 = 20_000_000;
const FEW_SAMPLES: usize = 9;
/// Emptying the caches takes far longer than most bodies do.
const COLD_SAMPLES: usize = 25;
/// A batch grows until its window is this many steps of the timer long.
const STEPS_IN_A_WINDOW: u64 = 100;
const LARGEST_BATCH: u32 = 1 << 16;
/// The yardstick's window is at least this many steps long, where so many rounds reach that.
const STEPS_IN_A_YARDSTICK: u64 = 200;
const YARDSTICK_ROUNDS: [u32; 4] = [8, 32, 128, 512];
const ROLES: [Role; 3] = [Role::Body, Role::Empty, Role::Yardstick];

/// How the runner wants the samples taken.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    /// Exactly this many, as far as the buffer has room.
    pub(super) samples: Option<u32>,
    /// For cold samples: what empties the caches.
    pub(super) evict: Option<fn()>,
    pub(super) patience: &'a Patience,
}

/// One event on its counter.
pub(super) struct Line<E> {
    pub(super) position: usize,
    event: E,
    slot: Slot,
    pub(super) reason: Option<Reason>,
}

impl<E> Line<E> {
    pub(super) fn new(position: usize, event: E, slot: Slot, reason: Option<Reason>) -> Self {
        Self {
            position,
            event,
            slot,
            reason,
        }
    }
}

fn has_value(reason: Option<Reason>) -> bool {
    reason.is_none_or(|reason| reason.status().has_value())
}

/// The readings of a pass: a row for each line, and in it a run of values for each role.
pub(super) struct Samples<'s> {
    values: &'s mut [u64],
    capacity: usize,
    taken: usize,
    pub(super) batch: u32,
    pub(super) step: u32,
    pub(super) yardstick_adds: u32,
    /// Patience ran out, so some were taken on a busy core.
    pub(super) disturbed: bool,
}

impl Samples<'_> {
    fn start(&self, row: usize, role: Role) -> usize {
        (row * ROLES.len() + role as usize) * self.capacity
    }

    fn get(&self, row: usize, role: Role) -> &[u64] {
        &self.values[self.start(row, role)..][..self.taken]
    }

    /// The readings worth sending for a line with this reason.
    pub(super) fn of(
        &self,
        row: usize,
        reason: Option<Reason>,
    ) -> impl Iterator<Item = (Role, &[u64])> {
        let roles = match reason {
            Some(Reason::ESTIMATED_CYCLES) => 3,
            _ if has_value(reason) => 2,
            _ => 0,
        };
        let roles = ROLES.into_iter().take(roles);
        roles.map(move |role| (role, self.get(row, role)))
    }
}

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
    let mut sampler = Sampler::new(&mut programmed, &mut lines[..counting], settings, buffer)?;
    if counting != 0 {
        sampler.run(job);
    }
    Ok(sampler.samples)
}

struct Sampler<'p, 'l, 's, B: Backend> {
    programmed: &'l mut Programmed<'p, B>,
    lines: &'l mut [Line<B::Event>],
    settings: &'l Settings<'l>,
    samples: Samples<'s>,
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
        buffer: &'s mut [u64],
    ) -> Result<Self, Misuse> {
        let runs = lines.len().max(1) * ROLES.len();
        let room = buffer.len() / runs;
        if room < IDENTICAL_SAMPLES {
            return Err("the harness's buffer is too small: give it 9 words for each counter");
        }
        let default = settings.evict.map_or(DEFAULT_SAMPLES, |_| COLD_SAMPLES);
        let wanted = settings.samples.map_or(default, |count| count as usize);
        let capacity = wanted.clamp(1, room);
        let (values, arena) = buffer.split_at_mut(capacity * runs);
        Ok(Self {
            programmed,
            lines,
            settings,
            samples: Samples {
                values,
                capacity,
                taken: 0,
                batch: 1,
                step: 1,
                yardstick_adds: 0,
                disturbed: false,
            },
            arena,
            yardstick: None,
        })
    }

    fn run(&mut self, job: &mut Job<'_, '_, '_>) {
        // The first call pays for cold caches and lazy set-up.
        self.window(job.empty, Role::Empty);
        self.window(job.body, Role::Body);
        let coarse = self.is_coarse() && has_value(self.lines[0].reason);
        let warm = self.settings.evict.is_none();
        if coarse {
            let step = noise::step(&mut |call| self.time(call));
            self.samples.step = u32::try_from(step).unwrap_or(u32::MAX);
            if warm {
                self.choose_batch(job);
            }
        }
        let estimates = |line: &Line<_>| line.reason == Some(Reason::ESTIMATED_CYCLES);
        if B::MAY_BE_COARSE && self.lines.iter().any(estimates) {
            self.choose_yardstick(job);
        }

        let mut spent = 0u64;
        if coarse && warm && !self.programmed.pmu.health().emulated {
            spent = self.sample_while_quiet(job);
        }
        while !self.has_enough(spent) {
            spent = spent.saturating_add(self.sample(job));
        }
        self.judge();
    }

    /// Takes one sample of each role, and gives the body's largest reading.
    fn sample(&mut self, job: &mut Job<'_, '_, '_>) -> u64 {
        if let Some(evict) = self.settings.evict {
            self.cold_window(job, evict);
        } else {
            self.window(job.body, Role::Body);
        }
        let length = self.largest(Role::Body);
        self.window(job.empty, Role::Empty);
        if let Some((rounds, overhead)) = self.yardstick.filter(|_| B::MAY_BE_COARSE) {
            // The body, or the eviction before it, may have pushed the chain out of the caches.
            self.time_yardstick(1);
            let net = self.time_yardstick(rounds).saturating_sub(overhead);
            for row in 0..self.lines.len() {
                let place = self.samples.start(row, Role::Yardstick) + self.samples.taken;
                self.samples.values[place] = net;
            }
        }
        self.samples.taken += 1;
        length
    }

    /// Keeps the samples that were taken between two quiet probes, until there are enough or
    /// patience runs out. Gives the ticks that they hold.
    fn sample_while_quiet(&mut self, job: &mut Job<'_, '_, '_>) -> u64 {
        let patience = self.settings.patience;
        patience.renew();
        let mut watch = Watch::new(self.samples.step.into());
        let (mut spent, mut slowest) = (0u64, 0);
        let mut was_quiet = false;
        while !self.has_enough(spent) {
            let kept = self.samples.taken;
            let mut group = 0u64;
            while was_quiet && !watch.is_due(group) && !self.has_enough(spent) {
                group = group.saturating_add(self.sample(job));
            }
            let probe = watch.probe(&mut |call| self.time(call));
            was_quiet = probe.is_ok();
            // A faster probe shows that the earlier ones only seemed quiet.
            let deceived = !watch.is_fast(slowest);
            let wasted = watch.cost_of(group, patience) + u64::from(probe.err().unwrap_or(1));
            if let (Ok(window), false) = (probe, deceived) {
                spent = spent.saturating_add(group);
                slowest = slowest.max(window);
            } else if !patience.spend(wasted) {
                // While most samples are from a quiet core, so is their median.
                self.samples.disturbed = deceived || kept <= self.samples.capacity / 2;
                return spent.saturating_add(group);
            } else if deceived {
                (self.samples.taken, spent, slowest) = (0, 0, 0);
            } else {
                self.samples.taken = kept;
            }
        }
        spent
    }

    /// The ticks of one call, where the lines are a timer's.
    fn time(&mut self, call: Call<'_>) -> u64 {
        self.programmed.count_undisturbed(call);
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
        self.samples.yardstick_adds = cpu::YARDSTICK.map_or(0, |(_, adds)| adds * rounds);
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
                length = length.min(self.largest(Role::Body));
            }
            if length >= wanted {
                break;
            }
            self.samples.batch = most.min(self.samples.batch * 2);
        }
    }

    fn has_enough(&self, spent: u64) -> bool {
        let taken = self.samples.taken;
        if taken == self.samples.capacity || !self.lines.iter().any(|line| has_value(line.reason)) {
            return true;
        }
        if self.settings.samples.is_some() {
            return false;
        }
        let emulated = self.programmed.pmu.health().emulated;
        let identical = (0..self.lines.len()).all(|row| {
            let mut runs = self.samples.of(row, self.lines[row].reason);
            runs.all(|(_, values)| values.iter().all(|&value| value == values[0]))
        });
        // A coarse timer gives equal readings by chance.
        let settled = identical && (emulated || !self.is_coarse());
        let few = if emulated { 2 } else { FEW_SAMPLES };
        (settled && taken >= IDENTICAL_SAMPLES) || (spent >= BUDGET && taken >= few)
    }

    fn window(&mut self, body: &mut Body<'_>, role: Role) {
        let count = |call: Call<'_>| self.programmed.count_undisturbed(call);
        if B::MAY_BE_COARSE {
            body.batch(MEASURING_SEED, self.samples.batch, self.arena, count);
        } else {
            body.once(MEASURING_SEED, count);
        }
        self.read(role);
    }

    /// The input is evicted with the rest. An empty window then brings the harness's own code
    /// back, so that the misses are the body's.
    #[inline(never)]
    fn cold_window(&mut self, job: &mut Job<'_, '_, '_>, evict: fn()) {
        job.body.once(MEASURING_SEED, |call| {
            let set = self.programmed.set;
            self.programmed.pmu.backend.undisturbed(|backend| {
                evict();
                job.empty.once(0, |empty| backend.count(set, empty));
                backend.count(set, call);
            });
        });
        self.read(Role::Body);
    }

    /// Puts each line's reading in the place of the next sample.
    fn read(&mut self, role: Role) {
        for (row, line) in self.lines.iter_mut().enumerate() {
            let place = self.samples.start(row, role) + self.samples.taken;
            let reading = self.programmed.pmu.backend.read(&line.event, line.slot);
            self.samples.values[place] = reading.unwrap_or(0);
            line.reason = reading.err().or(line.reason);
        }
    }

    /// The largest reading of the last window.
    fn largest(&self, role: Role) -> u64 {
        let places = (0..self.lines.len()).map(|row| self.samples.start(row, role));
        let values = places.map(|start| self.samples.values[start + self.samples.taken]);
        values.max().unwrap_or(0)
    }

    /// An event that counted in any sample is alive, and its zeros in the others are true.
    fn judge(&mut self) {
        for (row, line) in self.lines.iter_mut().enumerate() {
            if has_value(line.reason) {
                let largest = self.samples.get(row, Role::Body).iter().copied().max();
                let doubt = self.programmed.pmu.doubt(&line.event, largest.unwrap_or(0));
                line.reason = doubt.or(line.reason);
            }
        }
    }
}
