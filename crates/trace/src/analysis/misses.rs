//! The events of simulated caches, in windows that may overlap.

use super::caches::{CacheSimulator, Counts};
use super::{Analysis, ByCall, Window, slot};
use crate::Step;
use barebench_timing::Shapes;
use std::collections::BTreeMap;

/// Keeps running totals for each strand. A window's counts are what they grow by while it is running.
pub(super) struct CacheAnalysis {
    shapes: Shapes,
    /// Each core has caches of its own.
    cores: BTreeMap<u32, CacheSimulator>,
    /// The running totals of each strand.
    totals: Vec<Counts>,
    /// For each open window, by its slot: what to subtract from its strand's totals to get the window's
    /// counts. While the window is not running, the counts themselves.
    noted: Vec<Counts>,
    /// The counts of each subject's calls.
    pub(super) found: Vec<ByCall<Counts>>,
}

impl CacheAnalysis {
    pub(super) fn new(shapes: Shapes) -> Self {
        Self {
            shapes,
            cores: BTreeMap::new(),
            totals: Vec::new(),
            noted: Vec::new(),
            found: Vec::new(),
        }
    }

    pub(super) fn chill(&mut self) {
        for simulator in self.cores.values_mut() {
            simulator.caches.empty();
        }
    }

    pub(super) fn open(&mut self, window: Window) {
        *slot(&mut self.noted, window.slot) = *slot(&mut self.totals, window.strand as usize);
    }

    pub(super) fn step(&mut self, step: &Step<'_>) {
        let simulator = self
            .cores
            .entry(step.core)
            .or_insert_with(|| CacheSimulator::new(self.shapes, false));
        simulator.step(step);
        let total = slot(&mut self.totals, step.strand as usize);
        *total = total.with(std::mem::take(&mut simulator.counts), u64::wrapping_add);
    }

    /// Stops the counts of a window that was running, or resumes those of one that was not.
    fn toggle(&mut self, window: Window) {
        let noted = &mut self.noted[window.slot];
        *noted = self.totals[window.strand as usize].with(*noted, u64::wrapping_sub);
    }

    /// Stops or resumes a window. Each call reverses its state, so the new state is not needed.
    pub(super) fn set_running(&mut self, window: Window, _is_running: bool) {
        self.toggle(window);
    }

    pub(super) fn close(&mut self, window: Window) {
        self.toggle(window);
        slot(&mut self.found, window.subject).add(window.role, self.noted[window.slot]);
    }
}
