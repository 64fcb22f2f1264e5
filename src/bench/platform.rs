//! What only the firmware knows: its stack and its heap.

/// An allocator's totals since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeapUse {
    /// Calls that asked for memory.
    pub allocations: u64,
    /// The bytes that those calls asked for.
    pub bytes: u64,
    /// The most bytes held at once since the totals were last asked for, beyond those held at that time.
    #[doc(hidden)]
    pub peak: Option<u64>,
}

impl HeapUse {
    /// Totals of this many allocations and bytes.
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

impl Platform {
    /// A platform that tells of neither a stack nor a heap.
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
}
