//! The Raspberry Pi 2 Model B. Its firmware enters `kernel7.img` in Hyp mode.

pub(crate) use crate::arm::hooks;
pub(crate) use crate::arm::raspi::Raspi as Selected;

/// Where cores 1 to 3 wait for an address to jump to: their fourth mailboxes.
pub(crate) const RELEASE: [usize; 3] = [0x4000_009c, 0x4000_00ac, 0x4000_00bc];
