//! The console of a chip behind a debug probe: RTT, in lines of hex.
//!
//! probe-rs passes text on as it is, and would decode a channel of defmt with its own filters.

use crate::chip_start::{self, Bus};
use crate::{Board, board};
use barebench_runtime::PROBE_PREFIX;
use barebench_runtime::kernel::Register;
use rtt_target::{ChannelMode, UpChannel, rtt_init};

struct Rtt;

board!(Rtt);

/// Up to four registers, each with some bits and their value. `cargo barebench` fills in those that set the
/// flash up.
#[unsafe(no_mangle)]
static BAREBENCH_FLASH_SET_UP: [[u32; 3]; 4] = [[0; 3]; 4];

struct Chip;

impl Bus for Chip {
    fn read(&mut self, address: usize) -> u32 {
        // SAFETY: `chip_start` and the command name only registers of the chip that the image is built for.
        unsafe { Register::at(address) }.read()
    }

    fn write(&mut self, address: usize, value: u32) {
        // SAFETY: `chip_start` and the command name only registers of the chip that the image is built for.
        unsafe { Register::at(address) }.write(value);
        // An nRF91 must have finished a write to its settings before the next access.
        barebench_runtime::arch::barrier();
    }
}

fn channel() -> Option<UpChannel> {
    // SAFETY: `set_up` has made channel 0. A fault handler may cut into a write, which then never resumes.
    unsafe { UpChannel::conjure(0) }
}

impl Board for Rtt {
    /// Prepares the chip and opens a blocking RTT channel. The probe attaches after the core has started, so
    /// a full buffer must wait for it.
    fn set_up() {
        chip_start::prepare(env!("BAREBENCH_CHIP"), &mut Chip);
        // SAFETY: this reads a static. The read is volatile because the compiler believes the static to be
        // all zeros.
        let fields = unsafe { (&raw const BAREBENCH_FLASH_SET_UP).read_volatile() };
        for [register, mask, value] in fields.into_iter().filter(|&[register, ..]| register != 0) {
            let others = Chip.read(register as usize) & !mask;
            Chip.write(register as usize, others | value);
        }
        rtt_init! {
            up: {
                0: { size: 512, mode: ChannelMode::BlockIfFull, name: "barebench", section: ".bss.barebench" }
            }
            section_cb: ".bss.barebench"
        };
    }

    fn write(bytes: &[u8]) {
        let Some(mut channel) = channel() else { return };
        channel.write(PROBE_PREFIX.as_bytes());
        for &byte in bytes {
            channel.write(
                &[byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]),
            );
        }
        channel.write(b"\n");
    }

    /// Flushes the channel and halts the core, which ends probe-rs. The exit status is always 0, because the
    /// records already report any failure.
    fn power_off(_status: u8) -> ! {
        channel().inspect(UpChannel::flush);
        semihosting::process::exit(0)
    }
}
