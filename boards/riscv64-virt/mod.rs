//! QEMU's `virt` machine in machine mode, with no firmware. `riscv32-virt` runs this code too.

use crate::boards::Board;
use crate::failure::{self, Trap};
use crate::kernel::{self, Register};
use core::arch::{asm, global_asm};
use core::ptr;

pub(crate) mod hooks {}

const UART_DATA: *mut u8 = ptr::with_exposed_provenance_mut(0x1000_0000);
const UART_STATUS: *const u8 = ptr::with_exposed_provenance(0x1000_0005);
// SAFETY: the machine's power switch is there.
const FINISHER: Register = unsafe { Register::at(0x10_0000) };

global_asm!(
    r#"
    .section .text.boot, "ax"
    .global _start
    _start:
        csrr t0, mhartid
        bnez t0, 4f
        lla t0, 5f
        csrw mtvec, t0
        // The floating-point unit, where there is one.
        li t0, 1 << 13
        csrs mstatus, t0
        lla t0, __bss_start
        lla t1, __bss_end
    2:  bgeu t0, t1, 3f
        sw zero, 0(t0)
        addi t0, t0, 4
        j 2b
    3:  lla sp, __stack_top
        tail {boot}
    4:  wfi
        j 4b

    .p2align 2
    5:  lla sp, __fault_stack_top
        csrr a0, mcause
        csrr a1, mepc
        csrr a2, mtval
        mv a3, ra
        tail {fault}
    .text
    "#,
    boot = sym boot,
    fault = sym fault,
);

pub(crate) struct Selected;

impl Board for Selected {
    fn write(bytes: &[u8]) {
        const HAS_ROOM: u8 = 1 << 5;
        for &byte in bytes {
            // SAFETY: the machine's 16550 is there.
            unsafe {
                while UART_STATUS.read_volatile() & HAS_ROOM == 0 {}
                UART_DATA.write_volatile(byte);
            }
        }
    }

    fn power_off(status: u8) -> ! {
        FINISHER.write(match status {
            0 => 0x5555,
            _ => 0x3333 | u32::from(status) << 16,
        });
        loop {
            core::hint::spin_loop();
        }
    }

    /// The machine has no data caches.
    fn evict_caches() {
        // SAFETY: instructions and translations are fetched again.
        unsafe { asm!("fence.i", "sfence.vma", options(nostack)) };
    }
}

/// Machine mode has no paging, but locked PMP entries bind it too.
unsafe extern "C" fn boot() -> ! {
    const LOCKED_RANGE_WITH_NO_ACCESS: usize = 0x88;
    const NULL_PAGE_END: usize = 0x1000;
    let guard = kernel::stack_guard();
    // SAFETY: nothing lies in the first page or in the guard, and this runs once.
    unsafe {
        asm!(
            "csrw pmpaddr0, {}", "csrw pmpaddr1, {}", "csrw pmpaddr2, {}", "csrw pmpcfg0, {}",
            "sfence.vma",
            in(reg) NULL_PAGE_END >> 2, in(reg) guard.start >> 2, in(reg) guard.end >> 2,
            in(reg) LOCKED_RANGE_WITH_NO_ACCESS << 16 | LOCKED_RANGE_WITH_NO_ACCESS,
            options(nostack),
        );
        kernel::start(kernel::ram().end)
    }
}

extern "C" fn fault(cause: usize, pc: usize, value: usize, link: usize) -> ! {
    let (name, address) = match cause {
        0 | 4 | 6 => ("misaligned access", Some(value)),
        1 => ("instruction access fault", Some(value)),
        2 => ("illegal instruction", None),
        3 => ("breakpoint", None),
        5 => ("load access fault", Some(value)),
        7 => ("store access fault", Some(value)),
        8..=11 => ("unexpected environment call", None),
        _ => ("unexpected trap", None),
    };
    let caller = Some(link);
    failure::fault(
        name,
        Trap {
            pc,
            caller,
            address,
        },
    )
}
