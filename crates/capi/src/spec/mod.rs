//! From the text of a spec to its events.

use crate::set::BAREBENCH_MAX_EVENTS;
use core::ffi::CStr;

#[cfg(brief)]
mod brief;
#[cfg(not(brief))]
mod whole;

#[cfg(brief)]
pub(crate) use brief::{note_conflict, parse};
#[cfg(not(brief))]
pub(crate) use whole::{note_conflict, parse};

pub(crate) type Chosen = heapless::Vec<barebench::Event, BAREBENCH_MAX_EVENTS>;

const TOO_MANY: &CStr = c"a set holds at most 16 events, and regions 4: split the spec";
