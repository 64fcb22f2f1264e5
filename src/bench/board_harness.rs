//! A harness that does as the runner's options say. Firmware with no runner links none of this.

use super::bencher::Benchmark;
use super::harness::Name;
use super::job::{Events, Interrupts, Job, Misuse, TOO_MANY_EVENTS};
use super::noise::Patience;
use super::sampler::Plan;
use super::traced;
use super::wire::{Action, MAX_SAMPLES_PER_RECORD, Options, Record, Wrap};
use super::{Harness, Platform, Report};
use crate::Outlook;
use crate::event::{Event, Generic};
use crate::pmu::{
    Backend, Pmu, Programmed, Reason, health::count_loop, native::IS_MICROCONTROLLER,
};
use core::fmt::Display;
use heapless::Vec;

/// The boards' harness.
#[doc(hidden)]
pub struct BoardHarness<'a, B: Backend, R> {
    harness: Harness<'a, B, R>,
    options: Options<'a>,
    evict_caches: fn(),
}

#[allow(missing_docs, reason = "see `Harness`")]
impl<'a, B: Backend, R: Report> BoardHarness<'a, B, R> {
    pub fn new(
        pmu: Pmu<B>,
        report: R,
        buffer: &'a mut [u64],
        platform: Platform,
        options: Options<'a>,
        evict_caches: fn(),
    ) -> Self {
        let mut harness = Harness::of_build(options.build, pmu, report, buffer);
        harness.patience = Patience::new(options.patient);
        harness.platform = platform;
        Self {
            harness,
            options,
            evict_caches,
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
        (is_due && options.selects(&Name::new(stem, case).text)).then_some(index)
    }

    pub fn run(
        &mut self,
        index: u32,
        stem: &str,
        case: Option<&dyn Display>,
        benchmark: Benchmark<'_>,
    ) {
        let (options, evict_caches) = (&self.options, self.evict_caches);
        let named = self.harness.begin(index, stem, case);
        if options.action == Action::List {
            return;
        }
        self.harness.call(named, benchmark, |harness, job, events| {
            match options.action {
                Action::Trace => Ok(awake(&mut harness.pmu, job.interrupts, || {
                    traced::body(job, options.traced_call)
                })),
                Action::TraceEach(calls) => Ok(awake(&mut harness.pmu, job.interrupts, || {
                    traced::each(job, calls)
                })),
                Action::Secrets(count) => Ok(awake(&mut harness.pmu, job.interrupts, || {
                    traced::secrets(job, count, &mut harness.report)
                })),
                _ => measure(harness, job, events, options, evict_caches).map(|()| 0),
            }
        });
    }
}

/// While a Cortex-M counts, SysTick ends any sleep. A traced body must wake as a measured one does.
/// One that takes interrupts is left to its own, or the trace would have SysTick's handler in it.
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

fn measure(
    harness: &mut Harness<'_, impl Backend, impl Report>,
    job: &mut Job<'_, '_, '_>,
    events: &mut Events,
    options: &Options<'_>,
    evict_caches: fn(),
) -> Result<(), Misuse> {
    let cost = count(harness, job, events, options, evict_caches)?;
    harness.report_resources(job, cost, options.stack, options.heap);
    if let Some(period) = options.sampling_period {
        report_addresses(harness, job, period);
    }
    Ok(())
}

/// Never inlined, so that its frame has left the stack by the time that is measured.
#[inline(never)]
fn count(
    harness: &mut Harness<'_, impl Backend, impl Report>,
    job: &mut Job<'_, '_, '_>,
    events: &mut Events,
    options: &Options<'_>,
    evict_caches: fn(),
) -> Result<u64, Misuse> {
    if !options.events.is_empty() {
        events.clear();
    }
    for &code in &options.events {
        let later = "an event is from a later release: update barebench in this crate";
        let event = Event::from_code(code).ok_or(later)?;
        events.push(event).map_err(|_| TOO_MANY_EVENTS)?;
    }
    let only_sizes = options.samples == Some(1) && (options.stack || options.heap);
    let plan = Plan {
        samples: options.samples,
        streamed: options.streamed,
        // The size of a batch follows the clock, and with it the state that a body is left in.
        batched: !only_sizes,
        evict: options.cold.then_some(evict_caches),
    };
    harness.measure(job, events, plan)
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
