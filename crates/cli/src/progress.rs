//! One line on a terminal that says what is running.

use barebench_report::printable;
use std::io::{IsTerminal, stderr};

const ERASE_LINE: &str = "\r\x1b[K";

pub(crate) struct Progress {
    /// The terminal's width; none if stderr is no terminal.
    columns: Option<usize>,
}

impl Progress {
    pub(crate) fn new() -> Self {
        let capable =
            stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|t| t != "dumb");
        let width = terminal_size::terminal_size_of(stderr()).map_or(80, |(width, _)| width.0);
        Self {
            columns: capable.then_some(width.into()),
        }
    }

    pub(crate) fn show(&self, text: &str) {
        if let Some(columns) = self.columns {
            let text: String = printable(text)
                .chars()
                .take(columns.saturating_sub(1))
                .collect();
            eprint!("{ERASE_LINE}{text}");
        }
    }

    /// Prints lines that stay on the terminal, in place of the progress line.
    pub(crate) fn log(&self, text: &str) {
        self.show("");
        for line in text.lines() {
            eprintln!("{}", printable(line));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.show("");
    }
}
