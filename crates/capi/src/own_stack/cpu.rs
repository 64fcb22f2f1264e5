//! The assembly that a switch of stacks needs.

use super::Task;
use core::arch::naked_asm;

/// Whether atomic read-modify-write instructions work. On Arm they may fault or never succeed while the MMU or
/// the data cache is off, as early in a boot.
pub(super) fn has_atomics() -> bool {
    core::cfg_select! {
        any(target_arch = "aarch64", target_arch = "arm") => {
            const MMU_AND_DATA_CACHE: usize = 0b101;
            system_control() & MMU_AND_DATA_CACHE == MMU_AND_DATA_CACHE
        }
        _ => { true }
    }
}

/// The system control register of the current exception level.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
extern "C" fn system_control() -> usize {
    naked_asm!(
        "mrs x0, CurrentEL",
        "cmp x0, #(2 << 2)",
        "b.eq 2f",
        "b.hi 3f",
        "mrs x0, sctlr_el1",
        "ret",
        "2: mrs x0, sctlr_el2",
        "ret",
        "3: mrs x0, sctlr_el3",
        "ret",
    )
}

/// The system control register of the current mode, or 0 in User mode, which cannot read one.
#[cfg(target_arch = "arm")]
#[unsafe(naked)]
extern "C" fn system_control() -> usize {
    naked_asm!(
        "mrs r0, cpsr",
        "ands r0, r0, #0xf",
        "bxeq lr",
        // Hyp mode has a register of its own.
        "cmp r0, #0xa",
        "mrceq p15, 4, r0, c1, c0, 0",
        "mrcne p15, 0, r0, c1, c0, 0",
        "bx lr",
    )
}

/// Calls `function(task)` with the stack pointer at `top`.
///
/// # Safety
/// The memory below `top` must be free, and enough for the call.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn call_on_stack(
    task: &mut Task<'_>,
    function: extern "C" fn(&mut Task<'_>),
    top: *mut u8,
) {
    core::cfg_select! {
        target_arch = "aarch64" => naked_asm!(
            "stp x29, x30, [sp, #-16]!", "mov x29, sp", "mov sp, x2",
            "blr x1",
            "mov sp, x29", "ldp x29, x30, [sp], #16", "ret",
        ),
        target_arch = "arm" => naked_asm!(
            "push {{r4, lr}}", "mov r4, sp", "mov sp, r2",
            "blx r1",
            "mov sp, r4", "pop {{r4, pc}}",
        ),
        target_arch = "riscv64" => naked_asm!(
            "addi a2, a2, -16", "sd ra, 0(a2)", "sd sp, 8(a2)", "mv sp, a2",
            "jalr a1",
            "ld ra, 0(sp)", "ld sp, 8(sp)", "ret",
        ),
        // The ABI has the caller leave 160 bytes in which the callee saves registers.
        target_arch = "s390x" => naked_asm!(
            "stmg %r14, %r15, -16(%r4)", "lay %r15, -176(%r4)",
            "basr %r14, %r3",
            "lmg %r14, %r15, 160(%r15)", "br %r14",
        ),
        target_arch = "x86_64" => naked_asm!(
            "push rbp", "mov rbp, rsp", "mov rsp, rdx",
            "call rsi",
            "mov rsp, rbp", "pop rbp", "ret",
        ),
    }
}
