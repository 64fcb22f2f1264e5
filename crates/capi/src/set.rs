//! A set of events, opened by spec.

use crate::driver::{self, Driver};
use crate::error::*;
use crate::spec::{self, Chosen};
use barebench::{Counters, Pmu};
use core::ffi::{CStr, c_char, c_int, c_void};
use core::hint::black_box;

/// The most events in a set.
pub const BAREBENCH_MAX_EVENTS: usize = 16;
/// What stands in place of a value when there is none. It is not 0, which is a value.
pub const BAREBENCH_NO_VALUE: u64 = 0xffff_ffff_ffff_ffff;

/// Room for an open set. It must stay at one address from `barebench_open` to `barebench_close`.
#[repr(C)]
#[allow(non_camel_case_types, reason = "C sees this name")]
pub struct barebench_set {
    opaque: [u64; 512],
}

type Function = unsafe extern "C" fn(argument: *mut c_void);

struct Set {
    /// The set's own address while it is open, so that a copy or a closed set is refused.
    address: usize,
    chosen: Chosen,
    /// Whether the counts come from `barebench_measure`. If so, a read subtracts `overhead`, the cost of
    /// measuring an empty function.
    measured: bool,
    overhead: [u64; BAREBENCH_MAX_EVENTS],
    /// Borrows `pmu`.
    counters: Counters<'static, Driver, BAREBENCH_MAX_EVENTS>,
    pmu: Pmu<Driver>,
}

const _: () = assert!(size_of::<Set>() <= size_of::<barebench_set>() && align_of::<Set>() <= 8);

impl Set {
    /// Never inlined, so that every function is measured through the same code.
    #[inline(never)]
    unsafe fn measure(
        counters: &mut Counters<'_, Driver, BAREBENCH_MAX_EVENTS>,
        function: Function,
        argument: *mut c_void,
    ) {
        // SAFETY: the caller vouches for the function.
        counters.count_call(move || unsafe { function(argument) });
    }
}

/// Lowers each overhead to the least that its counter holds after a function that does nothing.
fn calibrate(counters: &mut Counters<'_, Driver, BAREBENCH_MAX_EVENTS>, overhead: &mut [u64]) {
    for _ in 0..8 {
        // SAFETY: the function does nothing.
        unsafe { Set::measure(counters, black_box(nothing), core::ptr::null_mut()) };
        for (place, least) in overhead.iter_mut().enumerate() {
            *least = counters.read_one(place).value().unwrap_or(0).min(*least);
        }
    }
    counters.reset();
}

core::cfg_select! {
    // These targets give every Rust function a frame, which a C compiler's empty one lacks.
    all(target_os = "none", any(target_arch = "arm", target_arch = "aarch64", target_arch = "x86_64")) => {
        #[unsafe(naked)]
        unsafe extern "C" fn nothing(_: *mut c_void) {
            core::arch::naked_asm!(
                #[cfg(target_arch = "arm")]
                "bx lr",
                #[cfg(not(target_arch = "arm"))]
                "ret",
            )
        }
    }
    _ => {
        unsafe extern "C" fn nothing(_: *mut c_void) {}
    }
}

/// # Safety
/// `set` must be valid for writes, and stay where it is.
unsafe fn open(set: *mut Set, spec: &CStr, flags: u32) -> Result<(), c_int> {
    // SAFETY: the fields lie in `set`. The counters borrow the PMU until `barebench_close`.
    unsafe {
        let pmu = &raw mut (*set).pmu;
        let counters = &raw mut (*set).counters;
        driver::take(pmu, flags)?;
        (*set).address = 0;
        (&raw mut (*set).chosen).write(Chosen::new());
        let chosen = &mut (*set).chosen;
        let set_up = spec::parse(&*pmu, spec, chosen).and_then(|()| {
            Counters::set_up_into(counters, &mut *pmu, chosen).map_err(spec::note_conflict)
        });
        set_up.inspect_err(|_| pmu.drop_in_place())?;
        (*set).overhead = [u64::MAX; BAREBENCH_MAX_EVENTS];
        calibrate(&mut *counters, &mut (*set).overhead);
        (*set).address = set.addr();
        (*set).measured = false;
    }
    Ok(())
}

/// Takes the running core's PMU, tests it, and sets counters up for the events of `spec`, such as
/// `"cycles,instructions"`. They are stopped and at 0. `flags` is 0, or has the flags above.
///
/// An event that this core cannot count is no error here: `barebench_read` says why.
///
/// # Safety
/// `set` and `spec` must be valid or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn barebench_open(
    set: *mut barebench_set,
    spec: *const c_char,
    flags: u32,
) -> c_int {
    if let Err(code) = driver::prepare(set, spec, flags) {
        return code;
    }
    // SAFETY: the caller vouches for both.
    driver::open_with(|| unsafe { open(set.cast(), CStr::from_ptr(spec), flags) })
}

