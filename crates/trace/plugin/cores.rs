//! Which of several cores is running.
//!
//! From 10.0 on, a QEMU whose cores share a thread tells a callback of the core that first ran the
//! block. So the running one is looked up in QEMU's own variables.

use crate::abi::{self, Handle};
use std::ffi::c_int;

/// The version of the plugin interface that QEMU 10.0 has, and shares with 9.2.
pub(crate) const MAY_MIX_THEM: c_int = 4;

pub(crate) struct Cores {
    /// QEMU's variable for the running core.
    running: *const Handle,
    all: Vec<Handle>,
}

impl Cores {
    /// Finds QEMU's cores. Call this on the cores' thread. `None` if QEMU is built without modules, and so
    /// hides its variables.
    pub(crate) fn find(count: u32) -> Option<Self> {
        // SAFETY: the function has this type in every QEMU, and gives null for a core that is absent.
        unsafe {
            let get = abi::function::<unsafe extern "C" fn(c_int) -> Handle>(c"qemu_get_cpu")?;
            Some(Self {
                running: crate::os::symbol(c"current_cpu")?.cast(),
                all: (0..count).map(|number| get(number as c_int)).collect(),
            })
        }
    }

    pub(crate) fn running(&self) -> Option<u32> {
        // SAFETY: the variable lasts as long as its thread, on which every callback runs.
        let running = unsafe { self.running.read() };
        let number = self.all.iter().position(|&core| core == running)?;
        Some(number as u32)
    }
}
