//! From samples to what people read: statistics, baselines, the gate and every output format.
//!
//! A [`results::Run`] holds raw readings. [`Summary`] reduces it to figures, a
//! [`baseline::Baseline`] stores summaries, and a [`Report`] sets them beside a baseline, applies
//! the [`Limits`] and writes the outcome.

pub mod baseline;
mod change;
mod derived;
mod format;
mod grid;
mod html;
mod json;
mod limits;
mod report;
pub mod results;
mod statistics;
mod summary;
mod text;

pub use format::Format;
pub use limits::{LimitError, Limits};
pub use report::{GateError, Report};
pub use summary::Summary;
pub use text::{number, printable};
