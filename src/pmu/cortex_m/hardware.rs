//! The loads, the stores and the SysTick handler. All of it is ARMv6-M.

use super::{Register, Registers, Switch, Wraps};
use crate::pmu::Call;
use crate::pmu::call::Entry;
use core::arch::{asm, naked_asm};
use core::ptr;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The running core's registers.
#[derive(Clone, Copy)]
pub struct Hardware(pub(super) ());

/// The fields of [`Wraps`]. The driver touches them only while the timer is stopped.
static WRAPS: [AtomicU32; 3] = [const { AtomicU32::new(0) }; 3];

/// The SysTick handler. `cortex-m-rt` puts the function called `SysTick` in its vector table. It has no
/// branch, so that every call costs the same.
#[cfg(feature = "systick-handler")]
#[cfg_attr(feature = "systick", unsafe(export_name = "SysTick"))]
pub extern "C" fn count_a_wrap() {
    let running = Hardware(()).read(super::registers::SYST_CSR) & super::systick::ENABLE;
    let delay = super::systick::since_the_wrap(Hardware(()));
    let [served, counted, delays] = &WRAPS;
    delays.store(delays.load(Relaxed) | delay, Relaxed);
    served.store(served.load(Relaxed).wrapping_add(1), Relaxed);
    counted.store(counted.load(Relaxed).wrapping_add(running), Relaxed);
}

// SAFETY: every window makes the call that it is given.
unsafe impl Registers for Hardware {
    #[inline(always)]
    fn has_handler(self) -> bool {
        cfg!(feature = "systick-handler")
    }

    fn take_wraps(self) -> Wraps {
        if !self.has_handler() {
            return Wraps::default();
        }
        let [served, counted, delays] = WRAPS.each_ref().map(|field| field.load(Relaxed));
        for field in &WRAPS {
            field.store(0, Relaxed);
        }
        Wraps { served, counted, delays }
    }

    fn is_privileged(self) -> bool {
        let (control, exception): (u32, u32);
        // SAFETY: any code may read these two.
        unsafe {
            asm!(
                "mrs {}, control", "mrs {}, ipsr",
                out(reg) control, out(reg) exception, options(nomem, nostack, preserves_flags),
            );
        }
        control & 1 == 0 || exception != 0
    }

    fn number(self) -> u32 {
        0
    }

    #[inline(always)]
    fn read(self, Register(address): Register) -> u32 {
        // SAFETY: the driver names only registers that the architecture puts at these addresses.
        unsafe { ptr::with_exposed_provenance::<u32>(address as usize).read_volatile() }
    }

    #[inline(always)]
    fn write(self, Register(address): Register, value: u32) {
        // SAFETY: the driver names only registers that the architecture puts at these addresses, and enables
        // only interrupts that it has disabled itself.
        unsafe { ptr::with_exposed_provenance_mut::<u32>(address as usize).write_volatile(value) }
    }

    #[inline(always)]
    fn barrier(self) {
        // SAFETY: these only wait.
        unsafe { asm!("dsb", "isb", options(nostack, preserves_flags)) }
    }

    #[inline(always)]
    fn window(self, switch: &Switch, call: Call<'_>) -> u32 {
        // SAFETY: the window makes the call once and keeps the calling convention.
        unsafe { window(call.slot, call.body, call.entry, switch) }
    }

    fn window_on_adds(self, switch: &Switch, rounds: usize) -> u32 {
        let rounds = ptr::without_provenance_mut(rounds.max(1));
        // SAFETY: the loop takes its first argument as a count, and touches no memory.
        unsafe { window(rounds, ptr::null_mut(), add_loop, switch) }
    }
}

#[unsafe(naked)]
unsafe extern "C" fn add_loop(rounds: *mut u8, _: *mut u8) {
    naked_asm!(
        "2:",
        ".rept 14",
        "adds r1, #1",
        ".endr",
        "subs r0, #1",
        "bne 2b",
        "bx lr"
    )
}

#[unsafe(naked)]
unsafe extern "C" fn window(slot: *mut u8, body: *mut u8, entry: Entry, switch: &Switch) -> u32 {
    naked_asm!(
        "push {{r4, r5, r6, lr}}",
        "ldm r3!, {{r4, r5, r6}}",
        "dsb",
        "str r5, [r4]",
        "isb",
        "blx r2",
        "dsb",
        "ldr r0, [r4]",
        "str r6, [r4]",
        "pop {{r4, r5, r6, pc}}",
    )
}
