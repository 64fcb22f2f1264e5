//! The formats of `--format`.

mod dashboards;
mod markdown;
mod records;
mod table;

use crate::grid::Grid;
use crate::report::Report;
use std::io::{self, Write};

/// A way to write a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A table for a terminal, with ANSI styles.
    Table {
        /// The columns of the terminal.
        width: usize,
    },
    /// One JSON object a line.
    Json,
    /// The same fields, for a spreadsheet.
    Csv,
    /// The table, for a pull request.
    Markdown,
    /// Bencher Metric Format.
    Bencher,
    /// github-action-benchmark's `customSmallerIsBetter`.
    Github,
    /// A page that needs no other file.
    Html,
}

impl Report<'_> {
    /// Writes the results.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Table { width } => table::write(&Grid::new(self), width, out),
            Format::Json => records::write_json(self, out),
            Format::Csv => records::write_csv(self, out),
            Format::Markdown => markdown::write(self, out),
            Format::Bencher => dashboards::write_bencher(self, out),
            Format::Github => dashboards::write_github(self, out),
            Format::Html => out.write_all(crate::html::page(self).0.as_bytes()),
        }
    }
}
