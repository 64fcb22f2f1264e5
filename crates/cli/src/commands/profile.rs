//! `profile`: where the instructions went, from a trace or from a sampler.

use super::firmware::{self, Fallback, FirmwareArgs, Machine};
use super::measuring::ChipArgs;
use crate::analysis::{profile, timing, tracing};
use crate::cargo::BuildArgs;
use crate::collect::{self, Rig};
use crate::output::profile::{View, timeline};
use crate::request::Filters;
use crate::runner::{self, RunnerArgs};
use crate::saved::Origin;
use anyhow::{Result, ensure};
use barebench_report::printable;
use barebench_trace::{Inquiry, Profiled};
use barebench_wire::Action;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(mut_arg("clock", |arg| arg.help("The core's clock, such as 64MHz [default: the board's]")))]
pub(crate) struct ProfileCommand {
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    view: View,
    /// Show the call that runs the most instructions, in place of a benchmark's second call or of all calls in an image
    #[arg(long, conflicts_with_all = ["sample", "capture"])]
    worst: bool,
    /// Use the board's sampler, about every PERIOD cycles, in place of a trace
    #[arg(long, value_name = "PERIOD", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// Read the samples of a real board, from a file of `capture --save` or - for stdin
    #[arg(long, value_name = "PATH", conflicts_with = "sample")]
    capture: Option<PathBuf>,
    /// An image that knows nothing of barebench, in place of the benchmarks. With --capture, the firmware that sent it
    #[arg(long, value_name = "IMAGE", conflicts_with = "sample")]
    elf: Option<PathBuf>,
    /// With --elf: also write when each thread, handler and call ran, as a file that Perfetto opens
    #[arg(
        long,
        value_name = "PATH",
        requires = "elf",
        conflicts_with = "capture"
    )]
    timeline: Option<PathBuf>,
    #[command(flatten)]
    chip: ChipArgs,
    #[command(flatten)]
    machine: RunnerArgs,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    firmware: FirmwareArgs,
}

impl ProfileCommand {
    pub(crate) fn run(mut self) -> Result<bool> {
        self.build.can_sample = self.sample.is_some();
        self.view.is_of_worst_call = self.worst;
        if let Some(path) = &self.capture {
            return self.run_on_capture(path);
        }
        if let Some(image) = &self.elf {
            return self.run_on_image(image);
        }
        let projects = self.build.packages.with_benchmarks()?;
        let mut sessions = Vec::new();
        for project in &projects {
            let mut session = self.view.session(project.dir(), &project.target_dir)?;
            if projects.len() > 1 {
                session.output_dir.push(project.package.name.as_str());
            }
            sessions.push(session);
        }
        let destinations = match self.sample {
            Some(_) => self.build.destinations()?,
            None => tracing::profilable(self.build.destinations()?)?,
        };
        self.chip
            .check(destinations.iter().map(|destination| &destination.board))?;
        for (project, session) in projects.iter().zip(&mut sessions) {
            for destination in &destinations {
                for mut image in self.build.build(project, destination)? {
                    self.chip.apply(&mut image.board);
                    let rig = Rig::new(&image.board, &self.machine)?;
                    let found = match self.sample {
                        Some(period) => profile::sample(&rig, &image, &self.filters, period)?,
                        None => profile::trace(&rig, &image, &self.filters, self.worst)?,
                    };
                    self.view.report(session, &image, image.program()?, found)?;
                }
            }
        }
        View::finish(sessions, &self.filters.filters)
    }

    fn run_on_image(&self, image: &Path) -> Result<bool> {
        ensure!(
            self.filters.filters.is_empty(),
            "an image has no benchmarks to filter: name its code with --function"
        );
        let (home, beside) = firmware::folders(image)?;
        let mut files = self.view.session(&home, &beside)?;
        let machine = Machine {
            board: self.build.board_of_image()?,
            chip: &self.chip,
            runner: &self.machine,
        };
        let (mut session, subjects) =
            self.firmware
                .open_following_moves(image, machine, Fallback::WholeRun)?;
        let chip = timing::chip(&session.firmware.image.board)?;
        let inquiry = Inquiry {
            profile: Some(if self.worst {
                Profiled::Worst
            } else {
                Profiled::All
            }),
            ..Inquiry::default()
        };
        let mut found = Vec::new();
        for mut finding in session.inspect(&subjects, &inquiry)? {
            if let Some(why) = finding.cut_short.as_ref().filter(|_| self.view.saves()) {
                finding.outcome = Err(format!("it is cut short, and cannot be saved: {why}"));
            }
            let (traced, remarks) = profile::of_finding(finding, chip.as_ref());
            for remark in remarks.iter().filter(|_| traced.outcome.is_ok()) {
                eprintln!(
                    "warning: {}",
                    printable(&format!("{}: {remark}", traced.name))
                );
            }
            found.push(traced);
        }
        self.view.report(
            &mut files,
            &session.firmware.image,
            &session.firmware.program,
            found,
        )?;
        if let Some(path) = &self.timeline {
            let slices = session.timeline(&subjects)?;
            timeline::write(
                &slices,
                &session.firmware.program,
                &session.firmware.image.board,
                chip.is_some(),
                path,
            )?;
        }
        View::finish(vec![files], &[])
    }

    fn run_on_capture(&self, path: &Path) -> Result<bool> {
        ensure!(self.build.board.len() < 2, "a capture comes from one board");
        let board = self.build.board.first().map(String::as_str);
        let origin = Origin::find(&self.build.packages, self.elf.as_deref(), board)?;
        let Origin { project, image, .. } = &origin;
        let mut session = match project {
            Some(project) => self.view.session(project.dir(), &project.target_dir)?,
            None => self
                .view
                .session(Path::new("."), &image.path.with_file_name(""))?,
        };
        let capture = runner::Capture {
            source: path.to_owned(),
            baud: runner::DEFAULT_BAUD,
            save: None,
            build: origin.kept.build,
        };
        let boot = collect::captured(&origin, capture, self.machine.timeout)?;
        let options = self.filters.options(Action::Measure)?;
        let found = profile::samples_in(image, vec![boot], &options)?;
        self.view
            .report(&mut session, image, image.program()?, found)?;
        View::finish(vec![session], &self.filters.filters)
    }
}
