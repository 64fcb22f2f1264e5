//! Finds the features with which the library builds for bare metal, and whether it needs a heap.

use super::file::File;
use super::probe::{Probe, Shape};
use crate::cargo::hints::NO_ALLOCATOR;
use crate::cargo::project::{self, FEATURES_KEY, mentions};
use anyhow::Result;
use cargo_metadata::Package;
use toml_edit::{Array, InlineTable, value};

/// How many features are tried, one by one, on a library that builds with none.
const MOST_TRIES: usize = 16;

pub(super) fn choose(manifest: &mut File, package: &Package, probe: &Probe<'_>) -> Result<()> {
    if project::library(package).is_none() {
        return Ok(());
    }
    let check = |features: &[&str], shape| {
        let folder = project::package_dir(package).to_string_lossy();
        let mut own =
            InlineTable::from_iter([("package", package.name.as_str()), ("path", &folder)]);
        own.insert("default-features", false.into());
        own.insert(
            "features",
            Array::from_iter(features.iter().copied()).into(),
        );
        probe.check(own, probe.ablest, shape)
    };
    let defaults = package
        .features
        .get("default")
        .into_iter()
        .flatten()
        .map(String::as_str);
    let assumed = project::bare_features(package)?.unwrap_or_else(|| defaults.collect());
    // Only the package's own features can be asked for from outside it.
    let mut features: Vec<_> = assumed
        .into_iter()
        .filter(|feature| package.features.contains_key(*feature))
        .collect();
    let failure = check(&features, Shape::Library)?;
    if !failure.succeeded {
        let builds = |features: &[&str]| Ok(check(features, Shape::Library)?.succeeded);
        let Some(found) = search(package, &features, builds)? else {
            let error = failure
                .errors
                .first()
                .map(|error| format!("{}: {}", error.target.name, error.message.message));
            eprintln!(
                "warning: {} builds for {} with none of the features that were tried ({})",
                package.name,
                probe.ablest,
                error.unwrap_or("a build script failed".to_owned())
            );
            return Ok(());
        };
        features = found;
        let table = ["package", "metadata", "barebench"];
        let list: Array = features.iter().copied().collect();
        manifest.default(
            &table,
            FEATURES_KEY,
            list,
            ", the features that build for bare metal",
        )?;
    }
    if check(&features, Shape::Program)?
        .error_with(NO_ALLOCATOR)
        .is_some()
    {
        add_heap(manifest)?;
    }
    Ok(())
}

/// As many of the `wanted` features as build together, if need be beside one other feature such as `libm`
/// or `no_std`. None if nothing that was tried builds.
fn search<'p>(
    package: &'p Package,
    wanted: &[&'p str],
    builds: impl Fn(&[&str]) -> Result<bool>,
) -> Result<Option<Vec<&'p str>>> {
    let mut others: Vec<_> = package
        .features
        .keys()
        .map(String::as_str)
        .filter(|feature| *feature != "default")
        .collect();
    others.sort_by_key(|name| {
        !["no", "libm", "alloc", "spin"]
            .iter()
            .any(|hint| name.contains(hint))
    });
    for start in [None]
        .into_iter()
        .chain(others.into_iter().take(MOST_TRIES).map(Some))
    {
        let mut features: Vec<_> = start.into_iter().collect();
        if builds(&features)? {
            for &feature in wanted.iter().filter(|feature| Some(**feature) != start) {
                features.push(feature);
                if !builds(&features)? {
                    features.pop();
                }
            }
            return Ok(Some(features));
        }
    }
    Ok(None)
}

fn add_heap(manifest: &mut File) -> Result<()> {
    let Some(boards) = manifest
        .table(&["dev-dependencies"])?
        .get_mut("barebench-boards")
    else {
        return Ok(());
    };
    if let Some(version) = boards.as_str() {
        *boards = value(InlineTable::from_iter([("version", version)]));
    }
    let features = boards["features"]
        .or_insert(value(Array::new()))
        .as_array_mut();
    if let Some(features) =
        features.filter(|all| all.iter().all(|feature| feature.as_str() != Some("heap")))
    {
        features.push("heap");
        if let Some(table) = boards.as_inline_table_mut() {
            table.fmt();
        }
        (manifest.changes).push(
            "gave barebench-boards the feature heap, since the library uses `alloc`".to_owned(),
        );
    }
    Ok(())
}

/// Has the binaries that need `std` require that feature, which stays on by default. Plain
/// `cargo bench` builds them for each benchmark.
pub(super) fn set_binaries_apart(manifest: &mut File, package: &Package) -> Result<()> {
    let hosted = package.targets.iter().filter(|target| {
        target.is_bin() && target.required_features.is_empty() && !mentions(target, "no_std")
    });
    for binary in hosted {
        let name = &binary.name;
        if manifest.get(&["features", "std"]).is_none() {
            let features = manifest.table(&["features"])?;
            features.insert("std", value(Array::new()));
            let default = features.entry("default").or_insert(value(Array::new()));
            if let Some(default) = default.as_array_mut() {
                default.push("std");
            }
            manifest
                .changes
                .push("added the default feature std".to_owned());
        } else if package.features.contains_key("std")
            && project::defaults_without_std(package).is_none()
        {
            eprintln!(
                "warning: the binary {name} needs std: give it required-features = [\"std\"]"
            );
            continue;
        }
        manifest
            .target_table("bin", name, package.edition)?
            .insert("required-features", value(Array::from_iter(["std"])));
        manifest
            .changes
            .push(format!("made the binary {name} require the feature std"));
    }
    Ok(())
}
