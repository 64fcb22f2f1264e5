//! The Cortex-A53: two ALUs, and a vector unit of two halves.

use crate::Cause;
use crate::cortex_a::op::{Class, Op, Width};
use crate::cortex_a::table::{Branches, Cost, Delays, Divider, MemoryParameters, Table, Unit};

pub(super) static TABLE: Table = Table {
    cost,
    pairs,
    store_bytes: 16,
    divider: DIVIDER,
    branches: Branches {
        counters: 4096,
        history_bits: 10,
        cached_targets: 1,
        direct_bubble: 2,
        indirect_bubble: 4,
        fetch_lead: 3,
        misprediction: 7,
    },
    memory: MemoryParameters {
        micro_tlb_entries: 10,
        main_tlb_entries: 512,
        main_tlb_ways: 4,
        read_percent: 20,
        write_percent: 10,
    },
};

const DIVIDER: Divider = Divider {
    least_cycles: 3,
    bits_a_cycle: 4,
};

pub(super) fn cost(op: &Op) -> Cost {
    use Class::*;
    let (integer, vector) = (Delays::integer, Delays::vector);
    let is_whole = matches!(op.width, Width::Whole | Width::Widening);
    let vector_unit = if is_whole {
        Unit::WholeVector
    } else {
        Unit::HalfVector
    };
    let in_vectors = |latency| Cost::of(vector_unit, vector(latency));
    let multiply = |occupies, more| {
        Cost::of(Unit::Multiplier, integer(more).accumulating(occupies)).occupying(occupies)
    };
    let in_the_divider =
        |latency| Cost::of(Unit::FloatDivider, vector(latency)).occupying(latency - 3);
    match op.class {
        Alu | Extend | Bits | Nop | Unknown => Cost::of(Unit::Integer, integer(0)),
        Move | Shift => Cost::of(Unit::Integer, Delays::AT_ONCE),
        ShiftByRegister => Cost::of(
            Unit::Shifter,
            Delays {
                early: 1,
                ..integer(0)
            },
        ),
        Multiply if op.is_double => multiply(3, 3),
        Multiply => multiply(1, 1),
        MultiplyHigh => multiply(4, 4),
        Divide => Cost::alone(DIVIDER.most_cycles(op), Cause::Divide),
        Load if op.uses_vectors() => Cost::of(Unit::VectorLoad, vector(3)),
        Load => Cost::of(Unit::Load, integer(1)),
        Store if op.uses_vectors() => Cost::of(Unit::VectorStore, integer(0)),
        // A store reads two general registers a cycle.
        Store => Cost::of(Unit::Store, integer(0))
            .issuing((op.late.count_ones() as u8).div_ceil(2).max(1)),
        Prefetch => Cost::of(Unit::Load, integer(0)),
        Branch => Cost::of(Unit::Branch, integer(0)),
        SystemRegister | Sleep => Cost::alone(2, Cause::System),
        ZeroLine => Cost::alone(4, Cause::Memory),
        Barrier | CleanLine | EvictLine | EvictCode | ForgetPage | ForgetPages | Upkeep | Flush => {
            Cost::alone(8, Cause::System)
        }
        VectorLogic => in_vectors(1),
        VectorPlain | FloatCompare | FromGeneral => in_vectors(2),
        VectorOneStepMore | AesRound | AesMix | ShaSchedule => in_vectors(3),
        VectorTwoStepsMore | VectorMultiply | Float | FloatMultiply => in_vectors(4),
        VectorTwice => in_vectors(3).issuing(2),
        VectorExchange => {
            Cost::of(Unit::WholeVector, vector(2)).issuing(if is_whole { 2 } else { 1 })
        }
        Table => in_vectors(2),
        ToGeneral => Cost::of(Unit::HalfVector, integer(1)),
        FloatMultiplyAdd => Cost::of(vector_unit, vector(8).accumulating(4)),
        FloatDivide => in_the_divider(if op.is_double { 29 } else { 14 }),
        FloatRoot => in_the_divider(if op.is_double { 22 } else { 12 }),
        ShaRounds => Cost::of(vector_unit, vector(5).accumulating(5)),
    }
}

pub(super) fn pairs(older: Unit, younger: Unit) -> bool {
    use Unit::*;
    match (older, younger) {
        (All, _) | (_, All | WholeVector | VectorLoad | VectorStore) => false,
        (Load | Store | VectorLoad | VectorStore, Load | Store) => false,
        (WholeVector, HalfVector | FloatDivider) => false,
        (Integer, _) | (HalfVector, HalfVector) => true,
        _ => older != younger,
    }
}
