//! A run reduced to its figures. Baselines store these types, so their fields are a file format.

use crate::results::{Benchmark, Run, Series, Setup, Status};
use crate::statistics::Value;
use crate::{Ceiling, runs};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

/// The events that say how long a body took, the most telling first.
const DURATIONS: [&str; 5] = ["instructions", "cycles", "ref-cycles", "ticks", "time"];

/// The figures of one board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub(crate) setup: Setup,
    pub(crate) benchmarks: Vec<Entry>,
    #[serde(skip)]
    scope: Scope,
}

/// Which benchmarks a run would have reported, had they existed.
#[derive(Clone, Debug, Default, PartialEq)]
enum Scope {
    /// Nothing follows from a benchmark's absence.
    #[default]
    Some,
    /// Every benchmark of these bench targets.
    Files(HashSet<String>),
    /// Every case of the functions and spans that the run has measured, in the run's own image.
    Cases,
    All,
}

/// One benchmark on one board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub name: String,
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub items: Option<u64>,
    /// Why it did not finish.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    pub figures: Vec<Figure>,
    /// Its absolute limits. The latest results keep them for the page, and a baseline does not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ceilings: Vec<Ceiling>,
}

/// One event of one benchmark.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Figure {
    pub event: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub pass: u8,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// The timing model that gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The revision of the timing model. The first releases did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    /// The value of a sweep that cost most.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub costliest: Option<String>,
    /// The figure leaves out what `reason` names.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lower_bound: bool,
    /// Why the figure is of fewer calls than it should be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<String>,
}

/// What names a benchmark on a board: its bench target and its name.
pub(crate) type Key<'a> = (&'a str, &'a str);

impl From<Run> for Summary {
    fn from(run: Run) -> Self {
        let mut seen = HashMap::new();
        let entry = |benchmark: Benchmark| {
            let mut entry = Entry::of(benchmark, &run.setup);
            let key = (entry.file.clone(), entry.name.clone());
            let times: &mut usize = seen.entry(key).or_default();
            *times += 1;
            if *times > 1 {
                entry.name = format!("{} #{times}", entry.name);
            }
            entry
        };
        let benchmarks: Vec<_> = run.benchmarks.into_iter().map(entry).collect();
        let scope = match (run.filtered, run.all_files) {
            (true, _) if run.setup.is_of_image() => Scope::Cases,
            (true, _) => Scope::Some,
            (false, true) => Scope::All,
            (false, false) => {
                Scope::Files(benchmarks.iter().map(|entry| entry.file.clone()).collect())
            }
        };
        Self {
            setup: run.setup,
            benchmarks,
            scope,
        }
    }
}

impl Summary {
    /// The board's name.
    pub fn board(&self) -> &str {
        &self.setup.board
    }

    /// How the numbers were obtained.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// Whether any of its benchmarks is from this bench target.
    pub fn has_file(&self, file: &str) -> bool {
        self.benchmarks.iter().any(|entry| entry.file == file)
    }

    /// The range from the cheapest call of a benchmark to its costliest, with the first call included.
    pub fn range(&self, file: &str, benchmark: &str, event: &str) -> Option<RangeInclusive<f64>> {
        let entry = self
            .benchmarks
            .iter()
            .find(|entry| entry.key() == (file, benchmark))?;
        let value = entry.figure(event)?.value.as_ref()?;
        Some(value.first.unwrap_or(f64::INFINITY).min(value.min())..=value.greatest())
    }

