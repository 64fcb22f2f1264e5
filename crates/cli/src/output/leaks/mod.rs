//! The verdicts of `leaks`, in each format.

mod annotations;
mod grid;
mod json;
mod markdown;
mod text;

use super::traced::{BenchmarkId, print, source_line};
use crate::analysis::leaks::{Checked, Failure, LeakSite};
use anyhow::Result;
use barebench_report::{number, printable};
use barebench_trace::{Frame, LeakKind};
use std::path::PathBuf;

const BLIND_SPOTS: &str = "This check cannot see paths that none of these secrets took, nor \
    speculation. It holds for these builds only.";
const OF_IMAGES: &str =
    " It follows only the first call, and no copy of the secret that was made before that began.";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum LeaksFormat {
    /// For a terminal
    #[default]
    Table,
    /// One object a line
    Json,
    /// For a pull request
    Markdown,
    /// Annotations for GitHub Actions
    Github,
}

/// One benchmark in one build.
pub(crate) struct LeakRow {
    pub(crate) board: String,
    /// The bench target.
    pub(crate) file: String,
    pub(crate) opt_level: String,
    /// The run has several opt-levels, so titles name them.
    pub(crate) names_level: bool,
    pub(crate) package_dir: PathBuf,
    pub(crate) checked: Checked,
}

impl LeaksFormat {
    /// Prints a row as soon as it is known.
    pub(crate) fn print(self, row: &LeakRow) -> Result<()> {
        if let Some(reason) = row.failure() {
            eprintln!(
                "error: {}",
                printable(&format!("{}: {reason}", row.title()))
            );
        }
        match self {
            Self::Table => text::lines(row).iter().try_for_each(|line| print(line)),
            Self::Json => row.subject().print_json(json::fields(row)),
            Self::Github => annotations::lines(row)
                .iter()
                .try_for_each(|line| print(line)),
            Self::Markdown => Ok(()),
        }
    }

    /// Prints what needs all the rows.
    pub(crate) fn finish(self, rows: &[LeakRow]) -> Result<()> {
        let mut blind_spots = BLIND_SPOTS.to_owned();
        if rows.iter().any(|row| row.checked.is_planted) {
            blind_spots += OF_IMAGES;
        }
        let lines = match self {
            Self::Table => grid::Grid::of(rows).lines(),
            Self::Markdown => markdown::lines(rows),
            Self::Json | Self::Github => {
                eprintln!("note: {blind_spots}");
                return Ok(());
            }
        };
        let lines = lines.iter().map(String::as_str);
        lines.chain(["", &blind_spots]).try_for_each(print)
    }
}

impl LeakRow {
    fn subject(&self) -> BenchmarkId<'_> {
        BenchmarkId {
            board: &self.board,
            benchmark: &self.checked.name,
            file: &self.file,
        }
    }

    fn title(&self) -> String {
        if self.names_level {
            format!("{} at opt-level {}", self.subject().title(), self.opt_level)
        } else {
            self.subject().title()
        }
    }

    fn line(&self, frame: &Frame) -> Option<String> {
        source_line(frame, &self.package_dir)
    }

    fn describe(&self, frame: &Frame) -> String {
        match self.line(frame) {
            Some(line) => format!("in {} at {line}", frame.function),
            None => format!("in {}", frame.function),
        }
    }

    fn failure(&self) -> Option<String> {
        Some(match self.checked.failure.as_ref()? {
            Failure::Stopped(reason) => reason.clone(),
            Failure::Unrepeatable(kind, frame) => format!(
                "two calls with the same secret differ in {} {}, so secrets cannot be compared: \
                 make the state that the body changes a part of its input",
                words(*kind).1,
                self.describe(frame)
            ),
            Failure::Unseen(kind, frame) => format!(
                "this QEMU hides {} {}, so a leak there would go unseen. If no secret reaches it, \
                 name its function with --allow",
                hidden(*kind),
                self.describe(frame)
            ),
        })
    }

    /// One line on a leak, such as `the secret steers a branch in f at src/lib.rs:7`.
    fn headline(&self, place: &LeakSite) -> String {
        let noun = words(place.kind).1;
        let culprit = self.describe(&place.culprit);
        format!("the secret steers {noun} {culprit}")
    }

    /// What there is to know beside the headline and the code, a sentence each.
    fn evidence(&self, place: &LeakSite) -> Vec<String> {
        let [first, second] = place
            .pair
            .map(|secret| self.checked.describe_secret(secret));
        let [shown, all] =
            [place.secrets(), self.checked.secrets].map(|count| number(count.into()));
        let mut facts = vec![format!(
            "{shown} of {all} secrets showed it, first {second} against {first}"
        )];
        facts.extend(place.cycles.map(|[least, most]| match most - least {
            0 => format!(
                "in the core's model these operands all took {least} cycles, but others may not"
            ),
            more => format!("in the core's model it took {least} cycles or {most}, {more} more"),
        }));
        if place.addresses.len() > 1 {
            facts.push(format!(
                "{} instructions of this line do so",
                place.addresses.len()
            ));
        }
        facts.extend(place.overreach.as_ref().map(|(patterns, frame)| {
            format!(
                "allowing {} is not enough, as it decides whether code runs {}",
                patterns.join(" and "),
                self.describe(frame)
            )
        }));
        facts
    }
}

/// The instruction of a leak among its neighbours.
fn listing(place: &LeakSite) -> impl Iterator<Item = String> {
    place.listing.iter().map(|decoded| {
        let mark = if decoded.address() == place.address {
            '>'
        } else {
            ' '
        };
        format!("{mark} {:#x}  {decoded}", decoded.address())
    })
}

fn allowed_by(place: &LeakSite) -> String {
    place
        .allowed_by
        .iter()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(" and ")
}

/// A kind of leak as a word for JSON, and as words for a sentence.
fn words(kind: LeakKind) -> (&'static str, &'static str) {
    match kind {
        LeakKind::Branch => ("branch", "a branch"),
        LeakKind::Address => ("address", "an address"),
        LeakKind::Operand => ("operand", "an instruction's time"),
    }
}

fn hidden(kind: LeakKind) -> &'static str {
    match kind {
        LeakKind::Operand => "the operands of an instruction",
        LeakKind::Address => "the addresses that an instruction uses",
        LeakKind::Branch => "the outcome of a branch to the next instruction",
    }
}
