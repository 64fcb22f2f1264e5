//! Result codes, and the last error.

use barebench::Reason;
use barebench::pmu::Status;
use core::ffi::{CStr, c_char, c_int};
use core::fmt::{self, Display, Write};
use portable_atomic::Ordering::{Acquire, Relaxed, Release};
use portable_atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU8, AtomicU16};

/// Done. A value that was read was counted as asked, and a 0 is a true 0.
pub const BAREBENCH_OK: c_int = 0;
/// The value comes from a near substitute for the event.
pub const BAREBENCH_APPROXIMATE: c_int = 1;
/// The value comes from an emulator's model.
pub const BAREBENCH_SIMULATED: c_int = 2;
/// This CPU cannot count the event, or lacks the counter.
pub const BAREBENCH_UNSUPPORTED: c_int = -1;
/// Something forbids counting, or reprogrammed the counter.
pub const BAREBENCH_PROHIBITED: c_int = -2;
/// The count outgrew its counter.
pub const BAREBENCH_OVERFLOWED: c_int = -3;
/// The spec does not parse, or names an event that this PMU's catalog lacks.
pub const BAREBENCH_BAD_SPEC: c_int = -4;
/// The events do not fit on the counters together.
pub const BAREBENCH_CONFLICT: c_int = -5;
/// This core's PMU is in use.
pub const BAREBENCH_BUSY: c_int = -6;
/// The set is not open, was moved, or belongs to another core.
pub const BAREBENCH_NOT_OPEN: c_int = -7;
/// A pointer is null, or a number is out of range.
pub const BAREBENCH_BAD_ARGUMENT: c_int = -8;

static LAST_ERROR: AtomicI32 = AtomicI32::new(BAREBENCH_OK);
/// The last message. It is used only while `REASON` is 0.
static TEXT: AtomicPtr<c_char> = AtomicPtr::new(c"".as_ptr().cast_mut());
/// A reason's code, or 0. Its text is looked up on demand, so a program that never asks links none.
static REASON: AtomicU16 = AtomicU16::new(0);
/// The buffer for a formatted message. Its last byte is never written, so a NUL always ends the string.
static MESSAGE: [AtomicU8; 320] = [const { AtomicU8::new(0) }; 320];
static WRITING: AtomicBool = AtomicBool::new(false);

/// Claims `MESSAGE`, or gives false if another call is writing it. It never waits, because an interrupt
/// handler must not wait for the code that it interrupted.
fn start_writing() -> bool {
    core::cfg_select! {
        target_has_atomic = "8" => { !WRITING.swap(true, Acquire) }
        // C firmware has no `critical-section` to offer. A handler that comes between the load and the
        // store ends before the store runs, and a second core could at worst mix two texts.
        _ => {
            let is_free = !WRITING.load(Acquire);
            if is_free {
                WRITING.store(true, Relaxed);
            }
            is_free
        }
    }
}

/// A writer that fills a buffer and drops the text that does not fit.
struct Clipped<'a>(core::slice::Iter<'a, AtomicU8>);

impl Write for Clipped<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for (byte, place) in text.bytes().zip(&mut self.0) {
            place.store(byte, Relaxed);
        }
        Ok(())
    }
}

/// Formats a message into `MESSAGE`, unless another call is writing there, and gives the buffer's address.
fn written(message: &dyn Display) -> *const c_char {
    if start_writing() {
        let [text @ .., _] = &MESSAGE;
        for place in text {
            place.store(0, Relaxed);
        }
        _ = write!(Clipped(text.iter()), "{message}");
        WRITING.store(false, Release);
    }
    MESSAGE.as_ptr().cast()
}

fn keep(code: c_int, text: *const c_char, reason: u16) -> c_int {
    if code < 0 {
        LAST_ERROR.store(code, Relaxed);
    }
    TEXT.store(text.cast_mut(), Relaxed);
    REASON.store(reason, Relaxed);
    code
}

/// Notes a result other than `BAREBENCH_OK`, and gives its code.
#[cold]
pub(crate) fn note(code: c_int, message: &'static CStr) -> c_int {
    keep(code, message.as_ptr(), 0)
}

/// Notes a result other than `BAREBENCH_OK` whose message must be formatted, and gives its code.
#[cold]
#[cfg(not(brief))]
pub(crate) fn note_formatted(code: c_int, message: &dyn Display) -> c_int {
    keep(code, written(message), 0)
}

pub(crate) fn note_reason(reason: Reason) -> c_int {
    let code = match reason.status() {
        Status::Approximate => BAREBENCH_APPROXIMATE,
        Status::Simulated => BAREBENCH_SIMULATED,
        Status::Prohibited => BAREBENCH_PROHIBITED,
        Status::Overflowed => BAREBENCH_OVERFLOWED,
        Status::Measured | Status::Unsupported => BAREBENCH_UNSUPPORTED,
    };
    keep(code, c"".as_ptr(), reason.code())
}

/// The code of the last call that failed since this was last asked, or `BAREBENCH_OK`.
///
/// It is how the calls of `perfcount.h` and `armpmu_lib.h` report. All cores share it.
#[unsafe(no_mangle)]
pub extern "C" fn barebench_last_error() -> c_int {
    let code = LAST_ERROR.load(Relaxed);
    LAST_ERROR.store(BAREBENCH_OK, Relaxed);
    code
}

/// The cause and the remedy of the last result that was not `BAREBENCH_OK`. Never null.
///
/// The next such result overwrites the text.
#[unsafe(no_mangle)]
pub extern "C" fn barebench_last_message() -> *const c_char {
    match REASON.load(Relaxed) {
        0 => TEXT.load(Relaxed),
        code => written(&Reason::from_code(code)),
    }
}
