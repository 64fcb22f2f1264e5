//! Chains of x86 instructions whose latencies are known. They check cycles that are estimated from a timer.

use barebench_runtime::Suite;
use core::arch::asm;

pub(super) fn list(suite: &mut Suite) {
    suite.cases("short_chain", [20], |b, _| b.bench(twenty_multiplies));
    suite.cases("multiplies", [1000, 2000], |b, rounds| {
        b.bench(|| multiplies(rounds))
    });
    suite.cases("chase", [1000, 2000], |b, rounds| b.bench(|| chase(rounds)));
}

/// Too short for a timer, so it is timed in batches, whose calls must not overlap.
#[inline(always)]
fn twenty_multiplies() {
    // SAFETY: only the named register and the flags change.
    unsafe {
        asm!(".rept 20", "imul {x:e}, {x:e}", ".endr", x = out(reg) _, options(nomem, nostack))
    };
}

/// Ten dependent multiplies a round. They have 32 bits, as small cores take longer for 64.
fn multiplies(rounds: usize) {
    // SAFETY: only the named registers and the flags change.
    unsafe {
        asm!(
            "2:", ".rept 10", "imul {x:e}, {x:e}", ".endr", "dec {n}", "jnz 2b",
            n = inout(reg) rounds.max(1) => _, x = inout(reg) 3_u32 => _, options(nomem, nostack),
        );
    }
}

/// Ten dependent loads a round, from a word that points to itself.
fn chase(rounds: usize) {
    let mut word = 0;
    let address = &raw mut word;
    // SAFETY: the word is this function's own, and every load gives its address again.
    unsafe {
        address.write(address.expose_provenance());
        asm!(
            "2:", ".rept 10", "mov {at}, [{at}]", ".endr", "dec {n}", "jnz 2b",
            n = inout(reg) rounds.max(1) => _, at = inout(reg) address => _, options(readonly, nostack),
        );
    }
}
