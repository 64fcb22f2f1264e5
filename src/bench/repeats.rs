//! Whether a body's calls repeat.
//!
//! A call is decided by the memory that it finds. So if all the memory that a benchmark can reach is
//! the same after two rounds of its inputs, every later round is like the last.

use core::ops::Range;

/// Hashes the statics, the heap and these addresses of the stack. `None` if it cannot see them all.
pub(super) type Fingerprint = fn(Range<usize>) -> Option<usize>;

/// The most times that memory is hashed. Each look takes time, so memory that has changed this often is taken
/// to go on changing.
const MOST_LOOKS: u8 = 4;

/// All the memory that a benchmark can reach.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    pub(super) fingerprint: Fingerprint,
    /// The lowest and the highest address of the benchmark's frames, which hold its closures.
    pub(super) frames: (usize, usize),
}

/// Compares a benchmark's memory between rounds.
pub(super) struct Repeats<'m> {
    memory: Option<&'m Memory>,
    looks: u8,
    /// The calls that had been made at the last look, and what it saw.
    last: Option<(u32, usize)>,
    /// The calls between two looks that saw the same.
    period: Option<u32>,
}

impl<'m> Repeats<'m> {
    /// Starts comparing `memory`. With `None`, calls are never shown to repeat.
    pub(super) fn new(memory: Option<&'m Memory>) -> Self {
        Self {
            memory,
            looks: 0,
            last: None,
            period: None,
        }
    }

    /// Looks at the memory after so many `calls`, if they are whole rounds of the `inputs`.
    #[inline(never)]
    pub(super) fn look(&mut self, calls: u32, inputs: u32) {
        let is_due =
            calls.is_multiple_of(inputs) && self.period.is_none() && self.looks < MOST_LOOKS;
        let Some(Memory {
            fingerprint,
            frames,
        }) = self.memory.filter(|_| is_due)
        else {
            return;
        };
        self.looks += 1;
        let now = fingerprint(frames.0..frames.1);
        if let Some((earlier_calls, earlier)) = self.last
            && now == Some(earlier)
            && calls > earlier_calls
        {
            self.period = Some(calls - earlier_calls);
        }
        self.last = now.map(|hash| (calls, hash));
    }

    /// The number of calls after which they repeat, once that has been shown.
    pub(super) fn period(&self) -> Option<u32> {
        self.period
    }
}
