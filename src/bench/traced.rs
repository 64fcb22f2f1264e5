//! Windows that no counter counts, for a tracer outside the machine.

use super::job::{InputSource, Interrupts, Job};
use super::wire::{Record, secret_seed};
use super::{Report, marks};
use crate::pmu::{Call, native::cpu};

/// Makes a call, after the `mark` that gives it its role.
#[inline(never)]
fn window(mark: fn(), call: Call<'_>, interrupts: Interrupts) {
    mark();
    interrupts.around(|| {
        call.run();
        // The fence prevents a tail call, so that the body returns here.
        cpu::fence();
    });
}

/// Opens a window on the empty body, on the first call and on the next. Gives their number.
pub(super) fn body(job: &mut Job<'_, '_, '_>) -> u32 {
    let (seed, interrupts) = (job.source.seed(0), job.interrupts);
    job.empty
        .once(0, |call| window(marks::empty, call, interrupts));
    for mark in [marks::first, marks::call] {
        job.body.once(seed, |call| window(mark, call, interrupts));
    }
    3
}

/// Opens windows on `count` secrets, all at one address, and gives their number.
pub(super) fn secrets(job: &mut Job<'_, '_, '_>, count: u32, report: &mut impl Report) -> u32 {
    let InputSource::Secret { is_pattern } = job.source else {
        return 0;
    };
    report.send(&Record::Secrets {
        are_patterns: is_pattern,
        allowed: job.allowed_leaks,
    });
    let mut open = |mark, number: u32| {
        let seed = if is_pattern {
            number.into()
        } else {
            secret_seed(number)
        };
        job.body
            .once(seed, |call| window(mark, call, job.interrupts));
    };
    if count > 0 {
        open(marks::first as fn(), 0);
        open(marks::reference, 0);
        open(marks::control, 0);
    }
    for number in 1..count {
        open(marks::call, number);
    }
    count.saturating_add(2)
}
