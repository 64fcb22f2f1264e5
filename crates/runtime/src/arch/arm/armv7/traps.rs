//! ARMv7's part of [`crate::traps`].
#![allow(missing_docs, clippy::missing_safety_doc, reason = "see `traps/absent.rs`")]

use super::cpu::{self, Tables};
use crate::kernel::paging;
use crate::traps::{self, Lack, SYSTEM_CALL, SecondCore, WINDOW, Wrapper};
use core::arch::{asm, global_asm, naked_asm};

pub use super::cores::{give_way, root};
pub use super::hooks::set_irq_handler as on_interrupt;

global_asm!(
    r#"
    .section .text.__barebench_trap_vectors, "ax"
    .arm
    .fpu vfpv3
    .balign 32
    .global __barebench_trap_vectors, __barebench_user
    __barebench_trap_vectors:
        b __barebench_vectors
        b 2f
        b 3f
        b 4f
        b 5f
        b __barebench_vectors + 0x14
        b __barebench_vectors + 0x18
        b __barebench_vectors + 0x1c

    // User mode ends its call with an undefined instruction.
    __barebench_user:
        blx r2
        udf #0
    2:  adr sp, 2b
        cmp lr, sp
        beq {end_window}
        b __barebench_vectors + 4

    // A system call may clobber the same registers as a function call, so they are not saved.
    3:  push {{r12, lr}}
        ldr r12, ={system_call}
        ldr r12, [r12]
        blx r12
        ldm sp!, {{r12, pc}}^

    .macro abort is_data
        ldr sp, =.Labort_stack_top
        push {{r0-r5, r12, lr}}
        vmrs r4, fpscr
        vmrs r5, mvfr0
        vpush {{d0-d7}}
        // There may be 32 double registers.
        tst r5, #2
        vpushne {{d16-d31}}
        mov r0, #\is_data
        bl {resolves_abort}
        tst r5, #2
        vpopne {{d16-d31}}
        vpop {{d0-d7}}
        vmsr fpscr, r4
        cmp r0, #0
        pop {{r0-r5, r12, lr}}
        subsne pc, lr, #4 + 4 * \is_data
        b __barebench_vectors + 0xc + 4 * \is_data
    .endm
    4:  abort 0
    5:  abort 1
    .ltorg

    // Aborts have a stack of their own, as the handler of an interrupt or a system call may cause one.
    .section .bss.barebench.abort_stack, "aw", %nobits
    .balign 8
    .space 8192
    .Labort_stack_top:
    .text
    "#,
    system_call = sym SYSTEM_CALL,
    end_window = sym end_window,
    resolves_abort = sym resolves_abort,
);

/// Pushes what a callee must keep, and r12 with it.
macro_rules! save {
    () => {
        ".fpu vfpv3; push {{r4-r12, lr}}; vpush {{d8-d15}}"
    };
}

/// Pops the registers that `save!` pushed, and does not return: the return address is left in `lr`.
macro_rules! restore {
    () => {
        "vpop {{d8-d15}}; pop {{r4-r12, lr}}"
    };
}

/// Saves all that the end of a window puts back. Leaves the status in r12, and the body in r2 with its
/// arguments ready.
macro_rules! open_window {
    () => {
        concat!("mrs r12, cpsr\n", save!(), "; ldr r2, ={window}; str sp, [r2]; ldr r2, [r1]; ldr r1, [r1, #4]")
    };
}

extern "C" fn resolves_abort(is_data: bool) -> bool {
    traps::resolves_fault(cpu::aborted_address(is_data))
}

pub fn install() -> Result<(), Lack> {
    // SAFETY: these vectors pass on all that no handler takes.
    unsafe {
        asm!(
            "movw {0}, :lower16:__barebench_trap_vectors", "movt {0}, :upper16:__barebench_trap_vectors",
            "mcr p15, 0, {0}, c12, c0, 0", "isb",
            out(reg) _, options(nostack),
        );
    }
    Ok(())
}

