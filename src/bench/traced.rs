//! Windows for a tracer outside the machine, which watches for calls of one named function.

use super::Report;
use super::job::{Interrupts, Job, Source};
use super::wire::{Record, SAME_SECRET_WINDOWS, secret_seed};
use crate::pmu::{Call, call::Entry, native::cpu};
use core::hint::black_box;
use core::ptr::null_mut;

/// A tracer's window lasts from this function's entry to its return.
#[unsafe(no_mangle)]
#[inline(never)]
unsafe extern "C" fn barebench_traced_call(slot: *mut u8, body: *mut u8, entry: Option<Entry>) {
    if let Some(entry) = entry {
        // SAFETY: `traced` passes the parts of a `Call`.
        unsafe { entry(slot, body) };
    }
    // Not a tail call, so that the window ends in this function. At opt-level 0 `black_box` would be
    // one more call.
    cpu::fence();
}

fn traced(interrupts: Interrupts) -> impl Fn(Call<'_>) + Copy {
    move |call| window(Some(call), interrupts)
}

#[inline(never)]
fn window(call: Option<Call<'_>>, interrupts: Interrupts) {
    let (slot, body, entry) = call.map_or((null_mut(), null_mut(), None), |call| {
        (call.slot, call.body, Some(call.entry))
    });
    let window: unsafe extern "C" fn(_, _, _) = black_box(barebench_traced_call);
    interrupts.around(|| {
        // SAFETY: the window makes the call once.
        unsafe { window(slot, body, entry) };
        // Nor is this one, so that the window returns here.
        cpu::fence();
    });
}

/// Opens a window on the empty body, on the call before this sample's, and on that one. Gives
/// their number.
pub(super) fn body(job: &mut Job<'_, '_, '_>, sample: u32) -> u32 {
    let traced = traced(job.interrupts);
    job.empty.once(0, traced);
    // The same calls as in a measurement, where call 0 is the warm-up.
    let seed = |call: u32| job.source.seed(call.saturating_sub(1));
    (0..sample).for_each(|call| job.body.once(seed(call), |call| call.run()));
    job.body.once(seed(sample), traced);
    job.body.once(job.source.seed(sample), traced);
    3
}

/// Opens a window on the empty body, on the warm-up and on each call, and then one with nothing
/// in it, which tells the tracer that these were all. Gives their number.
pub(super) fn each(job: &mut Job<'_, '_, '_>, calls: u32) -> u32 {
    let (calls, traced) = (calls.max(job.source.inputs()), traced(job.interrupts));
    job.empty.once(0, traced);
    for call in 0..=calls {
        (job.body).once(job.source.seed(call.saturating_sub(1)), traced);
    }
    window(None, job.interrupts);
    calls.saturating_add(3)
}

/// Opens `count` windows on secrets, all at one address, and gives their number.
pub(super) fn secrets(job: &mut Job<'_, '_, '_>, count: u32, report: &mut impl Report) -> u32 {
    let Source::Secret { is_pattern } = job.source else {
        return 0;
    };
    report.send(&Record::Secrets {
        are_patterns: is_pattern,
        allowed: job.allowed_leaks,
    });
    for window in 0..count {
        let number = window.saturating_sub(SAME_SECRET_WINDOWS - 1);
        let seed = if is_pattern {
            number.into()
        } else {
            secret_seed(number)
        };
        job.body.once(seed, traced(job.interrupts));
    }
    count
}
