//! The small TLB that a core asks first. It is fully associative, and replaces its entries in turn.

/// No address is in a page with this number.
const NO_PAGE: u64 = u64::MAX;
const SHORTCUTS: usize = 64;

#[derive(Hash)]
pub(crate) struct MicroTlb {
    page_shift: u32,
    /// The numbers of the pages in the TLB, the oldest first.
    pages: Vec<u64>,
    /// Copies of some of `pages`, each at the place that its low bits give, so that a hit needs no search.
    shortcuts: [u64; SHORTCUTS],
}

impl MicroTlb {
    /// An empty TLB. `page_bytes` is a power of two.
    pub(crate) fn new(entries: usize, page_bytes: u64) -> Self {
        Self {
            page_shift: page_bytes.trailing_zeros(),
            pages: vec![NO_PAGE; entries],
            shortcuts: [NO_PAGE; SHORTCUTS],
        }
    }

    pub(crate) fn empty(&mut self) {
        self.pages.fill(NO_PAGE);
        self.shortcuts.fill(NO_PAGE);
    }

    /// Whether the TLB is sure to have the page of an address. False proves nothing.
    #[inline(always)]
    pub(crate) fn surely_has(&self, address: u64) -> bool {
        let page = address >> self.page_shift;
        self.shortcuts[page as usize % SHORTCUTS] == page
    }

    /// Uses the page of an address, and says whether it had to be filled in.
    pub(crate) fn misses(&mut self, address: u64) -> bool {
        let page = address >> self.page_shift;
        let is_new = !self.pages.contains(&page);
        if is_new {
            let oldest = self.pages.remove(0);
            self.pages.push(page);
            let shortcut = &mut self.shortcuts[oldest as usize % SHORTCUTS];
            if *shortcut == oldest {
                *shortcut = NO_PAGE;
            }
        }
        self.shortcuts[page as usize % SHORTCUTS] = page;
        is_new
    }
}
