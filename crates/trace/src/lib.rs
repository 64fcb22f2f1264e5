//! Explains a count from a trace of every instruction that made it.
//!
//! A [`Tracer`] lends QEMU a plugin, or listens to a simulator of RTL. A source of
//! [`windows`] picks the calls out of that trace, following calls, exceptions, threads and cores,
//! and shows them to an [`Analysis`]. The trace is consumed as it arrives, so memory depends on the
//! size of the code and not on how long it runs. A [`Program`] turns the addresses in the results into
//! functions and lines.
//!
//! This crate serves `cargo barebench` alone, and may change in any release.
//!
//! ```no_run
//! use barebench_trace::windows::{Calls, Choices, Stretch};
//! use barebench_trace::{Costs, Detail, Program, Traceable, Tracer};
//! use std::process::Command;
//!
//! # fn count(stretch: Stretch) -> Result<(), Box<dyn std::error::Error>> {
//! let program = Program::load("firmware.elf".as_ref())?.on_cortex_m();
//! let choices = Choices { stretches: vec![stretch], most_calls: 100, ..Choices::default() };
//! let windows = move || Calls::new(choices, Costs::new(None, false));
//! let tracer = Tracer::new(Traceable::Qemu, &program, &Detail::default(), windows)?;
//! Command::new("qemu-system-arm")
//!     .args(["-M", "mps2-an386", "-icount", "0", "-semihosting", "-kernel", "firmware.elf"])
//!     .args(tracer.arguments())
//!     .status()?;
//! let calls = tracer.finish()?;
//! # Ok(()) }
//! ```

mod analysis;
mod code;
mod cortex_m_map;
mod detail;
mod error;
mod fault;
mod flow;
#[cfg(not(test))]
mod hot_loops;
mod isa;
#[allow(dead_code, reason = "the host asks only what may change stacks")]
#[path = "../plugin/opcodes.rs"]
mod opcodes;
#[path = "../plugin/os.rs"]
mod os;
mod program;
#[allow(dead_code, reason = "only the plugin encodes")]
#[path = "../plugin/protocol.rs"]
mod protocol;
#[allow(dead_code, reason = "only the plugin decodes")]
#[path = "../plugin/settings.rs"]
mod settings;
mod stream;
pub mod tap;
#[cfg(test)]
mod tests;
mod tracer;
pub mod windows;

pub use analysis::caches::Counts;
pub use analysis::costs::{Costs, Priced, Spent};
pub use analysis::footprint::Footprint;
pub use analysis::gaps::Gaps;
pub use analysis::inspection::{Inquiry, Inspected, Inspection, Profiled};
pub use analysis::layout::{Layout, Section};
pub use analysis::leaks::{Budget, Leak, LeakCheck, LeakKind, Stack, Trial, Tried, Verdict};
pub use analysis::profile::{
    Caller, Causes, Cost, CycleSource, Cycles, Executed, Profile, Profiler, Sum, Tally,
};
pub use analysis::room::Room;
pub use analysis::survey::{Questions, Survey, Surveyed};
pub use analysis::timeline::{MOST_SLICES, Slice, Timeline};
pub use analysis::{Analysis, ByCall, Role, Window};
pub use code::Block;
pub use detail::{Detail, Probes};
pub use error::Error;
pub use fault::Fault;
pub use flow::{Contexts, Owner, Step};
pub use isa::{Decoded, Isa, NamedRegister, References};
pub use program::{Frame, InlinedCopy, Mark, Moved, Program, Symbol, untagged};
pub use settings::{Accesses, NEW_INTERFACE_VARIABLE, Plant, Register, Target};
pub use tracer::{Traceable, Tracer};
