//! What becomes of profiles: tables, flame graphs, Callgrind files and saved profiles.

mod baseline;
mod callers;
mod columns;
pub(crate) mod hotspots;
mod listing;
mod sources;
mod table;
pub(crate) mod timeline;

use super::traced::{Format, Subject, print};
use crate::analysis::profile::{Found, Unit};
use crate::analysis::tracing::Traced;
use crate::image::Image;
use anyhow::{Context, Result, ensure};
use barebench_report::baseline::Name;
use barebench_report::printable;
use barebench_trace::{Profile, Program};
use baseline::Baselines;
use callers::Callers;
use listing::Listing;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use table::Table;

/// How to show and keep profiles.
#[derive(clap::Args)]
pub(crate) struct View {
    /// List source lines in place of functions
    #[arg(long, conflicts_with = "baseline")]
    lines: bool,
    /// List the hottest code as disassembly, with its source and any cycles and stalls
    #[arg(long, conflicts_with_all = ["baseline", "lines"])]
    asm: bool,
    /// List the lines that call each function whose name contains this
    #[arg(long, value_name = "FUNCTION", conflicts_with_all = ["baseline", "lines", "asm", "sample", "capture"])]
    callers: Option<String>,
    /// Also list the functions that are inlined from Rust's own library
    #[arg(long)]
    all_frames: bool,
    /// The most rows in a table, or blocks in a listing, at 16 instructions a block on average. JSON has them all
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
}

/// Where one package's profiles go, and how they have fared.
pub(crate) struct Session {
    package_dir: PathBuf,
    pub(crate) output_dir: PathBuf,
    baselines: Baselines,
    /// The files written so far, in lower case, as some file systems see them.
    written: HashSet<String>,
    failures: usize,
    /// What was last said of where cycles come from.
    last_note: Option<String>,
    /// `--callers` was given this, and no function has matched it yet.
    unmatched: Option<String>,
}

impl View {
    pub(crate) fn session(&self, package_dir: &Path, target_dir: &Path) -> Result<Session> {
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
            last_note: None,
            unmatched: self.callers.clone(),
        })
    }

    pub(crate) fn saves(&self) -> bool {
        self.save_baseline.is_some()
    }

    /// False if a benchmark failed.
    pub(crate) fn finish(sessions: Vec<Session>, filters: &[String]) -> Result<bool> {
        let passed = sessions.iter().all(|session| session.failures == 0);
        ensure!(
            !passed || sessions.iter().any(|session| !session.written.is_empty()),
            "no benchmark matches {filters:?}. `run --list` prints their names"
        );
        let unmatched = sessions.iter().map(|session| session.unmatched.as_ref());
        if let Some([pattern, ..]) = unmatched.collect::<Option<Vec<_>>>().as_deref() {
            ensure!(
                !passed,
                "nothing calls a function whose name contains {pattern:?}. `profile` lists the functions"
            );
        }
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

    pub(crate) fn report(
        &self,
        session: &mut Session,
        image: &Image,
        program: &Program,
        found: Vec<Traced<Found>>,
    ) -> Result<()> {
        let mut names = HashSet::new();
        for Traced {
            name, mut outcome, ..
        } in found
        {
            let subject = Subject {
                board: &image.board.name,
                benchmark: &name,
                file: &image.file(),
            };
            if !names.insert(name.clone()) {
                outcome = Err("an earlier benchmark has the same name: rename one".to_owned());
            }
            let Found { tally, unit, note } = match outcome {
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

            let cycles = profile.in_cycles();
            let target = if matches!(unit, Unit::Calls { .. }) {
                baseline::ANY_IMAGE
            } else {
                &image.board.build.target
            };
            let setup = |unit| baseline::setup_key(subject.board, target, unit, self.all_frames);
            let baselines = &mut session.baselines;
            baselines.keep(&setup(unit.name()), subject, &profile);
            cycles
                .iter()
                .for_each(|it| baselines.keep(&setup("cycles"), subject, it));

            let (dir, is_text) = (&session.package_dir, self.format == Format::Table);
            let callers = (self.callers.as_ref()).map(|it| Callers::new(&profile, it, dir));
            if callers.as_ref().is_some_and(Callers::is_empty) {
                continue;
            }
            if is_text {
                let is_new = std::mem::replace(&mut session.last_note, note.clone()) != note;
                print_summary(
                    subject,
                    unit,
                    &profile,
                    cycles.as_ref(),
                    note.as_deref().filter(|_| is_new),
                )?;
            }
            if let Some(callers) = callers {
                session.unmatched = None;
                match is_text {
                    true => callers.print(self.top)?,
                    false => callers.print_json(subject)?,
                }
            } else if self.asm {
                let listing = Listing::new(&profile, program, dir);
                match is_text {
                    true => listing.print(unit, self.top)?,
                    false => listing.print_json(subject, unit)?,
                }
            } else {
                let mut table = match self.lines {
                    true => Table::of_lines(&profile, cycles.as_ref(), dir),
                    false => Table::of_functions(&profile, cycles.as_ref()),
                };
                if let Some(before) = baselines.compared(&setup(unit.name()), subject) {
                    table.compare(before, baselines.find(&setup("cycles"), subject));
                }
                match is_text {
                    true => table.print(self.top)?,
                    false => table.print_json(subject, unit)?,
                }
            }
        }
        Ok(())
    }
}

fn print_summary(
    subject: Subject<'_>,
    unit: Unit,
    profile: &Profile,
    cycles: Option<&Profile>,
    note: Option<&str>,
) -> Result<()> {
    let count = columns::count;
    let rest = match unit {
        Unit::Instructions { overhead } => {
            format!(
                "instructions, of which the call itself takes {}",
                count(overhead)
            )
        }
        Unit::Calls { calls: None } => "instructions".to_owned(),
        Unit::Calls { calls: Some(1) } => "instructions in 1 call".to_owned(),
        Unit::Calls { calls: Some(calls) } => format!("instructions in {} calls", count(calls)),
        Unit::Samples { lost } => format!("samples, and {} lost", count(lost)),
    };
    print(&format!(
        "{}: {} {rest}",
        subject.title(),
        count(profile.total())
    ))?;
    if let (Some(cycles), Some(details)) = (cycles, profile.cycles()) {
        let note = note.map_or(String::new(), |note| format!("; {note}"));
        let (total, overhead) = (count(cycles.total()), count(details.overhead));
        match unit {
            Unit::Calls { .. } => print(&format!("{total} cycles{note}"))?,
            _ => print(&format!(
                "{total} cycles, of which the call itself takes {overhead}{note}"
            ))?,
        }
    }
    Ok(())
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
            if let Some(cycles) = profile.in_cycles() {
                cycles.write_flame_graph(
                    &title,
                    "cycles",
                    create(format!("{stem}.cycles.svg"))?,
                )?;
            }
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
