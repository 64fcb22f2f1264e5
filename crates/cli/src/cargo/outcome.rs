//! Runs one of cargo's building commands, and keeps what it says.

use anyhow::{Context, Result};
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, CompilerMessage, Message};
use std::io::BufReader;
use std::process::{Command, Stdio};

/// How much of cargo's output the user sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shown {
    All,
    Nothing,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) succeeded: bool,
    pub(super) artifacts: Vec<Artifact>,
    pub(super) errors: Vec<CompilerMessage>,
    /// What cargo itself said, if that was not shown.
    pub(super) complaints: String,
}

impl Outcome {
    /// The first error whose message contains `text`.
    pub(super) fn error_with(&self, text: &str) -> Option<&CompilerMessage> {
        let has = |error: &&CompilerMessage| {
            error
                .message
                .rendered
                .as_ref()
                .is_some_and(|rendered| rendered.contains(text))
        };
        self.errors.iter().find(has)
    }
}

/// Runs cargo and collects its messages. `for_the_compiler` are the arguments after the `--` of `cargo
/// rustc`.
pub(super) fn of(
    cargo: &mut Command,
    for_the_compiler: &[String],
    shown: Shown,
) -> Result<Outcome> {
    cargo.arg("--message-format=json-diagnostic-rendered-ansi");
    if !for_the_compiler.is_empty() {
        cargo.arg("--").args(for_the_compiler);
    }
    let mut complaints = tempfile::tempfile()?;
    if shown == Shown::Nothing {
        cargo.stderr(complaints.try_clone()?);
    }
    let mut cargo = cargo
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run cargo")?;
    let mut outcome = Outcome::default();
    for message in Message::parse_stream(BufReader::new(cargo.stdout.take().context("no pipe")?)) {
        match message? {
            Message::CompilerArtifact(artifact) => outcome.artifacts.push(artifact),
            Message::CompilerMessage(mut said) => {
                let text = said.message.rendered.take().unwrap_or_default();
                if shown == Shown::All {
                    anstream::eprint!("{text}");
                }
                said.message.rendered = Some(anstream::adapter::strip_str(&text).to_string());
                outcome
                    .errors
                    .extend((said.message.level == DiagnosticLevel::Error).then_some(said));
            }
            _ => {}
        }
    }
    outcome.succeeded = cargo.wait()?.success();
    std::io::Seek::rewind(&mut complaints)?;
    outcome.complaints = std::io::read_to_string(complaints).unwrap_or_default();
    Ok(outcome)
}
