//! Sets a crate up. It adds what is missing and keeps what the user wrote.

mod dependencies;
mod features;
mod file;
mod handlers;
mod older_rust;
mod own_module;
mod probe;
mod source;

pub(crate) use source::Source;

use super::boards;
use super::project::{self, Project};
use anyhow::{Context, Result};
use barebench_board::Description;
use cargo_metadata::{Edition, Package};
use file::File;
use probe::Probe;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use toml_edit::{Array, Item, value};

const RUNNER: [&str; 3] = ["cargo", "barebench", "runner"];

pub(crate) fn set_up(project: &Project, source: &Source) -> Result<()> {
    let package = &project.package;
    // Every edit is worked out before anything is written, so that an error changes nothing.
    let mut manifest = File::open(package.manifest_path.as_ref())?;
    add_dependencies(&mut manifest, project, source)?;
    let configured = boards::configured_targets(project.dir())?;
    let targets = if configured.is_empty() {
        Description::all_built_in()?
            .into_iter()
            .flat_map(|description| description.board.targets)
            .collect::<Vec<_>>()
    } else {
        configured.clone()
    };
    let mut library = None;
    let probe = Probe::new(project, &targets)?;
    match &probe {
        Some(probe) => {
            dependencies::set_apart(&mut manifest, project, probe, &targets)?;
            features::choose(&mut manifest, package, probe)?;
            library = handlers::guard(project, probe)?;
        }
        None => eprintln!(
            "warning: no bare-metal target is installed, so nothing shows what builds for one: \
             add one with `rustup target add {}`, then run `init` again",
            configured
                .first()
                .map_or("aarch64-unknown-none", String::as_str)
        ),
    }
    features::set_binaries_apart(&mut manifest, package)?;
    let (bench, new_file) = add_bench(&mut manifest, package)?;

    let mut files = vec![manifest];
    if project.dir() != project.workspace_root {
        files.push(File::open(&project.workspace_root.join("Cargo.toml"))?);
    }
    let root = files.len() - 1;
    set_up_workspace(&mut files[root], project)?;
    if library.is_some() {
        handlers::declare_cfg(&mut files, root)?;
    }
    files.push(add_runners(project, &targets)?);

    if let Some(path) = &new_file {
        write_first_benchmarks(path, package, probe.as_ref())?;
    }
    library.iter().try_for_each(handlers::Guarded::save)?;
    files.iter().try_for_each(File::save)?;
    if new_file.is_none() && library.is_none() && files.iter().all(|file| file.changes.is_empty()) {
        eprintln!("{} is set up already: nothing changed", package.name);
    }
    older_rust::warn(package);
    let choice = if project.dir() == project.workspace_root {
        String::new()
    } else {
        format!(" -p {}", package.name)
    };
    eprintln!("\nNow run:\n  cargo barebench run{choice}");
    if configured.is_empty() {
        let has_std = files[0].get(&["features", "std"]).is_some();
        let features = if has_std {
            " --no-default-features"
        } else {
            ""
        };
        eprintln!(
            "or, for one target:\n  cargo bench{choice} --bench {bench} --target aarch64-unknown-none{features}"
        );
    }
    Ok(())
}

fn add_dependencies(manifest: &mut File, project: &Project, source: &Source) -> Result<()> {
    for (name, folder) in [("barebench", ""), ("barebench-boards", "boards")] {
        if project
            .package
            .dependencies
            .iter()
            .all(|dependency| dependency.name != name)
        {
            manifest.default(
                &["dev-dependencies"],
                name,
                source.of(folder, project.dir())?,
                "",
            )?;
        }
    }
    Ok(())
}

fn write_first_benchmarks(path: &Path, package: &Package, probe: Option<&Probe<'_>>) -> Result<()> {
    let (text, what) = match probe.and_then(|probe| own_module::benchmark(package, probe)) {
        Some(own) => (own.text, format!("a benchmark of {}", own.function)),
        None => (examples(package), "two benchmarks".to_owned()),
    };
    file::write(path, &text)?;
    eprintln!("{}:\n  wrote {what} to start from", path.display());
    if project::library(package).is_none() && !text.contains("#[path") {
        eprintln!(
            "  note: a benchmark cannot link a binary. To measure a module of yours, add \
             `#[path = \"../src\"] mod firmware {{ pub mod NAME; }}`"
        );
    }
    Ok(())
}

