//! The memory that a benchmark can change: a hash of it, and a copy from which it can be put back.

use super::layout;
use core::ops::Range;
use core::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

const WORD: usize = size_of::<usize>();

/// The addresses of the statics and of all that the allocator uses, in whole words.
#[derive(Clone, PartialEq, Eq)]
struct Extent {
    statics: [Range<usize>; 2],
    /// The start and the end of the heap. Nothing uses what lies between them.
    heap: [Range<usize>; 2],
}

impl Extent {
    /// `None` if too much of the heap is in use.
    fn now() -> Option<Self> {
        let heap = core::cfg_select! {
            feature = "heap" => { super::allocator::in_use()? }
            _ => {{
                let Range { start, end } = layout::heap();
                [start..start, end..end]
            }}
        };
        Some(Self {
            statics: layout::statics(),
            heap,
        })
    }

    fn ranges(&self) -> impl Iterator<Item = &Range<usize>> {
        self.statics.iter().chain(&self.heap)
    }

    fn hash(&self) -> usize {
        self.ranges().fold(0, hash)
    }

    /// Where a copy of these ranges can lie: at the end of the unused heap, which an allocator comes to last.
    fn room(&self) -> Option<usize> {
        let bytes = self.ranges().map(ExactSizeIterator::len).sum();
        self.heap[1]
            .start
            .checked_sub(bytes)
            .filter(|&start| start >= self.heap[0].end)
    }
}

fn hash(mut hash: usize, range: &Range<usize>) -> usize {
    let mut address = range.start;
    while address < range.end {
        // SAFETY: the range is aligned RAM of this image. A volatile load may read any of it.
        let word = unsafe { with_exposed_provenance::<usize>(address).read_volatile() };
        // Each step is one to one, so a change of one word always shows.
        hash = (hash.rotate_left(5) ^ word).wrapping_mul(0x2722_0a95);
        address += WORD;
    }
    hash
}

/// Copies `bytes` bytes, a word at a time.
///
/// # Safety
/// `from` and `to` must be aligned RAM, and no reference may rely on what `to` holds.
unsafe fn copy(from: usize, to: usize, bytes: usize) {
    for offset in (0..bytes).step_by(WORD) {
        // SAFETY: the caller's promise.
        unsafe {
            let word = with_exposed_provenance::<usize>(from + offset).read_volatile();
            with_exposed_provenance_mut::<usize>(to + offset).write_volatile(word);
        }
    }
}

/// A hash of the statics, the heap and these addresses of the stack.
pub(crate) fn fingerprint(frames: Range<usize>) -> Option<usize> {
    Some(hash(Extent::now()?.hash(), &frames))
}

/// The memory as a benchmark finds it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct State {
    extent: Extent,
    hash: usize,
}

impl State {
    /// The state of memory now. `None` if too much of the heap is in use to tell.
    pub(crate) fn now() -> Option<Self> {
        let extent = Extent::now()?;
        Some(Self {
            hash: extent.hash(),
            extent,
        })
    }

    /// Keeps a copy in the unused heap, if there is room.
    pub(crate) fn save(&self) {
        let Some(mut place) = self.extent.room() else {
            return;
        };
        for range in self.extent.ranges() {
            // SAFETY: nothing uses that part of the heap.
            unsafe { copy(range.start, place, range.len()) };
            place += range.len();
        }
    }

    /// Puts back what was saved. False if nothing was, or if an allocation has overwritten it.
    ///
    /// # Safety
    /// All code that has run since the state was saved must have ended, as if it never had run.
    pub(crate) unsafe fn restore(&self) -> bool {
        let Some(mut place) = self.extent.room() else {
            return false;
        };
        if hash(0, &(place..self.extent.heap[1].start)) != self.hash {
            return false;
        }
        for range in self.extent.ranges() {
            // SAFETY: the caller's promise. What was live before finds the values that it left.
            unsafe { copy(place, range.start, range.len()) };
            place += range.len();
        }
        true
    }
}
