//! Named regions, whose counts add up while a kernel runs.

use crate::driver::{self, Driver};
use crate::error::*;
use crate::spec;
use barebench::Lines;
use barebench::pmu::{Regions, RegionsError};
use core::ffi::{CStr, c_char, c_int, c_void};
use core::hint::black_box;

/// The most events that regions count.
pub const BAREBENCH_MAX_REGION_EVENTS: usize = 4;
/// The most regions with different names.
pub const BAREBENCH_MAX_REGIONS: usize = 32;
/// The most calls that have been entered and not left, in all threads together.
pub const BAREBENCH_MAX_OPEN_REGIONS: usize = 64;

/// Room for the regions of one core. Make it a static: it must be all zeros at first, and stay where it is.
#[repr(C)]
#[allow(non_camel_case_types, reason = "C sees this name")]
pub struct barebench_regions {
    opaque: [u64; 3072],
}

type Counted =
    Regions<BAREBENCH_MAX_REGION_EVENTS, BAREBENCH_MAX_REGIONS, Driver, BAREBENCH_MAX_OPEN_REGIONS>;

#[repr(C)]
struct Room {
    /// The room's own address once `regions` has been written, so that a copy of the room is passed over.
    address: usize,
    regions: Counted,
}

const _: () =
    assert!(size_of::<Room>() <= size_of::<barebench_regions>() && align_of::<Room>() <= 8);

/// # Safety
/// `room` must be null, zeroed, or have been given to `barebench_regions_open`.
#[inline(always)]
unsafe fn opened(room: *const barebench_regions) -> Option<&'static Counted> {
    let room = room.cast::<Room>();
    // SAFETY: only `barebench_regions_open` stores a room's own address in it, once the rest is written.
    unsafe { (!room.is_null() && (*room).address == room.addr()).then(|| &(*room).regions) }
}

/// The code of an error that has already been stored as the last error.
struct Noted(c_int);

impl From<RegionsError> for Noted {
    fn from(error: RegionsError) -> Self {
        Self(match error {
            RegionsError::Conflict(conflict) => spec::note_conflict(conflict),
            RegionsError::InUse(reason) => note_reason(reason),
            _ => note(
                BAREBENCH_BUSY,
                c"the regions are open already: close them first",
            ),
        })
    }
}

/// Takes the running core's PMU as `barebench_open` does, and starts counting from empty totals.
///
/// # Safety
/// Here and below, `regions` must be null, zeroed, or have been given to this function. `spec` must be valid or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn barebench_regions_open(
    regions: *mut barebench_regions,
    spec: *const c_char,
    flags: u32,
) -> c_int {
    if let Err(code) = driver::prepare(regions, spec, flags) {
        return code;
    }
    // SAFETY: the caller vouches for both pointers, and neither is null.
    driver::open_with(|| unsafe { open(regions, spec, flags) })
}

/// # Safety
/// As for `barebench_regions_open`, and neither pointer is null.
#[inline(always)]
unsafe fn open(
    regions: *mut barebench_regions,
    spec: *const c_char,
    flags: u32,
) -> Result<(), c_int> {
    let room = regions.cast::<Room>();
    // SAFETY: the caller vouches for both pointers. `take` writes the PMU, and drops it again if the
    // spec is bad.
    let started = unsafe {
        if opened(regions).is_none() {
            (&raw mut (*room).regions).write(const { Counted::new() });
            (&raw mut (*room).address).write_volatile(room.addr());
        }
        let take = |pmu, events: &mut _| {
            driver::take(pmu, flags).map_err(Noted)?;
            spec::parse(&*pmu, CStr::from_ptr(spec), events)
                .inspect_err(|_| pmu.drop_in_place())
                .map_err(Noted)
        };
        let (regions, name) = black_box((regions, c"".as_ptr()));
        (*room).regions.start_in_place(take, || {
            barebench_enter(regions, name);
            barebench_exit(regions, name);
            // Keeps the call of `barebench_exit` from becoming a tail jump, which a user's call would not
            // be.
            black_box(());
        })
    };
    started.map_err(|Noted(code)| code)
}

/// Begins a call of the region with this name. It never waits, and does nothing until the regions are open.
///
/// # Safety
/// As for `barebench_regions_open`. The name must never change, as a string literal does not.
#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn barebench_enter(regions: *mut barebench_regions, name: *const c_char) {
    // SAFETY: the caller's promise.
    unsafe { opened(regions).inspect(|regions| regions.mark_from_c(name, true)) };
}

/// Ends the running thread's latest call of the region with this name.
///
/// # Safety
/// As for `barebench_enter`.
#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn barebench_exit(regions: *mut barebench_regions, name: *const c_char) {
    // SAFETY: the caller's promise.
    unsafe { opened(regions).inspect(|regions| regions.mark_from_c(name, false)) };
}

/// Tells that the core now runs the thread with this number. The first is 0. A region counts only while the
/// thread that entered it runs.
///
/// # Safety
/// As for `barebench_regions_open`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn barebench_switch_to(regions: *mut barebench_regions, thread: usize) {
    // SAFETY: the caller's promise.
    unsafe { opened(regions) }.inspect(|regions| regions.switch_to(thread));
}

/// Writes the totals so far as lines of text, which `barebench capture` reads. It calls
/// `write(bytes, length, context)` for each piece.
///
/// # Safety
/// As for `barebench_regions_open`. The function must return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn barebench_regions_report(
    regions: *mut barebench_regions,
    write: Option<unsafe extern "C" fn(bytes: *const c_char, length: usize, context: *mut c_void)>,
    context: *mut c_void,
) -> c_int {
    let Some(write) = write else {
        return note(
            BAREBENCH_BAD_ARGUMENT,
            c"barebench_regions_report needs a function",
        );
    };
    // SAFETY: the caller's promise.
    let Some(regions) = (unsafe { opened(regions) }) else {
        return note(BAREBENCH_NOT_OPEN, NOT_OPEN);
    };
    // SAFETY: the caller vouches for the function.
    regions.report(Lines::new(|bytes: &[u8]| unsafe {
        write(bytes.as_ptr().cast(), bytes.len(), context)
    }));
    BAREBENCH_OK
}

/// Stops counting and frees the PMU. The totals can still be reported.
///
/// # Safety
/// As for `barebench_regions_open`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn barebench_regions_close(regions: *mut barebench_regions) -> c_int {
    // SAFETY: the caller's promise.
    match unsafe { opened(regions) }.and_then(Counted::stop) {
        Some(_) => BAREBENCH_OK,
        None => note(BAREBENCH_NOT_OPEN, NOT_OPEN),
    }
}

const NOT_OPEN: &CStr = c"the regions are not open here: call barebench_regions_open on this core, and do not copy them";
