//! The Cortex-M7, with its code and data in tightly coupled memory or in caches that hit.
//!
//! It issues up to two instructions a cycle, in order. One that issues in cycle `t` makes its
//! address, shifts, or runs in the early ALU in `t`; runs in the late ALU in `t + 1`; and takes an
//! addend or a store's data in `t + 2`. Branches are predicted, and one that is predicted
//! rightly can pair with its target.

use super::Pipeline;
use super::operands::excess_bits;
use super::scoreboard::Scoreboard;
use crate::Ledger;
use crate::clock::{Cause, Clock};
use crate::memory::Controller;
use crate::op::{Class, Op, PC, Registers};
use crate::step::Step;

/// What two instructions of one cycle cannot share, one bit each.
type Ports = u8;
const SHIFTER: Ports = 1 << 0;
const BIT_UNIT: Ports = 1 << 1;
/// A multiply and a store read their late operands through the same port.
const MULTIPLY_OR_STORE: Ports = 1 << 2;
const EVEN_WORDS: Ports = 1 << 3;
const ODD_WORDS: Ports = 1 << 4;
const FPU: Ports = 1 << 5;
const BRANCH_UNIT: Ports = 1 << 6;
/// The ports of an instruction that pairs with no other: all of them.
const ALONE: Ports = Ports::MAX;

/// The cycles after a multiply-accumulate of the FPU in which most other work of the FPU is restricted.
const ACCUMULATE_SHADOW: u64 = 3;
/// The cycles from VMRS until VSEL can use the flags. This is fitted to filters that clamp their result.
const FLAGS_FROM_FPU: u64 = 4;

const MISPREDICTION: u64 = 8;
/// The cycles of a misprediction where the flags or the target were known well before.
const EARLY_MISPREDICTION: u64 = 6;

/// The cycles of work that the store buffer holds: five unaligned stores in a row just fill it.
const STORE_BACKLOG: u64 = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct M7 {
    flash: Controller,
    core: Scoreboard,
    float: Scoreboard,
    flags_ready: u64,
    /// The cycle in which VMRS can take the flags of the last VCMP.
    float_flags_ready: u64,
    fpu_free: u64,
    /// The end of the last [`ACCUMULATE_SHADOW`].
    shadow_end: u64,
    /// The registers that were last loaded with whole words, and the cycle in which any unit can take them.
    loaded: (Registers, u64),
    /// The cycle in which the store buffer is empty.
    stores_done: u64,
    /// The ports that the last instruction took, or `ALONE` if its cycle has no room for a second.
    taken: Ports,
}

fn ports(step: &Step<'_>) -> Ports {
    let op = step.op;
    let shifts = op.shifted || (op.early != 0 && !op.is_transfer());
    let unit = match op.class {
        Class::Load if op.is_branch() => ALONE,
        Class::Load if step.data() & 4 == 0 => EVEN_WORDS,
        Class::Load => ODD_WORDS,
        Class::Store | Class::Multiply | Class::MultiplyAccumulate | Class::LongMultiply => {
            MULTIPLY_OR_STORE
        }
        Class::Bits | Class::Dsp => BIT_UNIT,
        Class::Branch | Class::CompareBranch | Class::RegisterBranch => BRANCH_UNIT,
        Class::Add | Class::Shift | Class::Logic | Class::IfThen | Class::Nop => 0,
        Class::FloatMove if op.sets_flags => ALONE,
        Class::FloatMove if op.count < 2 => 0,
        Class::FloatCompare | Class::FloatSelect => FPU,
        Class::FloatAdd | Class::FloatMultiply | Class::FloatDivide | Class::FloatRoot => FPU,
        Class::FloatAccumulate | Class::FloatFused => FPU | EVEN_WORDS | ODD_WORDS,
        _ => ALONE,
    };
    unit | if shifts { SHIFTER } else { 0 }
}

/// The cycles of a division. Arm gives 3 to 20 and no rule, so this models two bits a cycle.
pub(crate) fn division(op: &Op, operands: [u32; 2]) -> u64 {
    match excess_bits(op, operands) {
        None | Some(..0) => 3,
        Some(excess) => 4 + excess as u64 / 2,
    }
}

