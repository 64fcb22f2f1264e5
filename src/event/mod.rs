//! What to count. Nothing here touches hardware, so all of it also runs on the host.

mod counter_set;
mod generic;
mod identity;
pub mod netburst;
mod portable;

pub use counter_set::CounterSet;
pub use generic::Generic;
pub use identity::{Family, Identity};
pub use portable::{Event, Levels, What};
