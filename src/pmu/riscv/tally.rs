//! Counts as differences of counters that run freely, in machine or supervisor mode.

use super::registers::{Counting, Stamps};
use crate::event::CounterSet;
use crate::pmu::Reason;
use core::iter;

pub(super) const MCYCLE: u8 = 0;
pub(super) const MINSTRET: u8 = 2;
/// No event happens more often than this in a cycle.
const EVENTS_IN_A_CYCLE_LOG2: u8 = 4;

/// The counters of a set, lowest first.
pub(super) fn each(mut set: u32) -> impl Iterator<Item = u8> {
    iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as u8);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// A counter at its full width.
///
/// On RV32 the lower half may carry between two reads, so the upper is read on both sides. There
/// is no second try, whose instructions the other counters would count.
pub(super) fn count(core: impl Counting, counter: u8) -> u64 {
    if !core.is_32_bit() {
        return core.low(counter) as u64;
    }
    let [before, low, after] = [core.high(counter), core.low(counter), core.high(counter)];
    let is_yet_to_carry = ((low as u32).cast_signed() >> 31).cast_unsigned();
    let high = before as u32 & is_yet_to_carry | after as u32 & !is_yet_to_carry;
    u64::from(high) << 32 | low as u64
}

pub(super) struct Tally {
    /// The totals since the last reset. In a window, less the counter's value at its start.
    counts: [u64; 32],
    /// `mcycle` and `minstret` in full, just before the window.
    before: [u64; 2],
    /// The counters that something else has stopped or set back since the last reset.
    pub(super) disturbed: u32,
    /// The counters in use beside `mcycle` and `minstret`.
    pub(super) selected: u32,
}

impl Tally {
    pub(super) const NEW: Self = Self {
        counts: [0; 32],
        before: [0; 2],
        disturbed: 0,
        selected: 0,
    };

    pub(super) fn reset(&mut self) {
        self.counts = [0; 32];
        self.disturbed = 0;
    }

    /// Reads the counters before a window. The selected counters are read outside the window of the two fixed
    /// ones.
    #[inline(never)]
    pub(super) fn begin(&mut self, core: impl Counting) {
        self.before = [MCYCLE, MINSTRET].map(|counter| count(core, counter));
        for counter in each(self.selected) {
            let total = &mut self.counts[usize::from(counter) % 32];
            *total = total.wrapping_sub(count(core, counter));
        }
    }

    #[inline(never)]
    pub(super) fn end(&mut self, core: impl Counting, [opened, closed]: [Stamps; 2]) {
        for counter in each(self.selected) {
            let total = &mut self.counts[usize::from(counter) % 32];
            *total = total.wrapping_add(count(core, counter));
        }
        // On RV32 a stamp is only the lower half of a count. The whole reads on either side supply the upper
        // half.
        let bits = if core.is_32_bit() { 32 } else { 64 };
        let between = |from: u64, to: u64| to.wrapping_sub(from) & CounterSet::first(bits).0;
        for (place, counter) in [MCYCLE, MINSTRET].into_iter().enumerate() {
            let (before, after) = (self.before[place], count(core, counter));
            let start = before.wrapping_add(between(before, opened[place] as u64));
            let end = after.wrapping_sub(between(closed[place] as u64, after));
            let count = end.wrapping_sub(start);
            let went_back = count.cast_signed() < 0;
            self.disturbed |= u32::from(went_back) << counter;
            let total = &mut self.counts[usize::from(counter)];
            *total = total.saturating_add(count);
        }
    }

    /// The total of a counter. All but the two fixed ones have `width` bits.
    pub(super) fn read(&self, counter: u8, width: u8) -> Result<u64, Reason> {
        let width = if counter <= MINSTRET { 64 } else { width };
        let count = self.counts[usize::from(counter) % 32];
        // No real count reaches 2^63, so such a total comes from a counter that was set back.
        let went_back = counter > MINSTRET && width == 64 && count.cast_signed() < 0;
        if went_back || CounterSet(self.disturbed.into()).contains(counter) {
            return Err(Reason::REPROGRAMMED);
        }
        // No flag tells of a wrap, so a narrow counter is trusted only while it cannot have wrapped.
        let cycles = self.counts[usize::from(MCYCLE)];
        let may_have_wrapped = match width {
            64 => count == u64::MAX,
            _ => cycles >> width.saturating_sub(EVENTS_IN_A_CYCLE_LOG2) != 0,
        };
        if may_have_wrapped {
            return Err(Reason::OVERFLOW);
        }
        Ok(count & CounterSet::first(width).0)
    }
}
