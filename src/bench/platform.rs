//! What only the firmware knows: its stack and its heap.

use super::body::Body;
use super::traced::MEASURING_SEED;
use crate::pmu::{Call, Reason, cpu, expose};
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
}

impl HeapUse {
    /// These totals.
    pub const fn new(allocations: u64, bytes: u64) -> Self {
        Self { allocations, bytes }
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

    /// What one call allocates.
    pub(super) fn heap(&self, body: &mut Body<'_>) -> Result<HeapUse, Reason> {
        let totals = self.heap_use.ok_or(Reason::NO_HEAP_COUNT)?;
        Ok(body.once(MEASURING_SEED, |call| {
            let before = totals();
            call.run();
            let after = totals();
            HeapUse {
                allocations: after.allocations.wrapping_sub(before.allocations),
                bytes: after.bytes.wrapping_sub(before.bytes),
            }
        }))
    }

    /// The deepest that one call writes to the stack, in whole words.
    pub(super) fn stack(&self, body: &mut Body<'_>) -> Result<u64, Reason> {
        let limit = self.stack_limit.filter(|_| cpu::stack_pointer().is_some());
        let limit = limit.ok_or(Reason::NO_STACK_LIMIT)?;
        // A word that the body happens to set to one pattern cannot match the other too.
        let depths = [usize::MAX / 3, usize::MAX / 3 * 2].map(|pattern| {
            body.once(MEASURING_SEED, |call| {
                cpu::without_interrupts(|| depth(limit, pattern, call))
            })
        });
        Ok(depths[0].max(depths[1]) as u64)
    }
}

#[inline(never)]
fn depth(limit: usize, pattern: usize, call: Call<'_>) -> usize {
    const WORD: usize = size_of::<usize>();
    let word = ptr::with_exposed_provenance_mut::<usize>;
    let bottom = limit.next_multiple_of(WORD);
    let top = cpu::stack_pointer()
        .unwrap_or(0)
        .saturating_sub(UNPAINTED_BYTES);
    let mut address = bottom;
    while address < top {
        // SAFETY: `stack_limit` was promised that this is unused stack.
        unsafe { word(address).write_volatile(pattern) };
        address += WORD;
    }
    let entry = call_from_below(call).unwrap_or(0);
    address = bottom;
    // SAFETY: as above, and every word up to `top` was written.
    while address < top && unsafe { word(address).read_volatile() } == pattern {
        address += WORD;
    }
    entry.saturating_sub(address)
}

/// Makes the call from inside the painted part, and gives the stack pointer that it had.
///
/// It calls nothing else, even when not optimised, because that would leave marks of its own.
#[inline(never)]
fn call_from_below(call: Call<'_>) -> Option<usize> {
    let padding = MaybeUninit::<[u8; UNPAINTED_BYTES]>::uninit();
    expose(&raw const padding);
    let pointer = cpu::stack_pointer();
    call.run();
    pointer
}
