//! Between the names that people type and the numbers that an image takes.

use super::file::{self, Known};
use super::vetting::NameSource;
use anyhow::{Context, Result, anyhow, bail, ensure};
use barebench::event::x86::CoreType;
use barebench::event::{
    Catalog, CounterSet, Event, Family, Identity, Levels, PmuInfo, Spec, SpecError,
};
use barebench_report::printable;
use barebench_wire::{EventCode, Hello};
use std::path::PathBuf;

/// The characters shown on each side of the place where a spec is wrong.
const CONTEXT_CHARS: usize = 36;

/// Whose names are meant.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct PmuArgs {
    /// The PMU whose event names are meant. `cargo barebench events` lists them
    #[arg(long, value_name = "NAME", value_parser = named)]
    pmu: Option<Known>,
    /// More event names, from a JSON file or folder of Intel's perfmon or Linux's pmu-events
    #[arg(long, value_name = "PATH")]
    event_file: Option<PathBuf>,
}

fn named(name: &str) -> Result<Known> {
    match name.trim().to_lowercase().as_str() {
        "cpu_core" => Ok(Known::Core(CoreType::Performance)),
        "cpu_atom" => Ok(Known::Core(CoreType::Efficiency)),
        _ => PmuInfo::named(name).map(Known::Named).with_context(|| {
            let names: Vec<_> = Catalog::all().iter().map(|catalog| catalog.name).collect();
            format!("there is no such PMU. The PMUs are {}", names.join(", "))
        }),
    }
}

impl PmuArgs {
    pub(crate) fn is_given(&self) -> bool {
        self.pmu.is_some() || self.event_file.is_some()
    }

    pub(crate) fn source(&self) -> NameSource {
        match (&self.event_file, self.pmu) {
            (Some(_), _) => NameSource::File,
            (None, Some(Known::Named(pmu))) => NameSource::Catalog(pmu.catalog.name.to_owned()),
            (None, _) => NameSource::Board,
        }
    }

    /// The PMU that the flags name, with no board to ask.
    pub(crate) fn without_board(&self) -> Result<PmuInfo> {
        ensure!(
            self.is_given(),
            "name a PMU with --pmu: `cargo barebench events` lists them"
        );
        self.with_event_file(self.pmu.unwrap_or(Known::Core(CoreType::Performance)))
    }

    /// The PMU that the flags name, or else the one that the board has.
    pub(crate) fn on_board(&self, identify: impl FnOnce() -> Result<Hello>) -> Result<PmuInfo> {
        self.with_event_file(match self.pmu {
            Some(known) => known,
            None => Known::Detected(detected(&identify()?)?),
        })
    }

    fn with_event_file(&self, known: Known) -> Result<PmuInfo> {
        match (&self.event_file, known) {
            (Some(path), _) => file::load(path, known),
            (None, Known::Named(pmu) | Known::Detected(pmu)) => Ok(pmu),
            (None, Known::Core(_)) => {
                bail!("the cores of a hybrid part have no built-in events: add --event-file")
            }
        }
    }
}

/// The PMU that an image found.
pub(crate) fn detected(hello: &Hello) -> Result<PmuInfo> {
    let info = Family::from_code(hello.family).and_then(|family| {
        let identity = Identity {
            family,
            words: hello.words,
        };
        PmuInfo::identified(identity, CounterSet(hello.counters), hello.width)
    });
    info.context("the board's PMU is from a later release: update cargo-barebench")
}

/// What `--events` asks the image to count, each under the name that reports show.
pub(crate) fn resolve(
    text: &str,
    args: &PmuArgs,
    identify: impl FnOnce() -> Result<Hello>,
) -> Result<Vec<(String, EventCode)>> {
    if let Some(spec) = for_any_pmu(text).filter(|_| !args.is_given()) {
        return Ok(coded(&spec));
    }
    let pmu = args.on_board(identify)?;
    let has_counters = pmu.identity.family != Family::Timer;
    // A board with no PMU takes any PMU's names, and its readings say why they have no value.
    let stand_ins = Catalog::all().iter().filter(|_| !has_counters);
    let mut stand_ins = stand_ins.filter_map(|catalog| PmuInfo::named(catalog.name));
    let spec = pmu.parse(text).or_else(|error| {
        let found = stand_ins.find_map(|other| other.parse(text).ok());
        found.ok_or_else(|| anyhow!("{error}{}", pointer(text, &error)))
    })?;
    if has_counters && spec.demands_one_pass() {
        spec.place()
            .map_err(|conflict| anyhow!("{}", conflict.among(&names(&spec))))?;
    }
    Ok(coded(&spec))
}

/// The spec, if it means the same on every PMU, so that no board need be asked.
fn for_any_pmu(text: &str) -> Option<Spec<'_>> {
    let spec = PmuInfo::TIMER.parse(text).ok()?;
    // `h` is a privilege level on Arm, but selects the host on AMD.
    let is_plain =
        |event: &Event| event.levels == Levels::ALL || !event.levels.contains(Levels::HYPERVISOR);
    (!spec.demands_one_pass() && spec.events().iter().all(is_plain)).then_some(spec)
}

pub(crate) fn names(spec: &Spec<'_>) -> Vec<String> {
    (0..spec.events().len())
        .map(|place| spec.name(place).to_string())
        .collect::<Vec<_>>()
}

/// Results are kept by name, so the second event of one name becomes `name#2`.
fn coded(spec: &Spec<'_>) -> Vec<(String, EventCode)> {
    let names = names(spec);
    let events = names.iter().zip(spec.events()).enumerate();
    let coded = events.map(|(place, (name, &event))| {
        match names[..place]
            .iter()
            .filter(|earlier| *earlier == name)
            .count()
        {
            0 => (name.clone(), event.into()),
            earlier => (format!("{name}#{}", earlier + 1), event.into()),
        }
    });
    coded.collect()
}

/// Two more lines for a message: the spec, and a mark under the part that is wrong.
pub(crate) fn pointer(text: &str, error: &SpecError<'_>) -> String {
    let span = error.span();
    let [before, wrong, after] =
        [&text[..span.start], &text[span.clone()], &text[span.end..]].map(printable);
    let before: Vec<_> = before.trim_start_matches('\u{feff}').chars().collect();
    let before: String = before[before.len().saturating_sub(CONTEXT_CHARS)..]
        .iter()
        .collect();
    let [wrong, after] =
        [wrong, after].map(|part| part.chars().take(CONTEXT_CHARS).collect::<String>());
    let gap = " ".repeat(before.chars().count());
    let marks = "^".repeat(wrong.chars().count().max(1));
    format!("\n  {before}{wrong}{after}\n  {gap}{marks}")
}

/// The name under which reports show one of an image's series. `typed` are those of `--events`.
pub(crate) fn shown(
    series: &barebench_wire::Series,
    typed: &[String],
    hello: Option<&Hello>,
) -> String {
    let typed = typed.get(usize::from(series.position)).cloned();
    typed.unwrap_or_else(|| name(series.event, hello))
}

/// The name of an event that the harness or the benchmark chose.
pub(crate) fn name(code: EventCode, hello: Option<&Hello>) -> String {
    let pmu = hello
        .and_then(|hello| detected(hello).ok())
        .unwrap_or(PmuInfo::TIMER);
    match Event::from_code(code) {
        Some(event) => pmu.name_of(event).to_string(),
        None => format!("unknown event {:#x}", code.config),
    }
}
