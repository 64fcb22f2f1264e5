//! Where windows come from: the marks of barebench's harness, or the calls of some functions.
//!
//! A source of windows gets every block of a trace. It follows them with the one call stack, and
//! shows an [`Analysis`](crate::Analysis) the steps and the windows.

mod calls;
mod harness;
mod inlined;
mod landmarks;
mod opener;
mod roster;
mod spans;
mod stretch;
mod watchdog;
mod whole;

pub use calls::{Calls, Choices, Followed, Stop};
pub use harness::{Harness, Memory, Watched};
#[cfg(test)]
pub(crate) use landmarks::Landmark;
pub use landmarks::Landmarks;
pub use roster::{Case, MOST_CASES, Row};
pub use stretch::{Pieces, Stretch};

use crate::Error;
use crate::code::{BlockId, Code};
use crate::flow::Signs;
use barebench_timing::Effect;

/// What a [`Tracer`](crate::Tracer) feeds. Only this crate can implement it.
pub trait Windows {
    /// What is found in the whole trace.
    type Outcome;

    /// Whether a sleep that nothing ends is the end of the trace.
    const ENDS_IN_SLEEP: bool = false;

    /// The addresses at which a window may begin or end without a branch.
    fn cuts(&self) -> Vec<u64> {
        Vec::new()
    }

    /// The machine has this many cores.
    fn expect_cores(&mut self, _count: u32) {}

    /// From here on, a block may be said to run on another core than it does.
    fn doubt_cores(&mut self);

    /// What follows runs on this core.
    fn turn_to(&mut self, core: u32);

    /// A block starts. `signs` is `None` if they would all be the default.
    fn arrive(&mut self, code: &Code, block: BlockId, signs: Option<&Signs>);

    /// An instruction of the last block has done this.
    fn effect(&mut self, effect: Effect);

    /// A core's registers have this cause for the exception that it is taking.
    fn note_cause(&mut self, _cause: u32) {}

    /// A core's registers have this address for the exception that it is taking.
    fn note_bad_address(&mut self, _address: u64) {}

    /// The last block has put the core to sleep for so many cycles.
    fn sleep(&mut self, _cycles: u64) {}

    /// Only this beginning of the last block ran.
    fn shorten(&mut self, beginning: BlockId);

    /// Whether no more of the trace is wanted. Some more blocks may still come.
    fn is_done(&self) -> bool;

    /// The trace has ended.
    fn finish(self, code: &Code) -> Result<Self::Outcome, Error>;
}
