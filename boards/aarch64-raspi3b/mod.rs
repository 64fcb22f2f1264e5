//! The Raspberry Pi 3 Model B. Its firmware enters `kernel8.img` at EL2.

pub(crate) use crate::arm::hooks;
pub(crate) use crate::arm::raspi::Raspi as Selected;

/// Where cores 1 to 3 wait for an address to jump to: the spin table, which starts as zeros.
pub(crate) const RELEASE: [usize; 3] = [0xe0, 0xe8, 0xf0];
