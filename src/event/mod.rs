//! What to count. Nothing here touches hardware, so all of it also runs on the host.

pub mod arm;
mod catalog;
mod counter_set;
#[allow(dead_code)]
mod dialect;
mod generic;
mod identity;
pub mod netburst;
mod pmu_info;
mod portable;
pub mod s390x;
pub mod x86;

pub use catalog::{Catalog, Combines, Entry, Mask};
pub use counter_set::CounterSet;
pub use dialect::{CounterName, Mapping};
pub use generic::Generic;
pub use identity::{Family, Identity};
pub use pmu_info::PmuInfo;
pub use portable::{Event, Levels, What};
