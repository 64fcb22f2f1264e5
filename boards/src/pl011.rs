//! The sending half of a PL011 UART.

use arm_pl011_uart::{DataBits, LineConfig, Parity, StopBits, Uart, UniqueMmioPointer};
use core::num::NonZeroUsize;
use core::ptr::NonNull;

const BAUD: u32 = 115_200;
const LINE: LineConfig = LineConfig {
    data_bits: DataBits::Bits8,
    parity: Parity::None,
    stop_bits: StopBits::One,
};

#[derive(Clone, Copy)]
pub(crate) struct Pl011(NonZeroUsize);

impl Pl011 {
    /// # Safety
    /// A PL011 must lie at `base`.
    pub(crate) const unsafe fn at(base: usize) -> Self {
        Self(NonZeroUsize::new(base).unwrap())
    }

    fn driver(self) -> Uart<'static> {
        // SAFETY: `at` vouched for the device. One core has the console, and a fault that
        // interrupts a write never returns to it.
        Uart::new(unsafe { UniqueMmioPointer::new(NonNull::with_exposed_provenance(self.0)) })
    }

    pub(crate) fn set_up(self, clock_hz: u32) {
        // No divisor fits a clock of 0. The UART then stays as the firmware left it.
        let _ = self.driver().enable(LINE, BAUD, clock_hz);
    }

    pub(crate) fn write(self, bytes: &[u8]) {
        let mut uart = self.driver();
        for &byte in bytes {
            while uart.is_tx_fifo_full() {}
            uart.write_word(byte);
        }
    }

    pub(crate) fn drain(self) {
        while self.driver().is_busy() {}
    }
}
