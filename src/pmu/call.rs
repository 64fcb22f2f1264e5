//! The one call that a window makes.
//!
//! Two `asm!` blocks around a closure are not exact: the compiler moves work across them,
//! differently at each site. So a naked function opens the window, calls through a pointer and
//! closes it, and the compiler has no say in what lies between.

use super::native::cpu;
use core::marker::PhantomData;
use core::ptr;

/// What a window calls: `entry(slot, body)`.
pub(crate) type Entry = unsafe extern "C" fn(slot: *mut u8, body: *mut u8);

/// The instructions in each round of the self-test's loop. One is a load and one a branch.
#[doc(hidden)]
pub const KNOWN_LOOP_INSTRUCTIONS: u64 = 3;

/// A call that is sound to make once.
#[doc(hidden)]
pub struct Call<'a> {
    pub(crate) entry: Entry,
    pub(crate) slot: *mut u8,
    pub(crate) body: *mut u8,
    borrow: PhantomData<&'a mut ()>,
}

impl Call<'_> {
    /// # Safety
    /// `entry(slot, body)` must be sound to call once during the lifetime.
    pub(crate) unsafe fn new(entry: Entry, slot: *mut u8, body: *mut u8) -> Self {
        Self {
            entry,
            slot,
            body,
            borrow: PhantomData,
        }
    }

    /// The self-test's loop, with this many rounds and at least one.
    pub(crate) fn known_loop(rounds: usize) -> Self {
        static WORD: usize = 0;
        let rounds = ptr::without_provenance_mut(rounds.max(1));
        // SAFETY: the loop takes its first argument as a count and only reads its second.
        unsafe { Self::new(cpu::KNOWN_LOOP, rounds, (&raw const WORD).cast_mut().cast()) }
    }

    /// The rounds, if this is the self-test's loop. A software PMU needs them to count it.
    pub fn known_loop_rounds(&self) -> Option<usize> {
        ptr::fn_addr_eq(self.entry, cpu::KNOWN_LOOP).then(|| self.slot.addr())
    }

    /// Makes the call.
    #[inline(always)]
    pub fn run(self) {
        // SAFETY: `new` was promised this, and `self` is used up.
        unsafe { (self.entry)(self.slot, self.body) };
        // The fence rules out a tail call. A tracer ends the window at the instruction after the call.
        core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
    }
}
