//! What every barebench image shares: start-up code, the logger, failures and options.
//!
//! Depend on `barebench-boards`, which offers this crate's [`Board`] and [`board!`]. All else here
//! serves that crate alone, and may change in any release.
//!
//! Nothing here knows a board. The linker script says where the memory is, and which
//! implementation of [`Board`] has the console, so one build of this crate serves every board of a
//! target. `system` is `kernel` on bare metal, and `host` in an ordinary process.
//!
//! ```
//! struct Quiet;
//!
//! impl barebench_runtime::Board for Quiet {
//!     fn write(_bytes: &[u8]) {}
//! }
//!
//! barebench_runtime::board!(Quiet); // for a description with `code = "Quiet"`
//! ```
#![no_std]

#[cfg(not(target_os = "none"))]
extern crate std;

#[doc(hidden)]
#[cfg(target_os = "none")]
pub mod arch;
mod board;
mod console;
#[cfg_attr(
    not(any(target_os = "none", target_os = "linux")),
    allow(dead_code, reason = "no fault is caught there")
)]
mod failure;
mod freshness;
#[doc(hidden)]
#[cfg(feature = "heap")]
pub mod heap;
#[doc(hidden)]
pub mod hooks;
#[doc(hidden)]
#[cfg(not(target_os = "none"))]
pub mod host;
#[doc(hidden)]
#[cfg(target_os = "none")]
pub mod kernel;
mod lock;
#[doc(hidden)]
pub mod logger;
mod options;
mod pmu;
mod run;
#[doc(hidden)]
pub mod traps;

#[cfg(not(target_os = "none"))]
use host as system;
#[cfg(target_os = "none")]
use kernel as system;

pub use board::Board;
#[doc(hidden)]
pub use {barebench_wire::PROBE_PREFIX, board::Functions, run::Suite};