pub fn has_system_calls() -> Result<(), Lack> {
    Ok(())
}

#[inline(always)]
pub unsafe fn system_call<const TO_HYPERVISOR: bool>([first, second, third]: [usize; 3]) -> usize {
    // This is a function, because on a target with no FPU the compiler cannot name all that a call may
    // change.
    #[unsafe(naked)]
    unsafe extern "C" fn call(_: usize, _: usize, _: usize) -> usize {
        naked_asm!("push {{r12, lr}}", "svc #0", "pop {{r12, pc}}")
    }
    // SAFETY: the vectors call a function with these arguments.
    unsafe { call(first, second, third) }
}

pub fn lower_level(is_guest: bool) -> Result<Wrapper, Lack> {
    if is_guest {
        return Err("it needs AArch64, as an image for ARMv7 leaves Hyp mode for good");
    }
    Ok(unprivileged)
}

#[unsafe(naked)]
unsafe extern "C" fn unprivileged(_slot: *mut u8, _target: *mut u8) {
    naked_asm!(
        open_window!(),
        // User mode goes on with this stack, so system calls get another.
        "mov r3, sp", "cpsid i, #0x1f", "mov sp, r3", "cps #0x13", "ldr sp, =__fault_stack_top",
        "bic r12, r12, #0xf", "msr spsr_cxsf, r12", "ldr lr, =__barebench_user", "movs pc, lr",
        ".ltorg",
        window = sym WINDOW,
    )
}

#[unsafe(naked)]
pub unsafe extern "C" fn window(_slot: *mut u8, _target: *mut u8) {
    naked_asm!(
        open_window!(),
        "blx r2",
        ".global __barebench_window_end",
        "__barebench_window_end:",
        "ldr r0, ={window}", "ldr sp, [r0]", "mov r1, #0", "str r1, [r0]",
        restore!(),
        "msr cpsr_c, r12", "bx lr",
        ".ltorg",
        window = sym WINDOW,
    )
}

#[unsafe(naked)]
pub unsafe extern "C" fn end_window() -> ! {
    naked_asm!("cpsid i, #0x12", "ldr sp, =__interrupt_stack_top", "cps #0x13", "b __barebench_window_end", ".ltorg")
}

pub fn spare_page() -> Result<usize, Lack> {
    paging::spare_page().ok_or("it needs a larger `memory.guard`")
}

#[inline]
pub fn set_spare(page: usize, frame: Option<usize>) {
    paging::set_spare::<Tables>(frame);
    // SAFETY: the translation is looked up again.
    unsafe { asm!("dsb", "mcr p15, 0, {}, c8, c7, 1", "dsb", "isb", in(reg) page, options(nostack)) };
}

#[inline]
pub fn flush_tlb() {
    // SAFETY: translations are looked up again.
    unsafe { asm!("mcr p15, 0, r0, c8, c7, 0", "dsb", "isb", options(nostack)) };
}

#[unsafe(naked)]
pub unsafe extern "C" fn switch(_other: *mut usize, _start: Option<extern "C" fn() -> !>) {
    naked_asm!(save!(), "ldr r2, [r0]", "str sp, [r0]", "mov sp, r2", "cmp r1, #0", "blxne r1", restore!(), "bx lr")
}

/// Where a second core starts. Its caches are off, so the plan must have been written back to memory.
#[unsafe(naked)]
pub unsafe extern "C" fn second_core(_plan: *const SecondCore) -> ! {
    naked_asm!(
        ".fpu vfpv3",
        "ldr r1, =__barebench_vectors", "mcr p15, 0, r1, c12, c0, 0",
        // The FPU, in CPACR and in its own register.
        "mov r1, #(0xf << 20)", "mcr p15, 0, r1, c1, c0, 2", "isb", "mov r1, #(1 << 30)", "vmsr fpexc, r1",
        "ldr sp, [r0]", "b {}", ".ltorg",
        sym super::cores::run_plan,
    )
}
