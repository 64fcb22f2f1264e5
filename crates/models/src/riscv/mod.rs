//! A RISC-V hart's counters, from the privileged specification. An access that would trap panics.
//!
//! Each access is an instruction that counts, so a counter can carry between two reads.

pub mod espressif;
pub mod firmware;

use crate::conformance::{ModelledCore, Work, fresh_core};
use barebench::pmu::Call;
use barebench::pmu::riscv::{Counting, Csr, Driver, Registers, Stamps};
use core::cell::Cell;

/// This made-up vendor's selector for instructions.
pub const INSTRUCTIONS: u64 = 0x200;
/// The made-up vendor's selector for loads.
pub const LOADS: u64 = 0x4000;
/// The bits of a selector that the made-up vendor implements.
const SELECTOR_BITS: u64 = 0xff_0000_ffff;

/// How a hart's programmable counters get their events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selectors {
    /// Any counter takes any of the made-up vendor's numbers.
    Free,
    /// Counter N always counts event N and its selector reads as bit N: 5 is loads, 8 branches.
    /// They run from reset. The hart gives this `marchid`.
    Hardwired(usize),
    /// As on CV32E40P: a bit an event, and every counter is inhibited after reset.
    BitMask,
}

/// What the specification leaves to an implementation.
#[derive(Clone, Copy, Debug)]
pub struct Design {
    /// 32 or 64.
    pub xlen: u32,
    /// The programmable counters, from 3 up.
    pub programmable: usize,
    /// The width of the programmable counters, in bits.
    pub width: u32,
    /// Whether an access to an absent counter traps, in place of reading 0.
    pub absent_ones_trap: bool,
    /// Whether there is `mcountinhibit`, and on RV32 `mhpmeventh`.
    pub is_recent: bool,
    /// Whether there are `mcycle` and `minstret`.
    pub has_fixed: bool,
    /// How the programmable counters get their events.
    pub selectors: Selectors,
}

/// One hart.
pub struct Hart {
    design: Design,
    id: u32,
    counts: [Cell<u64>; 32],
    events: [Cell<u64>; 32],
    inhibit: Cell<u64>,
    broken: Cell<bool>,
}

impl Hart {
    /// A hart fresh from reset.
    pub fn new(design: Design) -> Self {
        Self {
            design,
            id: fresh_core(),
            counts: Default::default(),
            events: core::array::from_fn(|counter| match design.selectors {
                Selectors::Hardwired(_) if (3..3 + design.programmable).contains(&counter) => {
                    Cell::new(1 << counter)
                }
                _ => Cell::new(0),
            }),
            inhibit: Cell::new(match design.selectors {
                Selectors::BitMask => 0xffff_fffd,
                _ => 0,
            }),
            broken: Cell::new(false),
        }
    }

    /// Sets `mcycle` and `minstret`.
    pub fn set_fixed(&self, value: u64) {
        self.counts[0].set(value);
        self.counts[2].set(value);
    }

    fn is_programmable(&self, counter: usize) -> bool {
        (3..3 + self.design.programmable).contains(&counter)
    }

    /// The register behind a number, the bits that it keeps and the half that the number names.
    /// None if an access traps.
    fn decode(&self, Csr(number): Csr) -> Option<(&Cell<u64>, u64, u32)> {
        let (design, counter) = (self.design, usize::from(number & 31));
        let (bank, shift) = match number & !31 {
            bank @ (0x320 | 0xb00) => (bank, 0),
            0xb80 if design.xlen == 32 => (0xb00, 32),
            0x720 if design.xlen == 32 && design.is_recent && counter >= 3 => (0x320, 32),
            _ => return None,
        };
        let present = self.is_programmable(counter);
        let (register, kept) = match (bank, counter) {
            (0x320, 0) if design.is_recent => (&self.inhibit, 0xffff_fffd),
            (0xb00, 0 | 2) if design.has_fixed => (&self.counts[counter], u64::MAX),
            (_, ..3) => return None,
            _ if !present && design.absent_ones_trap => return None,
            _ if !present => (&self.events[counter], 0),
            (0x320, _) if design.selectors == Selectors::BitMask => (&self.events[counter], 0xffff),
            (0x320, _) => (&self.events[counter], SELECTOR_BITS),
            _ => (&self.counts[counter], u64::MAX >> (64 - design.width)),
        };
        Some((register, kept, shift))
    }

    fn word(&self) -> u64 {
        u64::MAX >> (64 - self.design.xlen)
    }
}

impl Registers for &Hart {
    fn ids(self) -> [usize; 4] {
        let [vendor, architecture] = match self.design.selectors {
            Selectors::Free => [0x489, 1],
            Selectors::Hardwired(architecture) => [0, architecture],
            Selectors::BitMask => [0x602, 4],
        };
        [vendor, architecture, 2, self.id as usize]
    }

