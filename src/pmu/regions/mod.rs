//! Named regions, whose counts add up while a system runs.
//!
//! At each boundary of a region the counters are folded into a 64-bit clock and zeroed, and a
//! region is the difference of two readings of that clock. So regions nest, interrupt one another
//! and outlast the width of a counter.

mod ledger;
mod region;

pub use region::Region;

use super::counters::Work;
use super::lock::Lock;
use super::native::cpu;
use super::{Backend, Call, Counters, IntoEvent, Native, Pmu, Reason};
use crate::event::Event;
use crate::plan::Conflict;
use core::cell::UnsafeCell;
use core::ffi::{CStr, c_char};
use core::fmt;
use core::mem::MaybeUninit;
use ledger::{Ledger, SpanCounts, Way};
use portable_atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) const MISSED: &str = "some calls were not counted: give each core its own regions, with room for every name, and enter each before its exit";

/// Up to `NAMES` named regions that each count `EVENTS` events, on one core.
///
/// `OPEN` is how many may have been [entered](Self::enter) and not left, in all threads together.
///
/// It lives in a `static`, so that any code can reach it, interrupt handlers too. On a core with
/// no compare-and-swap, such as a Cortex-M0, the firmware must implement `critical-section`.
///
/// ```
/// use barebench::{Generic, Pmu, pmu::Regions};
///
/// static REGIONS: Regions<2, 8> = Regions::new();
///
/// REGIONS.start(Pmu::take()?, [Generic::Cycles, Generic::Instructions])?;
/// for packet in ["ping", "pong"] {
///     REGIONS.measure("parse", || packet.parse::<u32>().is_ok());
/// }
/// assert_eq!(REGIONS.get("parse").map(|region| region.calls), Some(2));
/// println!("{REGIONS}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Regions<
    const EVENTS: usize,
    const NAMES: usize,
    B: Backend + 'static = Native,
    const OPEN: usize = NAMES,
> {
    /// Initialised only while `state` is counting, when the counters in `state` borrow it. At other times it
    /// is touched only under the lock of `state`.
    pmu: UnsafeCell<MaybeUninit<Pmu<B>>>,
    state: Lock<Ledger<B, EVENTS, NAMES, OPEN>>,
    missed: AtomicBool,
}

// SAFETY: all access is under the lock, and the driver is used only after `core` has shown that
// it is on the core that it came from.
unsafe impl<const EVENTS: usize, const NAMES: usize, B: Backend + Send, const OPEN: usize> Sync
    for Regions<EVENTS, NAMES, B, OPEN>
{
}

impl<const EVENTS: usize, const NAMES: usize, B: Backend, const OPEN: usize> Default
    for Regions<EVENTS, NAMES, B, OPEN>
{
    fn default() -> Self {
        Self::new()
    }
}

