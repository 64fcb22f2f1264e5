//! Has cargo build the images.

use crate::board::Board;
use crate::elf::Image;
use crate::project::{self, PackageArgs, Project};
use crate::tools;
use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Message, Target};
use std::io::BufReader;
use std::process::{Command, Stdio};

/// What to build, and for which boards.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct BuildArgs {
    /// The board to use, or `all`. May be repeated [default: each target's own board, if its
    /// tools are installed]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(crate) board: Vec<String>,
    #[command(flatten)]
    pub(crate) packages: PackageArgs,
    /// The Rust target, for a board that takes several
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Only this bench target. May be repeated
    #[arg(long, value_name = "NAME")]
    bench: Vec<String>,
    /// Features to turn on. May be repeated
    #[arg(short = 'F', long, value_name = "FEATURES")]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    all_features: bool,
    /// Turn off the default features. Without this, only those that need `std` are turned off
    #[arg(long)]
    no_default_features: bool,
    /// The profile to build with
    #[arg(long, value_name = "NAME", default_value = "bench")]
    profile: String,
    /// Override a setting, such as profile.bench.opt-level="s". May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    config: Vec<String>,
    /// Leave Cargo.lock as it is
    #[arg(long)]
    locked: bool,
    /// Use no network
    #[arg(long)]
    offline: bool,
    /// Hide cargo's progress
    #[arg(short, long)]
    quiet: bool,
}

/// A board whose tools are there, and the target to build for it.
pub(crate) struct Destination {
    pub(crate) board: Board,
    pub(crate) target: String,
}

impl BuildArgs {
    /// Whether every bench target of a package is built.
    pub(crate) fn all_files(&self) -> bool {
        self.bench.is_empty()
    }

    /// The boards that `--board` names, each once.
    pub(crate) fn named_boards(&self) -> Result<Vec<Board>> {
        let mut boards = Vec::<Board>::new();
        for name in self.board.iter().filter(|name| !name.trim().is_empty()) {
            let named = match name.trim().eq_ignore_ascii_case("all") {
                true => Board::all()?,
                false => vec![Board::named(name)?],
            };
            for board in named {
                if boards.iter().all(|earlier| earlier.name != board.name) {
                    boards.push(board);
                }
            }
        }
        Ok(boards)
    }

    /// The boards asked for. A missing tool is an error, unless no board was named.
    pub(crate) fn destinations(&self) -> Result<Vec<Destination>> {
        let boards = self.named_boards()?;
        if boards.is_empty() {
            return self.default_destinations();
        }
        boards
            .into_iter()
            .map(|board| self.destination(board))
            .collect()
    }

    fn default_destinations(&self) -> Result<Vec<Destination>> {
        let mut boards = Board::all()?;
        boards.retain(|board| board.feature.is_none());
        if let Some(target) = &self.target {
            let is_host = *target == tools::host_target()?;
            let takes =
                |board: &Board| board.targets.contains(target) || (is_host && board.qemu.is_none());
            let board = boards.into_iter().find(takes);
            let board = board.with_context(|| format!("no board takes the target {target}"))?;
            return Ok(vec![self.destination(board)?]);
        }
        let mut ready = Vec::new();
        for board in boards.into_iter().filter(|board| board.qemu.is_some()) {
            let name = board.name.clone();
            match self.destination(board) {
                Ok(destination) => ready.push(destination),
                Err(error) => eprintln!("note: leaving out {name}: {error:#}"),
            }
        }
        ensure!(
            !ready.is_empty(),
            "no board is ready: install the tools of one, or use --board host"
        );
        Ok(ready)
    }

    /// The one board asked for, which need not have its emulator installed.
    pub(crate) fn real_destination(&self) -> Result<Destination> {
        let real = Board::all()?.into_iter().filter(|it| it.image.is_some());
        let real = Vec::from_iter(real.map(|board| board.name)).join(", ");
        let [name] = self.board.as_slice() else {
            bail!("name one board with --board: {real}");
        };
        let board = Board::named(name)?;
        ensure!(
            board.image.is_some(),
            "{} has no file to boot a real machine from. These have: {real}",
            board.name
        );
        self.buildable(board)
    }

