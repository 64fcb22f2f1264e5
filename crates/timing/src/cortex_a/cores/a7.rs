//! The Cortex-A7: a second ALU for the simplest work, a vector unit of 64 bits, and multipliers of 32.

use crate::Cause;
use crate::cortex_a::op::{Class, FLAGS, Op, Width};
use crate::cortex_a::table::{Branches, Cost, Delays, Divider, MemoryParameters, Table, Unit};

pub(super) static TABLE: Table = Table {
    cost,
    pairs,
    store_bytes: 8,
    divider: DIVIDER,
    branches: Branches {
        counters: 256,
        history_bits: 4,
        cached_targets: 4,
        direct_bubble: 2,
        indirect_bubble: 6,
        fetch_lead: 2,
        misprediction: 8,
    },
    memory: MemoryParameters {
        micro_tlb_entries: 10,
        main_tlb_entries: 256,
        main_tlb_ways: 2,
        read_percent: 31,
        write_percent: 19,
    },
};

const DIVIDER: Divider = Divider {
    least_cycles: 3,
    bits_a_cycle: 2,
};

fn cost(op: &Op) -> Cost {
    use Class::*;
    let (integer, vector) = (Delays::integer, Delays::vector);
    let is_simple = op.early == 0 && (op.reads & !FLAGS).count_ones() <= 1;
    let is_single_word = !op.is_double && op.width == Width::Scalar;
    let single_or_alone = |cost: Cost| {
        if is_single_word {
            cost
        } else {
            cost.unpaired()
        }
    };
    // The vector unit writes 64 bits a cycle, and a multiplier takes 32 bits of each operand.
    let halves = match op.width {
        Width::Scalar | Width::Half | Width::Narrowing => 1,
        Width::Widening | Width::Whole => 2,
    };
    let words = match op.width {
        Width::Scalar => 1,
        Width::Half | Width::Widening => 2,
        Width::Narrowing | Width::Whole => 4,
    };
    let in_turns =
        |turns: u8, delays| single_or_alone(Cost::of(Unit::HalfVector, delays)).issuing(turns);
    // The latency counts from the first of the instruction's cycles.
    let in_vectors = |latency: u8| {
        in_turns(
            halves,
            vector(latency + 1 - halves).accumulating(latency + 1 - halves),
        )
    };
    match op.class {
        Alu if is_simple => Cost::of(Unit::SimpleInteger, integer(0)),
        Move | Extend | Nop => Cost::of(Unit::SimpleInteger, integer(0)),
        Alu | Shift | ShiftByRegister | Bits | Unknown => Cost::of(Unit::Integer, integer(0)),
        Multiply | MultiplyHigh => {
            Cost::of(Unit::Multiplier, integer(1).accumulating(1)).unpaired()
        }
        Divide => Cost::alone(DIVIDER.most_cycles(op), Cause::Divide),
        Load if op.uses_vectors() => single_or_alone(Cost::of(Unit::Load, vector(2))),
        Load => single_or_alone(Cost::of(Unit::Load, integer(1))),
        Store | Prefetch => single_or_alone(Cost::of(Unit::Store, integer(0))),
        Branch => Cost::of(Unit::Branch, integer(0)),
        SystemRegister | Sleep => Cost::alone(2, Cause::System),
        Barrier | CleanLine | EvictLine | ZeroLine | EvictCode | ForgetPage | ForgetPages
        | Upkeep | Flush => Cost::alone(8, Cause::System),
        VectorLogic | VectorPlain | VectorOneStepMore | VectorTwoStepsMore | FromGeneral
        | Table => in_vectors(4),
        VectorTwice | VectorExchange => in_turns(2 * halves, vector(3)),
        VectorMultiply => in_turns(
            if op.has_long_products { words } else { halves },
            vector(3).accumulating(3),
        ),
        ToGeneral => in_turns(1, integer(1)),
        FloatMultiply if op.is_double => Cost::of(Unit::FloatMultiplier, vector(7)).occupying(4),
        FloatMultiplyAdd if op.is_double => {
            Cost::of(Unit::FloatMultiplier, vector(11).accumulating(7)).occupying(4)
        }
        Float | FloatMultiply | FloatCompare => in_turns(words, vector(5 - words.min(2))),
        FloatMultiplyAdd => in_turns(words, vector(9 - words).accumulating(5 - words)),
        FloatDivide | FloatRoot if op.is_double => {
            Cost::of(Unit::FloatDivider, vector(31)).occupying(29)
        }
        FloatDivide | FloatRoot => Cost::of(Unit::FloatDivider, vector(16)).occupying(14),
        // The Cortex-A7 has no AES or SHA. A board can still give its timing to an emulated core that has.
        AesRound | AesMix | ShaSchedule | ShaRounds => in_vectors(4),
    }
}

fn pairs(older: Unit, younger: Unit) -> bool {
    use Unit::*;
    match (older, younger) {
        (All, _) | (Branch, Branch) => false,
        (_, younger) => matches!(younger, SimpleInteger | Branch),
    }
}
