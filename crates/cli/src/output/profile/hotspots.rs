//! The profiles that the page of `report` shows beside a run's figures.

use super::baseline::{self, Baselines, Functions};
use super::sources::Sources;
use crate::analysis::profile::{self, Found};
use crate::analysis::tracing::Traced;
use crate::collect::Rig;
use crate::image::Image;
use crate::output::traced::{BenchmarkId, source_line};
use crate::request::{CYCLES, Filters, INSTRUCTIONS};
use anyhow::Result;
use barebench_report::baseline::Name;
use barebench_report::hotspots::{CallProfile, Changes, FunctionChange, HotLine, Hotspots};
use barebench_report::{Summary, printable, some_of};
use barebench_trace::{Profile, Program};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

const HOTTEST_LINES: usize = 8;
const LARGEST_CHANGES: usize = 12;

/// The profile of each benchmark, by name, with its overhead: the instructions of the call itself.
type Profiles = HashMap<String, (Profile, u64)>;

/// Profiles the benchmarks of one package, or the functions of one image.
pub(crate) struct Finder<'a> {
    package_dir: &'a Path,
    /// The saved profile that has the name of the page's baseline.
    saved: Option<Baselines>,
    sources: Sources,
}

impl<'a> Finder<'a> {
    pub(crate) fn new(package_dir: &'a Path, baseline: Option<&Name>) -> Result<Self> {
        let saved = match baseline {
            Some(name) if baseline::path(package_dir, name).exists() => Some(Baselines::open(
                package_dir,
                PathBuf::new(),
                Some(name),
                None,
            )?),
            Some(name) => {
                eprintln!(
                    "note: to see which functions changed, save the baseline with `profile --worst --save-baseline {name}` too"
                );
                None
            }
            None => None,
        };
        Ok(Self {
            package_dir,
            saved,
            sources: Sources::default(),
        })
    }

    /// Profiles an image's benchmarks. One that no longer counts what it did in `run` gets no profile, since
    /// that would not explain the figures beside it.
    pub(crate) fn find(
        &mut self,
        rig: &Rig,
        image: &Image,
        run: &Summary,
    ) -> Result<Vec<Hotspots>> {
        let profiles = |of_worst_call| {
            let traced = profile::trace(rig, image, &Filters::default(), of_worst_call)?;
            Ok(named(traced, image.program()?))
        };
        let target = &image.board.build.target;
        self.beside(run, &image.file(), target, profiles(true)?, || {
            profiles(false)
        })
    }

    /// As [`find`](Self::find), for the worst calls that were traced in an image which knows nothing of
    /// barebench. `file` is the image's name in `run`.
    pub(crate) fn find_in_firmware(
        &mut self,
        worst_calls: Vec<Traced<Found>>,
        program: &Program,
        file: &str,
        run: &Summary,
    ) -> Result<Vec<Hotspots>> {
        let worst_calls = named(worst_calls, program);
        self.beside(run, file, baseline::ANY_IMAGE, worst_calls, || {
            Ok(Profiles::new())
        })
    }

    /// Sets the worst calls of one file beside the figures of `run`. `trace_second_calls` is called only if a saved
    /// profile is of second calls.
    fn beside(
        &mut self,
        run: &Summary,
        file: &str,
        target: &str,
        worst_calls: Profiles,
        trace_second_calls: impl Fn() -> Result<Profiles>,
    ) -> Result<Vec<Hotspots>> {
        let board = run.board();
        let mut second_calls = None;
        let mut found = Vec::new();
        for (benchmark, (worst, overhead)) in worst_calls {
            let id = BenchmarkId {
                board,
                benchmark: &benchmark,
                file,
            };
            let worst_call = match agreement(&worst, overhead, run, id) {
                Agreement::Unknown => continue,
                Agreement::Stale => None,
                Agreement::In(unit) => {
                    let is_saved = |is_worst| self.saved(target, id, unit, is_worst).is_some();
                    if second_calls.is_none() && is_saved(false) && !is_saved(true) {
                        second_calls = Some(trace_second_calls()?);
                    }
                    let second = second_calls.as_ref().and_then(|all| all.get(&benchmark));
                    let second = second.map(|(profile, _)| profile);
                    Some(self.explain(target, id, unit, &worst, second))
                }
            };
            found.push(Hotspots {
                board: board.to_owned(),
                file: file.to_owned(),
                benchmark,
                worst_call,
            });
        }
        warn_of_stale(&found, board);
        Ok(found)
    }

    /// The saved profile of a benchmark's worst call, or of its second.
    fn saved(
        &self,
        target: &str,
        id: BenchmarkId<'_>,
        unit: &str,
        is_worst: bool,
    ) -> Option<&Functions> {
        let setup = baseline::setup_key(id.board, target, unit, false, is_worst);
        self.saved.as_ref()?.find(&setup, id)
    }

