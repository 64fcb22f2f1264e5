//! From one boot's records to benchmarks.

use crate::image::Image;
use crate::runner::BadAccess;
use barebench_report::results::{FirstCall, Totals};
use barebench_wire::{self as wire, Cause, EarlyStop, Failure, Hello, Record, Resource, Role};

/// The most samples of one event. Without a limit, one short `Repeated` record could fill the memory.
pub(crate) const MOST_SAMPLES: usize = 1_000_000;

/// All that an image sent about one benchmark.
#[derive(Debug)]
pub(crate) struct Collected {
    pub(crate) index: u32,
    pub(crate) name: String,
    pub(crate) series: Vec<Counted>,
    pub(crate) used: Vec<Used>,
    /// The limits that the benchmark's code states.
    pub(crate) limits: String,
    /// The fields of [`Record::Secrets`].
    pub(crate) secrets_are_patterns: bool,
    pub(crate) allowed_leaks: String,
    /// The series that the latest records belong to. None once they belong to `used`.
    open_series: Option<usize>,
    /// Where a sampler found the body, as linked.
    pub(crate) addresses: Vec<u64>,
    pub(crate) lost_samples: u64,
    /// The code of the reason why the sampler did not run.
    pub(crate) unsampled: Option<u16>,
    /// Why the benchmark has had fewer calls than it should.
    pub(crate) early_stop: Option<EarlyStop>,
    /// The answer to `Action::NameInput`.
    pub(crate) named_input: Option<String>,
    /// The position in the sweep of the input on which the benchmark failed.
    pub(crate) failed_input: Option<u32>,
    /// The board lowered its clock while the benchmark ran.
    pub(crate) was_throttled: bool,
    /// The benchmark has skipped itself, for the reason in `end`.
    pub(crate) is_skipped: bool,
    /// Another core ran a function beside the benchmark's body.
    pub(crate) had_company: bool,
    /// The benchmark did not end within the time allowed.
    pub(crate) timed_out: bool,
    /// How the benchmark ended, or why it did not.
    pub(crate) end: Result<End, String>,
}

/// One event's series, with all its parts joined.
#[derive(Debug)]
pub(crate) struct Counted {
    pub(crate) series: wire::Series,
    /// The readings of each [`Role`].
    pub(crate) readings: [Vec<u64>; 3],
    pub(crate) first: Option<FirstCall>,
    pub(crate) costliest: Option<String>,
    pub(crate) totals: Option<Totals>,
}

impl Counted {
    /// The timer's ticks for each addition of the median chain that was timed beside the samples, if any was.
    pub(super) fn ticks_an_add(&self) -> Option<f64> {
        let mut chains = self.readings[Role::Yardstick as usize].clone();
        chains.sort_unstable();
        let median = *chains.get(chains.len() / 2)?;
        (self.series.yardstick > 0).then(|| median as f64 / f64::from(self.series.yardstick))
    }
}

/// The fields of [`Record::Used`].
#[derive(Debug)]
pub(crate) struct Used {
    pub(crate) resource: Resource,
    pub(crate) amount: Result<u64, u16>,
    pub(crate) first: Option<FirstCall>,
    pub(crate) costliest: Option<String>,
}

impl Collected {
    /// Starts a series, or goes on with the one at the same position.
    fn open(&mut self, series: wire::Series) {
        let earlier = self
            .series
            .iter()
            .position(|counted| counted.series.position == series.position);
        self.open_series = earlier.or(Some(self.series.len()));
        match earlier {
            Some(place) => self.series[place].series = series,
            None => self.series.push(Counted {
                series,
                readings: Default::default(),
                first: None,
                costliest: None,
                totals: None,
            }),
        }
    }

    /// Prints a note that the benchmark is skipped, for a command that has no row for that.
    pub(crate) fn note_skip(&self) {
        if let Err(reason) = &self.end {
            eprintln!(
                "note: {}",
                barebench_report::printable(&format!("{} is skipped: {reason}", self.name))
            );
        }
    }

    /// Records why a pass stopped early. Each pass stops by itself, and `CutShort` in any overrules the
    /// others.
    pub(crate) fn note_stop(&mut self, stop: EarlyStop) {
        if self.early_stop != Some(EarlyStop::CutShort) {
            self.early_stop = Some(stop);
        }
    }

    fn add(&mut self, role: Role, values: impl IntoIterator<Item = u64>) {
        if let Some(place) = self.open_series {
            let readings = &mut self.series[place].readings[role as usize];
            readings.extend(values.into_iter().take(MOST_SAMPLES - readings.len()));
        }
    }
}

/// The fields of [`Record::End`], with addresses as linked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct End {
    pub(crate) bytes: Option<u64>,
    pub(crate) items: Option<u64>,
    pub(crate) body: u64,
    pub(crate) empty: u64,
    pub(crate) traced: u32,
}

