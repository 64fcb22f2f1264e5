//! The `cargo barebench` command, which builds benchmarks for a board, runs them and reports.
//! Nothing here is public API.
//!
//! A command parses its `request`, builds images with `cargo`, and makes a `plan` of boots. A `runner`
//! starts each, and `collect` reads its records and its trace. An `analysis` adds figures, and `output`
//! prints, saves and gates the results.
//!
//! ```sh
//! cargo barebench init --path ../barebench
//! cargo barebench run --board cortex-m4 --clock 64MHz
//! ```
#![doc(hidden)]

mod analysis;
mod cargo;
mod collect;
mod commands;
mod events;
mod image;
mod install;
mod os;
mod output;
mod plan;
mod progress;
mod request;
mod runner;
mod saved;
mod tool;
mod verification;

pub use runner::qemu_command_line;

use clap::{CommandFactory, FromArgMatches, Parser};
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

const STANDALONE: &str = "barebench";

/// `cargo bench` for code that runs without an operating system
#[derive(Parser)]
#[command(name = "cargo-barebench", bin_name = "cargo barebench", version)]
#[command(
    after_help = "Exit status: 0 success; 1 a benchmark failed, regressed or leaked; \
                        2 bad usage or set-up."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    // The release archive for those who have no Rust has this program under the name `barebench`.
    let is_standalone = arguments
        .first()
        .and_then(|program| Path::new(program).file_stem())
        .is_some_and(|name| name == STANDALONE);
    // Cargo repeats the subcommand's name.
    if arguments.get(1).is_some_and(|first| first == "barebench") {
        arguments.remove(1);
    }
    let outcome = if cargo::linker::is_asked_for(&arguments) {
        cargo::linker::link(&arguments[1..])
    } else if cargo::wrapper::is_asked_for(&arguments) {
        cargo::wrapper::compile(&arguments[1..])
    } else {
        let mut parser = Cli::command();
        if is_standalone {
            parser = parser.name(STANDALONE).bin_name(STANDALONE);
        }
        let cli = Cli::from_arg_matches(&parser.get_matches_from(arguments));
        cli.unwrap_or_else(|error| error.exit()).command.run()
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