/// For how many cycles an instruction holds the FPU, and after how many its result is there.
fn float_times(op: &Op) -> (u64, u64) {
    match (op.class, op.double) {
        (Class::FloatAdd | Class::FloatMultiply, false) => (1, 3),
        (Class::FloatFused, false) => (1, 5),
        (Class::FloatAccumulate, false) => (1, 6),
        (Class::FloatDivide, false) => (16, 16),
        (Class::FloatRoot, false) => (14, 14),
        // The time of double precision depends on the values. These times are for normal numbers.
        (Class::FloatAdd, true) => (2, 4),
        (Class::FloatMultiply, true) => (5, 7),
        (Class::FloatFused | Class::FloatAccumulate, true) => (7, 10),
        (Class::FloatDivide | Class::FloatRoot, true) => (30, 30),
        (Class::FloatMove, _) => (0, 3),
        (Class::FloatCompare, _) => (1, 4),
        (Class::FloatSelect, _) => (1, 3),
        _ => (0, 1),
    }
}

impl M7 {
    pub(crate) fn new(flash: Controller) -> Self {
        Self {
            flash,
            core: Scoreboard::default(),
            float: Scoreboard::default(),
            flags_ready: 0,
            float_flags_ready: 0,
            fpu_free: 0,
            shadow_end: 0,
            loaded: (0, 0),
            stores_done: 0,
            taken: ALONE,
        }
    }

    /// The first cycle in which an instruction has the general registers that it does not need early.
    #[inline]
    fn operands_ready(&self, op: &Op) -> u64 {
        let usual = self.core.ready(op.reads).saturating_sub(1);
        let late = self.core.ready(op.late).saturating_sub(2);
        // Only the plainest instructions get a word in the cycle after its load.
        let is_slow = op.shifted
            || matches!(
                op.class,
                Class::Multiply | Class::MultiplyAccumulate | Class::LongMultiply
            );
        let (loaded, arrival) = self.loaded;
        let from_load = if is_slow && op.reads & loaded != 0 {
            arrival
        } else {
            0
        };
        usual.max(late).max(from_load)
    }

    /// The first cycle in which the FPU lets an instruction issue.
    #[inline]
    fn fpu_ready(&self, op: &Op, needs: Ports) -> u64 {
        if !op.uses_fpu() {
            let moves_flags = op.class == Class::FloatMove && op.sets_flags;
            return if moves_flags {
                self.float_flags_ready
            } else {
                0
            };
        }
        let unit = if needs & FPU != 0 { self.fpu_free } else { 0 };
        let by_class = match op.class {
            Class::FloatAdd | Class::LoadMultiple | Class::StoreMultiple => self.shadow_end,
            Class::FloatSelect => self.flags_ready,
            _ => 0,
        };
        let late = self.float.ready(op.float_late).saturating_sub(2);
        self.float
            .ready(op.float_reads)
            .max(late)
            .max(unit)
            .max(by_class)
    }

    /// Whether an instruction can be the younger of the two that issue in a cycle.
    #[inline]
    fn may_be_second(&self, op: &Op, cycle: u64) -> bool {
        match op.class {
            Class::Bits | Class::Dsp | Class::FloatSelect => false,
            Class::Load | Class::Store | Class::FloatMove if op.uses_fpu() => {
                cycle >= self.shadow_end
            }
            _ => true,
        }
    }

    /// Gives the cycle in which the instruction issues, and whether it is the second of that cycle.
    #[inline]
    fn issue(&mut self, step: &Step<'_>, clock: &mut Clock<impl Ledger>) -> (u64, bool) {
        let (op, needs) = (step.op, ports(step));
        let early = self.core.ready(op.early);
        let (operands, fpu) = (self.operands_ready(op), self.fpu_ready(op, needs));
        let has_room = self.taken != ALONE && needs != ALONE && self.taken & needs == 0;
        if has_room
            && self.may_be_second(op, clock.now - 1)
            && early.max(operands).max(fpu) < clock.now
        {
            self.taken = ALONE;
            return (clock.now - 1, true);
        }
        let early_cause = if op.is_transfer() {
            Cause::Address
        } else {
            Cause::Operand
        };
        clock.reach(early, early_cause);
        clock.reach(operands, Cause::Operand);
        clock.reach(fpu, Cause::Fpu);
        clock.spend(1, Cause::Issue);
        self.taken = needs;
        (clock.now - 1, false)
    }

    /// Puts a store in the buffer, and waits if that is full. For less than a whole word the buffer
    /// must read the memory before it writes, and it merges no stores.
    #[inline]
    fn buffer_store(&mut self, step: &Step<'_>, at: u64, clock: &mut Clock<impl Ledger>) {
        let (work, cause) = match (step.splits(), step.op.width) {
            (1.., _) => (4, Cause::Unaligned),
            (0, 1 | 2) => (2, Cause::Memory),
            _ => return,
        };
        self.stores_done = self.stores_done.max(at) + work;
        self.hold(
            self.stores_done.saturating_sub(at + STORE_BACKLOG),
            cause,
            clock,
        );
    }

