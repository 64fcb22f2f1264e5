//! Hardware performance counters and a benchmark harness for code without an operating system.
//!
//! - [`Pmu`] is the counter layer, for firmware of your own. It brings no runtime, logger, panic
//!   handler or linker script.
//! - `Bencher` is what a benchmark is written against, and `Harness` runs benchmarks. The crate
//!   `barebench-boards` boots them, and `cargo barebench` reports on them.
//!
//! Every [`Reading`] is a value or a [`Reason`]: a counter that does not count never reads as 0.
#![no_std]

#[macro_use]
mod unroll;

#[cfg(feature = "harness")]
mod bench;
pub mod event;
#[cfg(feature = "names")]
mod listing;
pub mod plan;
pub mod pmu;

pub use event::{Event, Generic, Levels};
#[cfg(feature = "names")]
pub use listing::Listing;
pub use pmu::{Counters, Outlook, Pmu, Reading, Reason, Timer};

#[cfg(feature = "harness")]
pub use bench::*;
