//! The prefetch unit of the M3 and the M4, and the buses that it shares with loads and stores.
//!
//! It asks for one word a cycle while its queue of three has room. A word that is asked for in
//! one cycle arrives in the next, is decoded in the third and runs in the fourth. A request that
//! the bus has accepted cannot be taken back, so a branch may have to wait for words that will
//! never run. What misaligned instructions and branch targets cost follows from this.

use crate::memory::{Bus, Controller};
use crate::op::Op;

/// The prefetcher asks for another word while it is at most this many bytes ahead of the decoder.
const LEAD: u64 = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Prefetcher {
    flash: Controller,
    /// The address of the word to ask for next.
    next: u64,
    /// The cycle in which each of the last words arrives, by the low bits of its number.
    arrivals: [u64; 8],
    /// The first cycle in which another word can be asked for.
    can_ask: u64,
    /// The cycle in which the word that was asked for last arrives.
    last_arrival: u64,
    /// `can_ask` and `last_arrival` as they were before the last request. Only a core that can
    /// withdraw a waiting request keeps them.
    earlier: Option<(u64, u64)>,
    /// The cycle in which a fetch last had the system bus. Data gives way to it.
    system_fetch: u64,
    /// The cycle in which the last store's data is on the system bus. RAM cannot be read until it ends.
    system_write: u64,
    /// The first cycle in which the system bus takes another address.
    system_free: u64,
    /// The cycle in which the last read of data from flash ends. Fetches give way until then.
    data_ends: u64,
}

impl Prefetcher {
    pub(super) fn new(flash: Controller, withdraws: bool) -> Self {
        Self {
            flash,
            next: 0,
            arrivals: [0; 8],
            can_ask: 0,
            last_arrival: 0,
            earlier: withdraws.then_some((0, 0)),
            system_fetch: 0,
            system_write: 0,
            system_free: 0,
            data_ends: 0,
        }
    }

    pub(super) fn each_time(&mut self, visit: &mut impl FnMut(&mut u64)) {
        for arrival in &mut self.arrivals {
            visit(arrival);
        }
        if let Some((can_ask, last_arrival)) = &mut self.earlier {
            visit(can_ask);
            visit(last_arrival);
        }
        visit(&mut self.can_ask);
        visit(&mut self.last_arrival);
        visit(&mut self.system_fetch);
        visit(&mut self.system_write);
        visit(&mut self.system_free);
        visit(&mut self.data_ends);
        self.flash.each_time(visit);
    }

    /// Starts as a call leaves it: the first word is just in time to run in cycle `now`.
    pub(super) fn open_at(&mut self, address: u64, now: u64) {
        self.flash.open_at(address, now - 2);
        self.arrivals[slot(address)] = now - 2;
        self.next = (address & !3).wrapping_add(4);
        self.system_free = 0;
        self.can_ask = now - 2;
        self.last_arrival = now - 2;
    }

    /// The first cycle in which all of `op` is there to decode. The decoder is free from `from` on.
    #[inline]
    pub(super) fn deliver(&mut self, op: &Op, from: u64) -> u64 {
        let last = op.end().wrapping_sub(1);
        while self.lead_over(last) <= 0 {
            self.ask_for_next(from);
        }
        from.max(self.arrivals[slot(last)] + 1)
    }

    /// Fills the queue in the cycles `from..until`, during which the decoder is at `head`.
    #[inline]
    pub(super) fn fill(&mut self, head: u64, from: u64, until: u64) {
        while self.lead_over(head) <= LEAD as i64
            && self.can_ask.max(from) < until
            && (self.data_ends < until || !self.flash.holds(self.next))
        {
            self.ask_for_next(from);
        }
    }

    /// Drops the queue, and gives the cycle in which the target's word arrives.
    #[inline]
    pub(super) fn branch(&mut self, target: u64, at: u64) -> u64 {
        self.withdraw(at);
        self.next = target & !3;
        self.ask_for_next(at);
        self.last_arrival
    }

    /// Takes back a request that the bus has not accepted before cycle `at`, if it can.
    #[inline]
    fn withdraw(&mut self, at: u64) {
        if self.can_ask > at
            && let Some(earlier) = self.earlier
        {
            (self.can_ask, self.last_arrival) = earlier;
            self.system_fetch = self.system_fetch.min(self.last_arrival.saturating_sub(1));
            self.flash.withdraw(self.last_arrival.max(self.data_ends));
            self.next = self.next.wrapping_sub(4);
        }
    }

    /// Branches from `from` to somewhere outside the window, and gives the cycle in which the target's word
    /// arrives.
    pub(super) fn leave(&mut self, from: u64, at: u64) -> u64 {
        self.withdraw(at);
        let waits = self.flash.waits_to_leave(from) + u64::from(!self.flash.holds(from));
        at.max(self.can_ask).max(self.last_arrival) + 1 + waits
    }

    /// Asks for the target of a branch that then is not taken.
    #[inline]
    pub(super) fn speculate(&mut self, target: u64, at: u64) {
        self.withdraw(at);
        let is_withdrawn = self.earlier.is_some() && self.last_arrival > at;
        if self.can_ask <= at && !is_withdrawn {
            self.ask(target, at);
        }
    }

    /// The cycle in which a load's or a store's data ends.
    #[inline]
    pub(super) fn access(&mut self, address: u64, loads: bool, at: u64) -> u64 {
        match self.bus(address) {
            Bus::Code if self.flash.has_time_for_data() => at + 1,
            Bus::Code => {
                self.data_ends = self.flash.read(address, at);
                self.data_ends
            }
            Bus::System => {
                let at = at.max(self.system_free);
                self.system_free = at + 1 + u64::from(at == self.system_fetch);
                if !loads {
                    self.system_write = self.system_free;
                }
                self.system_free
            }
            Bus::Private => at + 1,
        }
    }

    #[inline]
    pub(super) fn bus(&self, address: u64) -> Bus {
        self.flash.bus(address)
    }

    #[inline]
    fn lead_over(&self, address: u64) -> i64 {
        self.next.wrapping_sub(address).cast_signed()
    }

    #[inline]
    fn ask_for_next(&mut self, at: u64) {
        self.ask(self.next, at);
        self.arrivals[slot(self.next)] = self.last_arrival;
        self.next = self.next.wrapping_add(4);
    }

    #[inline]
    fn ask(&mut self, address: u64, at: u64) {
        let accepted = at.max(self.can_ask).max(self.last_arrival);
        self.earlier = self.earlier.and(Some((self.can_ask, self.last_arrival)));
        self.can_ask = accepted + 1;
        self.last_arrival = if self.flash.holds(address) {
            self.flash.fetch(address, accepted.max(self.data_ends))
        } else {
            // A fetch reaches the system bus through a register, a cycle late.
            self.system_fetch = (accepted + 1).max(self.system_write + 1);
            self.system_fetch + 1
        };
    }
}

fn slot(address: u64) -> usize {
    address as usize / 4 % 8
}
