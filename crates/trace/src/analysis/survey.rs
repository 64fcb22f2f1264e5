//! All that `run` asks of a benchmark's calls, from one trace.

use super::caches::{CacheSimulator, Counts};
use super::costs::{Costs, Priced};
use super::footprint::{Footprint, FootprintAnalysis};
use super::layout::Layout;
use super::{Analysis, ByCall, Role, Window};
use crate::{Accesses, Contexts, Detail, Error, Program, Step};
use barebench_board::Chip;
use barebench_timing::{Passage, Shapes};
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};
use std::ops::Range;

/// Simulated caches are hashed after a call only if it ran an instruction for this many of their lines.
const LINES_HASHED_PER_INSTRUCTION: u64 = 16;

/// What is wanted beside each call's instructions.
#[derive(Clone, Debug, Default)]
pub struct Questions {
    /// The cycles on this chip.
    pub chip: Option<Chip>,
    /// Where the model finds the code and the constants, if not where they were linked.
    pub layout: Option<Layout>,
    /// The cycles in each of these layouts too.
    pub placements: Vec<Layout>,
    /// The events of these caches.
    pub caches: Option<Shapes>,
    /// Which instructions ran.
    pub code: bool,
    /// How far the stack pointer fell within this stack.
    pub stack: Option<Range<u64>>,
    /// Each call starts with empty caches and predictors.
    pub is_cold: bool,
}

impl Questions {
    /// What a trace must hold to answer these questions.
    pub fn detail(&self, program: &Program) -> Detail {
        let mut detail = Detail::for_model(program, self.chip.as_ref().map(|chip| chip.core));
        if self.caches.is_some() {
            detail.accesses = Accesses::All;
        }
        detail.stack_pointer = self.stack.is_some();
        detail
    }
}

/// The answers to some [`Questions`], for one benchmark.
#[derive(Clone, Debug, Default)]
pub struct Surveyed {
    /// The instructions and the cycles.
    pub costs: Priced,
    /// The instructions and the cycles in each of the placements.
    pub placements: Vec<Priced>,
    /// The events of the caches.
    pub caches: Option<ByCall<Counts>>,
    /// The code and the stack.
    pub footprint: Option<Footprint>,
    /// A hash of all that the models kept after each call, from the first on. A short call may have none.
    states: Vec<Option<u64>>,
}

impl Surveyed {
    /// Whether the models were in the same state after the last call as this many calls before. If
    /// the calls themselves then repeat with that period, so do their figures.
    pub fn has_settled(&self, period: usize) -> bool {
        let mut latest_first = self.states.iter().rev().copied();
        let (last, earlier) = (
            latest_first.next(),
            latest_first.nth(period.saturating_sub(1)),
        );
        last.flatten().is_some() && last == earlier
    }
}

/// Feeds each window to every analysis that the questions need.
pub struct Survey {
    costs: Costs,
    placements: Vec<Costs>,
    simulator: Option<CacheSimulator>,
    footprint: Option<FootprintAnalysis>,
    is_cold: bool,
    /// The instructions of the open window. They are counted only for the simulator.
    instructions: u64,
    states: Vec<Option<u64>>,
}

impl Survey {
    /// A survey with no window yet.
    pub fn new(questions: Questions) -> Self {
        let Questions {
            chip,
            layout,
            placements,
            caches,
            code,
            stack,
            is_cold,
        } = questions;
        let costs_in = |layout| Costs::new(chip.clone(), is_cold).laid_out(layout);
        Self {
            costs: costs_in(layout)
                .keeping_events(chip.as_ref().is_some_and(|chip| !chip.core.is_cortex_m())),
            placements: placements.into_iter().map(Some).map(costs_in).collect(),
            simulator: caches.map(|shapes| CacheSimulator::new(shapes, is_cold)),
            footprint: (code || stack.is_some())
                .then(|| FootprintAnalysis::new(stack.unwrap_or_default())),
            is_cold,
            instructions: 0,
            states: Vec::new(),
        }
    }

    fn all_costs(&mut self) -> impl Iterator<Item = &mut Costs> {
        [&mut self.costs].into_iter().chain(&mut self.placements)
    }

    #[inline(never)]
    fn step_placements(&mut self, step: &Step<'_>) {
        for costs in &mut self.placements {
            costs.step(step);
        }
    }

    fn state(&self) -> Option<u64> {
        let mut hasher = FxHasher::default();
        if self.is_cold {
            return Some(hasher.finish());
        }
        self.costs.hash_memory(&mut hasher);
        for costs in &self.placements {
            costs.hash_memory(&mut hasher);
        }
        if let Some(CacheSimulator { caches, .. }) = &self.simulator {
            if caches.line_count() as u64 > LINES_HASHED_PER_INSTRUCTION * self.instructions {
                return None;
            }
            caches.hash(&mut hasher);
        }
        Some(hasher.finish())
    }
}

impl Analysis for Survey {
    type Outcome = Surveyed;

    fn skip(&mut self) {
        for costs in self.all_costs() {
            costs.skip();
        }
    }

    fn open(&mut self, window: Window) {
        self.instructions = 0;
        for costs in self.all_costs() {
            costs.open(window);
        }
        if let Some(simulator) = &mut self.simulator {
            simulator.open(window);
        }
        if let Some(footprint) = &mut self.footprint {
            footprint.open(window);
        }
    }

    #[inline(always)]
    fn step(&mut self, step: &Step<'_>) {
        self.costs.step(step);
        if !self.placements.is_empty() {
            self.step_placements(step);
        }
        if let Some(simulator) = &mut self.simulator {
            self.instructions += step.block.instructions.len() as u64;
            simulator.step(step);
        }
        if let Some(footprint) = &mut self.footprint {
            footprint.step(step);
        }
    }

    fn pass(&mut self, passage: Passage) {
        for costs in self.all_costs() {
            costs.pass(passage);
        }
    }

    fn close(&mut self, window: Window) {
        for costs in self.all_costs() {
            costs.close(window);
        }
        if let Some(simulator) = &mut self.simulator {
            simulator.close(window);
        }
        if let Some(footprint) = &mut self.footprint {
            footprint.close(window);
        }
        if matches!(window.role, Role::First | Role::Call) {
            self.states.push(self.state());
        }
    }

    fn finish(&mut self, contexts: &Contexts) -> Result<Surveyed, Error> {
        let priced = |costs: &mut Costs| Ok(costs.finish(contexts)?.pop().unwrap_or_default());
        Ok(Surveyed {
            costs: priced(&mut self.costs)?,
            placements: self
                .placements
                .iter_mut()
                .map(priced)
                .collect::<Result<_, Error>>()?,
            caches: self
                .simulator
                .as_mut()
                .map(|simulator| simulator.finish(contexts))
                .transpose()?,
            footprint: self
                .footprint
                .as_mut()
                .map(|footprint| footprint.finish(contexts))
                .transpose()?,
            states: std::mem::take(&mut self.states),
        })
    }
}
