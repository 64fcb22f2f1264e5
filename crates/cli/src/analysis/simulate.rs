//! `run --simulate`: the events that QEMU does not count, from a trace and a model of the caches.

use super::{Figure, Placement, Sight, blank, filled, surveyed, unsupported};
use crate::request::NamedEvents;
use barebench::event::Generic;
use barebench::pmu::Reason;
use barebench_report::results::{Series, Status};
use barebench_timing::Shapes;
use barebench_trace::{ByCall, Counts};

/// What is added when `--events` names nothing that the model gives.
pub(super) const DEFAULTS: [Generic; 8] = [
    Generic::Branches,
    Generic::L1DcacheLoads,
    Generic::L1DcacheLoadMisses,
    Generic::L1DcacheStores,
    Generic::L1DcacheStoreMisses,
    Generic::L1IcacheLoadMisses,
    Generic::LlcLoadMisses,
    Generic::LlcStoreMisses,
];

/// The simulated figures of one benchmark.
pub(crate) fn figures(shapes: Shapes, asked: &NamedEvents, sight: &Sight) -> Vec<Figure> {
    let events = Generic::ALL
        .iter()
        .copied()
        .filter(|&event| count(event, &Counts::default()).is_some());
    let is_asked = |event: Generic| {
        asked
            .counted
            .iter()
            .any(|name| name.eq_ignore_ascii_case(event.name()))
    };
    let adds_defaults = !events.clone().any(is_asked);
    let counts = surveyed(sight)
        .and_then(|surveyed| surveyed.caches.as_ref().ok_or("no cache was simulated"));
    let figure = |event: Generic| {
        let series = counts.map_or_else(
            |reason| unsupported(event.name(), reason),
            |counts| series(event, counts, shapes),
        );
        let is_shown = adds_defaults && DEFAULTS.contains(&event);
        Figure::new(
            series,
            if is_shown {
                Placement::Always
            } else {
                Placement::IfAsked
            },
        )
    };
    events.map(figure).collect()
}

/// Replaces an image's advice to use `--simulate` where the model lacks the event too. An image gives
/// that advice for every event that its emulator lacks.
pub(crate) fn correct_advice(series: &mut Series) {
    if series.reason.as_deref() == Some(Reason::NOT_EMULATED.text())
        && named(&series.event).is_none()
    {
        series.reason = Some("the emulator does not count this event, and no cache that is simulated gives it: run on real hardware, or see what `cargo barebench events --board cortex-a53` has".to_owned());
    }
}

/// The event with this name, if the model gives it.
pub(super) fn named(name: &str) -> Option<Generic> {
    let is_match = |event: &Generic| {
        event.name().eq_ignore_ascii_case(name) && count(*event, &Counts::default()).is_some()
    };
    Generic::ALL.iter().copied().find(is_match)
}

/// An event's count among the simulated ones. `None` for an event that the model does not give.
fn count(event: Generic, counts: &Counts) -> Option<u64> {
    Some(match event {
        Generic::Branches => counts.branches,
        Generic::L1DcacheLoads => counts.loads,
        Generic::L1DcacheStores => counts.stores,
        Generic::L1DcacheLoadMisses | Generic::LlcLoads => counts.l1_load_misses,
        Generic::L1DcacheStoreMisses | Generic::LlcStores => counts.l1_store_misses,
        Generic::L1IcacheLoadMisses => counts.l1_fetch_misses,
        Generic::LlcLoadMisses => counts.ll_load_misses,
        Generic::LlcStoreMisses => counts.ll_store_misses,
        Generic::CacheReferences => {
            counts.l1_fetch_misses + counts.l1_load_misses + counts.l1_store_misses
        }
        Generic::CacheMisses => {
            counts.ll_fetch_misses + counts.ll_load_misses + counts.ll_store_misses
        }
        _ => return None,
    })
}

pub(super) fn series(
    event: Generic,
    counts: &ByCall<Counts>,
    Shapes { l1i, l1d, ll }: Shapes,
) -> Series {
    let mut reason = format!("from a trace, and LRU caches of --l1i {l1i} --l1d {l1d} --ll {ll}");
    let unseen = counts
        .calls
        .iter()
        .chain(&counts.first)
        .map(|call| call.unseen)
        .max()
        .unwrap_or(0);
    let lower_bound = unseen > 0 && event != Generic::Branches;
    if lower_bound {
        reason += &format!(
            ". This QEMU hid the accesses of {unseen} block moves, so the figure may be low: use QEMU 10"
        );
    }
    let mut readings = counts.map(|counts| count(event, counts).unwrap_or(0));
    // Misses do not add up, so the empty body's say nothing about those of another.
    if !matches!(
        event,
        Generic::Branches | Generic::L1DcacheLoads | Generic::L1DcacheStores
    ) {
        readings.empty = None;
    }
    let series = Series {
        status: Status::Simulated,
        reason: Some(reason),
        lower_bound,
        ..blank(event.name().to_owned(), None)
    };
    filled(series, readings)
}
