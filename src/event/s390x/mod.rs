//! The counters of the s390x CPU-measurement counter facility.
//!
//! Nothing is programmed here: each counter has one fixed meaning, and belongs to a set that is
//! authorised and switched as a whole.

mod counter;
#[cfg(feature = "catalog-s390x")]
pub(super) mod dialect;
mod machine;

pub(crate) use counter::PLACES;
pub use counter::{Counter, Set};
#[doc(hidden)]
pub use machine::Facilities;
pub use machine::{Model, SamplingLimits};
