//! SysTick as a witness of CYCCNT's wraps, in firmware that has no handler to count them.
//!
//! SysTick runs beside the DWT with a period that does not divide 2^32. The two then agree, within that
//! period, only if CYCCNT has not wrapped.

use super::registers::{Registers, SYST_CSR, SYST_CVR, SYST_RVR};
use super::systick::{CORE_CLOCK, COUNTFLAG, ENABLE};

/// SysTick's period. Each wrap of CYCCNT parts the two counters by 0.382 periods more, the fraction that
/// takes longest to come round again.
const PERIOD: u32 = 16_752_216;
/// How far SysTick and CYCCNT may differ: by the cycles around the window, and by any interrupt there.
const TOLERANCE: u32 = PERIOD / 128;

/// The firmware's settings of a timer that it was not running.
#[derive(Clone, Copy)]
pub(super) struct Witness {
    control: u32,
    reload: u32,
}

impl Witness {
    /// Starts the timer, unless the firmware uses it.
    pub(super) fn start(core: impl Registers) -> Option<Self> {
        // A read of a running timer's control register would clear a flag on which the firmware may wait.
        if core.read(SYST_CVR) != core.read(SYST_CVR) {
            return None;
        }
        let (control, reload) = (core.read(SYST_CSR) & !COUNTFLAG, core.read(SYST_RVR));
        if control & ENABLE != 0 {
            return None;
        }
        core.write(SYST_RVR, PERIOD - 1);
        core.write(SYST_CVR, 0);
        core.write(SYST_CSR, CORE_CLOCK | ENABLE);
        Some(Self { control, reload })
    }

    /// Gives the timer back, and says whether it saw more cycles than these.
    pub(super) fn contradicts(self, core: impl Registers, cycles: u32) -> bool {
        // The body has taken the timer for itself.
        if core.read(SYST_RVR) != PERIOD - 1 {
            return false;
        }
        let has_lapped = core.read(SYST_CSR) & COUNTFLAG != 0;
        let ticks = PERIOD - core.read(SYST_CVR);
        core.write(SYST_CSR, self.control);
        core.write(SYST_RVR, self.reload);
        let apart = ticks.abs_diff(cycles % PERIOD);
        has_lapped && (TOLERANCE..PERIOD - TOLERANCE).contains(&apart)
    }
}
