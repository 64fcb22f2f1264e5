//! What firmware that times itself would read from the cycle counter, which QEMU lacks.

use barebench_board::Chip;
use barebench_timing::{Cause, Effect, EffectKind, Ledger, Model, Passage};
use barebench_trace::{Analysis, Contexts, Costs, Error, Gaps, Step, Window};

const DWT_CYCCNT: u64 = 0xe000_1004;

/// One read of the counter.
#[derive(Clone, Copy)]
pub(crate) struct Read {
    /// The address of the instruction that read the counter.
    pub(crate) address: u64,
    /// When the instruction ended.
    pub(crate) cycle: u64,
}

/// Follows a program, and notes the time at each of its reads of `DWT_CYCCNT`.
pub(crate) struct CounterReads {
    model: Model,
    now: u64,
    /// The program is given up after this many cycles.
    most_cycles: u64,
    reads: Vec<Read>,
    /// Tells what could not be timed, and whether the program got to its end. Its cycles are not used.
    costs: Costs,
}

/// Adds up the cycles of a block's instructions up to one place.
struct UpTo {
    place: usize,
    cycles: u64,
}

impl Ledger for UpTo {
    fn charge(&mut self, place: usize, _: Cause, cycles: u64) {
        self.cycles += if place <= self.place { cycles } else { 0 };
    }
}

impl CounterReads {
    pub(crate) fn new(chip: Chip, most_cycles: u64) -> Self {
        Self {
            model: Model::new(&chip),
            now: 0,
            most_cycles,
            reads: Vec::new(),
            costs: Costs::new(Some(chip), false),
        }
    }
}

impl Analysis for CounterReads {
    /// The reads, unless the program did not get to the end of its window.
    type Outcome = Option<(Vec<Read>, Gaps)>;

    fn open(&mut self, window: Window) {
        self.costs.open(window);
    }

    fn step(&mut self, step: &Step<'_>) {
        self.costs.step(step);
        // QEMU ends a block at each access to a device, so there is at most one.
        let reads_counter =
            |effect: &&Effect| effect.kind == EffectKind::Load && effect.value == DWT_CYCCNT;
        let Some(read) = step.effects.iter().find(reads_counter) else {
            self.now += self.model.run(&step.pass());
            return;
        };
        let mut until_read = UpTo {
            place: read.place.into(),
            cycles: self.now,
        };
        self.now += self.model.explain(&step.pass(), &mut until_read);
        self.reads.push(Read {
            address: step.block.ops()[until_read.place].address,
            cycle: until_read.cycles,
        });
    }

    fn pass(&mut self, passage: Passage) {
        self.costs.pass(passage);
        self.now += self.model.pass(passage);
    }

    fn close(&mut self, window: Window) {
        self.costs.close(window);
    }

    fn is_done(&self) -> bool {
        self.now > self.most_cycles
    }

    fn finish(&mut self, contexts: &Contexts) -> Result<Self::Outcome, Error> {
        let ended = self
            .costs
            .finish(contexts)?
            .pop()
            .filter(|priced| !priced.spent.calls.is_empty());
        Ok(ended.map(|priced| (std::mem::take(&mut self.reads), priced.gaps)))
    }
}
