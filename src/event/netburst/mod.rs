//! The Pentium 4's events.
//!
//! An event takes two registers: an ESCR, which selects it, and the CCCR of a counter that is wired
//! to that ESCR. Some also need a helper event on a second ESCR, which tags what they count.

#[cfg(feature = "catalog-x86")]
pub(super) mod dialect;
mod event;
mod kind;
mod matrix;
mod model;
mod portable;
mod route;
mod tagging;

pub use event::{Awake, Event, Invalid};
pub use kind::Kind;
#[doc(hidden)]
pub use matrix::{COUNTERS, Escr, cccr_msr, counter_msr};
#[doc(hidden)]
pub use model::Model;
pub(crate) use route::CCCR_ENABLE;
#[doc(hidden)]
pub use route::{Route, Setting, Thread};
pub use tagging::Replay;
