//! The Cortex-M3, whose pipeline the Cortex-M4 shares: fetch, decode, execute.
//!
//! Addresses are made in the decode stage, and most branches start there. A load or a store puts
//! its address on the bus in one cycle and moves its data in the next, where another can overlap it.

use super::Pipeline;
use super::fetch::Prefetcher;
use super::operands::{m3_long_multiply, radix_16_division};
use crate::Ledger;
use crate::clock::{Cause, Clock};
use crate::memory::{Bus, Controller};
use crate::op::{Class, LR, Op, PC, Registers, SP};
use crate::step::Step;

/// What the M3 and the M4 have each of their own.
pub(crate) trait Units: Default {
    /// Whether a transfer that writes its base back can overlap the one before.
    const OVERLAPS_WRITE_BACK: bool;
    /// Whether an IT folds onto an instruction that writes the stack pointer.
    const FOLDS_ONTO_SP: bool;
    /// Whether a branch takes back a fetch that still waits for the bus. A chip's maker chooses this, so each
    /// core's model follows the chip that the core was recorded on.
    const WITHDRAWS_FETCHES: bool;
    /// Whether a product is too late for a store that is in the decoder.
    const PRODUCTS_COME_LATE: bool;

    /// Whether the decoder does not count on an instruction to end in one cycle, though it does.
    fn seems_long(_op: &Op) -> bool {
        false
    }

    /// Shows `visit` each cycle that the units remember.
    fn each_time(&mut self, visit: &mut impl FnMut(&mut u64));

