//! The Cortex-M0, with three stages, and the Cortex-M0+, with two.
//!
//! They have one bus and no interlocks: nothing overlaps, so each instruction has its own time.

use super::Pipeline;
use crate::Ledger;
use crate::clock::{Cause, Clock};
use crate::memory::Controller;
use crate::op::{Class, LR};
use crate::step::Step;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Baseline<const STAGES: u64> {
    flash: Controller,
    /// The cycles of a multiply: 1, or 32 on a chip with the small multiplier.
    multiply: u64,
}

pub(crate) type M0 = Baseline<3>;
pub(crate) type M0Plus = Baseline<2>;

impl<const STAGES: u64> Baseline<STAGES> {
    pub(crate) fn new(flash: Controller, small_multiplier: bool) -> Self {
        let multiply = if small_multiplier { 32 } else { 1 };
        Self { flash, multiply }
    }
}

impl<const STAGES: u64> Pipeline for Baseline<STAGES> {
    const EXCEPTION_ENTRY: u64 = 13 + STAGES;
    const EXCEPTION_RETURN: u64 = 8 + STAGES;
    const TAIL_CHAIN: u64 = 3 + STAGES;

    fn open_at(&mut self, address: u64, now: u64) {
        self.flash.open_at(address, now);
    }

    fn each_time(&mut self, visit: &mut impl FnMut(&mut u64)) {
        self.flash.each_time(visit);
    }

    #[inline]
    fn step(&mut self, step: &Step<'_>, clock: &mut Clock<impl Ledger>) {
        let op = step.op;
        clock.spend(self.flash.code_waits(op, clock.now), Cause::Fetch);
        clock.spend(1, Cause::Issue);
        match op.class {
            _ if op.is_transfer() => {
                let waits = self.flash.data_waits(step.data(), op.count, clock.now);
                clock.spend(op.count.into(), Cause::Memory);
                clock.spend(waits, Cause::Flash);
            }
            Class::Multiply => clock.spend(self.multiply - 1, Cause::Multiply),
            Class::Special | Class::Barrier | Class::Flush => clock.spend(STAGES, Cause::System),
            Class::Sleep => clock.spend(1, Cause::System),
            // BL is decoded a half at a time.
            Class::Branch if op.writes & LR != 0 => clock.spend(1, Cause::Refill),
            _ => {}
        }
        if step.branched() {
            // A target that is popped comes off the bus a cycle after one from a register.
            clock.spend(STAGES - 1 + u64::from(op.is_transfer()), Cause::Refill);
            if step.next.is_none() {
                clock.spend(self.flash.waits_to_leave(op.address), Cause::Fetch);
            }
        }
    }
}
