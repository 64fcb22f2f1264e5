//! What all kernels share: the layout that the linker script gives them, and their way to `main`.

#[cfg(feature = "heap")]
mod allocator;
#[allow(dead_code, reason = "each board uses a part")]
pub(crate) mod paging;
mod register;

#[cfg(feature = "heap")]
pub(crate) use allocator::Allocator;
#[allow(unused_imports, reason = "some boards have no such device")]
pub(crate) use register::Register;

use barebench_wire::{Cause, Options};
use core::ops::Range;

unsafe extern "C" {
    safe static __image_start: [u8; 0];
    safe static __guard_start: [u8; 0];
    safe static __stack_limit: [u8; 0];
    safe static __stack_top: [u8; 0];
    safe static __heap_end: [u8; 0];
}

fn address(symbol: &'static [u8; 0]) -> usize {
    symbol.as_ptr().expose_provenance()
}

/// The RAM that the image uses, its guard included.
pub(crate) fn ram() -> Range<usize> {
    address(&__image_start)..address(&__heap_end)
}

/// The unmapped memory below the stack.
pub(crate) fn stack_guard() -> Range<usize> {
    address(&__guard_start)..address(&__stack_limit)
}

/// The stack. The heap follows it.
pub(crate) fn stack() -> Range<usize> {
    address(&__stack_limit)..address(&__stack_top)
}

/// The word at this address, if that is on the stack. After a fault no pointer can be trusted.
#[allow(dead_code, reason = "a link register serves most boards")]
pub(crate) fn on_stack(address: usize) -> Option<usize> {
    let word = core::ptr::with_exposed_provenance::<usize>(address);
    // SAFETY: the word is aligned, and on the stack.
    (stack().contains(&address) && word.is_aligned()).then(|| unsafe { word.read_volatile() })
}

/// With no runner there is nobody to ask.
pub(crate) fn default_options() -> Options<'static> {
    Options::default()
}

/// Runs the user's program, with a heap from the stack's top up to `ram_end`.
///
/// # Safety
/// Call it once, on the stack, with `.bss` zeroed, the console ready and that RAM mapped.
#[cfg_attr(not(feature = "heap"), expect(unused_variables))]
pub(crate) unsafe fn start(ram_end: usize) -> ! {
    unsafe extern "Rust" {
        safe fn __barebench_main() -> !;
    }
    #[cfg(feature = "heap")]
    // SAFETY: the linker script puts nothing above the stack.
    unsafe {
        allocator::give(stack().end..ram_end);
    }
    __barebench_main()
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    crate::failure::stop_in(Cause::Panic, info.message(), info.location())
}
