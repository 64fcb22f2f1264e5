//! `report`: results that were measured earlier, as one HTML page.

use super::firmware::{self, Fallback, FirmwareArgs, Machine};
use super::measuring::ChipArgs;
use crate::analysis::profile::{self, Found};
use crate::analysis::tracing::Traced;
use crate::cargo::BuildArgs;
use crate::cargo::project::{Project, latest_path};
use crate::collect::Rig;
use crate::output::{self, profile::hotspots::Finder};
use crate::request::interventions::InterventionArgs;
use crate::request::rows;
use crate::runner::{self, RunnerArgs};
use anyhow::{Context, Result, bail, ensure};
use barebench_report::baseline::{self, Baseline, Name};
use barebench_report::hotspots::Hotspots;
use barebench_report::{Format, Limits, Summary, printable, some_of};
use barebench_trace::{Inquiry, Profiled};
use std::path::{Path, PathBuf};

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
    /// Leave out the flame graphs and the hottest code, for which the code is traced again
    #[arg(long)]
    no_profiles: bool,
    /// With --elf: the register by which `measure` split a function's calls into rows
    #[arg(long, value_name = "[NAME=]REGISTER", requires = "elf")]
    by: Vec<String>,
    #[command(flatten)]
    chip: ChipArgs,
    #[command(flatten)]
    machine: RunnerArgs,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    interventions: InterventionArgs,
}

impl ReportCommand {
    pub(crate) fn run(self) -> Result<bool> {
        let packages = &self.build.packages;
        let is_of_package = self.elf.is_none() && packages.has_manifest();
        let project = is_of_package
            .then(|| packages.only_with_benchmarks())
            .transpose()?;
        let (home, target_dir) = match (&project, &self.elf) {
            (Some(project), _) => (project.dir().to_owned(), project.target_dir.clone()),
            (None, Some(image)) => (PathBuf::from("."), image.with_file_name("")),
            (None, None) => (PathBuf::from("."), PathBuf::new()),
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
            results.keep_only(&firmware::name_in_results(image));
            ensure!(
                !results.boards().is_empty(),
                "there are no results for {}: make some with `measure`",
                image.display()
            );
        }
        let against = self.baseline.as_ref().zip(earlier.as_ref());
        let runs = results.boards();
        let hotspots = match (&project, &self.elf) {
            _ if self.from.is_some() || self.no_profiles => Vec::new(),
            (Some(project), _) => self.hotspots(&home, runs, |run, finder| {
                self.of_benchmarks(project, run, finder)
            })?,
            (None, Some(image)) => self.hotspots(&home, runs, |run, finder| {
                self.of_firmware(image, run, finder)
            })?,
            (None, None) => Vec::new(),
        };
        let report = barebench_report::Report::new(runs, against, Limits::default())
            .with_hotspots(&hotspots);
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

    /// Has `find` profile the code again on each emulated or simulated board. The page does without a board that fails.
    fn hotspots(
        &self,
        home: &Path,
        runs: &[Summary],
        find: impl Fn(&Summary, &mut Finder<'_>) -> Result<Vec<Hotspots>>,
    ) -> Result<Vec<Hotspots>> {
        let mut finder = Finder::new(home, self.baseline.as_ref())?;
        let mut all = Vec::new();
        for run in runs {
            let setup = run.setup();
            if setup.emulator.is_none() && setup.rtl.is_none() {
                continue;
            }
            match find(run, &mut finder) {
                Ok(found) => all.extend(found),
                Err(error) => eprintln!(
                    "warning: the page has no profiles for {}: {error:#}",
                    setup.board
                ),
            }
        }
        Ok(all)
    }

    fn of_firmware(
        &self,
        image: &Path,
        run: &Summary,
        finder: &mut Finder<'_>,
    ) -> Result<Vec<Hotspots>> {
        let machine = Machine {
            board: if self.build.board.is_empty() {
                run.board()
            } else {
                self.build.board_of_image()?
            },
            chip: &self.chip,
            runner: &self.machine,
        };
        let names: Vec<_> = run.names().collect();
        let firmware = FirmwareArgs::with_no_code(self.by.clone(), self.interventions.clone());
        let (mut session, subjects) =
            firmware.open_following_moves(image, machine, Fallback::Rows(&names))?;
        if session.firmware.image.board.name != run.board() {
            return Ok(Vec::new());
        }
        let inquiry = Inquiry {
            profile: Some(Profiled::Worst),
            is_cold: run.setup().cold,
            ..Inquiry::default()
        };
        let mut worst_calls = Vec::new();
        for (calls, subjects) in rows::by_calls(subjects, run) {
            session.calls = Some(calls);
            let findings = session.inspect(&subjects, &inquiry)?.into_iter();
            worst_calls.extend(findings.map(|finding| profile::of_finding(finding, None).0));
        }
        warn_of_rows_not_found(run, &worst_calls);
        let file = firmware::name_in_results(image);
        finder.find_in_firmware(worst_calls, &session.firmware.program, &file, run)
    }

    fn of_benchmarks(
        &self,
        project: &Project,
        run: &Summary,
        finder: &mut Finder<'_>,
    ) -> Result<Vec<Hotspots>> {
        let mut found = Vec::new();
        let Some(build) = self.build.repeating(project, run)? else {
            return Ok(found);
        };
        for destination in build.destinations()? {
            let board = &destination.board;
            if board.name != run.board() || !runner::of(board)?.abilities().profiles {
                continue;
            }
            for mut image in build.build(project, &destination)? {
                self.chip.apply(&mut image.board);
                found.extend(finder.find(&Rig::new(&image.board, &self.machine)?, &image, run)?);
            }
        }
        Ok(found)
    }
}

fn warn_of_rows_not_found(run: &Summary, traced: &[Traced<Found>]) {
    let is_found = |row: &&str| traced.iter().any(|call| call.name == *row);
    let missing: Vec<_> = run
        .calls()
        .map(|(row, _)| row)
        .filter(|row| !is_found(row))
        .map(String::from)
        .collect();
    if !missing.is_empty() {
        eprintln!(
            "warning: the page has no profile of {} on {}: give `report` the image and the --by that `measure` had",
            printable(&some_of(&missing)),
            run.board()
        );
    }
}