    fn exists(self, csr: Csr) -> Option<bool> {
        Some(self.decode(csr).is_some())
    }

    fn read(self, csr: Csr) -> usize {
        let (register, _, shift) = self.decode(csr).expect("the read traps");
        let value = register.get() >> shift & self.word();
        self.execute(Work::plain(1));
        value as usize
    }

    fn write(self, csr: Csr, value: usize) {
        assert!(value as u64 <= self.word(), "{value:#x} is too wide");
        assert!(
            ![0xb00, 0xb02, 0xb80, 0xb82].contains(&csr.0),
            "firmware keeps its time by {csr:x?}"
        );
        self.execute(Work::plain(1));
        let (register, kept, shift) = self.decode(csr).expect("the write traps");
        match self.design.selectors {
            _ if !(0x323..0x340).contains(&csr.0) => {}
            Selectors::Hardwired(_) => return,
            Selectors::BitMask => assert!(value.count_ones() <= 1, "{value:#x} is undefined"),
            Selectors::Free => {}
        }
        register.update(|old| (old & !(self.word() << shift) | (value as u64) << shift) & kept);
    }
}

// SAFETY: every window makes the call that it is given.
unsafe impl Counting for &Hart {
    fn is_32_bit(self) -> bool {
        self.design.xlen == 32
    }

    fn low(self, counter: u8) -> usize {
        self.read(Csr(0xb00 + u16::from(counter)))
    }

    fn high(self, counter: u8) -> usize {
        self.read(Csr(0xb80 + u16::from(counter)))
    }

    fn open(self) -> Stamps {
        [self.read(Csr(0xb00)), self.read(Csr(0xb02))]
    }

    fn close(self) -> Stamps {
        let instructions = self.read(Csr(0xb02));
        [self.read(Csr(0xb00)), instructions]
    }

    fn window(self, call: Call<'_>) -> [Stamps; 2] {
        let opened = self.open();
        self.execute(Work::of_known_loop(&call).unwrap_or_default());
        call.run();
        [opened, self.close()]
    }
}

impl ModelledCore for Hart {
    type Driver<'a> = Driver<&'a Self>;
    /// `mcountinhibit`, and each programmable counter's event and count.
    type State = (u64, [(u64, u64); 29]);

    fn driver(&self) -> Self::Driver<'_> {
        Driver::new(self)
    }

    fn execute(&self, work: Work) {
        for (counter, count) in self.counts.iter().enumerate() {
            let amount = match (counter, self.design.selectors, self.events[counter].get()) {
                (0, ..) | (_, Selectors::BitMask, 0x1) => work.cycles,
                (2, ..) | (_, Selectors::BitMask, 0x2) => work.instructions,
                (_, Selectors::Free, INSTRUCTIONS) => work.instructions,
                (_, Selectors::Free, LOADS) => work.loads,
                (_, Selectors::Free, _) => continue,
                // The cycles without an instruction, so that this one never stands still.
                (_, _, 0x10) => work.cycles - work.instructions,
                (_, _, 0x20) => work.loads,
                (_, _, 0x100) => work.branches,
                _ => continue,
            };
            let width = if counter < 3 { 64 } else { self.design.width };
            if !self.broken.get() && self.inhibit.get() >> counter & 1 == 0 {
                count.update(|count| count.wrapping_add(amount) & u64::MAX >> (64 - width));
            }
        }
    }

    fn state(&self) -> Self::State {
        let runs_on = matches!(self.design.selectors, Selectors::Hardwired(_));
        let counter = |place: usize| {
            let count = if runs_on {
                0
            } else {
                self.counts[place + 3].get()
            };
            (self.events[place + 3].get(), count)
        };
        (self.inhibit.get(), core::array::from_fn(counter))
    }

    fn leave_used(&self) {
        self.set_fixed(u64::MAX - 1000);
        for counter in (0..32).filter(|&counter| self.is_programmable(counter)) {
            match self.design.selectors {
                Selectors::Free => self.events[counter].set(0x100 + counter as u64),
                Selectors::BitMask => self.events[counter].set(0x80),
                Selectors::Hardwired(_) => {}
            }
            self.counts[counter].set((u64::MAX >> (64 - self.design.width)) - counter as u64);
        }
        if self.design.is_recent {
            self.inhibit.set(0xffff_fffd);
        }
    }

    fn break_counters(&self) {
        self.broken.set(true);
    }

    fn tamper(&self, way: usize) -> bool {
        match way {
            0 => self.counts[2].update(|count| count.wrapping_sub(1 << 20)),
            1 if self.design.is_recent => self.inhibit.set(1 << 2),
            _ => return false,
        }
        true
    }
}
