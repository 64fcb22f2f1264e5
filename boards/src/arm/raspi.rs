//! The BCM2836 and BCM2837 of the Raspberry Pi 2 and 3, whose devices are the same.

use super::pl011::Pl011;
use super::{Machine, Register};
use crate::boards::selected::RELEASE;
use core::ops::Range;

const PERIPHERALS: Range<u64> = 0x3f00_0000..0x4000_0000;
const CORE_LOCAL: Range<u64> = 0x4000_0000..0x4010_0000;

const MAILBOX_READ: Register = peripheral(0xb880);
const MAILBOX_READ_STATUS: Register = peripheral(0xb898);
const MAILBOX_WRITE: Register = peripheral(0xb8a0);
const RESET_CONTROL: Register = peripheral(0x10_001c);
const RESET_STATUS: Register = peripheral(0x10_0020);
const WATCHDOG: Register = peripheral(0x10_0024);
const PINS_10_TO_19: Register = peripheral(0x20_0004);

const fn peripheral(offset: usize) -> Register {
    // SAFETY: the offsets above are those of the registers that they name.
    unsafe { Register::at(PERIPHERALS.start as usize + offset) }
}

pub(crate) struct Raspi;

impl Machine for Raspi {
    const DEVICES: &[Range<u64>] = &[PERIPHERALS, CORE_LOCAL];
    // SAFETY: UART0 is there.
    const UART: Pl011 = unsafe { Pl011::at(0x3f20_1000) };

    fn prepare() {
        // The waiting cores spin, and use the bus. The boot code puts all but the first to sleep.
        for address in RELEASE {
            // SAFETY: the word belongs to a waiting core, and lies outside the image.
            unsafe { Register::at(address) }.write(crate::kernel::ram().start as u32);
        }
        // Function 0 of GPIO 14 is UART0's output. A Pi 3 starts with its other UART there.
        PINS_10_TO_19.write(PINS_10_TO_19.read() & !(0b111 << 12) | 0b100 << 12);
        Self::UART.set_up(uart_clock_hz());
    }

    /// Resets into partition 63, which the firmware takes as an order to halt.
    fn power_down() {
        const PASSWORD: u32 = 0x5a00_0000;
        const PARTITION_63: u32 = 0x555;
        const FULL_RESET: u32 = 0x20;
        RESET_STATUS.write(PASSWORD | RESET_STATUS.read() & 0xff_ffff | PARTITION_63);
        WATCHDOG.write(PASSWORD | 10);
        RESET_CONTROL.write(PASSWORD | RESET_CONTROL.read() & 0xff_ffcf | FULL_RESET);
    }
}

/// Asks the firmware, as the rate has changed between its releases. The caches must be off.
fn uart_clock_hz() -> u32 {
    const GET_CLOCK_RATE: u32 = 0x3_0002;
    const UART_CLOCK: u32 = 2;
    const UNCACHED_ALIAS: u32 = 0xc000_0000;
    const PROPERTY_CHANNEL: u32 = 8;
    const EMPTY: u32 = 1 << 30;

    #[repr(align(16))]
    struct Message([u32; 8]);

    let mut message = Message([32, 0, GET_CLOCK_RATE, 8, 0, UART_CLOCK, 0, 0]);
    let words = (&raw mut message.0).cast::<u32>();
    let letter = words.expose_provenance() as u32 | UNCACHED_ALIAS | PROPERTY_CHANNEL;
    // SAFETY: a barrier, so that the firmware sees the message.
    unsafe { core::arch::asm!("dsb sy", options(nostack)) };
    MAILBOX_WRITE.write(letter);
    while MAILBOX_READ_STATUS.read() & EMPTY != 0 || MAILBOX_READ.read() != letter {}
    // SAFETY: the firmware has put its answer in the message.
    unsafe {
        core::arch::asm!("dsb sy", options(nostack));
        words.add(6).read_volatile()
    }
}
