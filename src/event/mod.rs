//! What to count. Nothing here touches hardware, so all of it also runs on the host.

pub mod arm;
mod catalog;
mod counter_set;
#[cfg_attr(
    not(feature = "catalogs"),
    allow(dead_code, reason = "each family uses a part")
)]
pub(crate) mod dialect;
mod generic;
mod identity;
pub mod netburst;
mod pmu_info;
mod portable;
pub mod s390x;
mod spec;
mod timer;
pub mod x86;

pub use catalog::{Catalog, Combines, Entry, Mask};
pub use counter_set::CounterSet;
pub use dialect::{CounterName, Mapping};
pub use generic::Generic;
pub use identity::{Family, Identity};
pub use pmu_info::PmuInfo;
pub use portable::{Event, Levels, What};
pub use spec::{Placed, Placement, Spec, SpecError};
