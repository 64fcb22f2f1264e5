//! The calls of `perfcount.h`.

use crate::error::{BAREBENCH_BUSY, BAREBENCH_NOT_OPEN, note, note_reason};
use crate::set::BAREBENCH_NO_VALUE;
use barebench::Reason;
use barebench::event::CounterSet;
use barebench::pmu::x86::{Hardware, RawCounters};
use core::ffi::c_uint;
use spin::RwLock;

/// As in `PERFCOUNT_UNCORE_PMC`.
const UNCORE: c_uint = 0x1_0000;
const PRESET: u64 = 0xff00_0000;
const USER_AND_OS: u64 = 3 << 16;

struct Shared {
    counters: Option<RawCounters<Hardware>>,
    /// One that was never set up would read a silent 0.
    initialised: CounterSet,
}

// SAFETY: it holds only what CPUID said, and each call acts on the core that makes it.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

/// Never waited for, because an interrupt handler may be the caller.
static SHARED: RwLock<Shared> = RwLock::new(Shared {
    counters: None,
    initialised: CounterSet::NONE,
});

fn note_busy() {
    note(
        BAREBENCH_BUSY,
        &"perfcount_init ran at the same time as another call: repeat this one",
    );
}

/// The library's number for a counter.
fn number(counter: c_uint) -> Result<u8, Reason> {
    match (counter & UNCORE, counter & !UNCORE) {
        (0, number @ ..32) => Ok(number as u8),
        (UNCORE, number @ ..16) => Ok(CounterSet::UNCORE + number as u8),
        _ => Err(Reason::NO_SUCH_COUNTER),
    }
}

#[inline(always)]
fn with_counter<T>(
    counter: c_uint,
    action: impl FnOnce(&RawCounters<Hardware>, u8) -> Result<T, Reason>,
) -> Option<T> {
    let shared = SHARED.try_read().ok_or_else(note_busy).ok()?;
    let number = number(counter).map_err(note_reason).ok()?;
    let Some(counters) = shared
        .counters
        .as_ref()
        .filter(|_| shared.initialised.contains(number))
    else {
        note(
            BAREBENCH_NOT_OPEN,
            &"the counter is not set up: perfcount_init was not called for it, or failed",
        );
        return None;
    };
    action(counters, number).map_err(note_reason).ok()
}

fn init(shared: &mut Shared, counter: c_uint, config: u64) -> Result<(), Reason> {
    let number = number(counter)?;
    if shared.counters.is_none() {
        // SAFETY: the header demands ring 0.
        shared.counters = RawCounters::detect(unsafe { Hardware::new() });
    }
    let selector = if config & PRESET == PRESET {
        config & 0xffff
    } else {
        config
    };
    // The uncore has no rings, and gives bit 17 another meaning.
    let rings = if number < CounterSet::UNCORE {
        USER_AND_OS
    } else {
        0
    };
    shared.initialised.0 &= !CounterSet::only(number).0;
    shared
        .counters
        .as_mut()
        .ok_or(Reason::NO_PMU)?
        .init_selector(number, selector | rings)?;
    shared.initialised = shared.initialised | CounterSet::only(number);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn perfcount_init(counter: c_uint, config: u64) {
    match SHARED.try_write() {
        Some(mut shared) => _ = init(&mut shared, counter, config).map_err(note_reason),
        None => note_busy(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn perfcount_start(counter: c_uint) {
    with_counter(counter, |counters, number| {
        counters.start(CounterSet::only(number))
    });
}

#[unsafe(no_mangle)]
extern "C" fn perfcount_stop(counter: c_uint) {
    with_counter(counter, |counters, number| {
        counters.stop(CounterSet::only(number))
    });
}

#[unsafe(no_mangle)]
extern "C" fn perfcount_reset(counter: c_uint) {
    with_counter(counter, |counters, number| {
        counters.reset(CounterSet::only(number))
    });
}

#[unsafe(no_mangle)]
extern "C" fn perfcount_read(counter: c_uint) -> u64 {
    with_counter(counter, RawCounters::read).unwrap_or(BAREBENCH_NO_VALUE)
}

#[unsafe(no_mangle)]
extern "C" fn perfcount_raw(event: u8, umask: u8) -> u64 {
    u16::from_le_bytes([event, umask]).into()
}
