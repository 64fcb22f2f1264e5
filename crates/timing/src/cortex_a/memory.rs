//! What misses cost: two levels of cache that write back, two levels of TLB, the DRAM and the devices.
//!
//! A line that the core waits for costs its whole latency. One that comes behind the core's back, for the
//! prefetcher or for a store, holds the core up only while the DRAM cannot keep pace.

use super::events::{Event, Events};
use super::streams::Streams;
use super::table;
use crate::memory::{Cache, Lookup, MicroTlb};
use crate::{Effect, EffectKind};
use barebench_board::{Bytes, CachedMemory};
use std::hash::{Hash, Hasher};
use std::ops::Range;

/// The cycles for which the first-level cache is busy with a line that nothing waits for.
const LINE_FILL: u64 = 2;
/// The cycles of a look into the main TLB.
const MAIN_TLB: u64 = 2;
/// The cycles of a walk of the page tables, beside its read of the last entry.
const WALK: u64 = 8;
/// Where the model puts the entries of the page tables, of 8 bytes each. No core has memory there.
const PAGE_TABLES: u64 = 1 << 62;
/// The cycles of an access to a device, in percent of the DRAM's latency. A store is not awaited.
const DEVICE_LOAD_PERCENT: u64 = 40;
const DEVICE_STORE_PERCENT: u64 = 8;

/// The cycles for which a fetch or an access holds the core up, by their cause.
#[derive(Clone, Copy, Default)]
pub(super) struct Waits {
    pub(super) tlb: u64,
    pub(super) cache: u64,
    pub(super) device: u64,
}

/// Some bytes that one instruction reads or writes.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub(super) address: u64,
    pub(super) bytes: u64,
    pub(super) is_store: bool,
}

impl Access {
    /// The most bytes that one instruction moves.
    const MOST_BYTES: u64 = 128;

    #[inline(always)]
    pub(super) fn of(effect: &Effect) -> Self {
        Self {
            address: effect.value,
            bytes: u64::from(effect.size).clamp(1, Self::MOST_BYTES),
            is_store: effect.kind == EffectKind::Store,
        }
    }

    /// Widens the access to cover a later one too.
    #[inline(always)]
    pub(super) fn extend(&mut self, later: Self) {
        let address = self.address.min(later.address);
        let end = self
            .address
            .saturating_add(self.bytes)
            .max(later.address.saturating_add(later.bytes));
        self.address = address;
        self.bytes = (end - address).clamp(1, Self::MOST_BYTES);
        self.is_store = later.is_store;
    }
}

/// Why a line is fetched.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    /// The core waits for the line.
    Awaited,
    /// The line was asked for earlier, by the prefetcher or beside another miss.
    Foreseen,
    /// A store changes a part of the line.
    Stored,
    /// A stream of stores fills the line, so that it need not be read.
    Overwritten,
}

/// All that outlasts a pause of the core.
#[derive(Hash)]
struct Contents {
    l1i: Cache,
    l1d: Cache,
    ll: Cache,
    code_tlb: MicroTlb,
    data_tlb: MicroTlb,
    /// The main TLB, as a cache whose lines are pages.
    main_tlb: Cache,
    streams: Streams,
    /// The address after the last line of code that missed.
    after_missed_code: u64,
}

pub(super) struct Memory {
    contents: Contents,
    devices: Vec<Range<u64>>,
    second_level_cycles: u64,
    dram_cycles: u64,
    /// The cycles for which a line keeps the DRAM busy, as it is read and as it is written.
    read_cycles: u64,
    write_cycles: u64,
    /// The cycle in which the DRAM will have done all that it was asked.
    dram_free: u64,
}

