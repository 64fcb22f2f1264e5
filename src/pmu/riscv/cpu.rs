//! What the rest of the library needs of a RISC-V hart.

use super::{Driver, Hardware};
use crate::pmu::call::Entry;
use core::arch::{asm, naked_asm};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IN_SUPERVISOR_MODE: AtomicBool = AtomicBool::new(false);

/// Tells the library that it runs in supervisor mode, which it cannot find out for itself.
///
/// From then on it touches no register of machine mode. Call this before you use `Harness` or
/// `Regions` with a timer of your own, as they mask interrupts.
pub fn assume_supervisor_mode() {
    IN_SUPERVISOR_MODE.store(true, Relaxed);
}

#[inline(always)]
pub(super) fn is_in_supervisor_mode() -> bool {
    IN_SUPERVISOR_MODE.load(Relaxed)
}

pub(crate) type Native = Driver<Hardware>;

pub(crate) fn detect() -> Native {
    Driver::new(Hardware(()))
}

pub(crate) const KNOWN_LOOP: Entry = known_loop;

#[unsafe(naked)]
unsafe extern "C" fn known_loop(rounds: *mut u8, word: *mut u8) {
    naked_asm!("2: lw t0, 0(a1)", "addi a0, a0, -1", "bnez a0, 2b", "ret")
}

/// Lets earlier instructions finish. It orders the read of a counter too, which counts as input from a
/// device.
#[inline(always)]
pub(crate) fn fence() {
    // SAFETY: it only waits.
    unsafe { asm!("fence", options(nostack, preserves_flags)) }
}

#[inline(always)]
pub(crate) fn without_interrupts<T>(action: impl FnOnce() -> T) -> T {
    const MIE: usize = 1 << 3;
    const SIE: usize = 1 << 1;
    let is_supervisor = is_in_supervisor_mode();
    let status: usize;
    // SAFETY: it only delays interrupts.
    unsafe {
        if is_supervisor {
            asm!("csrrci {}, sstatus, {}", out(reg) status, const SIE, options(nostack))
        } else {
            asm!("csrrci {}, mstatus, {}", out(reg) status, const MIE, options(nostack))
        }
    }
    let result = action();
    // SAFETY: this is the mask found on entry.
    unsafe {
        if is_supervisor {
            asm!("csrs sstatus, {}", in(reg) status & SIE, options(nostack))
        } else {
            asm!("csrs mstatus, {}", in(reg) status & MIE, options(nostack))
        }
    }
    result
}

/// Runs `action` while the supervisor's software interrupt is pending and masked, so that a `wfi` ends
/// at once. `None` if the hart has no such interrupt.
pub(crate) fn with_an_interrupt_pending<T>(action: impl FnOnce() -> T) -> Option<T> {
    const SSI: usize = 1 << 1;
    macro_rules! in_mode {
        ($enable:literal, $pending:literal) => {{
            let (enabled, was_pending, is_pending): (usize, usize, usize);
            // SAFETY: interrupts are masked, and both bits end as they were found.
            unsafe {
                asm!(
                    concat!("csrrs {0}, ", $enable, ", {3}"),
                    concat!("csrrs {1}, ", $pending, ", {3}"),
                    concat!("csrr {2}, ", $pending),
                    out(reg) enabled, out(reg) was_pending, out(reg) is_pending, in(reg) SSI,
                    options(nostack),
                );
            }
            let result = (is_pending & SSI != 0).then(action);
            // SAFETY: interrupts are masked, and this puts both bits back as they were found.
            unsafe {
                asm!(
                    concat!("csrc ", $pending, ", {}"), concat!("csrc ", $enable, ", {}"),
                    in(reg) !was_pending & SSI, in(reg) !enabled & SSI, options(nostack),
                );
            }
            result
        }};
    }
    without_interrupts(|| if is_in_supervisor_mode() { in_mode!("sie", "sip") } else { in_mode!("mie", "mip") })
}
