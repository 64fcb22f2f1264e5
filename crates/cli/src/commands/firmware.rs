//! The arguments that choose code in an image which knows nothing of barebench.

use super::measuring::ChipArgs;
use crate::cargo::boards;
use crate::cargo::project::PackageArgs;
use crate::collect::{CANNOT_TRACE, Firmware, Rig};
use crate::image::Image;
use crate::plan::firmware::FirmwareSession;
use crate::request::interventions::InterventionArgs;
use crate::request::subjects::{self, Subject};
use crate::request::{cases, rows, spans};
use crate::runner::RunnerArgs;
use anyhow::{Context, Result, ensure};
use barebench_board::Board;
use barebench_trace::Program;
use barebench_trace::windows::Stretch;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};

/// The name of the subject that is all of a run.
const WHOLE_RUN: &str = "run";
/// The default length of a whole run. It takes some seconds to profile, and is over a second on most
/// microcontrollers.
const DEFAULT_INSTRUCTIONS: u64 = 200_000_000;
const MOST_FILES: usize = 16;

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing code in an image")]
pub(crate) struct FirmwareArgs {
    /// Each call of this function, through its return: a name or an address. May be repeated
    #[arg(long, value_name = "NAME", requires = "elf")]
    function: Vec<String>,
    /// Each pass from this place: a symbol, symbol+offset, file:line or an address. May be repeated
    #[arg(long, value_name = "PLACE", requires_all = ["elf", "to"])]
    from: Vec<String>,
    /// ... up to this one, which is left out
    #[arg(long, value_name = "PLACE", requires = "from")]
    to: Vec<String>,
    /// Each pass between the marks that have this name in the source. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "elf")]
    span: Vec<String>,
    /// A row for each value of an argument such as arg0, or of a register. `thread` splits a whole run
    #[arg(long, value_name = "[NAME=]REGISTER", requires = "elf")]
    by: Vec<String>,
    /// Stop after this many calls of each [default: when the firmware ends]
    #[arg(long, value_name = "N", requires = "elf")]
    calls: Option<NonZeroUsize>,
    /// Stop a whole run after this many instructions [default: 200000000]
    #[arg(long, value_name = "N", requires = "elf", conflicts_with_all = ["function", "from", "span", "calls"])]
    stop_after: Option<NonZeroU64>,
    /// An ELF file with more symbols, whose code runs OFFSET above where it was linked. May be repeated
    #[arg(long, value_name = "FILE[@OFFSET]", requires = "elf")]
    symbols: Vec<String>,
    #[command(flatten)]
    interventions: InterventionArgs,
}

/// What a command takes when no code is named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fallback<'a> {
    Marks,
    WholeRun,
    /// The functions and the spans that the rows with these names are of.
    Rows(&'a [&'a str]),
}

/// The machine that an image is for.
#[derive(Clone, Copy)]
pub(super) struct Machine<'a> {
    pub(super) board: &'a str,
    pub(super) chip: &'a ChipArgs,
    pub(super) runner: &'a RunnerArgs,
}

impl Machine<'_> {
    fn board(&self) -> Result<Board> {
        let mut named = boards::named(self.board, &PackageArgs::default())?;
        let only = named.pop().filter(|_| named.is_empty());
        let mut board = only.context("an image is for one board: name it")?.board;
        self.chip.check([&board])?;
        self.chip.apply(&mut board);
        let architecture = board.architecture().with_context(|| {
            format!(
                "{} runs no firmware: choose a board that QEMU emulates",
                board.name
            )
        })?;
        // With no start-up code of barebench's, semihosting is how firmware prints and ends.
        if architecture.has_semihosting() {
            board.code = None;
        }
        Ok(board)
    }
}

impl FirmwareArgs {
    /// Arguments that name no code, and so leave that to a [`Fallback`].
    pub(super) fn with_no_code(by: Vec<String>, interventions: InterventionArgs) -> Self {
        Self {
            function: Vec::new(),
            from: Vec::new(),
            to: Vec::new(),
            span: Vec::new(),
            by,
            calls: None,
            stop_after: None,
            symbols: Vec::new(),
            interventions,
        }
    }

    /// Reads an image, and finds the code that is asked for in it.
    pub(super) fn open(
        &self,
        path: &Path,
        machine: Machine<'_>,
        fallback: Fallback<'_>,
    ) -> Result<(FirmwareSession, Vec<Subject>)> {
        let image = Image::foreign(path, machine.board()?)?;
        let (program, files) = self.program(&image)?;
        let subjects = self.subjects(&program, fallback)?;
        let rig = Rig::new(&image.board, machine.runner)?;
        ensure!(rig.runner.abilities().traces, CANNOT_TRACE);
        rig.runner.tool()?;
        let interventions = self.interventions.resolve(&image.board, &program)?;
        let session = FirmwareSession {
            firmware: Firmware {
                image,
                program,
                rig,
                interventions,
                bytes_shown: 0,
            },
            calls: self.calls.map(NonZeroUsize::get),
            files,
            owes_guesses: self.interventions.guesses,
        };
        Ok((session, subjects))
    }

