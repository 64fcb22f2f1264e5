//! Specs in the whole syntax, with every catalog of the architecture.

use super::TOO_MANY;
use crate::driver::Driver;
use crate::error::*;
use barebench::event::PmuInfo;
use barebench::plan::Conflict;
use barebench::{Event, Pmu};
use core::ffi::{CStr, c_int};

#[inline(never)]
pub(crate) fn parse<const N: usize>(
    pmu: &Pmu<Driver>,
    spec: &CStr,
    chosen: &mut heapless::Vec<Event, N>,
) -> Result<(), c_int> {
    let text = (spec.to_str()).map_err(|error| note_formatted(BAREBENCH_BAD_SPEC, &error))?;
    // SysTick is a timer, and stands in for the DWT under the DWT's names.
    let info = if cfg!(cortex_m) {
        PmuInfo::named("cortex_m")
    } else {
        pmu.info()
    };
    let info = info.ok_or_else(|| note(BAREBENCH_UNSUPPORTED, c"this PMU has no catalog"))?;
    match info.parse_into(text, chosen) {
        Ok(true) => Ok(()),
        Ok(false) => Err(note(BAREBENCH_CONFLICT, TOO_MANY)),
        Err(error) => Err(note_formatted(BAREBENCH_BAD_SPEC, &error)),
    }
}

pub(crate) fn note_conflict(conflict: Conflict) -> c_int {
    note_formatted(BAREBENCH_CONFLICT, &conflict)
}
