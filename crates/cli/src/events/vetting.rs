//! Holds a native event against the core that really counted it.
//!
//! An image takes numbers, and one number is another event on another core.

use super::names;
use barebench::event::{Event, Family, PmuInfo};
use barebench::pmu::Reason;
use barebench_report::results::{Series, Status};
use barebench_wire::{self as wire, Hello};

/// The catalogs that stand in for a core that has none of its own.
const FOR_ANY_CORE: [&str; 4] = ["armv7", "armv8", "amd64", "ix86arch"];

/// Where the names of native events were looked up.
#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) enum NameSource {
    /// In the catalog of the PMU that the board said it has.
    #[default]
    Board,
    /// In the catalog that `--pmu` named.
    Catalog(String),
    /// In `--event-file`, for which its user vouches.
    File,
}

/// Corrects the status of `result`, which was made from `sent`.
pub(crate) fn vet(result: &mut Series, sent: &wire::Series, hello: &Hello, source: &NameSource) {
    let event = Event::from_code(sent.event).filter(|_| sent.event.family.is_some());
    let pmu = names::detected(hello).ok();
    let (Some(event), Some(pmu)) = (
        event,
        pmu.filter(|pmu| pmu.identity.family != Family::Timer),
    ) else {
        return;
    };
    // An image has no room for the catalogs, so a zero that it could not confirm is confirmed here.
    if sent.reason == Some(Reason::UNCONFIRMED_ZERO.code())
        && (matches!(source, NameSource::File) || pmu.confirms(event))
    {
        result.status = Status::Measured;
        result.reason = None;
    }
    if let NameSource::Catalog(named) = source
        && named != pmu.catalog.name
        && result.status.has_value()
        && let Some((status, reason)) = mismatch(&result.event, event, named, &pmu)
        && status > result.status
    {
        result.status = status;
        result.reason = Some(reason);
    }
}

/// Why an event of the catalog `named` is not what its name says on `pmu`.
fn mismatch(name: &str, event: Event, named: &str, pmu: &PmuInfo) -> Option<(Status, String)> {
    let name = name.split('#').next()?;
    let found = pmu.catalog.name;
    match pmu.parse(name) {
        Ok(own) if own.events().iter().any(|parsed| parsed.what == event.what) => None,
        Err(_) if FOR_ANY_CORE.contains(&found) => Some((
            Status::Approximate,
            format!(
                "the name is from {named}, and barebench does not know the core that ran: check its manual"
            ),
        )),
        _ => Some((
            Status::Unsupported,
            format!(
                "the name is from {named}, and {found} ran, where that number means something else: use --pmu {found}"
            ),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::blank;

    /// The status of an event that was named for one PMU, and read as 0 with `reason` on another.
    fn status(name: &str, named: &str, ran: &str, reason: Option<Reason>) -> Status {
        let [for_pmu, on_pmu] = [named, ran].map(|name| PmuInfo::named(name).unwrap());
        let hello = Hello {
            build: 0,
            family: on_pmu.identity.family as u8,
            words: on_pmu.identity.words,
            counters: on_pmu.counters.0,
            width: on_pmu.width,
            emulated: false,
            trouble: [None; 3],
        };
        let sent = wire::Series {
            event: for_pmu.parse(name).unwrap().events()[0].into(),
            position: 0,
            pass: 0,
            reason: reason.map(Reason::code),
            batch: 1,
            step: 1,
            yardstick: 0,
            disturbed: false,
        };
        let mut result = blank(name.to_owned(), reason);
        vet(
            &mut result,
            &sent,
            &hello,
            &NameSource::Catalog(named.to_owned()),
        );
        result.status
    }

    #[test]
    fn a_name_holds_only_where_it_has_the_same_number() {
        const WALKS: &str = "DTLB_LOAD_MISSES:WALK_COMPLETED";
        assert_eq!(status(WALKS, "skl", "skx", None), Status::Measured);
        assert_eq!(status(WALKS, "skl", "adl_core", None), Status::Unsupported);
        assert_eq!(status(WALKS, "skl", "ix86arch", None), Status::Approximate);
        assert_eq!(
            status("INST_RETIRED", "arm_ac7", "arm_ac53", None),
            Status::Measured
        );
        assert_eq!(
            status("DATA_WRITE_STALL", "arm_ac7", "arm_ac53", None),
            Status::Unsupported
        );
    }

    #[test]
    fn the_cores_own_catalog_confirms_a_zero() {
        let doubt = Some(Reason::UNCONFIRMED_ZERO);
        assert_eq!(status("r0e08", "skl", "skl", doubt), Status::Measured);
        assert_eq!(
            status("r0e08", "adl_core", "adl_core", doubt),
            Status::Approximate
        );
    }
}
