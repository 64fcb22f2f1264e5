//! Runs benchmarks one after another, and reports each as it ends.

use super::bencher::{Benchmark, Ran};
use super::job::{Events, Job, Misuse};
use super::noise::Patience;
use super::pace::SamplingPlan;
use super::repeats::Repeats;
use super::resources::{self, Wanted};
use super::wire::{Cause, Failure, Hello, MAX_NAME_BYTES, Record, Resource};
use super::{Bencher, Platform, Report, marks, passes};
use crate::event::Event;
use crate::pmu::native::IS_MICROCONTROLLER;
use crate::pmu::{Backend, Introduction, Pmu, Reason};
use core::fmt::{Display, Write};
use heapless::String;

/// As much of a benchmark's name as a record holds.
pub(super) struct BenchmarkName {
    pub(super) text: String<MAX_NAME_BYTES>,
    is_whole: bool,
}

impl BenchmarkName {
    #[inline(always)]
    pub(super) fn new(stem: &str, case: Option<&dyn Display>) -> Self {
        let mut text = String::new();
        let fits = text.push_str(stem).is_ok();
        if !fits {
            // An index would link the text of its panic, which takes kilobytes.
            let start = stem.get(..stem.floor_char_boundary(MAX_NAME_BYTES));
            _ = text.push_str(start.unwrap_or_default());
        }
        let is_whole = fits && case.is_none_or(|case| write!(text, "/{case}").is_ok());
        Self { text, is_whole }
    }
}

/// Runs benchmarks in firmware of your own. The boards of `barebench-boards` set one up for you.
///
/// ```
/// use barebench::{Harness, Pmu, Text};
///
/// let mut table = String::new();
/// let mut samples = [0; 1024];
/// let mut harness = Harness::new(Pmu::take()?, Text::new(&mut table), &mut samples);
/// harness.bench("add", |b| b.with_inputs(|| 2u32).bench_values(|n| n + 2));
/// harness.cases("fill", [16, 256], |b, length| {
///     b.with_inputs(|| [0u8; 256]).bench_refs(|buffer| buffer[..length].fill(7));
/// });
/// assert!(harness.finish());
/// assert!(table.contains("fill/256"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Harness<'a, B: Backend, R> {
    pub(super) pmu: Pmu<B>,
    pub(super) report: R,
    pub(super) buffer: &'a mut [u64],
    pub(super) platform: Platform,
    /// Reports the stack and heap that `platform` tells of. It is a pointer so that only firmware that gives
    /// a platform links the code.
    report_platform: Option<fn(&mut Self, &mut Job<'_, '_, '_>, u32)>,
    pub(super) patience: Patience,
    /// The benchmarks named so far.
    count: u32,
    all_finished: bool,
}

impl<'a, B: Backend, R: Report> Harness<'a, B, R> {
    /// A harness that keeps its samples, and the inputs of a batch, in `buffer`.
    ///
    /// A sample takes 3 words for each counter, and there must be room for three samples. Give it
    /// 303 words for each counter, so that a body gets 101 calls and its slowest is seen.
    pub fn new(pmu: Pmu<B>, report: R, buffer: &'a mut [u64]) -> Self {
        Self::of_build(0, pmu, report, buffer)
    }

    /// Starts the report, whose first record carries the identity of the build.
    #[inline(always)]
    pub(super) fn of_build(build: u64, pmu: Pmu<B>, mut report: R, buffer: &'a mut [u64]) -> Self {
        greet(build, &pmu, &mut report);
        Self {
            pmu,
            report,
            buffer,
            platform: Platform::new(),
            report_platform: None,
            patience: Patience::new(false),
            count: 0,
            all_finished: true,
        }
    }

    /// Has each benchmark also report its stack and its heap, as far as `platform` tells of them.
    pub fn with_platform(mut self, platform: Platform) -> Self {
        self.platform = platform;
        self.report_platform = Some(|harness, job, calls| {
            let wanted = Wanted {
                stack: harness.platform.stack_limit.is_some(),
                heap: harness.platform.heap_use.is_some(),
                calls: calls.max(job.source.inputs()),
                is_fresh: false,
            };
            resources::report(
                job,
                harness.platform,
                wanted,
                Repeats::new(None),
                &mut harness.report,
            );
        });
        self
    }