impl Memory {
    pub(super) fn new(board: &CachedMemory, core: table::MemoryParameters) -> Self {
        let micro_tlb = || MicroTlb::new(core.micro_tlb_entries, board.page_bytes);
        let main_tlb = barebench_board::Cache {
            bytes: Bytes(core.main_tlb_entries.saturating_mul(board.page_bytes)),
            ways: core.main_tlb_ways,
            line: board.page_bytes,
        };
        let dram_cycles = board.dram_cycles.into();
        Self {
            contents: Contents {
                l1i: Cache::new(board.l1i),
                l1d: Cache::new(board.l1d),
                ll: Cache::new(board.ll),
                code_tlb: micro_tlb(),
                data_tlb: micro_tlb(),
                main_tlb: Cache::new(main_tlb),
                streams: Streams::default(),
                after_missed_code: 0,
            },
            devices: board.devices.clone(),
            second_level_cycles: board.second_level_cycles.into(),
            dram_cycles,
            read_cycles: dram_cycles * core.read_percent / 100,
            write_cycles: dram_cycles * core.write_percent / 100,
            dram_free: 0,
        }
    }

    /// Lets the DRAM catch up.
    pub(super) fn rest(&mut self) {
        self.dram_free = 0;
    }

    pub(super) fn empty(&mut self) {
        self.empty_tlbs(true);
        self.evict_code();
        self.contents.l1d.empty();
        self.contents.ll.empty();
        self.contents.streams = Streams::default();
    }

    pub(super) fn evict_code(&mut self) {
        self.contents.l1i.empty();
        self.contents.after_missed_code = 0;
    }

    /// Empties the two small TLBs, as any upkeep of TLBs does, and with `main_too` the main one.
    pub(super) fn empty_tlbs(&mut self, main_too: bool) {
        self.contents.code_tlb.empty();
        self.contents.data_tlb.empty();
        if main_too {
            self.contents.main_tlb.empty();
        }
    }

    pub(super) fn hash_contents(&self, hasher: &mut impl Hasher) {
        self.contents.hash(hasher);
    }

    /// Whether a fetch is sure to cost nothing and change nothing. False proves nothing.
    #[inline(always)]
    pub(super) fn has_code(&self, address: u64, bytes: u64) -> bool {
        let Contents { l1i, code_tlb, .. } = &self.contents;
        l1i.lines_of(address, bytes)
            .all(|line| l1i.used_last(line, 1, false) && code_tlb.surely_has(line))
    }

    /// Whether a load or a store is sure to cost nothing and change nothing. False proves nothing.
    #[inline(always)]
    pub(super) fn has_data(
        &self,
        Access {
            address,
            bytes,
            is_store,
        }: Access,
    ) -> bool {
        self.contents.l1d.used_last(address, bytes, is_store)
            && self.contents.data_tlb.surely_has(address)
    }

    /// Fetches some code in cycle `now`.
    pub(super) fn fetch(
        &mut self,
        address: u64,
        bytes: u64,
        now: u64,
        events: &mut Events,
    ) -> Waits {
        let mut waits = Waits::default();
        for line in self.contents.l1i.lines_of(address, bytes) {
            if !self.contents.code_tlb.surely_has(line) && self.contents.code_tlb.misses(line) {
                events[Event::CodeTlbRefill] += 1;
                waits.tlb += self.translate(line, Event::CodeWalk, now, events);
            }
            if self.contents.l1i.misses(line) {
                events[Event::CodeRefill] += 1;
                // The fetch runs on into the next line by itself, so only a line that is jumped to is
                // awaited.
                let after = line.wrapping_add(self.contents.l1i.line_bytes());
                let runs_on =
                    std::mem::replace(&mut self.contents.after_missed_code, after) == line;
                let need = if runs_on {
                    Need::Foreseen
                } else {
                    Need::Awaited
                };
                waits.cache += self.fill(line, need, now + waits.tlb + waits.cache, events);
            }
        }
        waits
    }

