//! One pass: make the first call, choose a batch, then sample the body and the empty body in turn.

mod timer;

use super::body::Body;
use super::job::{InputSource, Interrupts, Job, Misuse};
use super::marks;
use super::noise::{self, Patience};
use super::pace::{Pace, SamplingPlan};
use super::samples::{EventLine, ROLES, Samples};
use super::wire::{EarlyStop, Role};
use crate::pmu::{Backend, Call, Pmu, Programmed, Reason};

/// The fewest samples that a buffer must hold.
const FEWEST_SAMPLES: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub(super) plan: &'a SamplingPlan,
    /// The number of passes, which share the plan's budget.
    pub(super) passes: u8,
    /// Whether a tracer is shown this pass. It is shown only one, because the calls of a later pass would
    /// find the state that earlier calls have left.
    pub(super) is_shown: bool,
    pub(super) patience: &'a Patience,
}

/// Takes a full buffer away, so that sampling can go on.
pub(super) type Drain<'d, E> = &'d mut dyn FnMut(&[EventLine<E>], &Samples<'_>);

/// Programs the lines and samples them. A line that the PMU refuses gets the reason, and no samples.
///
/// Never inlined, so that none of its state is on the stack while the samples are sent.
#[inline(never)]
pub(super) fn take<'s, B: Backend>(
    pmu: &mut Pmu<B>,
    lines: &mut [EventLine<B::Event>],
    settings: &Settings<'_>,
    buffer: &'s mut [u64],
    job: &mut Job<'_, '_, '_>,
    drain: Drain<'_, B::Event>,
) -> Result<Samples<'s>, Misuse> {
    let mut programmed = Programmed::new(pmu);
    // The lines that the PMU accepts move to the front, and keep their order.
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
    let capacity = capacity(
        buffer.len() / runs_of(lines),
        settings.plan,
        job.source.inputs(),
    )?;
    let mut sampler = PassSampler::new(
        &mut programmed,
        lines,
        settings,
        job.source,
        job.interrupts,
        (buffer, capacity),
    );
    if counting != 0 || settings.is_shown {
        sampler.run(job, drain);
    }
    Ok(sampler.samples)
}

/// The runs of values into which the buffer is divided.
fn runs_of<E>(lines: &[EventLine<E>]) -> usize {
    lines.len().max(1) * ROLES.len()
}

/// The samples to keep at a time, where there is `room` for so many.
fn capacity(room: usize, plan: &SamplingPlan, inputs: u32) -> Result<usize, Misuse> {
    if room < FEWEST_SAMPLES {
        return Err("the harness's buffer is too small: give it 9 words for each counter");
    }
    if !plan.streamed && room < inputs as usize {
        return Err(
            "the harness's buffer is too small: give it 3 words for each value of the sweep and each counter",
        );
    }
    Ok(room.min(plan.wanted(inputs) as usize))
}

struct PassSampler<'p, 'l, 's, B: Backend> {
    programmed: &'l mut Programmed<'p, B>,
    lines: &'l mut [EventLine<B::Event>],
    settings: &'l Settings<'l>,
    source: InputSource<'l>,
    interrupts: Interrupts,
    samples: Samples<'s>,
    pace: Pace<'l>,
    /// The samples that have been sent were all the same.
    was_steady: bool,
    /// Room for a batch's inputs and outputs.
    arena: &'s mut [u64],
    /// The rounds of adds in the yardstick, and what its window costs beside them.
    yardstick: Option<(u32, u64)>,
}

impl<'p, 'l, 's, B: Backend> PassSampler<'p, 'l, 's, B> {
    #[inline(always)]
    fn new(
        programmed: &'l mut Programmed<'p, B>,
        lines: &'l mut [EventLine<B::Event>],
        settings: &'l Settings<'l>,
        source: InputSource<'l>,
        interrupts: Interrupts,
        (buffer, capacity): (&'s mut [u64], usize),
    ) -> Self {
        let (inputs, runs) = (source.inputs(), runs_of(lines));
        let wanted = settings.plan.wanted(inputs);
        let is_blind = settings.is_shown && lines.is_empty();
        let (values, arena) = buffer.split_at_mut(capacity * runs);
        Self {
            programmed,
            lines,
            settings,
            source,
            interrupts,
            pace: Pace::new(
                settings.plan,
                settings.passes,
                if settings.plan.streamed {
                    wanted
                } else {
                    capacity as u32
                },
                inputs,
                is_blind,
            ),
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
                single_overhead: 0,
                stop: None,
            },
            arena,
            yardstick: None,
        }
    }

