//! The one switch on the target's architecture.
//!
//! An architecture offers a module `cpu` with the same items as the fallback below, among them
//! the driver `Native` and `detect`, which must never fault.

use super::Reason;

core::cfg_select! {
    target_arch = "s390x" => {
        pub(crate) use super::s390x::cpu;
        const OWN_REASONS: &[Reasons] = &[super::s390x::REASONS];
    }
    target_arch = "x86_64" => {
        pub(crate) use super::x86::cpu;
        const OWN_REASONS: &[Reasons] = &[super::x86::REASONS, super::x86::netburst::REASONS];
    }
    cortex_m => {
        pub(crate) use super::cortex_m::cpu;
        const OWN_REASONS: &[Reasons] = &[super::cortex_m::REASONS];
    }
    any(
        target_arch = "aarch64",
        all(target_arch = "arm", target_os = "none", target_has_atomic = "64"),
    ) => {
        pub(crate) use super::arm::cpu;
        const OWN_REASONS: &[Reasons] = &[super::arm::REASONS];
    }
    all(target_os = "none", any(target_arch = "riscv32", target_arch = "riscv64")) => {
        pub(crate) use super::riscv::cpu;
        const OWN_REASONS: &[Reasons] = &[super::riscv::REASONS];
    }
    _ => {
        #[path = "unknown_cpu.rs"]
        pub(crate) mod cpu;
        const OWN_REASONS: &[Reasons] = &[];
    }
}

pub(super) type Reasons = &'static [(Reason, &'static str)];

/// The texts of the drivers' reasons. Firmware links its own architecture's; a host reads them all.
pub(super) const DRIVER_REASONS: &[Reasons] = if cfg!(target_os = "none") {
    OWN_REASONS
} else {
    &[
        super::arm::REASONS,
        super::cortex_m::REASONS,
        super::riscv::REASONS,
        super::s390x::REASONS,
        #[cfg(target_has_atomic = "8")]
        super::x86::REASONS,
        #[cfg(target_has_atomic = "8")]
        super::x86::netburst::REASONS,
    ]
};

/// Whether the target is a Cortex-M, where there is one core and RAM is counted in kilobytes.
pub(crate) const IS_MICROCONTROLLER: bool = cfg!(cortex_m);

/// The driver for the CPU that this code is built for.
pub type Native = cpu::Native;

/// The [`Native`] driver, with nothing tested yet.
#[doc(hidden)]
pub fn detect() -> Native {
    cpu::detect()
}

/// Runs `action` with interrupts masked, where the code has the privilege to mask them.
#[doc(hidden)]
#[inline(always)]
pub fn without_interrupts<T>(action: impl FnOnce() -> T) -> T {
    cpu::without_interrupts(action)
}

/// Runs `action`, which may call [`give_way`], if this core has a way to give way.
pub(super) fn able_to_give_way<T>(action: impl FnOnce() -> T) -> Option<T> {
    core::cfg_select! {
        all(target_os = "none", any(target_arch = "riscv32", target_arch = "riscv64")) => {
            cpu::with_an_interrupt_pending(action)
        }
        _ => { Some(action()) }
    }
}

/// Has an emulator that runs its cores in turn go on to the next. Call it only within
/// [`able_to_give_way`].
#[inline(always)]
pub(super) fn give_way() {
    #[cfg(all(
        target_os = "none",
        not(cortex_m),
        any(target_arch = "aarch64", target_arch = "arm")
    ))]
    // SAFETY: it is only a hint.
    unsafe {
        core::arch::asm!("yield", options(nomem, nostack, preserves_flags));
    }
    #[cfg(all(
        target_os = "none",
        any(target_arch = "riscv32", target_arch = "riscv64")
    ))]
    // SAFETY: an interrupt is pending, so it does not sleep.
    unsafe {
        core::arch::asm!("wfi", options(nomem, nostack, preserves_flags));
    }
    #[cfg(all(target_os = "none", target_arch = "x86_64"))]
    core::hint::spin_loop();
}
