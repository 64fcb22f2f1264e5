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
use barebench_report::hotspots::{Changes, FunctionChange, HotLine, Hotspots};
use barebench_report::{Summary, printable, some_of};
use barebench_trace::Profile;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

const HOTTEST_LINES: usize = 8;
const LARGEST_CHANGES: usize = 12;

/// Profiles the benchmarks of one package.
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

    /// Profiles an image's benchmarks. One that no longer counts what it did in `run` is left out, since its
    /// profile would not explain the figures beside it.
    pub(crate) fn find(
        &mut self,
        rig: &Rig,
        image: &Image,
        run: &Summary,
    ) -> Result<Vec<Hotspots>> {
        let board = &image.board.name;
        let file = image.file();
        let mut second_calls = None;
        let mut found = Vec::new();
        let mut changed = Vec::new();
        for (benchmark, (profile, overhead)) in profiles(rig, image, true)? {
            let was_counted = |event, net: u64| {
                Some(run.range(&file, &benchmark, event)?.contains(&(net as f64)))
            };
            let in_cycles = profile.in_cycles().zip(profile.cycles());
            let cycles_agree = in_cycles.as_ref().and_then(|(timed, cycles)| {
                was_counted(CYCLES, timed.total().saturating_sub(cycles.overhead))
            });
            let instructions_agree =
                was_counted(INSTRUCTIONS, profile.total().saturating_sub(overhead));
            match instructions_agree.or(cycles_agree) {
                Some(true) => {}
                Some(false) => {
                    changed.push(benchmark.clone());
                    found.push(Hotspots {
                        board: board.clone(),
                        file: file.clone(),
                        benchmark,
                        is_stale: true,
                        ..Hotspots::default()
                    });
                    continue;
                }
                None => continue,
            }
            let (shown, unit) = match &in_cycles {
                Some((timed, _)) if cycles_agree == Some(true) => (timed, CYCLES),
                _ => (&profile, INSTRUCTIONS),
            };
            let id = BenchmarkId {
                board,
                benchmark: &benchmark,
                file: &file,
            };
            let saved = |is_worst| {
                let setup =
                    baseline::setup_key(board, &image.board.build.target, unit, false, is_worst);
                self.saved.as_ref()?.find(&setup, id)
            };
            let changes = match (saved(true), saved(false)) {
                (Some(before), _) => Some(changes(before, shown, unit, true)),
                (None, Some(before)) => {
                    let second_calls = match &mut second_calls {
                        Some(known) => known,
                        unknown => unknown.insert(profiles(rig, image, false)?),
                    };
                    second_calls.get(&benchmark).map(|(second, _)| {
                        let in_cycles = second.in_cycles().filter(|_| unit == CYCLES);
                        changes(before, in_cycles.as_ref().unwrap_or(second), unit, false)
                    })
                }
                (None, None) => None,
            };
            let owned = |(stack, cost): (Vec<&str>, u64)| {
                (stack.into_iter().map(String::from).collect(), cost)
            };
            found.push(Hotspots {
                board: board.clone(),
                file: file.clone(),
                unit: unit.to_owned(),
                stacks: shown.function_stacks().into_iter().map(owned).collect(),
                lines: self.hottest_lines(shown),
                changes,
                is_stale: false,
                benchmark,
            });
        }
        if !changed.is_empty() {
            changed.sort();
            eprintln!(
                "warning: the page has no profile of {} on {board}, which now counts otherwise: `run` it again, or \
                 give `report` the options that `run` had",
                printable(&some_of(&changed))
            );
        }
        Ok(found)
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

/// The profile of each benchmark that finished, by name, with its overhead: the instructions of the call
/// itself.
fn profiles(
    rig: &Rig,
    image: &Image,
    of_worst_call: bool,
) -> Result<HashMap<String, (Profile, u64)>> {
    let mut profiles = HashMap::new();
    for Traced { name, outcome } in profile::trace(rig, image, &Filters::default(), of_worst_call)?
    {
        if let Ok(Some(Found { tally, .. })) = outcome {
            let overhead = tally.overhead;
            let profile = Profile::new(tally, image.program()?, false);
            profiles.entry(name).or_insert((profile, overhead));
        }
    }
    Ok(profiles)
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
