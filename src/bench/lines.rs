//! Records as lines of text, for firmware that has no defmt logger.

use super::Report;
use super::wire::{FRAME_PREFIX, MAX_RECORD_BYTES, Record};

/// Reports through any function that writes bytes, for `cargo barebench capture` to read.
///
/// Each record is a line of ASCII with a checksum. Other output may come between two lines.
///
/// ```
/// use barebench::{Harness, Lines, Pmu};
///
/// let (mut console, mut samples) = (Vec::new(), [0; 1024]);
/// let lines = Lines::new(|bytes: &[u8]| console.extend(bytes));
/// Harness::new(Pmu::take()?, lines, &mut samples).finish();
/// assert!(console.starts_with(b"barebench-record ["));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Lines<W> {
    write: W,
    sequence: u32,
}

impl<W: FnMut(&[u8])> Lines<W> {
    /// A report that sends its lines to `write`, which must send all the bytes that it is given.
    pub const fn new(write: W) -> Self {
        Self { write, sequence: 0 }
    }
}

impl<W: FnMut(&[u8])> Report for Lines<W> {
    #[inline(never)]
    fn send(&mut self, record: &Record<'_>) {
        if let Record::Hello(_) = record {
            self.sequence = 0;
        }
        // A record past the stated limits leaves a gap in the numbers, which the reader reports.
        if let Ok(sealed) = record.write(self.sequence, &mut [0; MAX_RECORD_BYTES]) {
            // This is how a defmt decoder prints a record, so one reader serves both.
            (self.write)(FRAME_PREFIX.as_bytes());
            for (place, &byte) in sealed.iter().enumerate() {
                (self.write)(if place == 0 { b"[" } else { b"," });
                let digits = [byte / 100, byte / 10 % 10, byte % 10].map(|digit| b'0' + digit);
                let leading_zeros = usize::from(byte < 100) + usize::from(byte < 10);
                (self.write)(digits.get(leading_zeros..).unwrap_or_default());
            }
            (self.write)(b"]\n");
        }
        self.sequence = self.sequence.wrapping_add(1);
    }
}
