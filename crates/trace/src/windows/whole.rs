//! The windows on a whole run: one for each core, or for each thread and handler on each core.

use super::roster::{Case, Roster};
use crate::analysis::{Analysis, Role, Window};
use crate::{Owner, Step};
use std::collections::BTreeMap;

/// A core, and whose work it does if that is told apart.
type Worker = (u32, Option<Owner>);

pub(super) struct Whole {
    stretch: usize,
    is_split: bool,
    instructions_left: u64,
    windows: BTreeMap<Worker, Window>,
    /// Where each owner first ran.
    starts: BTreeMap<Owner, u64>,
    /// The only window that is running.
    running: Option<(Worker, Window)>,
}

impl Whole {
    pub(super) fn new(stretch: usize, most_instructions: u64, is_split: bool) -> Self {
        Self {
            stretch,
            is_split,
            instructions_left: most_instructions,
            windows: BTreeMap::new(),
            starts: BTreeMap::new(),
            running: None,
        }
    }

    /// Makes the window of a step's worker the running one. Call this before the analysis sees the step.
    #[inline(never)]
    pub(super) fn reach(&mut self, step: &Step<'_>, roster: &mut Roster<impl Analysis>) {
        if self.instructions_left == 0 {
            self.close(roster);
            return roster.retire(self.stretch);
        }
        // What a machine's own firmware does before the program starts is no part of the program's run.
        if self.windows.is_empty() && !step.block.is_of_the_program() {
            return;
        }
        self.instructions_left = self
            .instructions_left
            .saturating_sub(step.block.instructions.len() as u64);
        let worker = (step.core, self.is_split.then_some(step.owner));
        // A jump to itself only waits, as sleep does. It would drown all else in a program that ends with
        // one.
        let waits = step.next == Some(step.block.start) && step.block.instructions.len() == 1;
        if !waits && self.running.is_some_and(|(last, _)| last == worker) {
            return;
        }
        if let Some((_, window)) = self.running.take() {
            roster.analysis.set_running(window, false);
        }
        if waits {
            return;
        }
        if let Some(&window) = self.windows.get(&worker) {
            roster.analysis.set_running(window, true);
        } else {
            let case = worker.1.map(|owner| {
                Case::Owner(
                    owner,
                    *self
                        .starts
                        .entry(owner)
                        .or_insert(step.block.linked_start()),
                )
            });
            self.windows.extend(
                roster
                    .open(self.stretch, case, step, false)
                    .map(|window| (worker, window)),
            );
        }
        self.running = self.windows.get(&worker).map(|&window| (worker, window));
    }

    pub(super) fn close(&mut self, roster: &mut Roster<impl Analysis>) {
        if let Some((_, window)) = self.running.take() {
            roster.analysis.set_running(window, false);
        }
        for window in std::mem::take(&mut self.windows).into_values() {
            roster.analysis.set_running(window, true);
            roster.close(window, Role::Call);
        }
    }
}
