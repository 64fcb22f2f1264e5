//! For benchmarks of what kernels do: system calls, faults, interrupts, switches, other privilege levels and
//! a second core.
//!
//! The same benchmark file serves ARMv7-A, AArch64, x86-64 and RISC-V. On a board that lacks something, the
//! function that asks for it [skips](Bencher::skip) the benchmark with the reason.
//!
//! ```
//! use barebench::Bencher;
//! use barebench_boards::kernel::{self, SystemCalls};
//!
//! extern "C" fn add(first: usize, second: usize, _: usize) -> usize {
//!     first + second
//! }
//!
//! fn system_call(b: &mut Bencher) {
//!     let Some(calls) = SystemCalls::handled_by(b, add) else { return };
//!     kernel::unprivileged(b).bench(|| calls.call([1, 2, 0]));
//! }
//! ```

mod controller;
mod cores;
mod interrupts;
mod levels;
mod pages;
mod threads;

pub use cores::beside;
#[doc(hidden)]
pub use interrupts::{Handlers, set_up_interrupts};
pub use interrupts::{Interrupts, SOFTWARE_INTERRUPT, TIMER_INTERRUPT};
pub use levels::{Hypercalls, SystemCalls, as_guest, bench_to_handler, end_window, unprivileged};
pub use pages::{Page, on_fault};
pub use threads::OtherThread;

use barebench::Bencher;
use barebench_runtime::traps::Lack;

/// Gives the value in `asked`. If the board lacks what was asked for, it skips the benchmark and gives
/// `None`.
fn or_skip<T>(b: &mut Bencher<'_>, asked: Result<T, Lack>) -> Option<T> {
    asked.inspect_err(|lack| b.skip(lack)).ok()
}
