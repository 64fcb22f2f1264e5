//! The little of a kernel that the benchmarks need.
#![no_std]

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A lock that serves its takers in the order in which they came.
#[derive(Default)]
pub struct TicketLock {
    next: AtomicU32,
    serving: AtomicU32,
}

impl TicketLock {
    pub const fn new() -> Self {
        Self {
            next: AtomicU32::new(0),
            serving: AtomicU32::new(0),
        }
    }

    /// Takes the lock, and gives it up again.
    #[inline]
    pub fn pass(&self) {
        let ticket = self.next.fetch_add(1, Relaxed);
        while self.serving.load(Acquire) != ticket {
            core::hint::spin_loop();
        }
        self.serving.store(ticket.wrapping_add(1), Release);
    }
}
