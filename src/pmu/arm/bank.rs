//! The counters while they are the driver's. The self-test, the calibration and every measurement
//! go through the same four functions, so each is in flash once. They take and give plain words,
//! which travel in registers.

use super::registers::{CYCLE_BIT, Registers};
use super::state::Stash;
use super::unit::Unit;
use crate::pmu::call::Entry;
use crate::pmu::{Call, Reason};
use core::mem::MaybeUninit;
use core::ptr;

/// The PMU's counters and their saved state. Until it is used, making or moving one costs a few words and no
/// `memcpy`.
pub(super) struct Bank<R> {
    pub(super) unit: Unit<R>,
    /// The counters that were programmed since the PMU was saved.
    set: u32,
    /// The counters in `set` that nothing else has stopped since they were zeroed.
    intact: u32,
    /// The event type of each counter in `set`.
    types: [MaybeUninit<usize>; 32],
    stash: Stash,
}

impl<R: Registers> Bank<R> {
    #[inline(always)]
    pub(super) fn new(unit: Unit<R>) -> Self {
        Self {
            unit,
            set: 0,
            intact: 0,
            types: [MaybeUninit::uninit(); 32],
            stash: Stash::new(),
        }
    }

    #[inline(never)]
    pub(super) fn save(&mut self) {
        self.set = 0;
        self.intact = 0;
        self.stash.save(self.unit);
    }

    #[inline(never)]
    pub(super) fn restore(&mut self) {
        self.set = 0;
        self.intact = 0;
        self.stash.restore(self.unit);
    }

    /// Zeroes all counters, for all are the driver's between `save` and `restore`.
    #[inline(always)]
    pub(super) fn zero(&mut self) {
        // SAFETY: with no entry, no call is made.
        unsafe { self.restart(ptr::null_mut(), ptr::null_mut(), None) }
    }

    /// Counts one call, from 0.
    #[inline(always)]
    pub(super) fn count(&mut self, call: Call<'_>) {
        // SAFETY: these are the parts of a call.
        unsafe { self.restart(call.slot, call.body, Some(call.entry)) }
    }

    /// Takes note of PMCNTENSET as it stood when a window closed.
    #[inline(always)]
    pub(super) fn still_ran(&mut self, enabled: u32) {
        self.intact &= enabled;
    }

    /// A stopped counter's count, and what spoils it.
    #[inline(always)]
    pub(super) fn read(&self, counter: u8) -> (usize, Option<Reason>) {
        let (count, code) = self.tally(counter.into());
        (count, (code != 0).then(|| Reason::from_code(code as u16)))
    }

    /// Gives a counter its event type. A counter that the core lacks is left alone, and its reading says why.
    #[inline(never)]
    pub(super) fn program(&mut self, counter: usize, wanted_type: usize) {
        let counter = counter % 32;
        if self.unit.counters >> counter & 1 != 0 {
            let event_type = self.unit.fit(wanted_type);
            self.types[counter].write(event_type);
            self.set |= 1 << counter;
            self.unit.set_type(counter as u8, event_type);
        }
    }

    /// Zeroes the counters, and counts a call of `entry` if there is one.
    ///
    /// # Safety
    /// With an `entry`, as for [`Call::new`].
    #[inline(never)]
    unsafe fn restart(&mut self, slot: *mut u8, body: *mut u8, entry: Option<Entry>) {
        // SAFETY: the caller promises it.
        let call = entry.map(|entry| unsafe { Call::new(entry, slot, body) });
        // With no counter there may be no PMU to touch.
        let set = self.set;
        if set == 0 {
            return call.map_or((), Call::run);
        }
        self.unit.zero();
        if let Some(spare) = self.spare() {
            self.unit.plant(spare);
        }
        self.intact = call.map_or(set, |call| set & self.unit.core.window(set, call));
    }

    /// An event counter that is not in use. It holds 1, until a write to PMCR zeroes them all.
    fn spare(&self) -> Option<u8> {
        let free = self.unit.counters & !self.set & !CYCLE_BIT;
        (free != 0).then(|| free.trailing_zeros() as u8)
    }

    /// The count, and the code of a reason or else 0.
    #[inline(never)]
    fn tally(&self, counter: usize) -> (usize, usize) {
        let counter = counter % 32;
        if self.intact >> counter & 1 == 0 {
            let lack = self.unit.lack_of(counter as u8);
            return (0, lack.unwrap_or(Reason::REPROGRAMMED).code().into());
        }
        if self
            .spare()
            .is_some_and(|spare| !self.unit.is_planted(spare))
        {
            return (0, Reason::REPROGRAMMED.code().into());
        }
        // SAFETY: an intact counter is in `set`, so `program` wrote its type.
        let event_type = unsafe { self.types[counter].assume_init() };
        let (count, reason) = self.unit.read(counter as u8, event_type);
        (count, reason.map_or(0, Reason::code).into())
    }
}
