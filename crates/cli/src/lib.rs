//! The `cargo barebench` command. Nothing here is public API.
#![doc(hidden)]

pub mod board;
mod capture;
mod code_size;
mod collect;
mod commands;
mod compile;
mod decode;
mod elf;
mod event_file;
mod guest;
mod kept;
mod linker;
mod machine;
mod names;
mod output;
mod probe;
mod progress;
mod project;
mod results;
mod simulate;
mod tools;
mod tracing;

use clap::Parser;
use std::ffi::OsString;
use std::process::ExitCode;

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
    // Cargo repeats the subcommand's name.
    if arguments.get(1).is_some_and(|first| first == "barebench") {
        arguments.remove(1);
    }
    let outcome = if linker::is_asked_for(&arguments) {
        linker::link(&arguments[1..])
    } else {
        Cli::parse_from(arguments).command.run()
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
