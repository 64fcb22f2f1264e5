//! `verify`: checks a board's counters against loops of known content.

use crate::cargo::BuildArgs;
use crate::output::verified;
use crate::runner::RunnerArgs;
use crate::verification::{self, CheckVerdict};
use anyhow::{Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(mut_arg("board", |board| board.help("The board to check. May be repeated [default: those of `run`]")))]
pub(crate) struct Verify {
    /// Write the file that a real Pi or PC boots, and listen on this serial port or file
    #[arg(long, value_name = "PATH")]
    port: Option<PathBuf>,
    #[command(flatten)]
    machine: RunnerArgs,
    #[command(flatten)]
    build: BuildArgs,
}

impl Verify {
    pub(crate) fn run(mut self) -> Result<bool> {
        self.build.verifies = true;
        let destinations = match self.port {
            Some(_) => vec![self.build.real_destination()?],
            None => self.build.destinations()?,
        };
        let mut all = Vec::new();
        for destination in &destinations {
            let port = self.port.as_deref();
            let verified = verification::verify(&self.build, destination, &self.machine, port)?;
            verified::print_table(&verified)?;
            all.push(verified);
        }
        verified::print_for_a_report(&all)?;
        if all
            .iter()
            .any(|verified| verified.has(CheckVerdict::Failed))
        {
            return Ok(false);
        }
        for verified in &all {
            let board = &verified.setup.board;
            ensure!(
                verified.has(CheckVerdict::Ok),
                "{board} counts nothing that could be checked"
            );
        }
        Ok(true)
    }
}
