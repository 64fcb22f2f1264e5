//! A hart as supervisor mode sees it, under firmware with the PMU extension of the SBI
//! specification. A call that the specification does not allow panics.
//!
//! The firmware numbers its counters differently from their registers, as it may.

use super::{Design, Hart, INSTRUCTIONS, LOADS};
use crate::conformance::{ModelledCore, Work};
use barebench::pmu::Call;
use barebench::pmu::riscv::{Counting, Firmware, SbiDriver, Stamps};
use core::cell::Cell;

const NOT_SUPPORTED: isize = -2;
const INVALID_PARAMETER: isize = -3;
const ALREADY_STARTED: isize = -7;
const ALREADY_STOPPED: isize = -8;
const PMU: usize = 0x50_4d55;
/// The register of each of the firmware's counters. The first is one of its own, in software.
const COUNTERS: [Option<usize>; 5] = [None, Some(4), Some(0), Some(2), Some(3)];

/// What the firmware offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The PMU extension, with `cycle` and `instret` running.
    Running,
    /// The PMU extension, with every counter stopped.
    Stopped,
    /// No PMU extension, but `cycle` and `instret` run.
    WithoutPmu,
    /// The PMU extension, but `mcounteren` is 0, so no counter can be read.
    Closed,
}

/// One hart with two programmable counters, and its firmware.
pub struct Supervised {
    hart: Hart,
    kind: Kind,
    /// The counters that have been given out, one bit a register.
    given: Cell<u32>,
}

impl Supervised {
    /// A hart that the firmware has just handed over.
    pub fn new(design: Design, kind: Kind) -> Self {
        let hart = Hart::new(design);
        (hart.inhibit).set(if kind == Kind::Stopped {
            0b11101
        } else {
            0b11000
        });
        let given = Cell::new(0);
        Self { hart, kind, given }
    }

    /// The register of the one counter that a base and a mask name.
    fn named(base: usize, mask: usize) -> Result<usize, isize> {
        assert_eq!(
            mask.count_ones(),
            1,
            "the model takes one counter at a time"
        );
        let index = base + mask.trailing_zeros() as usize;
        COUNTERS
            .get(index)
            .copied()
            .flatten()
            .ok_or(INVALID_PARAMETER)
    }

    fn configure(&self, [base, mask, flags, event, low, high]: [usize; 6]) -> Result<usize, isize> {
        assert_eq!(flags, 0, "the model has no filters");
        let data = match self.hart.design.xlen {
            32 => (high as u64) << 32 | u64::from(u32::try_from(low).expect("it fits a register")),
            _ => low as u64,
        };
        let counter = Self::named(base, mask)?;
        let selector = match (event, data, counter) {
            _ if self.given.get() >> counter & 1 != 0 => return Err(NOT_SUPPORTED),
            (0x1, 0, 0) | (0x2, 0, 2) => 0,
            (0x1_0000, 0, 3) => LOADS,
            (0x2_0000, INSTRUCTIONS, 3..) => INSTRUCTIONS,
            _ => return Err(NOT_SUPPORTED),
        };
        self.hart.events[counter].set(selector);
        self.given.update(|given| given | 1 << counter);
        Ok(base + mask.trailing_zeros() as usize)
    }

    fn switch(&self, on: bool, [base, mask, flags, count, ..]: [usize; 6]) -> Result<usize, isize> {
        let counter = Self::named(base, mask)?;
        assert!(
            self.given.get() >> counter & 1 != 0,
            "{counter} is not the caller's"
        );
        let was_on = self.hart.inhibit.get() >> counter & 1 == 0;
        (self.hart.inhibit).update(|bits| bits & !(1 << counter) | u64::from(!on) << counter);
        if on {
            // Starting a programmable counter must set its count. The fixed counters are the kernel's, and
            // must keep theirs.
            assert_eq!(
                flags & 1 != 0,
                counter > 2,
                "setting the count of {counter}"
            );
            self.hart.counts[counter].update(|old| if counter > 2 { count as u64 } else { old });
        }
        if !on && flags & 1 != 0 {
            self.hart.events[counter].set(0);
            self.given.update(|given| given & !(1 << counter));
        }
        match (was_on, on) {
            (true, true) => Err(ALREADY_STARTED),
            (false, false) => Err(ALREADY_STOPPED),
            _ => Ok(0),
        }
    }

    fn readable(&self) -> &Hart {
        assert_ne!(self.kind, Kind::Closed, "the read traps");
        &self.hart
    }
}

impl Firmware for &Supervised {
    fn can_read(self, _: u8) -> bool {
        self.kind != Kind::Closed
    }

    fn call(
        self,
        extension: usize,
        function: usize,
        arguments: [usize; 6],
    ) -> Result<usize, isize> {
        let (design, has_pmu) = (self.hart.design, self.kind != Kind::WithoutPmu);
        self.hart.execute(Work::plain(300));
        match (extension, function) {
            (0x10, 3) => Ok(usize::from(arguments[0] == PMU && has_pmu)),
            (0x10, 4..=6) => Ok([0x489, 1, 2][function - 4]),
            _ if !has_pmu => Err(NOT_SUPPORTED),
            (PMU, 0) => Ok(COUNTERS.len()),
            (PMU, 1) => match COUNTERS.get(arguments[0]).ok_or(INVALID_PARAMETER)? {
                // The top bit marks a counter kept in software, and the other bits of its description mean
                // nothing.
                None => Ok(1 << (design.xlen - 1) | 0xc05),
                Some(counter @ ..3) => Ok(63 << 12 | (0xc00 + counter)),
                Some(counter) => Ok((design.width as usize - 1) << 12 | (0xc00 + counter)),
            },
            (PMU, 2) => self.configure(arguments),
            (PMU, 3) => self.switch(true, arguments),
            (PMU, 4) => self.switch(false, arguments),
            _ => Err(NOT_SUPPORTED),
        }
    }
}

// SAFETY: every window makes the call that it is given.
unsafe impl Counting for &Supervised {
    fn is_32_bit(self) -> bool {
        self.hart.is_32_bit()
    }

    fn low(self, counter: u8) -> usize {
        self.readable().low(counter)
    }

    fn high(self, counter: u8) -> usize {
        self.readable().high(counter)
    }

    fn open(self) -> Stamps {
        self.readable().open()
    }

    fn close(self) -> Stamps {
        self.readable().close()
    }

    fn window(self, call: Call<'_>) -> [Stamps; 2] {
        self.readable().window(call)
    }
}

impl ModelledCore for Supervised {
    type Driver<'a> = SbiDriver<&'a Self>;
    /// `mcountinhibit`, and the counters that are given out.
    type State = (u64, u32);

    fn driver(&self) -> Self::Driver<'_> {
        SbiDriver::new(self, self.hart.id)
    }

    fn execute(&self, work: Work) {
        self.hart.execute(work);
    }

    fn state(&self) -> Self::State {
        (self.hart.inhibit.get(), self.given.get())
    }

    /// The kernel has stopped `instret`, and keeps a counter for itself.
    fn leave_used(&self) {
        self.hart.set_fixed(u64::MAX - 1000);
        self.hart.inhibit.set(0b01100);
        self.given.set(1 << 4);
    }

    fn break_counters(&self) {
        self.hart.break_counters();
    }

    fn tamper(&self, way: usize) -> bool {
        self.hart.tamper(way)
    }
}
