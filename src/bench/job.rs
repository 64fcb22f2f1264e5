//! A body, and what the harness needs to measure it.

use super::body::Body;
use super::wire::MAX_EVENTS;
use crate::event::Event;
use crate::pmu::native::{IS_MICROCONTROLLER, cpu};
use core::fmt::{self, Write};

/// The message for a wrong use of the harness.
pub(super) type Misuse = &'static str;

/// The most events in one benchmark. Each takes about 100 bytes of stack, asked for or not, and a
/// Cortex-M has only seven.
pub(super) const MOST_EVENTS: usize = if IS_MICROCONTROLLER { 7 } else { MAX_EVENTS };

/// What a benchmark counts. The runner's choice replaces its own, so a small stack holds one list.
pub(super) type Events = heapless::Vec<Event, MOST_EVENTS>;
pub(super) const TOO_MANY_EVENTS: Misuse = if IS_MICROCONTROLLER {
    "it asks for more than 7 events: ask for fewer"
} else {
    "it asks for more than 64 events: ask for fewer"
};

/// The seed of the secret in every window but those that look for leaks.
const MEASURING_SEED: u64 = 0x243f_6a88_85a3_08d3;

pub(super) struct Job<'j, 'a, 'b> {
    pub(super) body: &'j mut Body<'a>,
    /// The empty body. It is built by the same code as `body`, so that the two differ by the user's work
    /// alone.
    pub(super) empty: &'j mut Body<'b>,
    pub(super) source: InputSource<'j>,
    pub(super) allowed_leaks: &'j str,
    pub(super) interrupts: Interrupts,
    /// The stack pointer below all the frames of the benchmark's own code.
    pub(super) frames_start: Option<usize>,
}

/// What becomes of interrupts while a body runs.
#[derive(Clone, Copy)]
pub(super) struct Interrupts {
    pub(super) are_masked: bool,
}

impl Interrupts {
    #[inline(always)]
    pub(super) fn around<T>(self, action: impl FnOnce() -> T) -> T {
        if self.are_masked {
            cpu::without_interrupts(action)
        } else {
            action()
        }
    }
}

/// Where a body's inputs come from.
#[derive(Clone, Copy)]
pub(super) enum InputSource<'s> {
    Plain,
    /// The input is made from a secret. With `is_pattern`, the seed is the number of a
    /// [`Secret`](super::Secret).
    Secret {
        is_pattern: bool,
    },
    /// The seed is a place in a list of `count` values, at least one. `name` prints a value.
    Sweep {
        count: u32,
        name: &'s dyn Fn(u32, &mut dyn Write) -> fmt::Result,
    },
}

impl InputSource<'_> {
    /// The calls that it takes to try every input.
    pub(super) fn inputs(self) -> u32 {
        match self {
            Self::Sweep { count, .. } => count,
            Self::Plain | Self::Secret { .. } => 1,
        }
    }

    /// The seed of this sample, counting from 0. The first call has that of sample 0.
    pub(super) fn seed(self, sample: u32) -> u64 {
        match self {
            Self::Sweep { count, .. } => sample.checked_rem(count).unwrap_or(0).into(),
            Self::Plain | Self::Secret { .. } => MEASURING_SEED,
        }
    }
}

/// The greatest figure so far, and the first sample that had it.
#[derive(Clone, Copy, Default)]
pub(super) struct Peak {
    pub(super) amount: u64,
    pub(super) sample: u32,
}

impl Peak {
    pub(super) fn note(&mut self, amount: u64, sample: u32) {
        if amount > self.amount {
            *self = Self { amount, sample };
        }
    }
}