    /// Holds the pipeline for an instruction that takes more than its cycle.
    #[inline]
    fn hold(&mut self, cycles: u64, cause: Cause, clock: &mut Clock<impl Ledger>) {
        if cycles > 0 {
            clock.spend(cycles, cause);
            self.taken = ALONE;
        }
    }
}

impl Pipeline for M7 {
    const EXCEPTION_ENTRY: u64 = 12;
    const EXCEPTION_RETURN: u64 = 10;
    const TAIL_CHAIN: u64 = 6;
    /// The M7's bus takes two words at a time.
    const FPU_STACKING: u64 = 9;

    fn open_at(&mut self, address: u64, now: u64) {
        self.flash.open_at(address, now);
        self.taken = ALONE;
    }

    fn each_time(&mut self, visit: &mut impl FnMut(&mut u64)) {
        visit(&mut self.flags_ready);
        visit(&mut self.float_flags_ready);
        visit(&mut self.fpu_free);
        visit(&mut self.shadow_end);
        visit(&mut self.loaded.1);
        visit(&mut self.stores_done);
        self.core.each_time(visit);
        self.float.each_time(visit);
        self.flash.each_time(visit);
    }

    /// An instruction that is skipped takes the time of one that is not.
    #[inline]
    fn step(&mut self, step: &Step<'_>, clock: &mut Clock<impl Ledger>) {
        let op = step.op;
        let waits = self.flash.code_waits(op, clock.now);
        self.hold(waits, Cause::Fetch, clock);
        let (at, is_second) = self.issue(step, clock);
        self.core.set(op.base, at + 1);

        let runs_early = !op.shifted && self.core.ready(op.reads) <= at;
        let ready = match op.class {
            Class::Add if runs_early && !is_second => at + 1,
            Class::Shift if runs_early => at + 1,
            _ if op.is_transfer() => {
                let loads = matches!(op.class, Class::Load | Class::LoadMultiple);
                // The bus has 64 bits, and a store cannot use both halves across its alignment.
                let straddles = !loads && op.count > 1 && step.data() & 4 != 0;
                let beats = (u64::from(op.count) + u64::from(straddles)).div_ceil(2);
                self.hold(beats - 1, Cause::Memory, clock);
                if loads && !step.skipped {
                    self.hold(3 * step.splits().min(1), Cause::Unaligned, clock);
                    let waits = self.flash.data_waits(step.data(), op.count, clock.now);
                    self.hold(waits, Cause::Flash, clock);
                } else if op.class == Class::Store && !step.skipped {
                    self.buffer_store(step, at, clock);
                }
                clock.now + 1 + u64::from(op.width < 4)
            }
            Class::Multiply | Class::MultiplyAccumulate | Class::LongMultiply => at + 3,
            Class::Divide => {
                self.hold(division(op, step.operands()) - 1, Cause::Divide, clock);
                clock.now + 1
            }
            Class::Special | Class::Barrier => {
                self.hold(1, Cause::System, clock);
                clock.now + 1
            }
            _ => at + 2,
        };
        self.core.set(op.writes & !PC, ready);
        if op.uses_fpu() {
            let (holds, latency) = float_times(op);
            self.float
                .set(op.float_writes, (at + latency).max(clock.now));
            self.fpu_free = self.fpu_free.max(at + holds);
            match op.class {
                Class::FloatCompare => self.float_flags_ready = at + latency,
                Class::FloatAccumulate | Class::FloatFused if !op.double => {
                    self.shadow_end = at + 1 + ACCUMULATE_SHADOW
                }
                _ => {}
            }
            if matches!(op.class, Class::FloatDivide | Class::FloatRoot) {
                self.hold(holds - 1, Cause::Fpu, clock);
            }
        }
        if op.sets_flags {
            self.flags_ready = at
                + if op.class == Class::FloatMove {
                    FLAGS_FROM_FPU
                } else {
                    1
                };
        }
        if op.class == Class::Load && op.width == 4 {
            let earlier = if is_second && self.loaded.1 == at + 2 {
                self.loaded.0
            } else {
                0
            };
            self.loaded = (earlier | op.writes, at + 2);
        }

        if op.class == Class::Flush {
            self.hold(EARLY_MISPREDICTION, Cause::Refill, clock);
        } else if step.is_mispredicted {
            let is_known =
                op.class == Class::Branch && (!op.conditional || self.flags_ready + 2 <= at);
            let penalty = if is_known {
                EARLY_MISPREDICTION
            } else {
                MISPREDICTION
            };
            self.hold(penalty, Cause::Misprediction, clock);
        } else if step.branched() && step.next.is_none() {
            clock.spend(self.flash.waits_to_leave(op.address), Cause::Fetch);
        }
    }
}
