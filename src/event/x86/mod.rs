//! The events of Intel's architectural PMU, Nehalem's uncore and AMD.
//!
//! All three are programmed through event selectors of much the same layout. A typed event, or
//! the [`Event`](super::Event) that it converts into, says what to count on any core of its
//! family.

mod amd;
#[cfg(feature = "catalog-x86")]
mod attributes;
#[cfg(feature = "catalog-x86")]
pub(super) mod dialect;
mod encoding;
mod intel;
mod intel_designs;
mod intel_generics;
mod processor;
#[doc(hidden)]
pub mod selector;
mod typed;

#[doc(hidden)]
pub use encoding::{Encoding, Unfit};
#[doc(hidden)]
pub use processor::{CoreType, Features, Processor, Signature, Vendor};
pub use typed::{AmdEvent, IntelEvent, UncoreEvent};
