//! Gives one core at a time the library's stack.

use super::cpu;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicUsize};

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
/// The core that last tried for the lock without atomics, known by an address on its stack.
static LAST_TO_TRY: AtomicUsize = AtomicUsize::new(0);

/// The lock, which is given back on drop.
pub(super) struct Held(());

/// Takes the lock, with interrupts masked. A core that has atomics waits for another core's opening to end.
/// None if a core without them has met another core here.
pub(super) fn take() -> Option<Held> {
    /// Far longer than an opening takes. A race without atomics can leave the lock taken, with no holder.
    const MOST_TRIES: u32 = 1 << 28;

    if cpu::has_atomics() {
        let is_won = |_| !IS_TAKEN.load(SeqCst) && !IS_TAKEN.swap(true, SeqCst);
        return (0..MOST_TRIES).any(is_won).then(|| Held(()));
    }
    // This is Lamport's splitter, which needs only loads and stores. At most one core passes it.
    let on_my_stack = 0_u8;
    let this_core = (&raw const on_my_stack).addr();
    LAST_TO_TRY.store(this_core, SeqCst);
    if IS_TAKEN.load(SeqCst) {
        return None;
    }
    IS_TAKEN.store(true, SeqCst);
    (LAST_TO_TRY.load(SeqCst) == this_core).then(|| Held(()))
}

impl Drop for Held {
    fn drop(&mut self) {
        IS_TAKEN.store(false, SeqCst);
    }
}
