//! A set of configured counters.

use super::{Backend, Call, Class, Findings, IntoEvent, Pmu, Reading, Reason, native};
use crate::event::{CounterSet, Event};
use crate::plan::{self, Conflict, Slot};
use core::hint::black_box;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::sync::atomic::{Ordering::SeqCst, compiler_fence};

/// A PMU whose earlier state comes back on drop.
pub(crate) struct Programmed<'p, B: Backend> {
    pub(crate) pmu: &'p mut Pmu<B>,
    pub(crate) set: CounterSet,
    saved: B::Saved,
}

impl<'p, B: Backend> Programmed<'p, B> {
    pub(crate) fn new(pmu: &'p mut Pmu<B>) -> Self {
        Self {
            saved: pmu.backend.save(),
            set: CounterSet::NONE,
            pmu,
        }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, event: &B::Event, slot: Slot) -> Result<(), Reason> {
        self.pmu.backend.program(event, slot)?;
        // `start` must not be given a counter that the core lacks.
        self.set = self.set | (CounterSet::only(slot.counter) & self.pmu.available());
        Ok(())
    }

    /// Counts one call, from 0.
    #[inline(always)]
    pub(crate) fn count(&mut self, call: Call<'_>) {
        self.pmu.backend.count(self.set, call);
    }
}

impl<B: Backend> Drop for Programmed<'_, B> {
    fn drop(&mut self) {
        self.pmu.backend.restore(&self.saved);
    }
}

/// `N` events on counters. Dropping it puts the PMU back as it was.
///
/// Interrupts are left as they are, so a handler that runs in a window is counted with it.
///
/// ```
/// # fn receive() {}
/// let mut pmu = barebench::Pmu::take()?;
/// let mut counters = pmu.counters([barebench::Generic::Cycles])?;
/// for _ in 0..10 {
///     counters.start();
///     receive();
///     counters.stop();
/// }
/// let [cycles_of_all_ten] = counters.read();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Counters<'p, B: Backend, const N: usize> {
    programmed: Programmed<'p, B>,
    events: [Option<B::Event>; N],
    /// Why an event is only approximate.
    caveats: [Option<Reason>; N],
    /// Why there is no event, where there is none.
    refusals: [Reason; N],
    slots: [Slot; N],
    overhead: [u32; N],
    running: Option<B::Window>,
}

/// A closure and the place for its result, which the compiler must take to be read elsewhere.
pub(super) struct Work<F, T> {
    closure: ManuallyDrop<F>,
    result: MaybeUninit<T>,
}

impl<F: FnOnce() -> T, T> Work<F, T> {
    fn new(closure: F) -> Self {
        Self {
            closure: ManuallyDrop::new(closure),
            result: MaybeUninit::uninit(),
        }
    }

    /// Hands `window` the closure as a call, which it must make, and gives the closure's result.
    #[inline(always)]
    pub(super) fn through(closure: F, window: impl FnOnce(Call<'_>)) -> T {
        let mut work = Self::new(closure);
        let slot = (&raw mut work).cast();
        // SAFETY: `work` is fresh and outlives the call.
        window(unsafe { Call::new(Self::entry, slot, slot) });
        // SAFETY: every window makes the call that it is given, which wrote the result.
        unsafe { work.result.assume_init() }
    }

    /// Runs the closure, and stores its result.
    ///
    /// # Safety
    /// Call it only once.
    #[inline(always)]
    unsafe fn run(&mut self) {
        // SAFETY: the closure is still there, by the caller's promise.
        let closure = unsafe { ManuallyDrop::take(&mut self.closure) };
        self.result.write(closure());
    }

    unsafe extern "C" fn entry(work: *mut u8, _: *mut u8) {
        // SAFETY: `through` passes a fresh `Self`, and a `Call` is made once.
        unsafe { (*work.cast::<Self>()).run() }
    }
}

impl<'p, B: Backend, const N: usize> Counters<'p, B, N> {
    #[inline(always)]
    pub(super) fn new<E: IntoEvent<B>>(
        pmu: &'p mut Pmu<B>,
        asked: [E; N],
    ) -> Result<Self, Conflict> {
        const { assert!(N <= plan::MAX_EVENTS, "a set holds at most 64 events") };
        let (mut events, mut caveats) = ([None; N], [None; N]);
        let mut refusals = [Reason::NO_SUCH_COUNTER; N];
        unrolled!(place < N => {
            let admitted = if E::PINNED_OR_FREE {
                asked[place].resolve(&pmu.backend)
            } else {
                pmu.resolve(asked[place])
            };
            match admitted {
                Ok(own) => (events[place], caveats[place]) = (Some(own.event), own.caveat),
                Err(reason) => refusals[place] = reason,
            }
        });
        let mut slots = [Slot::default(); N];
        if E::PINNED_OR_FREE {
            plan::pinned_first(&events, pmu.available(), &mut slots)?;
        } else {
            plan::one_pass(&events, pmu.available(), &mut slots)?;
        }

        let mut programmed = Programmed::new(pmu);
        unrolled!(place < N => {
            if let Some(event) = &events[place]
                && let Err(reason) = programmed.add(event, slots[place])
            {
                (events[place], refusals[place]) = (None, reason);
            }
        });
        let mut counters = Self {
            programmed,
            events,
            caveats,
            refusals,
            slots,
            overhead: [u32::MAX; N],
            running: None,
        };
        counters.calibrate();
        counters.reset();
        Ok(counters)
    }

