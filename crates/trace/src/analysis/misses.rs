//! The events of simulated caches, in windows that may overlap.

use super::caches::{Counts, Simulator};
use super::{Analysis, ByCall, Window, slot};
use crate::Step;
use barebench_timing::Shapes;
use std::collections::BTreeMap;

/// Keeps running totals for each strand. A window's counts are what they grow by while it is running.
pub(super) struct Misses {
    shapes: Shapes,
    /// Each core has caches of its own.
    cores: BTreeMap<u32, Simulator>,
    /// By the strand.
    totals: Vec<Counts>,
    /// By the slot of each open window: what to take from its strand's totals to get its own. While it
    /// is not running, its own.
    noted: Vec<Counts>,
    /// By the subject.
    pub(super) found: Vec<ByCall<Counts>>,
}

impl Misses {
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
        self.cores
            .values_mut()
            .for_each(|simulator| simulator.caches.empty());
    }

    pub(super) fn open(&mut self, window: Window) {
        *slot(&mut self.noted, window.slot) = *slot(&mut self.totals, window.strand as usize);
    }

    pub(super) fn step(&mut self, step: &Step<'_>) {
        let simulator = self
            .cores
            .entry(step.core)
            .or_insert_with(|| Simulator::new(self.shapes, false));
        simulator.step(step);
        let total = slot(&mut self.totals, step.strand as usize);
        *total = total.with(std::mem::take(&mut simulator.counts), u64::wrapping_add);
    }

    /// A window that was running stops, or one that was not goes on.
    pub(super) fn toggle(&mut self, window: Window) {
        let noted = &mut self.noted[window.slot];
        *noted = self.totals[window.strand as usize].with(*noted, u64::wrapping_sub);
    }

    pub(super) fn close(&mut self, window: Window) {
        self.toggle(window);
        slot(&mut self.found, window.subject).add(window.role, self.noted[window.slot]);
    }
}
