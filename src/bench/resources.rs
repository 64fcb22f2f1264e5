//! The stack and the heap that a body's calls use. One pass finds both, so both see the same calls.

use super::body::Body;
use super::job::{InputSource, Interrupts, Job, Peak};
use super::passes::send_input;
use super::repeats::Repeats;
use super::stack::Paint;
use super::wire::{EarlyStop, Record, Resource};
use super::{HeapUse, Platform, Report};
use crate::pmu::{Call, Reason};

/// What to find, and in how many calls.
pub(super) struct Wanted {
    pub(super) stack: bool,
    pub(super) heap: bool,
    /// The calls to make after the first.
    pub(super) calls: u32,
    /// The body has not been called yet, so the first call of this pass is the benchmark's first.
    pub(super) is_fresh: bool,
}

/// What the calls have used of one resource.
#[derive(Clone, Copy, Default)]
struct Use {
    first: u64,
    later: Peak,
}

impl Use {
    /// Notes what one call used. `sample` is `None` for the first call, which is no sample.
    fn note(&mut self, amount: u64, sample: Option<u32>) {
        match sample {
            Some(sample) => self.later.note(amount, sample),
            None => self.first = amount,
        }
    }
}

/// What the calls so far have used.
struct ResourceTotals {
    paint: Option<Paint>,
    totals: Option<fn() -> HeapUse>,
    stack: Use,
    allocations: Use,
    bytes: Use,
    /// The peak of the heap. `None` if the allocator does not tell it.
    held: Option<Use>,
}

impl ResourceTotals {
    fn new(platform: Platform, wanted: &Wanted) -> Self {
        Self {
            paint: platform
                .stack_limit
                .filter(|_| wanted.stack)
                .and_then(Paint::new),
            // The allocator is watched even if the heap is not wanted, because watching it takes more stack.
            totals: platform.heap_use,
            stack: Use::default(),
            allocations: Use::default(),
            bytes: Use::default(),
            held: None,
        }
    }

    fn call(
        &mut self,
        body: &mut Body<'_>,
        seed: u64,
        interrupts: Interrupts,
        sample: Option<u32>,
        is_last: bool,
    ) {
        body.once(seed, |call: Call<'_>| {
            let before = self.totals.map(|totals| totals());
            let depth = interrupts.around(|| match &mut self.paint {
                Some(paint) => paint.depth(call, is_last),
                None => {
                    call.run();
                    0
                }
            });
            self.stack.note(depth as u64, sample);
            if let Some((before, totals)) = before.zip(self.totals) {
                let after = totals();
                self.allocations
                    .note(after.allocations.wrapping_sub(before.allocations), sample);
                self.bytes
                    .note(after.bytes.wrapping_sub(before.bytes), sample);
                if let Some(peak) = after.peak {
                    self.held.get_or_insert_default().note(peak, sample);
                }
            }
        });
    }
}

/// Makes the calls, and reports the most that any of them used.
#[inline(never)]
pub(super) fn report(
    job: &mut Job<'_, '_, '_>,
    platform: Platform,
    wanted: Wanted,
    mut repeats: Repeats<'_>,
    report: &mut dyn Report,
) {
    let (source, inputs) = (job.source, job.source.inputs());
    let mut tally = ResourceTotals::new(platform, &wanted);
    tally.call(job.empty, 0, job.interrupts, None, true);
    let overhead = tally.stack.first;

    tally = ResourceTotals::new(platform, &wanted);
    tally.call(job.body, source.seed(0), job.interrupts, None, false);
    let (mut made, mut calls) = (0, wanted.calls);
    while made < calls {
        repeats.look(made, inputs);
        if repeats.period().is_some() {
            // One more round, so that a last call can search the whole stack.
            calls = calls.min(made + inputs);
        }
        tally.call(
            job.body,
            source.seed(made),
            job.interrupts,
            Some(made),
            made + 1 == calls,
        );
        made += 1;
    }

    let mut send = |resource, used, overhead| {
        send_use(report, source, resource, used, overhead, wanted.is_fresh)
    };
    if wanted.stack {
        let used = tally
            .paint
            .map(|_| tally.stack)
            .ok_or(Reason::NO_STACK_LIMIT);
        send(Resource::StackBytes, used, overhead);
    }
    if wanted.heap {
        let known = |used| tally.totals.map(|_| used).ok_or(Reason::NO_HEAP_COUNT);
        send(Resource::HeapAllocations, known(tally.allocations), 0);
        send(Resource::HeapBytes, known(tally.bytes), 0);
        if tally.held.is_some() || tally.totals.is_none() {
            send(
                Resource::HeapPeakBytes,
                known(tally.held.unwrap_or_default()),
                0,
            );
        }
    }
    if let Some(period) = repeats.period().filter(|_| made < wanted.calls) {
        report.send(&Record::Stopped(EarlyStop::Repeats { period }));
    }
}

#[inline(never)]
fn send_use(
    report: &mut dyn Report,
    source: InputSource<'_>,
    resource: Resource,
    used: Result<Use, Reason>,
    overhead: u64,
    is_fresh: bool,
) {
    let used = used.map(|mut used| {
        if !is_fresh {
            used.later.note(used.first, 0);
        }
        used
    });
    let amount = used.map(|used| used.later.amount.saturating_sub(overhead));
    report.send(&Record::Used {
        resource,
        amount: amount.map_err(Reason::code),
    });
    if let Ok(Use { first, later }) = used {
        if is_fresh {
            report.send(&Record::First {
                reading: first.saturating_sub(overhead),
                overhead: 0,
            });
        }
        send_input(report, source, later.sample);
    }
}