    /// Runs one benchmark. Its name may be 128 bytes long.
    pub fn bench(&mut self, name: &str, mut benchmark: impl FnMut(&mut Bencher<'_>)) {
        self.run(name, None, &mut benchmark);
    }

    /// Runs a benchmark for each argument, as `name/argument`.
    pub fn cases<A: Display + Clone>(
        &mut self,
        name: &str,
        arguments: impl IntoIterator<Item = A>,
        mut benchmark: impl FnMut(&mut Bencher<'_>, A),
    ) {
        for argument in arguments {
            self.run(name, Some(&argument), &mut |b| {
                benchmark(b, argument.clone())
            });
        }
    }

    /// Ends the report, and says whether every benchmark was used rightly. With
    /// [`Text`](crate::Text), each must also have kept its limits.
    pub fn finish(mut self) -> bool {
        self.send_done()
    }

    pub(super) fn send_done(&mut self) -> bool {
        self.report.send(&Record::Done);
        self.all_finished && !self.report.has_broken_a_limit()
    }

    #[inline(never)]
    fn run(&mut self, stem: &str, case: Option<&dyn Display>, benchmark: Benchmark<'_>) {
        let index = self.next_index();
        let named = self.begin(index, stem, case);
        self.call(named, benchmark, |harness, job, events| {
            let calls = harness.measure(job, events, &SamplingPlan::DEFAULT)?;
            if let Some(report) = harness.report_platform {
                report(harness, job, calls);
            }
            Ok(0)
        });
    }

    pub(super) fn next_index(&mut self) -> u32 {
        let index = self.count;
        self.count = index.saturating_add(1);
        index
    }

    /// Says that a benchmark starts, and whether its name was whole. Names and records are large,
    /// so each is made in a frame that is gone before any body runs.
    #[inline(never)]
    pub(super) fn begin(&mut self, index: u32, stem: &str, case: Option<&dyn Display>) -> bool {
        let BenchmarkName { text, is_whole } = &BenchmarkName::new(stem, case);
        self.report.send(&Record::Begin { index, name: text });
        *is_whole
    }

    /// Calls a benchmark, and reports its end. `perform` gives the number of windows traced.
    pub(super) fn call(
        &mut self,
        is_named: bool,
        benchmark: Benchmark<'_>,
        mut perform: impl FnMut(&mut Self, &mut Job<'_, '_, '_>, &mut Events) -> Result<u32, Misuse>,
    ) {
        let outcome = marks::as_user(|| {
            if !is_named {
                return Err("its name is longer than 128 bytes: shorten it");
            }
            Bencher::lend(benchmark, &mut |job, events| {
                marks::harness();
                let performed = perform(self, job, events);
                marks::user();
                performed
            })
        });
        self.end(outcome);
    }

    #[inline(never)]
    fn end(&mut self, outcome: Result<Ran, Misuse>) {
        super::inputs::forget_input();
        self.all_finished &= outcome.is_ok();
        if let Ok(Ran {
            limits,
            skipped: None,
            ..
        }) = outcome
            && !limits.is_empty()
        {
            self.report.send(&Record::Limits(limits));
        }
        if let Ok(Ran {
            polls: polls @ 1.., ..
        }) = outcome
        {
            let (resource, amount) = (Resource::Polls, Ok(polls.into()));
            self.report.send(&Record::Used { resource, amount });
        }
        if !IS_MICROCONTROLLER && outcome.is_ok_and(|ran| ran.had_company) {
            self.report.send(&Record::Company);
        }
        self.report.send(&match outcome {
            Ok(Ran {
                skipped: Some(reason),
                ..
            }) => unfinished(Cause::Skipped, reason),
            Ok(ran) => Record::End {
                bytes: ran.bytes.map(|bytes| bytes as u64),
                items: ran.items.map(|items| items as u64),
                body: ran.body as u64,
                empty: ran.empty as u64,
                traced: ran.traced,
            },
            Err(message) => unfinished(Cause::Misuse, message),
        });
    }

    /// Counts the events asked for, or else the defaults. Gives the number of samples.
    #[inline(always)]
    pub(super) fn measure(
        &mut self,
        job: &mut Job<'_, '_, '_>,
        asked: &[Event],
        plan: &SamplingPlan,
    ) -> Result<u32, Misuse> {
        let events = match asked {
            [] => passes::default_events(&self.pmu),
            asked => asked,
        };
        let (pmu, report) = (&mut self.pmu, &mut self.report);
        passes::count(
            pmu,
            events,
            job,
            (plan, &self.patience),
            self.buffer,
            report,
        )
    }
}

/// The record of a benchmark that ends with a message, and with no place in the code to show.
pub(super) fn unfinished(cause: Cause, message: &str) -> Record<'_> {
    Record::Failed(Failure {
        cause,
        message,
        location: None,
        pc: None,
        caller: None,
    })
}

#[inline(never)]
fn greet(build: u64, pmu: &Pmu<impl Backend>, report: &mut impl Report) {
    send_hello(build, pmu.introduction(), report);
}

#[inline(always)]
pub(super) fn send_hello(build: u64, pmu: Introduction, report: &mut impl Report) {
    let Introduction {
        identity,
        health,
        counters,
        width,
    } = pmu;
    report.send(&Record::Hello(Hello {
        build,
        family: identity.family as u8,
        words: identity.words,
        counters: counters.0,
        width,
        emulated: health.emulated,
        trouble: health.trouble.map(|reason| reason.map(Reason::code)),
    }));
}
