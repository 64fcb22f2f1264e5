//! When each register's value is there.

use crate::op::{Registers, each};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Scoreboard([u64; 32]);

impl Scoreboard {
    pub(super) fn each_time(&mut self, visit: &mut impl FnMut(&mut u64)) {
        for ready in &mut self.0 {
            visit(ready);
        }
    }

    /// The first cycle in which all of `registers` are ready.
    #[inline]
    pub(super) fn ready(&self, registers: Registers) -> u64 {
        each(registers).fold(0, |latest, index| latest.max(self.0[index]))
    }

    #[inline]
    pub(super) fn set(&mut self, registers: Registers, ready: u64) {
        for index in each(registers) {
            self.0[index] = ready;
        }
    }
}
