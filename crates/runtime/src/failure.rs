//! The end of a boot that went wrong: say why and where, then power off.

use crate::console::Reporter;
use crate::lock::{Holder, Owner};
use crate::{logger, system};
use barebench::Report;
use barebench_wire::{Cause, Failure, LAST_WORDS_PREFIX, MAX_TEXT_BYTES, Record};
use core::fmt::{self, Display, Write};
use core::panic::Location;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// The thread that is reporting a failure.
static FAILING: Owner = Owner::nobody();

/// Where the CPU stood when it took an exception.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trap {
    /// The instruction.
    pub(crate) pc: usize,
    /// The link register, or the top word of the stack.
    pub(crate) caller: Option<usize>,
    /// The address that could not be reached, if that was the trouble.
    pub(crate) address: Option<usize>,
}

/// Reports a CPU exception called `name`, or a stack overflow if it struck the guard.
pub(crate) fn fault(name: impl Display, trap: Trap) -> ! {
    give_up_if_hopeless(trap);
    let guard = system::stack_guard();
    match trap.address {
        Some(address) if guard.contains(&address) => stack_overflow(trap),
        Some(address) => stop_at(Cause::Fault, format_args!("{name} at {address:#x}"), trap),
        None => stop_at(Cause::Fault, name, trap),
    }
}

/// Powers off if this is a fault in the report of a fault, after naming the place with as little code as
/// possible. Such a fault recurs, as when the CPU lacks an instruction that the compiler uses everywhere.
fn give_up_if_hopeless(trap: Trap) {
    static FAULTS: AtomicU8 = AtomicU8::new(0);
    let earlier = FAULTS.load(Relaxed);
    FAULTS.store(earlier.saturating_add(1), Relaxed);
    // A process has other threads, which may fault at the same time.
    if earlier == 0 || !cfg!(target_os = "none") {
        return;
    }
    if earlier == 1 {
        system::write(b"\0");
        system::write(LAST_WORDS_PREFIX.as_bytes());
        for digit in (0..usize::BITS / 4).rev() {
            system::write(&b"0123456789abcdef"[trap.pc >> (4 * digit) & 15..][..1]);
        }
        system::write(b"\r\n\0");
    }
    system::power_off(1)
}

pub(crate) fn stack_overflow(trap: Trap) -> ! {
    let (size, unit) = match system::stack().len() {
        bytes if bytes.is_multiple_of(1 << 20) => (bytes >> 20, "MiB"),
        bytes if bytes >= 16 << 10 => (bytes >> 10, "KiB"),
        bytes => (bytes, "byte"),
    };
    let message = format_args!("the {size} {unit} stack is used up");
    stop_at(Cause::StackOverflow, message, trap)
}

/// Reports a failure at an instruction.
pub(crate) fn stop_at(cause: Cause, message: impl Display, trap: Trap) -> ! {
    stop(Failure {
        cause,
        message: Clipped::default().fill(message),
        location: None,
        pc: Some(trap.pc as u64),
        caller: trap.caller.map(|caller| caller as u64),
    })
}

/// Reports a failure of Rust code.
pub(crate) fn stop_in(cause: Cause, message: impl Display, location: Option<&Location>) -> ! {
    static FORMATTING: Owner = Owner::nobody();
    // The message runs the user's `Display` code, which may panic in its turn.
    match FORMATTING.try_claim() {
        Err(Holder::ThisThread) => stop_with(cause, "a panic's message panicked", location),
        _ => stop_formatted(cause, &message, location),
    }
}

/// Formats the message and reports the failure. Never inlined, so that a panic within a panic does not need
/// room for two messages.
#[inline(never)]
fn stop_formatted(cause: Cause, message: &dyn Display, location: Option<&Location>) -> ! {
    stop_with(cause, Clipped::default().fill(message), location)
}

fn stop_with(cause: Cause, message: &str, location: Option<&Location>) -> ! {
    stop(Failure {
        cause,
        message,
        location: location.map(|location| (tail(location.file()), location.line())),
        pc: None,
        caller: None,
    })
}

fn stop(failure: Failure) -> ! {
    static REPORTS: AtomicU8 = AtomicU8::new(0);
    // The thread that failed first ends the process.
    while FAILING.try_claim() == Err(Holder::Another) {
        core::hint::spin_loop();
    }
    let earlier = REPORTS.load(Relaxed);
    REPORTS.store(earlier.saturating_add(1), Relaxed);
    // A panic's report may use up the stack. The overflow is then the second report, made from the fault
    // stack.
    if earlier < 2 {
        // SAFETY: this function does not return to the code that failed.
        unsafe { logger::abandon() };
        name_the_input();
        Reporter::Results.send(&Record::Failed(failure));
    }
    system::power_off(1)
}

/// Reports the input of a sweep that was made last. Never inlined, so that a small stack does not need room
/// for two records.
#[inline(never)]
fn name_the_input() {
    if let Some(place) = barebench::latest_input() {
        Reporter::Results.send(&Record::Input(place));
    }
}

/// As much of the start of a message as a record holds.
#[derive(Default)]
struct Clipped(heapless::String<MAX_TEXT_BYTES>);

impl Clipped {
    /// Formats `message` into `self`, and gives the text. A small stack has no room for a copy.
    fn fill(&mut self, message: impl Display) -> &str {
        // An error means that the string is full.
        let _ = write!(self, "{message}");
        &self.0
    }
}

impl Write for Clipped {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| self.0.write_char(c))
    }
}

/// As much of the end of a path as a record holds.
fn tail(path: &str) -> &str {
    let start = path.ceil_char_boundary(path.len().saturating_sub(MAX_TEXT_BYTES));
    // An index would link the text of its panic, which takes kilobytes.
    path.get(start..).unwrap_or_default()
}
