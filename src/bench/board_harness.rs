//! A harness that does as the runner's options say. Firmware with no runner links none of this.

use super::arch::stack_pointer;
use super::bencher::Benchmark;
use super::harness::BenchmarkName;
use super::job::{Events, Interrupts, Job, Misuse, TOO_MANY_EVENTS};
use super::noise::Patience;
use super::pace::SamplingPlan;
use super::repeats::{Fingerprint, Memory};
use super::resources::{self, Wanted};
use super::wire::{Action, MAX_SAMPLES_PER_RECORD, Options, Record, Wrap};
use super::{Harness, Platform, Report};
use super::{marks, passes, traced};
use crate::Outlook;
use crate::event::{Event, Generic};
use crate::pmu::{
    Backend, Pmu, Programmed, Reason, health::count_loop, native::IS_MICROCONTROLLER,
};
use core::fmt::Display;
use heapless::Vec;

/// What only a board's runtime can do.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Machine {
    /// Empties the caches.
    pub evict_caches: fn(),
    /// Hashes the statics, the heap and a part of the stack, if it can see them all.
    pub fingerprint: Fingerprint,
    /// Runs an action with the core's interrupts unmasked, where they are not as a rule.
    pub with_interrupts: Option<fn(&mut dyn FnMut())>,
}

/// The boards' harness.
#[doc(hidden)]
pub struct BoardHarness<'a, B: Backend, R> {
    harness: Harness<'a, B, R>,
    options: Options<'a>,
    machine: Machine,
}

#[allow(missing_docs, reason = "see `Harness`")]
impl<'a, B: Backend, R: Report> BoardHarness<'a, B, R> {
    pub fn new(
        pmu: Pmu<B>,
        report: R,
        buffer: &'a mut [u64],
        platform: Platform,
        options: Options<'a>,
        machine: Machine,
    ) -> Self {
        let mut harness = Harness::of_build(options.build, pmu, report, buffer);
        harness.patience = Patience::new(options.patient);
        harness.platform = platform;
        Self {
            harness,
            options,
            machine,
        }
    }

    pub fn finish(&mut self) -> bool {
        if self.options.action == Action::Identify {
            let codes = self.options.events.iter();
            for event in codes.filter_map(|&code| Event::from_code(code)) {
                let reason = self.harness.pmu.reason(event).map(Reason::code);
                self.harness.report.send(&Record::Outlook(reason));
            }
        }
        self.harness.send_done()
    }

    /// Ends a boot that must not run another benchmark.
    pub fn pause(&mut self) {
        self.harness.report.send(&Record::Paused);
    }

    pub fn try_wrap(&mut self) {
        let pmu = &mut self.harness.pmu;
        // Instructions often have a counter of their own, which is not like the others.
        let wrap = [Generic::Branches, Generic::Instructions]
            .into_iter()
            .find_map(|generic| {
                let event = pmu.admit(generic).0?;
                let mut count = |below_top| count_loop(&mut pmu.backend, &event, 1000, below_top);
                let plain = count(None).0.ok().filter(|&plain| plain != 0)?;
                let (wrapped, bits) = count(Some(Wrap::BELOW_TOP));
                let wrapped = (wrapped != Err(Reason::OVERFLOW)).then(|| wrapped.unwrap_or(0));
                Some(Wrap {
                    bits: bits?,
                    plain,
                    wrapped,
                })
            });
        wrap.inspect(|&wrap| self.harness.report.send(&Record::Wrap(wrap)));
    }

    /// Counts a benchmark, and gives its index if it is to run.
    #[inline(never)]
    pub fn select(&mut self, stem: &str, case: Option<&dyn Display>) -> Option<u32> {
        let (options, index) = (&self.options, self.harness.next_index());
        let is_due = index >= options.first && options.action != Action::Identify;
        (is_due && options.selects(&BenchmarkName::new(stem, case).text)).then_some(index)
    }

    pub fn run(
        &mut self,
        index: u32,
        stem: &str,
        case: Option<&dyn Display>,
        benchmark: Benchmark<'_>,
    ) {
        let (options, machine) = (&self.options, &self.machine);
        let named = self.harness.begin(index, stem, case);
        if options.action == Action::List {
            return;
        }
        marks::benchmark();
        let frames_end = stack_pointer();
        self.harness.call(named, benchmark, |harness, job, events| {
            let unmask = machine
                .with_interrupts
                .filter(|_| !IS_MICROCONTROLLER && !job.interrupts.are_masked);
            around(unmask, || match options.action {
                Action::Trace => Ok(awake(&mut harness.pmu, job.interrupts, || {
                    traced::body(job)
                })),
                Action::NameInput(place) => {
                    passes::send_input(&mut harness.report, job.source, place);
                    Ok(0)
                }
                Action::Secrets(count) => Ok(awake(&mut harness.pmu, job.interrupts, || {
                    traced::secrets(job, count, &mut harness.report)
                })),
                _ => measure(harness, job, events, options, machine, frames_end).map(|()| 0),
            })
        });
    }
}

