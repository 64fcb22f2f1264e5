//! What `profile`, `leaks` and `run --simulate` share: boots under the tracer, and their output.

use crate::collect::Boot;
use crate::compile::Destination;
use crate::elf::Image;
use crate::machine::{Machine, Words};
use anyhow::{Context, Result, ensure};
use barebench_report::printable;
use barebench_trace::{Analysis, Error, Frame, Program, Tracer};
use barebench_wire::Options;
use std::io::{ErrorKind, Write};
use std::path::Path;

const NEEDS_QEMU: &str = "only a board that QEMU emulates can be traced";

/// What became of one benchmark.
pub(crate) struct Traced<T> {
    pub(crate) name: String,
    /// What the analysis found, `None` if the benchmark opened no window, or why it failed.
    pub(crate) outcome: Result<Option<T>, String>,
}

impl<T> Traced<T> {
    /// What went wrong in a boot outside its benchmarks, as one more that failed.
    pub(crate) fn trouble(image: &Image, boot: &Boot) -> Option<Self> {
        (!boot.trouble.is_empty()).then(|| Self {
            name: format!("{} (outside a benchmark)", image.file()),
            outcome: Err(boot.trouble.join("; ")),
        })
    }
}

/// Leaves out the host, unless it is all that was asked for.
pub(crate) fn emulated(mut destinations: Vec<Destination>) -> Result<Vec<Destination>> {
    let asked = destinations.len();
    destinations.retain(|destination| destination.board.qemu.is_some());
    ensure!(
        !destinations.is_empty(),
        "{NEEDS_QEMU}: choose one with --board"
    );
    if destinations.len() < asked {
        eprintln!("note: leaving out host: {NEEDS_QEMU}");
    }
    Ok(destinations)
}

/// Runs an image's benchmarks, and gives each to an analysis that `start` makes.
pub(crate) fn trace<A: Analysis>(
    machine: &Machine,
    image: &Image,
    program: &Program,
    mut options: Options<'_>,
    start: impl Fn() -> Result<A, Error> + Clone + Send + 'static,
) -> Result<Vec<Traced<A::Outcome>>> {
    let qemu = image.board.qemu.as_ref().context(NEEDS_QEMU)?;
    let mut traced = Vec::new();
    loop {
        let tracer = Tracer::new(&qemu.program, program, start.clone())?;
        let mut machine = machine.clone();
        machine.qemu_args.push(Words(tracer.arguments().to_vec()));
        let boot = machine.boot(image, &options);
        // QEMU stops when the analysis does, so the latter's error is the cause.
        let mut outcomes = tracer.finish()?.into_iter();
        let boot = boot?;

        // Nobody knows how many windows a failed benchmark opened, so the rest need a new boot.
        let failure = boot
            .benchmarks
            .iter()
            .position(|benchmark| benchmark.end.is_err());
        for benchmark in &boot.benchmarks[..failure.map_or(boot.benchmarks.len(), |at| at + 1)] {
            let outcome = match &benchmark.end {
                Ok(end) if end.traced == 0 => Ok(None),
                Ok(_) => Ok(Some(outcomes.next().context(
                    "the trace lacks a benchmark's windows: the harness must run on the first core",
                )?)),
                Err(reason) => Err(reason.clone()),
            };
            let name = benchmark.name.clone();
            traced.push(Traced { name, outcome });
            options.first = benchmark.index + 1;
        }
        if failure.is_none() {
            traced.extend(Traced::trouble(image, &boot));
            return Ok(traced);
        }
    }
}

/// The forms in which `profile` and `leaks` print.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// For a terminal
    #[default]
    Table,
    /// One object a line
    Json,
}

/// The fields that start every JSON object.
#[derive(Clone, Copy, serde::Serialize)]
pub(crate) struct Subject<'a> {
    pub(crate) board: &'a str,
    pub(crate) benchmark: &'a str,
    /// The bench target.
    pub(crate) file: &'a str,
}

impl Subject<'_> {
    pub(crate) fn title(&self) -> String {
        format!("{} on {}", self.benchmark, self.board)
    }

    /// Prints one JSON object: the subject's fields, then those of `rest`.
    pub(crate) fn print_json(&self, rest: impl serde::Serialize) -> Result<()> {
        #[derive(serde::Serialize)]
        struct Object<'a, T> {
            #[serde(flatten)]
            subject: &'a Subject<'a>,
            #[serde(flatten)]
            rest: T,
        }
        write_line(&serde_json::to_string(&Object {
            subject: self,
            rest,
        })?)
    }

    pub(crate) fn print_failure(&self, format: Format, reason: &str) -> Result<()> {
        eprintln!(
            "error: {}",
            printable(&format!("{}: {reason}", self.title()))
        );
        match format {
            Format::Table => print(&format!("{}: failed", self.title())),
            Format::Json => {
                self.print_json(serde_json::json!({"status": "failed", "reason": reason}))
            }
        }
    }
}

/// Prints a line of text that may hold names from the image.
pub(crate) fn print(line: &str) -> Result<()> {
    write_line(&printable(line))
}

fn write_line(line: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{line}") {
        // A reader such as `head` has seen enough. The exit status still counts.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot print the results"),
    }
}

/// A frame's `file:line`, without the folders that say only where this machine keeps the source.
pub(crate) fn source_line(frame: &Frame, package_dir: &Path) -> Option<String> {
    let (file, line) = frame.line.as_ref()?;
    let in_package = || Path::new(file).strip_prefix(package_dir).ok()?.to_str();
    let in_registry = || Some(file.split_once("/registry/src/")?.1.split_once('/')?.1);
    let in_rust = || {
        Some(
            file.split_once("/library/")
                .filter(|_| !frame.is_users())?
                .1,
        )
    };
    let short = in_registry().or_else(in_rust).or_else(in_package);
    Some(format!("{}:{line}", short.unwrap_or(file)))
}

#[test]
fn source_lines_are_the_same_on_every_machine() {
    for (file, short) in [
        ("/src/crate/src/library/x.rs", "src/library/x.rs:12"),
        ("/src/crate2/src/x.rs", "/src/crate2/src/x.rs:12"),
        (
            "/home/a/.cargo/registry/src/index-19/inout-0.2.6/src/x.rs",
            "inout-0.2.6/src/x.rs:12",
        ),
        ("/rustc/5980/library/core/src/x.rs", "core/src/x.rs:12"),
    ] {
        let frame = Frame {
            function: String::new(),
            line: Some((file.into(), 12)),
        };
        assert_eq!(source_line(&frame, Path::new("/src/crate")).unwrap(), short);
    }
}
