//! Explains a count from a trace of every instruction that made it.
//!
//! A [`Tracer`] lends QEMU a plugin or listens to a simulator of RTL. It feeds the trace to one
//! [`Analysis`] for each benchmark: a [`Profiler`], a cache [`Simulator`], a [`LeakCheck`] or a
//! [`Stopwatch`](timing::Stopwatch). A [`Meter`] follows firmware that has no benchmarks. The
//! trace is consumed as it arrives, so memory depends on the size of the code and not on how long
//! it runs. A [`Program`] turns the addresses in the results into functions and lines.
//!
//! This crate serves `cargo barebench` alone, and may change in any release.
//!
//! ```no_run
//! use barebench_trace::{Isa, Meter, Program, Stretch, Traceable, Tracer};
//! use std::process::Command;
//!
//! # fn count(stretch: Stretch) -> Result<(), Box<dyn std::error::Error>> {
//! let program = Program::load("firmware.elf".as_ref())?;
//! let meter = move || Ok(Meter::new(Isa::Thumb, None, &[stretch], 100));
//! let tracer = Tracer::new(Traceable::Qemu("qemu-system-arm"), &program, meter)?;
//! Command::new("qemu-system-arm")
//!     .args(["-M", "mps2-an386", "-semihosting", "-kernel", "firmware.elf"])
//!     .args(tracer.arguments())
//!     .status()?;
//! let calls = tracer.finish()?;
//! # Ok(()) }
//! ```

mod cache;
mod calls;
mod error;
mod footprint;
mod isa;
mod leaks;
mod meter;
mod os;
mod probes;
mod profile;
mod program;
mod protocol;
mod retired;
mod simulator;
mod stream;
#[cfg(test)]
mod tests;
pub mod timing;
mod tracer;

pub use cache::{Caches, Geometry};
pub use error::Error;
pub use footprint::{Footprint, Tracker};
pub use isa::{Decoded, Isa, References};
pub use leaks::{Budget, Leak, LeakCheck, LeakKind, Stack, Verdict};
pub use meter::{Calls, Meter, Metered, Spent, Stretch};
pub use probes::Probes;
pub use profile::{Caller, Causes, Cost, Cycles, Executed, Profile, Profiler, Tally};
pub use program::{Frame, Program};
pub use protocol::NEW_INTERFACE_VARIABLE;
pub use simulator::{Counts, Simulation, Simulator};
pub use stream::Analysis;
pub use tracer::{Traceable, Tracer};

/// Each call of the function with this symbol is a traced window.
const TRACED_CALL: &str = "barebench_traced_call";
