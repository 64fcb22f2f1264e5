//! Two loops, with the same instructions on every architecture.
//!
//! A round of `access` is 8 instructions: 2 loads, 1 store, 1 branch and 4 of arithmetic. A round
//! of `random` steps a linear-feedback shift register, and has 2 branches. One of them follows the
//! bit that is shifted out.

use super::{HOT_WORD, STRIDE};
use core::arch::asm;

pub(super) const IS_CORTEX_M: bool = cfg!(all(target_arch = "arm", not(target_has_atomic = "64")));
pub(super) const HAS_CACHES: bool = !IS_CORTEX_M && !cfg!(target_arch = "riscv32");

/// The feedback that gives a period of 2^31 - 1.
const TAPS: usize = 0x7a5b_c2e3;

macro_rules! loops {
    ($class:ident, access: [$($access:literal),*], random: [$($random:literal),*]) => {
        /// Loads from `base` plus each multiple of the stride under `mask`, and copies the hot word
        /// onto itself.
        ///
        /// # Safety
        /// Those addresses are the caller's, and `rounds` is not 0.
        #[inline(never)]
        pub(super) unsafe fn access(rounds: usize, base: *mut u8, mask: usize) {
            // SAFETY: the caller promises that the addresses are its own, and that `rounds` is not 0.
            unsafe {
                asm!(
                    ".p2align 4", "2:", $($access),*,
                    n = inout($class) rounds => _, base = in($class) base, mask = in($class) mask,
                    at = inout($class) 0_usize => _, stride = in($class) STRIDE, t = out($class) _,
                    hot = const HOT_WORD, options(nostack),
                );
            }
        }

        /// Steps the shift register `rounds` times from `state`, and gives the new state.
        #[inline(never)]
        pub(super) fn random(rounds: usize, mut state: usize) -> usize {
            // SAFETY: it touches its registers alone.
            unsafe {
                asm!(
                    ".p2align 4", "2:", $($random),*,
                    n = inout($class) rounds.max(1) => _, x = inout($class) state,
                    taps = in($class) TAPS, t = out($class) _, options(nomem, nostack),
                );
            }
            state
        }
    };
}

core::cfg_select! {
    target_arch = "arm" => {
        loops!(reg,
            access: ["adds {t}, {base}, {at}", "ldr {t}, [{t}]", "ldr {t}, [{base}, #{hot}]",
                "str {t}, [{base}, #{hot}]", "adds {at}, {at}, {stride}", "ands {at}, {mask}",
                "subs {n}, #1", "bne 2b"],
            random: ["lsls {t}, {x}, #31", "lsrs {x}, {x}, #1", "bcc 3f", "eors {x}, {taps}", "3:",
                "subs {n}, #1", "bne 2b"]);
    }
    target_arch = "aarch64" => {
        loops!(reg,
            access: ["add {t}, {base}, {at}", "ldr {t}, [{t}]", "ldr {t}, [{base}, #{hot}]",
                "str {t}, [{base}, #{hot}]", "add {at}, {at}, {stride}", "and {at}, {at}, {mask}",
                "subs {n}, {n}, #1", "b.ne 2b"],
            random: ["and {t}, {x}, #1", "lsr {x}, {x}, #1", "cbz {t}, 3f", "eor {x}, {x}, {taps}",
                "3:", "subs {n}, {n}, #1", "b.ne 2b"]);
    }
    target_arch = "x86_64" => {
        loops!(reg,
            access: ["lea {t}, [{base} + {at}]", "mov {t}, [{t}]", "mov {t}, [{base} + {hot}]",
                "mov [{base} + {hot}], {t}", "add {at}, {stride}", "and {at}, {mask}", "dec {n}",
                "jnz 2b"],
            random: ["mov {t}, {x}", "shr {x}, 1", "jnc 3f", "xor {x}, {taps}", "3:", "dec {n}",
                "jnz 2b"]);
    }
    target_arch = "s390x" => {
        loops!(reg_addr,
            access: ["la {t}, 0({at}, {base})", "lg {t}, 0({t})", "lg {t}, {hot}({base})",
                "stg {t}, {hot}({base})", "agr {at}, {stride}", "ngr {at}, {mask}", "aghi {n}, -1",
                "jne 2b"],
            random: ["lgr {t}, {x}", "srlg {x}, {x}, 1", "tmll {t}, 1", "je 3f", "xgr {x}, {taps}",
                "3:", "aghi {n}, -1", "jne 2b"]);
    }
    any(target_arch = "riscv32", target_arch = "riscv64") => {
        loops!(reg,
            access: ["add {t}, {base}, {at}", "lw {t}, 0({t})", "lw {t}, {hot}({base})",
                "sw {t}, {hot}({base})", "add {at}, {at}, {stride}", "and {at}, {at}, {mask}",
                "addi {n}, {n}, -1", "bnez {n}, 2b"],
            random: ["andi {t}, {x}, 1", "srli {x}, {x}, 1", "beqz {t}, 3f", "xor {x}, {x}, {taps}",
                "3:", "addi {n}, {n}, -1", "bnez {n}, 2b"]);
    }
}
