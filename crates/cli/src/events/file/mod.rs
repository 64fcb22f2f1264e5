//! `--event-file`: a catalog from the tables that vendors publish.

mod design;
mod json;
mod row;

use anyhow::{Context, Result, bail, ensure};
use barebench::event::x86::{CoreType, Processor};
use barebench::event::{Combines, Entry, Family, Mask, PmuInfo};
use json::JsonEvent;
use row::PublishedEvent;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What is known of the PMU that the events are for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Known {
    /// A board reported the PMU.
    Detected(PmuInfo),
    /// `--pmu` named the PMU.
    Named(PmuInfo),
    /// Only the kind of core, which matters if the part is a hybrid.
    Core(CoreType),
}

/// The PMU, with the events of this file or folder in front of its own.
pub(crate) fn load(path: &Path, known: Known) -> Result<PmuInfo> {
    let core_type = match known {
        Known::Core(core_type) => Some(core_type),
        Known::Detected(pmu) | Known::Named(pmu) => {
            Processor::from_identity(&pmu.identity).and_then(|processor| processor.core_type)
        }
    };
    let records = of_one_core(
        json::read(path)?,
        core_type.unwrap_or(CoreType::Performance),
    );
    let mut pmu = match known {
        Known::Detected(pmu) | Known::Named(pmu) if pmu.identity.family != Family::Timer => pmu,
        _ => PmuInfo::named(vendor_catalog(&records)).context("no x86 catalog is built in")?,
    };
    let family = pmu.identity.family;
    ensure!(
        matches!(family, Family::IntelCore | Family::Amd | Family::Arm),
        "--event-file is for Intel, AMD and Arm cores, and this PMU is {}",
        pmu.catalog.name,
    );
    ensure!(
        family == Family::IntelCore || !records.iter().any(|(_, record)| is_intels(record)),
        "{} lists events of an Intel CPU, and this PMU is {}",
        path.display(),
        pmu.catalog.name,
    );

    let rows = rows(&records, family)?;
    ensure!(
        !rows.is_empty(),
        "{} lists no event of a core: give a file whose events have an EventName and an \
         EventCode, and no uncore Unit",
        path.display(),
    );
    let detected = matches!(known, Known::Detected(board) if board.identity.family == family);
    if family == Family::IntelCore && !detected {
        pmu = design::best_for(&rows, pmu);
    }
    let mut catalog = pmu.catalog.clone();
    catalog.name = "event-file";
    catalog.title = format!("The events of {}", path.display()).leak();
    catalog.companion = None;
    catalog.events = entries(rows).leak();
    pmu.custom = Some(Box::leak(Box::new(catalog)));
    Ok(pmu)
}

fn is_intels(record: &JsonEvent) -> bool {
    record.counter.is_some() || record.sample_after_value.is_some()
}

/// The built-in catalog of the vendor whose events these are. AMD's tables name no counters, and are in
/// lower case.
fn vendor_catalog(records: &[(PathBuf, JsonEvent)]) -> &'static str {
    let is_amds = |record: &JsonEvent| {
        let name = record.event_name.as_deref().unwrap_or_default();
        !is_intels(record) && !name.contains(char::is_uppercase)
    };
    if records.iter().all(|(_, record)| is_amds(record)) {
        "amd64"
    } else {
        "ix86arch"
    }
}

/// Drops the uncore's events and, of a hybrid part's, those of the other kind of core.
fn of_one_core(
    mut records: Vec<(PathBuf, JsonEvent)>,
    wanted: CoreType,
) -> Vec<(PathBuf, JsonEvent)> {
    // Linux gives the kind in a field, and Intel in the file's name.
    let kind = |(file, record): &(PathBuf, JsonEvent)| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        match record.unit.as_deref() {
            Some("cpu_atom") => CoreType::Efficiency,
            None if name.ends_with("mont_core.json") => CoreType::Efficiency,
            _ => CoreType::Performance,
        }
    };
    let units = [
        None,
        Some("cpu"),
        Some("core"),
        Some("cpu_core"),
        Some("cpu_atom"),
    ];
    records.retain(|(_, record)| units.contains(&record.unit.as_deref()));
    if records.iter().any(|record| kind(record) == wanted) {
        records.retain(|record| kind(record) == wanted);
    }
    records
}

fn rows(records: &[(PathBuf, JsonEvent)], family: Family) -> Result<Vec<PublishedEvent>> {
    let mut rows = BTreeMap::<String, PublishedEvent>::new();
    for (file, record) in records {
        let name = record.event_name.as_deref().unwrap_or_default().trim();
        // Cascade Lake keeps old names that hold a colon, each beside a new one.
        if name.starts_with("OFFCORE_RESPONSE:") {
            continue;
        }
        let at = || format!("cannot use event {name:.80?} of {}", file.display());
        let is_word = |word: &str| {
            !word.is_empty()
                && word
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        if !name.split('.').all(is_word) {
            bail!("{}: a name has only letters, digits, _, - and dots", at());
        }
        let row = PublishedEvent::new(name, record, family).with_context(at)?;
        let values = (row.config, row.extra);
        let first = rows.entry(name.to_uppercase()).or_insert(row);
        ensure!(
            (first.config, first.extra) == values,
            "{}: it is listed before with other numbers, so give the events of one CPU only",
            at(),
        );
    }
    Ok(rows.into_values().collect())
}

/// Gathers `EVENT.MASK` under `EVENT`. A mask is a whole event, so it goes with no other.
fn entries(rows: Vec<PublishedEvent>) -> Vec<Entry> {
    let mut events = BTreeMap::<String, (Entry, Vec<Mask>)>::new();
    for row in rows {
        let full_name: &'static str = row.name.leak();
        let (name, mask) = full_name.split_once('.').unwrap_or((full_name, ""));
        let (_, masks) = events
            .entry(name.to_uppercase())
            .or_insert((Entry::new(name, row.config & EVENT_NUMBER), Vec::new()));
        let mut made = Mask::new(if mask.is_empty() { "DEFAULT" } else { mask }, row.config);
        made.extra = row.extra;
        made.counters = row.counters;
        made.default = mask.is_empty();
        made.combines = Combines::Replaces;
        made.description = row.description.leak();
        masks.push(made);
    }
    let entry = |(mut entry, masks): (Entry, Vec<Mask>)| {
        match masks[..] {
            [only] if only.default => {
                entry.config = only.config;
                entry.extra = only.extra;
                entry.counters = only.counters;
                entry.description = only.description;
            }
            _ => entry.masks = masks.leak(),
        }
        entry
    };
    events.into_values().map(entry).collect()
}

/// The bits of an x86 selector that hold the event's number.
const EVENT_NUMBER: u64 = 0xf_0000_00ff;
