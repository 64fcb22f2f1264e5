//! The defmt logger. It holds a frame back until the frame is whole, so that a failure in the
//! middle of one leaves the stream clean.

use crate::lock::Owner;
use crate::{options, system};
use core::cell::UnsafeCell;

/// The most bytes of a frame that are held back. Longer frames leave in pieces.
const HELD_BYTES: usize = if cfg!(microcontroller) { 128 } else { 1024 };

static OWNER: Owner = Owner::nobody();
#[cfg_attr(target_os = "none", unsafe(link_section = ".bss.barebench"))]
static STREAM: Owned = Owned(UnsafeCell::new(Stream::new()));

struct Owned(UnsafeCell<Stream>);

// SAFETY: only the thread in `OWNER` touches the stream.
unsafe impl Sync for Owned {}

struct Stream {
    encoder: defmt::Encoder,
    held: Held,
}

impl Stream {
    const fn new() -> Self {
        Self {
            // A new encoder starts with a 0, which also ends whatever came before it.
            encoder: defmt::Encoder::new(),
            held: Held(heapless::Vec::new()),
        }
    }
}

struct Held(heapless::Vec<u8, HELD_BYTES>);

impl Held {
    fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            while self.0.push(byte).is_err() {
                self.send();
            }
        }
    }

    fn send(&mut self) {
        // Frames would garble the plain table.
        if options::filled() {
            system::write(&self.0);
        }
        self.0.clear();
    }
}

/// Starts a frame.
pub fn acquire() {
    assert!(
        OWNER.claim(),
        "defmt was used while it was formatting a message"
    );
    // SAFETY: this thread has just become the owner.
    let Stream { encoder, held } = unsafe { &mut *STREAM.0.get() };
    encoder.start_frame(|bytes| held.add(bytes));
}

/// Adds to the frame.
///
/// # Safety
/// Call it between [`acquire`] and [`release`].
pub unsafe fn write(bytes: &[u8]) {
    // SAFETY: the caller is the owner.
    let Stream { encoder, held } = unsafe { &mut *STREAM.0.get() };
    encoder.write(bytes, |bytes| held.add(bytes));
}

/// Ends the frame and sends it.
///
/// # Safety
/// Call it once after each [`acquire`].
pub unsafe fn release() {
    // SAFETY: the caller is the owner.
    let Stream { encoder, held } = unsafe { &mut *STREAM.0.get() };
    encoder.end_frame(|bytes| held.add(bytes));
    held.send();
    OWNER.release();
}

/// Drops the frame that this thread was writing, if any.
///
/// # Safety
/// The code that was writing it must never resume.
pub(crate) unsafe fn abandon() {
    if !OWNER.claim() {
        // SAFETY: this thread is the owner, and its earlier borrow is dead.
        unsafe { STREAM.0.get().write(Stream::new()) };
    }
    OWNER.release();
}
