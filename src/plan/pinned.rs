//! Seats events that are each pinned to one counter or free to take any general one, where the
//! general counters are numbered from 0 with no gap. A free event may also be able to take a
//! special counter above those, as Arm's cycles are.
//!
//! For such events, first fit is complete once the pinned ones go first. The seats do not depend on how many
//! counters the core has, so for constant events the compiler works them out.

use super::matching::{lowest, preferred, special};
use super::{Conflict, CounterSet, Demand, Slot, sole_choice};

/// Like [`one_pass`](super::one_pass), for events that are each pinned or free. An event that no counter of
/// `available` could take still gets a seat, and its reading must say that it has no counter.
#[inline(always)]
pub(crate) fn pinned_first<D: Demand, const N: usize>(
    events: &[Option<D>; N],
    available: CounterSet,
    slots: &mut [Slot; N],
) -> Result<(), Conflict> {
    let mut free = u64::MAX;
    unrolled!(event < N => { seat(events, event, true, available.0, &mut free, &mut slots[event])? });
    unrolled!(event < N => { seat(events, event, false, available.0, &mut free, &mut slots[event])? });
    Ok(())
}

/// Seats the event, if whether it is pinned matches `pinned`.
#[inline(always)]
fn seat<D: Demand, const N: usize>(
    events: &[Option<D>; N],
    event: usize,
    pinned: bool,
    available: u64,
    free: &mut u64,
    slot: &mut Slot,
) -> Result<(), Conflict> {
    let wanted = sole_choice(events, event).0;
    if wanted == 0 || wanted.is_power_of_two() != pinned {
        return Ok(());
    }
    // The event's lowest general counter tells whether the core has any of its general counters.
    let can_count = (special(wanted) | lowest(wanted)) & available != 0;
    let seat = preferred(wanted & *free);
    if can_count && seat & available == 0 {
        let mut rivals = 0;
        unrolled!(other < N => {
            let theirs = sole_choice(events, other).0;
            let contested = if pinned { theirs == wanted } else { theirs & wanted & available != 0 };
            rivals |= u64::from(contested) << other;
        });
        return Err(Conflict { events: rivals });
    }
    slot.counter = if seat != 0 { seat } else { wanted }.trailing_zeros() as u8;
    *free ^= seat;
    Ok(())
}
