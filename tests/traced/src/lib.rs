//! Routines whose instructions, misses or leaks are known.
#![no_std]

#[cfg(target_arch = "x86_64")]
pub mod mixed;

/// `N` instructions, in a function of their own that is always inlined.
#[inline(always)]
pub fn nops<const N: usize>() {
    // SAFETY: they do nothing.
    unsafe { core::arch::asm!(".rept {n}", "nop", ".endr", n = const N, options(nostack)) }
}

/// 100 instructions, or 130 with the feature `slower`, and a return.
#[inline(never)]
pub fn inner() {
    nops::<{ if cfg!(feature = "slower") { 130 } else { 100 } }>();
}

/// Calls `inner` three times.
#[inline(never)]
pub fn outer() {
    inner();
    inner();
    inner();
}

/// Recursion that takes a different path to each leaf.
#[inline(never)]
pub fn fibonacci(n: u32) -> u32 {
    if n < 2 {
        inner();
        return n;
    }
    core::hint::black_box(fibonacci(n - 1)) + core::hint::black_box(fibonacci(n - 2))
}

#[repr(align(4096))]
struct Area([u8; 1 << 20]);

static mut AREA: Area = Area([0; 1 << 20]);

/// Reads `COUNT` bytes that lie `STRIDE` apart.
#[inline(always)]
pub fn read_strided<const STRIDE: usize, const COUNT: usize>() {
    for index in 0..COUNT {
        // SAFETY: one core runs, and the index is checked.
        unsafe { (&raw const AREA.0[index * STRIDE]).read_volatile() };
    }
}

/// Writes `COUNT` bytes that lie `STRIDE` apart.
#[inline(always)]
pub fn write_strided<const STRIDE: usize, const COUNT: usize>() {
    for index in 0..COUNT {
        // SAFETY: one core runs, and the index is checked.
        unsafe { (&raw mut AREA.0[index * STRIDE]).write_volatile(1) };
    }
}

/// Stops at the first byte that differs.
#[inline(never)]
pub fn equal_with_early_exit(left: &[u8], right: &[u8]) -> bool {
    for (left, right) in left.iter().zip(right) {
        if left != right {
            return false;
        }
    }
    true
}

/// Indexes a table with each byte.
#[inline(never)]
pub fn substitute(table: &[u8; 256], bytes: &[u8]) -> u8 {
    let mut sum = 0;
    for &byte in bytes {
        sum ^= table[usize::from(byte)]; // the lookup
    }
    sum
}