/// Runs an action, within `scope` if there is one.
#[inline(always)]
fn around(
    scope: Option<fn(&mut dyn FnMut())>,
    mut action: impl FnMut() -> Result<u32, Misuse>,
) -> Result<u32, Misuse> {
    let Some(scope) = scope else {
        return action();
    };
    let mut outcome = Ok(0);
    scope(&mut || outcome = action());
    outcome
}

/// Runs `trace`, on a Cortex-M with the counters running. While they run, SysTick ends any sleep, and a
/// traced body must wake as a measured one does. A body that takes interrupts is left to wake by those, or
/// the trace would have SysTick's handler in it.
fn awake(pmu: &mut Pmu<impl Backend>, interrupts: Interrupts, trace: impl FnOnce() -> u32) -> u32 {
    if !IS_MICROCONTROLLER || !interrupts.are_masked {
        return trace();
    }
    let programmed = Programmed::new(pmu);
    let backend = &mut programmed.pmu.backend;
    let window = backend.start(backend.counters());
    let windows = trace();
    backend.stop(window);
    windows
}

/// Measures a job as the options say: its counts, its stack and heap, and its sampled addresses. The
/// benchmark's own frames lie below `frames_end`.
fn measure(
    harness: &mut Harness<'_, impl Backend, impl Report>,
    job: &mut Job<'_, '_, '_>,
    events: &mut Events,
    options: &Options<'_>,
    machine: &Machine,
    frames_end: Option<usize>,
) -> Result<(), Misuse> {
    let frames = job.frames_start.zip(frames_end);
    let memory = |frames| Memory {
        fingerprint: machine.fingerprint,
        frames,
    };
    let plan = SamplingPlan {
        samples: options.samples,
        streamed: options.streamed,
        evict: options.cold.then_some(machine.evict_caches),
        is_traced: options.traced,
        budget: if options.budget == 0 {
            SamplingPlan::DEFAULT.budget
        } else {
            options.budget
        },
        memory: frames.filter(|_| !options.thorough).map(memory),
    };
    let mut calls = plan.wanted(job.source.inputs());
    if !options.uncounted {
        choose_events(events, options)?;
        calls = harness
            .measure(job, events, &plan)?
            .max(job.source.inputs());
    }
    if options.stack || options.heap {
        let wanted = Wanted {
            stack: options.stack,
            heap: options.heap,
            calls,
            is_fresh: options.uncounted,
        };
        resources::report(
            job,
            harness.platform,
            wanted,
            plan.repeats(),
            &mut harness.report,
        );
    }
    if let Some(period) = options.sampling_period {
        report_addresses(harness, job, period);
    }
    Ok(())
}

/// Puts the runner's events in the place of the benchmark's own. Never inlined, so that its frame has
/// left the stack before a body runs.
#[inline(never)]
fn choose_events(events: &mut Events, options: &Options<'_>) -> Result<(), Misuse> {
    if !options.events.is_empty() {
        events.clear();
    }
    for &code in &options.events {
        let later = "an event is from a later release: update barebench in this crate";
        let event = Event::from_code(code).ok_or(later)?;
        events.push(event).map_err(|_| TOO_MANY_EVENTS)?;
    }
    Ok(())
}

#[inline(never)]
fn report_addresses(
    harness: &mut Harness<'_, impl Backend, impl Report>,
    job: &mut Job<'_, '_, '_>,
    period: u64,
) {
    let sampled = job.body.once(job.source.seed(0), |call| {
        harness.pmu.backend.sample(call, period, harness.buffer)
    });
    let report = &mut harness.report;
    match sampled {
        Ok((count, lost)) => {
            let values = Vec::new();
            report.send(&Record::Addresses { values, lost });
            for values in harness.buffer[..count].chunks(MAX_SAMPLES_PER_RECORD) {
                let values = values.iter().copied().collect();
                report.send(&Record::Addresses { values, lost: 0 });
            }
        }
        Err(reason) => report.send(&Record::Unsampled(reason.code())),
    }
}
