//! Has cargo build the images.

use super::flags::Flags;
use super::project::{self, Project};
use super::{BuildArgs, Destination, hints, linker, outcome, tools, unused, vectors, wrapper};
use crate::image::Image;
use anyhow::{Context, Result, bail, ensure};
use barebench_board::{Architecture, FILE_VARIABLE};
use cargo_metadata::Target;
use std::process::Command;

/// The feature of `barebench-boards` that keeps the builds for a user's board apart.
const USERS_BOARD: &str = "described";

/// With less flash than this, the [`HARNESS`] crates are built for size, to leave room for the user's
/// code.
const SMALL_FLASH: u64 = 512 << 10;
const HARNESS: [&str; 3] = ["barebench", "barebench-runtime", "barebench-wire"];

impl BuildArgs {
    /// Any one image of the user's for this board. Every image has the same drivers and self-test.
    pub(crate) fn any_image(&self, destination: &Destination) -> Result<Image> {
        let packages = &self.packages;
        let projects = packages
            .with_benchmarks()
            .or_else(|error| packages.widened().with_benchmarks().or(Err(error)));
        let projects = projects.context("only an image with a benchmark can be booted")?;
        let project = projects.first().context("there is no package")?;
        if !self.all_files() {
            let mut images = self.build(project, destination)?;
            return images.pop().context("there is no bench target");
        }
        let benches = project.benches.iter();
        let plainest = benches.min_by_key(|bench| bench.required_features.len());
        let plainest = plainest.context("there is no bench target")?;
        self.build_one(project, plainest, destination)
    }

    /// Builds a project's benchmarks for one board.
    pub(crate) fn build(&self, project: &Project, destination: &Destination) -> Result<Vec<Image>> {
        let offered = || {
            project
                .benches
                .iter()
                .map(|bench| bench.name.as_str())
                .collect::<Vec<_>>()
        };
        if let Some(unknown) = self
            .bench
            .iter()
            .find(|name| !offered().contains(&name.as_str()))
        {
            bail!(
                "there is no barebench target {unknown:?}. There are: {}",
                offered().join(", ")
            );
        }
        let asked = |bench: &&Target| self.all_files() || self.bench.contains(&bench.name);
        let benches = project.benches.iter().filter(asked);
        benches
            .map(|bench| self.build_one(project, bench, destination))
            .collect()
    }

    fn command(&self, project: &Project, bench: &Target, to: &Destination) -> Result<Command> {
        let mut cargo = match &self.tweaks.toolchain {
            Some(toolchain) => tools::cargo_of(toolchain)?,
            None => tools::cargo(),
        };
        self.add_rustflags(&mut cargo, project, to)?;
        // Cargo looks for its configuration from the working directory up.
        cargo.current_dir(project.dir());
        cargo
            .arg("rustc")
            .arg("--target-dir")
            .arg(project.build_dir());
        cargo.env("CARGO_BUILD_BUILD_DIR", project.build_dir());
        wrapper::install(&mut cargo, project.dir())?;
        cargo.args([
            "--package",
            &project.package.id.repr,
            "--bench",
            &bench.name,
        ]);
        cargo.args(["--target", &to.target, "--profile", &self.profile]);
        // Debug info gives failures their source lines, and changes no instruction.
        // Build scripts and macros would inherit it, and take a fifth longer to compile.
        let settings = [
            "debug=2",
            "strip=false",
            "split-debuginfo='off'",
            "build-override.debug=false",
        ];
        let settings = settings.map(|setting| format!("profile.{}.{setting}", self.profile));
        let is_small = to
            .board
            .memory
            .flash
            .is_some_and(|flash| flash.size.0 < SMALL_FLASH);
        let harness = HARNESS.iter().filter(|_| is_small);
        let harness =
            harness.map(|name| format!("profile.{}.package.{name}.opt-level='s'", self.profile));
        for setting in settings
            .into_iter()
            .chain(harness)
            .chain(self.config.clone())
        {
            cargo.args(["--config", &setting]);
        }

        let own_choice = self.no_default_features || self.all_features;
        let defaults = project::bare_features(&project.package)?.filter(|_| !own_choice);
        let flags = [
            (
                "--no-default-features",
                self.no_default_features || defaults.is_some(),
            ),
            ("--all-features", self.all_features),
            ("--locked", self.locked),
            ("--offline", self.offline),
            ("--quiet", self.quiet),
        ];
        let mut flags: Vec<_> = flags
            .into_iter()
            .filter(|(_, is_on)| *is_on)
            .map(|(flag, _)| flag.to_owned())
            .collect();
        let board = match &to.selector {
            Some(selector) => {
                cargo.env(FILE_VARIABLE, selector);
                Some(USERS_BOARD)
            }
            None => {
                cargo.env_remove(FILE_VARIABLE);
                to.board.feature.as_deref()
            }
        };
        let board = board
            .into_iter()
            .chain(to.board.supervisor.then_some("supervisor"))
            .chain(to.board.probe.as_ref().map(|_| "probe"))
            .chain(self.verifies.then_some("verify"))
            .chain(self.can_sample.then_some("sampling"));
        let board = board.map(|feature| format!("barebench-boards/{feature}"));
        let features = defaults
            .into_iter()
            .flatten()
            .map(String::from)
            .chain(self.features.iter().cloned())
            .chain(bench.required_features.iter().cloned())
            .chain(board);
        flags.extend(features.map(|feature| format!("--features={feature}")));
        cargo.env(
            unused::VARIABLE,
            unused::packages(project, &to.target, &flags)?,
        );
        cargo.args(flags);

        Ok(cargo)
    }

