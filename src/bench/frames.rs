//! Records in defmt frames, beside the user's own logs.

use super::Report;
use super::wire::{MAX_PLAIN_RECORD_BYTES, MAX_RECORD_BYTES, Record};
use portable_atomic::{AtomicU32, Ordering::Relaxed};

/// Reports through the defmt logger, for `cargo barebench run` or `capture` to read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frames;

/// The next record's number. All reporters share it, so that a panic handler's record keeps the numbering.
// The boards leave this section out when they look for state that a benchmark has changed.
#[cfg_attr(target_os = "none", unsafe(link_section = ".bss.barebench"))]
static SEQUENCE: AtomicU32 = AtomicU32::new(0);

impl Report for Frames {
    fn send(&mut self, record: &Record<'_>) {
        let sequence = match record {
            Record::Hello(_) => 0,
            _ => SEQUENCE.load(Relaxed),
        };
        match record {
            Record::Failed(_) => send_within::<MAX_RECORD_BYTES>(sequence, record),
            _ => send_within::<MAX_PLAIN_RECORD_BYTES>(sequence, record),
        }
        // The number advances only after sending, so that a record that overflowed the stack leaves no gap
        // before the report of that overflow.
        SEQUENCE.store(sequence.wrapping_add(1), Relaxed);
    }
}

/// Sends a record from a buffer of `BYTES` bytes. Never inlined, so that only a failure pays for the larger
/// buffer.
#[inline(never)]
fn send_within<const BYTES: usize>(sequence: u32, record: &Record<'_>) {
    // A record past the stated limits leaves a gap in the numbers, which the reader reports.
    if let Ok(sealed) = record.write(sequence, &mut [0; BYTES]) {
        log(sealed);
    }
}

fn log(sealed: &[u8]) {
    // Unlike `info!`, `println!` is never filtered out.
    defmt::println!("barebench-record {=[u8]}", sealed);
}
