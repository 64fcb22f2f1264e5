//! Seats events on counters by augmenting paths. This is all that a PMU without shared registers
//! links, so it is written for size.

use super::{Conflict, CounterSet, Slot};

/// The slot of an event that has no counter.
pub(super) const UNSEATED: Slot = Slot {
    pass: 0,
    counter: u8::MAX,
    choice: 0,
};

/// The special counters of a set: those from Arm's cycle counter up. An event that may take one does, to
/// leave a general counter to others.
#[inline(always)]
pub(super) fn special(counters: u64) -> u64 {
    counters >> 31 << 31
}

#[inline(always)]
pub(super) fn lowest(counters: u64) -> u64 {
    counters & counters.wrapping_neg()
}

/// The bit of the counter that an event takes, of those that are free for it.
#[inline(always)]
pub(super) fn preferred(free: u64) -> u64 {
    let special = special(free);
    lowest(if special != 0 { special } else { free })
}

pub(super) fn one_pass(
    wants: &impl Fn(usize) -> CounterSet,
    present: impl Fn(usize) -> bool,
    slots: &mut [Slot],
) -> Result<(), Conflict> {
    let mut full = 0;
    for event in (0..slots.len()).filter(|&event| present(event)) {
        seat(wants, slots, event, &mut full)?;
    }
    Ok(())
}

/// Seats the events in the fewest passes, and gives their number. With `n` passes a counter seats `n` events.
/// A pass is added only when no seating exists without it.
pub(super) fn fewest_passes(
    wants: &impl Fn(usize) -> CounterSet,
    present: impl Fn(usize) -> bool,
    slots: &mut [Slot],
) -> Result<u8, Conflict> {
    let (mut passes, mut full) = (0, u64::MAX);
    let mut load = [0u8; 64];
    for event in (0..slots.len()).filter(|&event| present(event)) {
        let mut after = full;
        if seat(wants, slots, event, &mut after).is_err() {
            passes += 1;
            full = 0;
            after = 0;
            seat(wants, slots, event, &mut after)?;
        }
        let filled = &mut load[(after ^ full).trailing_zeros() as usize % 64];
        *filled += 1;
        if *filled == passes {
            full = after;
        }
    }

    load.fill(0);
    for slot in slots {
        if let Some(load) = load.get_mut(usize::from(slot.counter)) {
            slot.pass = *load;
            *load += 1;
        }
    }
    Ok(passes)
}

/// Seats one more event, moving others if it must, and adds the counter that gained one to `full`.
///
/// If it fails nothing has moved, and the conflict holds events that outnumber the counters that they want.
#[inline]
pub(super) fn seat(
    wants: &impl Fn(usize) -> CounterSet,
    slots: &mut [Slot],
    event: usize,
    full: &mut u64,
) -> Result<(), Conflict> {
    let mut path = Path {
        wants,
        slots,
        full: *full,
        met: 0,
    };
    if path.extend(event) {
        *full = path.full;
        Ok(())
    } else {
        Err(Conflict { events: path.met })
    }
}

struct Path<'a, W> {
    wants: &'a W,
    slots: &'a mut [Slot],
    full: u64,
    /// The events that were asked to move.
    met: u64,
}

impl<W: Fn(usize) -> CounterSet> Path<'_, W> {
    fn extend(&mut self, event: usize) -> bool {
        let bit = CounterSet::only(event as u8).0;
        if self.met & bit != 0 {
            return false;
        }
        self.met |= bit;

        let wanted = (self.wants)(event);
        let free = wanted.0 & !self.full;
        let counter = if free != 0 {
            let best = preferred(free);
            self.full |= best;
            Some(best.trailing_zeros() as u8)
        } else {
            (0..self.slots.len()).find_map(|other| {
                let counter = self.slots.get(other)?.counter;
                (wanted.contains(counter) && self.extend(other)).then_some(counter)
            })
        };
        let (Some(counter), Some(slot)) = (counter, self.slots.get_mut(event)) else {
            return false;
        };
        slot.counter = counter;
        true
    }
}
