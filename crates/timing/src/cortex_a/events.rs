//! What a model counts beside cycles, as a core's PMU would.

use std::ops::{Add, Index, IndexMut, Sub};

/// One thing that a model counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// An instruction has read memory.
    Load,
    /// An instruction has written memory.
    Store,
    /// A load or a store was of a device.
    DeviceAccess,
    /// The first-level cache for code has fetched a line.
    CodeRefill,
    /// The first-level cache for data has fetched a line for a load.
    LoadRefill,
    /// The first-level cache for data has fetched a line for a store.
    StoreRefill,
    /// The first-level cache for data has written a line back.
    WriteBack,
    /// The second level has fetched a line from DRAM, for a load or for code.
    SecondLevelReadRefill,
    /// The second level has fetched a line for a store.
    SecondLevelStoreRefill,
    /// The second level has written a line back.
    SecondLevelWriteBack,
    /// The first TLB for code lacked a page.
    CodeTlbRefill,
    /// The first TLB for data lacked a page.
    DataTlbRefill,
    /// The main TLB lacked the page of some code.
    CodeWalk,
    /// The main TLB lacked the page of some data.
    DataWalk,
    /// A branch has run, and was not taken.
    BranchNotTaken,
    /// A branch was taken.
    BranchTaken,
    /// A branch went elsewhere than was expected.
    Misprediction,
    /// A cycle in which nothing started, for want of an instruction.
    FrontEndStall,
    /// A cycle in which nothing started, though there was an instruction.
    BackEndStall,
    /// A cycle of `FrontEndStall` that went on a miss or a misprediction.
    FrontEndLoss,
    /// A cycle of `BackEndStall` that went on a miss.
    BackEndLoss,
}

const EVENT_COUNT: usize = Event::BackEndLoss as usize + 1;

/// How often each [`Event`] has happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Events([u64; EVENT_COUNT]);

impl Events {
    /// The cycles that went on misses and mispredictions.
    pub fn lost_cycles(&self) -> u64 {
        self[Event::FrontEndLoss] + self[Event::BackEndLoss]
    }
}

impl Index<Event> for Events {
    type Output = u64;

    #[inline(always)]
    fn index(&self, event: Event) -> &u64 {
        &self.0[event as usize]
    }
}

impl IndexMut<Event> for Events {
    #[inline(always)]
    fn index_mut(&mut self, event: Event) -> &mut u64 {
        &mut self.0[event as usize]
    }
}

impl Add for Events {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self(std::array::from_fn(|event| self.0[event] + more.0[event]))
    }
}

impl Sub for Events {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self(std::array::from_fn(|event| {
            self.0[event] - earlier.0[event]
        }))
    }
}
