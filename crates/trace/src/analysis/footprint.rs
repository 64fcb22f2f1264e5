//! Which instructions a body runs, and how low it takes the stack pointer.

use super::{Analysis, ByCall, Role, Window};
use crate::code::PerBlock;
use crate::{Contexts, Error, Step};
use barebench_timing::EffectKind;
use std::collections::BTreeSet;
use std::ops::Range;

/// What a body took room for.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// The addresses of the instructions that ran, in any call.
    pub instructions: BTreeSet<u64>,
    /// How far the stack pointer fell in each window, if the trace has it.
    pub depths: ByCall<Option<u64>>,
}

/// Follows windows that do not overlap.
#[derive(Default)]
pub(crate) struct FootprintAnalysis {
    /// The addresses of the stack whose depth is measured.
    stack: Range<u64>,
    has_run: PerBlock<()>,
    is_empty_body: bool,
    /// The first and the lowest stack pointer of the open window.
    pointers: Option<(u64, u64)>,
    found: Footprint,
}

impl FootprintAnalysis {
    pub(crate) fn new(stack: Range<u64>) -> Self {
        Self {
            stack,
            ..Self::default()
        }
    }
}

impl Analysis for FootprintAnalysis {
    type Outcome = Footprint;

    fn open(&mut self, window: Window) {
        self.is_empty_body = window.role == Role::Empty;
        self.pointers = None;
    }

    #[inline(never)]
    fn step(&mut self, step: &Step<'_>) {
        if !self.is_empty_body {
            let addresses = step
                .block
                .instructions
                .iter()
                .map(|instruction| instruction.address);
            self.has_run
                .get(step.block, || self.found.instructions.extend(addresses));
        }
        for effect in step.effects {
            if effect.kind == EffectKind::StackPointer && self.stack.contains(&effect.value) {
                let (_, lowest) = self.pointers.get_or_insert((effect.value, effect.value));
                *lowest = effect.value.min(*lowest);
            }
        }
    }

    fn close(&mut self, window: Window) {
        self.found.depths.add(
            window.role,
            self.pointers.map(|(first, lowest)| first - lowest),
        );
    }

    fn finish(&mut self, _: &Contexts) -> Result<Footprint, Error> {
        self.has_run = PerBlock::default();
        Ok(std::mem::take(&mut self.found))
    }
}
