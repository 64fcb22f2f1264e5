//! Results beside their baseline: what changed, and what needs saying.

use crate::baseline::{Baseline, Name};
use crate::change::Change;
use crate::hotspots::Hotspots;
use crate::limits::Limits;
use crate::results::Setup;
use crate::summary::{Entry, Figure, Key, Summary};
use crate::text::{printable, some_of};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub(crate) const EMPTY_BODY: &str =
    "costs the same as an empty body: use `with_inputs`, and return the result";

pub(crate) const DISTURBED: &str =
    "something else was using the core: run it again when the machine is quiet";

/// The outcome of a run, ready to be written in any format.
pub struct Report<'a> {
    pub(crate) boards: Vec<Board<'a>>,
    /// What the changes are against, such as `baseline main`.
    pub(crate) baseline: Option<String>,
    /// The name of this build, if the report is part of a comparison.
    pub(crate) variant: Option<&'a str>,
    /// The benchmarks to which the others of their groups are relative.
    pub(crate) references: &'a [String],
    pub(crate) limits: Limits,
    pub(crate) package: Option<&'a str>,
    /// Where the benchmarks spend their time, for the page.
    pub(crate) hotspots: &'a [Hotspots],
    /// The names that more than one bench target uses.
    shared_names: HashSet<&'a str>,
}

pub(crate) struct Board<'a> {
    pub setup: &'a Setup,
    pub lines: Vec<Line<'a>>,
    /// What the baseline has, and this run should have had.
    pub removed: Vec<&'a Entry>,
    /// How the set-ups of the compared entries differ from this one.
    pub unlike: BTreeSet<String>,
    /// The differences in `unlike` that make a figure mean something else.
    pub incomparable: BTreeSet<String>,
    in_baseline: bool,
}

/// A benchmark, with the change of each of its figures.
pub(crate) struct Line<'a> {
    pub entry: &'a Entry,
    pub figures: Vec<(&'a Figure, Option<Change>)>,
    /// The benchmark's entry in the baseline.
    pub before: Option<&'a Entry>,
}

impl<'a> Report<'a> {
    /// Compares the boards with the baseline, if there is one.
    pub fn new(
        boards: &'a [Summary],
        baseline: Option<(&'a Name, &'a Baseline)>,
        limits: Limits,
    ) -> Self {
        let baseline = baseline.map(|(name, saved)| (format!("baseline {name}"), saved.boards()));
        Self::against(boards, baseline, limits)
    }

