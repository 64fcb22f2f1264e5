//! The Cortex-M4: the M3's pipeline, a multiplier that takes one cycle, and an FPU.

use super::m3::Units;
use crate::op::{Class, Op, Registers};
use crate::step::Step;

const DIVIDE_OR_ROOT: u64 = 14;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct M4 {
    /// The FPU's last result, and the first cycle in which an instruction that reads it can start.
    result: (Registers, u64),
    /// The cycle in which a division or a root ends. Only the FPU's instructions wait for it.
    divider_free: u64,
}

impl Units for M4 {
    const OVERLAPS_WRITE_BACK: bool = true;
    const FOLDS_ONTO_SP: bool = false;
    const WITHDRAWS_FETCHES: bool = false;
    const PRODUCTS_COME_LATE: bool = true;

    fn each_time(&mut self, visit: &mut impl FnMut(&mut u64)) {
        visit(&mut self.result.1);
        visit(&mut self.divider_free);
    }

    /// True for MLA and the DSP extension. Recordings show that MUL and long multiplies do not seem long.
    #[inline]
    fn seems_long(op: &Op) -> bool {
        match op.class {
            Class::Multiply => op.signed,
            class => matches!(class, Class::MultiplyAccumulate | Class::Dsp),
        }
    }

    #[inline]
    fn multiply(&mut self, _: &Step<'_>, _: u64) -> u64 {
        1
    }

    #[inline]
    fn float(&mut self, op: &Op, at: u64) -> (u64, u64) {
        let (result, ready) = self.result;
        // An addend is read a cycle late, and so never waits.
        let needs = op.float_reads | if op.is_transfer() { op.float_late } else { 0 };
        let operands_ready = if needs & result != 0 { ready } else { 0 };
        let start = at.max(self.divider_free).max(operands_ready);
        let (holds, result_after) = match op.class {
            Class::FloatAdd | Class::FloatMultiply => (1, 2),
            Class::FloatAccumulate | Class::FloatFused => (3, 4),
            Class::FloatDivide | Class::FloatRoot => {
                self.divider_free = start + DIVIDE_OR_ROOT;
                (1, DIVIDE_OR_ROOT + 1)
            }
            Class::FloatMove if op.count == 2 => (2, 2),
            _ => (1, 1),
        };
        self.result = (op.float_writes, start + result_after);
        (start, holds)
    }
}
