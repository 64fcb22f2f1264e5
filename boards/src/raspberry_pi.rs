//! The BCM2836 and BCM2837 of the Raspberry Pi 2 and 3, whose devices are the same.

use crate::pl011::Pl011;
use crate::{Board, board};
use barebench_runtime::arch;
use barebench_runtime::kernel::{self, Register};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

const PERIPHERALS: usize = 0x3f00_0000;
/// Where cores 1 to 3 wait for an address to jump to: the spin table in 64 bits, which starts as
/// zeros, and their fourth mailboxes in 32.
const RELEASE: [usize; 3] = match usize::BITS {
    64 => [0xe0, 0xe8, 0xf0],
    _ => [0x4000_009c, 0x4000_00ac, 0x4000_00bc],
};

// SAFETY: UART0 is there.
const UART: Pl011 = unsafe { Pl011::at(PERIPHERALS + 0x20_1000) };
const MAILBOX_READ: Register = peripheral(0xb880);
const MAILBOX_READ_STATUS: Register = peripheral(0xb898);
const MAILBOX_WRITE: Register = peripheral(0xb8a0);
const RESET_CONTROL: Register = peripheral(0x10_001c);
const RESET_STATUS: Register = peripheral(0x10_0020);
const WATCHDOG: Register = peripheral(0x10_0024);
const PINS_10_TO_19: Register = peripheral(0x20_0004);

const GET_CLOCK_RATE: u32 = 0x3_0002;
const GET_MAX_CLOCK_RATE: u32 = 0x3_0004;
const SET_CLOCK_RATE: u32 = 0x3_8002;
const GET_THROTTLED: u32 = 0x3_0046;
const UART_CLOCK: u32 = 2;
const CORE_CLOCK: u32 = 3;

static CORE_HERTZ: AtomicU32 = AtomicU32::new(0);

const fn peripheral(offset: usize) -> Register {
    // SAFETY: the offsets above are those of the registers that they name.
    unsafe { Register::at(PERIPHERALS + offset) }
}

struct RaspberryPi;

board!(RaspberryPi);

impl Board for RaspberryPi {
    fn set_up() {
        // The waiting cores spin, and use the bus. The boot code puts all but the first to sleep.
        for address in RELEASE {
            // SAFETY: the word belongs to a waiting core, and lies outside the image.
            unsafe { Register::at(address) }.write(kernel::ram().start as u32);
        }
        // Function 0 of GPIO 14 is UART0's output. A Pi 3 starts with its other UART there.
        PINS_10_TO_19.write(PINS_10_TO_19.read() & !(0b111 << 12) | 0b100 << 12);
        // The firmware starts the core slowly, and how many cycles a miss takes follows the clock.
        ask(
            SET_CLOCK_RATE,
            [CORE_CLOCK, rate(GET_MAX_CLOCK_RATE, CORE_CLOCK)],
        );
        CORE_HERTZ.store(rate(GET_CLOCK_RATE, CORE_CLOCK), Relaxed);
        // The UART's clock rate is asked for, because it has changed between the firmware's releases.
        UART.set_up(rate(GET_CLOCK_RATE, UART_CLOCK));
    }

    fn clock_hertz() -> Option<u32> {
        Some(CORE_HERTZ.load(Relaxed)).filter(|&hertz| hertz != 0)
    }

    fn was_throttled() -> bool {
        /// Asks the firmware to forget what it reports as having happened.
        const FORGET: u32 = 0xffff;
        /// The clock is capped, throttled or held down by heat, or has been.
        const SLOWED: u32 = 0b1110 << 16 | 0b1110;
        let [state, _] = ask(GET_THROTTLED, [FORGET, 0]);
        // Firmware that does not know the tag leaves `FORGET` in the message.
        state != FORGET && state & SLOWED != 0
    }

    fn write(bytes: &[u8]) {
        UART.write(bytes);
    }

    /// Resets into partition 63, which the firmware takes as an order to halt.
    fn power_off(_status: u8) -> ! {
        const PASSWORD: u32 = 0x5a00_0000;
        const PARTITION_63: u32 = 0x555;
        const FULL_RESET: u32 = 0x20;
        UART.drain();
        RESET_STATUS.write(PASSWORD | RESET_STATUS.read() & 0xff_ffff | PARTITION_63);
        WATCHDOG.write(PASSWORD | 10);
        RESET_CONTROL.write(PASSWORD | RESET_CONTROL.read() & 0xff_ffcf | FULL_RESET);
        arch::sleep()
    }
}

/// Asks the firmware about a clock, and gives the rate in its answer.
fn rate(tag: u32, clock: u32) -> u32 {
    ask(tag, [clock, 0])[1]
}

/// Sends the firmware two words under a tag, and gives what it has put in their place.
fn ask(tag: u32, [first, second]: [u32; 2]) -> [u32; 2] {
    const UNCACHED_ALIAS: u32 = 0xc000_0000;
    const PROPERTY_CHANNEL: u32 = 8;
    const EMPTY: u32 = 1 << 30;

    // The message has a cache line to itself, so that nothing fetches the line until the answer is there.
    #[repr(align(64))]
    struct Message([u32; 12]);

    let mut message = Message([48, 0, tag, 12, 0, first, second, 0, 0, 0, 0, 0]);
    let words = (&raw mut message.0).cast::<u32>();
    let letter = words.expose_provenance() as u32 | UNCACHED_ALIAS | PROPERTY_CHANNEL;
    // The firmware reads and writes past the caches.
    arch::evict_caches();
    arch::barrier();
    MAILBOX_WRITE.write(letter);
    while MAILBOX_READ_STATUS.read() & EMPTY != 0 || MAILBOX_READ.read() != letter {}
    arch::evict_caches();
    arch::barrier();
    // SAFETY: the firmware has put its answer in the message.
    [5, 6].map(|place| unsafe { words.add(place).read_volatile() })
}
