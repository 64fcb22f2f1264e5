//! Every Cortex-M. The assembly is all ARMv6-M, and the core is asked what more it has.
//!
//! Everything runs on the main stack, as in firmware that `cortex-m-rt` starts.

mod caches;
mod faults;
mod mpu;

pub(crate) use caches::evict as evict_caches;

use bit_field::BitField;
use crate::kernel::{self, Register};
use core::arch::{asm, global_asm};

/// Test kernels need nothing here.
pub mod hooks {}

const CPUID: Register = register(0xe000_ed00);
const VTOR: Register = register(0xe000_ed08);
const CPACR: Register = register(0xe000_ed88);

/// The interrupts in the vector table: the most that the target's cores can have, or that chips do have.
const INTERRUPTS: usize = if cfg!(target_has_atomic = "8") { 240 } else { 32 };

const fn register(address: usize) -> Register {
    // SAFETY: this module's addresses are those of the registers that they name.
    unsafe { Register::at(address) }
}

// The linker script sends each named handler that the user lacks to `__barebench_fault`. Faults are
// always ours, so that they are reported, and so is SysTick, which counts.
global_asm!(
    r#"
    .section .vectors, "a"
        .word __stack_top, _start, NonMaskableInt
        .rept 5
        .word __barebench_fault
        .endr
    // Boot ROMs read the reserved words as settings, one of which can lock the debug port.
        .word 0, 0, 0, SVCall, DebugMonitor, 0, PendSV, {systick}
    // The linker puts the table of `interrupts!` between the section above and the one below.
    .section .vectors.unhandled, "a"
        .rept {interrupts}
        .word __barebench_fault
        .endr

    .section .text.boot, "ax"
    .global _start
    .thumb_func
    _start:
        // A boot loader or a debugger may not have read the vectors.
        ldr r0, =__stack_top
        mov sp, r0
        bl {prepare_core}
        ldr r0, =__data_start
        ldr r1, =__bss_start
        ldr r2, =__data_in_flash
        b 3f
    2:  ldm r2!, {{r3}}
        stm r0!, {{r3}}
    3:  cmp r0, r1
        blo 2b
        ldr r1, =__bss_end
        movs r3, #0
        b 5f
    4:  stm r0!, {{r3}}
    5:  cmp r0, r1
        blo 4b
        bl {boot}
        .ltorg
    .text
    "#,
    boot = sym boot,
    interrupts = const INTERRUPTS,
    prepare_core = sym prepare_core,
    systick = sym barebench::pmu::cortex_m::count_a_wrap,
);

/// Whether the core is ARMv6-M or ARMv8-M Baseline, which have no FPU and no register that tells faults
/// apart.
fn is_baseline() -> bool {
    CPUID.read().get_bits(16..20) == 0xc
}

/// Lets a change to the core's settings take effect.
pub fn barrier() {
    // SAFETY: these only wait.
    unsafe { asm!("dsb", "isb", options(nostack, preserves_flags)) };
}

/// Turns the FPU on and points VTOR at the vectors. It runs before the statics have their values, and uses
/// none.
extern "C" fn prepare_core() {
    const FULL_ACCESS_TO_THE_FPU: u32 = 0xf << 20;
    if !is_baseline() {
        CPACR.write(FULL_ACCESS_TO_THE_FPU);
    }
    // An M0 has no VTOR, and ignores this write.
    VTOR.write(kernel::code().start as u32);
    barrier();
}

unsafe extern "C" fn boot() -> ! {
    kernel::set_up_board();
    // The null page may hold the vectors, which the core reads past the MPU.
    mpu::forbid([kernel::null_page(), kernel::stack_guard()]);
    // SAFETY: this runs once, and no code has masked interrupts to protect anything.
    unsafe {
        unmask_interrupts();
        kernel::start(kernel::heap().end)
    }
}

/// Masks interrupts, and says whether they were unmasked before.
#[inline]
pub(crate) fn mask_interrupts() -> bool {
    let mask: u32;
    // SAFETY: it only delays interrupts.
    unsafe { asm!("mrs {}, primask", "cpsid i", out(reg) mask, options(nostack, preserves_flags)) };
    mask & 1 == 0
}

/// # Safety
/// No critical section may be open.
#[inline]
pub(crate) unsafe fn unmask_interrupts() {
    // SAFETY: the caller's promise.
    unsafe { asm!("cpsie i", options(nostack, preserves_flags)) };
}