    /// Like [`open`](Self::open), for a command that can follow code which runs elsewhere than it was
    /// linked for.
    pub(super) fn open_following_moves(
        &self,
        path: &Path,
        machine: Machine<'_>,
        fallback: Fallback<'_>,
    ) -> Result<(FirmwareSession, Vec<Subject>)> {
        let (mut session, subjects) = self.open(path, machine, fallback)?;
        let program = &mut session.firmware.program;
        // An address that no file has can only mean the place at which code runs.
        if subjects
            .iter()
            .flat_map(|subject| subject.stretch.cuts())
            .all(|address| {
                program.function_at(address).is_some()
                    || program.bytes_at(address.wrapping_sub(1)).is_some()
            })
        {
            program.follow_moves();
        }
        Ok((session, subjects))
    }

    /// Refuses the options that only serve figures.
    pub(super) fn check_for_leaks(&self) -> Result<()> {
        ensure!(
            self.by.is_empty()
                && self.calls.is_none()
                && self.stop_after.is_none()
                && self.symbols.iter().all(|file| !file.contains('@')),
            "`leaks` checks the first call, at the address that it was linked for: leave out --by, --calls, --stop-after and any @OFFSET"
        );
        Ok(())
    }

    /// The program of the image and of each `--symbols` file, and the paths of those files.
    fn program(&self, image: &Image) -> Result<(Program, Vec<PathBuf>)> {
        ensure!(
            self.symbols.len() < MOST_FILES,
            "give --symbols fewer than {MOST_FILES} times"
        );
        let mut program = image.program()?.clone();
        let mut files = vec![image.path.clone()];
        for text in &self.symbols {
            let (path, offset) = match text.rsplit_once('@').filter(|_| !Path::new(text).exists()) {
                Some((path, offset)) => (
                    path,
                    signed(offset).with_context(|| format!("bad --symbols {text:?}"))?,
                ),
                None => (text.as_str(), 0),
            };
            if program.add(image.program_in(path.as_ref())?, offset) == files.len() {
                files.push(path.into());
            }
        }
        Ok((program, files))
    }

    fn subjects(&self, program: &Program, fallback: Fallback<'_>) -> Result<Vec<Subject>> {
        if let Fallback::Rows(names) = fallback {
            return rows::subjects(program, names, &self.by);
        }
        ensure!(
            self.from.len() == self.to.len(),
            "give one --to for each --from"
        );
        let mut all = Vec::new();
        for names in &self.function {
            // A comma belongs to a name only inside its parameters.
            let is_list = !names.contains(['<', '(']);
            for name in names.split(|letter| letter == ',' && is_list) {
                all.push(subjects::function(program, name)?);
            }
        }
        for (from, to) in self.from.iter().zip(&self.to) {
            all.push(spans::between(program, from, to)?);
        }
        let is_split =
            matches!(&self.by[..], [only] if only.trim().eq_ignore_ascii_case(cases::THREAD));
        if all.is_empty()
            && self.span.is_empty()
            && (is_split || self.stop_after.is_some() || fallback == Fallback::WholeRun)
        {
            ensure!(
                is_split || self.by.is_empty(),
                "a whole run can only be split --by thread: name a --function to split its calls"
            );
            ensure!(
                self.calls.is_none(),
                "a whole run has no --calls: end it with --stop-after, or name a --function"
            );
            let most_instructions = self
                .stop_after
                .map_or(DEFAULT_INSTRUCTIONS, NonZeroU64::get);
            return Ok(vec![Subject::plain(
                WHOLE_RUN.to_owned(),
                Stretch::Whole {
                    most_instructions,
                    is_split,
                },
            )]);
        }
        if all.is_empty() || !self.span.is_empty() {
            all.extend(spans::marked(program, &self.span)?);
        }
        ensure!(
            !all.is_empty(),
            "the image marks no span: name some code with --function, or with --from and --to"
        );
        let mut distinct = Vec::<Subject>::new();
        for subject in all {
            match distinct.iter().find(|earlier| earlier.name == subject.name) {
                Some(earlier) => ensure!(
                    earlier.stretch == subject.stretch,
                    "a function and a span are both called {:?}: measure one at a time",
                    subject.name
                ),
                None => distinct.push(subject),
            }
        }
        cases::split(&mut distinct, &self.by, program.isa())?;
        Ok(distinct)
    }
}

/// Parses an offset. A negative one wraps around.
fn signed(text: &str) -> Result<u64> {
    let text = text.trim().trim_start_matches('+');
    match text.strip_prefix('-') {
        Some(size) => Ok(subjects::address(size)?.wrapping_neg()),
        None => subjects::address(text),
    }
}

/// The folder under which baselines are kept, and that under which other files are written, for an image.
pub(super) fn folders(image: &Path) -> Result<(PathBuf, PathBuf)> {
    Ok((
        std::env::current_dir().context("cannot find the current folder")?,
        image.with_file_name(""),
    ))
}

/// What stands for an image in results, where a package's have the name of a bench target.
pub(super) fn name_in_results(image: &Path) -> String {
    image
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
