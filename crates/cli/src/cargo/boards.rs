//! Finds the boards that the user means: barebench's own, and the files in their crate.

use super::project::PackageArgs;
use super::tools;
use crate::os;
use anyhow::{Context, Result, bail, ensure};
use barebench_board::{Description, nearest};
use std::path::{Path, PathBuf};

/// Where a package keeps its boards.
const FOLDER: &str = "benches/boards";
const EXTENSION: &str = "toml";

/// The boards that one value of `--board` names.
pub(crate) fn named(name: &str, packages: &PackageArgs) -> Result<Vec<Description>> {
    let name = name.trim();
    if name.eq_ignore_ascii_case("all") {
        let mut all = Description::all_built_in()?;
        // RTL needs a download and a build, and KVM needs rights, which nobody should meet without
        // asking.
        all.retain(|own| own.board.rtl.is_none() && !own.board.uses_kvm());
        // Each chip would be one more build of what a core's board has run.
        all.retain(|own| own.board.mcu.is_none());
        all.retain(|own| os::HAS_HOST_BOARD || !own.board.is_host());
        // Outside a package there are only barebench's own boards.
        let users = load_all(&files(packages).unwrap_or_default())?;
        all.retain(|own| {
            !users
                .iter()
                .any(|user| user.board.answers_to(&own.board.name))
        });
        all.extend(users);
        // `all` must not flash a real chip.
        all.retain(|found| found.board.probe.is_none());
        all.sort_by_key(|found| found.board.is_host());
        return Ok(all);
    }
    if name.contains(std::path::is_separator) {
        return Ok(vec![Description::load(name.as_ref())?]);
    }
    if let Ok(own) = Description::built_in(name) {
        let files = if own.gives_way() {
            files(packages).unwrap_or_default()
        } else {
            Vec::new()
        };
        // A mistake in another of the user's files must not keep this board from running.
        let is_named = |file: &&PathBuf| {
            let has_that_stem = file.file_stem().is_some_and(|stem| {
                stem.eq_ignore_ascii_case(name) || stem.eq_ignore_ascii_case(&own.board.name)
            });
            has_that_stem
                || Description::load(file)
                    .is_ok_and(|users| users.board.name.eq_ignore_ascii_case(&own.board.name))
        };
        let users = files
            .iter()
            .find(is_named)
            .map(|file| Description::load(file))
            .transpose()?;
        return Ok(vec![users.unwrap_or(own)]);
    }
    if is_description(name.as_ref()) && Path::new(name).exists() {
        return Ok(vec![Description::load(name.as_ref())?]);
    }
    of_user(name, &files(packages).unwrap_or_default()).map(|found| vec![found])
}

/// The user's board for a chip, or else one that probe-rs must complete.
pub(crate) fn of_chip(chip: &str, packages: &PackageArgs) -> Result<Description> {
    let chip = chip.trim();
    let is_match = |description: &Description| {
        description
            .board
            .probe
            .iter()
            .any(|probe| probe.chip.eq_ignore_ascii_case(chip))
    };
    let mut found = load_all(&files(packages).unwrap_or_default())?;
    found.retain(is_match);
    let names = found
        .iter()
        .map(|description| description.board.name.as_str())
        .collect::<Vec<_>>()
        .join(" and ");
    ensure!(
        found.len() < 2,
        "{names} have the chip {chip}: choose one with --board"
    );
    Ok(found.pop().map_or_else(|| Description::of_chip(chip), Ok)?)
}

/// The board that runs on this machine's own core.
pub(crate) fn of_kvm() -> Result<Description> {
    use std::env::consts::{ARCH, OS};
    let own = Description::built_in(&format!("{ARCH}-kvm")).ok();
    own.filter(|_| OS == "linux").with_context(|| {
        format!("--kvm needs Linux on x86_64 or aarch64, and this is {OS} on {ARCH}")
    })
}

/// The boards that no feature selects: each is the one that its targets get by default.
pub(crate) fn defaults() -> Result<Vec<Description>> {
    let mut boards = Description::all_built_in()?;
    boards.retain(|own| own.board.is_default() && !own.board.is_host());
    Ok(boards)
}

/// The default board of a target.
pub(crate) fn of_target(target: &str) -> Result<Option<Description>> {
    let takes =
        |description: &Description| description.board.targets.iter().any(|own| own == target);
    Ok(defaults()?.into_iter().find(takes))
}

/// The bare-metal targets that `build.target` names for the package in `folder`.
pub(crate) fn configured_targets(folder: &Path) -> Result<Vec<String>> {
    let config = cargo_config2::Config::load_with_cwd(folder)?;
    let targets = config
        .build
        .target
        .iter()
        .flatten()
        .map(|target| target.triple());
    Ok(targets
        .filter(|triple| tools::is_bare(triple))
        .map(str::to_owned)
        .collect())
}

/// Finds a user's board by its file's name, or by the key `name` in the file.
fn of_user(name: &str, files: &[PathBuf]) -> Result<Description> {
    let is_called =
        |part: Option<&std::ffi::OsStr>| part.is_some_and(|part| part.eq_ignore_ascii_case(name));
    let mut by_file = files.iter();
    if let Some(file) =
        by_file.find(|file| is_called(file.file_stem()) || is_called(file.file_name()))
    {
        return Ok(Description::load(file)?);
    }
    let mut all = Description::all_built_in()?;
    all.extend(load_all(files)?);
    if let Some(found) = all
        .iter()
        .find(|description| description.board.answers_to(name))
    {
        return Ok(found.clone());
    }
    let names: Vec<_> = all
        .iter()
        .map(|description| description.board.name.as_str())
        .collect();
    let aliases = all
        .iter()
        .flat_map(|description| &description.board.aliases);
    let near = nearest(
        name,
        names.iter().copied().chain(aliases.map(String::as_str)),
    );
    bail!(
        "there is no board {name:?}.{} The boards are {}. One of your own is a file in {FOLDER}/",
        near.map_or(String::new(), |near| format!(" Did you mean {near}?")),
        names.join(", ")
    )
}

fn load_all(files: &[PathBuf]) -> Result<Vec<Description>> {
    let mut boards = Vec::<Description>::new();
    for file in files {
        let loaded = Description::load(file)?;
        ensure_distinct(&loaded, &boards)?;
        boards.push(loaded);
    }
    Ok(boards)
}

/// Reports and baselines know a board by its name, so two files must not share one.
pub(crate) fn ensure_distinct(new: &Description, earlier: &[Description]) -> Result<()> {
    let name = &new.board.name;
    let clashes = |other: &&Description| other.board.answers_to(name) && other.files != new.files;
    match (earlier.iter().find(clashes), new.files.first()) {
        (Some(other), Some(file)) => bail!(
            "{}: `name`: {} is called {name:?} too: choose another name",
            file.display(),
            other
                .files
                .first()
                .context("it is barebench's own")?
                .display()
        ),
        _ => Ok(()),
    }
}

fn is_description(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(EXTENSION))
}

fn files(packages: &PackageArgs) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for folder in packages.folders()? {
        let entries = std::fs::read_dir(folder.join(FOLDER)).into_iter().flatten();
        let mut here: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        // Editors and macOS leave hidden companions of a file.
        let is_hidden = |path: &Path| {
            path.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        here.retain(|path| is_description(path) && !is_hidden(path));
        here.sort();
        files.extend(here);
    }
    Ok(files)
}
