//! barebench's counters for C. The headers are in `include/`, and `barebench.h` is generated from
//! `error.rs`, `driver.rs`, `set.rs` and `regions.rs`.
//!
//! ```c
//! static barebench_set set;
//! uint64_t cycles;
//!
//! if (barebench_open(&set, "cycles", 0) == BAREBENCH_OK) {
//!     barebench_measure(&set, work, &input);
//!     barebench_read(&set, 0, &cycles);
//!     barebench_close(&set);
//! }
//! ```
#![cfg_attr(target_os = "none", no_std)]

#[cfg(all(target_os = "none", target_arch = "arm", target_has_atomic = "64"))]
mod armpmu;
mod driver;
mod error;
#[cfg(own_stack)]
mod own_stack;
#[cfg(all(target_os = "none", target_arch = "x86_64"))]
mod perfcount;
// Its lock needs compare-and-swap, or a `critical-section` that C firmware does not have.
#[cfg(target_has_atomic = "8")]
mod regions;
mod set;
mod spec;

pub use driver::*;
pub use error::*;
#[cfg(target_has_atomic = "8")]
pub use regions::*;
pub use set::*;

/// No input makes the library panic. Were it to, a debugger would find the core here.
#[cfg(target_os = "none")]
#[panic_handler]
fn barebench_panicked(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
