//! Sampling: where the CPU stands, about every so many cycles.
//!
//! Each architecture builds its sampler in its own way, from memory that the caller lends it.
//! From there on they are used alike.

use super::{Reason, Sealed};
use core::fmt;
use core::sync::atomic::{Ordering::SeqCst, compiler_fence};

/// One look at the running code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample<'a> {
    /// The address of the instruction.
    pub address: u64,
    /// The tag in force, on a CPU that records one. Otherwise 0.
    pub tag: u64,
    /// The hardware's own record of the sample, on a CPU that writes one. Otherwise empty.
    pub raw: &'a [u8],
}

/// Why a sampler did not start, or cannot say what it missed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SamplingError {
    /// The period is outside this machine's limits.
    Period {
        /// The period asked for, in cycles.
        asked: u64,
        /// The shortest period that the machine takes.
        min: u64,
        /// The longest period that the machine takes.
        max: u64,
    },
    /// The memory lent to the sampler is too small.
    Memory {
        /// The bytes lent.
        given: usize,
        /// The fewest bytes that serve.
        needed: usize,
    },
    /// The machine cannot sample, or may not.
    Unavailable(Reason),
}

impl SamplingError {
    /// The cause and the remedy, without the figures.
    pub const fn reason(self) -> Reason {
        match self {
            Self::Period { .. } => Reason::SAMPLING_PERIOD,
            Self::Memory { .. } => Reason::SAMPLING_MEMORY,
            Self::Unavailable(reason) => reason,
        }
    }
}

impl From<Reason> for SamplingError {
    fn from(reason: Reason) -> Self {
        Self::Unavailable(reason)
    }
}

impl fmt::Display for SamplingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Period { asked, min, max } => write!(
                f,
                "this machine cannot sample every {asked} cycles: pick a period from {min} to {max}"
            ),
            Self::Memory { given, needed } => write!(
                f,
                "{given} bytes are too few for the sampler: lend it at least {needed}"
            ),
            Self::Unavailable(reason) => reason.fmt(f),
        }
    }
}

impl core::error::Error for SamplingError {}

/// Notes where the CPU stands, about every so many cycles. Dropping it stops it.
///
/// ```
/// use barebench::pmu::{Sampler, SamplingError};
///
/// /// The samples of `work` that fall in `code`, and the samples lost.
/// fn share(
///     sampler: &mut impl Sampler,
///     code: core::ops::Range<u64>,
///     work: impl FnOnce(),
/// ) -> Result<(u64, u64), SamplingError> {
///     sampler.sample(50_000, work)?;
///     let mut hits = 0;
///     let lost = sampler.drain(|sample| hits += u64::from(code.contains(&sample.address)))?;
///     Ok((hits, lost))
/// }
/// ```
pub trait Sampler: Sealed {
    /// Samples about every `period` cycles from now on. Samples not yet drained are kept.
    ///
    /// # Errors
    /// The period is outside the machine's limits, or the machine will not sample.
    fn start(&mut self, period: u64) -> Result<(), SamplingError>;

    /// Stops, and keeps the samples. Does nothing if already stopped.
    fn stop(&mut self);

    /// Hands out the samples, oldest first, and frees their room. A running sampler goes on
    /// running, and may keep its newest samples for the next drain.
    ///
    /// Gives the number of samples lost for want of room since the last drain.
    ///
    /// # Errors
    /// The machine lost samples without counting them. What it kept is still handed out.
    fn drain(&mut self, each: impl FnMut(Sample<'_>)) -> Result<u64, SamplingError>;

    /// Samples one call of `work`.
    ///
    /// # Errors
    /// As for [`start`](Self::start). Then `work` does not run.
    fn sample<T>(&mut self, period: u64, work: impl FnOnce() -> T) -> Result<T, SamplingError> {
        self.start(period)?;
        compiler_fence(SeqCst);
        let result = core::hint::black_box(core::hint::black_box(work)());
        compiler_fence(SeqCst);
        self.stop();
        Ok(result)
    }
}
