//! From samples to what people read: statistics, baselines, the gate and every output format.
//!
//! A [`results::Run`] holds raw readings. [`Summary`] reduces it to figures, a
//! [`baseline::Baseline`] stores summaries, and a [`Report`] sets them beside a baseline, applies
//! the [`Limits`] and writes the outcome.
//!
//! This crate serves `cargo barebench` alone. What barebench promises is the files and the output
//! formats, and not these types.
//!
//! This prints a saved baseline as Markdown:
//!
//! ```
//! use barebench_report::{Format, Limits, Report, baseline::Baseline};
//!
//! let saved = Baseline::load("tests/report/fixtures/format-1.json".as_ref())?;
//! let report = Report::new(saved.boards(), None, Limits::default());
//! report.write(Format::Markdown, &mut std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod baseline;
mod ceiling;
mod change;
mod derived;
mod format;
mod gate;
mod grid;
mod groups;
pub mod hotspots;
mod html;
mod json;
mod limits;
mod renames;
mod report;
pub mod results;
mod runs;
mod statistics;
mod summary;
mod text;

pub use ceiling::Ceiling;
pub use format::{Format, write_together};
pub use gate::GateError;
pub use limits::{LimitError, Limits};
pub use report::Report;
pub use summary::Summary;
pub use text::{markdown_text, number, printable, sentences, some_of};
