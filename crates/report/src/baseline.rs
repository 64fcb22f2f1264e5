//! Baselines: results kept in a file that a team can commit and diff.

use crate::summary::{Entry, Figure, Summary};
use crate::text::{printable, some_of};
use crate::{Ceiling, json};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, process};

/// The version of the file format.
const FORMAT: u32 = 1;
const MAX_NAME_BYTES: usize = 100;

/// Why a baseline could not be named, read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The name could lead out of the folder.
    #[error(
        "a baseline has a name, not a path: use up to {MAX_NAME_BYTES} bytes of letters, digits, \
         `-`, `_` and `.`, starting with a letter or a digit"
    )]
    Name,
    /// There is no such file.
    #[error("{} does not exist", .0.display())]
    Missing(PathBuf),
    /// The file is not a baseline, or not all of one.
    #[error("{} is damaged ({cause}): restore it, or delete it and save it again", .path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where.
        cause: String,
    },
    /// The file is from another release.
    #[error(
        "{} has format {format}, and this release reads format {FORMAT}: update cargo-barebench",
        .path.display()
    )]
    Format {
        /// The file.
        path: PathBuf,
        /// Its format.
        format: u32,
    },
    /// The system refused.
    #[error("cannot use {}: {cause}", .path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
}

/// The name of a baseline. It is safe as part of a file name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name(String);

impl FromStr for Name {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let name = name.trim();
        let allowed = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
        let valid = name.starts_with(char::is_alphanumeric)
            && name.chars().all(allowed)
            && name.len() <= MAX_NAME_BYTES;
        valid.then(|| Self(name.into())).ok_or(Error::Name)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Name {
    /// The baseline's file in a package.
    pub fn path(&self, package_dir: &Path) -> PathBuf {
        folder(package_dir).join(format!("{self}.json"))
    }
}

/// Where a package keeps its baselines.
pub fn folder(package_dir: &Path) -> PathBuf {
    package_dir.join("benches").join("baselines")
}

/// Replaces a file, so that a reader or a crash sees all of the old one or all of the new.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<(), Error> {
    let path = &behind_links(path);
    let draft = path.with_added_extension(format!("{}.tmp", process::id()));
    let write = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = File::create(&draft)?;
        file.write_all(content)?;
        if let Ok(old) = fs::metadata(path) {
            file.set_permissions(old.permissions())?;
        }
        file.sync_all()?;
        fs::rename(&draft, path)
    };
    write().map_err(|cause| {
        _ = fs::remove_file(&draft);
        let path = path.into();
        Error::Io { path, cause }
    })
}

/// Where a chain of symbolic links leads, even if no file is there yet.
fn behind_links(path: &Path) -> PathBuf {
    const LONGEST_CHAIN: usize = 40;
    let next = |link: &PathBuf| Some(link.with_file_name("").join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), next);
    chain.take(LONGEST_CHAIN).last().unwrap_or_default()
}

/// The results of any number of runs. A board appears once for each set-up that measured it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    format: u32,
    boards: Vec<Summary>,
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

impl Default for Baseline {
    fn default() -> Self {
        Self {
            format: FORMAT,
            boards: Vec::new(),
        }
    }
}

