//! x86-64.

#[cfg(target_arch = "x86_64")]
pub(crate) mod cpu;
mod cpuid;
#[cfg(target_arch = "x86_64")]
mod hardware;
pub mod netburst;
mod package;
mod reasons;
mod registers;
#[cfg(target_arch = "x86_64")]
mod tsc;

#[cfg(target_arch = "x86_64")]
pub use hardware::Hardware;
pub(super) use reasons::REASONS;
#[doc(hidden)]
pub use registers::{Registers, Switch};
