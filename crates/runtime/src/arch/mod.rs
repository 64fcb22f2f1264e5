//! One folder for each architecture: from `_start` to `kernel::start`, and from an exception to
//! `failure::fault`.
//!
//! Each has `evict_caches`, and a module `hooks` for what test kernels need. What is public serves
//! the boards of that architecture.

core::cfg_select! {
    cortex_m => {
        mod cortex_m;
        pub use cortex_m::*;
    }
    any(target_arch = "arm", target_arch = "aarch64") => {
        mod arm;
        pub use arm::*;
    }
    riscv => {
        mod riscv;
        pub use riscv::*;
    }
    target_arch = "s390x" => {
        mod s390x;
        pub use s390x::*;
    }
    target_arch = "x86_64" => {
        mod x86_64;
        pub use self::x86_64::*;
    }
    _ => {
        compile_error!("barebench has no start-up code for this architecture");
    }
}

#[cfg(not(target_has_atomic = "ptr"))]
#[inline]
pub(crate) fn without_interrupts<T>(action: impl FnOnce() -> T) -> T {
    let were_unmasked = mask_interrupts();
    let result = action();
    if were_unmasked {
        // SAFETY: interrupts were unmasked on entry, so no critical section is open.
        unsafe { unmask_interrupts() };
    }
    result
}
