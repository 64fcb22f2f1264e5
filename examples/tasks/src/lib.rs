//! As much of a chip's peripheral crate as the benchmarks need.
#![no_std]
#![cfg(feature = "chip")]

/// The bits of an interrupt's priority.
pub const NVIC_PRIO_BITS: u8 = 3;

/// The chip's interrupts.
#[derive(Clone, Copy)]
pub enum Interrupt {
    /// An interrupt that no device raises.
    SPARE = 5,
}

// SAFETY: each variant always has the same number.
unsafe impl cortex_m::interrupt::InterruptNumber for Interrupt {
    fn number(self) -> u16 {
        self as u16
    }
}

/// The name under which RTIC looks for the chip's interrupts.
pub use Interrupt as interrupt;
