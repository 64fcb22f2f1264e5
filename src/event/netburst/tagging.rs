//! Tagging: a unit early in the pipeline marks micro-operations, and they are counted as they retire.

use super::Kind;
use super::matrix::Pair;

/// A reason for issuing a micro-operation again, which `replay_event` can count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Replay {
    /// A load missed the level 1 cache.
    L1LoadMiss,
    /// A load missed the level 2 cache.
    L2LoadMiss,
    /// A load missed the data TLB.
    DtlbLoadMiss,
    /// A store missed the data TLB.
    DtlbStoreMiss,
    /// A load or a store missed the data TLB.
    DtlbMiss,
    /// A branch was wrongly predicted.
    BranchMiss,
    /// A load could not take its data from an earlier store.
    BlockedLoad,
    /// A load straddled two cache lines.
    SplitLoad,
    /// A store straddled two cache lines.
    SplitStore,
}

impl Replay {
    /// All nine reasons.
    pub const ALL: [Self; 9] = [
        Self::L1LoadMiss,
        Self::L2LoadMiss,
        Self::DtlbLoadMiss,
        Self::DtlbStoreMiss,
        Self::DtlbMiss,
        Self::BranchMiss,
        Self::BlockedLoad,
        Self::SplitLoad,
        Self::SplitStore,
    ];

    /// The MSR that chooses the cause of the replay.
    pub const PEBS_ENABLE: u32 = 0x3f1;
    /// The MSR that chooses between loads, stores and branches.
    pub const PEBS_MATRIX_VERT: u32 = 0x3f2;

    /// The values of [`PEBS_ENABLE`](Self::PEBS_ENABLE) and
    /// [`PEBS_MATRIX_VERT`](Self::PEBS_MATRIX_VERT).
    pub const fn values(self) -> [u32; 2] {
        const TAG: u32 = 1 << 24;
        const LOADS: u32 = 0x1;
        const STORES: u32 = 0x2;
        const BRANCHES: u32 = 0x10;
        let (cause, operations) = match self {
            Self::L1LoadMiss => (0x1, LOADS),
            Self::L2LoadMiss => (0x2, LOADS),
            Self::DtlbLoadMiss => (0x4, LOADS),
            Self::DtlbStoreMiss => (0x4, STORES),
            Self::DtlbMiss => (0x4, LOADS | STORES),
            Self::BranchMiss => (0x1_8000, BRANCHES),
            Self::BlockedLoad => (0x200, LOADS),
            Self::SplitLoad => (0x400, LOADS),
            Self::SplitStore => (0x400, STORES),
        };
        [TAG | cause, operations]
    }

    /// The event that must be selected as well, and the side of its ESCR if only one will do.
    pub(super) const fn helper(self) -> Option<(Selection, Option<u8>)> {
        const PARTIAL_OR_UNALIGNED: u16 = 0x30;
        Some(match self {
            Self::BlockedLoad => {
                let blocked = Selection::of(Kind::MobLoadReplay).masked(PARTIAL_OR_UNALIGNED);
                (blocked, None)
            }
            Self::SplitLoad => (Selection::of(Kind::LoadPortReplay), Some(1)),
            Self::SplitStore => (Selection::of(Kind::StorePortReplay), Some(0)),
            _ => return None,
        })
    }
}

const FRONT_END_TAG: u8 = 0x10;

/// What one ESCR selects, apart from the privilege levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Selection {
    pub(super) kind: Kind,
    pub(super) mask: u16,
    /// The tag value. Tagging is enabled unless it is 0.
    pub(super) tag: u8,
}

impl Selection {
    pub(super) const fn of(kind: Kind) -> Self {
        Self {
            kind,
            mask: kind.usual_mask(),
            tag: 0,
        }
    }

    pub(super) const fn masked(self, mask: u16) -> Self {
        Self { mask, ..self }
    }

    pub(super) const fn bits(self) -> u32 {
        (self.kind.select() as u32) << 25
            | (self.mask as u32) << 9
            | (self.tag as u32 & 0xf) << 5
            | ((self.tag != 0) as u32) << 4
    }

    /// The event that counts what this selection tags, if it tags anything.
    pub(super) const fn tags_for(self) -> Option<Kind> {
        match self.kind.pair() {
            Pair::Rat => Some(Kind::FrontEndEvent),
            Pair::Firm if self.tag != 0 => Some(Kind::ExecutionEvent),
            _ => None,
        }
    }

    /// The tags that it sets: the four execution tags, then [`FRONT_END_TAG`].
    pub(super) const fn tags_set(self) -> u8 {
        match self.kind {
            Kind::UopType => FRONT_END_TAG,
            _ => self.tag & 0xf,
        }
    }

    /// The tags that the selection counts, numbered as in [`tags_set`](Self::tags_set).
    pub(super) const fn tags_counted(self) -> u8 {
        match self.kind {
            Kind::FrontEndEvent => FRONT_END_TAG,
            // The mask's low half is for work that was kept, its high half for work thrown away.
            Kind::ExecutionEvent => (self.mask | self.mask >> 4) as u8 & 0xf,
            _ => 0,
        }
    }
}

/// Where the tags that an event counts come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum TagSource {
    /// The event counts no tags, or whichever are there.
    None,
    /// The replay logic.
    Replay(Replay),
    /// A helper for this event alone, kept apart from all other tags.
    Private(Selection),
    /// Other events of the same list. They go with the event into whichever pass it gets.
    Listed([Option<Selection>; 2]),
}
