//! Windows for a tracer outside the machine, which watches for calls of one named function.

use super::bencher::Job;
use super::wire::secret_seed;
use crate::pmu::{Call, Entry, cpu};
use core::hint::black_box;

/// The seed of the secret in every window but those that look for leaks.
pub(super) const MEASURING_SEED: u64 = 0x243f_6a88_85a3_08d3;

/// A tracer's window lasts from this function's entry to its return.
#[unsafe(no_mangle)]
#[inline(never)]
unsafe extern "C" fn barebench_traced_call(slot: *mut u8, body: *mut u8, entry: Entry) {
    // SAFETY: `traced` passes the parts of a `Call`.
    unsafe { entry(slot, body) };
    // Not a tail call, so that the window ends in this function.
    black_box(());
}

fn traced(call: Call<'_>) {
    let window: unsafe extern "C" fn(_, _, _) = black_box(barebench_traced_call);
    // SAFETY: the window makes the call once.
    cpu::without_interrupts(|| unsafe { window(call.slot, call.body, call.entry) });
    // Nor is this one, so that the window returns here.
    black_box(());
}

/// Opens a window on the empty body and two on the body, and gives their number.
pub(super) fn body(job: &mut Job<'_, '_, '_>) -> u32 {
    job.empty.once(MEASURING_SEED, traced);
    job.body.once(MEASURING_SEED, traced);
    job.body.once(MEASURING_SEED, traced);
    3
}

/// Opens a window for each of `count` secrets, all at one address, and gives their number.
pub(super) fn secrets(job: &mut Job<'_, '_, '_>, count: u32) -> u32 {
    if !job.has_secret {
        return 0;
    }
    (0..count).for_each(|window| job.body.once(secret_seed(window), traced));
    count
}
