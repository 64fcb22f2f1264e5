//! Routines whose instructions, misses or leaks are known.

use barebench_kernels::nops;

/// `N` instructions, in a function of their own that is always inlined.
#[inline(always)]
pub(crate) fn inlined<const N: usize>() {
    nops!(N);
}

/// 100 instructions and a return.
#[inline(never)]
pub(crate) fn inner() {
    inlined::<100>();
}

/// Calls `inner` three times.
#[inline(never)]
pub(crate) fn outer() {
    inner();
    inner();
    inner();
}

/// Recursion that takes a different path to each leaf.
#[inline(never)]
pub(crate) fn fibonacci(n: u32) -> u32 {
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
pub(crate) fn read_strided<const STRIDE: usize, const COUNT: usize>() {
    for index in 0..COUNT {
        // SAFETY: one core runs, and the index is checked.
        unsafe { (&raw const AREA.0[index * STRIDE]).read_volatile() };
    }
}

/// Writes `COUNT` bytes that lie `STRIDE` apart.
#[inline(always)]
pub(crate) fn write_strided<const STRIDE: usize, const COUNT: usize>() {
    for index in 0..COUNT {
        // SAFETY: one core runs, and the index is checked.
        unsafe { (&raw mut AREA.0[index * STRIDE]).write_volatile(1) };
    }
}

/// Stops at the first byte that differs.
#[inline(never)]
pub(crate) fn equal_with_early_exit(left: &[u8], right: &[u8]) -> bool {
    for (left, right) in left.iter().zip(right) {
        // the early exit
        if left != right {
            return false;
        }
    }
    true
}

/// Indexes a table with each byte.
#[inline(never)]
pub(crate) fn substitute(table: &[u8; 256], bytes: &[u8]) -> u8 {
    let mut sum = 0;
    for &byte in bytes {
        // the lookup
        sum ^= table[usize::from(byte)];
    }
    sum
}

static SQUARES: [u8; 256] = {
    let mut table = [0; 256];
    let mut index = 0;
    while index < 256 {
        table[index] = (index * index) as u8;
        index += 1;
    }
    table
};

/// Copies from a table, which on s390x is one storage-to-storage move for each byte.
#[inline(never)]
pub(crate) fn translate(from: &[u8; 32], to: &mut [u8; 32]) {
    for (from, to) in from.iter().zip(to) {
        // the copy
        *to = SQUARES[usize::from(*from)];
    }
}
