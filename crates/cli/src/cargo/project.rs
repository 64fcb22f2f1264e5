//! The user's packages, as cargo sees them.

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Edition, Metadata, MetadataCommand, Package, Target};
use std::cell::OnceCell;
use std::path::{Component, Path, PathBuf};

/// Cargo's flags that choose packages.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Passed on to cargo")]
pub(crate) struct PackageArgs {
    /// The package to use. May be repeated
    #[arg(short, long, value_name = "NAME")]
    package: Vec<String>,
    /// Use every package of the workspace that has benchmarks
    #[arg(long, conflicts_with = "package")]
    workspace: bool,
    /// The path of Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    #[arg(skip)]
    metadata: OnceCell<Metadata>,
}

impl PackageArgs {
    pub(crate) fn at(manifest: &Path) -> Self {
        Self {
            manifest_path: Some(manifest.to_owned()),
            ..Self::default()
        }
    }

    pub(crate) fn named(self, package: &str) -> Self {
        Self {
            package: vec![package.to_owned()],
            ..self
        }
    }

    /// The whole workspace, unless packages were named.
    pub(crate) fn widened(&self) -> Self {
        Self {
            workspace: self.package.is_empty(),
            ..self.clone()
        }
    }

    /// The workspace, without its dependencies. Cargo is asked once.
    fn metadata(&self) -> Result<&Metadata> {
        if let Some(known) = self.metadata.get() {
            return Ok(known);
        }
        let mut command = MetadataCommand::new();
        if let Some(path) = &self.manifest_path {
            command.manifest_path(path);
        }
        let metadata = read_metadata(command.no_deps())?;
        Ok(self.metadata.get_or_init(|| metadata))
    }

    /// The packages that cargo would use with these flags.
    pub(crate) fn chosen<'m>(&self, metadata: &'m Metadata) -> Result<Vec<&'m Package>> {
        let members = metadata.workspace_packages();
        if self.workspace {
            return Ok(members);
        }
        if self.package.is_empty() {
            return Ok(metadata.workspace_default_packages());
        }
        let find = |name: &String| {
            let found = members.iter().find(|member| member.name == *name);
            found.copied().with_context(|| {
                format!(
                    "there is no package {name:?} here. There are: {}",
                    names(&members)
                )
            })
        };
        self.package.iter().map(find).collect()
    }

    /// The chosen packages that have benchmarks.
    pub(crate) fn with_benchmarks(&self) -> Result<Vec<Project>> {
        let metadata = self.metadata()?;
        let chosen = self.chosen(metadata)?;
        let projects = chosen.iter().map(|package| Project {
            benches: bare_benches(package).cloned().collect(),
            ..Project::new(package, metadata)
        });
        let projects: Vec<_> = projects
            .filter(|project| !project.benches.is_empty())
            .collect();
        ensure!(
            !projects.is_empty(),
            "no bench target of {} uses barebench_boards. Set one up with `cargo barebench init`",
            names(&chosen)
        );
        Ok(projects)
    }

    /// The one chosen package that has benchmarks.
    pub(crate) fn only_with_benchmarks(&self) -> Result<Project> {
        only(self.with_benchmarks()?)
    }

    /// The one chosen package, whatever its targets.
    pub(crate) fn only(&self) -> Result<Project> {
        let metadata = self.metadata()?;
        let projects = self
            .chosen(metadata)?
            .into_iter()
            .map(|package| Project::new(package, metadata));
        only(projects.collect())
    }

    /// Whether cargo would find a `Cargo.toml`.
    pub(crate) fn has_manifest(&self) -> bool {
        let here = std::env::current_dir().unwrap_or_default();
        self.manifest_path.is_some()
            || here
                .ancestors()
                .any(|folder| folder.join("Cargo.toml").exists())
    }

    /// The folders of the chosen packages, then that of their workspace. With no package, the current
    /// folder.
    pub(crate) fn folders(&self) -> Result<Vec<PathBuf>> {
        if !self.has_manifest() {
            return Ok(vec![PathBuf::from(".")]);
        }
        let metadata = self.metadata()?;
        let mut folders: Vec<_> = self
            .chosen(metadata)?
            .into_iter()
            .map(package_dir)
            .collect();
        if !folders.contains(&metadata.workspace_root.as_std_path()) {
            folders.push(metadata.workspace_root.as_ref());
        }
        Ok(folders.into_iter().map(Path::to_owned).collect())
    }
}

fn only(mut projects: Vec<Project>) -> Result<Project> {
    let names = names(
        &projects
            .iter()
            .map(|project| &project.package)
            .collect::<Vec<_>>(),
    );
    let only = projects.pop().filter(|_| projects.is_empty());
    only.with_context(|| format!("choose one of {names} with --package"))
}

