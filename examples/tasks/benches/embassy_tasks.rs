//! An `await` that yields, and the wake-up of a task by Embassy's executor.
#![no_std]
#![no_main]

use barebench::Bencher;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use embassy_executor::raw::Executor;
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::signal::Signal;

barebench_boards::main!(yields, wake_up);

static SIGNAL: Signal<CriticalSectionRawMutex, u32> = Signal::new();
static RECEIVED: AtomicU32 = AtomicU32::new(0);

fn yields(b: &mut Bencher) {
    b.bench_async(async || embassy_futures::yield_now().await);
}

#[embassy_executor::task]
async fn listener() {
    loop {
        RECEIVED.store(SIGNAL.wait().await, Relaxed);
    }
}

/// The executor calls this when it has work. It does nothing, because the body polls the executor anyway.
#[unsafe(no_mangle)]
fn __pender(_: *mut ()) {}

/// From the signal, through the task, until that waits again.
fn wake_up(b: &mut Bencher) {
    static mut EXECUTOR: Option<Executor> = None;
    // SAFETY: this function runs once, and nothing else has the static.
    let executor = &*unsafe { (&raw mut EXECUTOR).as_mut_unchecked() }
        .insert(Executor::new(core::ptr::null_mut()));
    executor.spawner().must_spawn(listener());
    b.with_inputs(|| 7).bench_values(|value| {
        SIGNAL.signal(value);
        // SAFETY: the executor is not being polled already.
        unsafe { executor.poll() };
    });
    assert_eq!(RECEIVED.load(Relaxed), 7);
}
