//! What all kernels share: their layout, their board, and their way to `main`.

#[cfg(feature = "heap")]
mod allocator;
mod bookmark;
mod layout;
#[allow(dead_code, reason = "each architecture uses a part")]
pub(crate) mod paging;
mod register;
#[cfg(any(cortex_m, riscv))]
mod section;
mod state;

pub(crate) use crate::arch::evict_caches;
#[cfg(feature = "heap")]
pub(crate) use allocator::Allocator;
pub(crate) use bookmark::{await_reset, resumes_at};
pub use layout::*;
pub use register::Register;
pub(crate) use state::{State, fingerprint};

use crate::Functions;
use barebench_wire::{Cause, Options};

unsafe extern "Rust" {
    /// The linker script makes this the symbol of one use of `board!`.
    safe static __barebench_board: Functions;
    /// The functions for the console: those of `__barebench_board`, unless a probe reads the console.
    safe static __barebench_console: Functions;
    safe fn __barebench_main() -> !;
    /// The set-up function that `interrupts!` defines, or else `__barebench_no_interrupts`.
    safe fn __barebench_set_up_interrupts();
}

pub(crate) fn set_up_board() {
    let [console, board] = [&__barebench_console, &__barebench_board].map(core::hint::black_box);
    if !core::ptr::eq(console, board) {
        (console.set_up)();
    }
    (board.set_up)();
}

pub(crate) fn clock_hertz() -> Option<u32> {
    (__barebench_board.clock_hertz)()
}

pub(crate) fn was_throttled() -> bool {
    (__barebench_board.was_throttled)()
}

pub(crate) fn write(bytes: &[u8]) {
    (__barebench_console.write)(bytes);
}

pub(crate) fn power_off(status: u8) -> ! {
    (__barebench_console.power_off)(status)
}

pub(crate) fn prepare_sampling() {
    (__barebench_board.prepare_sampling)();
}

/// The function that puts text on the screen, if there is one.
pub(crate) fn screen() -> Option<fn(&str)> {
    core::cfg_select! {
        target_arch = "x86_64" => { crate::arch::screen() }
        _ => { None }
    }
}

/// Sets the core's mask of interrupts as the boot code did, whatever a benchmark has left there.
pub(crate) fn reset_interrupt_mask() {
    core::cfg_select! {
        cortex_m => {
            // SAFETY: no benchmark is running, so no critical section is open.
            unsafe { crate::arch::unmask_interrupts() }
        }
        _ => {}
    }
}

/// The running thread's number, which is constant because a kernel has one thread.
#[inline]
pub(crate) fn thread() -> usize {
    1
}

/// The options when no runner has filled any in. A kernel has no command line to read.
pub(crate) fn default_options() -> Options<'static> {
    Options::default()
}

/// Runs the user's program, with a heap that stops at `ram_end`.
///
/// # Safety
/// Call it once, on the stack, with the statics and the board set up, and that RAM mapped.
#[cfg_attr(not(feature = "heap"), expect(unused_variables))]
pub(crate) unsafe fn start(ram_end: usize) -> ! {
    // SAFETY: there is no heap yet.
    unsafe { bookmark::pick_up() };
    #[cfg(feature = "heap")]
    // SAFETY: the linker script puts nothing there.
    unsafe {
        allocator::give(heap().start..ram_end);
    }
    if !cfg!(cortex_m) {
        __barebench_set_up_interrupts();
    }
    __barebench_main()
}

#[unsafe(no_mangle)]
fn __barebench_no_interrupts() {}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    crate::failure::stop_in(Cause::Panic, info.message(), info.location())
}
