//! What firmware says to a debugger: through semihosting, through RTT and through the ITM.

use crate::bus::Core;
use crate::memory::Memory;

/// Where some bytes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// Semihosting, the ITM, or a channel of RTT that has text.
    Text,
    /// A channel of RTT that has defmt's frames.
    Defmt,
}

/// What runs a [`Machine`](crate::Machine).
pub trait Host {
    /// Takes some bytes that the firmware has written to a channel.
    fn write(&mut self, channel: Channel, bytes: &[u8]);

    /// Asked now and then, with the address at which the core stands. False stops the machine.
    fn goes_on(&mut self, address: u32) -> bool;
}

const SYS_OPEN: u32 = 0x01;
const SYS_CLOSE: u32 = 0x02;
const SYS_WRITEC: u32 = 0x03;
const SYS_WRITE0: u32 = 0x04;
const SYS_WRITE: u32 = 0x05;
const SYS_READ: u32 = 0x06;
const SYS_ISTTY: u32 = 0x09;
const SYS_FLEN: u32 = 0x0c;
const SYS_CLOCK: u32 = 0x10;
const SYS_TIME: u32 = 0x11;
const SYS_ERRNO: u32 = 0x13;
const SYS_HEAPINFO: u32 = 0x16;
const SYS_EXIT: u32 = 0x18;
const SYS_EXIT_EXTENDED: u32 = 0x20;
/// The reason for an exit that is no fault.
const APPLICATION_EXIT: u32 = 0x2_0026;
const CONSOLE_HANDLE: u32 = 1;
const FAILED: u32 = u32::MAX;

/// Up to so many bytes at an address.
fn bytes_at(memory: &mut Memory, address: u32, most: u32) -> &[u8] {
    let rest = memory.from(address);
    &rest[..rest.len().min(most as usize)]
}

fn text_at(memory: &mut Memory, address: u32) -> &[u8] {
    memory
        .from(address)
        .split(|&byte| byte == 0)
        .next()
        .unwrap_or_default()
}

/// Answers a call of semihosting, or gives the status with which it ends the machine. There are no
/// files but the console.
pub(crate) fn answer(core: &mut Core, hertz: u64, host: &mut impl Host) -> Option<u32> {
    let (parameter, memory) = (core.registers.get(1), &mut core.memory);
    let [first, second, third] =
        [0, 4, 8].map(|offset| memory.word(parameter.wrapping_add(offset)).unwrap_or(0));
    let mut said = |bytes: &[u8]| {
        host.write(Channel::Text, bytes);
        0
    };
    let result = match core.registers.get(0) {
        SYS_OPEN if bytes_at(memory, first, third) == b":tt" => CONSOLE_HANDLE,
        SYS_WRITEC => said(bytes_at(memory, parameter, 1)),
        SYS_WRITE0 => said(text_at(memory, parameter)),
        SYS_WRITE => said(bytes_at(memory, second, third)),
        // A read gives the number of bytes that it did not get, which is all of them.
        SYS_READ => third,
        SYS_ISTTY => 1,
        SYS_CLOSE | SYS_FLEN | SYS_ERRNO | SYS_HEAPINFO => 0,
        SYS_CLOCK => (u128::from(core.now) * 100 / u128::from(hertz)) as u32,
        SYS_TIME => (core.now / hertz) as u32,
        SYS_EXIT => return Some((parameter != APPLICATION_EXIT).into()),
        SYS_EXIT_EXTENDED => return Some(if first == APPLICATION_EXIT { second } else { 1 }),
        _ => FAILED,
    };
    core.registers.set(0, result);
    None
}

/// Takes all that waits in the channels of the RTT whose control block lies at this address.
pub(crate) fn drain_rtt(memory: &mut Memory, control_block: u32, host: &mut impl Host) {
    const MOST_CHANNELS: u32 = 16;
    const CHANNEL_BYTES: u32 = 24;
    if !memory.from(control_block).starts_with(b"SEGGER RTT\0") {
        return;
    }
    let channels = memory
        .word(control_block + 16)
        .unwrap_or(0)
        .min(MOST_CHANNELS);
    for channel in (1..=channels).map(|number| control_block + number * CHANNEL_BYTES) {
        let [name, buffer, size, written, read] =
            [0, 4, 8, 12, 16].map(|offset| memory.word(channel + offset).unwrap_or(0));
        if written == read || written.max(read) >= size {
            continue;
        }
        let kind = if text_at(memory, name) == b"defmt" {
            Channel::Defmt
        } else {
            Channel::Text
        };
        let parts = if read < written {
            [read..written, 0..0]
        } else {
            [read..size, 0..written]
        };
        for part in parts {
            host.write(
                kind,
                bytes_at(memory, buffer.wrapping_add(part.start), part.len() as u32),
            );
        }
        if let Some(word) = memory.from(channel + 16).first_chunk_mut() {
            *word = written.to_le_bytes();
        }
    }
}
