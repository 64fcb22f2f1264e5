//! A stack of the library's own, on which sets and regions are opened.
//!
//! Opening finds and tests the PMU, parses a spec and searches for a placement of its events. That takes
//! several kilobytes of stack, and a kernel may have a single page.

use core::arch::naked_asm;
use core::mem::MaybeUninit;
use portable_atomic::AtomicBool;
use portable_atomic::Ordering::{Acquire, Relaxed, Release};

/// Finding the PMU and parsing a spec each take about 5 KiB. The search for a placement recurses once
/// for each of up to 16 events, with about 500 bytes each time. The rest is a margin for other compilers.
const BYTES: usize = 32 << 10;

#[repr(C, align(16))]
struct Stack([MaybeUninit<u8>; BYTES]);

static mut STACK: Stack = Stack([MaybeUninit::uninit(); BYTES]);
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

type Task<'a> = &'a mut dyn FnMut();

/// Runs `work` on the library's stack, and waits if another core is using that.
///
/// Interrupts are masked meanwhile, as a kernel's handler may find its thread from the stack pointer.
pub(crate) fn run(mut work: impl FnMut()) {
    extern "C" fn call(task: &mut Task<'_>) {
        task();
    }
    barebench::pmu::without_interrupts(|| {
        while IS_IN_USE
            .compare_exchange_weak(false, true, Acquire, Relaxed)
            .is_err()
        {
            core::hint::spin_loop();
        }
        let mut task: Task<'_> = &mut work;
        // SAFETY: the flag gives this core the stack to itself, and its top is aligned for every ABI.
        unsafe { call_on_stack(&mut task, call, (&raw mut STACK).wrapping_add(1).cast()) };
        IS_IN_USE.store(false, Release);
    });
}

/// Calls `function(task)` with the stack pointer at `top`.
///
/// # Safety
/// The memory below `top` must be free, and enough for the call.
#[unsafe(naked)]
unsafe extern "C" fn call_on_stack(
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
