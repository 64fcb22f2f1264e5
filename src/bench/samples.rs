//! The readings of one pass, as far as the buffer holds them.

use super::job::Peak;
use super::wire::{EarlyStop, Role};
use crate::plan::Slot;
use crate::pmu::Reason;

pub(super) const ROLES: [Role; 3] = [Role::Body, Role::Empty, Role::Yardstick];

/// A line of a pass: one event on its counter, and what has been seen of its readings.
pub(super) struct EventLine<E> {
    pub(super) position: u8,
    pub(super) event: E,
    pub(super) slot: Slot,
    pub(super) reason: Option<Reason>,
    /// The greatest reading of the body, among the samples that are ready to be sent or have been.
    pub(super) peak: Peak,
    /// The reading of the first call.
    pub(super) first: u64,
    /// The event counts an emulator's instructions, which tell best how long the emulator takes.
    pub(super) sets_the_pace: bool,
}

impl<E> EventLine<E> {
    pub(super) fn has_value(&self) -> bool {
        self.reason.is_none_or(|reason| reason.status().has_value())
    }
}

/// A row for each line, and in it a run of values for each role.
pub(super) struct Samples<'s> {
    pub(super) values: &'s mut [u64],
    pub(super) capacity: usize,
    /// The number of samples in `values`.
    pub(super) taken: usize,
    /// The number of earlier samples, which have been sent.
    pub(super) sent: u32,
    pub(super) batch: u32,
    pub(super) step: u32,
    pub(super) yardstick_adds: u32,
    /// Patience ran out, so some samples were taken on a busy core.
    pub(super) disturbed: bool,
    /// A coarse timer's reading of one empty call, where the samples are of batches.
    pub(super) single_overhead: u32,
    /// Why no more samples were taken, if they are fewer than were wanted.
    pub(super) stop: Option<EarlyStop>,
}

impl Samples<'_> {
    pub(super) fn total(&self) -> u32 {
        self.sent + self.taken as u32
    }

    pub(super) fn is_full(&self) -> bool {
        self.taken == self.capacity
    }

    fn start(&self, row: usize, role: Role) -> usize {
        (row * ROLES.len() + role as usize) * self.capacity
    }

    /// The place of the sample that is being taken.
    pub(super) fn next(&mut self, row: usize, role: Role) -> &mut u64 {
        &mut self.values[self.start(row, role) + self.taken]
    }

    pub(super) fn get(&self, row: usize, role: Role) -> &[u64] {
        &self.values[self.start(row, role)..][..self.taken]
    }

    /// The readings worth sending for a line.
    pub(super) fn of<E>(
        &self,
        row: usize,
        line: &EventLine<E>,
    ) -> impl Iterator<Item = (Role, &[u64])> {
        let roles = match line.reason {
            Some(Reason::ESTIMATED_CYCLES) => 3,
            _ if line.has_value() => 2,
            _ => 0,
        };
        let roles = ROLES.into_iter().take(roles);
        roles.map(move |role| (role, self.get(row, role)))
    }
}
