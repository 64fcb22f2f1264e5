//! System calls, bodies that run at a lower level, and windows that end in a handler.

use super::or_skip;
use barebench::Bencher;
use barebench_runtime::traps::{self, WINDOW, cpu};
use core::sync::atomic::Ordering::Relaxed;

/// A token for making system calls, which exists only once they have a handler.
#[derive(Clone, Copy, Debug)]
pub struct SystemCalls(());

impl SystemCalls {
    /// Has each system call run `handler`, with interrupts masked. It may make no system call itself.
    pub fn handled_by(
        b: &mut Bencher<'_>,
        handler: extern "C" fn(usize, usize, usize) -> usize,
    ) -> Option<Self> {
        or_skip(b, cpu::install().and_then(|()| cpu::has_system_calls()))?;
        traps::on_system_call(handler);
        Some(Self(()))
    }

    /// Runs `svc`, `syscall` or `ecall`, and gives the handler's result. Like a call, it keeps only the
    /// callee's registers.
    #[inline(always)]
    pub fn call(self, arguments: [usize; 3]) -> usize {
        // SAFETY: `handled_by` has installed the vectors.
        unsafe { cpu::system_call::<false>(arguments) }
    }
}

/// Shows that hypercalls have a handler, on a board that starts at EL2.
#[derive(Clone, Copy, Debug)]
pub struct Hypercalls(());

impl Hypercalls {
    /// Has each `hvc` run `handler`, with interrupts masked. Without EL2 the benchmark is skipped, as firmware
    /// would answer in the handler's place.
    pub fn handled_by(
        b: &mut Bencher<'_>,
        handler: extern "C" fn(usize, usize, usize) -> usize,
    ) -> Option<Self> {
        or_skip(b, cpu::install().and_then(|()| cpu::lower_level(true)))?;
        traps::on_system_call(handler);
        Some(Self(()))
    }

    /// Runs `hvc`, in a body that runs [as a guest](as_guest), and gives the handler's result.
    #[inline(always)]
    pub fn call(self, arguments: [usize; 3]) -> usize {
        // SAFETY: `handled_by` has installed the vectors.
        unsafe { cpu::system_call::<true>(arguments) }
    }
}

/// Has the body run at EL0, in User mode, in ring 3 or in U-mode. The way there and back is not counted.
pub fn unprivileged<'b, 'h>(b: &'b mut Bencher<'h>) -> &'b mut Bencher<'h> {
    at_lower_level(b, false)
}

/// Has the body run at EL1, on an AArch64 board that starts at EL2. The way there and back is not counted.
pub fn as_guest<'b, 'h>(b: &'b mut Bencher<'h>) -> &'b mut Bencher<'h> {
    at_lower_level(b, true)
}

fn at_lower_level<'b, 'h>(b: &'b mut Bencher<'h>, is_guest: bool) -> &'b mut Bencher<'h> {
    if let Some(wrapper) = or_skip(b, cpu::install().and_then(|()| cpu::lower_level(is_guest))) {
        // SAFETY: the wrapper calls its target once, at the lower level.
        unsafe { b.through(wrapper) };
    }
    b
}

/// Measures from the body's first instruction to the first of a handler that calls [`end_window`].
///
/// The benchmark fails if the body returns.
pub fn bench_to_handler(b: &mut Bencher<'_>, mut body: impl FnMut()) {
    if or_skip(b, cpu::install()).is_none() {
        return;
    }
    // SAFETY: the wrapper calls its target once. Neither body has a result that could be missed.
    unsafe { b.through(cpu::window) };
    b.bench_against(
        || {
            body();
            no_handler_ended_it()
        },
        // SAFETY: this is the wrapper's call, and has nothing to drop.
        || unsafe { end_window() },
    );
}

#[cold]
fn no_handler_ended_it() {
    panic!("the body returned, and no handler had called `end_window`")
}

/// In a handler, ends the window of [`bench_to_handler`]. Neither the handler nor the body goes on.
///
/// # Safety
/// Neither the handler nor the body may hold a value that must be dropped.
#[inline(always)]
pub unsafe fn end_window() -> ! {
    assert!(
        WINDOW.load(Relaxed) != 0,
        "`end_window` needs `bench_to_handler`"
    );
    // SAFETY: a wrapper's call is under way, and the caller vouches for the frames.
    unsafe { cpu::end_window() }
}
