//! The Cortex-M33.
//!
//! Its execute stage has two halves. Plain arithmetic ends in the first. Loads, multiplies and
//! whatever shifts and then adds end in the second, so their results come a cycle late, while
//! addends and a store's data are not needed until then. A 16-bit IT, NOP or branch can issue
//! together with the 16-bit instruction before it.

use super::Pipeline;
use super::operands::radix_16_division;
use super::scoreboard::Scoreboard;
use crate::Ledger;
use crate::clock::{Cause, Clock};
use crate::memory::Controller;
use crate::op::{Class, Op, PC};
use crate::step::Step;

const FLOAT_DIVIDE_OR_ROOT: u64 = 14;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct M33 {
    flash: Controller,
    core: Scoreboard,
    float: Scoreboard,
    flags_ready: u64,
    fpu_free: u64,
    /// The last instruction has 16 bits, and issued alone.
    takes_partner: bool,
    after_branch: bool,
}

impl M33 {
    pub(crate) fn new(flash: Controller) -> Self {
        Self {
            flash,
            core: Scoreboard::default(),
            float: Scoreboard::default(),
            flags_ready: 0,
            fpu_free: 0,
            takes_partner: false,
            after_branch: false,
        }
    }

    #[inline]
    fn wait_for_operands(&self, op: &Op, clock: &mut Clock<impl Ledger>) {
        if op.is_transfer() {
            clock.reach(self.core.ready(op.early), Cause::Address);
        }
        let late = self.core.ready(op.late).saturating_sub(1);
        clock.reach(
            self.core.ready(op.reads | op.early).max(late),
            Cause::Operand,
        );
        if op.uses_fpu() {
            let late = self.float.ready(op.float_late).saturating_sub(1);
            let operands = self.float.ready(op.float_reads).max(late);
            clock.reach(operands.max(self.fpu_free), Cause::Fpu);
        }
    }

    /// Runs what is left of an instruction after its first cycle, and gives when its result is there.
    #[inline]
    fn execute(&mut self, step: &Step<'_>, clock: &mut Clock<impl Ledger>) -> u64 {
        let op = step.op;
        let latency = match op.class {
            _ if op.is_transfer() || op.class == Class::TableBranch => {
                let words = op.count.max(1);
                let waits = self.flash.data_waits(step.data(), words, clock.now);
                self.core.set(op.base, clock.now);
                clock.spend(u64::from(words) - 1, Cause::Memory);
                clock.spend(step.splits(), Cause::Unaligned);
                clock.spend(waits, Cause::Flash);
                u64::from(!op.uses_fpu())
            }
            Class::Multiply if op.sets_flags && !step.in_it_block => {
                clock.spend(1, Cause::Multiply);
                0
            }
            Class::Add | Class::Logic if op.shifted && op.sets_flags && op.early == 0 => {
                // With no register to be combined with, a constant is ready in the first half of the stage.
                clock.spend(u64::from(op.reads != 0), Cause::Operand);
                0
            }
            Class::Add | Class::Logic => u64::from(op.shifted),
            Class::Multiply | Class::MultiplyAccumulate | Class::LongMultiply | Class::Dsp => 1,
            Class::Divide => {
                clock.spend(division(op, step.operands()) - 1, Cause::Divide);
                0
            }
            Class::Special | Class::Barrier => {
                clock.spend(1, Cause::System);
                0
            }
            Class::FloatMove if op.writes != 0 && op.count == 2 => {
                clock.spend(1, Cause::Fpu);
                0
            }
            Class::FloatMove => u64::from(op.writes != 0 || op.count == 2),
            Class::FloatAdd | Class::FloatMultiply => 1,
            Class::FloatAccumulate | Class::FloatFused => {
                self.fpu_free = clock.now + 2;
                3
            }
            Class::FloatDivide | Class::FloatRoot => {
                self.fpu_free = clock.now + FLOAT_DIVIDE_OR_ROOT - 1;
                FLOAT_DIVIDE_OR_ROOT
            }
            _ => 0,
        };
        clock.now + latency
    }
}

/// The cycles of a division. Arm gives 2 to 11 and no rule, so this is the M4's rule within those bounds.
pub(crate) fn division(op: &Op, operands: [u32; 2]) -> u64 {
    radix_16_division(op, operands).min(11)
}

impl Pipeline for M33 {
    const EXCEPTION_ENTRY: u64 = 12;
    const EXCEPTION_RETURN: u64 = 10;
    const TAIL_CHAIN: u64 = 6;

    fn open_at(&mut self, address: u64, now: u64) {
        self.flash.open_at(address, now);
        self.takes_partner = false;
        self.after_branch = true;
    }

    fn each_time(&mut self, visit: &mut impl FnMut(&mut u64)) {
        visit(&mut self.flags_ready);
        visit(&mut self.fpu_free);
        self.core.each_time(visit);
        self.float.each_time(visit);
        self.flash.each_time(visit);
    }

    #[inline]
    fn step(&mut self, step: &Step<'_>, clock: &mut Clock<impl Ledger>) {
        let op = step.op;
        let straddles = self.after_branch && !op.is_narrow() && op.address % 4 == 2;
        let waits = self.flash.code_waits(op, clock.now) + u64::from(straddles);
        clock.spend(waits, Cause::Fetch);

        let is_jump = matches!(op.class, Class::Branch | Class::RegisterBranch);
        let pairs = self.takes_partner
            && op.is_narrow()
            && (is_jump || matches!(op.class, Class::IfThen | Class::Nop));
        let branched = step.branched() || op.class == Class::Flush;
        let decoded = clock.now - u64::from(pairs);
        if !step.skipped && !is_jump {
            self.wait_for_operands(op, clock);
        }
        clock.spend(u64::from(!pairs), Cause::Issue);
        self.takes_partner = op.is_narrow() && !pairs && !branched;
        self.after_branch = branched;
        if step.skipped {
            return;
        }

        let issued = clock.now;
        let ready = self.execute(step, clock);
        // Of a multiple transfer, only the last register is late.
        let written = op.writes & !PC;
        let late = match op.class {
            Class::LoadMultiple => op.last_write,
            _ => written,
        };
        self.core.set(written & !late, issued);
        self.core.set(written & late, ready);
        self.float.set(op.float_writes, ready);
        if branched {
            // A jump fetches its target as it issues, once it has its flags and its register.
            let flags = if op.conditional { self.flags_ready } else { 0 };
            let fetches = if is_jump {
                decoded.max(flags).max(self.core.ready(op.reads) + 1)
            } else {
                ready.max(clock.now) + u64::from(op.class == Class::TableBranch)
            };
            clock.reach(fetches + 2, Cause::Refill);
            if step.next.is_none() {
                clock.spend(self.flash.waits_to_leave(op.address), Cause::Fetch);
            }
        } else if op.sets_flags {
            self.flags_ready = ready;
        }
    }
}
