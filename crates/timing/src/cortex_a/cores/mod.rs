//! The table of each core.

mod a53;
mod a55;
mod a7;

use super::table::Table;
use barebench_board::Core;

/// The table of a Cortex-A core. `None` for a Cortex-M.
pub(crate) fn table_of(core: Core) -> Option<&'static Table> {
    match core {
        Core::CortexA7 => Some(&a7::TABLE),
        Core::CortexA53 => Some(&a53::TABLE),
        Core::CortexA55 => Some(&a55::TABLE),
        _ => None,
    }
}
