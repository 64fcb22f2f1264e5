//! QEMU's model of Arm's MPS2 board with a Cortex-M4.

mod faults;

use crate::boards::Board;
use crate::kernel::{self, Register};
use core::arch::{asm, global_asm};

pub(crate) mod hooks {}

const UART_DATA: Register = register(0x4000_4000);
const UART_STATE: Register = register(0x4000_4004);
const UART_CONTROL: Register = register(0x4000_4008);
const UART_DIVIDER: Register = register(0x4000_4010);
const AIRCR: Register = register(0xe000_ed0c);
const MPU_CTRL: Register = register(0xe000_ed94);
const MPU_RBAR: Register = register(0xe000_ed9c);
const MPU_RASR: Register = register(0xe000_eda0);

const fn register(address: usize) -> Register {
    // SAFETY: this module's addresses are those of the registers that they name.
    unsafe { Register::at(address) }
}

// Handlers keep the main stack pointer to themselves, because the program's may be what failed.
global_asm!(
    r#"
    .section .vectors, "a"
        .word __fault_stack_top, _start
        .rept 13
        .word {fault}
        .endr
        .word SysTick

    .section .text.boot, "ax"
    .global _start
    .thumb_func
    _start:
        // CPACR, for the floating-point unit.
        ldr r0, =0xe000ed88
        mov r1, #0xf << 20
        str r1, [r0]
        ldr r0, =__bss_start
        ldr r1, =__bss_end
        movs r2, #0
    2:  cmp r0, r1
        itt lo
        strlo r2, [r0], #4
        blo 2b
        ldr r0, =__stack_top
        msr psp, r0
        movs r0, #2
        msr control, r0
        dsb
        isb
        b {boot}
        .ltorg
    .text
    "#,
    boot = sym boot,
    fault = sym faults::entry,
);

pub(crate) struct Selected;

impl Board for Selected {
    fn write(bytes: &[u8]) {
        for &byte in bytes {
            wait_for_the_uart();
            UART_DATA.write(byte.into());
        }
    }

    /// There is no power switch. QEMU is told to end in place of a reset.
    fn power_off(_status: u8) -> ! {
        const SYSTEM_RESET: u32 = 0x05fa_0004;
        wait_for_the_uart();
        AIRCR.write(SYSTEM_RESET);
        loop {
            core::hint::spin_loop();
        }
    }

    /// The core has no caches.
    fn evict_caches() {}
}

fn wait_for_the_uart() {
    const FULL: u32 = 1;
    while UART_STATE.read() & FULL != 0 {}
}

/// Makes a region fault. Its size is a power of two, and it is aligned to that.
fn forbid(number: u32, region: core::ops::Range<usize>) {
    const VALID: u32 = 1 << 4;
    const ENABLED_WITH_NO_ACCESS: u32 = 1 << 28 | 1;
    MPU_RBAR.write(region.start as u32 | VALID | number);
    MPU_RASR.write(ENABLED_WITH_NO_ACCESS | (region.len().ilog2() - 1) << 1);
}

unsafe extern "C" fn boot() -> ! {
    const ENABLED_OVER_THE_DEFAULT_MAP: u32 = 0b101;
    UART_DIVIDER.write(25_000_000 / 115_200);
    UART_CONTROL.write(1);
    // The core reads its vectors past the MPU.
    forbid(0, 0..0x1000);
    forbid(1, kernel::stack_guard());
    MPU_CTRL.write(ENABLED_OVER_THE_DEFAULT_MAP);
    // SAFETY: the barriers only wait, and this runs once.
    unsafe {
        asm!("dsb", "isb", options(nostack));
        kernel::start(kernel::ram().end)
    }
}