/// What one boot has sent so far.
#[derive(Debug, Default)]
pub(crate) struct Boot {
    pub(crate) hello: Option<Hello>,
    /// Each [`Record::Outlook`].
    pub(crate) outlook: Vec<Option<u16>>,
    pub(crate) clock: Option<u32>,
    pub(crate) wrap: Option<wire::Wrap>,
    pub(crate) benchmarks: Vec<Collected>,
    /// The last record arrived.
    pub(crate) done: bool,
    /// What went wrong outside any benchmark.
    pub(crate) trouble: Vec<String>,
    /// The image said that it stops.
    pub(crate) stopped: bool,
    /// The image stopped only because its state was no longer fresh.
    pub(super) is_paused: bool,
    /// How far the program was loaded from where it was linked.
    bias: u64,
    /// The number of the record that should come next.
    pub(super) next_number: u32,
    /// The last benchmark has begun and not ended.
    open: bool,
}

impl Boot {
    pub(super) fn loaded_at(bias: u64) -> Self {
        Self {
            bias,
            ..Self::default()
        }
    }

    /// No more records will come.
    pub(crate) fn is_over(&self) -> bool {
        self.done || self.stopped
    }

    /// The benchmark with which another boot should go on, if there is a need for one.
    pub(super) fn resumes_at(&self) -> Option<u32> {
        // Trouble outside a benchmark would only come again.
        let goes_on = !self.done && self.trouble.is_empty();
        Some(self.benchmarks.last().filter(|_| goes_on)?.index + 1)
    }

    /// Keeps only the first `benchmarks` benchmarks, so that another boot runs the rest.
    pub(super) fn cut_after(&mut self, benchmarks: usize) {
        if benchmarks < self.benchmarks.len() {
            self.benchmarks.truncate(benchmarks);
            self.done = false;
            self.trouble = Vec::new();
        }
    }

    /// Ends the boot with a failure that the image could not report itself.
    pub(super) fn stop(&mut self, reason: String) {
        self.stopped = true;
        self.fail(reason);
    }

    /// Ends the boot with a fault at `pc` that struck while the image was reporting another.
    pub(super) fn stop_at(&mut self, pc: u64, image: &Image) {
        let failure = Failure {
            cause: Cause::Fault,
            message: "even its report faulted, most likely as the CPU lacks the instruction",
            location: None,
            pc: Some(pc),
            caller: None,
        };
        self.stop(describe(&failure, image, self.bias));
    }

    /// Ends the boot with a load or a store at which the machine stopped.
    pub(super) fn stop_for(&mut self, access: BadAccess, image: &Image) {
        let kind = if access.is_store { "store" } else { "load" };
        let (cause, message) = match image.stack_overflowed_at(access.address) {
            Some(size) => (Cause::StackOverflow, format!("the {size} stack is used up")),
            None => (
                Cause::Fault,
                format!("{kind} access fault at {:#x}", access.address),
            ),
        };
        let failure = Failure {
            cause,
            message: &message,
            location: None,
            pc: Some(access.pc),
            caller: Some(access.caller),
        };
        self.stop(describe(&failure, image, self.bias));
    }

    /// The benchmark that is running.
    pub(super) fn current(&mut self) -> Option<&mut Collected> {
        self.benchmarks.last_mut().filter(|_| self.open)
    }

    /// Fails the running benchmark. With none running, the boot itself is in trouble.
    pub(super) fn fail(&mut self, reason: String) {
        match self.current() {
            Some(benchmark) => benchmark.end = Err(reason),
            None => self.trouble.push(reason),
        }
        self.open = false;
    }

    pub(super) fn accept(&mut self, number: u32, record: Record<'_>, image: &Image) {
        let expected = std::mem::replace(&mut self.next_number, number.wrapping_add(1));
        if number != expected {
            self.fail(match number.saturating_sub(expected) {
                0 => format!("record {number} came out of order"),
                1 => format!("record {expected} was lost or damaged"),
                _ => format!("records {expected} to {} were lost or damaged", number - 1),
            });
        }
        match record {
            Record::Hello(hello) => self.hello = Some(hello),
            Record::Outlook(reason) => self.outlook.push(reason),
            Record::Clock(hertz) => self.clock = Some(hertz),
            Record::Wrap(wrap) => self.wrap = Some(wrap),
            // The machine has been reset, and has lost its place.
            Record::Begin { index, .. }
                if self
                    .benchmarks
                    .last()
                    .is_some_and(|last| last.index >= index) =>
            {
                self.stopped = true
            }
            Record::Begin { index, name } => {
                self.open = true;
                self.benchmarks.push(Collected {
                    index,
                    name: name.to_owned(),
                    series: Vec::new(),
                    used: Vec::new(),
                    limits: String::new(),
                    secrets_are_patterns: false,
                    allowed_leaks: String::new(),
                    open_series: None,
                    addresses: Vec::new(),
                    lost_samples: 0,
                    unsampled: None,
                    early_stop: None,
                    named_input: None,
                    failed_input: None,
                    was_throttled: false,
                    is_skipped: false,
                    had_company: false,
                    timed_out: false,
                    end: Err("it did not finish".to_owned()),
                });
            }
            Record::Failed(failure) => {
                self.stopped |= failure.cause.ends_the_boot();
                if let Some(benchmark) = self.current() {
                    benchmark.is_skipped = failure.cause == Cause::Skipped;
                }
                self.fail(describe(&failure, image, self.bias));
            }
            Record::Paused => {
                self.stopped = true;
                self.is_paused = true;
                self.open = false;
            }
            Record::Done => {
                self.done = true;
                self.open = false;
            }
            part => self.add_to_current(part),
        }
    }

