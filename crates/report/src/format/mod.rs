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
    /// The fields of the JSON format as CSV, for a spreadsheet.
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
        write_together(&[self], format, out)
    }
}

/// Writes the results of several packages as one document. A package's builds must be neighbours.
pub fn write_together(
    reports: &[&Report<'_>],
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    let packages: Vec<_> = reports
        .chunk_by(|one, next| one.package == next.package)
        .collect();
    type Writer<'w> = &'w dyn Fn(&[&Report<'_>], &mut dyn Write) -> io::Result<()>;
    let mut each = |write: Writer<'_>| {
        for (index, builds) in packages.iter().enumerate() {
            if let Some(name) = builds[0].package.filter(|_| packages.len() > 1) {
                writeln!(
                    out,
                    "{}Package `{name}`\n",
                    if index > 0 { "\n" } else { "" }
                )?;
            }
            write(builds, out)?;
        }
        Ok(())
    };
    match format {
        Format::Table { width } => each(&|builds, out| match builds {
            [run] if run.variant.is_none() => table::write(&Grid::new(run), width, out),
            _ => {
                for (index, grid) in Grid::by_board(builds).iter().enumerate() {
                    if index > 0 {
                        writeln!(out)?;
                    }
                    table::write(grid, width, out)?;
                }
                Ok(())
            }
        }),
        Format::Markdown => each(&markdown::write),
        Format::Html => (reports.iter())
            .try_for_each(|report| out.write_all(crate::html::page(report).0.as_bytes())),
        Format::Json => records::write_json(reports, out),
        Format::Csv => records::write_csv(reports, out),
        Format::Bencher => dashboards::write_bencher(reports, out),
        Format::Github => dashboards::write_github(reports, out),
    }
}
