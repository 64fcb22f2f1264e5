//! Keeps the dev-dependencies that do not build for bare metal out of that build. For a benchmark,
//! cargo builds them all, used or not.

use super::file::File;
use super::probe::{Probe, Shape, declaration};
use crate::cargo::hints::{HOSTED, NO_ALLOCATOR};
use crate::cargo::project::{self, Project, mentions};
use crate::cargo::tools;
use anyhow::Result;
use cargo_metadata::DependencyKind;
use cargo_metadata::cargo_platform::{Cfg, Platform};
use toml_edit::Item;

const TABLE: &str = "dev-dependencies";

/// Moves each dev-dependency that does not build for bare metal, or needs a heap, under a `cfg` for hosted
/// targets. One that a benchmark names stays where it is.
pub(super) fn set_apart(
    manifest: &mut File,
    project: &Project,
    probe: &Probe<'_>,
    targets: &[String],
) -> Result<()> {
    let package = &project.package;
    for dependency in package
        .dependencies
        .iter()
        .filter(|dependency| dependency.kind == DependencyKind::Development)
    {
        let key = dependency.rename.as_ref().unwrap_or(&dependency.name);
        let path = format!("{}::", key.replace('-', "_"));
        if dependency.name.starts_with("barebench")
            || project::bare_benches(package).any(|bench| mentions(bench, &path))
            || !applies(dependency.target.as_ref(), targets)?
        {
            continue;
        }
        let check = |shape| probe.check(declaration(dependency), probe.least_able, shape);
        let why = if !check(Shape::Library)?.succeeded {
            format!("since it does not build for {}", probe.least_able)
        } else if check(Shape::Program)?.error_with(NO_ALLOCATOR).is_some() {
            // A dev-dependency's features reach the library's own dependencies, even where nothing uses it.
            "since it needs a heap".to_owned()
        } else {
            continue;
        };
        move_under_cfg(manifest, key, dependency.target.as_ref(), &why)?;
    }
    Ok(())
}

/// Whether a dependency for this platform is built for any of `targets`.
fn applies(platform: Option<&Platform>, targets: &[String]) -> Result<bool> {
    let Some(platform) = platform else {
        return Ok(true);
    };
    if platform
        .to_string()
        .contains(HOSTED.trim_start_matches("cfg(").trim_end_matches(')'))
    {
        return Ok(false);
    }
    for target in targets {
        let cfgs = tools::all_of_rustc(&["--print", "cfg", "--target", target])?;
        if platform.matches(
            target,
            &cfgs.lines().flat_map(str::parse::<Cfg>).collect::<Vec<_>>(),
        ) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn move_under_cfg(
    manifest: &mut File,
    key: &str,
    platform: Option<&Platform>,
    why: &str,
) -> Result<()> {
    let tables = manifest.get(&["target"]).and_then(Item::as_table_like);
    let names: Vec<_> = tables
        .iter()
        .flat_map(|table| table.iter())
        .map(|(name, _)| name.to_owned())
        .collect();
    let written = names
        .into_iter()
        .find(|name| name.parse().ok().as_ref() == platform);
    let (from, to) = match (platform, &written) {
        (None, _) => (vec![TABLE], HOSTED.to_owned()),
        (Some(Platform::Cfg(condition)), Some(written)) => (
            vec!["target", written, TABLE],
            format!("cfg(all({condition}, {})", &HOSTED["cfg(".len()..]),
        ),
        // The user has declared the dependency for a bare-metal target on purpose.
        (Some(_), _) => return Ok(()),
    };
    if manifest.get(&["target", &to, TABLE, key]).is_some() {
        eprintln!(
            "warning: take {key} out of [{}], {why}: it is under [target.'{to}'] too",
            from.join(".")
        );
        return Ok(());
    }
    let from = manifest.table(&from)?;
    // The key carries the comments above it.
    if let Some((written, item)) = from.key(key).cloned().zip(from.remove(key)) {
        manifest
            .table(&["target", &to, TABLE])?
            .entry_format(&written)
            .or_insert(item);
        manifest
            .changes
            .push(format!("moved {key} under [target.'{to}'], {why}"));
    }
    Ok(())
}
