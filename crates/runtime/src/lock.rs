//! Locks that need no compare-and-swap of a core that has none.
//!
//! A kernel runs on one core, so there it is enough to keep interrupts out for a moment.

use crate::system;
use core::cell::UnsafeCell;
use core::sync::atomic::{AtomicUsize, Ordering};

const NOBODY: usize = 0;

/// The thread that holds a lock, if any.
pub(crate) struct Owner(AtomicUsize);

/// Which thread held the lock, when a claim fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holder {
    ThisThread,
    Another,
}

impl Owner {
    pub(crate) const fn nobody() -> Self {
        Self(AtomicUsize::new(NOBODY))
    }

    /// Makes this thread the owner, if there is none.
    #[inline]
    pub(crate) fn try_claim(&self) -> Result<(), Holder> {
        let me = system::thread();
        let earlier = core::cfg_select! {
            target_has_atomic = "ptr" => {{
                let swapped = (self.0).compare_exchange(NOBODY, me, Ordering::Acquire, Ordering::Relaxed);
                swapped.unwrap_or_else(|owner| owner)
            }}
            _ => {
                crate::arch::without_interrupts(|| {
                    let earlier = self.0.load(Ordering::Acquire);
                    self.0.store(me, Ordering::Relaxed);
                    earlier
                })
            }
        };
        match earlier {
            NOBODY => Ok(()),
            _ if earlier == me => Err(Holder::ThisThread),
            _ => Err(Holder::Another),
        }
    }

    /// Waits to become the owner. False if this thread is the owner already.
    #[inline]
    pub(crate) fn claim(&self) -> bool {
        loop {
            match self.try_claim() {
                Err(Holder::Another) => core::hint::spin_loop(),
                claimed => return claimed.is_ok(),
            }
        }
    }

    #[inline]
    pub(crate) fn release(&self) {
        self.0.store(NOBODY, Ordering::Release);
    }
}

/// A value that one thread uses at a time.
pub(crate) struct Shared<T> {
    owner: Owner,
    value: UnsafeCell<T>,
}

// SAFETY: only the owner reaches the value, and only once at a time.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self {
            owner: Owner::nobody(),
            value: UnsafeCell::new(value),
        }
    }

    /// Runs `action` on the value. `None` if this thread is using the value already, and has been interrupted
    /// or has failed.
    #[inline]
    pub(crate) fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> Option<R> {
        if !self.owner.claim() {
            return None;
        }
        // SAFETY: this thread has just become the owner.
        let result = action(unsafe { &mut *self.value.get() });
        self.owner.release();
        Some(result)
    }
}