impl<const EVENTS: usize, const NAMES: usize, B: Backend, const OPEN: usize>
    Regions<EVENTS, NAMES, B, OPEN>
{
    /// Regions that count nothing until they are started.
    pub const fn new() -> Self {
        const { assert!(NAMES > 0, "there must be room for a region") };
        Self {
            pmu: UnsafeCell::new(MaybeUninit::uninit()),
            state: Lock::new(Ledger::new()),
            missed: AtomicBool::new(false),
        }
    }

    /// Waits for the lock, which is held only briefly and with interrupts masked.
    fn locked<T>(&self, action: impl FnOnce(&mut Ledger<B, EVENTS, NAMES, OPEN>) -> T) -> T {
        cpu::without_interrupts(|| action(&mut self.state.lock()))
    }

    /// Starts counting these events on the running core, from empty totals.
    ///
    /// # Errors
    /// The events do not fit on the counters together, counting has been started already, or the
    /// firmware's own tick would stop.
    pub fn start<E: IntoEvent<B>>(
        &'static self,
        pmu: Pmu<B>,
        events: [E; EVENTS],
    ) -> Result<(), RegionsError> {
        self.locked(|state| {
            check_stopped(state.is_counting)?;
            check_keepable(&pmu)?;
            // SAFETY: no counters borrow the PMU's place, the lock is held, and `self` lives for good.
            let place = || unsafe { &mut *self.pmu.get() };
            match place().write(pmu).counters(events) {
                Ok(counters) => _ = state.counters.write(counters),
                Err(conflict) => {
                    // SAFETY: the PMU has just been written, and nothing borrows it.
                    unsafe { place().assume_init_drop() };
                    return Err(RegionsError::Conflict(conflict));
                }
            }
            state.begin_run(&events);
            Ok(())
        })?;
        self.calibrate(Way::Call, || self.measure("", || {}));
        self.calibrate(Way::Mark, || {
            self.enter("");
            self.exit("");
        });
        Ok(())
    }

    /// Like [`start`](Self::start), for up to `EVENTS` events and with little stack. `take` puts a PMU in its
    /// place, and `empty` enters and leaves a region as the caller will.
    ///
    /// # Safety
    /// If `take` succeeds, it must have written a PMU to the pointer that it was given.
    #[doc(hidden)]
    pub unsafe fn start_in_place<E: From<RegionsError>>(
        &'static self,
        take: impl FnOnce(*mut Pmu<B>, &mut heapless::Vec<Event, EVENTS>) -> Result<(), E>,
        empty: impl Fn(),
    ) -> Result<(), E> {
        self.locked(|state| {
            check_stopped(state.is_counting)?;
            let (pmu, mut events) = (self.pmu.get().cast::<Pmu<B>>(), heapless::Vec::new());
            take(pmu, &mut events)?;
            // SAFETY: `take` has written the PMU, no counters borrow it, the lock is held, and `self` lives
            // for good.
            unsafe {
                let set_up = match check_keepable(&*pmu) {
                    Err(error) => Err(error),
                    Ok(()) => {
                        Counters::set_up_into(state.counters.as_mut_ptr(), &mut *pmu, &events)
                            .map_err(RegionsError::Conflict)
                    }
                };
                set_up.inspect_err(|_| pmu.drop_in_place())?;
                state.counters.assume_init_mut().calibrate_in_place();
            }
            state.begin_run(&events);
            Ok::<_, E>(())
        })?;
        self.calibrate(Way::Mark, empty);
        Ok(())
    }

    /// Finds the overhead of `way` as the least of a few empty regions, run through the same code as any
    /// other.
    fn calibrate(&self, way: Way, empty: impl Fn()) {
        let mut overhead = [u64::MAX; EVENTS];
        cpu::without_interrupts(|| {
            for _ in 0..8 {
                self.clear();
                empty();
                let gross = self.locked(|state| state.first_gross());
                for (least, gross) in overhead.iter_mut().zip(gross) {
                    *least = gross.min(*least);
                }
            }
            self.locked(|state| state.overheads[way as usize] = overhead);
            self.clear();
        });
    }

    /// Stops counting, keeps the totals, and gives the PMU back as it was. None if counting has
    /// not been started on this core.
    pub fn stop(&self) -> Option<Pmu<B>> {
        self.locked(|state| {
            state
                .counters()
                .filter(|counters| counters.is_on_its_core())?;
            state.is_counting = false;
            // SAFETY: the counters and the PMU were initialised while `is_counting`, and the lock is held.
            // The counters borrow the PMU, so they are dropped first.
            unsafe {
                state.counters.assume_init_drop();
                Some((*self.pmu.get()).assume_init_read())
            }
        })
    }

    /// Runs `work`, and adds its counts to the region with this name.
    ///
    /// Before [`start`](Self::start) it only runs the work. It never waits, so it is safe in any
    /// interrupt handler; a call that cannot be counted shows in [`missed`](Self::missed).
    pub fn measure<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        Work::through(work, |call| self.count(name, call))
    }

    /// Makes the call between two boundaries. Never inlined, so that every region has the same overhead.
    #[inline(never)]
    fn count(&self, name: &'static str, call: Call<'_>) {
        let mut began = None;
        self.boundary(name, &mut began);
        call.run();
        if began.is_some() {
            self.boundary(name, &mut began);
        }
    }

    /// Enters a region if `began` is `None`, and otherwise leaves it.
    #[inline(never)]
    fn boundary(&self, name: &'static str, began: &mut Option<SpanCounts<EVENTS>>) {
        self.while_stopped(Way::Call, |state| {
            began
                .replace(state.clock)
                .is_none_or(|then| state.book(name, &then))
        });
    }

    /// Begins a call of the region with this name, which lasts until [`exit`](Self::exit). Like
    /// [`measure`](Self::measure), it never waits.
    ///
    /// `enter` and `exit` may be in different functions, such as a vector and the end of its handler. The
    /// count can be off by the few instructions with which their callers set their arguments up.
    #[inline(never)]
    pub fn enter(&self, name: &'static str) {
        self.mark(&Mark::Enter(RegionName::Rust(name)));
    }

    /// Ends the running thread's latest call of the region with this name. With none, a call has been
    /// [missed](Self::missed).
    #[inline(never)]
    pub fn exit(&self, name: &'static str) {
        self.mark(&Mark::Exit(RegionName::Rust(name)));
    }

    /// Tells that the core now runs the thread with this number. The first is 0.
    ///
    /// A region that has been [entered](Self::enter) counts only while its own thread runs.
    #[inline(never)]
    pub fn switch_to(&self, thread: usize) {
        self.mark(&Mark::Switch(thread));
    }

    /// [`enter`](Self::enter) or [`exit`](Self::exit), for a C string, whose length is found only once the
    /// counters have stopped.
    ///
    /// # Safety
    /// The name must be a string of C that never changes.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn mark_from_c(&self, name: *const c_char, enters: bool) {
        self.mark(&if enters {
            Mark::Enter(RegionName::C(name))
        } else {
            Mark::Exit(RegionName::C(name))
        });
    }

    #[inline(never)]
    fn mark(&self, mark: &Mark) {
        self.while_stopped(Way::Mark, |state| match *mark {
            Mark::Enter(name) => state.enter(name.text()),
            Mark::Exit(name) => state.exit(name.text()),
            Mark::Switch(thread) => {
                state.switch_to(thread);
                true
            }
        });
    }

    /// Passes a boundary. `book` runs while the counters stand still, and says whether it could do its work.
    #[inline(always)]
    fn while_stopped(
        &self,
        way: Way,
        book: impl FnOnce(&mut Ledger<B, EVENTS, NAMES, OPEN>) -> bool,
    ) {
        cpu::without_interrupts(|| {
            let Some(mut guard) = self.state.try_lock() else {
                return self.missed.store(true, Relaxed);
            };
            let state = &mut *guard;
            let Some(counters) = state.counters() else {
                return;
            };
            if !counters.is_on_its_core() {
                return self.missed.store(true, Relaxed);
            }
            counters.stop();
            state.advance(way);
            if !book(state) {
                self.missed.store(true, Relaxed);
            }
            if let Some(counters) = state.counters() {
                counters.start();
            }
        });
    }

    /// What counts, or has counted last: the PMU as it described itself, and the events.
    #[cfg(feature = "harness")]
    pub(crate) fn set_up(&self) -> Option<(super::Introduction, heapless::Vec<Event, EVENTS>)> {
        self.locked(|state| Some((state.introduction?, state.events.clone())))
    }

    /// Whether a call went uncounted: it ran on another core, met a region's bookkeeping under
    /// way, had a name for which there was no room, or was left and not entered.
    pub fn missed(&self) -> bool {
        self.missed.load(Relaxed)
    }

    /// The region with this name, once a call of it has ended.
    pub fn get(&self, name: &str) -> Option<Region<EVENTS>> {
        self.iter().find(|region| region.name == name)
    }

    /// The regions, in the order in which their first calls ended.
    pub fn iter(&self) -> impl Iterator<Item = Region<EVENTS>> {
        (0..NAMES).map_while(|place| self.locked(|state| state.region(place)))
    }

    /// Forgets the totals and the names, and goes on counting.
    pub fn clear(&self) {
        self.locked(|state| state.forget_totals());
        self.missed.store(false, Relaxed);
    }
}

