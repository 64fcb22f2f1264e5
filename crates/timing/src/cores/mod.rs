//! The pipeline of each core. A pipeline holds no cache and no predictor, so its state is small.

mod fetch;
mod m0;
mod m3;
pub(crate) mod m33;
mod m4;
pub(crate) mod m7;
pub(crate) mod operands;
mod scoreboard;

use crate::Ledger;
use crate::clock::Clock;
use crate::memory::Controller;
use crate::step::Step;
use barebench_board::{Chip, Core};

/// The model of one core's pipeline.
pub(crate) trait Pipeline {
    /// The cycles from an exception to its handler's first instruction.
    const EXCEPTION_ENTRY: u64;
    /// The cycles from a handler's last instruction to the code that it interrupted.
    const EXCEPTION_RETURN: u64;
    /// The cycles from a handler's last instruction to the next handler's first.
    const TAIL_CHAIN: u64;
    /// The cycles to move S0 to S15 and the FPU's status to the stack, or back: one for each.
    const FPU_STACKING: u64 = 17;

    /// Empties the pipeline, so that the instruction at `address` starts in cycle `now`.
    fn open_at(&mut self, address: u64, now: u64);

    /// Runs one instruction.
    fn step(&mut self, step: &Step<'_>, clock: &mut Clock<impl Ledger>);

    /// The earliest cycle in which the next instruction can act. It is `now`, unless the decoder
    /// works while an earlier instruction executes.
    fn looks_back_to(&self, now: u64) -> u64 {
        now
    }

    /// Shows `visit` each cycle that the pipeline remembers, so that all can be moved together.
    fn each_time(&mut self, visit: &mut impl FnMut(&mut u64));
}

/// The pipeline of any core.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum AnyPipeline {
    M0(m0::M0),
    M0Plus(m0::M0Plus),
    M3(Box<m3::ThreeStage<m3::M3>>),
    M4(Box<m3::ThreeStage<m4::M4>>),
    M33(Box<m33::M33>),
    M7(Box<m7::M7>),
}

/// Runs `$body` with `$pipeline` as a mutable reference to the pipeline's own type.
macro_rules! with_pipeline {
    ($any:expr, $pipeline:ident => $body:expr) => {
        match $any {
            AnyPipeline::M0($pipeline) => $body,
            AnyPipeline::M0Plus($pipeline) => $body,
            AnyPipeline::M3(boxed) => with_pipeline!(@unbox boxed, $pipeline => $body),
            AnyPipeline::M4(boxed) => with_pipeline!(@unbox boxed, $pipeline => $body),
            AnyPipeline::M33(boxed) => with_pipeline!(@unbox boxed, $pipeline => $body),
            AnyPipeline::M7(boxed) => with_pipeline!(@unbox boxed, $pipeline => $body),
        }
    };
    (@unbox $boxed:ident, $pipeline:ident => $body:expr) => {{
        let $pipeline = &mut **$boxed;
        $body
    }};
}
pub(crate) use with_pipeline;

impl AnyPipeline {
    pub(crate) fn new(chip: &Chip, flash: Controller) -> Self {
        let small_multiplier = chip.timing.small_multiplier;
        match chip.core {
            Core::CortexM0 => Self::M0(m0::M0::new(flash, small_multiplier)),
            Core::CortexM0plus => Self::M0Plus(m0::M0Plus::new(flash, small_multiplier)),
            Core::CortexM3 => Self::M3(m3::ThreeStage::new(flash).into()),
            Core::CortexM4 => Self::M4(m3::ThreeStage::new(flash).into()),
            Core::CortexM33 => Self::M33(m33::M33::new(flash).into()),
            Core::CortexM7 => Self::M7(m7::M7::new(flash).into()),
            Core::CortexA7 | Core::CortexA53 | Core::CortexA55 => {
                unreachable!("`cortex_a` has their models")
            }
        }
    }
}
