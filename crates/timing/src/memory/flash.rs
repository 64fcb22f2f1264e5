//! The flash memory, with the buffers that chips put in front of it.
//!
//! Times are those of the AHB: an address is accepted in one cycle, and its data ends in a later
//! one, in which the next address can be accepted.

use super::FlashCache;
use crate::op::Op;
use barebench_board::Chip;
use std::ops::Range;

/// Arm's memory map keeps what is below this address for code.
const END: u64 = 0x2000_0000;
/// The core's own registers, which are on a bus of their own.
const PRIVATE_BUS: u64 = 0xe000_0000;
const NO_LINE: u64 = u64::MAX;

/// The bus on which a Cortex-M reaches an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Bus {
    Code,
    System,
    Private,
}

/// A line, and the cycle in which it arrives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Line {
    number: u64,
    ready: u64,
}

const EMPTY: Line = Line {
    number: NO_LINE,
    ready: 0,
};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Controller {
    wait_states: u8,
    /// The cycles that the cache takes to look up a line that does not follow the last one.
    cache_wait_states: u8,
    /// The cycles that a miss of code in the cache adds to the wait states.
    miss_wait_states: u8,
    /// The controller reads the next line of code before the core asks for it. Without that, code and data
    /// share the buffer that keeps the last line.
    prefetch: bool,
    /// Constants do not pass through the buffer that keeps the last line of code.
    has_path_for_data: bool,
    line_shift: u32,
    /// The line buffers are in use. A flash that keeps up with the core has no use for them.
    buffered: bool,
    code_in_ram: bool,
    /// The chip's RAM, which on some chips lies among the addresses that are kept for code.
    ram: Range<u64>,
    cache: Option<FlashCache>,
    code: Line,
    ahead: Line,
    /// The last line that the cache or the flash itself was asked for.
    asked: u64,
    /// The first cycle in which the cache or the flash takes another address.
    free: u64,
    /// For `code_waits`: the word that the core has.
    word: u64,
}

impl Controller {
    pub(crate) fn new(chip: &Chip, cache: Option<FlashCache>) -> Self {
        let timing = chip.timing;
        let line_bytes = timing.line_buffer.map_or(4, |bytes| bytes.0);
        Self {
            wait_states: chip.wait_states,
            cache_wait_states: timing.cache_wait_states,
            miss_wait_states: timing.miss_wait_states,
            prefetch: timing.prefetch,
            has_path_for_data: timing.cache_is_for_code || timing.data_cache.is_some(),
            line_shift: line_bytes.ilog2(),
            buffered: chip.wait_states > 0 && (line_bytes > 4 || timing.prefetch),
            code_in_ram: timing.code_in_ram,
            ram: chip.ram.clone(),
            cache,
            code: EMPTY,
            ahead: EMPTY,
            asked: NO_LINE,
            free: 0,
            word: NO_LINE,
        }
    }

    #[inline]
    pub(crate) fn holds(&self, address: u64) -> bool {
        address < END && !self.code_in_ram && !self.ram.contains(&address)
    }

    #[inline]
    pub(crate) fn bus(&self, address: u64) -> Bus {
        match address {
            _ if self.holds(address) => Bus::Code,
            ..PRIVATE_BUS => Bus::System,
            _ => Bus::Private,
        }
    }

    /// One number for all the addresses at which an access takes the same time and leaves the same
    /// state. Only a buffer or a cache tells two addresses apart that are alike in bus and alignment.
    #[inline]
    pub(crate) fn kind_of(&self, address: u64) -> u64 {
        match self.bus(address) {
            Bus::Code if self.buffered || self.cache.is_some() => address << 2,
            bus => (address % 8) << 2 | bus as u64,
        }
    }

    pub(crate) fn each_time(&mut self, visit: &mut impl FnMut(&mut u64)) {
        visit(&mut self.code.ready);
        visit(&mut self.ahead.ready);
        visit(&mut self.free);
    }

    /// Resets the buffers for a window that opens at `address`, whose fetch the caller has paid for.
    pub(crate) fn open_at(&mut self, address: u64, now: u64) {
        self.code = EMPTY;
        self.ahead = EMPTY;
        self.free = 0;
        self.word = address / 4;
        if self.holds(address) {
            let before = u64::from(self.wait_states) + u64::from(self.cache_wait_states) + 1;
            self.fetch(address, now - before);
        }
    }

