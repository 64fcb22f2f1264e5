//! All that one block of instructions leaves for the next to feel, but for caches and predictors.

use crate::Ledger;
use crate::clock::Clock;
use crate::cores::{AnyPipeline, Pipeline, with_pipeline};
use crate::step::Step;
use crate::{Class, Effect, Op};

/// The present cycle of a state that is [settled](State::settle). Models look back from it, by as
/// much as the slowest instruction takes.
const ORIGIN: u64 = 1 << 20;
/// No model tells apart the cycles that are further back than this from the earliest in which the
/// next instruction can act.
const MEMORY_CYCLES: u64 = 4;

/// One run of a block: some instructions in a row, of which only the last may branch.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    /// Tells these instructions from every other block that the model is given. Numbers are small.
    pub block: u32,
    /// The instructions. There is at least one.
    pub ops: &'a [Op],
    /// What the instructions did.
    pub effects: &'a [Effect],
    /// The address of the instruction after the block, unless control left by an exception, or for somewhere
    /// outside the window.
    pub next: Option<u64>,
}

/// How control passed between some code and a handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    /// An exception was taken.
    Entry,
    /// A handler ended, and another started at once.
    TailChain,
    /// A handler ended.
    Return,
    /// The FPU's registers were put on the stack for a handler, or taken off it again.
    FpuRegisters,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct State {
    pipeline: AnyPipeline,
    now: u64,
    /// The address that the pipeline has been fetching from. `None` if it must start anew.
    expected: Option<u64>,
    /// What is left of an IT block.
    conditional: u8,
}

impl State {
    pub(crate) fn new(pipeline: AnyPipeline) -> Self {
        Self {
            pipeline,
            now: ORIGIN,
            expected: None,
            conditional: 0,
        }
    }

    /// Runs a block and gives its cycles. `is_mispredicted` applies to the block's last instruction.
    #[inline]
    pub(crate) fn run(
        &mut self,
        pass: &Pass<'_>,
        is_mispredicted: bool,
        ledger: &mut impl Ledger,
    ) -> u64 {
        let mut clock = Clock {
            now: self.now,
            place: 0,
            ledger,
        };
        let start = pass.ops[0].address;
        let is_under_way = self.expected == Some(start);
        with_pipeline!(&mut self.pipeline, pipeline => {
            if !is_under_way {
                pipeline.open_at(start, clock.now);
            }
            run_each(pipeline, pass, is_mispredicted, &mut self.conditional, &mut clock);
        });
        self.expected = pass.next;
        clock.now - std::mem::replace(&mut self.now, clock.now)
    }

    /// Whether the last of these instructions, which are about to run, is in an IT block.
    pub(crate) fn ends_in_it_block(&self, ops: &[Op]) -> bool {
        let mut conditional = self.conditional;
        ops.iter()
            .fold(false, |_, op| advance(&mut conditional, op))
    }

    /// Enters or leaves a handler, and gives the cycles that this takes.
    pub(crate) fn pass(&mut self, passage: Passage) -> u64 {
        fn cycles<P: Pipeline>(_: &P, passage: Passage) -> u64 {
            match passage {
                Passage::Entry => P::EXCEPTION_ENTRY,
                Passage::TailChain => P::TAIL_CHAIN,
                Passage::Return => P::EXCEPTION_RETURN,
                Passage::FpuRegisters => P::FPU_STACKING,
            }
        }
        let cycles = with_pipeline!(&mut self.pipeline, pipeline => cycles(pipeline, passage));
        match passage {
            // The handler goes on where it was.
            Passage::FpuRegisters => self.now += cycles,
            _ => self.wait(cycles),
        }
        cycles
    }

    /// Lets all that is under way end.
    pub(crate) fn rest(&mut self) {
        self.wait(ORIGIN);
    }

    fn wait(&mut self, cycles: u64) {
        self.now += cycles;
        self.expected = None;
        self.conditional = 0;
    }

    /// Moves the present to [`ORIGIN`] and forgets the distant past, so that two states which will
    /// behave alike are equal.
    pub(crate) fn settle(&mut self) {
        let now = std::mem::replace(&mut self.now, ORIGIN);
        let is_under_way = self.expected.is_some();
        with_pipeline!(&mut self.pipeline, pipeline => {
            let earliest = if is_under_way { pipeline.looks_back_to(now) } else { now };
            let horizon = earliest - MEMORY_CYCLES;
            pipeline.each_time(&mut |time| *time = (*time).max(horizon) + ORIGIN - now);
        });
    }
}

#[inline]
fn run_each(
    pipeline: &mut impl Pipeline,
    pass: &Pass<'_>,
    is_mispredicted: bool,
    conditional: &mut u8,
    clock: &mut Clock<impl Ledger>,
) {
    let mut effects = pass.effects;
    for (place, op) in pass.ops.iter().enumerate() {
        let own = effects
            .iter()
            .take_while(|effect| usize::from(effect.place) == place);
        let own = effects.split_off(..own.count()).unwrap_or_default();
        let is_last = place + 1 == pass.ops.len();
        let next = if is_last { pass.next } else { Some(op.end()) };
        let step = Step {
            is_mispredicted: is_last && is_mispredicted,
            ..Step::new(op, own, next, advance(conditional, op))
        };
        clock.place = place;
        pipeline.step(&step, clock);
    }
}

/// Counts an instruction against what is left of an IT block, and says whether it is in one.
#[inline]
fn advance(conditional: &mut u8, op: &Op) -> bool {
    let in_it_block = *conditional > 0;
    if in_it_block {
        *conditional -= 1;
    } else if op.class == Class::IfThen {
        *conditional = op.count;
    }
    in_it_block
}
