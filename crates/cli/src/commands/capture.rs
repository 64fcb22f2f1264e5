//! `capture`: the reports of `run`, from what a real board sends.

use crate::analysis::sizes;
use crate::cargo::project::PackageArgs;
use crate::output::{self, OutputArgs, results};
use crate::saved::Origin;
use crate::{collect, runner};
use anyhow::{Result, ensure};
use barebench_board::Frequency;
use barebench_report::results::Run;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(clap::Args)]
pub(crate) struct CaptureCommand {
    /// A serial port, a file, or - for stdin
    #[arg(default_value = "-")]
    source: PathBuf,
    /// The board whose image is running [default: that of the latest `image`]
    #[arg(long, value_name = "NAME")]
    board: Option<String>,
    /// Firmware of your own that reports through `Frames` or `Lines`. --board then names it in reports
    #[arg(long, value_name = "PATH")]
    elf: Option<PathBuf>,
    /// Also keep the bytes as they arrive, in this new file
    #[arg(long, value_name = "PATH")]
    save: Option<PathBuf>,
    /// The serial port's speed
    #[arg(long, default_value_t = runner::DEFAULT_BAUD, value_parser = clap::value_parser!(u32).range(1..))]
    baud: u32,
    /// The core's clock, such as 64MHz, which adds the event `time` [default: the board's]
    #[arg(long, value_name = "RATE")]
    clock: Option<Frequency>,
    /// Give up after this long with no record
    #[arg(long, value_name = "SECS", default_value = "300", value_parser = runner::seconds)]
    timeout: Duration,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    packages: PackageArgs,
}

impl CaptureCommand {
    pub(crate) fn run(self) -> Result<bool> {
        let mut origin = Origin::find(&self.packages, self.elf.as_deref(), self.board.as_deref())?;
        let output = match &origin.project {
            Some(project) => self.output.prepare_for(project)?,
            None => self
                .output
                .prepare(Path::new("."), &origin.image.path.with_file_name(""))?,
        };
        let capture = runner::Capture {
            source: self.source,
            baud: self.baud,
            save: self.save,
            build: origin.kept.build,
        };
        let boot = collect::captured(&origin, capture, self.timeout)?;
        let reported = boot.clock.map(|hertz| Frequency(hertz.into()));
        origin.image.board.clock = self.clock.or(reported).or(origin.image.board.clock);
        let Origin {
            project,
            kept,
            image,
        } = &origin;
        if boot.stopped {
            eprintln!("note: a board stops at a failure, so no later benchmark has run");
        }
        // A benchmark that is missing through a filter or an unfinished boot must keep its place in a
        // baseline.
        let boots = vec![boot];
        let filtered = kept.filtered || !results::are_complete(&boots);
        let mut setup = results::setup(image, kept.cold);
        results::note_emulator(&mut setup, &boots);
        results::note_cpu(&mut setup, &boots);
        let figures = sizes::figures(image, kept.asked.sizes(), &boots, &HashMap::new())?;
        let benchmarks = results::benchmarks(image, boots, &kept.asked, figures);
        ensure!(
            !benchmarks.is_empty(),
            "the board ran no benchmark: no name matches the image's filters"
        );
        let run = Run {
            setup,
            benchmarks,
            filtered,
            all_files: project
                .as_ref()
                .is_none_or(|project| project.benches.len() == 1),
        };
        output::finish(vec![(output, vec![run])])
    }
}
