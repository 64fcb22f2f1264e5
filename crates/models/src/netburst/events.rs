//! What each ESCR sees of a stretch of code.

use super::wiring::*;
use super::{Chip, State};
use crate::conformance::Work;

/// A stretch of code, with the details that only the Pentium 4's events tell apart.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    /// The instructions, cycles, loads and branches.
    pub work: Work,
    /// The stores.
    pub stores: u64,
    /// Micro-operations on vectors of 32-bit floats that retire. Twice as many execute.
    pub packed_singles: u64,
    /// Micro-operations of the x87 unit that retire. Twice as many execute.
    pub x87: u64,
    /// Loads that miss the level 1 cache.
    pub l1_load_misses: u64,
    /// Loads that miss the level 2 cache. Each takes an entry in both bus queues.
    pub l2_load_misses: u64,
    /// Loads, then stores, that miss the data TLB.
    pub dtlb_misses: [u64; 2],
    /// Loads, then stores, that straddle two cache lines.
    pub splits: [u64; 2],
    /// Loads that partly overlap an earlier store.
    pub blocked_loads: u64,
    /// Branches that are taken against the prediction.
    pub mispredicted: u64,
}

/// The PMU while one thread does some work.
pub(super) struct Scene<'a> {
    pub(super) chip: Chip,
    pub(super) state: &'a State,
    pub(super) thread: u32,
    pub(super) activity: Activity,
}

impl Scene<'_> {
    /// The event select and mask, if the ESCR is powered and counts this thread at this level.
    fn selection(&self, escr: u32) -> Option<(u64, u64)> {
        let value = self.state.get(escr);
        let level = if self.activity.work.user { 0b01 } else { 0b10 };
        let threads = match (escr & !1, self.thread) {
            (FIRM, _) => level << 2 | level,
            (_, 0) => level << 2,
            _ => level,
        };
        let mut block = counters_of(escr & !1).chain(counters_of(escr | 1));
        let powered = block.any(|counter| self.state.enabled(counter));
        (value & threads != 0 && powered).then_some((value >> 25 & 0x3f, value >> 9 & 0xffff))
    }

    fn selects(&self, escr: u32, event: u64, mask: u64) -> bool {
        self.selection(escr)
            .is_some_and(|selected| selected.0 == event && selected.1 & mask == mask)
    }

    fn either_selects(&self, pair: u32, event: u64, mask: u64) -> bool {
        self.selects(pair, event, mask) || self.selects(pair + 1, event, mask)
    }

    /// The events that the ESCR reports.
    pub(super) fn events(&self, escr: u32) -> u64 {
        let Some((event, mask)) = self.selection(escr) else {
            return 0;
        };
        let (activity, work) = (self.activity, self.activity.work);
        let when = |bits: u64, count: u64| if mask & bits == bits { count } else { 0 };
        let late_model = matches!(self.chip.signature >> 4 & 0xf, 3 | 4 | 6);
        match (escr & !1, event) {
            (FSB, 0x13) => when(1, work.cycles),
            (FSB, 0x03) if escr == FSB || self.chip.signature >= 0xf27 => {
                when(0x20, activity.l2_load_misses)
            }
            (BSU, 0x0c) => when(0x100, activity.l2_load_misses),
            // A demand read of eight chunks of write-back memory.
            (BSU, 0x05) if escr == BSU && mask == 0x328c => activity.l2_load_misses,
            (FIRM, 0x08) => when(0x8000, 2 * activity.packed_singles),
            (FIRM, 0x04) => when(0x8000, 2 * activity.x87),
            (CRU_0, 0x02) => {
                let tagged = self.front_end_tagged();
                when(1, work.instructions - tagged) + when(2, tagged)
            }
            (CRU_0, 0x07) if late_model => when(1, work.instructions),
            (CRU_0, 0x03) => when(1, activity.mispredicted),
            (CRU_2, 0x06) => {
                when(4, work.branches - activity.mispredicted) + when(8, activity.mispredicted)
            }
            (CRU_2, 0x08) => when(1, self.front_end_tagged()),
            (CRU_2, 0x0c) => self.execution_tagged(mask & 0xf),
            (CRU_2, 0x09) => when(1, self.replay_tagged()),
            _ => 0,
        }
    }

    fn front_end_tagged(&self) -> u64 {
        [(2, self.activity.work.loads), (4, self.activity.stores)]
            .into_iter()
            .filter(|&(mask, _)| self.either_selects(RAT, 0x02, mask))
            .map(|(_, count)| count)
            .sum()
    }

    fn execution_tagged(&self, tags: u64) -> u64 {
        let tags_it = |escr, event| {
            let value = self.state.get(escr);
            self.selects(escr, event, 0x8000) && value & 0x10 != 0 && value >> 5 & tags != 0
        };
        [
            (0x08, self.activity.packed_singles),
            (0x04, self.activity.x87),
        ]
        .into_iter()
        .filter(|&(event, _)| tags_it(FIRM, event) || tags_it(FIRM + 1, event))
        .map(|(_, count)| count)
        .sum()
    }

    fn replay_tagged(&self) -> u64 {
        const TAGGING: u64 = 1 << 24;
        let activity = self.activity;
        let [causes, operations] = [PEBS_ENABLE, PEBS_MATRIX_VERT].map(|msr| self.state.get(msr));
        [
            (0x1, 0x1, true, activity.l1_load_misses),
            (0x2, 0x1, true, activity.l2_load_misses),
            (0x4, 0x1, true, activity.dtlb_misses[0]),
            (0x4, 0x2, true, activity.dtlb_misses[1]),
            (0x1_8000, 0x10, true, activity.mispredicted),
            (
                0x200,
                0x1,
                self.either_selects(MOB, 0x03, 0x10),
                activity.blocked_loads,
            ),
            (
                0x400,
                0x1,
                self.selects(SAAT + 1, 0x04, 2),
                activity.splits[0],
            ),
            (0x400, 0x2, self.selects(SAAT, 0x05, 2), activity.splits[1]),
        ]
        .into_iter()
        .filter(|&(cause, operation, helped, _)| {
            causes & (TAGGING | cause) == TAGGING | cause && operations & operation != 0 && helped
        })
        .map(|(.., count)| count)
        .sum()
    }
}