impl Baseline {
    /// Reads and checks a file.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let damaged = |cause: &dyn fmt::Display| Error::Damaged {
            path: path.into(),
            cause: printable(&cause.to_string()),
        };
        let text = fs::read_to_string(path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::Missing(path.into()),
            io::ErrorKind::InvalidData => damaged(&"it is not UTF-8"),
            _ => Error::Io {
                path: path.into(),
                cause,
            },
        })?;
        let text = text.trim_start_matches('\u{feff}');
        let Header { format } = serde_json::from_str(text).map_err(|error| damaged(&error))?;
        if format != FORMAT {
            let path = path.into();
            return Err(Error::Format { path, format });
        }
        let baseline: Self = serde_json::from_str(text).map_err(|error| damaged(&error))?;
        baseline.check().map_err(|cause| damaged(&cause))?;
        Ok(baseline)
    }

    /// Reads a file that need not exist yet.
    pub fn load_or_default(path: &Path) -> Result<Self, Error> {
        match Self::load(path) {
            Err(Error::Missing(_)) => Ok(Self::default()),
            loaded => loaded,
        }
    }

    /// Finds what a bad merge or an edit leaves behind, and JSON's grammar allows.
    fn check(&self) -> Result<(), String> {
        let mut seen = HashSet::new();
        for board in &self.boards {
            for entry in &board.benchmarks {
                if !seen.insert((board.setup.label(), entry.key())) {
                    return Err(format!("{} appears twice for a board", entry.name));
                }
                for figure in &entry.figures {
                    let valid = figure.value.as_ref().map(|value| value.median >= 0.0);
                    if valid != figure.status.has_value().then_some(true) {
                        return Err(format!(
                            "{} has a bad value for {}",
                            entry.name, figure.event
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    /// Writes the file atomically.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let mut content = Vec::new();
        json::write(&mut content, self).expect("a vector takes any bytes");
        write_atomically(path, &content)
    }

    /// The results that it holds.
    pub fn boards(&self) -> &[Summary] {
        &self.boards
    }

    /// Forgets the results of all bench targets or images but one.
    pub fn keep_only(&mut self, file: &str) {
        for board in &mut self.boards {
            board.benchmarks.retain(|entry| entry.file == file);
        }
        self.boards.retain(|board| !board.benchmarks.is_empty());
    }

    /// Takes in a run. What the run left out, or failed to measure, keeps its earlier entry.
    ///
    /// Gives lines for the user that name the figures dropped from the baseline.
    pub fn update(&mut self, run: &Summary) -> Vec<String> {
        let label = run.setup.label();
        let mut run = run.clone();
        for entry in &mut run.benchmarks {
            entry.ceilings.clear();
        }
        let mut dropped = BTreeMap::<String, Vec<String>>::new();
        let places: HashMap<_, _> = run
            .benchmarks
            .iter()
            .enumerate()
            .map(|(place, entry)| ((entry.file.clone(), entry.name.clone()), place))
            .collect();
        for board in self
            .boards
            .iter()
            .filter(|board| board.setup.label() == label)
        {
            let is_alike = board.setup.differences(&run.setup).is_empty();
            for old in &board.benchmarks {
                let mut drop = |what| dropped.entry(what).or_default().push(old.name.clone());
                match places.get(&(old.file.clone(), old.name.clone())) {
                    Some(&place) => {
                        for event in keep_figures(old, &mut run.benchmarks[place], is_alike) {
                            drop(format!("{event}, measured with another set-up,"));
                        }
                    }
                    None if run.covers(old) => drop("the figures".into()),
                    None => {}
                }
            }
        }
        self.merge(&run, |entry| entry.failure.is_none());
        let line =
            |(what, names): (String, Vec<_>)| format!("{what} of {} on {label}", some_of(&names));
        dropped
            .into_iter()
            .map(line)
            .map(|line| printable(&line))
            .collect()
    }

    /// Takes in a run with its failures, and forgets what other set-ups of its board measured.
    /// `ceilings` are the absolute limits that held for all its benchmarks.
    pub fn update_latest(&mut self, run: &Summary, ceilings: &[Ceiling]) {
        let mut run = run.clone();
        for entry in &mut run.benchmarks {
            entry.ceilings.extend_from_slice(ceilings);
        }
        let label = run.setup.label();
        (self.boards).retain(|board| board.setup == run.setup || board.setup.label() != label);
        self.merge(&run, |_| true);
    }

    fn merge(&mut self, run: &Summary, wanted: impl Fn(&Entry) -> bool) {
        let fresh = run.by_key();
        if !self.boards.iter().any(|board| board.setup == run.setup) {
            let mut board = run.clone();
            board.benchmarks.clear();
            self.boards.push(board);
        }
        let label = run.setup.label();
        let mut placed = HashSet::new();
        for board in self
            .boards
            .iter_mut()
            .filter(|board| board.setup.label() == label)
        {
            let alike = board.setup == run.setup;
            // Entries stay where they are, so that a diff shows only what changed.
            board
                .benchmarks
                .retain_mut(|old| match fresh.get(&old.key()) {
                    Some(&new) if wanted(new) => {
                        old.clone_from(new);
                        alike && placed.insert(new.key())
                    }
                    Some(_) => true,
                    None => !run.covers(old),
                });
        }
        if let Some(board) = self
            .boards
            .iter_mut()
            .find(|board| board.setup == run.setup)
        {
            let unplaced = |new: &&Entry| wanted(new) && !placed.contains(&new.key());
            (board.benchmarks).extend(run.benchmarks.iter().filter(unplaced).cloned());
            // Of the images that have a function, the last stands in for any that was never saved.
            let is_own = |entry: &Entry| run.benchmarks.iter().any(|new| new.file == entry.file);
            if board
                .benchmarks
                .iter()
                .any(|old| !is_own(old) && run.has_subject_of(old))
            {
                board.benchmarks.sort_by_key(is_own);
            }
        }
        self.boards.retain(|board| !board.benchmarks.is_empty());
    }
}

/// If the two entries were measured alike, copies the figures that only `old` has into `new`, in their old
/// order. Otherwise returns the events of those figures, which are lost.
fn keep_figures<'a>(old: &'a Entry, new: &mut Entry, is_alike: bool) -> Vec<&'a str> {
    let unmeasured =
        |figure: &&Figure| new.failure.is_none() && new.figure(&figure.event).is_none();
    let unmeasured: Vec<_> = old.figures.iter().filter(unmeasured).collect();
    if !is_alike {
        return unmeasured
            .iter()
            .map(|figure| figure.event.as_str())
            .collect();
    }
    new.figures.extend(unmeasured.into_iter().cloned());
    let place = |figure: &Figure| old.figures.iter().position(|saved| saved.is(&figure.event));
    (new.figures).sort_by_key(|figure| place(figure).unwrap_or(usize::MAX));
    Vec::new()
}
