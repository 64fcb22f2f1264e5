//! Where the linker script has put things.

use core::ops::Range;

unsafe extern "C" {
    safe static __image_start: [u8; 0];
    safe static __code_end: [u8; 0];
    safe static __data_start: [u8; 0];
    safe static __bss_start: [u8; 0];
    safe static __own_bss_end: [u8; 0];
    safe static __statics_end: [u8; 0];
    safe static __guard_start: [u8; 0];
    safe static __stack_limit: [u8; 0];
    safe static __stack_top: [u8; 0];
    safe static __samples_start: [u8; 0];
    safe static __heap_start: [u8; 0];
    safe static __heap_end: [u8; 0];
    safe static __machine: MemoryMap;
}

/// What the linker script says of the board, as data: position-relative code cannot take just any
/// number for an address.
#[repr(C)]
struct MemoryMap {
    null_bytes: u64,
    device_count: u64,
    devices: [[u64; 2]; 0],
}

/// A linker symbol's address, hidden from the compiler. It takes a static never to lie at 0, where flash
/// often starts.
fn address(symbol: *const [u8; 0]) -> usize {
    core::hint::black_box(symbol.expose_provenance())
}

/// The image's code, and on a Cortex-M its vectors.
#[allow(dead_code, reason = "each architecture uses a part")]
pub(crate) fn code() -> Range<usize> {
    address(&raw const __image_start)..address(&raw const __code_end)
}

/// The RAM of an image that runs from RAM, its guard included.
pub fn ram() -> Range<usize> {
    address(&raw const __image_start)..address(&raw const __heap_end)
}

/// The first page that has statics in it. No code lies from there on.
pub(crate) fn first_data_page() -> usize {
    address(&raw const __data_start) & !(super::paging::PAGE_BYTES - 1)
}

/// The statics, the allocator's among them, but for the section `.bss.barebench`.
pub(super) fn statics() -> [Range<usize>; 2] {
    [
        address(&raw const __data_start)..address(&raw const __bss_start),
        address(&raw const __own_bss_end)..address(&raw const __statics_end),
    ]
}

/// The forbidden addresses below the stack.
pub(crate) fn stack_guard() -> Range<usize> {
    address(&raw const __guard_start)..address(&raw const __stack_limit)
}

pub(crate) fn stack() -> Range<usize> {
    address(&raw const __stack_limit)..address(&raw const __stack_top)
}

/// The rest of the RAM.
pub(crate) fn heap() -> Range<usize> {
    address(&raw const __heap_start)..address(&raw const __heap_end)
}

/// The addresses from 0 that nothing should touch.
#[allow(dead_code, reason = "an MMU leaves out all that is not named")]
pub(crate) fn null_page() -> Range<usize> {
    0..__machine.null_bytes as usize
}

/// The start and the end of each range of the board's `memory.devices`.
#[allow(dead_code, reason = "only an MMU needs them")]
pub(crate) fn devices() -> &'static [[u64; 2]] {
    let first = core::ptr::with_exposed_provenance(__machine.devices.as_ptr().expose_provenance());
    // SAFETY: the linker script puts this many after the count.
    unsafe { core::slice::from_raw_parts(first, __machine.device_count as usize) }
}

/// The harness's buffer.
///
/// # Safety
/// Call it once.
pub(crate) unsafe fn samples() -> &'static mut [u64] {
    let start = address(&raw const __samples_start);
    let words = (heap().start - start) / size_of::<u64>();
    let start = core::ptr::with_exposed_provenance_mut::<u64>(start);
    // SAFETY: the linker script keeps this aligned RAM for the purpose.
    unsafe {
        start.write_bytes(0, words);
        core::slice::from_raw_parts_mut(start, words)
    }
}

/// The word at this address, if that is on the stack. After a fault no pointer can be trusted.
#[allow(dead_code, reason = "a link register serves most architectures")]
pub(crate) fn on_stack(address: usize) -> Option<usize> {
    let word = core::ptr::with_exposed_provenance::<usize>(address);
    // SAFETY: the word is aligned, and on the stack.
    (stack().contains(&address) && word.is_aligned()).then(|| unsafe { word.read_volatile() })
}
