//! Faults, and a page to take them on.

use super::or_skip;
use barebench::Bencher;
use barebench_runtime::traps::{self, cpu};

/// Has each fault of an access to memory call `handler` with the address. If that gives true, the instruction
/// is tried again. Otherwise the benchmark fails.
pub fn on_fault<'b, 'h>(b: &'b mut Bencher<'h>, handler: fn(usize) -> bool) -> &'b mut Bencher<'h> {
    if or_skip(b, cpu::install()).is_some() {
        traps::on_fault(handler);
    }
    b
}

/// The board's spare page of 4 KiB, which is not mapped at first. Only privileged code can map it.
#[derive(Clone, Copy, Debug)]
pub struct Page(usize);

impl Page {
    /// Gives the spare page. On a board that has none, it skips the benchmark and gives `None`.
    pub fn new(b: &mut Bencher<'_>) -> Option<Self> {
        or_skip(b, cpu::install().and_then(|()| cpu::spare_page())).map(Self)
    }

    /// Gives the spare page, if `address` lies in it.
    #[inline]
    pub fn at(address: usize) -> Option<Self> {
        cpu::spare_page()
            .ok()
            .filter(|&page| address & !0xfff == page)
            .map(Self)
    }

    /// Writes the page's table entry, and flushes its translation.
    #[inline]
    pub fn map(self) {
        cpu::set_spare(self.0, Some(self.0));
    }

    /// Clears the page's table entry, and flushes its translation.
    #[inline]
    pub fn unmap(self) {
        cpu::set_spare(self.0, None);
    }

    /// Writes the page's first byte, which faults unless the page is mapped.
    #[inline]
    pub fn touch(self) {
        // SAFETY: nothing else uses the page, and a fault either maps it or ends the benchmark.
        unsafe { self.as_ptr().write_volatile(0) };
    }

    /// The page's address.
    #[inline]
    pub fn as_ptr(self) -> *mut u8 {
        core::ptr::with_exposed_provenance_mut(self.0)
    }

    /// Flushes all of this core's translations, and not only this page's.
    #[inline]
    pub fn flush_tlb(self) {
        cpu::flush_tlb();
    }
}
