//! The little assembly that the harness needs. On any other architecture it does without.

use crate::pmu::call::Entry;
use crate::pmu::native::cpu;
#[allow(unused_imports, reason = "some architectures have no assembly here")]
use core::arch::asm;

const ADDS: u32 = if cfg!(target_arch = "s390x") {
    100
} else {
    1000
};
/// Whether cycles may have to be estimated from a timer. On other targets a core counts its own cycles.
const MAY_LACK_CYCLES: bool = cfg!(any(
    target_arch = "s390x",
    target_arch = "x86_64",
    all(
        target_arch = "aarch64",
        not(any(target_os = "none", target_os = "uefi"))
    )
));

/// A chain of dependent one-cycle adds, in as many rounds as its first argument says, and the
/// adds in a round.
pub(super) const YARDSTICK: Option<(Entry, u32)> = if MAY_LACK_CYCLES {
    Some((add_chain, ADDS))
} else {
    None
};

/// Runs the yardstick's adds. The operand is a register, because recent cores fold a chain of immediate adds
/// while renaming.
extern "C" fn add_chain(_rounds: *mut u8, _: *mut u8) {
    align_function();
    #[cfg(any(target_arch = "aarch64", target_arch = "s390x", target_arch = "x86_64"))]
    // SAFETY: only the named registers and the flags change.
    unsafe {
        asm!(
            "2:", ".rept {adds}",
            core::cfg_select! {
                target_arch = "aarch64" => "add {sum}, {sum}, {sum}\n.endr\nsubs {left}, {left}, #1\nb.ne 2b",
                target_arch = "s390x" => "agr {sum}, {sum}\n.endr\nbrctg {left}, 2b",
                target_arch = "x86_64" => "add {sum}, {sum}\n.endr\ndec {left}\njnz 2b",
            },
            adds = const ADDS, sum = out(reg) _, left = inout(reg) _rounds.addr() => _,
            options(nomem, nostack),
        );
    }
}

/// Starts the calling function on a cache line, and adds no instruction to it.
///
/// Stable Rust cannot align a function. But each has a section of its own, and this directive
/// raises the section's alignment even though it may not pad.
#[inline(always)]
pub(super) fn align_function() {
    #[cfg(any(
        target_arch = "aarch64",
        target_arch = "arm",
        target_arch = "s390x",
        target_arch = "x86_64"
    ))]
    // SAFETY: at most one byte of no-op is emitted, and only 63 bytes into a function.
    unsafe {
        asm!(".p2align 6,,1", options(nomem, nostack, preserves_flags));
    }
    // With relaxation on, the padding would be left to the linker, which ignores the limit.
    #[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
    // SAFETY: at most one byte of no-op is emitted, and only 63 bytes into a function.
    unsafe {
        asm!(
            ".option push; .option norelax; .p2align 6,,1; .option pop",
            options(nomem, nostack, preserves_flags),
        );
    }
}

/// Keeps a body from overlapping the call into it and the return from it, where cycles come from a timer.
///
/// An out-of-order core runs a short body while the call and the return are still under way. The empty
/// window pays for those two in full, so a chain of 20 multiplies would read 50 cycles and not 60.
/// Counts under an emulator need no fence, and are spared the tail call that a fence forbids.
#[inline(always)]
pub(super) fn fence_body() {
    if MAY_LACK_CYCLES && cfg!(any(feature = "fenced-bodies", not(target_os = "none"))) {
        cpu::fence();
    }
}

/// Has the calling function make its frame before all else, and adds no instruction to it.
///
/// On a Cortex-M even an empty body has a frame, whose cost is subtracted. The compiler would let a
/// body that returns early do without.
#[inline(always)]
pub(super) fn make_frame_first() {
    #[cfg(all(target_arch = "arm", target_os = "none", not(target_has_atomic = "64")))]
    // SAFETY: there is no instruction.
    unsafe {
        asm!("", out("lr") _, options(nostack, preserves_flags));
    }
}

core::cfg_select! {
    any(
        target_arch = "aarch64",
        target_arch = "arm",
        target_arch = "riscv32",
        target_arch = "riscv64",
        target_arch = "s390x",
        target_arch = "x86_64"
    ) => {
        /// Keeps `value` in memory. Unlike `black_box`, this is no call even when not optimised.
        #[inline(always)]
        pub(super) fn expose<T>(value: *const T) {
            // SAFETY: the assembly is only a comment.
            unsafe { asm!("/* {} */", in(reg) value as *const u8, options(nostack, preserves_flags)) }
        }

        /// The caller's stack pointer.
        #[inline(always)]
        pub(super) fn stack_pointer() -> Option<usize> {
            let pointer;
            // SAFETY: this only copies a register.
            unsafe {
                asm!(
                    core::cfg_select! {
                        target_arch = "s390x" => "lgr {}, %r15",
                        target_arch = "x86_64" => "mov {}, rsp",
                        any(target_arch = "aarch64", target_arch = "arm") => "mov {}, sp",
                        _ => "mv {}, sp",
                    },
                    out(reg) pointer, options(nomem, preserves_flags),
                );
            }
            Some(pointer)
        }
    }
    _ => {
        pub(super) fn expose<T>(value: *const T) {
            core::hint::black_box(value);
        }

        pub(super) fn stack_pointer() -> Option<usize> {
            None
        }
    }
}
