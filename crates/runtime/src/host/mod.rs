//! An ordinary process. The program runs on a thread whose stack is the size of a kernel's.

mod arguments;
#[cfg(target_os = "linux")]
mod linux;

pub(crate) use arguments::default_options;
#[cfg(feature = "heap")]
pub(crate) use std::alloc::System as Allocator;

use crate::failure;
use barebench_wire::Cause;
use core::ops::Range;
use core::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};
use std::boxed::Box;
use std::fs::File;
use std::io::Write;
use std::sync::OnceLock;

const STACK_BYTES: usize = 1 << 20;
/// Room for what the system keeps on a thread's stack. The real guard lies within twice this many bytes.
const SLACK_BYTES: usize = 64 << 10;
const SAMPLE_WORDS: usize = 4096;

static STACK_LIMIT: AtomicUsize = AtomicUsize::new(0);
/// What stdout was at the start, if a runner reads it.
static FRAMES: OnceLock<File> = OnceLock::new();

pub(crate) fn write(bytes: &[u8]) {
    let written = match FRAMES.get() {
        Some(mut frames) => frames.write_all(bytes),
        None => std::io::stdout().write_all(bytes),
    };
    if written.is_err() {
        // The reader has gone.
        power_off(2);
    }
}

pub(crate) fn screen() -> Option<fn(&str)> {
    None
}

pub(crate) fn power_off(status: u8) -> ! {
    std::process::exit(status.into())
}

/// Fills the caches with other data, because a process cannot flush them.
pub(crate) fn evict_caches() {
    const BYTES: usize = 64 << 20;
    // The compiler would check an array of atomics one element at a time, which takes it many seconds.
    static mut FILLER: [u8; BYTES] = [0; BYTES];
    for offset in (0..BYTES).step_by(64) {
        // SAFETY: the byte is in the array, which nothing uses but these atomics.
        let line = unsafe { AtomicU8::from_ptr((&raw mut FILLER).cast::<u8>().add(offset)) };
        line.store(line.load(Relaxed).wrapping_add(1), Relaxed);
    }
}

pub(crate) fn prepare_sampling() {}

/// Always `None`, because a process's statics and heap are mixed with those of its libraries.
pub(crate) fn fingerprint(_frames: Range<usize>) -> Option<usize> {
    None
}

/// Always the first benchmark, because nothing resets a process.
pub(crate) fn resumes_at() -> u32 {
    0
}

/// Tells threads apart. Never 0.
pub(crate) fn thread() -> usize {
    std::thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| core::ptr::from_ref(mark).addr())
}

/// The harness's buffer.
///
/// # Safety
/// Always safe in a process. The function is `unsafe` to match the kernel's, which may be called only once.
pub(crate) unsafe fn samples() -> &'static mut [u64] {
    std::vec![0; SAMPLE_WORDS].leak()
}

pub(crate) fn stack() -> Range<usize> {
    let limit = STACK_LIMIT.load(Relaxed);
    limit..limit + STACK_BYTES
}

/// Where a stack overflow strikes.
pub(crate) fn stack_guard() -> Range<usize> {
    let limit = STACK_LIMIT.load(Relaxed);
    limit.saturating_sub(2 * SLACK_BYTES)..limit
}

/// Runs `main` as a kernel would, with failures reported.
pub fn start(main: fn() -> !) -> ! {
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or("a panic with no message");
        failure::stop_in(Cause::Panic, message, panic.location())
    }));
    #[cfg(target_os = "linux")]
    linux::prepare_process();
    let program = std::thread::Builder::new().stack_size(STACK_BYTES + SLACK_BYTES);
    let program = program.spawn(move || {
        let top = 0_u8;
        STACK_LIMIT.store((&raw const top).addr() - STACK_BYTES, Relaxed);
        #[cfg(target_os = "linux")]
        linux::prepare_thread();
        main()
    });
    let _ = program.expect("cannot start a thread").join();
    unreachable!("the program ends the process")
}
