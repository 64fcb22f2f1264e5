//! From a runner's console to benchmarks: one decoder, one collector and one restart loop, whatever
//! runs the image.

mod audience;
mod boot;
mod captured;
mod decode;
mod firmware;
mod listener;
mod rig;
mod traced;

pub(crate) use boot::{Boot, Collected, Counted, End, MOST_SAMPLES};
pub(crate) use captured::captured;
pub(crate) use firmware::{Firmware, FirmwareBoot};
pub(crate) use rig::Rig;
pub(crate) use traced::{CANNOT_TRACE, TracedBoots};
