//! Adds cycles up by instruction, calling context and cause.

use crate::Block;
use barebench_timing::{Bill, Cause, Ledger};
use rustc_hash::FxHashMap;

/// Past this many, the bills that have been counted are booked, so that memory does not grow with a run's length.
const MOST_BILLS: usize = 1 << 15;

/// The cycles of one instruction, by their cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Causes {
    cycles: [u64; Cause::ALL.len()],
    /// How often a Cortex-A started the instruction in the same cycle as the one before.
    pub paired: u64,
}

impl Causes {
    /// The cycles of all causes together.
    pub fn total(&self) -> u64 {
        self.cycles.iter().sum()
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (own, more) in self.cycles.iter_mut().zip(other.cycles) {
            *own += more;
        }
        self.paired += other.paired;
    }

    /// The cycles beyond the instruction's one cycle of execution, by their cause.
    pub fn stalls(&self) -> impl Iterator<Item = (Cause, u64)> + use<> {
        let all = Cause::ALL.into_iter().zip(self.cycles);
        all.filter(|&(cause, cycles)| cause != Cause::Issue && cycles > 0)
    }
}

/// The cycles that have been booked.
#[derive(Default)]
pub(super) struct Totals {
    /// The cycles of each instruction, by its context and its address.
    pub(super) counts: FxHashMap<(u32, u64), u64>,
    /// The causes of each instruction's cycles, by its address.
    pub(super) causes: FxHashMap<u64, Causes>,
}

impl Totals {
    pub(super) fn add(&mut self, other: Self) {
        for (place, cycles) in other.counts {
            *self.counts.entry(place).or_default() += cycles;
        }
        for (address, causes) in other.causes {
            self.causes.entry(address).or_default().add(&causes);
        }
    }

    #[inline]
    fn charge(&mut self, (context, address): (u32, u64), cause: Cause, cycles: u64) {
        if cycles > 0 {
            self.causes.entry(address).or_default().cycles[cause as usize] += cycles;
            *self.counts.entry((context, address)).or_default() += cycles;
        }
    }

    fn pair(&mut self, address: u64, times: u64) {
        self.causes.entry(address).or_default().paired += times;
    }
}

/// The runs of a block that had one bill in one context.
struct Runs {
    times: u64,
    /// The address of each of the block's instructions.
    addresses: Box<[u64]>,
}

/// Books each item of a bill once for each of some runs.
struct Multiplier<'a> {
    totals: &'a mut Totals,
    context: u32,
    runs: Runs,
}

impl Ledger for Multiplier<'_> {
    fn charge(&mut self, place: usize, cause: Cause, cycles: u64) {
        let instruction = (self.context, self.runs.addresses[place]);
        self.totals
            .charge(instruction, cause, cycles * self.runs.times);
    }

    fn pair(&mut self, place: usize) {
        self.totals
            .pair(self.runs.addresses[place], self.runs.times);
    }
}

/// The cycles of one window.
#[derive(Default)]
pub(super) struct Book {
    totals: Totals,
    /// The bills that are not in the totals yet, by their context.
    bills: FxHashMap<(u32, Bill), Runs>,
}

impl Book {
    /// Charges an instruction, which is given by its context and its address.
    pub(super) fn charge(&mut self, instruction: (u32, u64), cause: Cause, cycles: u64) {
        self.totals.charge(instruction, cause, cycles);
    }

    pub(super) fn into_totals(mut self) -> Totals {
        self.book_bills();
        self.totals
    }

    fn book_bills(&mut self) {
        for ((context, bill), runs) in self.bills.drain() {
            bill.itemise(&mut Multiplier {
                totals: &mut self.totals,
                context,
                runs,
            });
        }
    }
}

/// Books the cycles of one block in one context.
pub(super) struct Page<'a> {
    pub(super) book: &'a mut Book,
    pub(super) block: &'a Block,
    pub(super) context: u32,
}

impl Page<'_> {
    fn address(&self, place: usize) -> u64 {
        self.block.linked(self.block.instructions[place].address)
    }
}

impl Ledger for Page<'_> {
    #[inline]
    fn charge(&mut self, place: usize, cause: Cause, cycles: u64) {
        self.book
            .charge((self.context, self.address(place)), cause, cycles);
    }

    fn pair(&mut self, place: usize) {
        self.book.totals.pair(self.address(place), 1);
    }

    #[inline]
    fn charge_bill(&mut self, bill: &Bill) {
        let key = (self.context, bill.clone());
        if let Some(runs) = self.book.bills.get_mut(&key) {
            runs.times += 1;
            return;
        }
        if self.book.bills.len() >= MOST_BILLS {
            self.book.book_bills();
        }
        let addresses = (0..self.block.instructions.len())
            .map(|place| self.address(place))
            .collect();
        self.book.bills.insert(
            key,
            Runs {
                times: 1,
                addresses,
            },
        );
    }
}
