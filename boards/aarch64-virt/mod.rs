//! QEMU's `virt` machine.

pub(crate) use crate::arm::hooks;
pub(crate) use crate::arm::virt::Virt as Selected;
