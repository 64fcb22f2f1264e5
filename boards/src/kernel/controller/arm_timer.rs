//! The virtual timer of an Arm core.

use core::arch::asm;

/// Has the timer raise its interrupt after `ticks` ticks, and keep raising it until the timer is stopped.
#[inline]
pub(crate) fn arm_timer(ticks: u32) {
    // SAFETY: nothing else uses this timer.
    unsafe {
        asm!(
            core::cfg_select! {
                target_arch = "aarch64" => "msr cntv_tval_el0, {}",
                _ => "mcr p15, 0, {}, c14, c3, 0",
            },
            in(reg) ticks as usize, options(nostack),
        );
    }
    control(1);
}

#[inline]
pub(super) fn stop() {
    control(0);
}

#[inline]
fn control(value: usize) {
    // SAFETY: nothing else uses this timer.
    unsafe {
        asm!(
            core::cfg_select! {
                target_arch = "aarch64" => "msr cntv_ctl_el0, {}",
                _ => "mcr p15, 0, {}, c14, c3, 1",
            },
            "isb",
            in(reg) value, options(nostack),
        );
    }
}