    /// Sets up to `N` events up where the counters are to stay, so that no copy of them needs the
    /// stack. Nothing is calibrated: use [`count_call`](Self::count_call) and subtract your own.
    ///
    /// # Safety
    /// `place` is valid for writes. It holds nothing to drop on an error.
    #[doc(hidden)]
    #[inline(never)]
    pub unsafe fn set_up_into(
        place: *mut Self,
        pmu: &'p mut Pmu<B>,
        asked: &[Event],
    ) -> Result<(), Conflict> {
        // SAFETY: each field is written before it is used, and all before the whole is.
        let counters = unsafe {
            (&raw mut (*place).events).write([None; N]);
            (&raw mut (*place).caveats).write([None; N]);
            (&raw mut (*place).refusals).write([Reason::NO_SUCH_COUNTER; N]);
            (&raw mut (*place).slots).write([Slot::default(); N]);
            (&raw mut (*place).overhead).write([0; N]);
            (&raw mut (*place).running).write(None);
            for (index, &event) in asked.iter().enumerate().take(N) {
                match pmu.resolve(event) {
                    Ok(own) => {
                        (*place).events[index] = Some(own.event);
                        (*place).caveats[index] = own.caveat;
                    }
                    Err(reason) => (*place).refusals[index] = reason,
                }
            }
            plan::one_pass(&(*place).events, pmu.available(), &mut (*place).slots)?;
            (&raw mut (*place).programmed).write(Programmed::new(pmu));
            &mut *place
        };
        for index in 0..N {
            if let Some(event) = &counters.events[index]
                && let Err(reason) = counters.programmed.add(event, counters.slots[index])
            {
                counters.events[index] = None;
                counters.refusals[index] = reason;
            }
        }
        Ok(())
    }

    /// One element of [`read`](Self::read).
    #[doc(hidden)]
    pub fn read_one(&mut self, place: usize) -> Reading {
        if place >= N {
            return Reading::without_value(Reason::NO_SUCH_COUNTER);
        }
        self.paused(|counters| {
            let gross = counters.gross(place);
            counters.judge(place, gross, 0)
        })
    }

    /// Finds each event's overhead as the least of a few empty windows, since the first ones run cold.
    #[inline(always)]
    fn calibrate(&mut self) {
        for _ in 0..8 {
            self.count_call(|| {});
            unrolled!(place < N => {
                let (count, _) = self.gross(place);
                self.overhead[place] = self.overhead[place].min(count as u32);
            });
        }
    }

    /// Calibrates and resets the counters, which [`set_up_into`](Self::set_up_into) leaves undone.
    #[inline(never)]
    pub(super) fn calibrate_in_place(&mut self) {
        self.overhead = [u32::MAX; N];
        self.calibrate();
        self.reset();
    }

    pub(super) fn pmu(&self) -> &Pmu<B> {
        self.programmed.pmu
    }

    /// Counts one call from 0, and leaves the counts to be read.
    #[doc(hidden)]
    #[inline(always)]
    pub fn count_call<T, F: FnOnce() -> T>(&mut self, closure: F) -> T {
        self.stop();
        Work::through(closure, |call| self.programmed.count(call))
    }

    /// One stopped counter as it stands, or 0 and what spoiled it. For an event with no counter
    /// this means nothing, and `judge` says why.
    #[inline(always)]
    pub(super) fn gross(&mut self, place: usize) -> (u64, Option<Reason>) {
        let backend = &mut self.programmed.pmu.backend;
        backend.read_or_zero(self.events[place].as_ref(), self.slots[place])
    }

