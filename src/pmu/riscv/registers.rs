//! What the drivers need of a hart: the real instructions on the target, a strict model in tests.

use crate::pmu::Call;

/// A register's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Csr(pub u16);

impl Csr {
    /// `mcountinhibit`.
    pub(super) const INHIBIT: Self = Self(0x320);
    /// Espressif's event, mode and count.
    pub(super) const MPCER: Self = Self(0x7e0);
    pub(super) const MPCMR: Self = Self(0x7e1);
    pub(super) const MPCCR: Self = Self(0x7e2);

    /// `mcycle`, `minstret` or an `mhpmcounter`.
    pub(super) const fn count(counter: u8) -> Self {
        Self(0xb00 + counter as u16)
    }

    /// The upper half of a counter, on RV32.
    pub(super) const fn count_high(counter: u8) -> Self {
        Self(0xb80 + counter as u16)
    }

    /// An `mhpmevent`.
    pub(super) const fn event(counter: u8) -> Self {
        Self(0x320 + counter as u16)
    }

    /// The upper half of an `mhpmevent`, on RV32 with Sscofpmf.
    pub(super) const fn event_high(counter: u8) -> Self {
        Self(0x720 + counter as u16)
    }
}

/// `mcycle` and `minstret`, or on RV32 their lower halves.
pub type Stamps = [usize; 2];

/// The standard counters, as the mode in which the driver runs reads them.
///
/// # Safety
/// `window` must make its call, once, unless it panics: the call's result is then read.
pub unsafe trait Counting: Copy {
    /// Whether a register holds 32 bits.
    fn is_32_bit(self) -> bool;

    /// Reads a counter that exists, or on RV32 its lower half.
    fn low(self, counter: u8) -> usize;

    /// Reads the upper half of a counter, on RV32.
    fn high(self, counter: u8) -> usize;

    /// Opens a window: a fence, then reads of the cycles and the instructions.
    fn open(self) -> Stamps;

    /// Closes a window: a fence, then reads of the instructions and the cycles.
    fn close(self) -> Stamps;

    /// Opens a window, makes the call and closes it.
    fn window(self, call: Call<'_>) -> [Stamps; 2];
}

/// A hart in machine mode.
pub trait Registers: Counting {
    /// `mvendorid`, `marchid`, `mimpid` and `mhartid`.
    fn ids(self) -> [usize; 4];

    /// Reads a register under a trap handler. None if no handler can be installed.
    fn exists(self, csr: Csr) -> Option<bool>;

    /// Reads a register that exists.
    fn read(self, csr: Csr) -> usize;

    /// Writes a register that exists.
    fn write(self, csr: Csr, value: usize);
}

/// A hart in supervisor mode, and the firmware below it.
pub trait Firmware: Counting {
    /// Whether the firmware lets this counter be read.
    fn can_read(self, counter: u8) -> bool;

    /// Calls a function of an SBI extension, and gives its value or its error code.
    fn call(self, extension: usize, function: usize, arguments: [usize; 6])
    -> Result<usize, isize>;
}

/// A hart of the ESP32-C3 family.
///
/// # Safety
/// `window` must make its call, once, unless it panics: the call's result is then read.
pub unsafe trait EspressifRegisters: Copy {
    /// `mvendorid`, `marchid`, `mimpid` and `mhartid`.
    fn ids(self) -> [usize; 4];

    /// Whether `mpccr` can be read without a trap.
    fn has_counter(self) -> bool;

    /// Reads `mpcer`, `mpcmr` or `mpccr`, after a fence.
    fn read(self, csr: Csr) -> u32;

    /// Writes `mpcer`, `mpcmr` or `mpccr`.
    fn write(self, csr: Csr, value: u32);

    /// Reads `mpccr`, makes the call and reads it again.
    fn window(self, call: Call<'_>) -> [u32; 2];
}
