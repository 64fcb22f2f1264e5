//! Memory-mapped devices.

/// A 32-bit device register.
#[derive(Clone, Copy, Debug)]
pub struct Register(usize);

impl Register {
    /// The register at `address`.
    ///
    /// # Safety
    /// `address` must be a register of this machine that cannot be made to change RAM.
    pub const unsafe fn at(address: usize) -> Self {
        Self(address)
    }

    /// A volatile load.
    #[inline]
    pub fn read(self) -> u32 {
        // SAFETY: `at` vouched for the address.
        unsafe { core::ptr::with_exposed_provenance::<u32>(self.0).read_volatile() }
    }

    /// A volatile store.
    #[inline]
    pub fn write(self, value: u32) {
        // SAFETY: `at` vouched for the address.
        unsafe { core::ptr::with_exposed_provenance_mut::<u32>(self.0).write_volatile(value) }
    }
}
