//! One pass: warm up, choose a batch, then sample the body and the empty body in turn.

use super::bencher::{Job, Misuse};
use super::body::Body;
use super::traced::MEASURING_SEED;
use super::wire::Role;
use crate::event::{Family, Generic};
use crate::plan::Slot;
use crate::pmu::{Backend, Programmed, Reason, cpu};

const DEFAULT_SAMPLES: usize = 101;
/// This many equal readings in a row from an exact counter settle the matter.
const IDENTICAL_SAMPLES: usize = 3;
/// Once a pass has counted this much of any event, a few samples must do.
const BUDGET: u64 = 20_000_000;
const FEW_SAMPLES: usize = 9;
/// A batch grows until its window is this many steps of the timer long.
const STEPS_IN_A_WINDOW: u64 = 100;
const LARGEST_BATCH: u32 = 1 << 16;
/// The yardstick's window holds at least this many rounds of adds.
const YARDSTICK_ROUNDS: u32 = 16;
const ROLES: [Role; 3] = [Role::Body, Role::Empty, Role::Yardstick];

/// How the runner wants the samples taken.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    /// Exactly this many, as far as the buffer has room.
    pub(super) samples: Option<u32>,
    /// For cold samples: what empties the caches, or why nothing can.
    pub(super) evict: Option<Result<fn(), Reason>>,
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

pub(super) struct Sampler<'p, 'l, 's, B: Backend> {
    programmed: Programmed<'p, B>,
    lines: &'l mut [Line<B::Event>],
    settings: Settings,
    samples: Samples<'s>,
    /// Room for a batch's inputs and outputs.
    arena: &'s mut [u64],
}

impl<'p, 'l, 's, B: Backend> Sampler<'p, 'l, 's, B> {
    pub(super) fn new(
        programmed: Programmed<'p, B>,
        lines: &'l mut [Line<B::Event>],
        settings: Settings,
        buffer: &'s mut [u64],
    ) -> Result<Self, Misuse> {
        let runs = lines.len() * ROLES.len();
        let room = buffer.len() / runs;
        if room < IDENTICAL_SAMPLES {
            return Err("the harness's buffer is too small: give it 9 words for each counter");
        }
        let wanted = settings
            .samples
            .map_or(DEFAULT_SAMPLES, |count| count as usize);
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
            },
            arena,
        })
    }

    pub(super) fn run(mut self, job: &mut Job<'_, '_, '_>) -> Samples<'s> {
        // The first call pays for cold caches and lazy set-up.
        self.window(job.empty, Role::Empty);
        self.window(job.body, Role::Body);
        if self.is_coarse() && self.settings.evict.is_none() {
            self.choose_batch(job);
        }
        let rounds = YARDSTICK_ROUNDS.div_ceil(self.samples.batch);
        let adds = cpu::YARDSTICK.map_or(0, |(_, adds)| adds);
        self.samples.yardstick_adds = adds * rounds * self.samples.batch;
        let estimates = |line: &Line<_>| line.reason == Some(Reason::ESTIMATED_CYCLES);
        let needs_yardstick = self.lines.iter().any(estimates);

        let mut spent = 0u64;
        while !self.has_enough(spent) {
            if let Some(Ok(evict)) = self.settings.evict {
                self.cold_window(job, evict);
            } else {
                self.window(job.body, Role::Body);
            }
            spent = spent.saturating_add(self.largest(Role::Body));
            self.window(job.empty, Role::Empty);
            if needs_yardstick {
                Body::yardstick(rounds, |chain| self.window(chain, Role::Yardstick));
            }
            self.samples.taken += 1;
        }
        self.judge();
        self.samples
    }

    /// Whether the readings come from a timer that is slower than the core.
    fn is_coarse(&self) -> bool {
        let pmu = &*self.programmed.pmu;
        let counts = |generic: Generic| pmu.admit(generic).0.is_some();
        pmu.identity().family == Family::Timer
            && !counts(Generic::Cycles)
            && !counts(Generic::Instructions)
    }

    /// An empty window that is not 0 is at least one step long, so it bounds the step.
    fn choose_batch(&mut self, job: &mut Job<'_, '_, '_>) {
        let mut step = u64::MAX;
        for _ in 0..16 {
            self.window(job.empty, Role::Empty);
            step = step.min(self.largest(Role::Empty).max(1));
        }
        let most = job.body.largest_batch(self.arena).min(LARGEST_BATCH);
        while self.samples.batch < most {
            // The lesser of two, so that one interrupt does not end the search.
            let mut length = u64::MAX;
            for _ in 0..2 {
                self.window(job.body, Role::Body);
                length = length.min(self.largest(Role::Body));
            }
            if length >= step.saturating_mul(STEPS_IN_A_WINDOW) {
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
        body.batch(MEASURING_SEED, self.samples.batch, self.arena, |call| {
            cpu::without_interrupts(|| self.programmed.count(call));
        });
        self.read(role);
    }

    /// The input is evicted with the rest. An empty window then brings the harness's own code
    /// back, so that the misses are the body's.
    fn cold_window(&mut self, job: &mut Job<'_, '_, '_>, evict: fn()) {
        job.body.once(MEASURING_SEED, |call| {
            cpu::without_interrupts(|| {
                evict();
                job.empty.once(0, |empty| self.programmed.count(empty));
                self.programmed.count(call);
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
