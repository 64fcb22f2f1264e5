//! What to count. Nothing here touches hardware, so all of it also runs on the host.

pub mod arm;
#[cfg(feature = "names")]
mod catalog;
pub mod cortex_m;
#[cfg(feature = "names")]
#[cfg_attr(
    not(feature = "catalogs"),
    allow(dead_code, reason = "each family uses a part")
)]
pub(crate) mod dialect;
#[cfg(feature = "names")]
pub(crate) mod families;
mod generic;
mod identity;
#[cfg_attr(
    not(target_has_atomic = "8"),
    allow(dead_code, unused_imports, reason = "its driver is left out")
)]
pub mod netburst;
#[cfg(feature = "names")]
mod pmu_info;
mod portable;
pub mod riscv;
pub mod s390x;
#[cfg(feature = "names")]
pub(crate) mod spec;
#[cfg(feature = "names")]
mod timer;
mod word;
#[cfg_attr(
    not(target_has_atomic = "8"),
    allow(dead_code, reason = "its driver is left out")
)]
pub mod x86;

#[doc(inline)]
pub use crate::plan::CounterSet;
#[cfg(feature = "names")]
pub use catalog::{Catalog, Combines, Entry, Mask};
#[cfg(feature = "names")]
pub use dialect::CounterName;
pub use generic::Generic;
pub use identity::{Family, Identity};
#[cfg(feature = "names")]
pub use pmu_info::PmuInfo;
pub use portable::{Event, Levels, Mapping, What};
#[cfg(feature = "names")]
pub use spec::{Placed, Placement, Spec, SpecError};
