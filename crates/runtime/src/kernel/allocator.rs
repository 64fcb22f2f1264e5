//! The kernels' heap. TLSF takes bounded time, so counts depend little on what ran before.

use crate::heap::INTERRUPTED;
use crate::lock::Shared;
use core::alloc::{GlobalAlloc, Layout};
use core::ops::Range;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A microcontroller has fewer sizes of free block, which take 400 bytes to keep track of in place of 1,700.
#[cfg(microcontroller)]
type Tlsf = rlsf::Tlsf<'static, u32, u8, 24, 4>;
#[cfg(not(microcontroller))]
type Tlsf = rlsf::Tlsf<'static, u32, u16, 26, 16>;

/// A heap of this size takes little time to read whole.
const SMALL_HEAP_BYTES: usize = 64 << 10;

static POOL: Shared<Tlsf> = Shared::new(Tlsf::new());
/// The end of the pool's memory, whose last granule is a block that marks it.
static END: AtomicUsize = AtomicUsize::new(0);

#[inline]
fn with_pool<R>(action: impl FnOnce(&mut Tlsf) -> R) -> R {
    POOL.with(action).expect(INTERRUPTED)
}

/// Gives the heap its memory.
///
/// # Safety
/// Nothing else may ever use `memory`.
pub(super) unsafe fn give(memory: Range<usize>) {
    if let Some(start) = NonNull::new(ptr::with_exposed_provenance_mut(memory.start)) {
        let block = NonNull::slice_from_raw_parts(start, memory.len());
        // SAFETY: the caller gives the block away.
        let length = with_pool(|pool| unsafe { pool.insert_free_block_ptr(block) });
        END.store(memory.start + length.map_or(0, usize::from), Relaxed);
    }
}

/// The start and the end of the heap, between which nothing is allocated and the pool keeps nothing.
/// `None` if a large heap is half full.
///
/// This asks the pool for its last free block, because noting each allocation would add to an allocation's
/// cost.
pub(super) fn in_use() -> Option<[Range<usize>; 2]> {
    let (start, end) = (super::heap().start, END.load(Relaxed));
    let last = end.saturating_sub(rlsf::GRANULARITY).max(start);
    let last_free_block = |pool: &mut Tlsf| {
        let block = pool.allocate(Layout::from_size_align((last - start) / 2, 1).ok()?)?;
        let to_the_end = Layout::from_size_align(last - block.addr().get(), 1).ok()?;
        // SAFETY: the block is from this pool, and is given back once. It cannot move, as no other
        // is as large.
        unsafe {
            let grown = pool.reallocate(block, to_the_end);
            pool.deallocate(grown.unwrap_or(block), 1);
            grown.map(|block| block.addr().get() + rlsf::GRANULARITY / 2)
        }
    };
    let used = with_pool(last_free_block).or((end - start <= SMALL_HEAP_BYTES).then_some(last))?;
    Some([start..used.min(last), last..end])
}

pub(crate) struct Allocator;

// SAFETY: TLSF hands out disjoint blocks of the layout asked for.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = with_pool(|pool| pool.allocate(layout));
        block.map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the block came from this pool with this alignment, and the caller checked `size`.
        let block = unsafe {
            let layout = Layout::from_size_align_unchecked(size, layout.align());
            with_pool(|pool| pool.reallocate(NonNull::new_unchecked(block), layout))
        };
        block.map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from this pool with this alignment.
        unsafe {
            let block = NonNull::new_unchecked(block);
            with_pool(|pool| pool.deallocate(block, layout.align()));
        }
    }
}
