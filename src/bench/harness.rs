//! Runs benchmarks one after another, and reports each as it ends.

use super::bencher::{Job, Misuse, Ran};
use super::noise::Patience;
use super::sampler::Settings;
use super::traced::{self, MEASURING_SEED};
use super::wire::{Action, Cause, Failure, Hello, Options, Record, Resource};
use super::wire::{MAX_EVENTS, MAX_NAME_BYTES, MAX_SAMPLES_PER_RECORD};
use super::{Bencher, Platform, Report, passes};
use crate::Outlook;
use crate::event::Event;
use crate::pmu::{Backend, Pmu, Reason};
use core::fmt::{Display, Write};
use heapless::{String, Vec};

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
    pmu: Pmu<B>,
    report: R,
    buffer: &'a mut [u64],
    options: Options<'a>,
    platform: Platform,
    patience: Patience,
    greeted: bool,
    next_index: u32,
    all_finished: bool,
}

impl<'a, B: Backend, R: Report> Harness<'a, B, R> {
    /// A harness that keeps its samples, and the inputs of a batch, in `buffer`.
    ///
    /// The buffer needs 9 words for each counter in use. With 303 the harness takes all the
    /// samples that it wants.
    pub fn new(pmu: Pmu<B>, report: R, buffer: &'a mut [u64]) -> Self {
        Self {
            pmu,
            report,
            buffer,
            options: Options::default(),
            platform: Platform::new(),
            patience: Patience::new(false),
            greeted: false,
            next_index: 0,
            all_finished: true,
        }
    }

    /// Does as the runner asks.
    #[doc(hidden)]
    pub fn with_options(mut self, options: Options<'a>) -> Self {
        self.patience = Patience::new(options.patient);
        self.options = options;
        self
    }

    /// Tells the harness about the stack, the heap and the caches.
    pub fn with_platform(mut self, platform: Platform) -> Self {
        self.platform = platform;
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

    /// Ends the report, and says whether every benchmark was used rightly.
    pub fn finish(mut self) -> bool {
        self.greet();
        if self.options.action == Action::Identify {
            for event in self
                .options
                .events
                .iter()
                .filter_map(|&code| Event::from_code(code))
            {
                self.report
                    .send(&Record::Outlook(self.pmu.reason(event).map(Reason::code)));
            }
        }
        self.report.send(&Record::Done);
        self.all_finished
    }

    fn greet(&mut self) {
        if !core::mem::replace(&mut self.greeted, true) {
            let (identity, health) = (self.pmu.identity(), self.pmu.health());
            self.report.send(&Record::Hello(Hello {
                build: self.options.build,
                family: identity.family as u8,
                words: identity.words,
                counters: self.pmu.available().0,
                width: self.pmu.backend.width(),
                emulated: health.emulated,
                trouble: health.trouble.map(|reason| reason.map(Reason::code)),
            }));
        }
    }

    #[inline(never)]
    fn run(
        &mut self,
        stem: &str,
        case: Option<&dyn Display>,
        benchmark: &mut dyn FnMut(&mut Bencher<'_>),
    ) {
        self.greet();
        let index = self.next_index;
        self.next_index = index.saturating_add(1);
        if index < self.options.first || self.options.action == Action::Identify {
            return;
        }
        let mut name = String::<MAX_NAME_BYTES>::new();
        let fits = stem.chars().all(|letter| name.push(letter).is_ok())
            && case.is_none_or(|case| write!(name, "/{case}").is_ok());
        if !self.options.selects(&name) {
            return;
        }
        self.report.send(&Record::Begin { index, name: &name });
        if self.options.action == Action::List {
            return;
        }
        let end = if fits {
            self.call(benchmark)
        } else {
            Err("its name is longer than 128 bytes: shorten it")
        };
        self.all_finished &= end.is_ok();
        self.report.send(&end.unwrap_or_else(|message| {
            Record::Failed(Failure {
                cause: Cause::Misuse,
                message,
                location: None,
                pc: None,
                caller: None,
            })
        }));
    }

    fn call(
        &mut self,
        benchmark: &mut dyn FnMut(&mut Bencher<'_>),
    ) -> Result<Record<'static>, Misuse> {
        let mut run = |job: Job<'_, '_, '_>| self.perform(job);
        let mut bencher = Bencher::new(&mut run);
        benchmark(&mut bencher);
        let never = "it measures nothing: call `bench`, `bench_refs` or `bench_values`";
        let ran = bencher.outcome.unwrap_or(Err(never))?;
        Ok(Record::End {
            bytes: bencher.bytes,
            items: bencher.items,
            body: ran.body,
            empty: ran.empty,
            traced: ran.traced,
        })
    }

    fn perform(&mut self, job: Job<'_, '_, '_>) -> Result<Ran, Misuse> {
        Ok(Ran {
            body: job.body.address(),
            empty: job.empty.address(),
            traced: match self.options.action {
                Action::Trace => traced::body(job),
                Action::Secrets(count) => traced::secrets(job, count),
                _ => self.measure(job).map(|()| 0)?,
            },
        })
    }

    fn measure(&mut self, mut job: Job<'_, '_, '_>) -> Result<(), Misuse> {
        let mut events = Vec::<Event, MAX_EVENTS>::new();
        for &code in &self.options.events {
            let later = "an event is from a later release: update barebench in this crate";
            events.extend([Event::from_code(code).ok_or(later)?]);
        }
        if events.is_empty() {
            events.extend(job.events.iter().copied());
        }
        if events.is_empty() {
            events.extend(passes::default_events(&self.pmu));
        }
        let evict = self.platform.evict_caches.ok_or(Reason::NO_EVICTION);
        let settings = Settings {
            samples: self.options.samples,
            evict: self.options.cold.then_some(evict),
            patience: &self.patience,
        };
        let (pmu, report) = (&mut self.pmu, &mut self.report);
        passes::count(pmu, &events, &mut job, settings, self.buffer, report)?;
        self.report_resources(&mut job);
        if let Some(period) = self.options.sampling_period {
            self.report_addresses(&mut job, period);
        }
        Ok(())
    }

    fn report_resources(&mut self, job: &mut Job<'_, '_, '_>) {
        let mut used = |resource, amount: Result<u64, Reason>| {
            let amount = amount.map_err(Reason::code);
            self.report.send(&Record::Used { resource, amount });
        };
        if self.options.stack {
            let empty = self.platform.stack(job.empty).unwrap_or(0);
            let body = self.platform.stack(job.body);
            used(
                Resource::StackBytes,
                body.map(|body| body.saturating_sub(empty)),
            );
        }
        if self.options.heap {
            let heap = self.platform.heap(job.body);
            used(Resource::HeapAllocations, heap.map(|heap| heap.allocations));
            used(Resource::HeapBytes, heap.map(|heap| heap.bytes));
        }
    }

    fn report_addresses(&mut self, job: &mut Job<'_, '_, '_>, period: u64) {
        let sampled = job.body.once(MEASURING_SEED, |call| {
            self.pmu.backend.sample(call, period, self.buffer)
        });
        match sampled {
            Ok((count, lost)) => {
                let values = Vec::new();
                self.report.send(&Record::Addresses { values, lost });
                for values in self.buffer[..count].chunks(MAX_SAMPLES_PER_RECORD) {
                    let values = values.iter().copied().collect();
                    self.report.send(&Record::Addresses { values, lost: 0 });
                }
            }
            Err(reason) => self.report.send(&Record::Unsampled(reason.code())),
        }
    }
}
