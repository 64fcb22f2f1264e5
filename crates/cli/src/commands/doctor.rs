//! `doctor`: checks the tools, boots each board, and explains what its self-test showed.

use crate::cargo::BuildArgs;
use crate::cargo::tools;
use crate::output::doctor::{self, Health};
use crate::output::print;
use crate::runner::RunnerArgs;
use anyhow::{Result, ensure};

#[derive(clap::Args)]
#[command(mut_arg("board", |board| board.help("The board to check, or `all`. May be repeated [default: those of `run`]")))]
pub(crate) struct Doctor {
    #[command(flatten)]
    machine: RunnerArgs,
    #[command(flatten)]
    build: BuildArgs,
}

impl Doctor {
    pub(crate) fn run(self) -> Result<bool> {
        let (boards, are_optional) = self.build.boards()?;
        print(format_args!("{}\n", tools::rustc(&["--version"])?))?;

        let mut ready = 0;
        let mut unfit = Vec::new();
        for board in boards {
            let name = board.board.name.clone();
            print(format_args!("\n{name}\n"))?;
            match doctor::examine(board, &self.build, &self.machine)? {
                Health::Ready => ready += 1,
                // Nobody needs the tools of every board.
                Health::LacksTools if are_optional => {}
                _ => unfit.push(name),
            }
        }
        ensure!(unfit.is_empty(), "not ready: {}", unfit.join(", "));
        ensure!(ready > 0, "no board is ready: install the tools of one");
        Ok(true)
    }
}
