//! IBM Z, entered in 64-bit mode with translation off.

mod interruptions;
pub mod sclp;
mod tables;

/// Interruptions, for test kernels.
pub mod hooks {
    pub use super::interruptions::{Interrupted, set_program_handler};
}

use crate::kernel;
use core::arch::{asm, global_asm};
use core::ops::Range;

/// The bits of a PSW's mask that select 64-bit addresses.
const PSW_64_BIT: u64 = 0b11 << 31;
const PSW_WAIT: u64 = 1 << 49;

/// A program-status word.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Psw {
    mask: u64,
    address: u64,
}

global_asm!(
    r#"
    .section .text.boot, "ax"
    .global _start
    _start:
        sam64
        // A move from an empty source fills its target with zeros.
        larl %r2, __bss_start
        larl %r3, __bss_end
        sgr %r3, %r2
        lghi %r4, 0
        lghi %r5, 0
    2:  mvcle %r2, %r4, 0
        jo 2b
        // A function saves its registers in 160 bytes that its caller provides.
        larl %r15, __stack_top - 160
        brasl %r14, {boot}
    .text
    "#,
    boot = sym boot,
);

/// Stops the CPU for good, with `code` in the place of its address.
pub fn disabled_wait(code: u64) -> ! {
    let wait = Psw {
        mask: PSW_64_BIT | PSW_WAIT,
        address: code,
    };
    // With no timer set, QEMU warns that the CPU sleeps for ever.
    const A_DAY: u64 = 86_400_000_000 << 12;
    // SAFETY: no interruption is enabled, so the wait never ends.
    unsafe {
        asm!(
            "spt 0({})", "lpswe 0({})",
            in(reg_addr) &A_DAY, in(reg_addr) &wait, options(noreturn, nostack),
        )
    }
}

fn mapped_heap() -> Range<usize> {
    kernel::heap().start..kernel::heap().end.min(tables::MAPPED_BYTES)
}

/// Empties a core's own caches by reading other memory through them, because no instruction does so.
pub(crate) fn evict_caches() {
    const LINE_BYTES: usize = 256;
    const LARGEST_LEVEL_2: usize = 36 << 20;
    let heap = mapped_heap();
    let start = heap.start.max(heap.end.saturating_sub(LARGEST_LEVEL_2));
    for line in (start..heap.end).step_by(LINE_BYTES) {
        // SAFETY: this RAM is mapped, and the value is not used.
        unsafe { asm!("llgc {0}, 0({0})", inout(reg_addr) line => _, options(nostack)) };
    }
    // SAFETY: the CPU fills its TLB again from the same tables.
    unsafe { asm!("ptlb", options(nostack)) };
}

unsafe extern "C" fn boot() -> ! {
    const FLOATING_POINT_AND_VECTORS: u64 = 0b11 << 17;
    const TRANSLATION: u8 = 0x04;
    // SAFETY: this runs once, and the tables map the running code and its stack to themselves.
    unsafe {
        interruptions::install();
        let controls = [FLOATING_POINT_AND_VECTORS, tables::build()];
        asm!(
            "lctlg %c0, %c1, 0({controls})", "ptlb", "stosm 0({unused}), {on}",
            controls = in(reg_addr) &controls, unused = in(reg_addr) &mut 0u8,
            on = const TRANSLATION, options(nostack),
        );
        kernel::set_up_board();
        kernel::start(mapped_heap().end)
    }
}
