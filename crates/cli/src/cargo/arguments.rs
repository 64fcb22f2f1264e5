//! The options of every command that builds.

use super::project::{PackageArgs, Project};
use barebench_report::Summary;
use std::cell::OnceCell;

/// What to build, and for which boards.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct BuildArgs {
    /// A board's name, the path of its file, or `all` for the emulated ones and the host. May be repeated
    /// [default: the board of the crate's build.target, or else each target's own board, if its tools are installed]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(crate) board: Vec<String>,
    /// A Cortex-M chip behind a debug probe, by the name that probe-rs has for it
    #[arg(long, value_name = "NAME")]
    pub(super) chip: Option<String>,
    /// This machine's own core and its PMU, in a virtual machine
    #[arg(long)]
    pub(super) kvm: bool,
    #[command(flatten)]
    pub(crate) packages: PackageArgs,
    /// The Rust target, for a board that takes several
    #[arg(long, value_name = "TRIPLE")]
    pub(super) target: Option<String>,
    /// Only this bench target. May be repeated
    #[arg(long, value_name = "NAME")]
    pub(super) bench: Vec<String>,
    /// Features to turn on. May be repeated
    #[arg(short = 'F', long, value_name = "FEATURES")]
    pub(super) features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    pub(super) all_features: bool,
    /// Turn off the default features. Without this, those that build for bare metal stay on
    #[arg(long)]
    pub(super) no_default_features: bool,
    /// The profile to build with
    #[arg(long, value_name = "NAME", default_value = "bench")]
    pub(super) profile: String,
    /// Override a setting, such as profile.bench.opt-level="s". May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub(super) config: Vec<String>,
    /// Leave Cargo.lock as it is
    #[arg(long)]
    pub(super) locked: bool,
    /// Use no network
    #[arg(long)]
    pub(super) offline: bool,
    /// Hide cargo's progress
    #[arg(short, long)]
    pub(super) quiet: bool,
    /// The images run the loops of `verify`, and not their benchmarks.
    #[arg(skip)]
    pub(crate) verifies: bool,
    /// The images route the PMU's interrupt, for `--sample`.
    #[arg(skip)]
    pub(crate) can_sample: bool,
    #[arg(skip)]
    pub(crate) tweaks: Tweaks,
    #[arg(skip)]
    pub(super) configured_targets: OnceCell<Vec<String>>,
}

/// What `compare` changes that cargo has no flag for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tweaks {
    pub(crate) rustflags: Vec<String>,
    /// The name of a rustup toolchain.
    pub(crate) toolchain: Option<String>,
}

impl BuildArgs {
    /// The board of an image that is built already. Refuses the options that would build one.
    pub(crate) fn board_of_image(&self) -> anyhow::Result<&str> {
        let is_building = self.chip.is_some()
            || self.kvm
            || self.target.is_some()
            || self.all_features
            || self.no_default_features
            || self.profile != "bench"
            || [&self.bench, &self.features, &self.config]
                .iter()
                .any(|list| !list.is_empty());
        anyhow::ensure!(
            !is_building,
            "--elf takes an image as it is, on an emulated board: leave out --chip, --kvm and the options for cargo"
        );
        match &self.board[..] {
            [only] => Ok(only),
            _ => anyhow::bail!("an image is for one board: name it with --board"),
        }
    }

    pub(crate) fn at_opt_level(&self, level: char) -> Self {
        let quote = if level.is_ascii_digit() { "" } else { "'" };
        let mut build = self.clone();
        build.config.push(format!(
            "profile.{}.opt-level={quote}{level}{quote}",
            self.profile
        ));
        build
    }

    pub(crate) fn with_features(&self, features: &str) -> Self {
        let mut build = self.clone();
        build
            .features
            .extend(Some(features.to_owned()).filter(|list| !list.trim().is_empty()));
        build
    }

    /// These arguments without `--target`, for a board that need not take that target.
    pub(crate) fn for_any_target(&self) -> Self {
        Self {
            target: None,
            ..self.clone()
        }
    }

    /// These arguments, for the board, the target and the bench targets of an earlier run. None if `--board`
    /// names other boards only.
    pub(crate) fn repeating(
        &self,
        project: &Project,
        run: &Summary,
    ) -> anyhow::Result<Option<Self>> {
        let mut build = self.clone();
        if self.board.is_empty() {
            build.board = vec![run.board().to_owned()];
        } else if !self
            .boards()?
            .0
            .iter()
            .any(|named| named.board.name == run.board())
        {
            return Ok(None);
        }
        if build.board.len() == 1 {
            build.target = Some(run.setup().target.clone());
        }
        let names = project.benches.iter().map(|bench| bench.name.clone());
        build.bench = names
            .filter(|name| run.has_file(name) && (self.all_files() || self.bench.contains(name)))
            .collect();
        Ok(Some(build).filter(|build| !build.bench.is_empty()))
    }

    /// Whether every bench target of a package is built.
    pub(crate) fn all_files(&self) -> bool {
        self.bench.is_empty()
    }
}
