//! Who hears what each cycle went on, and the bill that a block runs up.

use crate::Cause;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

/// Hears of every cycle. `()` ignores them, at no cost.
pub trait Ledger {
    /// The instruction at this place in its block took `cycles` more.
    fn charge(&mut self, place: usize, cause: Cause, cycles: u64);

    /// The instruction at this place started in the same cycle as the one before it.
    fn pair(&mut self, _place: usize) {}

    /// The block ran up this bill. Hot code runs up the same few again and again, so a ledger may count
    /// them in place of booking each item.
    fn charge_bill(&mut self, bill: &Bill)
    where
        Self: Sized,
    {
        bill.itemise(self);
    }
}

impl Ledger for () {
    #[inline]
    fn charge(&mut self, _: usize, _: Cause, _: u64) {}

    #[inline]
    fn charge_bill(&mut self, _: &Bill) {}
}

#[derive(Clone, Copy)]
enum Item {
    Charge {
        place: u16,
        cause: Cause,
        cycles: u32,
    },
    Pair {
        place: u16,
    },
}

/// All that a pipeline told a ledger of one run of a block. A bill is equal only to its own clones, which
/// makes it quick to look up.
#[derive(Clone)]
pub struct Bill(Rc<[Item]>);

impl Bill {
    /// Tells a ledger of each item, in the order in which they came.
    pub fn itemise(&self, ledger: &mut impl Ledger) {
        for &item in self.0.iter() {
            match item {
                Item::Charge {
                    place,
                    cause,
                    cycles,
                } => ledger.charge(place.into(), cause, cycles.into()),
                Item::Pair { place } => ledger.pair(place.into()),
            }
        }
    }
}

impl PartialEq for Bill {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Bill {}

impl Hash for Bill {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.as_ptr().hash(hasher);
    }
}

/// A ledger that writes a [`Bill`].
#[derive(Default)]
pub(crate) struct BillWriter(Vec<Item>);

impl BillWriter {
    pub(crate) fn finish(self) -> Bill {
        Bill(self.0.into())
    }
}

// A block has at most 512 instructions, and none waits for anything like 2^32 cycles in a pipeline.
impl Ledger for BillWriter {
    fn charge(&mut self, place: usize, cause: Cause, cycles: u64) {
        if cycles > 0 {
            self.0.push(Item::Charge {
                place: place as u16,
                cause,
                cycles: cycles as u32,
            });
        }
    }

    fn pair(&mut self, place: usize) {
        self.0.push(Item::Pair {
            place: place as u16,
        });
    }
}
