//! The command line that `cargo test` and `cargo bench` give a program with no runner.

use barebench_wire::{Action, MAX_FILTERS, Options};
use core::fmt;
use std::eprintln;

/// The test harness's flags that take a value, which must not be taken for a filter.
const WITH_VALUE: [&str; 7] = [
    "--color",
    "--format",
    "--logfile",
    "--shuffle-seed",
    "--skip",
    "--test-threads",
    "-Z",
];
/// The test harness's flags that take no value, and mean nothing here.
const HARMLESS: [&str; 12] = [
    "--ensure-time",
    "--exclude-should-panic",
    "--force-run-in-process",
    "--include-ignored",
    "--no-capture",
    "--nocapture",
    "--quiet",
    "--report-time",
    "--show-output",
    "--shuffle",
    "--test",
    "-q",
];

pub(crate) fn default_options() -> Options<'static> {
    // Only `cargo bench` passes `--bench`. A test needs no more than to see each body run.
    let mut options = Options {
        samples: Some(1),
        ..Options::default()
    };
    let mut words = std::env::args_os().skip(1);
    while let Some(word) = words.next() {
        match &*word.to_string_lossy().into_owned().leak() {
            "--bench" => options.samples = None,
            "--exact" => options.exact = true,
            "--list" => options.action = Action::List,
            // No benchmark is ignored.
            "--ignored" => options.first = u32::MAX,
            flag if WITH_VALUE.contains(&flag) => drop(words.next()),
            flag if HARMLESS.contains(&flag) || has_its_value(flag) => {}
            // An unknown flag is refused, because ignoring one such as `--baseline` would pass a gate
            // unchecked.
            flag if flag.starts_with('-') => refuse(format_args!(
                "{flag} needs barebench's runner: use `cargo barebench run --board host`, or give \
                 cargo a board's --target"
            )),
            filter => {
                if options.filters.push(filter).is_err() {
                    refuse(format_args!("give at most {MAX_FILTERS} filters"));
                }
            }
        }
    }
    options
}

/// Whether the word is a flag joined to its value, as in `--color=never` and `-Zunstable-options`.
fn has_its_value(word: &str) -> bool {
    let flag = word.split_once('=').map(|(flag, _)| flag);
    word.starts_with("-Z") || flag.is_some_and(|flag| WITH_VALUE.contains(&flag))
}

fn refuse(message: fmt::Arguments<'_>) -> ! {
    eprintln!("error: {message}");
    std::process::exit(2)
}
