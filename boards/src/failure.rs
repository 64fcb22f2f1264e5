//! The end of a boot that went wrong: say why and where, then power off.

use crate::boards::{Board, Selected};
use crate::console::Reporter;
use crate::logger;
use barebench::Report;
use barebench_wire::{Cause, Failure, MAX_TEXT_BYTES, Record};
use core::fmt::{self, Display, Write};
use core::panic::Location;
use core::sync::atomic::{AtomicUsize, Ordering};

/// The thread that is reporting a failure, or 0.
static FAILING: AtomicUsize = AtomicUsize::new(0);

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
    let guard = crate::macros::system::stack_guard();
    match trap.address {
        Some(address) if guard.contains(&address) => {
            stop_at(Cause::StackOverflow, "the 1 MiB stack is used up", trap)
        }
        Some(address) => stop_at(Cause::Fault, format_args!("{name} at {address:#x}"), trap),
        None => stop_at(Cause::Fault, name, trap),
    }
}

/// Reports a failure at an instruction.
pub(crate) fn stop_at(cause: Cause, message: impl Display, trap: Trap) -> ! {
    stop(Failure {
        cause,
        message: &clip(message),
        location: None,
        pc: Some(trap.pc as u64),
        caller: trap.caller.map(|caller| caller as u64),
    })
}

/// Reports a failure of Rust code.
pub(crate) fn stop_in(cause: Cause, message: impl Display, location: Option<&Location>) -> ! {
    static FORMATTING: AtomicUsize = AtomicUsize::new(0);
    // The message runs the user's `Display` code, which may panic in its turn.
    let message = if FORMATTING.swap(Selected::thread(), Ordering::Relaxed) == Selected::thread() {
        clip("a panic's message panicked")
    } else {
        clip(message)
    };
    stop(Failure {
        cause,
        message: &message,
        location: location.map(|location| (tail(location.file()), location.line())),
        pc: None,
        caller: None,
    })
}

fn stop(failure: Failure) -> ! {
    let me = Selected::thread();
    match FAILING.compare_exchange(0, me, Ordering::Relaxed, Ordering::Relaxed) {
        Ok(_) => {
            // SAFETY: this function does not return to the code that failed.
            unsafe { logger::abandon() };
            Reporter.send(&Record::Failed(failure));
        }
        // The report itself failed.
        Err(reporter) if reporter == me => {}
        // The thread that failed first ends the process.
        Err(_) => loop {
            core::hint::spin_loop();
        },
    }
    Selected::power_off(1)
}

/// As much of the start of a message as a record holds.
fn clip(message: impl Display) -> heapless::String<MAX_TEXT_BYTES> {
    struct Clipped(heapless::String<MAX_TEXT_BYTES>);

    impl Write for Clipped {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            text.chars().try_for_each(|c| self.0.write_char(c))
        }
    }

    let mut clipped = Clipped(heapless::String::new());
    // An error means that the string is full.
    let _ = write!(clipped, "{message}");
    clipped.0
}

/// As much of the end of a path as a record holds.
fn tail(path: &str) -> &str {
    &path[path.ceil_char_boundary(path.len().saturating_sub(MAX_TEXT_BYTES))..]
}
