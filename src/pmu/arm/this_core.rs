//! The entry points that act on the running core, where it has a PMU's registers.

use super::{Hardware, SampleBuffer};

impl<const N: usize> SampleBuffer<N> {
    /// Call this from the PMU's interrupt, with the address that was interrupted. It quiets the
    /// PMU, and leaves the interrupt controller to you. False if the sampler did not raise it.
    #[inline]
    pub fn on_interrupt(&self, address: usize) -> bool {
        self.serve(Hardware::THIS_CORE, address)
    }
}

/// Like [`SampleBuffer::on_interrupt`], for the one call that is sampled with no buffer of yours.
///
/// # Safety
/// Only one core may use `Backend::sample`, and only its interrupt handler may call this.
#[doc(hidden)]
pub unsafe fn on_sampled_call_interrupt(address: usize) -> bool {
    // SAFETY: the caller promises the same.
    unsafe { super::sampling::serve_sampled_call(Hardware::THIS_CORE, address) }
}
