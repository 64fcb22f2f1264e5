//! The benchmark with which to go on after the runner has reset the machine.
//!
//! The bookmark lies at the start of the heap, which neither a loader nor the boot code writes.

use super::layout;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The benchmark index that this boot found in the bookmark, or 0 for none.
static FOUND: AtomicU32 = AtomicU32::new(0);
/// Tells a bookmark from what else the heap may have held.
const SEAL: u32 = 0xb00c_3a2c;

fn place() -> Option<*mut [u32; 2]> {
    let heap = layout::heap();
    (heap.len() >= size_of::<[u32; 2]>())
        .then(|| core::ptr::with_exposed_provenance_mut(heap.start))
}

/// Takes the bookmark out of the heap.
///
/// # Safety
/// The allocator must not have its memory yet.
pub(super) unsafe fn pick_up() {
    if let Some(place) = place() {
        // SAFETY: this is aligned RAM that nothing uses yet.
        let [index, sealed] = unsafe {
            let words = place.read_volatile();
            place.write_volatile([0; 2]);
            words
        };
        FOUND.store(if sealed == index ^ SEAL { index } else { 0 }, Relaxed);
    }
}

/// The first benchmark that is still to run, if this boot follows a reset.
pub(crate) fn resumes_at() -> u32 {
    FOUND.load(Relaxed)
}

/// Leaves a bookmark, and waits to be reset.
pub(crate) fn await_reset(index: u32, announce: impl FnOnce()) -> ! {
    if let Some(place) = place() {
        // SAFETY: this never returns to code that uses the heap.
        unsafe { place.write_volatile([index, index ^ SEAL]) };
    }
    announce();
    loop {
        core::hint::spin_loop();
    }
}
