//! The calls of `perfcount.h`.

use crate::error::{BAREBENCH_BUSY, BAREBENCH_NOT_OPEN, note, note_reason};
use crate::set::BAREBENCH_NO_VALUE;
use barebench::Reason;
use barebench::event::CounterSet;
use barebench::pmu::x86::{Hardware, RawCounters};
use core::ffi::c_uint;
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use spin::{Once, RwLock};

/// The bits that mark a counter as the uncore's: that of `PERFCOUNT_UNCORE_PMC`, and that of the older
/// header.
const UNCORE: c_uint = 0x1_0000 | 0x80;
const PRESET: u64 = 0xff00_0000;
const USER_AND_OS: u64 = 3 << 16;
const MOST_CORES: usize = 512;
/// The counters that both kinds of core in a hybrid part have.
const ON_EVERY_CORE: u8 = 6;

struct Handle(RawCounters<Hardware>);

// SAFETY: it holds only what CPUID said, and each call acts on the core that makes it.
unsafe impl Send for Handle {}
// SAFETY: a handle holds only what CPUID said, and each call acts on the core that makes it.
unsafe impl Sync for Handle {}

struct State {
    counters: Option<Handle>,
    /// The counters that `perfcount_init` has set up. Any other would read a silent 0.
    initialised: CounterSet,
}

struct Core {
    /// The core's APIC ID plus 1, or 0 while no core has this place.
    owner: AtomicU64,
    /// Only the core's own interrupt handlers can find this lock taken, so it is never waited for.
    state: RwLock<State>,
}

static CORES: [Core; MOST_CORES] = [const {
    Core {
        owner: AtomicU64::new(0),
        state: RwLock::new(State {
            counters: None,
            initialised: CounterSet::NONE,
        }),
    }
}; MOST_CORES];

/// Stops a counter on any core. To learn which core this is takes CPUID, which must not be counted.
static STOPPER: Once<Handle> = Once::new();
static STOPPER_IS_CLAIMED: AtomicBool = AtomicBool::new(false);

fn hardware() -> Hardware {
    // SAFETY: the header demands ring 0.
    unsafe { Hardware::new() }
}

fn this_core() -> Option<&'static RwLock<State>> {
    let own = u64::from(RawCounters::thread(hardware())) + 1;
    let is_ours = |core: &&Core| {
        let is_free = |owner| (owner == 0).then_some(own);
        core.owner
            .fetch_update(Relaxed, Relaxed, is_free)
            .err()
            .is_none_or(|owner| owner == own)
    };
    let found = CORES.iter().find(is_ours).map(|core| &core.state);
    found
        .ok_or_else(|| {
            note(
                BAREBENCH_BUSY,
                c"perfcount.h serves 512 cores: use barebench.h",
            )
        })
        .ok()
}

fn note_busy() {
    note(
        BAREBENCH_BUSY,
        c"a handler interrupted perfcount_init, or called it: repeat this call",
    );
}

/// The library's number for a counter.
fn number(counter: c_uint) -> Result<u8, Reason> {
    match (counter & UNCORE != 0, counter & !UNCORE) {
        (false, number @ ..32) => Ok(number as u8),
        (true, number @ ..16) => Ok(CounterSet::UNCORE + number as u8),
        _ => Err(Reason::NO_SUCH_COUNTER),
    }
}

#[inline(always)]
fn with_counter<T>(
    counter: c_uint,
    action: impl FnOnce(&RawCounters<Hardware>, u8) -> Result<T, Reason>,
) -> Option<T> {
    let state = this_core()?.try_read().ok_or_else(note_busy).ok()?;
    let number = number(counter).map_err(note_reason).ok()?;
    let Some(Handle(counters)) =
        (state.counters.as_ref()).filter(|_| state.initialised.contains(number))
    else {
        note(BAREBENCH_NOT_OPEN, c"the counter is not set up on this core: perfcount_init was not called for it here, or failed");
        return None;
    };
    action(counters, number).map_err(note_reason).ok()
}

fn init(state: &mut State, counter: c_uint, config: u64) -> Result<(), Reason> {
    let number = number(counter)?;
    let detect = || {
        RawCounters::detect(hardware())
            .map(Handle)
            .ok_or(Reason::NO_PMU)
    };
    let Handle(counters) = match &mut state.counters {
        Some(handle) => handle,
        none => none.insert(detect()?),
    };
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
    state.initialised.0 &= !CounterSet::only(number).0;
    counters.init_selector(number, selector | rings)?;
    state.initialised = state.initialised | CounterSet::only(number);
    // Only the call that wins the claim sets `STOPPER` up, so no call waits for another.
    if !STOPPER_IS_CLAIMED.swap(true, Relaxed) {
        STOPPER.try_call_once(detect)?;
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn perfcount_init(counter: c_uint, config: u64) {
    let state = this_core().and_then(|core| core.try_write().ok_or_else(note_busy).ok());
    if let Some(mut state) = state {
        _ = init(&mut state, counter, config).map_err(note_reason);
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
    if let (Some(Handle(any_core)), Ok(number @ ..ON_EVERY_CORE)) = (STOPPER.get(), number(counter))
    {
        // `with_counter` below reports any error.
        _ = any_core.stop(CounterSet::only(number));
    }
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
