//! What the self-test means on Arm. The verdicts are worked out only for the events in use.

use super::registers::Registers;
use super::unit::Unit;
use crate::pmu::health::{Trial, tried};
use crate::pmu::{Class, Findings, Reason};

/// What the self-test of an Arm PMU showed.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Outcome<R> {
    pub(super) trial: Trial,
    pub(super) unit: Unit<R>,
}

impl<R: Registers> Findings for Outcome<R> {
    #[inline(always)]
    fn is_emulated(self) -> bool {
        self.trial.is_emulated()
    }

    /// Why this class counted nothing. No register shows Secure state from below EL3, but only Secure state
    /// stops one kind of counter and not the other.
    #[inline(always)]
    fn dead(self, class: Class) -> Option<Reason> {
        let likely = self.trial.dead(class)?;
        // An emulator counts cycles as an event even when it counts no instructions.
        let counts_events = (self.trial).any(tried::CYCLES_AS_EVENT | tried::OTHERS);
        Some(match class {
            _ if !self.unit.has_el3() => likely,
            Class::Time if self.unit.core.is_aarch64() && counts_events => {
                Reason::ARM_SECURE_CYCLES
            }
            Class::Time => likely,
            _ if counts_events || !self.trial.any(tried::CYCLES) => likely,
            _ if self.unit.core.is_aarch64() && self.unit.is_at(3) => Reason::ARM_NO_EVENT_AT_EL3,
            _ => Reason::ARM_SECURE_STATE,
        })
    }

    #[inline(always)]
    fn caveat(self, class: Class) -> Option<Reason> {
        self.trial.caveat(class)
    }
}
