//! Numbers that look random, and never change.

/// `count` well-mixed numbers for [`Bencher::sweep`](crate::Bencher::sweep), the same on every run and every
/// board.
pub fn seeds(count: u32) -> impl Iterator<Item = u64> + Clone {
    (0..count).map(|index| mixed(index.into()))
}

/// The output of SplitMix64 with this number, from the state 0.
pub(super) fn mixed(index: u64) -> u64 {
    let state = index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ state >> 31
}
