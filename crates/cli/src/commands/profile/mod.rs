//! `profile`: where the instructions went, from a trace or from a sampler.

mod baseline;
mod sources;
mod table;

use super::capture::{BAUD, explain, origin};
use crate::capture::{self, Source};
use crate::compile::BuildArgs;
use crate::elf::Image;
use crate::machine::{Filters, Machine};
use crate::tracing::{self, Format, Subject, Traced};
use anyhow::{Context, Result, ensure};
use barebench_report::baseline::Name;
use barebench_report::printable;
use barebench_trace::{Profile, Program};
use barebench_wire::Action;
use baseline::Baselines;
use sources::Found;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use table::Table;

#[derive(clap::Args)]
pub(crate) struct ProfileCommand {
    #[command(flatten)]
    filters: Filters,
    /// List source lines in place of functions
    #[arg(long, conflicts_with = "baseline")]
    lines: bool,
    /// Also list the functions that are inlined from Rust's own library
    #[arg(long)]
    all_frames: bool,
    /// The most rows in a table. JSON has them all
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Keep each function's figures in benches/baselines/profiles/NAME.json
    #[arg(long, value_name = "NAME")]
    save_baseline: Option<Name>,
    /// Show the functions that changed since a saved profile
    #[arg(long, value_name = "NAME")]
    baseline: Option<Name>,
    /// Where flame graphs and Callgrind files go [default: target/barebench/profiles]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Use the board's sampler, about every PERIOD cycles, in place of a trace
    #[arg(long, value_name = "PERIOD", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// Read the samples of a real board, from a file of `capture --save` or - for stdin
    #[arg(long, value_name = "PATH", conflicts_with = "sample")]
    capture: Option<PathBuf>,
    /// The firmware of your own that sent the capture [default: the latest `image`]
    #[arg(long, value_name = "PATH", requires = "capture")]
    elf: Option<PathBuf>,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    build: BuildArgs,
}

/// Where one package's profiles go, and how they have fared.
struct Session {
    package_dir: PathBuf,
    output_dir: PathBuf,
    baselines: Baselines,
    /// The files written so far, in lower case, as some file systems see them.
    written: HashSet<String>,
    failures: usize,
}

impl ProfileCommand {
    pub(crate) fn run(self) -> Result<bool> {
        if let Some(path) = &self.capture {
            return self.run_on_capture(path);
        }
        let projects = self.build.packages.with_benchmarks()?;
        let mut sessions = Vec::new();
        for project in &projects {
            let mut session = self.session(project.dir(), &project.target_dir)?;
            if projects.len() > 1 {
                session.output_dir.push(project.package.name.as_str());
            }
            sessions.push(session);
        }
        let destinations = match self.sample {
            Some(_) => self.build.destinations()?,
            None => tracing::emulated(self.build.destinations()?)?,
        };
        for (project, session) in projects.iter().zip(&mut sessions) {
            for destination in &destinations {
                for image in self.build.build(project, destination)? {
                    let program = Program::load(&image.path)?;
                    let found = match self.sample {
                        Some(period) => {
                            sources::sample(&self.machine, &image, &self.filters, period)?
                        }
                        None => sources::trace(&self.machine, &image, &program, &self.filters)?,
                    };
                    self.report(session, &image, &program, found)?;
                }
            }
        }
        self.finish(sessions)
    }

    fn run_on_capture(&self, path: &Path) -> Result<bool> {
        ensure!(self.build.board.len() < 2, "a capture comes from one board");
        let board = self.build.board.first().map(|board| board.trim());
        let (project, kept, image) = origin(&self.build.packages, self.elf.as_deref(), board)?;
        let mut session = self.session(project.dir(), &project.target_dir)?;
        let boot = capture::follow(
            &Source::open(path, BAUD)?,
            &image,
            kept.build,
            self.machine.timeout,
        )
        .map_err(|error| explain(error, &kept, &project))?;
        let found =
            sources::samples_in(&image, vec![boot], &self.filters.options(Action::Measure)?)?;
        self.report(&mut session, &image, &Program::load(&image.path)?, found)?;
        self.finish(vec![session])
    }

