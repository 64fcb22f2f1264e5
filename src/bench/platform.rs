//! What only the firmware knows: its stack and its heap.

use super::arch::{expose, stack_pointer};
use super::body::Body;
use super::job::{Interrupts, Peak, Source};
use crate::pmu::{Call, Reason};
use core::mem::MaybeUninit;
use core::ptr;

/// An allocator's totals since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeapUse {
    /// Calls that asked for memory.
    pub allocations: u64,
    /// The bytes that they asked for.
    pub bytes: u64,
    /// The most that was held at once since the totals were last asked for, beyond what was then.
    #[doc(hidden)]
    pub peak: Option<u64>,
}

impl HeapUse {
    /// These totals.
    pub const fn new(allocations: u64, bytes: u64) -> Self {
        Self {
            allocations,
            bytes,
            peak: None,
        }
    }
}

/// What lets a [`Harness`](super::Harness) measure stack and heap. Each part is optional.
#[derive(Clone, Copy, Debug, Default)]
pub struct Platform {
    pub(super) stack_limit: Option<usize>,
    pub(super) heap_use: Option<fn() -> HeapUse>,
}

/// Room under the measuring function for the calls that paint and scan the stack.
const UNPAINTED_BYTES: usize = 768;
/// How far below the deepest mark so far each call is searched. A leap past that shows at the end.
const MARGIN_BYTES: usize = 1024;
const WORD: usize = size_of::<usize>();

impl Platform {
    /// A platform with no part.
    pub const fn new() -> Self {
        Self {
            stack_limit: None,
            heap_use: None,
        }
    }

    /// Gives the lowest address of the stack, for `stack-bytes`.
    ///
    /// # Safety
    /// The harness must run on that stack: it overwrites all from `limit` up to its own frame.
    pub const unsafe fn stack_limit(mut self, limit: usize) -> Self {
        self.stack_limit = Some(limit);
        self
    }

    /// Gives the allocator's totals, for `heap-allocations` and `heap-bytes`.
    pub const fn heap_use(mut self, totals: fn() -> HeapUse) -> Self {
        self.heap_use = Some(totals);
        self
    }

    /// The most allocations, bytes and bytes held at once, of any of so many calls.
    pub(super) fn heap(
        &self,
        body: &mut Body<'_>,
        source: Source<'_>,
        calls: u32,
    ) -> Result<(Peak, Peak, Option<Peak>), Reason> {
        let totals = self.heap_use.ok_or(Reason::NO_HEAP_COUNT)?;
        let [mut allocations, mut bytes] = [Peak::default(); 2];
        let mut held = None::<Peak>;
        for sample in 0..calls {
            body.once(source.seed(sample), |call| {
                let before = totals();
                call.run();
                let after = totals();
                allocations.note(after.allocations.wrapping_sub(before.allocations), sample);
                bytes.note(after.bytes.wrapping_sub(before.bytes), sample);
                after
                    .peak
                    .inspect(|&peak| held.get_or_insert_default().note(peak, sample));
            });
        }
        Ok((allocations, bytes, held))
    }

    /// The deepest that any of so many calls writes to the stack, in whole words.
    pub(super) fn stack(
        &self,
        body: &mut Body<'_>,
        source: Source<'_>,
        calls: u32,
        interrupts: Interrupts,
    ) -> Result<Peak, Reason> {
        let limit = self.stack_limit.filter(|_| stack_pointer().is_some());
        let bottom = limit.ok_or(Reason::NO_STACK_LIMIT)?.next_multiple_of(WORD);
        let mut peak = Peak::default();
        // A word that the body happens to set to one pattern cannot match the other too.
        for pattern in [usize::MAX / 3, usize::MAX / 3 * 2] {
            let mut paint = Paint {
                pattern,
                bottom,
                floor: None,
            };
            for sample in 0..calls {
                // By the second call an input has been made and a result dropped, and both have
                // left their marks.
                let (search_before, search_after) = (sample == 1, sample + 1 == calls);
                let depth = body.once(source.seed(sample), |call| {
                    interrupts.around(|| paint.depth(call, search_before, search_after))
                });
                peak.note(depth as u64, sample);
            }
        }
        Ok(peak)
    }
}

/// The unused stack, filled with a pattern. Only the part that calls have reached is filled again,
/// and mostly searched, as the whole may be a megabyte.
struct Paint {
    pattern: usize,
    bottom: usize,
    /// The deepest mark that anything has left. None before the first coat.
    floor: Option<usize>,
}

impl Paint {
    /// The flags ask for a search of the whole stack, before the call and after it.
    #[inline(never)]
    fn depth(&mut self, call: Call<'_>, search_before: bool, search_after: bool) -> usize {
        let top = stack_pointer().unwrap_or(0).saturating_sub(UNPAINTED_BYTES);
        let floor = match self.floor {
            Some(floor) => floor.min(self.deepest_mark(floor, top, search_before)),
            None => top,
        };
        let mut address = if self.floor.is_some() {
            floor
        } else {
            self.bottom
        };
        while address < top {
            // SAFETY: `stack_limit` was promised that this is unused stack.
            unsafe {
                ptr::with_exposed_provenance_mut::<usize>(address).write_volatile(self.pattern)
            };
            address += WORD;
        }
        let entry = call_from_below(call).unwrap_or(0);
        let mark = self.deepest_mark(floor, top, search_after || self.floor.is_none());
        self.floor = Some(floor.min(mark));
        entry.saturating_sub(mark)
    }

    /// Searches from a little below `floor`, and everywhere if asked to or if a mark is there.
    fn deepest_mark(&self, floor: usize, top: usize, everywhere: bool) -> usize {
        if !everywhere {
            let near = self.first_mark(floor.saturating_sub(MARGIN_BYTES).max(self.bottom), top);
            if near >= floor {
                return near;
            }
        }
        self.first_mark(self.bottom, top)
    }

    fn first_mark(&self, mut address: usize, top: usize) -> usize {
        let word = ptr::with_exposed_provenance::<usize>;
        // SAFETY: this is unused stack, and every word up to `top` has been written.
        while address < top && unsafe { word(address).read_volatile() } == self.pattern {
            address += WORD;
        }
        address
    }
}

/// Makes the call from inside the painted part, and gives the stack pointer that it had.
///
/// It calls nothing else, even when not optimised, because that would leave marks of its own.
#[inline(never)]
fn call_from_below(call: Call<'_>) -> Option<usize> {
    let padding = MaybeUninit::<[u8; UNPAINTED_BYTES]>::uninit();
    expose(&raw const padding);
    let pointer = stack_pointer();
    call.run();
    pointer
}
