//! Saved profiles: the cost of each function, in a file that a team can commit.

use crate::output::traced::BenchmarkId;
use anyhow::{Context, Result, ensure};
use barebench_report::baseline::{self, Name};
use barebench_report::printable;
use barebench_report::results::current_board_name;
use barebench_trace::{Cost, Profile};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;
/// Stands in the place of the target, for an image that barebench has not built.
pub(super) const ANY_IMAGE: &str = "any image";

pub(super) type Functions = BTreeMap<String, Cost>;

#[derive(Serialize, Deserialize)]
struct Saved {
    format: u32,
    /// By what was counted and where, then by bench target and benchmark.
    profiles: BTreeMap<String, BTreeMap<String, Functions>>,
}

impl Default for Saved {
    fn default() -> Self {
        Self {
            format: FORMAT,
            profiles: BTreeMap::new(),
        }
    }
}

impl Saved {
    fn with_current_board_names(self) -> Self {
        let renamed = |(setup, benchmarks): (String, _)| match setup.split_once(" (") {
            Some((board, rest)) => (format!("{} ({rest}", current_board_name(board)), benchmarks),
            None => (setup, benchmarks),
        };
        Self {
            profiles: self.profiles.into_iter().map(renamed).collect(),
            ..self
        }
    }

    /// Reads a file of saved profiles. `None` if there is no such file.
    fn load(path: &Path) -> Result<Option<Self>> {
        let load = || {
            let saved: Self =
                serde_json::from_str(fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?;
            ensure!(
                saved.format == FORMAT,
                "it has format {}, and this release reads format {FORMAT}",
                saved.format
            );
            Ok(saved.with_current_board_names())
        };
        let context = || {
            format!(
                "cannot use {}: restore it, or delete it and save it again",
                path.display()
            )
        };
        path.exists().then(load).transpose().with_context(context)
    }
}

/// The baseline to compare with and the one to save, as far as they were asked for.
pub(super) struct Baselines {
    compared: Option<(Name, Saved)>,
    save_to: Option<PathBuf>,
    fresh: Saved,
    lock_dir: PathBuf,
}

impl Baselines {
    /// Reads the baseline to compare with and checks the one to save, so that nobody waits for a build to
    /// hear of a bad file.
    pub(super) fn open(
        package_dir: &Path,
        lock_dir: PathBuf,
        compare: Option<&Name>,
        save: Option<&Name>,
    ) -> Result<Self> {
        let path = |name| path(package_dir, name);
        let load = |name| {
            let missing = || {
                format!(
                    "there is no saved profile {name}: make it with `profile --save-baseline {name}`"
                )
            };
            anyhow::Ok((
                Name::clone(name),
                Saved::load(&path(name))?.with_context(missing)?,
            ))
        };
        let save_to = save.map(path);
        save_to.as_deref().map(Saved::load).transpose()?;
        Ok(Self {
            compared: compare.map(load).transpose()?,
            save_to,
            fresh: Saved::default(),
            lock_dir,
        })
    }

    /// Holds a new profile for `save`, if saving was asked for.
    pub(super) fn keep(&mut self, setup: &str, id: BenchmarkId<'_>, profile: &Profile) {
        if self.save_to.is_some() {
            let functions = profile
                .functions()
                .into_iter()
                .map(|(name, cost)| (name.to_owned(), cost));
            self.fresh
                .profiles
                .entry(setup.to_owned())
                .or_default()
                .insert(key(setup, id), functions.collect());
        }
    }

    /// The profile to compare with, if there is one.
    pub(super) fn find(&self, setup: &str, id: BenchmarkId<'_>) -> Option<&Functions> {
        let (_, saved) = self.compared.as_ref()?;
        saved.profiles.get(setup)?.get(&key(setup, id))
    }

    /// The profile to compare with. Warns if a baseline was asked for and lacks this benchmark.
    pub(super) fn compared(&self, setup: &str, id: BenchmarkId<'_>) -> Option<&Functions> {
        let (name, _) = self.compared.as_ref()?;
        let before = self.find(setup, id);
        if before.is_none() {
            let warning = format!("baseline {name} lacks {} for {setup}", id.benchmark);
            eprintln!("warning: {}", printable(&warning));
        }
        before
    }

    /// Writes the new profiles, if saving was asked for. What this run left out keeps its earlier entry.
    pub(super) fn save(self) -> Result<()> {
        let Some(path) = self.save_to else {
            return Ok(());
        };
        // Runs on different boards may share the file, and each must see the other's entries.
        fs::create_dir_all(&self.lock_dir)?;
        let lock = File::create(self.lock_dir.join("profiles.lock"))?;
        lock.lock()?;
        let mut saved = Saved::load(&path)?.unwrap_or_default();
        for (setup, benchmarks) in self.fresh.profiles {
            saved.profiles.entry(setup).or_default().extend(benchmarks);
        }
        baseline::write_atomically(
            &path,
            (serde_json::to_string_pretty(&saved)? + "\n").as_bytes(),
        )?;
        eprintln!("saved the profiles in {}", path.display());
        Ok(())
    }
}

pub(super) fn path(package_dir: &Path, name: &Name) -> PathBuf {
    baseline::folder(package_dir).join(format!("profiles/{name}.json"))
}

/// What was counted and where, as a saved profile names it.
pub(super) fn setup_key(
    board: &str,
    target: &str,
    unit: &str,
    all_frames: bool,
    is_worst: bool,
) -> String {
    let frames = if all_frames { ", all frames" } else { "" };
    let call = if is_worst { ", worst call" } else { "" };
    format!("{board} ({target}), {unit}{frames}{call}")
}

/// A benchmark's key among saved profiles. The name of an image that barebench has not built may change
/// with each version, so it is no part of the key.
fn key(setup: &str, id: BenchmarkId<'_>) -> String {
    if setup.contains(&format!("({ANY_IMAGE})")) {
        return id.benchmark.to_owned();
    }
    format!("{}: {}", id.file, id.benchmark)
}