    /// The cycles for which a multiply that starts in cycle `at` holds the execute stage.
    fn multiply(&mut self, step: &Step<'_>, at: u64) -> u64;

    /// Gives the FPU an instruction that could start in cycle `at`. Returns when it does start,
    /// and for how many cycles it holds the execute stage unless it is a transfer.
    fn float(&mut self, _op: &Op, at: u64) -> (u64, u64) {
        (at, 1)
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct M3 {
    /// The register that the multiplier can go on adding to, and the cycle in which it can.
    sum: (Registers, u64),
    /// `sum` is the high word of a long multiply, not yet added to.
    sum_is_fresh: bool,
}

impl Units for M3 {
    const OVERLAPS_WRITE_BACK: bool = false;
    const FOLDS_ONTO_SP: bool = true;
    const WITHDRAWS_FETCHES: bool = true;
    const PRODUCTS_COME_LATE: bool = false;

    fn each_time(&mut self, visit: &mut impl FnMut(&mut u64)) {
        visit(&mut self.sum.1);
    }

    #[inline]
    fn multiply(&mut self, step: &Step<'_>, at: u64) -> u64 {
        let op = step.op;
        match op.class {
            // The two MLAs that complete a 64-bit product each overlap what is before them.
            Class::MultiplyAccumulate
                if self.sum == (op.late, at) && op.reads & op.late == 0 && !op.subtracts =>
            {
                if std::mem::take(&mut self.sum_is_fresh) {
                    self.sum = (op.writes, at + 1);
                }
                1
            }
            Class::MultiplyAccumulate => 2,
            Class::LongMultiply => {
                let cycles = m3_long_multiply(op, step.operands());
                if op.late == 0 {
                    self.sum = (op.last_write, at + cycles);
                    self.sum_is_fresh = true;
                }
                cycles
            }
            _ => 1,
        }
    }
}

/// What can start while the last instruction's data is still on the bus.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Shadow {
    #[default]
    Nothing,
    /// A NOP can start, after a store that read its data as it executed.
    Nop,
    /// After a load: a NOP, a skipped instruction, or another single transfer.
    Transfer(Bus),
}

/// What the next instruction can feel of the last.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Last {
    /// The cycle in which the last instruction left the decoder.
    started: u64,
    /// The registers written, and the first cycle in which a transfer addressed by them can start.
    results: (Registers, u64),
    /// The base written back, and the first cycle in which a transfer addressed by it can start.
    base: (Registers, u64),
    shadow: Shadow,
    /// The decoder cannot tell when the instruction will end, and so fetches nothing ahead for it.
    is_long: bool,
    /// An IT can be folded onto the instruction.
    takes_it: bool,
    /// The instruction is a 16-bit multiply, whose flags come too late for a branch in the decoder.
    late_flags: bool,
    /// The results of a multiply, and the first cycle in which a store can start that read them in
    /// the decoder.
    product: (Registers, u64),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ThreeStage<U> {
    fetch: Prefetcher,
    units: U,
    last: Last,
    /// The first cycle in which a load can start, after a store that has left the pipeline.
    store_drained: u64,
}

impl<U: Units> ThreeStage<U> {
    pub(crate) fn new(flash: Controller) -> Self {
        Self {
            fetch: Prefetcher::new(flash, U::WITHDRAWS_FETCHES),
            units: U::default(),
            last: Last::default(),
            store_drained: 0,
        }
    }

    /// Waits until the instruction can execute, and gives that cycle.
    #[inline]
    fn issue(&mut self, step: &Step<'_>, decoded: u64, clock: &mut Clock<impl Ledger>) -> u64 {
        let (op, last) = (step.op, &self.last);
        let is_single = matches!(op.class, Class::Load | Class::Store) && !op.is_branch();
        let overlaps = match last.shadow {
            Shadow::Nothing => false,
            _ if op.class == Class::Nop => true,
            Shadow::Nop => false,
            Shadow::Transfer(_) if step.skipped => true,
            Shadow::Transfer(bus) => {
                is_single
                    && (op.base == 0 || U::OVERLAPS_WRITE_BACK)
                    && bus == self.fetch.bus(step.data())
            }
        };
        let mut start = (clock.now - u64::from(overlaps)).max(decoded + 1);
        clock.reach(start, Cause::Fetch);
        if (op.is_transfer() || op.class == Class::TableBranch) && !step.skipped {
            for (registers, ready) in [last.results, last.base] {
                if op.early & registers != 0 {
                    start = start.max(ready);
                }
            }
            clock.reach(start, Cause::Address);
        }
        start
    }

    /// Moves the data of a load or a store.
    #[inline]
    fn transfer(
        &mut self,
        step: &Step<'_>,
        start: u64,
        data_is_late: bool,
        clock: &mut Clock<impl Ledger>,
    ) {
        let op = step.op;
        let loads = op.class != Class::Store && op.class != Class::StoreMultiple;
        let first = if loads {
            start.max(self.store_drained)
        } else {
            start
        };
        let (words, splits) = (u64::from(op.count.max(1)), step.splits());
        let mut ends = first;
        for word in 0..words {
            if word > 0 {
                self.fetch.fill(op.end(), start, ends);
            }
            ends = self
                .fetch
                .access(step.data().wrapping_add(4 * word), loads, ends);
        }
        for _ in 0..splits {
            ends = self.fetch.access(step.data().wrapping_add(2), loads, ends);
        }
        // A store whose data was read in the decode stage leaves it to the bus.
        let is_buffered = op.class == Class::Store && !op.indexed && !data_is_late;
        let end = ends + u64::from(!is_buffered);
        let waits = ends - first - words - splits;
        clock.reach(end - waits - splits, Cause::Memory);
        clock.reach(end - waits, Cause::Unaligned);
        let bus = self.fetch.bus(step.data());
        clock.reach(
            end,
            if bus == Bus::Code {
                Cause::Flash
            } else {
                Cause::Memory
            },
        );

        let last = &mut self.last;
        last.is_long = true;
        last.base = (op.base, start + 2);
        // Loaded data goes straight to the address adder, unless a write-back has that path.
        let is_forwarded = op.base == 0 && !(op.class == Class::LoadMultiple && op.is_narrow());
        last.results = (op.last_write, end + u64::from(!is_forwarded));
        last.shadow = match op.class {
            Class::Load if op.writes & SP == 0 && !op.is_branch() => Shadow::Transfer(bus),
            Class::Store if !is_buffered => Shadow::Nop,
            _ => Shadow::Nothing,
        };
        if is_buffered {
            self.store_drained = ends + 1;
        }
    }

    /// Fetches from the target, from cycle `at` on, and waits until that can run.
    #[inline]
    fn refill(&mut self, step: &Step<'_>, at: u64, clock: &mut Clock<impl Ledger>) {
        let arrives = match step.next {
            Some(target) => {
                let arrives = self.fetch.branch(target, at);
                // The branch itself keeps a third of the queue until it has left the decoder.
                let head = (target & !3).wrapping_sub(4);
                self.fetch.fill(head, at, self.last.started);
                arrives
            }
            None => self.fetch.leave(step.op.address, at),
        };
        clock.reach((at + 3).max(self.last.started + 2), Cause::Refill);
        clock.reach(arrives + 2, Cause::Fetch);
    }

    /// Whether the decoder has the target, and so starts the branch a cycle before it executes.
    #[inline]
    fn starts_early(&self, op: &Op) -> bool {
        match op.class {
            Class::Branch => !(op.conditional && self.last.late_flags),
            Class::RegisterBranch => op.reads == LR && self.last.results.0 & LR == 0,
            _ => false,
        }
    }
}

impl<U: Units> Pipeline for ThreeStage<U> {
    const EXCEPTION_ENTRY: u64 = 12;
    const EXCEPTION_RETURN: u64 = 10;
    const TAIL_CHAIN: u64 = 6;

    fn open_at(&mut self, address: u64, now: u64) {
        self.fetch.open_at(address, now);
        self.last = Last {
            started: now - 1,
            ..Last::default()
        };
    }

    fn looks_back_to(&self, now: u64) -> u64 {
        self.last.started.min(now)
    }

    fn each_time(&mut self, visit: &mut impl FnMut(&mut u64)) {
        let last = &mut self.last;
        visit(&mut last.started);
        visit(&mut last.results.1);
        visit(&mut last.base.1);
        visit(&mut last.product.1);
        visit(&mut self.store_drained);
        self.fetch.each_time(visit);
        self.units.each_time(visit);
    }

    #[inline]
    fn step(&mut self, step: &Step<'_>, clock: &mut Clock<impl Ledger>) {
        let (op, before) = (step.op, self.last);
        let decoded = self.fetch.deliver(op, before.started);
        if op.class == Class::IfThen
            && before.takes_it
            && self.fetch.deliver(op, 0) < before.started
        {
            self.last.takes_it = false;
            return;
        }
        let mut start = self.issue(step, decoded, clock);
        let (product, ready) = before.product;
        let data_is_late = op.late & product != 0 && start < ready && !step.skipped;
        if data_is_late && op.class == Class::StoreMultiple {
            start = ready;
            clock.reach(start, Cause::Operand);
        }
        let mut cycles = 1;
        if op.uses_fpu() && !step.skipped {
            (start, cycles) = self.units.float(op, start);
            clock.reach(start, Cause::Fpu);
        }

        let branched = step.branched();
        let early = op.is_branch() && self.starts_early(op);
        if early {
            self.fetch.fill(op.address, before.started, decoded);
            if !branched && op.class == Class::Branch {
                self.fetch.speculate(op.target, decoded);
            }
        }
        if !(early && branched) {
            self.fetch.fill(op.address, before.started, start);
            if !before.is_long && !op.is_branch() {
                self.fetch.fill(op.end(), start - 1, start);
            }
        }

        clock.reach(start + 1, Cause::Issue);
        self.last = Last {
            started: start,
            ..Last::default()
        };
        if step.skipped {
            return;
        }
        let (cycles, cause) = match op.class {
            _ if op.is_transfer() || op.class == Class::TableBranch => {
                self.transfer(step, start, data_is_late, clock);
                if branched {
                    let adds = u64::from(op.class == Class::TableBranch);
                    self.refill(step, clock.now + adds, clock);
                }
                return;
            }
            Class::Multiply | Class::MultiplyAccumulate | Class::LongMultiply => {
                (self.units.multiply(step, start), Cause::Multiply)
            }
            Class::Divide => (radix_16_division(op, step.operands()), Cause::Divide),
            Class::Special => (2, Cause::System),
            _ => (cycles, Cause::Fpu),
        };
        clock.reach(start + cycles, cause);
        self.last.is_long = cycles > 1 || U::seems_long(op);
        if U::PRODUCTS_COME_LATE && cause == Cause::Multiply {
            self.last.product = (op.writes, start + cycles + 1);
        }
        self.last.late_flags = op.class == Class::Multiply && op.is_narrow();
        self.last.takes_it = op.is_narrow()
            && !step.in_it_block
            && !op.is_branch()
            && (U::FOLDS_ONTO_SP || op.writes & SP == 0)
            && op.class != Class::Mask;
        if branched || op.class == Class::Flush {
            // A target that comes out of the adder is too late for the bus in the same cycle.
            let added = u64::from(op.reads & PC != 0);
            self.refill(step, if early { decoded } else { start + added }, clock);
        } else {
            let late = if cycles > 1 { op.last_write } else { op.writes };
            self.last.results = (late, start + cycles + 1);
        }
    }
}
