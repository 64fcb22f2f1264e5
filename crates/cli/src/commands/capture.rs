//! `capture`: the reports of `run`, from what a real board sends.

use super::image::only_project;
use crate::capture::{self, OtherBuild, Source};
use crate::elf::Image;
use crate::kept::Kept;
use crate::output::OutputArgs;
use crate::project::{self, PackageArgs, Project};
use crate::{machine, results};
use anyhow::{Context, Result, anyhow, bail, ensure};
use barebench_report::results::Run;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(super) const BAUD: u32 = 115_200;

#[derive(clap::Args)]
pub(crate) struct Capture {
    /// A serial port, a file, or - for stdin
    #[arg(default_value = "-")]
    source: PathBuf,
    /// The board whose image is running [default: that of the latest `image`]
    #[arg(long, value_name = "NAME")]
    board: Option<String>,
    /// Firmware of your own that reports through `Frames`. --board then names it in reports
    #[arg(long, value_name = "PATH")]
    elf: Option<PathBuf>,
    /// Also keep the bytes as they arrive, in this new file
    #[arg(long, value_name = "PATH")]
    save: Option<PathBuf>,
    /// The serial port's speed
    #[arg(long, default_value_t = BAUD, value_parser = clap::value_parser!(u32).range(1..))]
    baud: u32,
    /// Give up after this long with no record
    #[arg(long, value_name = "SECS", default_value = "300", value_parser = machine::seconds)]
    timeout: Duration,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    packages: PackageArgs,
}

impl Capture {
    pub(crate) fn run(self) -> Result<bool> {
        let board = self.board.as_deref().map(str::trim);
        let (project, kept, image) = origin(&self.packages, self.elf.as_deref(), board)?;
        let output = self.output.prepare(project.dir(), &project.target_dir)?;
        let mut source = Source::open(&self.source, self.baud)?;
        if let Some(path) = &self.save {
            source.copy_to(path)?;
        }
        let boot = capture::follow(&source, &image, kept.build, self.timeout)
            .map_err(|error| explain(error, &kept, &project))?;

        let mut setup = results::setup(&image, kept.cold);
        // If the record that tells was lost, an emulator's counts must still not pass for real.
        if boot.hello.is_none_or(|hello| hello.emulated) {
            setup.emulator = Some("an unknown emulator".to_owned());
        }
        // A benchmark that is missing for these reasons must keep its place in a baseline.
        let filtered = kept.filtered || !boot.done || !boot.trouble.is_empty();
        if boot.stopped {
            eprintln!("note: a board stops at a failure, so no later benchmark has run");
        }
        let benchmarks = results::benchmarks(&image, vec![boot], &kept.asked);
        ensure!(
            !benchmarks.is_empty(),
            "the board ran no benchmark: no name matches the image's filters"
        );
        let all_files = project.benches.len() == 1;
        output.finish(vec![Run {
            setup,
            benchmarks,
            filtered,
            all_files,
        }])
    }
}

/// The image whose records a board sends: the user's own firmware, or one that `image` made.
pub(super) fn origin(
    packages: &PackageArgs,
    elf: Option<&Path>,
    board: Option<&str>,
) -> Result<(Project, Kept, Image)> {
    match elf {
        Some(elf) => firmware(packages, elf, board),
        None => kept_image(packages, board),
    }
}

fn kept_image(packages: &PackageArgs, board: Option<&str>) -> Result<(Project, Kept, Image)> {
    let project = only_project(packages.with_benchmarks()?)?;
    let board = board
        .map(crate::board::Board::named)
        .transpose()?
        .map(|it| it.name);
    let mut images = Kept::all(&project).into_iter();
    let kept = images.find(|kept| board.as_ref().is_none_or(|board| *board == kept.board));
    let kept = kept.with_context(|| {
            let board = board.as_deref().unwrap_or("NAME");
            format!("there is no image to read the records of: make one with `cargo barebench image --board {board}`")
        })?;
    let image = kept.image(&project)?;
    Ok((project, kept, image))
}

fn firmware(
    packages: &PackageArgs,
    elf: &Path,
    board: Option<&str>,
) -> Result<(Project, Kept, Image)> {
    let metadata = packages.metadata()?;
    let chosen = packages.chosen(&metadata)?;
    let [package] = chosen.as_slice() else {
        bail!("choose one of {} with --package", project::names(&chosen));
    };
    let project = Project {
        package: (*package).clone(),
        benches: Vec::new(),
        target_dir: metadata.target_directory.clone().into(),
    };
    let image = Image::firmware(elf, board.unwrap_or("firmware"))?;
    Ok((project, Kept::default(), image))
}

/// Adds the remedy to the refusal of another build.
pub(super) fn explain(error: anyhow::Error, kept: &Kept, project: &Project) -> anyhow::Error {
    let Some(&OtherBuild(build)) = error.downcast_ref() else {
        return error;
    };
    match Kept::all(project).iter().find(|other| other.build == build) {
        Some(Kept { board, .. }) => anyhow!("{error}, the image for {board}: use --board {board}"),
        None if kept.build == 0 => anyhow!("{error}, which `image` made: leave out --elf"),
        None => anyhow!(
            "{error}, and the latest image for {} is build {:016x}: boot that one",
            kept.board,
            kept.build
        ),
    }
}
