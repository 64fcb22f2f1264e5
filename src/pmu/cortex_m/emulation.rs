//! SysTick as a count of instructions.
//!
//! Under QEMU's `-icount` every instruction takes the same time, which on silicon a load, a branch
//! and an addition never do. That tells the two apart, and gives the ticks of an instruction.

use super::registers::Registers;
use super::systick;
use crate::pmu::{Call, KNOWN_LOOP_INSTRUCTIONS};

const ADD_LOOP_INSTRUCTIONS: usize = 16;

/// The ticks of 1000 instructions.
#[derive(Clone, Copy)]
pub(super) struct TickRate(u32);

impl TickRate {
    /// Measures the ticks of an instruction. `None` unless two unlike loops keep the same pace. SysTick must
    /// be stopped and at 0.
    pub(super) fn find(core: impl Registers) -> Option<Self> {
        let switch = systick::switch(core);
        let ticks = |seen| systick::take(core, seen).map_or(0, |(ticks, _)| ticks as u32);
        let loads = |rounds| ticks(core.window(&switch, Call::known_loop(rounds)));
        let adds = |rounds| ticks(core.window_on_adds(&switch, rounds));
        // Each difference is off by less than a tick.
        let thousands = KNOWN_LOOP_INSTRUCTIONS as u32;
        let pace = (loads(1001).checked_sub(loads(1))? + thousands / 2) / thousands;
        let added = adds(1 + 4000 / ADD_LOOP_INSTRUCTIONS).checked_sub(adds(1))?;
        (pace != 0 && added.abs_diff(4 * pace) <= 1).then_some(Self(pace))
    }

    /// Whether ticks give exact instructions. A reading may be a tick off, which must be less than half an
    /// instruction. If an instruction takes whole ticks, a reading is never off.
    pub(super) fn is_exact(self) -> bool {
        self.0 > 2000 || self.0.is_multiple_of(1000)
    }

    /// The nearest whole number of instructions.
    pub(super) fn instructions(self, ticks: u64) -> u64 {
        let thousandths = ticks
            .saturating_mul(1000)
            .saturating_add(u64::from(self.0 / 2));
        // Long division, as the compiler's for 64 bits is 860 bytes. A pace has under 24 bits.
        let (mut quotient, mut rest) = (0, 0);
        for byte in thousandths.to_be_bytes() {
            rest = rest << 8 | u32::from(byte);
            quotient = quotient << 8 | u64::from(rest / self.0);
            rest %= self.0;
        }
        quotient
    }
}