    /// Adds the board's and the variant's compiler flags. Cargo takes flags from one place only, so the
    /// user's own are looked up and put first.
    fn add_rustflags(
        &self,
        cargo: &mut Command,
        project: &Project,
        to: &Destination,
    ) -> Result<()> {
        let more = [&to.board.rustflags.0[..], &self.tweaks.rustflags].concat();
        if more.is_empty() {
            return Ok(());
        }
        ensure!(
            !self
                .config
                .iter()
                .any(|setting| setting.contains("rustflags")),
            "--config cannot set rustflags beside those of a board or a variant: use the variable RUSTFLAGS"
        );
        let config = cargo_config2::Config::load_with_cwd(project.dir())?;
        let own = config
            .rustflags(to.target.as_str())?
            .unwrap_or_default()
            .flags;
        cargo.env("CARGO_ENCODED_RUSTFLAGS", [own, more].concat().join("\x1f"));
        Ok(())
    }

    fn build_one(&self, project: &Project, bench: &Target, to: &Destination) -> Result<Image> {
        let mut cargo = self.command(project, bench, to)?;
        let built = outcome::of(&mut cargo, &linker_arguments(to), outcome::Shown::All)?;
        let artifact = built
            .artifacts
            .iter()
            .find(|artifact| artifact.target.is_bench() && built.succeeded);
        let Some((artifact, path)) =
            artifact.and_then(|artifact| Some((artifact, artifact.executable.as_ref()?)))
        else {
            let hint =
                hints::after(&built, project, &to.target).map(|hint| format!("\nhint: {hint}"));
            bail!(
                "cannot build {} for {}{}",
                bench.name,
                to.board.name,
                hint.unwrap_or_default()
            );
        };
        let skipped = built
            .artifacts
            .iter()
            .filter(|artifact| unused::was_skipped(artifact))
            .count();
        if skipped > 0 && !self.quiet {
            eprintln!(
                "note: no benchmark uses {skipped} of the crates that cargo lists above, so those were not compiled"
            );
        }
        let mut image = Image::load(path.as_std_path())?;
        image.flags = Some(Flags::of_build(artifact, &built.artifacts).to_string());
        ensure!(
            image.board.name == to.board.name,
            "{} was built for {}, not {}: take that board's feature off barebench-boards in Cargo.toml",
            bench.name,
            image.board.name,
            to.board.name
        );
        Ok(image)
    }
}

/// What the compiler passes on to this command, when that stands in for the linker.
fn linker_arguments(to: &Destination) -> Vec<String> {
    let alignment = match to.board.architecture() {
        None => return Vec::new(),
        // A microcontroller has little memory, and fetches nothing wider than 8 bytes.
        Some(Architecture::CortexM | Architecture::Riscv32) => 8,
        Some(_) => 64,
    };
    let mut arguments = vec![format!("{}{alignment}", linker::ALIGN)];
    arguments.extend(vectors::are_on(&to.board).then(|| linker::VECTORS.to_owned()));
    arguments.extend(to.is_emulated.then(|| linker::EMULATED.to_owned()));
    arguments
        .iter()
        .map(|argument| format!("-Clink-arg={argument}"))
        .collect()
}
