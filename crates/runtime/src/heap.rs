//! The global allocator: the system's own, and a tally of what is asked of it.

use crate::lock::Shared;
use crate::system::Allocator;
use barebench::HeapUse;
use core::alloc::{GlobalAlloc, Layout};

#[cfg_attr(target_os = "none", unsafe(link_section = ".bss.barebench"))]
static TALLY: Shared<Tally> = Shared::new(Tally {
    totals: HeapUse::new(0, 0),
    is_watched: false,
    held: 0,
    peak: 0,
    listed: [0; LISTED_BLOCKS],
    unlisted: 0,
});

/// How many of the blocks that a call holds are known by their addresses.
const LISTED_BLOCKS: usize = 16;

struct Tally {
    totals: HeapUse,
    /// True between the harness's look at the totals before a call and its look after it. Nothing is noted at
    /// other times, because that would add to a body's counts.
    is_watched: bool,
    /// The bytes in use that were allocated since the last look, and the most that there have been.
    held: usize,
    peak: usize,
    /// The addresses of the blocks counted in `held`, or 0. They tell a call's own block from one of its
    /// input.
    listed: [usize; LISTED_BLOCKS],
    /// The bytes of the held blocks for which `listed` had no room.
    unlisted: usize,
}

impl Tally {
    #[inline(always)]
    fn add(&mut self, block: *mut u8, bytes: usize) {
        self.totals.allocations = self.totals.allocations.wrapping_add(1);
        self.totals.bytes = self.totals.bytes.wrapping_add(bytes as u64);
        self.held = self.held.saturating_add(bytes);
        self.peak = self.peak.max(self.held);
        match self.listed.iter_mut().find(|address| **address == 0) {
            Some(free) => *free = block.addr(),
            None => self.unlisted = self.unlisted.saturating_add(bytes),
        }
    }

    #[inline(always)]
    fn remove(&mut self, block: *mut u8, mut bytes: usize) {
        match self
            .listed
            .iter_mut()
            .find(|address| **address == block.addr())
        {
            Some(own) => *own = 0,
            None => {
                bytes = bytes.min(self.unlisted);
                self.unlisted -= bytes;
            }
        }
        self.held = self.held.saturating_sub(bytes);
    }
}

pub(crate) const INTERRUPTED: &str =
    "an interrupt handler used the heap while other code was using it";

/// Counts each allocation, and each reallocation as one of its new size.
///
/// Its methods are never inlined, so that `code-bytes` can leave them out.
#[derive(Debug)]
pub struct Counting;

pub(crate) fn totals() -> HeapUse {
    let look = |tally: &mut Tally| {
        let mut totals = tally.totals;
        totals.peak = Some(tally.peak as u64);
        tally.held = 0;
        tally.peak = 0;
        tally.unlisted = 0;
        tally.is_watched = !tally.is_watched;
        tally.listed = [0; LISTED_BLOCKS];
        totals
    };
    TALLY.with(look).unwrap_or_default()
}

#[inline(always)]
fn note(change: impl FnOnce(&mut Tally)) {
    let noted = TALLY.with(|tally| {
        if tally.is_watched {
            change(tally);
        }
    });
    noted.expect(INTERRUPTED);
}

// SAFETY: every call goes to `Allocator` unchanged.
unsafe impl GlobalAlloc for Counting {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        let block = unsafe { Allocator.alloc(layout) };
        note(|tally| tally.add(block, layout.size()));
        block
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        let block = unsafe { Allocator.alloc_zeroed(layout) };
        note(|tally| tally.add(block, layout.size()));
        block
    }

    /// The old and the new block both count towards the peak, as they do wherever an allocator cannot grow
    /// one in place.
    #[inline(never)]
    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        let block = unsafe { Allocator.realloc(old, layout, size) };
        note(|tally| {
            tally.peak = tally.peak.max(tally.held.saturating_add(size));
            tally.remove(old, layout.size());
            tally.add(block, size);
        });
        block
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        note(|tally| tally.remove(block, layout.size()));
        // SAFETY: the caller keeps the same contract.
        unsafe { Allocator.dealloc(block, layout) }
    }
}