    fn destination(&self, board: Board) -> Result<Destination> {
        let destination = self.buildable(board)?;
        let qemu = destination.board.qemu.as_ref();
        qemu.map(tools::qemu_version).transpose()?;
        Ok(destination)
    }

    pub(crate) fn buildable(&self, board: Board) -> Result<Destination> {
        let target = match (&self.target, board.targets.first()) {
            (_, None) => tools::host_target()?,
            (None, Some(default)) => default.clone(),
            (Some(asked), _) if board.targets.contains(asked) => asked.clone(),
            (Some(asked), _) => {
                bail!(
                    "{} takes {}, not {asked}",
                    board.name,
                    board.targets.join(" or ")
                )
            }
        };
        tools::require_target(&target)?;
        Ok(Destination { board, target })
    }

    /// Builds a project's benchmarks for one board.
    pub(crate) fn build(&self, project: &Project, destination: &Destination) -> Result<Vec<Image>> {
        let offered = || Vec::from_iter(project.benches.iter().map(|bench| bench.name.as_str()));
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
        let mut cargo = tools::cargo();
        // Cargo looks for its configuration from the working directory up.
        cargo.current_dir(project.dir());
        cargo.env("CARGO_TARGET_DIR", &project.target_dir);
        cargo.args(["rustc", "--message-format=json-render-diagnostics"]);
        cargo.args([
            "--package",
            &project.package.id.repr,
            "--bench",
            &bench.name,
        ]);
        cargo.args(["--target", &to.target, "--profile", &self.profile]);
        // Debug info gives failures their source lines, and changes no instruction.
        let settings = ["debug=2", "strip=false", "split-debuginfo='off'"];
        let settings = settings.map(|setting| format!("profile.{}.{setting}", self.profile));
        for setting in settings.iter().chain(&self.config) {
            cargo.args(["--config", setting]);
        }

        let own_choice = self.no_default_features || self.all_features;
        let defaults = project::defaults_without_std(&project.package).filter(|_| !own_choice);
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
        cargo.args(
            flags
                .into_iter()
                .filter_map(|(flag, on)| on.then_some(flag)),
        );
        let board = to
            .board
            .feature
            .iter()
            .map(|feature| format!("barebench-boards/{feature}"));
        let features = (defaults.into_iter().flatten().map(String::from))
            .chain(self.features.iter().cloned())
            .chain(bench.required_features.iter().cloned())
            .chain(board);
        cargo.args(features.map(|feature| format!("--features={feature}")));

        if to.board.qemu.is_some() {
            let mut linker = std::ffi::OsString::from("-Clinker=");
            linker.push(std::env::current_exe().context("cannot find this program's own path")?);
            cargo.arg("--").arg(linker).arg("-Clinker-flavor=ld.lld");
        }
        Ok(cargo)
    }

    pub(crate) fn build_one(
        &self,
        project: &Project,
        bench: &Target,
        to: &Destination,
    ) -> Result<Image> {
        let mut command = self.command(project, bench, to)?;
        let mut cargo = command
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run cargo")?;
        let mut executable = None;
        for message in
            Message::parse_stream(BufReader::new(cargo.stdout.take().context("no pipe")?))
        {
            if let Message::CompilerArtifact(artifact) = message?
                && artifact.target.is_bench()
            {
                executable = artifact.executable;
            }
        }
        let built = cargo.wait()?.success();
        let path = executable.filter(|_| built).with_context(|| {
            format!(
                "cannot build {} for {}. If a crate \"can't find `std`\" and only tests need it, \
                 `cargo barebench init` sets it apart",
                bench.name, to.board.name
            )
        })?;
        let image = Image::load(path.as_std_path())?;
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
