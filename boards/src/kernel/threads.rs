//! A second thread on the same core.

use super::or_skip;
use barebench::Bencher;
use barebench_runtime::traps::{Stack, cpu};
use core::marker::PhantomData;
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

static STACK: Stack = Stack::new();
/// The stack pointer of the thread that is not running, or 0 if there is only one.
static WAITING: AtomicUsize = AtomicUsize::new(0);
static RUN: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());

/// The other of two threads that take turns.
#[derive(Clone, Copy, Debug)]
pub struct OtherThread(PhantomData<*const ()>);

impl OtherThread {
    /// Starts a thread on a stack of 16 KiB that has no guard, and waits until that switches back.
    ///
    /// # Panics
    /// If a thread has been started already. Under `cargo barebench` each benchmark can start its own.
    pub fn start(b: &mut Bencher<'_>, run: fn(Self) -> !) -> Option<Self> {
        extern "C" fn begin() -> ! {
            // SAFETY: `start` has stored a function of this type.
            let run =
                unsafe { core::mem::transmute::<*mut (), fn(OtherThread) -> !>(RUN.load(Relaxed)) };
            run(OtherThread(PhantomData))
        }
        or_skip(b, cpu::install())?;
        assert!(
            WAITING.load(Relaxed) == 0,
            "there can be only one other thread"
        );
        RUN.store(run as *mut (), Relaxed);
        WAITING.store(STACK.top(), Relaxed);
        // SAFETY: no thread has used the stack.
        unsafe { cpu::switch(WAITING.as_ptr(), Some(begin)) };
        Some(Self(PhantomData))
    }

    /// Saves the registers that a callee must keep, and goes on in the other thread until that does the same.
    #[inline(always)]
    pub fn switch(self) {
        // SAFETY: the other thread has left its stack pointer there.
        unsafe { cpu::switch(WAITING.as_ptr(), None) };
    }
}
