//! Says what some instructions cost: their cycles on a core, and their misses in a cache.
//!
//! A [`Model`] takes decoded [`Op`]s and what they did, a block at a time. It does not tick. For
//! each instruction it works out the cycle in which that can start, from when it is fetched, when
//! its operands are there and when its unit is free. That is as exact for a core that runs in order,
//! and many times faster. Nothing here knows where a trace comes from.
//!
//! This crate serves `cargo barebench` alone, and may change in any release.

mod clock;
mod cores;
pub mod cortex_a;
mod effect;
mod ledger;
mod memo;
mod memory;
mod model;
mod op;
mod operand_time;
mod predict;
mod state;
mod step;

pub use clock::Cause;
pub use effect::{Effect, EffectKind};
pub use ledger::{Bill, Ledger};
pub use memory::{Hierarchy, Misses, Shapes};
pub use model::{Model, Suspended};
pub use op::{Class, LR, Op, PC, Registers, SP};
pub use operand_time::OperandTime;
pub use state::{Pass, Passage};

/// Goes up with each release in which a model gives other cycles for the same code. A gate refuses the
/// cycles of another revision.
pub const REVISION: u32 = 2;
