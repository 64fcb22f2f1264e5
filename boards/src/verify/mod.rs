//! The benchmarks of `cargo barebench verify`: loops whose every instruction is known.

#[cfg(target_arch = "x86_64")]
mod latencies;
mod loops;

use barebench::Bencher;
use barebench_runtime::Suite;

/// Lines this far apart fall in the same few sets of any level 1 cache.
const STRIDE: usize = 4096;
/// Where a loop keeps the word that it loads and stores in every round.
const HOT_WORD: usize = 64;
/// The size of the loops' memory: enough lines, `STRIDE` apart, to overflow their cache sets. A
/// microcontroller counts no misses, so it needs only the hot word.
const BYTES: usize = if loops::HAS_CACHES {
    64 * STRIDE
} else {
    2 * HOT_WORD
};

#[repr(align(64))]
struct Memory(#[expect(dead_code, reason = "the loops reach it")] [u8; BYTES]);

static mut MEMORY: Memory = Memory([0; BYTES]);

pub(crate) fn list(suite: &mut Suite) {
    suite.try_wrap();
    suite.cases("access", [1000, 2000], |b, rounds| access(b, rounds, 0));
    suite.cases("random", [1000, 2000], random);
    #[cfg(target_arch = "x86_64")]
    latencies::list(suite);
    if loops::HAS_CACHES {
        suite.cases("strided", [1000, 2000], |b, rounds| {
            access(b, rounds, BYTES - 1)
        });
    }
    if loops::IS_CORTEX_M {
        // 4 and 8 rounds stay within the range of the DWT's 8-bit counters, and 2,000,000 exceed that of
        // SysTick.
        suite.cases("access", [4, 8, 2_000_000], |b, rounds| {
            access(b, rounds, 0)
        });
    }
}

fn access(b: &mut Bencher<'_>, rounds: usize, mask: usize) {
    // SAFETY: the mask keeps every access within the memory, which nothing else uses.
    b.bench(|| unsafe { loops::access(rounds, (&raw mut MEMORY).cast(), mask) });
}

/// Benchmarks the loop with a random branch. The sequence goes on from call to call, so no predictor can
/// learn it.
fn random(b: &mut Bencher<'_>, rounds: usize) {
    let mut state = 1;
    b.bench(|| state = loops::random(rounds, state));
}
