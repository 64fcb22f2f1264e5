//! Seats events that are each pinned to one counter or free to take any general one. A free event
//! may also be able to take a special counter above those, as Arm's cycles are.
//!
//! For these, first fit from the top is complete once the pinned ones go first, and far smaller
//! than a search.

use super::{Conflict, Demand, Slot, sole_choice};
use crate::event::CounterSet;

/// Like [`one_pass`](super::one_pass), for such events only.
#[inline(always)]
pub(crate) fn pinned_first<D: Demand, const N: usize>(
    events: &[Option<D>; N],
    available: CounterSet,
    slots: &mut [Slot; N],
) -> Result<(), Conflict> {
    let mut free = available.0;
    unrolled!(event < N => { seat(events, event, true, &mut free, &mut slots[event])? });
    unrolled!(event < N => { seat(events, event, false, &mut free, &mut slots[event])? });
    Ok(())
}

/// Seats the event if this is the turn of its kind.
#[inline(always)]
fn seat<D: Demand, const N: usize>(
    events: &[Option<D>; N],
    event: usize,
    pinned: bool,
    free: &mut u64,
    slot: &mut Slot,
) -> Result<(), Conflict> {
    let wanted = sole_choice(events, event).0;
    if wanted == 0 || wanted.is_power_of_two() != pinned {
        return Ok(());
    }
    let open = wanted & *free;
    if open == 0 {
        let mut rivals = 0;
        unrolled!(other < N => {
            let theirs = sole_choice(events, other).0;
            rivals |= u64::from(if pinned { theirs == wanted } else { theirs & wanted != 0 }) << other;
        });
        return Err(Conflict { events: rivals });
    }
    slot.counter = open.ilog2() as u8;
    *free ^= 1 << open.ilog2();
    Ok(())
}
