//! Cortex-M: the counters of the DWT unit where they run, and otherwise SysTick.
//!
//! Neither the DWT nor SysTick flags more than one wrap. With the feature `systick`, the library's own
//! handler counts SysTick's wraps, which extends both to 64 bits.

mod driver;
mod dwt;
mod emulation;
mod registers;
mod systick;
mod witness;

pub use driver::Driver;
#[doc(hidden)]
pub use registers::{Register, Registers, Switch, Wraps};

core::cfg_select! {
    cortex_m => {
        pub(crate) mod cpu;
        mod hardware;
        pub use hardware::Hardware;
        #[doc(hidden)]
        #[cfg(feature = "systick-handler")]
        pub use hardware::count_a_wrap;
    }
    _ => {}
}

reasons! {
    CORTEX_M_UNPRIVILEGED = 0x500, Prohibited,
        "unprivileged code cannot reach the DWT or SysTick: take the PMU in privileged mode";
    CORTEX_M_NO_COUNTERS = 0x501, Unsupported,
        "the DWT's 8-bit counters are absent or do not run: count cycles";
    CORTEX_M_LONG_WINDOW = 0x502, Overflowed,
        "the DWT counts this in 8 bits, and the window took over 255 cycles: measure less, or \
         count cycles";
    CORTEX_M_LOST_WRAP = 0x503, Overflowed,
        "a counter wrapped with nobody to count it: turn on the `systick` feature, and leave \
         interrupts unmasked";
    CORTEX_M_NO_ICOUNT = 0x504, Unsupported,
        "the emulator's SysTick cannot tell instructions apart: raise QEMU's -icount shift until \
         an instruction takes over two ticks, as with shift=8 for a clock of 8 MHz or more";
    CORTEX_M_FORMULA = 0x505, Approximate,
        "the DWT counts no instructions, so this is cycles less stalls, which Arm calls \
         approximate: count instructions on an emulated board";
    CORTEX_M_NO_FORMULA = 0x506, Unsupported,
        "the DWT counts no instructions, and only a Cortex-M3 or M4 lets them be worked out: count \
         cycles, or use an emulated board";
    CORTEX_M_SYSTICK_IN_USE = 0x507, Prohibited,
        "this core has only SysTick to count with, and that is the firmware's tick: give another \
         timer to `Pmu::from_timer`";
}
