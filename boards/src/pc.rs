//! A PC, with COM1 as its console.

use crate::{Board, board};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use x86_64::instructions::{hlt, port::Port};

const COM1: u16 = 0x3f8;

/// How often to poll for an empty FIFO. A poll takes about a microsecond, and a full FIFO 1.4 ms to drain.
const MOST_POLLS: u32 = 2_000_000;

/// Set while COM1 stays busy, as an absent port may for ever. Writes then poll only once, and the results are
/// read from the screen.
#[unsafe(link_section = ".bss.barebench")]
static IS_STUCK: AtomicBool = AtomicBool::new(false);

struct Pc;

board!(Pc);

impl Board for Pc {
    /// Sets 115200 baud, 8 bits, no parity and one stop bit.
    fn set_up() {
        let no_interrupts = (1, 0);
        let divisor_of_one = [(3, 0x80), (0, 1), (1, 0)];
        let (eight_bits, fifo, ready) = ((3, 0x03), (2, 0x07), (4, 0x03));
        let rest = [eight_bits, no_interrupts, fifo, ready];
        for (register, value) in divisor_of_one.into_iter().chain(rest) {
            // SAFETY: these ports are the UART's on every PC.
            unsafe { Port::<u8>::new(COM1 + register).write(value) };
        }
    }

    fn write(bytes: &[u8]) {
        const FIFO_BYTES: usize = 16;
        const FIFO_EMPTY: u8 = 1 << 5;
        for burst in bytes.chunks(FIFO_BYTES) {
            // SAFETY: this port is the UART's on every PC.
            let is_empty = |_| unsafe { Port::<u8>::new(COM1 + 5).read() } & FIFO_EMPTY != 0;
            let polls = if IS_STUCK.load(Relaxed) {
                1
            } else {
                MOST_POLLS
            };
            IS_STUCK.store(!(0..polls).any(is_empty), Relaxed);
            for &byte in burst {
                // SAFETY: this is the UART's data port on every PC.
                unsafe { Port::new(COM1).write(byte) };
            }
        }
    }

    /// Ends QEMU. A real PC halts instead, so that its screen can still be read.
    fn power_off(_status: u8) -> ! {
        // SAFETY: QEMU's exit device is at this port. It exits with status 33.
        unsafe { Port::new(0xf4).write(0x10_u32) };
        loop {
            hlt();
        }
    }
}
