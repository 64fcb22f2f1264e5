//! Holds a benchmark to the limits that it states, where no runner does.

use super::wire::Resource;
use crate::event::Generic;
use heapless::Vec;

/// The most named events whose peaks are kept for one benchmark. A limit on a further event fails.
const MOST_EVENTS: usize = 8;
const UNITS: [(&str, u32); 7] = [
    ("", 0),
    ("b", 0),
    ("k", 10),
    ("kb", 10),
    ("kib", 10),
    ("mb", 20),
    ("mib", 20),
];

/// Why a limit does not hold.
pub(super) enum Breach {
    /// A call took this much.
    Reached(u64),
    /// The limit's event has no number, or its value is no whole number or size.
    Unchecked,
}

/// An event or resource that a limit can name. It is smaller than the name's text, because a microcontroller
/// keeps several.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Named {
    Generic(Generic),
    Resource(Resource),
}

impl Named {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Generic(generic) => generic.name(),
            Self::Resource(Resource::StackBytes) => "stack-bytes",
            Self::Resource(Resource::HeapAllocations) => "heap-allocations",
            Self::Resource(Resource::HeapBytes) => "heap-bytes",
            Self::Resource(Resource::HeapPeakBytes) => "heap-peak-bytes",
            Self::Resource(Resource::Polls) => "polls",
        }
    }
}

/// Stands for a peak that is too large to keep.
const UNKNOWN: usize = usize::MAX;

/// The most that any call of one benchmark took, for each event that has a number.
pub(super) struct Peaks(Vec<(Named, usize), MOST_EVENTS>);

impl Peaks {
    pub(super) const fn new() -> Self {
        Self(Vec::new())
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn note(&mut self, event: Named, amount: u64) {
        let amount = usize::try_from(amount).unwrap_or(UNKNOWN);
        match self.0.iter_mut().find(|(known, _)| *known == event) {
            Some((_, peak)) => *peak = amount.max(*peak),
            None => _ = self.0.push((event, amount)),
        }
    }

    /// Checks one limit, such as `stack-bytes=1KiB`, against the peaks.
    pub(super) fn check(&self, limit: &[u8]) -> Result<(), Breach> {
        let mut parts = limit.split(|&byte| byte == b'=').map(<[u8]>::trim_ascii);
        let (event, most) = (
            parts.next().unwrap_or_default(),
            parts.next().and_then(amount),
        );
        let peak = self
            .0
            .iter()
            .find(|(known, _)| known.name().as_bytes().eq_ignore_ascii_case(event));
        match peak.zip(most) {
            None | Some((&(_, UNKNOWN), _)) => Err(Breach::Unchecked),
            Some((&(_, peak), most)) if peak as u64 > most => Err(Breach::Reached(peak as u64)),
            Some(_) => Ok(()),
        }
    }
}

fn amount(text: &[u8]) -> Option<u64> {
    let length = text
        .iter()
        .take_while(|&&byte| byte.is_ascii_digit() || byte == b'_')
        .count();
    let (digits, unit) = text.split_at_checked(length).filter(|_| length > 0)?;
    let (_, shift) = UNITS
        .iter()
        .find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(unit.trim_ascii()))?;
    let mut digits = digits.iter().filter(|byte| byte.is_ascii_digit());
    let number = digits.try_fold(0_u64, |number, digit| {
        number.checked_mul(10)?.checked_add((digit - b'0').into())
    });
    number?.checked_mul(1 << shift)
}
