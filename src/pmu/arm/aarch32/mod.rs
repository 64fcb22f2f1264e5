//! The instructions of ARMv7-A and -R, and of later cores in AArch32 state.

pub(crate) mod cpu;
pub(super) mod hardware;
