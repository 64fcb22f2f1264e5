//! A stack of the library's own, on which sets and regions are opened.
//!
//! Opening finds and tests the PMU, parses a spec and searches for a placement of its events. That takes
//! several kilobytes of stack, and a kernel may have a single page.

mod cpu;
mod lock;

use core::mem::MaybeUninit;

/// Finding the PMU and parsing a spec each take about 5 KiB. The search for a placement recurses once
/// for each of up to 16 events, with about 500 bytes each time. The rest is a margin for other compilers.
const BYTES: usize = 32 << 10;

#[repr(C, align(16))]
struct Stack([MaybeUninit<u8>; BYTES]);

static mut STACK: Stack = Stack([MaybeUninit::uninit(); BYTES]);

type Task<'a> = &'a mut dyn FnMut();

/// Runs `work` on the library's stack, or on the caller's if the [`lock`] cannot be had.
///
/// Interrupts are masked meanwhile, as a kernel's handler may find its thread from the stack pointer.
pub(crate) fn run(mut work: impl FnMut()) {
    extern "C" fn call(task: &mut Task<'_>) {
        task();
    }
    barebench::pmu::without_interrupts(|| {
        let Some(_held) = lock::take() else {
            return work();
        };
        let mut task: Task<'_> = &mut work;
        // SAFETY: the lock gives this core the stack to itself, and its top is aligned for every ABI.
        unsafe { cpu::call_on_stack(&mut task, call, (&raw mut STACK).wrapping_add(1).cast()) };
    });
}