    fn run(&mut self, job: &mut Job<'_, '_, '_>, drain: Drain<'_, B::Event>) {
        // The first call pays for cold caches and lazy set-up.
        self.mark(marks::empty);
        self.window(job.empty, Role::Empty);
        self.mark(marks::first);
        self.window(job.body, Role::Body);
        for (row, line) in self.lines.iter_mut().enumerate() {
            line.first = *self.samples.next(row, Role::Body);
        }
        let length = self.length();
        self.pace.note(length, 0);
        let coarse = self.is_coarse() && self.lines.first().is_some_and(EventLine::has_value);
        let warm = self.settings.plan.evict.is_none();
        if coarse {
            self.samples.single_overhead =
                u32::try_from(*self.samples.next(0, Role::Empty)).unwrap_or(u32::MAX);
            let step = noise::step(&mut |call| self.time(call));
            self.samples.step = u32::try_from(step).unwrap_or(u32::MAX);
            if warm {
                self.choose_batch(job);
            }
        }
        let estimates = |line: &EventLine<_>| line.reason == Some(Reason::ESTIMATED_CYCLES);
        if B::MAY_BE_COARSE && self.lines.iter().any(estimates) {
            self.choose_yardstick(job);
        }

        loop {
            if coarse && warm && !self.programmed.pmu.health().emulated {
                self.sample_while_quiet(job);
            }
            while self.wants_more() {
                self.sample(job);
            }
            self.judge();
            if self.has_enough() {
                self.samples.stop = self.early_stop();
                return;
            }
            drain(self.lines, &self.samples);
            self.samples.sent = self.samples.total();
            self.samples.taken = 0;
        }
    }

    #[inline(always)]
    fn mark(&self, mark: fn()) {
        if self.settings.is_shown {
            mark();
        }
    }

    fn wants_more(&self) -> bool {
        !self.samples.is_full() && !self.has_enough()
    }

    /// Takes one sample of each role, and gives the body's length.
    fn sample(&mut self, job: &mut Job<'_, '_, '_>) -> u64 {
        if let Some(evict) = self.settings.plan.evict {
            self.cold_window(job, evict);
        } else {
            self.mark(marks::call);
            self.window(job.body, Role::Body);
        }
        let length = self.length();
        self.sample_overhead(job);
        if let Some((rounds, overhead)) = self.yardstick.filter(|_| B::MAY_BE_COARSE) {
            // The body, or the eviction before it, may have pushed the chain out of the caches.
            self.time_yardstick(1);
            let net = self.time_yardstick(rounds).saturating_sub(overhead);
            for row in 0..self.lines.len() {
                *self.samples.next(row, Role::Yardstick) = net;
            }
        }
        self.samples.taken += 1;
        self.pace.note(length, self.samples.total());
        length
    }

    /// Takes a sample of the empty body, or copies the first one where it cannot differ. An emulator takes
    /// long over each window, and an undisturbed empty one always reads the same.
    fn sample_overhead(&mut self, job: &mut Job<'_, '_, '_>) {
        let is_constant = self.settings.is_shown
            && self.interrupts.are_masked
            && self.lines.iter().all(|line| line.sets_the_pace);
        if !is_constant || self.samples.taken == 0 {
            return self.window(job.empty, Role::Empty);
        }
        for row in 0..self.lines.len() {
            *self.samples.next(row, Role::Empty) = self.samples.get(row, Role::Empty)[0];
        }
    }

    fn has_enough(&self) -> bool {
        let is_seen = self.settings.is_shown || self.lines.iter().any(EventLine::has_value);
        !is_seen
            || self.pace.is_complete(self.samples.total())
            || (self.samples.taken != 0 && self.early_stop().is_some())
    }

    fn early_stop(&self) -> Option<EarlyStop> {
        // A coarse timer gives equal readings by chance.
        let is_exact = || {
            self.programmed.pmu.health().emulated
                || (self.was_steady && self.reads_alike() && !self.is_coarse())
        };
        self.pace.early_stop(self.samples.total(), is_exact)
    }

    /// Whether each line's readings in the buffer are all the same as its earlier ones.
    fn reads_alike(&self) -> bool {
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
        let count = |call: Call<'_>| {
            if self.interrupts.are_masked {
                count_undisturbed(self.programmed, call)
            } else {
                self.programmed.count(call)
            }
        };
        if B::MAY_BE_COARSE {
            body.batch(seed, self.samples.batch, self.arena, count);
        } else {
            body.once(seed, count);
        }
        self.read(role);
    }

    /// Measures the body with cold caches, its input evicted with the rest. An empty window first brings the
    /// harness's own code back, so that the misses are the body's.
    #[inline(never)]
    fn cold_window(&mut self, job: &mut Job<'_, '_, '_>, evict: fn()) {
        job.body
            .once(self.source.seed(self.samples.total()), |call| {
                let (set, is_traced) = (self.programmed.set, self.settings.is_shown);
                let count = |backend: &mut B| {
                    evict();
                    job.empty.once(0, |empty| backend.count(set, empty));
                    if is_traced {
                        marks::call();
                    }
                    backend.count(set, call);
                };
                if self.interrupts.are_masked {
                    self.programmed.pmu.backend.undisturbed(count)
                } else {
                    count(&mut self.programmed.pmu.backend)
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

    /// How long the last window on the body was, as far as its readings tell.
    fn length(&mut self) -> u64 {
        if let Some(row) = self.lines.iter().position(|line| line.sets_the_pace) {
            return *self.samples.next(row, Role::Body);
        }
        let rows = 0..self.lines.len();
        let values = rows.map(|row| *self.samples.next(row, Role::Body));
        values.max().unwrap_or(0)
    }

    /// Updates each line's peak and reason from the buffer. An event that counted in any sample is alive, and
    /// its zeros in the others are true.
    fn judge(&mut self) {
        self.was_steady &= self.reads_alike();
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
