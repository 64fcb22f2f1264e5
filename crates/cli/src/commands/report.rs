//! `report`: results that were measured earlier, as one HTML page.

use crate::cargo::project::{PackageArgs, latest_path};
use crate::output;
use anyhow::{Context, Result, bail, ensure};
use barebench_report::baseline::{self, Baseline, Name};
use barebench_report::{Format, Limits};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct ReportCommand {
    /// Show this saved baseline in place of the latest results
    #[arg(long, value_name = "NAME")]
    from: Option<Name>,
    /// Show the change against a saved baseline
    #[arg(long, value_name = "NAME")]
    baseline: Option<Name>,
    /// Where to write the page [default: barebench/report.html, under target or beside the image]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Show the results that `measure` gave for this image, in place of a package's
    #[arg(long, value_name = "IMAGE")]
    elf: Option<PathBuf>,
    #[command(flatten)]
    packages: PackageArgs,
}

impl ReportCommand {
    pub(crate) fn run(self) -> Result<bool> {
        let (home, target_dir) = match &self.elf {
            Some(image) => (PathBuf::from("."), image.with_file_name("")),
            None if !self.packages.has_manifest() => (PathBuf::from("."), PathBuf::new()),
            None => {
                let project = self.packages.only_with_benchmarks()?;
                (project.dir().to_owned(), project.target_dir)
            }
        };
        let load = |name| output::load(name, &home);
        let earlier = self.baseline.as_ref().map(load).transpose()?;
        let mut results = match &self.from {
            Some(name) => load(name)?,
            None => match Baseline::load(&latest_path(&home, &target_dir)) {
                Err(baseline::Error::Missing(_)) => {
                    bail!(
                        "there are no results yet: make some with `run`, or with `measure` and then name the image with --elf"
                    )
                }
                loaded => loaded?,
            },
        };
        if let Some(image) = self.elf.as_ref().filter(|_| self.from.is_none()) {
            results.keep_only(&image.file_stem().unwrap_or_default().to_string_lossy());
            ensure!(
                !results.boards().is_empty(),
                "there are no results for {}: make some with `measure`",
                image.display()
            );
        }
        let against = self.baseline.as_ref().zip(earlier.as_ref());
        let report = barebench_report::Report::new(results.boards(), against, Limits::default());
        for caution in report.cautions() {
            eprintln!("warning: {caution}");
        }

        let mut page = Vec::new();
        report.write(Format::Html, &mut page)?;
        let default = || target_dir.join("barebench").join("report.html");
        let path = self.output.unwrap_or_else(default);
        let write = || {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(&path, page)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        println!("{}", path.display());
        Ok(true)
    }
}
