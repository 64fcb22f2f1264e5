//! Specs for little flash or stack: names and raw numbers, with commas between them.

use super::TOO_MANY;
use crate::driver::Driver;
use crate::error::*;
use barebench::event::Family;
use barebench::plan::Conflict;
use barebench::{Event, Pmu};
use core::ffi::{CStr, c_int};

const FAMILY: Family = if cfg!(cortex_m) {
    Family::CortexM
} else {
    Family::RiscV
};
const UNKNOWN: &CStr =
    c"an event is not known: give names such as cycles and instructions, or numbers such as r1f";

pub(crate) fn parse<const N: usize>(
    _: &Pmu<Driver>,
    spec: &CStr,
    chosen: &mut heapless::Vec<Event, N>,
) -> Result<(), c_int> {
    for word in spec.to_bytes().split(|&byte| byte == b',') {
        let event =
            Event::of_word(word, FAMILY).ok_or_else(|| note(BAREBENCH_BAD_SPEC, UNKNOWN))?;
        chosen
            .push(event)
            .map_err(|_| note(BAREBENCH_CONFLICT, TOO_MANY))?;
    }
    Ok(())
}

pub(crate) fn note_conflict(_: Conflict) -> c_int {
    note(
        BAREBENCH_CONFLICT,
        c"the events do not fit on the counters together: split the spec",
    )
}