    /// Makes a load or a store in cycle `now`. With `overlaps`, an earlier load's miss is still under way.
    pub(super) fn access(
        &mut self,
        access: Access,
        overlaps: bool,
        now: u64,
        events: &mut Events,
    ) -> Waits {
        let Access {
            address,
            bytes,
            is_store,
        } = access;
        let mut waits = Waits::default();
        for line in self.contents.l1d.lines_of(address, bytes) {
            if !self.contents.data_tlb.surely_has(line) && self.contents.data_tlb.misses(line) {
                events[Event::DataTlbRefill] += 1;
                waits.tlb += self.translate(line, Event::DataWalk, now, events);
            }
            if self.devices.iter().any(|device| device.contains(&line)) {
                events[Event::DeviceAccess] += 1;
                waits.device = self.dram_cycles
                    * if is_store {
                        DEVICE_STORE_PERCENT
                    } else {
                        DEVICE_LOAD_PERCENT
                    }
                    / 100;
                break;
            }
            let Lookup::Miss { written_back } = self.contents.l1d.look_up(line, is_store) else {
                continue;
            };
            events[if is_store {
                Event::StoreRefill
            } else {
                Event::LoadRefill
            }] += 1;
            let is_streamed = self
                .contents
                .streams
                .foresaw(line / self.contents.l1d.line_bytes());
            let need = match (is_store, is_streamed) {
                (true, true) => Need::Overwritten,
                (true, false) => Need::Stored,
                _ if is_streamed || overlaps || waits.cache > 0 => Need::Foreseen,
                _ => Need::Awaited,
            };
            let now = now + waits.tlb + waits.cache;
            waits.cache += self.fill(line, need, now, events);
            if let Some(dirty) = written_back {
                events[Event::WriteBack] += 1;
                self.use_second_level(dirty, true, now, events);
            }
        }
        waits
    }

    /// Writes the line of an address back to the DRAM if it is dirty, and gives the cycles that the core
    /// waits.
    pub(super) fn clean(
        &mut self,
        address: u64,
        removes: bool,
        now: u64,
        events: &mut Events,
    ) -> u64 {
        let [in_first, in_second] = [&mut self.contents.l1d, &mut self.contents.ll]
            .map(|cache| cache.clean(address, removes));
        events[Event::WriteBack] += u64::from(in_first);
        if !in_first && !in_second {
            return 0;
        }
        events[Event::SecondLevelWriteBack] += 1;
        self.ask_dram(self.write_cycles, now)
    }

    /// The cycles that it takes to find a page that a small TLB lacks. `walk` counts a miss of the main one.
    fn translate(&mut self, address: u64, walk: Event, now: u64, events: &mut Events) -> u64 {
        if !self.contents.main_tlb.misses(address) {
            return MAIN_TLB;
        }
        events[walk] += 1;
        let entry = PAGE_TABLES + address / self.contents.main_tlb.line_bytes() * 8;
        MAIN_TLB + WALK + self.fill(entry, Need::Awaited, now, events)
    }

    /// Brings a line from the second level or beyond, and gives the cycles that the core waits.
    fn fill(&mut self, line: u64, need: Need, now: u64, events: &mut Events) -> u64 {
        let backlog = self.dram_free.saturating_sub(now);
        if self.use_second_level(line, false, now, events) {
            return if need == Need::Awaited {
                self.second_level_cycles
            } else {
                LINE_FILL
            };
        }
        let is_store = matches!(need, Need::Stored | Need::Overwritten);
        events[if is_store {
            Event::SecondLevelStoreRefill
        } else {
            Event::SecondLevelReadRefill
        }] += 1;
        if need != Need::Overwritten {
            self.ask_dram(self.read_cycles, now);
        }
        backlog
            + if need == Need::Awaited {
                self.dram_cycles
            } else {
                LINE_FILL
            }
    }

    /// Reads or writes a line in the second level, and says whether the line was there.
    fn use_second_level(
        &mut self,
        line: u64,
        is_store: bool,
        now: u64,
        events: &mut Events,
    ) -> bool {
        let lookup = self.contents.ll.look_up(line, is_store);
        if let Lookup::Miss {
            written_back: Some(_),
        } = lookup
        {
            events[Event::SecondLevelWriteBack] += 1;
            self.ask_dram(self.write_cycles, now);
        }
        lookup == Lookup::Hit
    }

    /// Keeps the DRAM busy for so many cycles more, and gives those for which it was busy already.
    fn ask_dram(&mut self, cycles: u64, now: u64) -> u64 {
        let backlog = self.dram_free.saturating_sub(now);
        self.dram_free = now + backlog + cycles;
        backlog
    }
}
