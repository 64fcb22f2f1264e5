//! Hardware performance counters and a benchmark harness for code without an operating system.
//!
//! - [`Pmu`] is the counter layer, for firmware of your own. It brings no runtime, logger, panic
//!   handler or linker script.
//! - `Bencher` is what a benchmark is written against, and `Harness` runs benchmarks. The crate
//!   `barebench-boards` boots them, and `cargo barebench` reports on them.
//!
//! Every [`Reading`] is a value or a [`Reason`]: a counter that does not count never reads as 0.
//!
//! ```
//! use barebench::{Generic, Pmu};
//!
//! let mut pmu = Pmu::take()?;
//! let mut counters = pmu.counters([Generic::Cycles])?;
//! let (_, [cycles]) = counters.measure(|| (1..=100u32).sum::<u32>());
//! match cycles.value() {
//!     Ok(cycles) => println!("{cycles} cycles"),
//!     Err(reason) => println!("no cycles: {reason}"),
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! What this documentation hides serves the command, the boards and the tests. It may change in any
//! release.
#![no_std]

#[macro_use]
mod unroll;

#[cfg(feature = "harness")]
mod bench;
pub mod event;
#[cfg(feature = "names")]
mod listing;
#[doc(hidden)]
pub mod plan;
pub mod pmu;
mod span;

pub use event::{Event, Generic, Levels};
#[cfg(feature = "names")]
pub use listing::Listing;
#[doc(inline)]
pub use plan::Conflict;
pub use pmu::{Counters, Outlook, Pmu, Reading, Reason, Status, Timer};

#[cfg(feature = "harness")]
pub use bench::*;
