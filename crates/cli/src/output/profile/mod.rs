//! What becomes of profiles: tables, flame graphs, Callgrind files and saved profiles.

mod baseline;
mod callers;
mod columns;
pub(crate) mod hotspots;
mod listing;
mod sources;
mod table;
pub(crate) mod timeline;

use super::traced::{BenchmarkId, Format, print};
use crate::analysis::profile::{Found, Unit};
use crate::analysis::tracing::Traced;
use crate::image::Image;
use anyhow::{Context, Result, ensure};
use barebench_report::baseline::Name;
use barebench_report::{printable, sentences};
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
    /// The profiles are of the call that ran the most instructions, and compare only with such profiles.
    #[arg(skip)]
    pub(crate) is_of_worst_call: bool,
}

/// Where one package's profiles go, and how they have fared.
pub(crate) struct Session {
    package_dir: PathBuf,
    pub(crate) output_dir: PathBuf,
    baselines: Baselines,
    /// The files written so far, in lower case, as some file systems see them.
    written: HashSet<String>,
    failures: usize,
    /// The sentences on where cycles come from that have been printed, each with its board.
    said: HashSet<(String, String)>,
    /// The pattern of `--callers`, until a function has matched it.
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
            said: HashSet::new(),
            unmatched: self.callers.clone(),
        })
    }

    pub(crate) fn saves(&self) -> bool {
        self.save_baseline.is_some()
    }

    /// Saves the profiles and says where the files are. False if a benchmark failed.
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
            let id = BenchmarkId {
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
                    id.print_failure(self.format, &reason)?;
                    continue;
                }
            };
            if tally.truncated {
                let title = printable(&id.title());
                eprintln!(
                    "warning: {title} has too many call paths to keep: own counts are exact, inclusive ones may be low"
                );
            }
            let profile = Profile::new(tally, program, self.all_frames);
            session.write_files(id, &profile, unit.name())?;

            let target = if matches!(unit, Unit::Calls { .. }) {
                baseline::ANY_IMAGE
            } else {
                &image.board.build.target
            };
            let setup = |unit| {
                baseline::setup_key(
                    id.board,
                    target,
                    unit,
                    self.all_frames,
                    self.is_of_worst_call,
                )
            };
            let profiled = Profiled {
                id,
                unit,
                note,
                cycles: profile.in_cycles(),
                profile,
                setup: setup(unit.name()),
                cycles_setup: setup("cycles"),
            };
            profiled.keep_in(&mut session.baselines);
            self.show(session, &profiled, program)?;
        }
        Ok(())
    }

    /// Prints one benchmark's profile in the view that was asked for: callers, disassembly or a table.
    fn show(
        &self,
        session: &mut Session,
        profiled: &Profiled<'_>,
        program: &Program,
    ) -> Result<()> {
        let Profiled {
            id,
            unit,
            ref profile,
            ..
        } = *profiled;
        let package_dir = &session.package_dir;
        let is_text = self.format == Format::Table;
        let callers = self
            .callers
            .as_ref()
            .map(|pattern| Callers::new(profile, pattern, package_dir));
        if callers.as_ref().is_some_and(Callers::is_empty) {
            return Ok(());
        }
        if is_text {
            print_summary(id, unit, profile, profiled.cycles.as_ref())?;
            for sentence in profiled.note.iter().flat_map(|note| sentences(note)) {
                if session
                    .said
                    .insert((id.board.to_owned(), sentence.to_owned()))
                {
                    print(&format!("  {sentence}"))?;
                }
            }
        }
        if let Some(callers) = callers {
            session.unmatched = None;
            if is_text {
                callers.print(self.top)
            } else {
                callers.print_json(id)
            }
        } else if self.asm {
            let listing = Listing::new(profile, program, package_dir);
            if is_text {
                listing.print(unit, self.top)
            } else {
                listing.print_json(id, unit)
            }
        } else {
            self.show_table(session, profiled)
        }
    }

    /// Prints the table of functions or of lines, with the changes since the baseline if there is one.
    fn show_table(&self, session: &Session, profiled: &Profiled<'_>) -> Result<()> {
        let cycles = profiled.cycles.as_ref();
        let mut table = if self.lines {
            Table::of_lines(&profiled.profile, cycles, &session.package_dir)
        } else {
            Table::of_functions(&profiled.profile, cycles)
        };
        let baselines = &session.baselines;
        if let Some(before) = baselines.compared(&profiled.setup, profiled.id) {
            table.compare(before, baselines.find(&profiled.cycles_setup, profiled.id));
        }
        if self.format == Format::Table {
            table.print(self.top)
        } else {
            table.print_json(profiled.id, profiled.unit)
        }
    }
}

/// One benchmark's profile, ready to be shown and saved.
struct Profiled<'a> {
    id: BenchmarkId<'a>,
    unit: Unit,
    /// Where the cycles come from, in words.
    note: Option<String>,
    profile: Profile,
    /// The profile weighted by cycles, if there are cycles.
    cycles: Option<Profile>,
    /// The key of `profile` in a file of saved profiles.
    setup: String,
    /// The key of `cycles` in a file of saved profiles.
    cycles_setup: String,
}

impl Profiled<'_> {
    fn keep_in(&self, baselines: &mut Baselines) {
        baselines.keep(&self.setup, self.id, &self.profile);
        if let Some(cycles) = &self.cycles {
            baselines.keep(&self.cycles_setup, self.id, cycles);
        }
    }
}

fn print_summary(
    id: BenchmarkId<'_>,
    unit: Unit,
    profile: &Profile,
    cycles: Option<&Profile>,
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
        id.title(),
        count(profile.total())
    ))?;
    if let (Some(cycles), Some(details)) = (cycles, profile.cycles()) {
        let total = count(cycles.total());
        let overhead = count(details.overhead);
        match unit {
            Unit::Calls { .. } => print(&format!("{total} cycles"))?,
            _ => print(&format!(
                "{total} cycles, of which the call itself takes {overhead}"
            ))?,
        }
    }
    Ok(())
}

impl Session {
    fn write_files(&mut self, id: BenchmarkId<'_>, profile: &Profile, unit: &str) -> Result<()> {
        let folder = self
            .output_dir
            .join(file_name(id.board))
            .join(file_name(id.file));
        let mut stem = file_name(id.benchmark);
        let mut copies = 1;
        while !self
            .written
            .insert(folder.join(&stem).to_string_lossy().to_lowercase())
        {
            copies += 1;
            stem = format!("{}-{copies}", file_name(id.benchmark));
        }
        let title = printable(&id.title());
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