fn examples(package: &Package) -> String {
    let text = include_str!("bare.rs.txt");
    match package.edition {
        Edition::E2015 => text.replacen(
            "\nuse ",
            "\nextern crate barebench;\nextern crate barebench_boards;\n\nuse ",
            1,
        ),
        _ => text.to_owned(),
    }
}

/// Gives the bench target's name, and the file to write if there is none yet.
fn add_bench(manifest: &mut File, package: &Package) -> Result<(String, Option<PathBuf>)> {
    if project::library(package).is_some() {
        manifest.default(&["lib"], "bench", false, ", since libtest needs std")?;
    }
    let mut names: Vec<_> = project::bare_benches(package)
        .map(|bench| bench.name.clone())
        .collect();
    let mut new_file = None;
    if names.is_empty() {
        let path = |name: &str| {
            project::package_dir(package)
                .join("benches")
                .join(format!("{name}.rs"))
        };
        let is_free = |name: &&str| {
            !path(name).exists()
                && !package
                    .targets
                    .iter()
                    .any(|target| target.is_bench() && target.name == *name)
        };
        let name = ["bare", "bare_metal"].into_iter().find(is_free);
        let name = name.context("the bench targets bare and bare_metal both exist: rename one")?;
        new_file = Some(path(name));
        names.push(name.to_owned());
    }
    for name in &names {
        let table = manifest.target_table("bench", name, package.edition)?;
        if table.get("harness").and_then(Item::as_bool) != Some(false) {
            table.insert("harness", value(false));
            manifest.changes.push(format!(
                "added the bench target {name}, with harness = false"
            ));
        }
    }
    Ok((names.swap_remove(0), new_file))
}

fn set_up_workspace(root: &mut File, project: &Project) -> Result<()> {
    let why = ", so that `cargo bench` can give a fault's source line";
    root.default(&["profile", "bench"], "debug", true, why)?;
    let why = ", so that one benchmark does not change how another is compiled";
    root.default(&["profile", "bench"], "codegen-units", 1, why)?;

    let resolver = |table| Some((table, root.get(&[table, "resolver"])?.as_str()?));
    let table = match (
        resolver("package").or(resolver("workspace")),
        project.root_edition,
    ) {
        (Some((table, "1")), _) => table,
        (Some(_), _) | (None, Some(Edition::E2021 | Edition::E2024)) => return Ok(()),
        (None, _) if root.get(&["workspace"]).is_some() => "workspace",
        (None, _) => "package",
    };
    let why = ", so that the host's crates do not turn std on in the target's";
    root.set(&[table], "resolver", "2", why)
}

/// Makes barebench the runner of each target in cargo's configuration. A target that has a runner, such as
/// probe-rs, keeps it.
fn add_runners(project: &Project, targets: &[String]) -> Result<File> {
    // Cargo prefers the older name where both exist.
    let older = project.workspace_root.join(".cargo").join("config");
    let mut file = File::open(&if older.is_file() {
        older
    } else {
        older.with_extension("toml")
    })?;
    let in_force = cargo_config2::Config::load_with_cwd(project.dir())?;
    let mut added = Vec::new();
    for target in targets.iter().map(String::as_str).collect::<BTreeSet<_>>() {
        match in_force.runner(target)? {
            None => {
                file.table(&["target", target])?
                    .insert("runner", value(Array::from_iter(RUNNER)));
                added.push(target);
            }
            Some(runner) if runner.args.iter().any(|word| word == "runner") => {}
            Some(_) => eprintln!(
                "note: {target} keeps its own runner, so use `cargo barebench run` for it"
            ),
        }
    }
    if !added.is_empty() {
        file.changes
            .push(format!("set the runner of {}", added.join(", ")));
    }
    Ok(file)
}
