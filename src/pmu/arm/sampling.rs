//! Sampling by the cycle counter's overflow interrupt.
//!
//! A fixed period falls in step with a loop, and then sees only some of its instructions. So each
//! interval is drawn evenly from a half to one and a half periods.

use super::Driver;
use super::registers::Register::*;
use super::registers::{CYCLE_BIT, Registers};
use super::unit::Unit;
use crate::event::arm::{CYCLE_COUNTER, Event};
use crate::pmu::{Call, Pmu, Programmed, Reason, Sample, Sampler, SamplingError, Sealed};
use core::cell::Cell;
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

/// The shortest period in cycles. With less, the way out of the handler could take up a whole interval.
const SHORTEST_PERIOD: u64 = 1000;
const LONGEST_PERIOD: u64 = 1 << 30;
/// The rounds of the trial's loop: enough for an interrupt to make its way through the controller.
const TRIAL_ROUNDS: usize = 2000;
const CYCLES: usize = CYCLE_BIT as usize;

/// Sets the time to the next interrupt. Only one core writes it, so plain loads and stores are enough.
struct InterruptSchedule {
    /// The mean interval in cycles. It is 0 during the trial, whose interrupt is no sample.
    period: AtomicU32,
    random: AtomicU32,
}

impl InterruptSchedule {
    const fn new() -> Self {
        Self {
            period: AtomicU32::new(0),
            random: AtomicU32::new(0x9e37_79b9),
        }
    }

    fn wind(&self, core: impl Registers, period: u32) {
        let mut random = self.random.load(Relaxed);
        random ^= random << 13;
        random ^= random >> 17;
        random ^= random << 5;
        self.random.store(random, Relaxed);
        let interval = period / 2 + ((u64::from(random) * u64::from(period)) >> 32) as u32;
        core.write(Pmccntr, (interval as usize).wrapping_neg());
    }

    /// Serves the interrupt, if the cycle counter raised it.
    fn serve(&self, core: impl Registers, record: impl FnOnce()) -> bool {
        let raised = core.read(Pmovsr) & core.read(Pmintenset) & CYCLES != 0;
        if raised {
            core.write(Pmovsr, CYCLES);
            if let period @ 1.. = self.period.load(Relaxed) {
                record();
                self.wind(core, period);
            }
            core.isb();
        }
        raised
    }

    /// Starts sampling. It raises one trial interrupt first, since a profile with no samples would not say
    /// what is wrong.
    fn start(&self, unit: Unit<impl Registers>, period: u64) -> Result<(), SamplingError> {
        let (min, max, core) = (SHORTEST_PERIOD, LONGEST_PERIOD, unit.core);
        if !(min..=max).contains(&period) {
            return Err(SamplingError::Period {
                asked: period,
                min,
                max,
            });
        }
        stop(core);
        self.period.store(0, Relaxed);
        unit.set_type(CYCLE_COUNTER, unit.event_type(Event::CYCLES, CYCLE_COUNTER));
        unit.zero();
        let preload = 100usize.wrapping_neg();
        core.write(Pmccntr, preload);
        core.write(Pmintenset, CYCLES);
        core.window(CYCLE_BIT, Call::known_loop(TRIAL_ROUNDS));
        let (counted, unserved) = (
            core.read(Pmccntr) != preload,
            core.read(Pmovsr) & CYCLES != 0,
        );
        if !counted || unserved {
            stop(core);
            return Err(if counted {
                Reason::ARM_NO_INTERRUPT
            } else {
                Reason::DEAD_COUNTER
            }
            .into());
        }
        self.period.store(period as u32, Relaxed);
        self.wind(core, period as u32);
        core.write(Pmcntenset, CYCLES);
        core.isb();
        Ok(())
    }
}

fn stop(core: impl Registers) {
    core.write(Pmcntenclr, CYCLES);
    core.write(Pmintenclr, CYCLES);
    core.write(Pmovsr, CYCLES);
    core.isb();
}

/// Room for `N` samples, shared between a sampler and your interrupt handler. One for each core.
///
/// Route the PMU's interrupt to the core, and have its handler call `on_interrupt` with the
/// interrupted address. See [`Pmu::sampler`].
pub struct SampleBuffer<const N: usize> {
    pacer: InterruptSchedule,
    addresses: [AtomicUsize; N],
    /// `written` and `drained` both run to `2 * N`, so that full differs from empty. Only the handler moves
    /// `written`.
    written: AtomicUsize,
    drained: AtomicUsize,
    lost: AtomicUsize,
}

impl<const N: usize> Default for SampleBuffer<N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const N: usize> SampleBuffer<N> {
    /// An empty buffer.
    pub const fn new() -> Self {
        const { assert!(N > 0, "a buffer holds at least one sample") };
        Self {
            pacer: InterruptSchedule::new(),
            addresses: [const { AtomicUsize::new(0) }; N],
            written: AtomicUsize::new(0),
            drained: AtomicUsize::new(0),
            lost: AtomicUsize::new(0),
        }
    }

