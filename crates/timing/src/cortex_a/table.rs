//! All that tells one core from another.

use super::op::Op;
use crate::Cause;

/// The description of one core.
pub(crate) struct Table {
    /// What an instruction takes, if any access of its own needs one cycle.
    pub(super) cost: fn(&Op) -> Cost,
    /// Whether an older and a younger instruction can start in one cycle.
    pub(super) pairs: fn(Unit, Unit) -> bool,
    /// The bytes that a store moves in a cycle. A load moves 8 on every core.
    pub(super) store_bytes: u64,
    pub(crate) divider: Divider,
    pub(super) branches: Branches,
    pub(super) memory: MemoryParameters,
}

/// A divider of integers that ends early.
#[derive(Clone, Copy)]
pub(crate) struct Divider {
    /// The cycles of a division whose quotient is 0.
    pub(super) least_cycles: u8,
    /// The bits of the quotient that the divider finds in each further cycle.
    pub(super) bits_a_cycle: u32,
}

/// What lies in front of the pipeline.
#[derive(Clone, Copy)]
pub(super) struct Branches {
    /// The number of the predictor's counters, a power of two.
    pub(super) counters: usize,
    /// How many of the latest conditional branches help to choose a counter.
    pub(super) history_bits: u32,
    /// How many branches have their targets' first instructions kept, and so leave no bubble.
    pub(super) cached_targets: usize,
    /// The cycles for which the fetch stands after a rightly predicted branch whose target is not kept.
    pub(super) direct_bubble: u8,
    pub(super) indirect_bubble: u8,
    /// How many cycles the fetch can be ahead.
    pub(super) fetch_lead: u64,
    /// The cycles from a mispredicted branch to the first instruction at its real target.
    pub(super) misprediction: u64,
}

/// What lies between the pipeline and the memories that a board describes.
#[derive(Clone, Copy)]
pub(super) struct MemoryParameters {
    /// The entries of each of the two TLBs that are asked first.
    pub(super) micro_tlb_entries: usize,
    pub(super) main_tlb_entries: u64,
    pub(super) main_tlb_ways: u64,
    /// For how long a line that is read in a stream keeps the DRAM busy, in percent of the DRAM's latency.
    pub(super) read_percent: u64,
    /// For how long a line that is written back keeps the DRAM busy, in percent of the DRAM's latency.
    pub(super) write_percent: u64,
}

/// What an instruction takes of the core, which decides its partners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Unit {
    Integer,
    /// Arithmetic on no more than one register, on a core whose second ALU can do no other.
    SimpleInteger,
    Shifter,
    Multiplier,
    Load,
    Store,
    Branch,
    /// One of the two halves of 64 bits of the vector unit.
    HalfVector,
    WholeVector,
    VectorLoad,
    VectorStore,
    /// A move from a general register to the vector unit, on a core that has a path for it alone.
    Insert,
    /// The multiplier of floating-point numbers, on a core where a product can need several turns in it.
    FloatMultiplier,
    FloatDivider,
    All,
}

/// The cycles from an instruction's last to the first of one that takes its result, for each use of it.
#[derive(Clone, Copy)]
pub(super) struct Delays {
    pub(super) early: u8,
    pub(super) plain: u8,
    pub(super) addend: u8,
    pub(super) late: u8,
}

impl Delays {
    /// For a result of the earlier of the two stages of arithmetic, which feeds its partner in the later.
    pub(super) const AT_ONCE: Self = Self {
        plain: 0,
        ..Self::integer(0)
    };

    /// For a result that comes so many cycles after that of a sum of integers would.
    pub(super) const fn integer(more: u8) -> Self {
        Self {
            early: 2 + more,
            plain: 1 + more,
            addend: 1 + more,
            late: more,
        }
    }

    /// For a result of the vector unit. A store needs its data a cycle later than other instructions
    /// do, and a multiplier its addend three.
    pub(super) fn vector(latency: u8) -> Self {
        Self {
            early: latency,
            plain: latency,
            addend: latency.saturating_sub(3).max(1),
            late: latency.saturating_sub(1),
        }
    }

    /// These delays, except that an instruction which adds to the result can start after `addend` cycles.
    pub(super) fn accumulating(self, addend: u8) -> Self {
        Self { addend, ..self }
    }
}

/// What one instruction takes.
pub(super) struct Cost {
    pub(super) unit: Unit,
    pub(super) delays: Delays,
    /// The cycles for which the instruction holds up all behind it.
    pub(super) issues: u8,
    /// The cycles for which the instruction keeps a multiplier or a divider busy.
    pub(super) occupies: u8,
    /// The instruction can take in the later stage what other cores need in the earlier.
    pub(super) shifts_late: bool,
    /// What a wait for `issues` or `occupies` is put down to.
    pub(super) cause: Cause,
}

impl Cost {
    /// An instruction that takes one cycle in a unit.
    pub(super) fn of(unit: Unit, delays: Delays) -> Self {
        let cause = match unit {
            Unit::Multiplier => Cause::Multiply,
            Unit::Load | Unit::Store | Unit::VectorLoad | Unit::VectorStore => Cause::Memory,
            _ => Cause::Fpu,
        };
        Self {
            unit,
            delays,
            issues: 1,
            occupies: 0,
            shifts_late: false,
            cause,
        }
    }

    /// An instruction beside which nothing runs, for so many cycles.
    pub(super) fn alone(issues: u8, cause: Cause) -> Self {
        Self {
            issues,
            cause,
            ..Self::of(Unit::All, Delays::integer(0))
        }
    }

    pub(super) fn issuing(self, issues: u8) -> Self {
        Self { issues, ..self }
    }

    pub(super) fn occupying(self, occupies: u8) -> Self {
        Self { occupies, ..self }
    }

    /// This cost, for an instruction that takes no partner.
    pub(super) fn unpaired(self) -> Self {
        Self {
            unit: Unit::All,
            ..self
        }
    }
}

impl Divider {
    /// The cycles of a division, if these words of its effects have both its operands.
    pub(crate) fn cycles(self, op: &Op, words: &[u64]) -> Option<u8> {
        let operands = match *words {
            [dividend, divisor] if op.is_double => [dividend, divisor],
            [both, ..] if !op.is_double => [both & 0xffff_ffff, both >> 32],
            _ => return None,
        };
        let [dividend, divisor] = operands.map(|operand| match (op.is_signed, op.is_double) {
            (true, true) => (operand as i64).unsigned_abs(),
            (true, false) => (operand as i32).unsigned_abs().into(),
            (false, _) => operand,
        });
        let quotient_bits = if divisor == 0 || dividend < divisor {
            0
        } else {
            dividend.ilog2() - divisor.ilog2() + 1
        };
        Some(self.least_cycles + quotient_bits.div_ceil(self.bits_a_cycle) as u8)
    }

    /// The cycles of the longest division.
    pub(super) fn most_cycles(self, op: &Op) -> u8 {
        let bits: u32 = if op.is_double { 64 } else { 32 };
        self.least_cycles + bits.div_ceil(self.bits_a_cycle) as u8
    }
}
