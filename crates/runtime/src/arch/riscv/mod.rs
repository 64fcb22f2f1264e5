//! RISC-V. Machine and supervisor mode have the same registers for traps, under their own names.

use crate::failure::{self, Trap};
use crate::kernel;
use core::arch::{asm, global_asm};

/// The name of a register in the mode that the image runs in.
macro_rules! csr {
    ($name:literal) => {
        core::cfg_select! {
            supervisor => concat!("s", $name),
            _ => concat!("m", $name),
        }
    };
}

/// Runs instructions that the core may lack. The first that traps skips the rest.
macro_rules! attempt {
    ($($instruction:literal),+; $($operands:tt)*) => {
        asm!(
            "lla {saved}, 2f + {vectored}",
            concat!("csrrw {saved}, ", csr!("tvec"), ", {saved}"),
            $($instruction,)+
            "j 2f",
            ".option push", ".option norelax", ".balign 256", ".option pop",
            concat!("2: csrw ", csr!("tvec"), ", {saved}"),
            $($operands)*
            saved = out(reg) _,
            vectored = const crate::arch::riscv::mode::VECTORED,
            options(nostack),
        )
    };
}

#[cfg_attr(supervisor, path = "supervisor.rs")]
#[cfg_attr(not(supervisor), path = "machine.rs")]
mod mode;
pub mod traps;

/// Test kernels need nothing here.
pub mod hooks {}

global_asm!(
    r#"
    .section .text.boot, "ax"
    .global _start
    _start:
    "#,
    #[cfg(not(supervisor))]
    "csrr t0, mhartid; bnez t0, 6f",
    "lla t0, __barebench_traps + {vectored}",
    concat!("csrw ", csr!("tvec"), ", t0"),
    // The floating-point and vector units, where there are any.
    "li t0, 1 << 13 | 1 << 9",
    concat!("csrs ", csr!("status"), ", t0"),
    r#"
        lla t0, __data_start
        lla t1, __bss_start
        lla t2, __data_in_flash
        beq t0, t2, 3f
    2:  bgeu t0, t1, 3f
        lw t3, 0(t2)
        sw t3, 0(t0)
        addi t0, t0, 4
        addi t2, t2, 4
        j 2b
    3:  lla t0, __bss_end
    4:  bgeu t1, t0, 5f
        sw zero, 0(t1)
        addi t1, t1, 4
        j 4b
    5:  lla sp, __stack_top
        tail {boot}
    "#,
    // Another hart sleeps until its software interrupt is raised, and then goes where the first has said.
    "6:",
    #[cfg(not(supervisor))]
    "csrsi mie, 8; wfi; lla t0, {parked}",
    #[cfg(all(not(supervisor), target_arch = "riscv64"))]
    "ld a1, 0(t0); ld t0, 8(t0)",
    #[cfg(all(not(supervisor), target_arch = "riscv32"))]
    "lw a1, 0(t0); lw t0, 4(t0)",
    #[cfg(not(supervisor))]
    "csrr t1, mip; andi t1, t1, 8; beqz t1, 6b; jr t0",
    r#"

    .option push
    .option norvc
    .option norelax
    .balign 256
    .global __barebench_traps
    __barebench_traps:
        .rept 32
        j 7f
        .endr
    .option pop
    7:  mv a4, sp
        lla sp, __fault_stack_top
        mv a3, ra
    "#,
    concat!("csrr a0, ", csr!("cause")),
    concat!("csrr a1, ", csr!("epc")),
    concat!("csrr a2, ", csr!("tval")),
    "tail {fault}",
    ".text",
    boot = sym mode::boot,
    fault = sym fault,
    #[cfg(not(supervisor))]
    parked = sym traps::FOR_A_PARKED_HART,
    vectored = const mode::VECTORED,
);

/// Flushes instructions and translations only, because no instruction of the base set empties a data cache.
pub(crate) fn evict_caches() {
    let were_unmasked = mask_interrupts();
    // SAFETY: instructions and translations are fetched again. The word is `fence.i`, which the
    // target may not have. Interrupts end as they were found.
    unsafe {
        attempt!(".4byte 0x100f", "sfence.vma";);
        if were_unmasked {
            unmask_interrupts();
        }
    }
}

pub(crate) fn with_interrupts(action: &mut dyn FnMut()) {
    let were_unmasked = mask_interrupts();
    // SAFETY: the harness runs in no critical section.
    unsafe { unmask_interrupts() };
    action();
    if !were_unmasked {
        mask_interrupts();
    }
}

/// Masks interrupts, and says whether they were unmasked before.
#[inline]
pub(crate) fn mask_interrupts() -> bool {
    let status: usize;
    // SAFETY: it only delays interrupts.
    unsafe {
        asm!(
            concat!("csrrci {}, ", csr!("status"), ", {}"),
            out(reg) status, const mode::ENABLE, options(nostack),
        );
    }
    status & mode::ENABLE != 0
}

/// # Safety
/// No critical section may be open.
#[inline]
pub(crate) unsafe fn unmask_interrupts() {
    // SAFETY: the caller's promise.
    unsafe { asm!(concat!("csrsi ", csr!("status"), ", {}"), const mode::ENABLE, options(nostack)) };
}

extern "C" fn fault(cause: usize, pc: usize, value: usize, link: usize, stack: usize) -> ! {
    let (name, address) = match cause {
        0 | 4 | 6 => ("misaligned access", Some(value)),
        1 => ("instruction access fault", Some(value)),
        2 => ("illegal instruction", None),
        3 => ("breakpoint", None),
        5 => ("load access fault", Some(value)),
        7 => ("store access fault", Some(value)),
        8..=11 => ("unexpected environment call", None),
        12 => ("instruction page fault", Some(value)),
        13 => ("load page fault", Some(value)),
        15 => ("store page fault", Some(value)),
        _ => ("unexpected trap", None),
    };
    let trap = Trap {
        pc,
        caller: Some(link),
        address,
    };
    // A large frame can step over the guard.
    if address.is_some() && (kernel::stack().start / 2..kernel::stack().start).contains(&stack) {
        failure::stack_overflow(trap);
    }
    failure::fault(name, trap)
}
