//! The time of one instruction on its own, where that follows its operands.

use crate::cores::{m7, m33, operands};
use crate::{Class, Op, cortex_a};
use barebench_board::Core;

/// The rule by which one instruction's operands decide its time on one core.
#[derive(Clone, Copy)]
pub struct OperandTime(Rule);

#[derive(Clone, Copy)]
enum Rule {
    CortexM(Op, fn(&Op, [u32; 2]) -> u64),
    CortexA(cortex_a::Op, &'static cortex_a::Table),
}

impl OperandTime {
    /// The rule for an instruction of a Cortex-M. `None` if its model gives one time for all operands.
    pub fn of(core: Core, op: Op) -> Option<Self> {
        let rule = match (op.class, core) {
            (Class::Divide, Core::CortexM33) => m33::division,
            (Class::Divide, Core::CortexM7) => m7::division,
            (Class::Divide, _) => operands::radix_16_division,
            (Class::LongMultiply, Core::CortexM3) => operands::m3_long_multiply,
            _ => return None,
        };
        Some(Self(Rule::CortexM(op, rule)))
    }

    /// The rule for an instruction of a Cortex-A. `None` if its model gives one time for all operands.
    pub fn on_cortex_a(core: Core, op: cortex_a::Op) -> Option<Self> {
        let table = cortex_a::table_of(core).filter(|_| op.class == cortex_a::Class::Divide)?;
        Some(Self(Rule::CortexA(op, table)))
    }

    /// The instruction's cycles. `words` are the values of its [effects](crate::EffectKind::Operands). `None`
    /// if they are too few.
    pub fn cycles(&self, words: &[u64]) -> Option<u64> {
        let halves = |word: u64| [word as u32, (word >> 32) as u32];
        Some(match (&self.0, words) {
            (Rule::CortexM(op, rule), &[word, ..]) => rule(op, halves(word)),
            (Rule::CortexA(op, table), _) => table.divider.cycles(op, words)?.into(),
            (Rule::CortexM(..), []) => return None,
        })
    }
}