    /// Adds a record to the running benchmark. With none running the record is dropped, as it follows a
    /// loss that has been reported.
    fn add_to_current(&mut self, part: Record<'_>) {
        let bias = self.bias;
        let Some(benchmark) = self.current() else {
            return;
        };
        match part {
            Record::Series(series) => benchmark.open(series),
            Record::Samples { role, values } => benchmark.add(role, values),
            Record::Repeated { role, value, count } => {
                benchmark.add(role, std::iter::repeat_n(value, count as usize));
            }
            Record::Used { resource, amount } => {
                benchmark.open_series = None;
                benchmark.used.push(Used {
                    resource,
                    amount,
                    first: None,
                    costliest: None,
                });
            }
            Record::Costliest(input) => match (benchmark.open_series, benchmark.used.last_mut()) {
                (Some(place), _) => benchmark.series[place].costliest = Some(input.to_owned()),
                (None, Some(used)) => used.costliest = Some(input.to_owned()),
                (None, None) => benchmark.named_input = Some(input.to_owned()),
            },
            Record::First { reading, overhead } => {
                let first = Some(FirstCall { reading, overhead });
                match (benchmark.open_series, benchmark.used.last_mut()) {
                    (Some(place), _) => benchmark.series[place].first = first,
                    (None, Some(used)) => used.first = first,
                    (None, None) => {}
                }
            }
            Record::Stopped(stop) => benchmark.note_stop(stop),
            Record::Input(place) => benchmark.failed_input = Some(place),
            Record::Totals {
                calls,
                total,
                least,
                greatest,
            } => {
                benchmark.add(Role::Body, [least, greatest]);
                if let Some(place) = benchmark.open_series {
                    benchmark.series[place].totals = Some(Totals { calls, total });
                }
            }
            Record::Company => benchmark.had_company = true,
            Record::Throttled => benchmark.was_throttled = true,
            Record::Limits(limits) => limits.clone_into(&mut benchmark.limits),
            Record::Secrets {
                are_patterns,
                allowed,
            } => {
                benchmark.secrets_are_patterns = are_patterns;
                allowed.clone_into(&mut benchmark.allowed_leaks);
            }
            Record::Addresses { values, lost } => {
                benchmark
                    .addresses
                    .extend(values.iter().map(|value| value.wrapping_sub(bias)));
                benchmark.lost_samples = benchmark.lost_samples.saturating_add(lost);
            }
            Record::Unsampled(reason) => benchmark.unsampled = Some(reason),
            Record::End {
                bytes,
                items,
                body,
                empty,
                traced,
            } => {
                benchmark.end = Ok(End {
                    bytes,
                    items,
                    body: body.wrapping_sub(bias),
                    empty: empty.wrapping_sub(bias),
                    traced,
                });
                self.open = false;
            }
            Record::Hello(_)
            | Record::Outlook(_)
            | Record::Clock(_)
            | Record::Wrap(_)
            | Record::Begin { .. }
            | Record::Failed(_)
            | Record::Paused
            | Record::Done => {}
        }
    }
}

/// Describes a failure: its cause, its place in the source and its message.
pub(super) fn describe(failure: &Failure<'_>, image: &Image, bias: u64) -> String {
    let cause = match failure.cause {
        Cause::Panic => "panicked",
        Cause::Fault => "CPU fault",
        Cause::StackOverflow => "stack overflow",
        Cause::Hang => "timed out",
        Cause::Misuse | Cause::Skipped => return failure.message.to_owned(),
    };
    let locate = |address: u64| image.locate(address.wrapping_sub(bias));
    let place = match (failure.location, failure.pc) {
        (Some((file, line)), _) => format!(" at {file}:{line}"),
        (None, Some(pc)) => {
            // The return address is that of the instruction after the call.
            let caller =
                || locate(failure.caller?.wrapping_sub(2)).filter(|location| location.is_users);
            let (place, caller) = match locate(pc) {
                Some(place) if place.is_users => (place.text, None),
                Some(place) => (place.text, caller()),
                None => (format!("at {pc:#x}"), caller()),
            };
            match caller {
                Some(caller) => format!(" {place}, called {}", caller.text),
                None => format!(" {place}"),
            }
        }
        (None, None) => String::new(),
    };
    match failure.cause {
        Cause::Hang => format!("{cause}{place}: raise --timeout if it is only slow"),
        _ => {
            let is_to_blame =
                failure.cause == Cause::Fault && failure.message.ends_with("instruction");
            let pc = failure.pc.filter(|_| is_to_blame);
            let instruction = pc.and_then(|pc| image.instruction_at(pc.wrapping_sub(bias)));
            let instruction = instruction
                .map(|text| format!(" `{text}`"))
                .unwrap_or_default();
            format!("{cause}{place}: {}{instruction}", failure.message)
        }
    }
}
