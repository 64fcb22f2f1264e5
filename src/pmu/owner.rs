//! Which cores' PMUs are taken.
//!
//! Only loads and stores are used: exclusive accesses can fail for ever while the MMU is off, and
//! some cores have none. That is enough because a core writes only its own entry.

use super::native::{IS_MICROCONTROLLER, cpu};
use portable_atomic::{AtomicU32, Ordering::Relaxed};

const ENTRIES: u32 = if IS_MICROCONTROLLER { 1 } else { 64 };

/// For each entry, the complement of the owning core's number, so that 0 means free.
static OWNERS: [AtomicU32; ENTRIES as usize] = [const { AtomicU32::new(0) }; ENTRIES as usize];

/// The right to one core's PMU, given back on drop.
pub(super) struct Ownership {
    /// The complement of the owning core's number, or 0 for no core.
    owner: u32,
    entry: Option<&'static AtomicU32>,
}

impl Ownership {
    /// The ownership of a timer, which any number of owners may read.
    pub(super) const SHARED: Self = Self {
        owner: 0,
        entry: None,
    };

    /// Claims the PMU of this core. `None` if the core already holds it.
    pub(super) fn claim(core: Option<u32>) -> Option<Self> {
        let Some(number) = core else {
            return Some(Self::SHARED);
        };
        // Arm's clusters count from bits 8 and 16, and are folded in to get entries of their own.
        let folded = number ^ number >> 5 ^ number >> 11;
        let entry = &OWNERS[(folded & (ENTRIES - 1)) as usize];
        let owner = cpu::without_interrupts(|| {
            let owner = entry.load(Relaxed);
            if owner == 0 {
                entry.store(!number, Relaxed);
            }
            owner
        });
        // If another core shares the entry, this one goes unrecorded rather than without a PMU.
        (owner != !number).then(|| Self {
            owner: !number,
            entry: (owner == 0).then_some(entry),
        })
    }

    pub(super) fn is_of(&self, core: Option<u32>) -> bool {
        self.owner == core.map_or(0, |number| !number)
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        if let Some(entry) = self.entry {
            entry.store(0, Relaxed);
        }
    }
}