    /// The names of its benchmarks.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.benchmarks.iter().map(|entry| entry.name.as_str())
    }

    /// The name of each benchmark that has a figure, and how many calls that figure is of.
    pub fn calls(&self) -> impl Iterator<Item = (&str, usize)> {
        self.benchmarks.iter().filter_map(|entry| {
            let value = entry
                .figures
                .iter()
                .find_map(|figure| figure.value.as_ref())?;
            Some((entry.name.as_str(), value.samples))
        })
    }

    /// The median of an event for one call of a benchmark, net of overhead.
    pub fn median(&self, benchmark: &str, event: &str) -> Option<f64> {
        let entry = self
            .benchmarks
            .iter()
            .find(|entry| entry.name == benchmark)?;
        Some(entry.figure(event)?.value.as_ref()?.median)
    }

    /// Whether this run would have reported the entry, had it still existed.
    pub(crate) fn covers(&self, entry: &Entry) -> bool {
        match &self.scope {
            Scope::Some => false,
            Scope::Files(files) => files.contains(&entry.file),
            Scope::Cases => {
                self.has_subject_of(entry)
                    && self.benchmarks.iter().any(|own| own.file == entry.file)
            }
            Scope::All => true,
        }
    }

    /// Whether this run of an image has measured the function or the span of an entry, which may be from
    /// another image.
    pub(crate) fn has_subject_of(&self, entry: &Entry) -> bool {
        let is_of_it = |own: &Entry| own.failure.is_none() && own.subject() == entry.subject();
        self.setup.is_of_image() && self.benchmarks.iter().any(is_of_it)
    }

    pub(crate) fn by_key(&self) -> HashMap<Key<'_>, &Entry> {
        self.benchmarks
            .iter()
            .map(|entry| (entry.key(), entry))
            .collect()
    }
}

impl Entry {
    /// The benchmark's name without its case, as `fir` for `fir/16`. The name of a span may have a path in
    /// it.
    pub(crate) fn subject(&self) -> &str {
        match self.name.rsplit_once('/') {
            Some((subject, case)) if !case.contains(':') => subject,
            _ => &self.name,
        }
    }

    fn of(benchmark: Benchmark, setup: &Setup) -> Self {
        let (series, failure) = match benchmark.outcome {
            Ok(series) => (series, None),
            Err(reason) => (Vec::new(), Some(reason)),
        };
        Self {
            name: benchmark.name,
            file: benchmark.file,
            bytes: benchmark.bytes,
            items: benchmark.items,
            failure,
            ceilings: benchmark.ceilings,
            figures: series
                .into_iter()
                .map(|series| Figure::of(series, setup))
                .collect(),
        }
    }

    pub(crate) fn key(&self) -> Key<'_> {
        (&self.file, &self.name)
    }

    pub(crate) fn figure(&self, event: &str) -> Option<&Figure> {
        self.figures.iter().find(|figure| figure.is(event))
    }

    pub(crate) fn is_disturbed(&self) -> bool {
        let mut values = self
            .figures
            .iter()
            .filter_map(|figure| figure.value.as_ref());
        values.any(Value::is_disturbed)
    }

    /// The figure that shows the body to cost no more than the empty one, if one does.
    pub(crate) fn looks_empty(&self) -> Option<&Figure> {
        let counted = |event| self.figure(event).filter(|figure| figure.value.is_some());
        let figure = DURATIONS.into_iter().find_map(counted)?;
        let value = figure.value.as_ref()?;
        (value.median <= value.floor()).then_some(figure)
    }
}

/// Where readings repeat, a call that takes less than the empty body has not paid all of that overhead.
/// Which part it has paid is not known, so then none is subtracted.
fn keep_above_zero(series: &mut Series) {
    const GROSS: &str = "a call takes less than an empty body, so nothing is subtracted";
    let is_exact = series.status.has_value() && series.step == 1 && series.batch == 1;
    let cheapest = series.samples.iter().min();
    if is_exact && cheapest.is_some() && cheapest < series.overhead.iter().min() {
        series.overhead.clear();
        series.status = series.status.max(Status::Approximate);
        series.reason = Some(
            series
                .reason
                .take()
                .map_or(GROSS.to_owned(), |reason| format!("{reason}; {GROSS}")),
        );
    }
}

