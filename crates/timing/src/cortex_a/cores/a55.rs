//! The Cortex-A55, by what it changes of the Cortex-A53.

use super::a53;
use crate::cortex_a::op::{Class, Op, Width};
use crate::cortex_a::table::{Branches, Cost, Delays, MemoryParameters, Table, Unit};

pub(super) static TABLE: Table = Table {
    cost,
    pairs,
    branches: Branches {
        counters: 8192,
        history_bits: 12,
        cached_targets: 4,
        misprediction: 8,
        ..a53::TABLE.branches
    },
    memory: MemoryParameters {
        micro_tlb_entries: 16,
        main_tlb_entries: 1024,
        main_tlb_ways: 4,
        read_percent: 9,
        write_percent: 6,
    },
    ..a53::TABLE
};

fn cost(op: &Op) -> Cost {
    use Class::*;
    let older = a53::cost(op);
    match op.class {
        Shift => Cost {
            shifts_late: true,
            ..Cost::of(Unit::Integer, Delays::integer(0))
        },
        Multiply if op.is_double => {
            Cost::of(Unit::Multiplier, Delays::integer(2).accumulating(2)).occupying(2)
        }
        FromGeneral if op.width != Width::Whole => Cost::of(Unit::Insert, Delays::vector(2)),
        FloatMultiplyAdd => Cost::of(older.unit, Delays::vector(4).accumulating(4)),
        FloatDivide if op.is_double => {
            Cost::of(Unit::FloatDivider, Delays::vector(22)).occupying(19)
        }
        FloatDivide => Cost::of(Unit::FloatDivider, Delays::vector(13)).occupying(10),
        AesRound | AesMix => Cost::of(older.unit, Delays::vector(2)),
        _ => older,
    }
}

fn pairs(older: Unit, younger: Unit) -> bool {
    use Unit::*;
    match (older, younger) {
        (All, _) | (_, All | WholeVector) => false,
        (Load | VectorLoad, Store | VectorStore) | (Store | VectorStore, Load | VectorLoad) => true,
        (Load | VectorLoad, Load | VectorLoad) | (Store | VectorStore, Store | VectorStore) => {
            false
        }
        (_, VectorLoad | VectorStore) => true,
        _ => a53::pairs(older, younger),
    }
}
