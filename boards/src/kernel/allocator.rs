//! The kernels' heap. TLSF takes bounded time, so counts depend little on what ran before.

use core::alloc::{GlobalAlloc, Layout};
use core::ops::Range;
use core::ptr::{self, NonNull};
use spin::mutex::SpinMutex;

static POOL: SpinMutex<rlsf::Tlsf<'static, u32, u16, 26, 16>> = SpinMutex::new(rlsf::Tlsf::new());

/// Gives the heap its memory.
///
/// # Safety
/// Nothing else may ever use `memory`.
pub(super) unsafe fn give(memory: Range<usize>) {
    if let Some(start) = NonNull::new(ptr::with_exposed_provenance_mut(memory.start)) {
        let block = NonNull::slice_from_raw_parts(start, memory.len());
        // SAFETY: the caller gives the block away.
        unsafe { POOL.lock().insert_free_block_ptr(block) };
    }
}

pub(crate) struct Allocator;

// SAFETY: TLSF hands out disjoint blocks of the layout asked for.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = POOL.lock().allocate(layout);
        block.map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the block came from this pool with this alignment, and the caller checked `size`.
        let block = unsafe {
            let layout = Layout::from_size_align_unchecked(size, layout.align());
            POOL.lock()
                .reallocate(NonNull::new_unchecked(block), layout)
        };
        block.map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from this pool with this alignment.
        unsafe {
            let block = NonNull::new_unchecked(block);
            POOL.lock().deallocate(block, layout.align());
        }
    }
}
