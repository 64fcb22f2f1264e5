//! The barriers. This is the only file that names `cortex-a`.

use cortex_a::asm::barrier;

#[inline(always)]
pub(super) fn isb() {
    barrier::isb(barrier::SY);
}

#[inline(always)]
pub(super) fn dsb() {
    barrier::dsb(barrier::SY);
}
