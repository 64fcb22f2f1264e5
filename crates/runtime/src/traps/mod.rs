//! What `barebench_boards::kernel` is made of: handlers, other privilege levels, a spare page, a second
//! thread and a second core. An image links only the parts that it uses.
//!
//! `cpu` is the part that each architecture has for itself. `absent.rs` describes its items.

core::cfg_select! {
    all(
        target_os = "none",
        not(cortex_m),
        not(barebench_vectors),
        not(target_arch = "s390x"),
    ) => {
        pub use crate::arch::traps as cpu;
    }
    _ => {
        #[path = "absent.rs"]
        pub mod cpu;
    }
}

use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

/// Why a board cannot do something.
pub type Lack = &'static str;

/// A wrapper for `Bencher::through`.
pub type Wrapper = unsafe extern "C" fn(slot: *mut u8, target: *mut u8);

/// The handler of system calls.
pub type SystemCall = extern "C" fn(usize, usize, usize) -> usize;

/// Runs an action with the core's interrupts unmasked, where the board can. A Cortex-M leaves them unmasked
/// all along.
pub(crate) const WITH_INTERRUPTS: Option<fn(&mut dyn FnMut())> = core::cfg_select! {
    all(target_os = "none", not(cortex_m), not(target_arch = "s390x")) => { Some(crate::arch::with_interrupts) }
    _ => { None }
};

/// The [`SystemCall`] handler that the vectors call.
pub(crate) static SYSTEM_CALL: AtomicPtr<()> = AtomicPtr::new(unexpected_system_call as *mut ());
static FAULT: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());

/// The stack pointer with which the open window's wrapper has saved its registers.
#[cfg_attr(target_os = "none", unsafe(link_section = ".bss.barebench"))]
pub static WINDOW: AtomicUsize = AtomicUsize::new(0);

extern "C" fn unexpected_system_call(_: usize, _: usize, _: usize) -> usize {
    panic!("a system call has no handler: give it one with `SystemCalls::handled_by`")
}

/// Has each system call run `handler`. The vectors must have been [installed](cpu::install).
pub fn on_system_call(handler: SystemCall) {
    SYSTEM_CALL.store(handler as *mut (), Ordering::Release);
}

/// Has each fault of an access to memory call `handler` with the address. The handler says whether to try
/// again.
pub fn on_fault(handler: fn(usize) -> bool) {
    FAULT.store(handler as *mut (), Ordering::Release);
}

/// Whether the user's handler has dealt with a fault at an address.
#[allow(dead_code, reason = "some boards take no faults")]
pub(crate) fn resolves_fault(address: usize) -> bool {
    let handler = FAULT.load(Ordering::Acquire);
    // SAFETY: the pointer is null or such a function, which is how this `Option` is laid out.
    let handler = unsafe { core::mem::transmute::<*mut (), Option<fn(usize) -> bool>>(handler) };
    if handler.is_some_and(|handler| handler(address)) {
        return true;
    }
    // The spare page lies in the stack's guard, where any other fault is an overflow.
    let is_spare = cpu::spare_page().is_ok_and(|page| address & !0xfff == page);
    assert!(
        !is_spare,
        "the spare page is not mapped, and no handler has mapped it"
    );
    false
}

/// A stack for a second thread or a second core.
#[repr(C, align(16))]
pub struct Stack(core::cell::UnsafeCell<[u8; Self::BYTES]>);

// SAFETY: a `Stack` gives out only an address.
unsafe impl Sync for Stack {}

impl Stack {
    /// The stack's size.
    pub const BYTES: usize = 16 << 10;

    /// A stack that is all zeros.
    #[expect(clippy::new_without_default, reason = "it is only for statics")]
    pub const fn new() -> Self {
        Self(core::cell::UnsafeCell::new([0; Self::BYTES]))
    }

    /// The address from which the stack grows down.
    pub fn top(&self) -> usize {
        self.0.get().expose_provenance() + Self::BYTES
    }
}

/// What a second core finds as it starts.
#[repr(C)]
pub struct SecondCore {
    /// The top of the core's stack.
    pub stack: usize,
    /// What the core runs, once it has the first core's page tables.
    pub run: extern "C" fn() -> !,
    /// The root of the first core's page tables.
    pub root: usize,
}