    /// The waits of a return from `from` to a caller outside the window, whom a cache would hold.
    pub(crate) fn waits_to_leave(&self, from: u64) -> u64 {
        match self.cache {
            _ if !self.holds(from) => 0,
            Some(_) => self.cache_wait_states.into(),
            None => self.wait_states.into(),
        }
    }

    /// The cycle in which a word of code arrives.
    #[inline]
    pub(crate) fn fetch(&mut self, address: u64, at: u64) -> u64 {
        self.through_buffer(address, at, false)
    }

    #[inline]
    fn through_buffer(&mut self, address: u64, at: u64, is_data: bool) -> u64 {
        let number = address >> self.line_shift;
        if !self.buffered {
            return self.read_line(number, at, is_data);
        }
        if number != self.code.number {
            self.code = match self.ahead {
                ahead if ahead.number == number => ahead,
                _ => self.demand(number, at, is_data),
            };
            if self.prefetch {
                let (number, from) = (number + 1, (at + 1).max(self.code.ready));
                let ready = self.read_line(number, from, false);
                self.ahead = Line { number, ready };
            }
        }
        self.code.ready.max(at + 1)
    }

    /// Cancels the core's last fetch. What the core asked for before that ends in cycle `ends`.
    pub(crate) fn withdraw(&mut self, ends: u64) {
        let begins = |line: Line| line.ready.saturating_sub(1 + u64::from(self.wait_states));
        if !self.buffered {
            self.free = self.free.min(ends);
        } else if !self.prefetch && begins(self.code) >= ends {
            self.free = ends;
            self.code = EMPTY;
        }
    }

    /// Whether the flash has cycles to spare for data between the lines of code, as a wide flash with no wait
    /// states does.
    #[inline]
    pub(crate) fn has_time_for_data(&self) -> bool {
        self.wait_states == 0 && self.cache_wait_states == 0 && self.line_shift > 2
    }

    /// The cycle in which data arrives.
    #[inline]
    pub(crate) fn read(&mut self, address: u64, at: u64) -> u64 {
        if self.prefetch || self.has_path_for_data {
            return self.demand(address >> self.line_shift, at, true).ready;
        }
        self.through_buffer(address, at, true)
    }

    /// The cycles that a core with no queue waits for the words of `op`.
    #[inline]
    pub(crate) fn code_waits(&mut self, op: &Op, now: u64) -> u64 {
        if self.wait_states == 0 || !self.holds(op.address) {
            return 0;
        }
        let mut waits = 0;
        for word in [op.address / 4, (op.end() - 1) / 4] {
            if std::mem::replace(&mut self.word, word) != word {
                waits = self.fetch(word * 4, now + waits) - now - 1;
            }
        }
        waits
    }

    /// The cycles that a core with no queue waits for `words` of data, which it reads one a cycle.
    #[inline]
    pub(crate) fn data_waits(&mut self, address: u64, words: u8, now: u64) -> u64 {
        if self.wait_states == 0 || !self.holds(address) {
            return 0;
        }
        let read = |at, word: u8| self.read(address + 4 * u64::from(word), at);
        (0..words).fold(now, read) - now - u64::from(words)
    }

    /// Reads a line that the core waits for. A prefetch that has not begun gives way to it.
    fn demand(&mut self, number: u64, at: u64, is_data: bool) -> Line {
        let begins = (self.ahead.ready).saturating_sub(1 + u64::from(self.wait_states));
        if self.ahead.number != NO_LINE && self.free == self.ahead.ready && at <= begins {
            self.free = begins;
            self.ahead = EMPTY;
        }
        let ready = self.read_line(number, at, is_data);
        Line { number, ready }
    }

    #[inline]
    fn read_line(&mut self, number: u64, at: u64, is_data: bool) -> u64 {
        let mut waits = u64::from(self.wait_states);
        if let Some(cache) = &self.cache {
            if !cache.misses(number << self.line_shift, is_data) {
                waits = 0;
            } else if !is_data {
                waits += u64::from(self.miss_wait_states);
            }
            if std::mem::replace(&mut self.asked, number).wrapping_add(1) != number {
                waits += u64::from(self.cache_wait_states);
            }
        }
        self.free = at.max(self.free) + 1 + waits;
        self.free
    }
}