    /// `on_interrupt`, on any registers.
    #[doc(hidden)]
    pub fn serve(&self, core: impl Registers, address: usize) -> bool {
        self.pacer.serve(core, || {
            let written = self.written.load(Relaxed);
            if written.abs_diff(self.drained.load(Acquire)) == N {
                self.lost
                    .store(self.lost.load(Relaxed).wrapping_add(1), Relaxed);
            } else {
                self.addresses[written % N].store(address, Relaxed);
                self.written.store((written + 1) % (2 * N), Release);
            }
        })
    }
}

/// Samples by the overflow interrupt. Dropping it puts the PMU back as it was.
pub struct InterruptSampler<'a, R: Registers, const N: usize> {
    programmed: Programmed<'a, Driver<R>>,
    buffer: &'a SampleBuffer<N>,
    /// The buffer's count of lost samples at the last drain.
    lost: usize,
}

impl<R: Registers> Pmu<Driver<R>> {
    /// A stopped [`Sampler`] that fills `buffer`, which it empties first.
    ///
    /// # Errors
    /// There is no PMU that this code may touch.
    pub fn sampler<'a, const N: usize>(
        &'a mut self,
        buffer: &'a SampleBuffer<N>,
    ) -> Result<InterruptSampler<'a, R, N>, SamplingError> {
        self.backend.unit().present()?;
        buffer.drained.store(buffer.written.load(Acquire), Release);
        Ok(InterruptSampler {
            programmed: Programmed::new(self),
            buffer,
            lost: buffer.lost.load(Relaxed),
        })
    }
}

impl<R: Registers, const N: usize> Sealed for InterruptSampler<'_, R, N> {}

impl<R: Registers, const N: usize> Sampler for InterruptSampler<'_, R, N> {
    fn start(&mut self, period: u64) -> Result<(), SamplingError> {
        self.buffer
            .pacer
            .start(self.programmed.pmu.backend.unit(), period)
    }

    fn stop(&mut self) {
        stop(self.programmed.pmu.backend.unit().core);
    }

    fn drain(&mut self, mut each: impl FnMut(Sample<'_>)) -> Result<u64, SamplingError> {
        let buffer = self.buffer;
        let (mut next, end) = (buffer.drained.load(Relaxed), buffer.written.load(Acquire));
        while next != end {
            let address = buffer.addresses[next % N].load(Relaxed) as u64;
            next = (next + 1) % (2 * N);
            buffer.drained.store(next, Release);
            each(Sample {
                address,
                tag: 0,
                raw: &[],
            });
        }
        let before = core::mem::replace(&mut self.lost, buffer.lost.load(Relaxed));
        Ok(self.lost.wrapping_sub(before) as u64)
    }
}

/// The buffer that [`Backend::sample`](crate::pmu::Backend::sample) was lent, for the length of its call.
struct Lent<'a> {
    pacer: InterruptSchedule,
    addresses: &'a [Cell<u64>],
    taken: AtomicUsize,
}

static LENT: AtomicPtr<Lent<'static>> = AtomicPtr::new(ptr::null_mut());

/// Serves the interrupt during a call that `Backend::sample` samples. False if the interrupt was not the
/// PMU's.
///
/// # Safety
/// Only one core may use `Backend::sample`, and only its interrupt handler may call this.
#[doc(hidden)]
pub unsafe fn serve_sampled_call(core: impl Registers, address: usize) -> bool {
    // SAFETY: `sample` withdraws the pointer before its target ends, and is suspended meanwhile.
    unsafe { LENT.load(Acquire).as_ref() }.is_some_and(|lent| {
        lent.pacer.serve(core, || {
            let taken = lent.taken.load(Relaxed);
            if let Some(place) = lent.addresses.get(taken) {
                place.set(address as u64);
            }
            lent.taken.store(taken.saturating_add(1), Release);
        })
    })
}

/// [`Backend::sample`](crate::pmu::Backend::sample), on a PMU that has been saved.
pub(super) fn sample(
    unit: Unit<impl Registers>,
    call: Call<'_>,
    period: u64,
    addresses: &mut [u64],
) -> Result<(usize, u64), Reason> {
    let lent = Lent {
        pacer: InterruptSchedule::new(),
        addresses: Cell::from_mut(addresses).as_slice_of_cells(),
        taken: AtomicUsize::new(0),
    };
    LENT.store((&raw const lent).cast_mut().cast(), Release);
    let started = unit.present().and_then(|()| {
        lent.pacer
            .start(unit, period)
            .map_err(SamplingError::reason)
    });
    call.run();
    if started.is_ok() {
        stop(unit.core);
    }
    LENT.store(ptr::null_mut(), Release);
    let taken = lent.taken.load(Acquire);
    let kept = taken.min(lent.addresses.len());
    started.map(|()| (kept, (taken - kept) as u64))
}
