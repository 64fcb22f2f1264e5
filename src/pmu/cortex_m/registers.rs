//! The registers of the private peripheral bus that the driver uses.

use crate::pmu::Call;

/// A register's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u32);

pub(super) const DWT_CTRL: Register = Register(0xe000_1000);
pub(super) const DWT_LAR: Register = Register(0xe000_1fb0);
pub(super) const DWT_LSR: Register = Register(0xe000_1fb4);
pub(super) const ICTR: Register = Register(0xe000_e004);
pub(super) const SYST_CSR: Register = Register(0xe000_e010);
pub(super) const SYST_RVR: Register = Register(0xe000_e014);
pub(super) const SYST_CVR: Register = Register(0xe000_e018);
pub(super) const NVIC_ISER: Register = Register(0xe000_e100);
pub(super) const NVIC_ICER: Register = Register(0xe000_e180);
pub(super) const CPUID: Register = Register(0xe000_ed00);
pub(super) const ICSR: Register = Register(0xe000_ed04);
pub(super) const SHPR3: Register = Register(0xe000_ed20);
pub(super) const DEMCR: Register = Register(0xe000_edfc);

impl Register {
    /// The register this many words further on.
    pub(super) const fn plus(self, words: usize) -> Self {
        Self(self.0 + 4 * words as u32)
    }
}

/// The two stores that open and close a window.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Switch {
    /// The address that both stores go to.
    pub register: u32,
    /// The value that starts counting.
    pub on: u32,
    /// The value that stops counting.
    pub off: u32,
}

/// What the SysTick handler has seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wraps {
    /// The calls of the handler.
    pub served: u32,
    /// The calls that found the timer running, and so were counted with the body.
    pub counted: u32,
    /// The ticks from the wrap to each call, joined by OR.
    pub delays: u32,
}

/// A core's registers: the real ones on the target, a strict model in tests.
///
/// # Safety
/// Each method that is given a `Call` must make it, once, unless it panics: its result is then read.
pub unsafe trait Registers: Copy {
    /// Whether the SysTick exception goes to the library's handler.
    fn has_handler(self) -> bool;

    /// What the SysTick handler has seen since the last call of this method.
    fn take_wraps(self) -> Wraps;

    /// Whether the code may touch these registers.
    fn is_privileged(self) -> bool;

    /// Tells cores apart. The architecture has no such number, so real cores all give 0.
    fn number(self) -> u32;

    /// A load.
    fn read(self, register: Register) -> u32;

    /// A store. Its effect is certain only after a barrier.
    fn write(self, register: Register, value: u32);

    /// DSB and ISB.
    fn barrier(self);

    /// Switches on, makes the call and switches off. Gives the register as the call left it.
    fn window(self, switch: &Switch, call: Call<'_>) -> u32;

    /// Like [`window`](Self::window), around a loop of 16 instructions, all but one of which are additions.
    fn window_on_adds(self, switch: &Switch, rounds: usize) -> u32;
}