impl Figure {
    /// How an earlier figure of the same event means something else, if it does.
    pub(crate) fn unlikeness_to(&self, old: &Self) -> Option<String> {
        let is_noisy = |figure: &Self| {
            figure
                .value
                .as_ref()
                .is_some_and(|value| value.spread.is_some())
        };
        let has_runs = |figure: &Self| {
            figure
                .value
                .as_ref()
                .is_some_and(|value| value.runs.is_some())
        };
        match (&old.model, &self.model) {
            (Some(old), Some(new)) if old != new => {
                Some(format!("the model was a {old} and is a {new}"))
            }
            (Some(_), Some(_)) if old.revision != self.revision => {
                Some("the timing model has been revised".to_owned())
            }
            _ if is_noisy(old) && !has_runs(old) && has_runs(self) => {
                Some("they are of one run, which does not show how far runs differ".to_owned())
            }
            _ => None,
        }
    }

    fn of(mut series: Series, setup: &Setup) -> Self {
        if setup.emulator.is_some() || setup.rtl.is_some() {
            keep_above_zero(&mut series);
        }
        let value = series.status.has_value().then(|| runs::value(&series));
        let mut figure = Self {
            event: series.event,
            status: series.status,
            reason: series.reason,
            pass: series.pass,
            value: value.flatten(),
            revision: series.model.as_ref().map(|_| series.revision),
            model: series.model,
            lower_bound: series.lower_bound && series.status.has_value(),
            cut_short: series.cut_short.filter(|_| series.status.has_value()),
            costliest: series.costliest.filter(|_| series.status.has_value()),
        };
        if figure.status.has_value() && figure.value.is_none() {
            figure.status = Status::Unsupported;
            figure.reason = Some(if series.samples.is_empty() {
                "no reading arrived: run it again".into()
            } else {
                "the timer is too coarse to estimate cycles: use `ticks`".into()
            });
        } else if setup.emulator.is_some() && figure.is_time() && figure.status < Status::Simulated
        {
            figure.status = Status::Simulated;
            figure.reason = Some("an emulator's time is not a CPU's: use `instructions`".into());
        }
        figure
    }

    pub(crate) fn is(&self, event: &str) -> bool {
        self.event.eq_ignore_ascii_case(event)
    }

    /// Why a call may cost more than it shows.
    pub(crate) fn shortfall(&self) -> Option<String> {
        let left_out = || {
            format!(
                "is a lower bound ({})",
                self.reason.as_deref().unwrap_or_default()
            )
        };
        let cut_short = self
            .cut_short
            .as_ref()
            .map(|why| format!("was cut short ({why})"));
        cut_short.or_else(|| self.lower_bound.then(left_out))
    }

    /// Whether it counts the beats of a clock, at whatever privilege levels.
    pub(crate) fn is_time(&self) -> bool {
        let event = self.event.split(':').next().unwrap_or_default();
        (DURATIONS[1..].iter()).any(|time| event.eq_ignore_ascii_case(time))
    }

    /// Whether another boot would read the very same, call for call.
    pub(crate) fn repeats(&self, setup: &Setup) -> bool {
        let keeps_time = |emulator: &String| emulator != Setup::UNKNOWN_EMULATOR;
        setup.rtl.is_some()
            || (setup.emulator.as_ref())
                .is_some_and(|emulator| keeps_time(emulator) || !self.is_time())
    }

    /// Whether the figure's least and greatest readings are the body's own doing, and not noise.
    pub(crate) fn has_exact_range(&self, setup: &Setup) -> bool {
        // With interrupts masked, nothing else shares a Cortex-M's clock or memory.
        let is_quiet = self.is("instructions") || setup.target.starts_with("thumb");
        self.repeats(setup) || (is_quiet && self.value.as_ref().is_some_and(Value::is_exact))
    }

    /// Whether it is a time that no real CPU took, so that nothing may be derived from it.
    pub(crate) fn is_emulated_time(&self) -> bool {
        self.is_time() && self.status == Status::Simulated && self.model.is_none()
    }

    /// Formats a number of this figure's event for people to read. A time gets its unit.
    pub(crate) fn show(&self, number: f64) -> String {
        if self.is("time") {
            crate::text::duration(number)
        } else {
            crate::text::number(number)
        }
    }

    /// The event's name, with a word of warning where the number comes from a model.
    pub(crate) fn unit(&self) -> String {
        match self.status {
            Status::Simulated => format!("{} (simulated)", self.event),
            _ => self.event.clone(),
        }
    }
}
