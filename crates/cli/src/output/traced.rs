//! What `profile` and `leaks` print alike.

use anyhow::Result;
use barebench_report::printable;
use barebench_trace::Frame;
use std::path::Path;

/// The forms in which `profile` prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// For a terminal
    #[default]
    Table,
    /// One object a line
    Json,
}

/// Names one benchmark on one board. Its fields start every JSON object.
#[derive(Clone, Copy, serde::Serialize)]
pub(crate) struct BenchmarkId<'a> {
    pub(crate) board: &'a str,
    pub(crate) benchmark: &'a str,
    /// The bench target.
    pub(crate) file: &'a str,
}

impl BenchmarkId<'_> {
    pub(crate) fn title(&self) -> String {
        format!("{} on {}", self.benchmark, self.board)
    }

    /// Prints one JSON object: the fields that name the benchmark, then those of `rest`.
    pub(crate) fn print_json(&self, rest: impl serde::Serialize) -> Result<()> {
        #[derive(serde::Serialize)]
        struct Object<'a, T> {
            #[serde(flatten)]
            id: &'a BenchmarkId<'a>,
            #[serde(flatten)]
            rest: T,
        }
        write_line(&serde_json::to_string(&Object { id: self, rest })?)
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
    super::print(format_args!("{line}\n"))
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
