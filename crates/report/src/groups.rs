//! Benchmarks that are shown relative to one of their group.

use crate::report::Report;
use crate::results::Setup;
use crate::summary::{Entry, Figure};

/// The module, the function and the case in a name such as `crc::table/256`.
fn parts(name: &str) -> (&str, &str, Option<&str>) {
    let (path, case) = name
        .split_once('/')
        .map_or((name, None), |(path, case)| (path, Some(case)));
    (
        path.rsplit_once("::").map_or("", |(module, _)| module),
        path,
        case,
    )
}

/// Whether `candidate` is what `reference` means for the benchmark called `name`.
///
/// A case stands for the other cases of its function. A function stands for the others of its
/// module, case by case.
fn stands_for(reference: &str, candidate: &str, name: &str) -> bool {
    let [(module, path, case), (own_module, own_path, own_case)] = [candidate, name].map(parts);
    if reference.contains('/') {
        candidate == reference && path == own_path
    } else {
        path == reference && module == own_module && case == own_case
    }
}

impl Report<'_> {
    /// The name of the reference in a benchmark's group, and `figure` divided by the reference's figure.
    pub(crate) fn relative(
        &self,
        setup: &Setup,
        entry: &Entry,
        figure: &Figure,
    ) -> Option<(&str, f64)> {
        let is_reference = |other: &&Entry| {
            other.file == entry.file
                && self
                    .references
                    .iter()
                    .any(|reference| stands_for(reference.trim(), &other.name, &entry.name))
        };
        self.references.first()?;
        let board = self.boards.iter().find(|board| board.setup == setup)?;
        let reference = board
            .lines
            .iter()
            .map(|line| line.entry)
            .find(is_reference)?;
        let unit = reference.figure(&figure.event)?.value.as_ref()?.median;
        let times = figure.value.as_ref()?.median / unit;
        times.is_finite().then_some((&reference.name, times))
    }

    /// A reference that names no benchmark.
    pub fn unknown_reference(&self) -> Option<&str> {
        let is_known = |reference: &&str| {
            self.lines()
                .any(|(_, line)| stands_for(reference, &line.entry.name, &line.entry.name))
        };
        self.references
            .iter()
            .map(|reference| reference.trim())
            .find(|reference| !is_known(reference))
    }
}
