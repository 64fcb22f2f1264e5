//! Finds the dependencies that a firmware's benchmarks do not use, such as its HAL.
//!
//! Cargo builds every dependency of a package for a benchmark. The compiler wrapper writes empty files for
//! the unused ones. Cargo still resolves them, so the used ones get the very features that they have in the firmware.

use super::graph::{self, linked_by};
use super::modules;
use super::project::{self, Project};
use anyhow::Result;
use cargo_metadata::camino::Utf8PathBuf;
use cargo_metadata::{Artifact, DependencyKind, PackageId};
use std::collections::BTreeSet;

/// The variable that tells the wrapper which packages to leave out, as `name@version` with spaces between.
pub(super) const VARIABLE: &str = "BAREBENCH_UNUSED";

/// Names that bring in source that cannot be seen from here.
const HIDING: [&str; 2] = ["include", "cfg_if"];

/// The value of [`VARIABLE`] for a build for `target` with these of cargo's flags.
pub(super) fn packages(project: &Project, target: &str, flags: &[String]) -> Result<String> {
    let Some(named) = names_in_benchmarks(project) else {
        return Ok(String::new());
    };
    let is_named =
        |name: &str| name.starts_with("barebench") || named.contains(&name.replace('-', "_"));
    let mut declared = project.package.dependencies.iter();
    if declared.all(|dependency| {
        dependency.kind == DependencyKind::Build
            || is_named(dependency.rename.as_ref().unwrap_or(&dependency.name))
    }) {
        return Ok(String::new());
    }

    let metadata = graph::resolve(project, target, flags)?;
    let Some(resolve) = &metadata.resolve else {
        return Ok(String::new());
    };
    let direct = &resolve[&project.package.id].deps;
    let is_used = |name: &str, id: &PackageId| is_named(name) || is_named(&metadata[id].name);
    let used = direct
        .iter()
        .filter(|dependency| is_used(&dependency.name, &dependency.pkg));
    let used = linked_by(resolve, used.map(|dependency| &dependency.pkg).collect());
    let all = linked_by(
        resolve,
        direct.iter().map(|dependency| &dependency.pkg).collect(),
    );
    let label = |id: &&PackageId| format!("{}@{}", metadata[id].name, metadata[id].version);
    let (all, used): (BTreeSet<_>, BTreeSet<_>) = (
        all.iter().map(label).collect(),
        used.iter().map(label).collect(),
    );
    Ok(all.difference(&used).cloned().collect::<Vec<_>>().join(" "))
}

/// Whether the wrapper has just written empty files for this library.
pub(super) fn was_skipped(artifact: &Artifact) -> bool {
    let is_empty = |file: &Utf8PathBuf| file.metadata().is_ok_and(|file| file.len() == 0);
    !artifact.fresh && artifact.executable.is_none() && artifact.filenames.iter().all(is_empty)
}

/// Every identifier in a package's benchmarks. None if they may use a dependency without naming it, as through a library.
fn names_in_benchmarks(project: &Project) -> Option<BTreeSet<String>> {
    if project::library(&project.package).is_some() {
        return None;
    }
    let mut named = BTreeSet::new();
    for bench in &project.benches {
        // The compiler says best what is wrong with a file that cannot be read.
        let files = modules::of_crate(bench.src_path.as_ref()).ok()?;
        named.append(&mut modules::identifiers(&files));
    }
    (!HIDING.iter().any(|name| named.contains(*name))).then_some(named)
}