/// The parts of an open set that calls use. The PMU is left to the counters, which borrow it.
struct Open<'a> {
    counters: &'a mut Counters<'static, Driver, BAREBENCH_MAX_EVENTS>,
    measured: &'a mut bool,
    overhead: &'a [u64],
}

/// # Safety
/// `set` must be null, zeroed, or have been given to `barebench_open`.
#[inline(always)]
unsafe fn with_open(set: *mut barebench_set, action: impl FnOnce(Open<'_>) -> c_int) -> c_int {
    let set = set.cast::<Set>();
    // SAFETY: only `open` stores a set's own address in it, once the rest is written.
    unsafe {
        if set.is_null() || (*set).address != set.addr() || !(*set).counters.is_on_its_core() {
            let message = c"the set is not open here: call barebench_open on this core, and do not copy the set";
            return note(BAREBENCH_NOT_OPEN, message);
        }
        let overhead = &(*set).overhead;
        let chosen = &(*set).chosen;
        action(Open {
            counters: &mut (*set).counters,
            measured: &mut (*set).measured,
            overhead: overhead.get(..chosen.len()).unwrap_or_default(),
        })
    }
}

/// Starts counting, on top of the counts since the last reset.
///
/// # Safety
/// Here and below, `set` must be null, zeroed, or have been given to `barebench_open`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn barebench_start(set: *mut barebench_set) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        with_open(set, |open| {
            if core::mem::take(open.measured) {
                open.counters.reset();
            }
            open.counters.start();
            BAREBENCH_OK
        })
    }
}

/// Stops counting, and keeps the counts. They include the way out of `barebench_start` and into
/// this call.
///
/// # Safety
/// As for `barebench_start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn barebench_stop(set: *mut barebench_set) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        with_open(set, |open| {
            open.counters.stop();
            BAREBENCH_OK
        })
    }
}

/// Sets the counts to 0. Running counters go on running.
///
/// # Safety
/// As for `barebench_start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn barebench_reset(set: *mut barebench_set) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        with_open(set, |open| {
            *open.measured = false;
            open.counters.reset();
            BAREBENCH_OK
        })
    }
}

/// Counts one call of `function(argument)` from 0, net of a call to an empty function. This is the
/// exact way: a body of N instructions reads N.
///
/// # Safety
/// As for `barebench_start`. The function must return, and must not use the set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn barebench_measure(
    set: *mut barebench_set,
    function: Option<unsafe extern "C" fn(argument: *mut c_void)>,
    argument: *mut c_void,
) -> c_int {
    let Some(function) = function else {
        return note(
            BAREBENCH_BAD_ARGUMENT,
            c"barebench_measure needs a function",
        );
    };
    // SAFETY: the caller's promise.
    unsafe {
        with_open(set, |open| {
            Set::measure(open.counters, function, argument);
            *open.measured = true;
            BAREBENCH_OK
        })
    }
}

/// Reads the event at `index` in the spec, counted from 0. Running counters go on running.
///
/// A result from 0 up comes with a value. With any other, `*value` is `BAREBENCH_NO_VALUE`.
///
/// # Safety
/// As for `barebench_start`, and `value` must be valid or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn barebench_read(
    set: *mut barebench_set,
    index: usize,
    value: *mut u64,
) -> c_int {
    if value.is_null() {
        return note(
            BAREBENCH_BAD_ARGUMENT,
            c"barebench_read needs a place for the value",
        );
    }
    // SAFETY: the caller's promise.
    unsafe {
        value.write(BAREBENCH_NO_VALUE);
        with_open(set, |open| {
            let Some(overhead) = open.overhead.get(index) else {
                return note(
                    BAREBENCH_BAD_ARGUMENT,
                    c"the spec has no event at this index: count from 0",
                );
            };
            let reading = open.counters.read_one(index);
            if let Ok(count) = reading.value() {
                value.write(count.saturating_sub(if *open.measured { *overhead } else { 0 }));
            }
            reading.reason().map_or(BAREBENCH_OK, note_reason)
        })
    }
}

/// Puts the PMU back as `barebench_open` found it, and frees it.
///
/// # Safety
/// As for `barebench_start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn barebench_close(set: *mut barebench_set) -> c_int {
    // SAFETY: the caller's promise. The counters go first, because they borrow the PMU.
    unsafe {
        let code = with_open(set, |_| BAREBENCH_OK);
        if code == BAREBENCH_OK {
            let set = set.cast::<Set>();
            (*set).address = 0;
            (&raw mut (*set).counters).drop_in_place();
            (&raw mut (*set).pmu).drop_in_place();
        }
        code
    }
}