pub(crate) fn read_metadata(command: &MetadataCommand) -> Result<Metadata> {
    match command.exec() {
        Err(cargo_metadata::Error::CargoMetadata { stderr }) => {
            bail!("{}", stderr.trim().trim_start_matches("error: "))
        }
        metadata => metadata.context("cannot ask cargo about the package"),
    }
}

pub(crate) fn names(packages: &[&Package]) -> String {
    packages
        .iter()
        .map(|package| package.name.as_str())
        .collect::<Vec<_>>()
        .join(", ")
}

/// A package with benchmarks.
pub(crate) struct Project {
    pub(crate) package: Package,
    pub(crate) benches: Vec<Target>,
    pub(crate) target_dir: PathBuf,
    pub(crate) workspace_root: PathBuf,
    /// The edition of the package at the workspace's root, if there is one.
    pub(crate) root_edition: Option<Edition>,
}

impl Project {
    /// A project with no bench target yet.
    pub(crate) fn new(package: &Package, workspace: &Metadata) -> Self {
        Self {
            package: package.clone(),
            benches: Vec::new(),
            target_dir: workspace.target_directory.clone().into(),
            workspace_root: workspace.workspace_root.clone().into(),
            root_edition: workspace.root_package().map(|root| root.edition),
        }
    }

    /// The folder in which this command builds. It is apart from cargo's usual one, since cargo cannot
    /// tell a crate that the wrapper compiled from one that it did not.
    pub(crate) fn build_dir(&self) -> PathBuf {
        self.target_dir.join("barebench").join("build")
    }

    pub(crate) fn dir(&self) -> &Path {
        package_dir(&self.package)
    }

    pub(crate) fn latest_results(&self) -> PathBuf {
        latest_path(self.dir(), &self.target_dir)
    }
}

/// Where the latest results of a package wait for `report`. A workspace shares its target folder.
pub(crate) fn latest_path(package_dir: &Path, target_dir: &Path) -> PathBuf {
    let workspace = target_dir.parent().unwrap_or(target_dir);
    let inside = package_dir.strip_prefix(workspace).unwrap_or(package_dir);
    let mut path = target_dir.join("barebench").join("latest");
    path.extend(
        inside
            .components()
            .filter(|part| matches!(part, Component::Normal(_))),
    );
    path.join("results.json")
}

pub(crate) fn package_dir(package: &Package) -> &Path {
    let manifest = package.manifest_path.as_std_path();
    manifest.parent().unwrap_or(manifest)
}

/// The package's library, if it has one that a benchmark can link.
pub(crate) fn library(package: &Package) -> Option<&Target> {
    package
        .targets
        .iter()
        .find(|target| target.is_lib() || target.is_rlib())
}

/// Whether the root file of a target contains `text`.
pub(crate) fn mentions(target: &Target, text: &str) -> bool {
    std::fs::read(&target.src_path)
        .is_ok_and(|source| String::from_utf8_lossy(&source).contains(text))
}

/// The bench targets that are ours, as against criterion's and libtest's.
pub(crate) fn bare_benches(package: &Package) -> impl Iterator<Item = &Target> {
    let benches = package.targets.iter().filter(|target| target.is_bench());
    benches.filter(|target| mentions(target, "barebench_boards"))
}

fn is_std_feature(name: &str) -> bool {
    matches!(name, "std" | "use_std" | "use-std")
}

/// The key under `[package.metadata.barebench]` that lists the features for bare metal.
pub(crate) const FEATURES_KEY: &str = "features";

/// What takes the place of the default features on bare metal; none if they serve as they are.
pub(crate) fn bare_features(package: &Package) -> Result<Option<Vec<&str>>> {
    let Some(listed) = package
        .metadata
        .get("barebench")
        .and_then(|table| table.get(FEATURES_KEY))
    else {
        return Ok(defaults_without_std(package));
    };
    let names = listed
        .as_array()
        .and_then(|all| all.iter().map(|name| name.as_str()).collect());
    let remedy = || format!("package.metadata.barebench.{FEATURES_KEY} must be a list of features");
    names.map(Some).with_context(remedy)
}

/// The default features without those that bring in `std`; none if no default feature does.
pub(crate) fn defaults_without_std(package: &Package) -> Option<Vec<&str>> {
    fn needs_std(package: &Package, feature: &str, depth: usize) -> bool {
        let mut implied = package.features.get(feature).into_iter().flatten();
        feature.rsplit('/').next().is_some_and(is_std_feature)
            // Features may form a cycle.
            || (depth < 16 && implied.any(|feature| needs_std(package, feature, depth + 1)))
    }
    let defaults = package.features.get("default")?.iter().map(String::as_str);
    let (dropped, mut kept): (Vec<_>, Vec<_>) =
        defaults.partition(|feature| needs_std(package, feature, 0));
    // `--features` takes neither `dep:name` nor `name?/feature`.
    kept.retain(|feature| !feature.starts_with("dep:") && !feature.contains("?/"));
    (!dropped.is_empty()).then_some(kept)
}
