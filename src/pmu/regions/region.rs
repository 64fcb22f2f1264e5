//! The totals of one region.

use crate::pmu::{Label, Reading};
use core::fmt;

/// What one region has counted, over all its calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region<const EVENTS: usize> {
    /// The region's name.
    pub name: &'static str,
    /// The calls that have ended.
    pub calls: u64,
    /// The sum for each event, net of overhead. It takes in nested regions and interrupts.
    pub totals: [Reading; EVENTS],
    /// For each event, the call that counted least.
    pub least: [Reading; EVENTS],
    /// For each event, the call that counted most.
    pub greatest: [Reading; EVENTS],
    pub(super) labels: [Label; EVENTS],
}

impl<const EVENTS: usize> fmt::Display for Region<EVENTS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} calls", self.name, self.calls)?;
        for place in 0..EVENTS {
            write!(f, ", {} {}", self.labels[place], self.totals[place])?;
            match (self.least[place].value(), self.greatest[place].value()) {
                (Ok(least), Ok(most)) if least == most => write!(f, " ({most} a call)")?,
                (Ok(least), Ok(most)) => write!(f, " ({least} to {most} a call)")?,
                _ => {}
            }
        }
        Ok(())
    }
}
