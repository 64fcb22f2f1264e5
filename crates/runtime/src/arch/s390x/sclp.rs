//! The service-call logical processor's ASCII console, which passes any bytes.

use bit_field::BitField;
use super::{PSW_64_BIT, PSW_WAIT, Psw};
use core::arch::{asm, naked_asm};

const WRITE_EVENT_DATA: u32 = 0x0076_0005;
const WRITE_EVENT_MASK: u32 = 0x0078_0005;

const HEADER_BYTES: usize = 8;
const EVENT_HEADER_BYTES: usize = 6;
const BLOCK_BYTES: usize = 4096;

/// A service-call control block, which must not cross a page. It starts with its length.
#[repr(align(4096))]
struct Block([u8; BLOCK_BYTES]);

/// The block for every call. On the stack it would add two pages to the peak of a benchmark that logs.
#[unsafe(link_section = ".bss.barebench")]
static mut BLOCK: Block = Block([0; BLOCK_BYTES]);

/// Says that this program sends ASCII console data, and receives nothing.
pub fn set_up() {
    const MASK_BYTES: [u8; 4] = 4u32.to_be_bytes();
    const ASCII_CONSOLE: [u8; 4] = 0x40u32.to_be_bytes();
    call(
        WRITE_EVENT_MASK,
        &[&MASK_BYTES, &[0; 4], &ASCII_CONSOLE, &[0; 8]],
    );
}

/// Sends bytes, and waits until they have gone.
pub fn write(bytes: &[u8]) {
    const ASCII_CONSOLE_DATA: [u8; 4] = [0x1a, 0, 0, 0];
    for piece in bytes.chunks(BLOCK_BYTES - HEADER_BYTES - EVENT_HEADER_BYTES) {
        let length = ((EVENT_HEADER_BYTES + piece.len()) as u16).to_be_bytes();
        call(WRITE_EVENT_DATA, &[&length, &ASCII_CONSOLE_DATA, piece]);
    }
}

/// Sends a command, with these parts after the block's header, and waits until it is done.
fn call(command: u32, parts: &[&[u8]]) {
    const BUSY: u32 = 2;
    let block = &raw mut BLOCK;
    // SAFETY: one CPU runs, and a call that a fault cuts short never resumes.
    let block = unsafe { &mut (*block).0 };
    let mut length = HEADER_BYTES;
    for part in parts {
        block[length..][..part.len()].copy_from_slice(part);
        length += part.len();
    }
    block[..HEADER_BYTES].copy_from_slice(&((length as u64) << 48).to_be_bytes());
    loop {
        let mask: u32;
        // SAFETY: the block is mapped to itself, and stays borrowed until the signal has come.
        unsafe {
            asm!(
                ".insn rre, 0xb2200000, {command}, {block}", "ipm {command}",
                command = inout(reg) command => mask, block = in(reg) block.as_mut_ptr(),
                options(nostack),
            );
            match mask.get_bits(28..30) {
                0 => return await_service_signal(),
                BUSY => {}
                _ => return,
            }
        }
    }
}

/// Waits with no other interruption enabled, and a new PSW that leads back here.
#[unsafe(naked)]
unsafe extern "C" fn await_service_signal() {
    const PSW_EXTERNAL: u64 = 1 << 56;
    static WAIT: Psw = Psw {
        mask: PSW_64_BIT | PSW_WAIT | PSW_EXTERNAL,
        address: 0,
    };
    // The caller's save area holds the masks at 16, CR0 at 24 and 32, and the new PSW at 40.
    naked_asm!(
        "stnsm 16(%r15), 0xb8",
        "stctg %c0, %c0, 24(%r15)",
        "mvc 32(6, %r15), 24(%r15)",
        "mvhhi 38(%r15), {service_signal}",
        "lctlg %c0, %c0, 32(%r15)",
        "mvc 40(16, %r15), {new_psw}",
        "larl %r1, 2f",
        "stg %r1, {new_psw} + 8",
        "larl %r1, {wait}",
        "lpswe 0(%r1)",
        "2: mvc {new_psw}(16, %r0), 40(%r15)",
        "lctlg %c0, %c0, 24(%r15)",
        "ssm 16(%r15)",
        "br %r14",
        service_signal = const 0x200,
        new_psw = const 0x1b0,
        wait = sym WAIT,
    )
}
