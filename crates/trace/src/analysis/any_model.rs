//! The timing model of a core of either family, fed with the steps of a trace.

use super::layout::Mover;
use crate::Step;
use barebench_board::Chip;
use barebench_timing::{self as cortex_m, Ledger, Passage, cortex_a};
use std::hash::Hasher;

pub(crate) enum AnyModel {
    CortexM(Box<cortex_m::Model>),
    CortexA(Box<cortex_a::Model>),
}

/// The pipeline of code that has been set aside.
pub(crate) enum Suspended {
    CortexM(cortex_m::Suspended),
    CortexA(cortex_a::Suspended),
}

/// Calls a method that both models have.
macro_rules! either {
    ($any:expr, $model:ident => $call:expr) => {
        match $any {
            AnyModel::CortexM($model) => $call,
            AnyModel::CortexA($model) => $call,
        }
    };
}

#[inline(always)]
fn cortex_m_pass<'a>(step: &'a Step<'_>, mover: &'a mut Option<Mover>) -> cortex_m::Pass<'a> {
    match mover {
        Some(mover) => mover.pass(step),
        None => step.pass(),
    }
}

#[inline(always)]
fn cortex_a_pass<'a>(step: &'a Step<'_>, mover: &'a mut Option<Mover>) -> cortex_a::Pass<'a> {
    let (start, effects, next) = match mover {
        Some(mover) => mover.addresses(step),
        None => (step.block.start, step.effects, step.next),
    };
    cortex_a::Pass {
        block: step.block.id,
        start,
        ops: step.block.cortex_a_ops(),
        effects,
        next,
    }
}

#[inline(never)]
fn run_cortex_a(model: &mut cortex_a::Model, step: &Step<'_>, mover: &mut Option<Mover>) -> u64 {
    model.run(&cortex_a_pass(step, mover))
}

impl AnyModel {
    pub(crate) fn new(chip: &Chip) -> Self {
        match cortex_a::Model::new(chip) {
            Some(model) => Self::CortexA(model.into()),
            None => Self::CortexM(cortex_m::Model::new(chip).into()),
        }
    }

    /// Runs a step, and gives its cycles.
    #[inline(always)]
    pub(crate) fn run(&mut self, step: &Step<'_>, mover: &mut Option<Mover>) -> u64 {
        match self {
            Self::CortexM(model) => model.run(&cortex_m_pass(step, mover)),
            Self::CortexA(model) => run_cortex_a(model, step, mover),
        }
    }

    /// Runs a step, and tells `ledger` what each cycle went on.
    pub(crate) fn explain(
        &mut self,
        step: &Step<'_>,
        mover: &mut Option<Mover>,
        ledger: &mut impl Ledger,
    ) -> u64 {
        match self {
            Self::CortexM(model) => model.explain(&cortex_m_pass(step, mover), ledger),
            Self::CortexA(model) => model.explain(&cortex_a_pass(step, mover), ledger),
        }
    }

    /// Enters or leaves a handler, and gives the cycles that this takes.
    pub(crate) fn pass(&mut self, passage: Passage) -> u64 {
        match self {
            Self::CortexM(model) => model.pass(passage),
            Self::CortexA(model) => model.pass_exception(),
        }
    }

    /// What a Cortex-A has counted so far. A Cortex-M counts nothing.
    pub(crate) fn events(&self) -> cortex_a::Events {
        match self {
            Self::CortexM(_) => cortex_a::Events::default(),
            Self::CortexA(model) => model.events(),
        }
    }

    pub(crate) fn rest(&mut self) {
        either!(self, model => model.rest());
    }

    pub(crate) fn chill(&mut self) {
        either!(self, model => model.chill());
    }

    /// Leaves nothing of one benchmark for the next to find.
    pub(crate) fn start_afresh(&mut self, mover: &mut Option<Mover>) {
        match self {
            // What the model remembers of a block depends on that block's address.
            Self::CortexM(model) if mover.is_some() => model.forget_blocks(),
            _ => self.chill(),
        }
        if let Some(mover) = mover {
            mover.start_afresh();
        }
    }

    pub(crate) fn suspend(&mut self) -> Suspended {
        match self {
            Self::CortexM(model) => Suspended::CortexM(model.suspend()),
            Self::CortexA(model) => Suspended::CortexA(model.suspend()),
        }
    }

    /// Goes on with a pipeline that was set aside, or else with an empty one.
    pub(crate) fn resume(&mut self, suspended: Option<Suspended>) {
        match (self, suspended) {
            (Self::CortexM(model), Some(Suspended::CortexM(pipeline))) => {
                model.resume(Some(pipeline))
            }
            (Self::CortexA(model), Some(Suspended::CortexA(pipeline))) => {
                model.resume(Some(pipeline))
            }
            (any, _) => either!(any, model => model.resume(None)),
        }
    }

    pub(crate) fn hash_memory(&self, hasher: &mut impl Hasher) {
        either!(self, model => model.hash_memory(hasher));
    }
}