/// Refuses to start regions that are counting already.
#[inline(always)]
fn check_stopped(is_counting: bool) -> Result<(), RegionsError> {
    if is_counting {
        Err(RegionsError::Started)
    } else {
        Ok(())
    }
}

/// Refuses a PMU that regions must not keep, because the firmware needs the same timer.
#[inline(always)]
fn check_keepable(pmu: &Pmu<impl Backend>) -> Result<(), RegionsError> {
    match pmu.backend.forbids_keeping() {
        Some(reason) => Err(RegionsError::InUse(reason)),
        None => Ok(()),
    }
}

/// A boundary that is not one of [`Regions::measure`].
#[derive(Clone, Copy)]
enum Mark {
    Enter(RegionName),
    Exit(RegionName),
    Switch(usize),
}

#[derive(Clone, Copy)]
enum RegionName {
    Rust(&'static str),
    /// A C string that lasts for good, and ends with a zero.
    C(*const c_char),
}

impl RegionName {
    fn text(self) -> &'static str {
        match self {
            Self::Rust(text) => text,
            Self::C(text) if text.is_null() => "(null)",
            // SAFETY: `mark_from_c` was promised this.
            Self::C(text) => unsafe { CStr::from_ptr(text) }
                .to_str()
                .unwrap_or("(not UTF-8)"),
        }
    }
}

/// A line for each region, and a last one if calls were missed.
impl<const EVENTS: usize, const NAMES: usize, B: Backend, const OPEN: usize> fmt::Display
    for Regions<EVENTS, NAMES, B, OPEN>
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|region| writeln!(f, "{region}"))?;
        if self.missed() {
            writeln!(f, "{MISSED}")?;
        }
        Ok(())
    }
}

/// Why [`Regions::start`] did not start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegionsError {
    /// These events do not fit on the counters together.
    Conflict(Conflict),
    /// The regions are counting already.
    Started,
    /// The firmware needs the timer that the regions would count with.
    InUse(Reason),
}

impl fmt::Display for RegionsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conflict(conflict) => conflict.fmt(f),
            Self::Started => f.write_str("the regions are counting already: stop them first"),
            Self::InUse(reason) => reason.fmt(f),
        }
    }
}

impl core::error::Error for RegionsError {}