    /// A benchmark's worst call in `unit`, and how it or its second call differs from the saved profile.
    fn explain(
        &mut self,
        target: &str,
        id: BenchmarkId<'_>,
        unit: &str,
        worst: &Profile,
        second: Option<&Profile>,
    ) -> CallProfile {
        let in_cycles = |profile: &Profile| profile.in_cycles().filter(|_| unit == CYCLES);
        let changes_of = |profile: &Profile, is_worst| {
            let before = self.saved(target, id, unit, is_worst)?;
            let timed = in_cycles(profile);
            Some(changes(
                before,
                timed.as_ref().unwrap_or(profile),
                unit,
                is_worst,
            ))
        };
        let changes = changes_of(worst, true).or_else(|| changes_of(second?, false));
        let timed = in_cycles(worst);
        let shown = timed.as_ref().unwrap_or(worst);
        let owned =
            |(stack, cost): (Vec<&str>, u64)| (stack.into_iter().map(String::from).collect(), cost);
        CallProfile {
            unit: unit.to_owned(),
            stacks: shown.function_stacks().into_iter().map(owned).collect(),
            lines: self.hottest_lines(shown),
            changes,
        }
    }

    fn hottest_lines(&mut self, profile: &Profile) -> Vec<HotLine> {
        let lines = profile.lines().into_iter();
        lines
            .filter(|(frame, cost)| cost.own > 0 && !frame.is_harness())
            .take(HOTTEST_LINES)
            .map(|(frame, cost)| HotLine {
                function: frame.function.clone(),
                place: source_line(frame, self.package_dir).unwrap_or_default(),
                source: self.sources.line(frame).to_owned(),
                cost: cost.own,
            })
            .collect()
    }
}

/// Whether a profile is of the code that gave a run's figures.
enum Agreement {
    /// It is, and this event is the best to show it in.
    In(&'static str),
    Stale,
    /// The run counted nothing that the profile has.
    Unknown,
}

fn agreement(worst: &Profile, overhead: u64, run: &Summary, id: BenchmarkId<'_>) -> Agreement {
    let range = |event| run.range(id.file, id.benchmark, event);
    let instructions = worst.total().saturating_sub(overhead) as f64;
    let instructions_agree = range(INSTRUCTIONS).map(|range| *range.end() == instructions);
    // The call with the most instructions need not have the most cycles.
    let cycles_agree = range(CYCLES).and_then(|range| {
        let (timed, cycles) = worst.in_cycles().zip(worst.cycles())?;
        Some(range.contains(&(timed.total().saturating_sub(cycles.overhead) as f64)))
    });
    match (instructions_agree, cycles_agree) {
        (Some(false), _) | (None, Some(false)) => Agreement::Stale,
        (_, Some(true)) => Agreement::In(CYCLES),
        (Some(true), _) => Agreement::In(INSTRUCTIONS),
        (None, None) => Agreement::Unknown,
    }
}

fn warn_of_stale(found: &[Hotspots], board: &str) {
    let stale = found
        .iter()
        .filter(|hotspots| hotspots.worst_call.is_none());
    let mut names: Vec<_> = stale.map(|hotspots| hotspots.benchmark.clone()).collect();
    names.sort();
    if !names.is_empty() {
        eprintln!(
            "warning: the page has no profile of {} on {board}, which now counts otherwise: measure it again, or \
             give `report` the options that it was measured with",
            printable(&some_of(&names))
        );
    }
}

/// The profiles of the benchmarks that finished, with names for their addresses.
fn named(traced: Vec<Traced<Found>>, program: &Program) -> Profiles {
    let mut profiles = HashMap::new();
    for Traced { name, outcome } in traced {
        if let Ok(Some(Found { tally, .. })) = outcome {
            let overhead = tally.overhead;
            let profile = Profile::new(tally, program, false);
            profiles.entry(name).or_insert((profile, overhead));
        }
    }
    profiles
}

fn changes(before: &Functions, now: &Profile, unit: &str, is_of_worst_call: bool) -> Changes {
    let now: HashMap<_, _> = now.functions().into_iter().collect();
    let names: BTreeSet<_> = before
        .keys()
        .map(String::as_str)
        .chain(now.keys().copied())
        .collect();
    let mut changes: Vec<_> = names
        .into_iter()
        .map(|name| FunctionChange {
            function: name.to_owned(),
            before: before.get(name).map_or(0, |cost| cost.own),
            now: now.get(name).map_or(0, |cost| cost.own),
        })
        .filter(|change| change.before != change.now)
        .collect();
    changes.sort_by_key(|change| Reverse(change.now.abs_diff(change.before)));
    changes.truncate(LARGEST_CHANGES);
    Changes {
        is_of_worst_call,
        unit: unit.to_owned(),
        functions: changes,
    }
}
