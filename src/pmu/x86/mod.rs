//! x86-64: Intel's architectural PMU with Nehalem's uncore, the Pentium 4, AMD, and the
//! time-stamp counter where there is no PMU.
//!
//! [`Pmu::take`](crate::Pmu::take) chooses among them. The typed events are in
//! [`event::x86`](crate::event::x86). [`RawCounters`] reaches single counters and their overflow
//! interrupts.

mod chosen;
#[cfg(target_arch = "x86_64")]
pub(crate) mod cpu;
mod cpuid;
mod detect;
mod errata;
#[cfg(target_arch = "x86_64")]
mod hardware;
mod layout;
#[doc(hidden)]
pub mod netburst;
mod overflow;
mod package;
mod raw;
mod reasons;
mod registers;
mod selectors;
#[cfg(target_arch = "x86_64")]
mod tsc;

pub use chosen::Driver;
#[cfg(target_arch = "x86_64")]
pub use hardware::Hardware;
pub use raw::RawCounters;
pub(super) use reasons::REASONS;
#[doc(hidden)]
pub use registers::{Registers, Switch};
#[doc(hidden)]
pub use selectors::SelectorDriver;
