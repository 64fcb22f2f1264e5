//! The sample-data blocks and their tables, laid out in the caller's pages.
//!
//! Every 512th page is a table, and the pages up to the next one are its blocks. The ring is
//! walked by page number, so the pages need not lie together in real memory.

use super::Machine;
use super::blocks::{Position, number};
use crate::pmu::{Sample, SamplingError};
use core::marker::PhantomData;
use core::ptr::NonNull;
use core::sync::atomic::{Ordering, fence};

const PAGE_BYTES: usize = 4096;
/// A table's entries. The last that it uses is the link to the next table.
const TABLE_ENTRIES: usize = PAGE_BYTES / 8;
const LINK: u64 = 1;
/// The bytes of a block before its trailer.
pub(super) const DATA_BYTES: usize = PAGE_BYTES - 64;
pub(super) const BASIC_ENTRY_BYTES: usize = 32;

/// A page of memory for a [`BlockSampler`](super::BlockSampler).
#[derive(Clone)]
#[repr(C, align(4096))]
pub struct Page([u8; PAGE_BYTES]);

impl Page {
    /// A page to fill an array with.
    pub const ZEROED: Self = Self([0; PAGE_BYTES]);
}

pub(super) struct Ring<'m, M> {
    machine: M,
    /// The caller's pages. Not a reference, because the machine writes to them too.
    pages: NonNull<[Page]>,
    /// The pages in use: a last table with no block is left out.
    used: usize,
    /// The page of the oldest block.
    oldest: usize,
    entry_bytes: usize,
    borrow: PhantomData<&'m mut [Page]>,
}

impl<'m, M: Machine> Ring<'m, M> {
    pub(super) fn new(
        machine: M,
        pages: &'m mut [Page],
        entry_bytes: usize,
    ) -> Result<Self, SamplingError> {
        let used = pages.len() - usize::from(pages.len() % TABLE_ENTRIES == 1);
        if used == 0 {
            return Err(SamplingError::Memory {
                given: size_of_val(pages),
                needed: 2 * PAGE_BYTES,
            });
        }
        for page in pages.iter_mut() {
            page.0.fill(0);
        }
        let ring = Self {
            machine,
            pages: pages.into(),
            used,
            oldest: 1,
            entry_bytes,
            borrow: PhantomData,
        };
        // Each page is named by the entry that stands for the page before it.
        for before in 0..used {
            let (page, place) = ((before + 1) % used, before % TABLE_ENTRIES);
            let link = if page % TABLE_ENTRIES == 0 { LINK } else { 0 };
            let entry = machine.real_address(ring.page(page)) | link;
            let table = ring.page(before - place).cast::<u64>();
            // SAFETY: the entry lies in the table's page, which the machine does not know yet.
            unsafe { table.add(place).write(entry.to_be()) };
        }
        Ok(ring)
    }

    fn page(&self, page: usize) -> *mut u8 {
        self.pages.as_ptr().cast::<Page>().wrapping_add(page).cast()
    }

    /// Where the machine starts in an empty ring.
    pub(super) fn beginning(&self) -> Position {
        Position {
            table_entry: self.machine.real_address(self.page(0)),
            data_entry: self.machine.real_address(self.page(1)),
        }
    }

    /// Empties the full blocks, at most once round, and gives the samples lost.
    pub(super) fn drain_full(&mut self, each: &mut impl FnMut(Sample<'_>)) -> u64 {
        const FULL: u8 = 0x80;
        let (first, mut lost) = (self.oldest, 0u64);
        // SAFETY: the trailer lies in the block.
        while unsafe { self.trailer().read_volatile() }[0] & FULL != 0 {
            // SAFETY: the machine stores no sample in a full block.
            lost = lost.saturating_add(unsafe { self.empty_oldest(each) });
            self.oldest = (self.oldest + 1) % self.used;
            self.oldest += usize::from(self.oldest.is_multiple_of(TABLE_ENTRIES));
            if self.oldest == first {
                break;
            }
        }
        lost
    }

    /// Empties every block, so that sampling goes on from the [`beginning`](Self::beginning).
    ///
    /// # Safety
    /// Sampling must be off.
    pub(super) unsafe fn drain_all(&mut self, each: &mut impl FnMut(Sample<'_>)) -> u64 {
        let lost = self.drain_full(each);
        // SAFETY: sampling is off.
        let lost = lost.saturating_add(unsafe { self.empty_oldest(each) });
        self.oldest = 1;
        lost
    }

    /// The flags, the entry sizes and the count of lost samples.
    fn trailer(&self) -> *mut [u8; 16] {
        self.page(self.oldest).wrapping_add(DATA_BYTES).cast()
    }

    /// # Safety
    /// The machine must not store a sample in the block meanwhile.
    unsafe fn empty_oldest(&mut self, each: &mut impl FnMut(Sample<'_>)) -> u64 {
        fence(Ordering::Acquire);
        // SAFETY: the block is one of the pages, and the machine keeps off its data.
        let data = unsafe { &mut *self.page(self.oldest).cast::<[u8; DATA_BYTES]>() };
        let entries = data.chunks_exact(self.entry_bytes);
        for sample in entries.map_while(read_entry).flatten() {
            each(sample);
        }
        data.fill(0);

        // The machine goes on counting lost samples here, up to the moment that the block is free.
        let mut expected = [0; 16];
        loop {
            // SAFETY: the trailer lies in the block, at a multiple of 16.
            let found = unsafe { self.machine.cdsg(self.trailer(), expected, [0; 16]) };
            if found == expected {
                return number(&found[8..]);
            }
            expected = found;
        }
    }

    /// # Safety
    /// Sampling must be off, and the ring must not be used again.
    pub(super) unsafe fn take_pages(&mut self) -> &'m mut [Page] {
        // SAFETY: nothing else reaches the pages any more.
        unsafe { self.pages.as_mut() }
    }
}

/// Decodes one entry. `None` at the end of a block's samples, and `Some(None)` for an entry that says nothing
/// of any code.
fn read_entry(entry: &[u8]) -> Option<Option<Sample<'_>>> {
    const BASIC_FORMAT: u64 = 1;
    const WAITING: u8 = 0x10;
    const INVALID: u8 = 0x01;
    const LIMITED: u8 = 0x10;

    let (basic, diagnostic) = entry.split_first_chunk::<BASIC_ENTRY_BYTES>()?;
    if number(&basic[..2]) != BASIC_FORMAT || basic[4] & LIMITED != 0 {
        return None;
    }
    let diagnosed = diagnostic.get(3).is_some_and(|flags| flags & INVALID == 0);
    Some((basic[3] & (WAITING | INVALID) == 0).then(|| Sample {
        address: number(&basic[8..16]),
        tag: number(&basic[24..]),
        raw: if diagnosed { entry } else { basic },
    }))
}