    /// The report of one build of a comparison. `first` is the name and the boards of the first build, or
    /// None for that build itself.
    pub fn of_variant(
        name: &'a str,
        boards: &'a [Summary],
        first: Option<(&str, &'a [Summary])>,
        limits: Limits,
    ) -> Self {
        let mut report = Self::against(
            boards,
            first.map(|(name, boards)| (name.to_owned(), boards)),
            limits,
        );
        report.variant = Some(name);
        // The builds of a comparison are meant to differ, so their differences need no caution.
        for board in &mut report.boards {
            board.unlike.clear();
            board.incomparable.clear();
        }
        report
    }

    fn against(
        boards: &'a [Summary],
        baseline: Option<(String, &'a [Summary])>,
        limits: Limits,
    ) -> Self {
        let stored = baseline.as_ref().map(|(_, boards)| *boards);
        let mut files = HashMap::new();
        let shared_names = (boards.iter().flat_map(|board| &board.benchmarks))
            .filter(|entry| **files.entry(&entry.name).or_insert(&entry.file) != entry.file)
            .map(|entry| entry.name.as_str())
            .collect();
        let compare = |board| Board::new(board, stored, &limits);
        Self {
            boards: boards.iter().map(compare).collect(),
            baseline: baseline.map(|(name, _)| name),
            limits,
            package: None,
            variant: None,
            references: &[],
            hotspots: &[],
            shared_names,
        }
    }

    /// Names the package whose results these are.
    pub fn of_package(mut self, name: &'a str) -> Self {
        self.package = Some(name);
        self
    }

    /// Shows each benchmark relative to the one of these that is in its group.
    pub fn relative_to(mut self, references: &'a [String]) -> Self {
        self.references = references;
        self
    }

    /// Has the page show where the benchmarks spend their time.
    pub fn with_hotspots(mut self, hotspots: &'a [Hotspots]) -> Self {
        self.hotspots = hotspots;
        self
    }

    /// A benchmark's name, after its bench target's where the name alone is ambiguous.
    pub(crate) fn label(&self, entry: &Entry) -> String {
        if self.shared_names.contains(entry.name.as_str()) {
            format!("{}::{}", entry.file, entry.name)
        } else {
            entry.name.clone()
        }
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = (&Setup, &Line<'a>)> {
        (self.boards.iter()).flat_map(|board| board.lines.iter().map(|line| (board.setup, line)))
    }

    pub(crate) fn place(&self, setup: &Setup, entry: &Entry) -> String {
        let variant = self
            .variant
            .map(|name| format!(" with {name}"))
            .unwrap_or_default();
        format!("{} on {}{variant}", self.label(entry), setup.label())
    }

    /// A line for each benchmark that did not finish.
    pub fn failures(&self) -> Vec<String> {
        let describe = |(setup, line): (&Setup, &Line<'_>)| {
            let reason = line.entry.failure.as_ref()?;
            let place = self.place(setup, line.entry);
            Some(printable(&format!("{place} failed: {reason}")))
        };
        self.lines().filter_map(describe).collect()
    }

    /// What a table says in its cells and footnotes, for the formats that have neither.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        for board in &self.boards {
            let mut subjects = BTreeMap::<String, Vec<String>>::new();
            let mut note = |what, entry| subjects.entry(what).or_default().push(self.label(entry));
            for line in &board.lines {
                if line.entry.looks_empty().is_some() {
                    note(EMPTY_BODY.into(), line.entry);
                }
                if line.entry.is_disturbed() {
                    note(DISTURBED.into(), line.entry);
                }
                if board.in_baseline && line.before.is_none() {
                    note("not in the baseline".into(), line.entry);
                }
                if let Some(why) = line
                    .entry
                    .figures
                    .iter()
                    .find_map(|figure| figure.cut_short.as_ref())
                {
                    note(format!("cut short: {why}"), line.entry);
                }
                for figure in line
                    .entry
                    .figures
                    .iter()
                    .filter(|figure| figure.value.is_none())
                {
                    let reason = figure.reason.as_deref().unwrap_or_default();
                    let status = figure.status.name();
                    note(
                        format!("{} is {status}: {reason}", figure.event),
                        line.entry,
                    );
                }
            }
            for entry in &board.removed {
                note("removed since the baseline".into(), entry);
            }
            let label = board.setup.label();
            remarks.extend(
                subjects.iter().map(|(what, names)| {
                    printable(&format!("{} on {label}: {what}", some_of(names)))
                }),
            );
        }
        remarks
    }
}

impl<'a> Board<'a> {
    fn new(now: &'a Summary, stored: Option<&'a [Summary]>, limits: &Limits) -> Self {
        let label = now.setup.label();
        let earlier: Vec<(&Setup, &Entry)> = (stored.into_iter().flatten())
            .filter(|board| board.setup.label() == label)
            .flat_map(|board| board.benchmarks.iter().map(|entry| (&board.setup, entry)))
            .collect();
        // An image's name may change with each version, so the image that was saved last stands in for one
        // that never was saved.
        let mut images = HashMap::new();
        for (_, old) in earlier
            .iter()
            .filter(|(setup, old)| setup.is_of_image() && now.has_subject_of(old))
        {
            let image = images.entry(old.subject()).or_insert(&old.file);
            if now.benchmarks.iter().all(|entry| entry.file != **image) {
                *image = &old.file;
            }
        }
        let mut unmatched: HashMap<Key<'_>, _> =
            earlier.iter().map(|&old| (old.1.key(), old)).collect();
        let mut unlike = BTreeSet::new();
        let mut incomparable = BTreeSet::new();
        let line = |entry: &'a Entry| {
            let file = images.get(entry.subject()).copied().unwrap_or(&entry.file);
            let before =
                unmatched
                    .remove(&(file.as_str(), entry.name.as_str()))
                    .map(|(setup, before)| {
                        unlike.extend(setup.differences(&now.setup));
                        incomparable.extend(setup.other_machine(&now.setup));
                        let unlikeness =
                            |new: &Figure| new.unlikeness_to(before.figure(&new.event)?);
                        let is_gated = |new: &&Figure| limits.of(entry, new).is_some();
                        unlike.extend(entry.figures.iter().filter_map(unlikeness));
                        incomparable
                            .extend(entry.figures.iter().filter(is_gated).filter_map(unlikeness));
                        if before.is_disturbed() && !entry.is_disturbed() {
                            unlike.insert("it was measured on a busy core".into());
                        }
                        before
                    });
            let compare = |figure: &'a Figure| {
                let old = before.and_then(|before| before.figure(&figure.event));
                let limit = limits.of(entry, figure);
                let change = stored.and_then(|_| Change::of(old, figure, &now.setup, limit));
                (figure, change)
            };
            Line {
                entry,
                figures: entry.figures.iter().map(compare).collect(),
                before,
            }
        };
        let lines = now.benchmarks.iter().map(line).collect();
        let is_removed = |old: &&Entry| {
            let is_covered = now.covers(old) || images.get(old.subject()) == Some(&&old.file);
            is_covered && unmatched.contains_key(&old.key())
        };
        unlike.extend(incomparable.iter().cloned());
        Self {
            incomparable,
            setup: &now.setup,
            lines,
            removed: earlier.iter().map(|old| old.1).filter(is_removed).collect(),
            unlike,
            in_baseline: !earlier.is_empty(),
        }
    }

    pub(crate) fn is_all_new(&self) -> bool {
        self.lines.iter().all(|line| line.before.is_none())
    }
}
