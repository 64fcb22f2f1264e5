//! `image`: the file for an SD card or a USB stick.

use super::measuring::MeasureArgs;
use crate::cargo::BuildArgs;
use crate::cargo::project::Project;
use crate::image::{self, Image, boot_file};
use crate::saved::SavedImage;
use anyhow::{Context, Result, anyhow, bail, ensure};
use barebench_wire::Options;
use std::fs;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(mut_arg("board", |board| board.help("The board to make the file for")))]
pub(crate) struct MakeImage {
    #[command(flatten)]
    measure: MeasureArgs,
    /// Also note where each body stands about every PERIOD cycles, for `profile --capture`
    #[arg(long, value_name = "PERIOD", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// Print a plain table on the serial port, in place of records for `capture`
    #[arg(long)]
    plain: bool,
    /// The file to write, or the folder to write it in [default: under target/barebench]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    build: BuildArgs,
}

impl MakeImage {
    pub(crate) fn run(mut self) -> Result<bool> {
        self.build.can_sample = self.sample.is_some();
        let destination = self.build.real_destination()?;
        let board = &destination.board;
        let boot_file = board
            .image
            .as_ref()
            .context("the board is not a real one")?;
        let project = self.build.packages.only_with_benchmarks()?;
        let request = self.measure.request()?;
        let (mut options, asked) = request.resolve(|| {
            Err(anyhow!(
                "the board cannot be asked for its PMU: name it with --pmu"
            ))
        })?;
        options.sampling_period = self.sample;
        ensure!(
            !self.plain || options == Options::default(),
            "a --plain image runs every benchmark with the default events: \
             leave out either --plain or the filters and measuring options"
        );
        let path = self.path(&project, &board.name, &boot_file.file)?;

        let images = self.build.build(&project, &destination)?;
        let [image] = images.as_slice() else {
            let files = images
                .iter()
                .map(Image::file)
                .collect::<Vec<_>>()
                .join(", ");
            bail!("an image holds one bench target: choose one of {files} with --bench");
        };
        let raw = if self.plain {
            image::flatten(&image.bytes)?
        } else {
            image.for_real_machine(&mut options)?
        };
        boot_file::write(boot_file, raw, &path)?;
        println!("{}", path.display());
        eprintln!("{}", boot_file::advice(boot_file));
        if !self.plain {
            let kept = SavedImage {
                board: board.name.clone(),
                file: image.file(),
                build: options.build,
                asked,
                cold: options.cold,
                filtered: !options.filters.is_empty(),
            };
            kept.save(&project, image)?;
            eprintln!("Run `cargo barebench capture PORT`, then switch the board on.");
        }
        Ok(true)
    }

    fn path(&self, project: &Project, board: &str, file: &str) -> Result<PathBuf> {
        let path = match &self.output {
            Some(folder) if folder.is_dir() => folder.join(file),
            Some(path) => path.clone(),
            None => {
                let folder = SavedImage::folder(project, board);
                fs::create_dir_all(&folder)
                    .with_context(|| format!("cannot make {}", folder.display()))?;
                folder.join(file)
            }
        };
        // One wrong letter in a disk's name would cost its owner everything on it.
        ensure!(
            path.is_file() || !path.exists(),
            "{} is not an ordinary file: write a file, then copy that",
            path.display()
        );
        Ok(path)
    }
}
