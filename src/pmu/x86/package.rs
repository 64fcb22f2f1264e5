//! One owner at a time for the counters that a package's cores share.

use crate::pmu::native::cpu;
use spin::mutex::SpinMutex;

/// The packages whose shared counters are in use.
static OWNED: SpinMutex<heapless::Vec<u32, 32>> = SpinMutex::new(heapless::Vec::new());

/// The right to a package's shared counters, given back on drop.
#[derive(Debug)]
pub(super) struct PackageClaim(u32);

impl PackageClaim {
    /// Claims a package's shared counters. `None` if another core has them. It does not wait, because that
    /// core may keep them for good.
    pub(super) fn take(package: u32) -> Option<Self> {
        cpu::without_interrupts(|| {
            let mut owned = OWNED.lock();
            let free = !owned.contains(&package) && owned.push(package).is_ok();
            free.then(|| Self(package))
        })
    }
}

impl Drop for PackageClaim {
    fn drop(&mut self) {
        cpu::without_interrupts(|| OWNED.lock().retain(|&package| package != self.0));
    }
}
