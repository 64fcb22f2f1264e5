//! The sending half of COM1. Where there is none its status reads as all ones, so nothing waits.

use x86_64::instructions::port::Port;

const COM1: u16 = 0x3f8;

/// Sets 115200 baud, 8 bits, no parity and one stop bit.
pub(super) fn set_up() {
    let no_interrupts = (1, 0);
    let divisor_of_one = [(3, 0x80), (0, 1), (1, 0)];
    let (eight_bits, fifo, ready) = ((3, 0x03), (2, 0x07), (4, 0x03));
    let rest = [eight_bits, no_interrupts, fifo, ready];
    for (register, value) in divisor_of_one.into_iter().chain(rest) {
        // SAFETY: these ports are the UART's on every PC.
        unsafe { Port::<u8>::new(COM1 + register).write(value) };
    }
}

pub(super) fn write(bytes: &[u8]) {
    const FIFO_BYTES: usize = 16;
    const FIFO_EMPTY: u8 = 1 << 5;
    for burst in bytes.chunks(FIFO_BYTES) {
        // SAFETY: these ports are the UART's on every PC.
        unsafe {
            while Port::<u8>::new(COM1 + 5).read() & FIFO_EMPTY == 0 {}
            burst.iter().for_each(|&byte| Port::new(COM1).write(byte));
        }
    }
}
