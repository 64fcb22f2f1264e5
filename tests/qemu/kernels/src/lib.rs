//! What the test kernels share.
#![no_std]

#[cfg(all(target_arch = "x86_64", target_os = "none"))]
pub mod stepping;

#[cfg(target_arch = "s390x")]
pub mod s390x;

/// Exactly this many instructions.
#[macro_export]
macro_rules! nops {
    ($count:expr) => {
        // SAFETY: no-ops change nothing.
        unsafe {
            core::arch::asm!(
                ".rept {count}",
                #[cfg(not(target_arch = "s390x"))]
                "nop",
                #[cfg(target_arch = "s390x")]
                "bcr 0, %r7",
                ".endr",
                // LLVM takes a repeat for one instruction, and would put constants out of reach.
                #[cfg(target_arch = "arm")]
                ".if 0\n.space 1024\n.endif",
                count = const $count,
                options(nomem, nostack, preserves_flags),
            )
        }
    };
}