    /// What a count of one event amounts to, by what the self-test showed.
    #[inline(always)]
    pub(super) fn judge(
        &self,
        place: usize,
        (gross, spoiled): (u64, Option<Reason>),
        overhead: u64,
    ) -> Reading {
        let Some(event) = &self.events[place] else {
            return Reading::without_value(self.refusals[place]);
        };
        if let Some(reason) = spoiled {
            return Reading::without_value(reason);
        }
        (self.programmed.pmu).judge(event, (gross, overhead), self.caveats[place])
    }

    #[inline(always)]
    fn readings(&mut self, overhead: [u32; N]) -> [Reading; N] {
        let mut readings = [Reading::Measured(0); N];
        unrolled!(place < N => {
            let gross = self.gross(place);
            readings[place] = self.judge(place, gross, overhead[place].into());
        });
        readings
    }

    /// See [`Pmu::is_on_its_core`].
    #[doc(hidden)]
    pub fn is_on_its_core(&self) -> bool {
        let pmu = &self.programmed.pmu;
        pmu.is_on_its_core() && pmu.backend.is_set_up_here()
    }

    /// Whether an emulator has another core to run, whose instructions it counts as this one's.
    pub(super) fn has_company(&mut self) -> bool {
        // An emulator that counts no instructions follows the wall clock, and then any window can seem long.
        let findings = self.programmed.pmu.findings;
        if !findings.is_emulated() || findings.dead(Class::Instructions) == Some(Reason::NO_ICOUNT)
        {
            return false;
        }
        if native::able_to_give_way(|| self.count_call(native::give_way)).is_none() {
            return false;
        }
        // An empty window has at least four instructions, and giving way adds one.
        (0..N).any(|place| {
            let alone = u64::from(self.overhead[place]);
            self.events[place].is_some() && self.gross(place).0 > alone + alone / 4 + 1
        })
    }

    /// Counts one call of `work`, net of the window's own [`overhead`](Self::overhead).
    ///
    /// This is the exact way: N instructions read N, wherever it is called from.
    pub fn measure<T>(&mut self, work: impl FnOnce() -> T) -> (T, [Reading; N]) {
        (self.count_call(work), self.readings(self.overhead))
    }

    /// What an empty [`measure`](Self::measure) costs, for each event.
    pub fn overhead(&self) -> [u64; N] {
        self.overhead.map(u64::from)
    }

    /// Counts `work` with no call around it, and subtracts nothing.
    ///
    /// The window is as narrow as hand-written assembly, and like it may take in a few of the
    /// caller's own instructions.
    #[inline(always)]
    pub fn measure_inline<T>(&mut self, work: impl FnOnce() -> T) -> (T, [Reading; N]) {
        // With no counter there may be no PMU to touch. A test inside the window would be counted.
        if self.programmed.set.is_empty() {
            return (work(), self.read());
        }
        self.stop();
        self.reset();
        let mut work = Work::new(work);
        // Once its address is out, the work cannot be moved across the fences.
        black_box(&mut work);
        let backend = &mut self.programmed.pmu.backend;
        let window = backend.start(self.programmed.set);
        compiler_fence(SeqCst);
        // SAFETY: `work` is fresh.
        unsafe { work.run() };
        compiler_fence(SeqCst);
        backend.stop(window);
        black_box(&mut work);
        // SAFETY: `run` wrote the result.
        (unsafe { work.result.assume_init() }, self.read())
    }

    /// Starts counting, on top of the counts so far. Does nothing if already started.
    #[inline(always)]
    pub fn start(&mut self) {
        if self.running.is_none() && !self.programmed.set.is_empty() {
            self.running = Some(self.programmed.pmu.backend.start(self.programmed.set));
        }
        compiler_fence(SeqCst);
    }

    /// Stops counting and keeps the counts. Does nothing if already stopped.
    #[inline(always)]
    pub fn stop(&mut self) {
        compiler_fence(SeqCst);
        if let Some(window) = self.running {
            self.programmed.pmu.backend.stop_and_check(window);
            self.running = None;
        }
    }

    /// Sets the counts to 0. Running counters go on running.
    pub fn reset(&mut self) {
        self.paused(|counters| {
            let Programmed { pmu, set, .. } = &mut counters.programmed;
            pmu.backend.reset(*set);
        });
    }

    /// The counts since the last reset, with nothing subtracted. Running counters go on running.
    pub fn read(&mut self) -> [Reading; N] {
        self.paused(|counters| counters.readings([0; N]))
    }

    /// Drivers reset and read stopped counters only, so that all of a set cover the same span.
    fn paused<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        let was_running = self.running.is_some();
        self.stop();
        let result = action(self);
        if was_running {
            self.start();
        }
        result
    }
}

impl<B: Backend, const N: usize> Drop for Counters<'_, B, N> {
    fn drop(&mut self) {
        self.stop();
    }
}