    fn session(&self, package_dir: &Path, target_dir: &Path) -> Result<Session> {
        let home = target_dir.join("barebench");
        Ok(Session {
            package_dir: package_dir.to_owned(),
            output_dir: self
                .output_dir
                .clone()
                .unwrap_or_else(|| home.join("profiles")),
            baselines: Baselines::open(
                package_dir,
                home,
                self.baseline.as_ref(),
                self.save_baseline.as_ref(),
            )?,
            written: HashSet::new(),
            failures: 0,
        })
    }

    fn finish(&self, sessions: Vec<Session>) -> Result<bool> {
        let passed = sessions.iter().all(|session| session.failures == 0);
        ensure!(
            !passed || sessions.iter().any(|session| !session.written.is_empty()),
            "no benchmark matches {:?}. `run --list` prints their names",
            self.filters.filters
        );
        for session in sessions
            .into_iter()
            .filter(|session| !session.written.is_empty())
        {
            eprintln!(
                "flame graphs and Callgrind files are in {}",
                session.output_dir.display()
            );
            session.baselines.save()?;
        }
        Ok(passed)
    }

    fn report(
        &self,
        session: &mut Session,
        image: &Image,
        program: &Program,
        found: Vec<Traced<Found>>,
    ) -> Result<()> {
        let mut names = HashSet::new();
        for Traced { name, mut outcome } in found {
            let subject = Subject {
                board: &image.board.name,
                benchmark: &name,
                file: &image.file(),
            };
            if !names.insert(name.clone()) {
                outcome = Err("an earlier benchmark has the same name: rename one".to_owned());
            }
            let Found { tally, unit } = match outcome {
                Ok(Some(found)) => found,
                Ok(None) => continue,
                Err(reason) => {
                    session.failures += 1;
                    subject.print_failure(self.format, &reason)?;
                    continue;
                }
            };
            if tally.truncated {
                let title = printable(&subject.title());
                eprintln!(
                    "warning: {title} has too many call paths to keep: own counts are exact, inclusive ones may be low"
                );
            }
            let profile = Profile::new(tally, program, self.all_frames);
            session.write_files(subject, &profile, unit.name())?;

            let frames = if self.all_frames { ", all frames" } else { "" };
            let setup = format!(
                "{} ({}), {}{frames}",
                subject.board,
                image.board.build.target,
                unit.name()
            );
            let before = session.baselines.exchange(&setup, subject, &profile);
            let table = match (before, self.lines) {
                (Some(before), _) => Table::of_changes(&profile, before),
                (None, true) => Table::of_lines(&profile, &session.package_dir),
                (None, false) => Table::of_functions(&profile),
            };
            match self.format {
                Format::Table => table.print(subject, unit, self.top)?,
                Format::Json => table.print_json(subject, unit)?,
            }
        }
        Ok(())
    }
}

impl Session {
    fn write_files(&mut self, subject: Subject<'_>, profile: &Profile, unit: &str) -> Result<()> {
        let folder = self
            .output_dir
            .join(file_name(subject.board))
            .join(file_name(subject.file));
        let mut stem = file_name(subject.benchmark);
        let mut copies = 1;
        while !self
            .written
            .insert(folder.join(&stem).to_string_lossy().to_lowercase())
        {
            copies += 1;
            stem = format!("{}-{copies}", file_name(subject.benchmark));
        }
        let title = printable(&subject.title());
        let write = || {
            fs::create_dir_all(&folder)?;
            let create = |name: String| File::create(folder.join(name)).map(BufWriter::new);
            profile.write_flame_graph(&title, unit, create(format!("{stem}.svg"))?)?;
            profile.write_callgrind(&title, unit, create(format!("callgrind.out.{stem}"))?)
        };
        write().with_context(|| {
            format!(
                "cannot write the profile of {title} in {}",
                folder.display()
            )
        })
    }
}

/// A name that cannot lead out of its folder.
fn file_name(name: &str) -> String {
    name.replace(
        |letter: char| !letter.is_alphanumeric() && letter != '-',
        "_",
    )
}
