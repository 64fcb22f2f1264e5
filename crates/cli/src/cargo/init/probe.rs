//! Asks the compiler whether a dependency builds for bare metal, in a crate of its own. There no
//! other dependency can turn its features on.

use super::file::File;
use crate::cargo::outcome::{self, Outcome, Shown};
use crate::cargo::project::Project;
use crate::cargo::tools;
use anyhow::{Result, ensure};
use cargo_metadata::{Dependency, Package};
use std::fs;
use tempfile::TempDir;
use toml_edit::{Array, DocumentMut, InlineTable, Item, value};

/// Prefixes of target names, from the targets for which the most crates build to those for which the fewest
/// do.
const BY_ABILITY: [&str; 8] = [
    "aarch64", "x86_64", "riscv64", "armv7a", "thumbv8", "thumbv7", "riscv32", "thumbv6",
];
const MANIFEST: &str = "[package]\nname = 'barebench-probe'\nedition = '2021'\n[workspace]\n\
                        [lib]\npath = 'lib.rs'\n[dependencies]\n";

pub(super) struct Probe<'a> {
    project: &'a Project,
    folder: TempDir,
    /// The workspace's `[patch]`.
    patches: Option<Item>,
    /// Of the installed targets, the most able and the least.
    pub(super) ablest: &'a str,
    pub(super) least_able: &'a str,
}

/// What the probe is built as.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Library,
    /// A static library, which unlike `Library` fails to build if it needs an allocator and has none.
    Program,
}

impl<'a> Probe<'a> {
    /// None if none of `targets` is installed.
    pub(super) fn new(project: &'a Project, targets: &'a [String]) -> Result<Option<Self>> {
        let mut targets: Vec<_> = targets.iter().map(String::as_str).collect();
        targets.sort_by_key(|target| {
            BY_ABILITY
                .iter()
                .position(|start| target.starts_with(start))
                .unwrap_or(3)
        });
        let is_installed = |target: &&&str| tools::require_target(target).is_ok();
        let (Some(ablest), Some(least_able)) = (
            targets.iter().find(is_installed),
            targets.iter().rfind(is_installed),
        ) else {
            return Ok(None);
        };
        let root = &project.workspace_root;
        let mut patches = File::open(&root.join("Cargo.toml"))?
            .document
            .remove("patch");
        for (_, registry) in patches
            .iter_mut()
            .filter_map(Item::as_table_like_mut)
            .flat_map(|table| table.iter_mut())
        {
            for (_, patch) in registry
                .as_table_like_mut()
                .into_iter()
                .flat_map(|table| table.iter_mut())
            {
                if let Some(path) = patch
                    .get("path")
                    .and_then(Item::as_str)
                    .map(|path| root.join(path))
                {
                    patch["path"] = value(&*path.to_string_lossy());
                }
            }
        }
        let folder = tempfile::tempdir()?;
        Ok(Some(Self {
            project,
            folder,
            patches,
            ablest,
            least_able,
        }))
    }

    /// Runs `cargo check` for `target` on a crate with one dependency. `dependency` is written as in a
    /// manifest, with the key `package`.
    pub(super) fn check(
        &self,
        dependency: InlineTable,
        target: &str,
        shape: Shape,
    ) -> Result<Outcome> {
        let name = dependency
            .get("package")
            .and_then(|name| name.as_str())
            .unwrap_or_default()
            .to_owned();
        let mut manifest: DocumentMut = MANIFEST.parse()?;
        manifest["dependencies"]["probed"] = value(dependency);
        if let Shape::Program = shape {
            manifest["lib"]["crate-type"] = value(Array::from_iter(["staticlib"]));
        }
        let mut outcome =
            self.check_crate(manifest, "#![no_std]\nextern crate probed;\n", target)?;
        let was_tried =
            !outcome.errors.is_empty() || outcome.complaints.contains("custom build command");
        ensure!(
            outcome.succeeded || was_tried,
            "cannot try whether {name} builds for {target}:\n{}",
            outcome.complaints.trim_end()
        );
        // A dependency with no library cannot be named, and does no harm.
        outcome.succeeded |= outcome
            .error_with("can't find crate for `probed`")
            .is_some();
        Ok(outcome)
    }

    /// Whether a library with this source, and these of the package's dependencies, builds for the most able target.
    pub(super) fn compiles(
        &self,
        source: &str,
        package: &Package,
        dependencies: &[&Dependency],
    ) -> bool {
        let check = || {
            let mut manifest: DocumentMut = MANIFEST.parse()?;
            manifest["package"]["edition"] = value(package.edition.as_str());
            for dependency in dependencies {
                let key = dependency.rename.as_ref().unwrap_or(&dependency.name);
                manifest["dependencies"][key] = value(declaration(dependency));
            }
            self.check_crate(manifest, source, self.ablest)
        };
        check().is_ok_and(|outcome| outcome.succeeded)
    }

    fn check_crate(
        &self,
        mut manifest: DocumentMut,
        source: &str,
        target: &str,
    ) -> Result<Outcome> {
        fs::write(self.folder.path().join("lib.rs"), source)?;
        manifest.extend(self.patches.clone().map(|patches| ("patch", patches)));
        let path = self.folder.path().join("Cargo.toml");
        fs::write(&path, manifest.to_string())?;
        // The lock file, if the user's crate has one, gives the probe the same versions as that crate.
        let _ = fs::copy(
            self.project.workspace_root.join("Cargo.lock"),
            path.with_extension("lock"),
        );

        let mut cargo = tools::cargo();
        cargo
            .current_dir(self.project.dir())
            .args(["check", "--target", target]);
        cargo.arg("--manifest-path").arg(path);
        cargo
            .arg("--target-dir")
            .arg(self.project.build_dir().with_file_name("probe"));
        outcome::of(&mut cargo, &[], Shown::Nothing)
    }
}

/// The dependency as another manifest would name it.
pub(super) fn declaration(dependency: &Dependency) -> InlineTable {
    let mut table = InlineTable::from_iter([("package", dependency.name.as_str())]);
    let git = dependency
        .source
        .as_ref()
        .and_then(|source| source.repr.strip_prefix("git+"));
    if let Some(path) = &dependency.path {
        table.insert("path", path.as_str().into());
    } else if let Some(git) = git {
        let (url, reference) = git.split_once('?').unwrap_or((git, ""));
        table.extend([("git", url)].into_iter().chain(reference.split_once('=')));
    } else {
        table.insert("version", dependency.req.to_string().into());
        table.extend(
            dependency
                .registry
                .as_deref()
                .map(|index| ("registry-index", index)),
        );
    }
    table.insert("default-features", dependency.uses_default_features.into());
    table.insert("features", Array::from_iter(&dependency.features).into());
    table
}
