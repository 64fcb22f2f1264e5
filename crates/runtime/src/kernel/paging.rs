//! Builds an identity map in any format of page table.
//!
//! Only the image's RAM and the board's devices are mapped, so null and the stack's guard fault. The lowest
//! page of the guard has an entry of its own, and is the spare page that a benchmark may map.

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) const PAGE_BYTES: usize = 4096;

const POOL_BYTES: usize = 64 * 1024;

#[repr(align(16384))]
pub(crate) struct Pool([u8; POOL_BYTES]);

impl Pool {
    pub(crate) const EMPTY: Self = Self([0; POOL_BYTES]);
}

// The tables are left out of a benchmark's state, because an MMU may mark the entries that it uses.
#[unsafe(link_section = ".bss.barebench")]
static mut POOL: Pool = Pool::EMPTY;

/// The address of the spare page's entry in the tables that were built last, or 0.
#[unsafe(link_section = ".bss.barebench")]
static SPARE_ENTRY: AtomicUsize = AtomicUsize::new(0);

/// What lies at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Memory {
    /// Cached, and executable.
    Ram,
    /// Uncached.
    Device,
}

/// One level of tables.
pub(crate) struct Level {
    /// An entry covers `1 << shift` bytes.
    pub(crate) shift: u32,
    /// The entries in a table. A table is aligned to its size.
    pub(crate) entries: usize,
    /// An entry can map memory itself.
    pub(crate) has_leaves: bool,
}

/// An architecture's page tables.
pub(crate) trait Format {
    type Entry;
    /// Code and data must not share an entry.
    const KEEPS_CODE_APART: bool = false;
    /// From the root down to pages.
    const LEVELS: &[Level];

    /// An entry of `level` that maps nothing.
    fn absent(level: usize) -> Self::Entry;
    /// An entry of `level` that points at the next table.
    fn table(level: usize, address: u64) -> Self::Entry;
    /// An entry of `level` that maps memory.
    fn leaf(level: usize, address: u64, memory: Memory) -> Self::Entry;
}

/// Builds the tables and gives the root's address. A page that holds any of a range is mapped.
///
/// # Safety
/// Call it once.
pub(crate) unsafe fn build<F: Format>(devices: impl Iterator<Item = [u64; 2]> + Clone) -> usize {
    // SAFETY: the caller calls this only once, so no other tables are in the pool.
    unsafe { build_in::<F>(&raw mut POOL, devices) }
}

/// Like [`build`], with the tables in a pool of the caller's.
///
/// # Safety
/// No other tables may be in that pool.
pub(crate) unsafe fn build_in<F: Format>(
    pool: *mut Pool,
    devices: impl Iterator<Item = [u64; 2]> + Clone,
) -> usize {
    let (ram, guard) = (super::ram(), super::stack_guard());
    let data = if F::KEEPS_CODE_APART {
        super::first_data_page()
    } else {
        ram.start
    };
    let spare = spare_page().map_or(0..0, |page| page..page + PAGE_BYTES);
    let mut builder = Builder {
        ram: [
            spare,
            ram.start..data,
            data..guard.start,
            guard.end..ram.end,
        ]
        .map(|range| [range.start as u64, range.end as u64]),
        devices,
        pool,
        used: 0,
    };
    builder.table::<F>(0, 0)
}

/// The address of the spare page, if the guard is large enough to give one up.
pub(crate) fn spare_page() -> Option<usize> {
    let guard = super::stack_guard();
    (guard.len() > PAGE_BYTES).then_some(guard.start)
}

/// Has the spare page show the page of RAM at an address, or nothing. The TLB must be flushed next.
#[inline]
pub(crate) fn set_spare<F: Format>(frame: Option<usize>) {
    let level = F::LEVELS.len() - 1;
    let entry = frame.map_or_else(
        || F::absent(level),
        |frame| F::leaf(level, frame as u64, Memory::Ram),
    );
    let place = core::ptr::with_exposed_provenance_mut::<F::Entry>(SPARE_ENTRY.load(Relaxed));
    if !place.is_null() {
        // SAFETY: the builder has noted this entry, which maps nothing else.
        unsafe { place.write_volatile(entry) };
    }
}

struct Builder<D> {
    /// The start and the end of each range. The first is the spare page.
    ram: [[u64; 2]; 4],
    pool: *mut Pool,
    devices: D,
    used: usize,
}

impl<D: Iterator<Item = [u64; 2]> + Clone> Builder<D> {
    fn table<F: Format>(&mut self, level: usize, base: u64) -> usize {
        let shape = &F::LEVELS[level];
        let table = self.allocate::<F::Entry>(shape.entries);
        for index in 0..shape.entries {
            let start = base + ((index as u64) << shape.shift);
            let entry = match self.first_in(start, start + (1 << shape.shift)) {
                None => F::absent(level),
                _ if [start, start + (1 << shape.shift)] == self.ram[0] => {
                    SPARE_ENTRY.store(table.wrapping_add(index).expose_provenance(), Relaxed);
                    F::absent(level)
                }
                Some((memory, whole))
                    if (whole && shape.has_leaves) || level + 1 == F::LEVELS.len() =>
                {
                    F::leaf(level, start, memory)
                }
                Some(_) => F::table(level, self.table::<F>(level + 1, start) as u64),
            };
            // SAFETY: the table has this many entries, and is ours alone.
            unsafe { table.add(index).write_volatile(entry) };
        }
        table.expose_provenance()
    }

    /// The first memory that lies between the addresses, and whether it fills the space.
    fn first_in(&self, start: u64, end: u64) -> Option<(Memory, bool)> {
        let find = |memory, [low, high]: [u64; 2]| {
            (low < high && low < end && start < high)
                .then_some((memory, low <= start && end <= high))
        };
        let in_ram = self.ram.iter().find_map(|&range| find(Memory::Ram, range));
        in_ram.or_else(|| {
            self.devices
                .clone()
                .find_map(|range| find(Memory::Device, range))
        })
    }

    fn allocate<T>(&mut self, entries: usize) -> *mut T {
        let bytes = entries * size_of::<T>();
        let offset = self.used.next_multiple_of(bytes);
        self.used = offset + bytes;
        assert!(self.used <= POOL_BYTES, "the page tables are full");
        // SAFETY: the offset is inside the pool, and no reference is made.
        unsafe { self.pool.byte_add(offset).cast() }
    }
}
