//! The calls of `armpmu_lib.h`.

use crate::error::{BAREBENCH_BUSY, note, note_reason};
use barebench::event::CounterSet;
use barebench::event::arm::{CYCLE_COUNTER, Event};
use barebench::pmu::arm::{Control, Hardware};
use barebench::{Pmu, Reading, Reason};
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicBool, Ordering};

const CYCLES: CounterSet = CounterSet::only(CYCLE_COUNTER);

/// The handle of the core that called first. It needs no lock, which may not work with the MMU off.
struct Shared {
    ready: AtomicBool,
    control: UnsafeCell<MaybeUninit<Control<Hardware>>>,
}

// SAFETY: it is written before `ready` is set, by the first call, which the header says must not
// race with another. The handle holds only what the ID registers and the self-test said.
unsafe impl Sync for Shared {}

static SHARED: Shared = Shared {
    ready: AtomicBool::new(false),
    control: UnsafeCell::new(MaybeUninit::uninit()),
};

#[cold]
fn set_up() -> Option<()> {
    let busy = c"this core's PMU is in use: call barebench_close first";
    let pmu = Pmu::take().map_err(|_| note(BAREBENCH_BUSY, busy)).ok()?;
    let control = pmu.control().map_err(note_reason).ok()?;
    // The cycle counter's filter may leave out the running mode, as it leaves out Hyp after reset.
    control
        .program(CYCLE_COUNTER, Event::CYCLES)
        .map_err(note_reason)
        .ok()?;
    // SAFETY: see `Shared`.
    unsafe { (*SHARED.control.get()).write(control) };
    SHARED.ready.store(true, Ordering::Release);
    Some(())
}

#[inline(always)]
fn with_control<T>(action: impl FnOnce(Control<Hardware>) -> Result<T, Reason>) -> Option<T> {
    if !SHARED.ready.load(Ordering::Acquire) {
        set_up()?;
    }
    // SAFETY: `ready` says that it has been written.
    action(unsafe { (*SHARED.control.get()).assume_init() })
        .map_err(note_reason)
        .ok()
}

fn number(counter: u32) -> Result<u8, Reason> {
    counter.try_into().or(Err(Reason::NO_SUCH_COUNTER))
}

#[unsafe(no_mangle)]
extern "C" fn enable_pmn() {
    with_control(|control| {
        control.start(CYCLES)?;
        control.enable();
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn disable_pmn() {
    with_control(|control| {
        control.disable();
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn set_pmn(counter: u32, event: u32) {
    with_control(|control| {
        let counter = number(counter)?;
        let code = event.try_into().or(Err(Reason::NOT_IMPLEMENTED))?;
        control.program(counter, Event::new(code))?;
        control.start(CounterSet::only(counter))
    });
}

#[unsafe(no_mangle)]
extern "C" fn read_pmn(counter: u32) -> u32 {
    let count = with_control(|control| match control.read(number(counter)?) {
        // Older code takes differences, which a wrap does not spoil.
        Reading::Overflowed(reason) => {
            note_reason(reason);
            control.read_wrapping(number(counter)?)
        }
        reading => reading.value(),
    });
    count.map_or(u32::MAX, |count| count as u32)
}

#[unsafe(no_mangle)]
extern "C" fn reset_pmn() {
    with_control(|control| control.reset(control.counters() & CounterSet::first(CYCLE_COUNTER)));
}

#[unsafe(no_mangle)]
extern "C" fn reset_ccnt() {
    with_control(|control| control.reset(CYCLES));
}
