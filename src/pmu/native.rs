//! The one switch on the target's architecture.
//!
//! An architecture offers a module `cpu` with the same items as the fallback below, among them
//! the driver `Native` and `detect`, which must never fault.

core::cfg_select! {
    target_arch = "s390x" => {
        pub(crate) use super::s390x::cpu;
    }
    target_arch = "x86_64" => {
        pub(crate) use super::x86::cpu;
    }
    any(
        target_arch = "aarch64",
        all(target_arch = "arm", target_os = "none", target_has_atomic = "64"),
    ) => {
        pub(crate) use super::arm::cpu;
    }
    _ => {
        #[path = "unknown_cpu.rs"]
        pub(crate) mod cpu;
    }
}

/// The driver for the CPU that this code is built for.
pub type Native = cpu::Native;

pub(super) fn detect() -> Native {
    cpu::detect()
}

/// Starts the calling function on a cache line, and adds no instruction to it.
///
/// Stable Rust cannot align a function. But each has a section of its own, and this directive
/// raises the section's alignment even though it may not pad.
#[inline(always)]
pub(crate) fn align_function() {
    #[cfg(any(
        target_arch = "aarch64",
        target_arch = "arm",
        target_arch = "s390x",
        target_arch = "x86_64"
    ))]
    // SAFETY: at most one byte of no-op is emitted, and only 63 bytes into a function.
    unsafe {
        core::arch::asm!(".p2align 6,,1", options(nomem, nostack, preserves_flags));
    }
}

/// Keeps `value` in memory. Unlike `black_box`, this is no call even when not optimised.
#[cfg(feature = "harness")]
#[inline(always)]
pub(crate) fn expose<T>(value: *const T) {
    core::cfg_select! {
        any(
            target_arch = "aarch64",
            target_arch = "arm",
            target_arch = "s390x",
            target_arch = "x86_64"
        ) => {
            // SAFETY: the assembly is only a comment.
            unsafe {
                core::arch::asm!("/* {} */", in(reg) value as *const u8, options(nostack, preserves_flags));
            }
        }
        _ => {
            core::hint::black_box(value);
        }
    }
}
