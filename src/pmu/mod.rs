//! How to count: the counter layer, and one folder of drivers for each architecture.

#[macro_use]
mod reason;

pub mod arm;
mod backend;
pub(crate) mod call;
pub mod cortex_m;
mod counters;
pub(crate) mod health;
mod label;
mod lock;
pub(crate) mod native;
mod owner;
mod reading;
pub(crate) mod regions;
// The x86 driver's lock needs compare-and-swap, which every core that could use that driver has.
#[cfg(target_has_atomic = "8")]
pub mod x86;

pub mod riscv;
pub mod s390x;
mod sampling;
mod timer;
mod token;

pub use backend::{Backend, Class, IntoEvent, Resolved};
pub use call::{Call, KNOWN_LOOP_INSTRUCTIONS};
pub use counters::Counters;
pub use health::{Findings, Health};
pub use label::Label;
pub use native::{Native, detect, without_interrupts};
pub use reading::{Reading, Status};
pub use reason::Reason;
pub use regions::{Region, Regions, RegionsError};
pub use sampling::{Sample, Sampler, SamplingError};
pub use timer::{Clock, Timer, TimerDriver, TimerEvent};
pub use token::{Outlook, Pmu, Taken};

pub(crate) use {backend::sealed::Sealed, counters::Programmed, token::Introduction};
