//! The same file runs on ARMv7, AArch64, x86-64 and RISC-V. A board that lacks something skips that
//! benchmark.
#![no_std]
#![no_main]

use barebench::Bencher;
use barebench_boards::kernel::{
    self, Hypercalls, Interrupts, OtherThread, Page, SOFTWARE_INTERRUPT, SystemCalls,
};
use barebench_kernel_example::TicketLock;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

barebench_boards::main!(
    system_call,
    hypercall,
    page_fault,
    context_switch,
    interrupt,
    interrupt_latency,
    tlb_flush,
    lock,
    contended_lock
);
barebench_boards::interrupts!(SOFTWARE_INTERRUPT => on_interrupt);

extern "C" fn first_argument(first: usize, _: usize, _: usize) -> usize {
    first
}

/// From user mode into the kernel and back.
fn system_call(b: &mut Bencher) {
    let Some(calls) = SystemCalls::handled_by(b, first_argument) else {
        return;
    };
    kernel::unprivileged(b).bench(|| calls.call([1, 2, 3]));
}

/// From a guest into its hypervisor and back.
fn hypercall(b: &mut Bencher) {
    let Some(calls) = Hypercalls::handled_by(b, first_argument) else {
        return;
    };
    kernel::as_guest(b).bench(|| calls.call([1, 2, 3]));
}

/// A store to a page that is not there, through the handler that maps it, until the store is done.
fn page_fault(b: &mut Bencher) {
    let Some(page) = Page::new(b) else { return };
    kernel::on_fault(b, |address| Page::at(address).map(Page::map).is_some())
        .with_inputs(|| page.unmap())
        .bench_values(|()| page.touch());
}

/// To another thread and back.
fn context_switch(b: &mut Bencher) {
    fn switch_back(first: OtherThread) -> ! {
        loop {
            first.switch();
        }
    }
    let Some(other) = OtherThread::start(b, switch_back) else {
        return;
    };
    b.bench(|| other.switch());
}

static ENDS_THE_WINDOW: AtomicBool = AtomicBool::new(false);

extern "C" fn on_interrupt() {
    if ENDS_THE_WINDOW.load(Relaxed) {
        // SAFETY: neither this nor the body of `interrupt_latency` has anything to drop.
        unsafe { kernel::end_window() }
    }
}

/// From raising an interrupt, through its handler, and back.
fn interrupt(b: &mut Bencher) {
    let Some(interrupts) = Interrupts::new(b) else {
        return;
    };
    b.bench(|| interrupts.raise(SOFTWARE_INTERRUPT));
}

/// From raising an interrupt to its handler.
fn interrupt_latency(b: &mut Bencher) {
    let Some(interrupts) = Interrupts::new(b) else {
        return;
    };
    ENDS_THE_WINDOW.store(true, Relaxed);
    kernel::bench_to_handler(b, || interrupts.raise(SOFTWARE_INTERRUPT));
    ENDS_THE_WINDOW.store(false, Relaxed);
}

/// A flush, and the first use of a page after it.
fn tlb_flush(b: &mut Bencher) {
    let Some(page) = Page::new(b) else { return };
    page.map();
    b.bench(|| {
        page.flush_tlb();
        page.touch();
    });
}

static LOCK: TicketLock = TicketLock::new();

fn lock(b: &mut Bencher) {
    b.bench(|| LOCK.pass());
}

fn contended_lock(b: &mut Bencher) {
    kernel::beside(b, || LOCK.pass(), lock);
}
