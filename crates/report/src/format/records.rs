//! One record for each figure: JSON lines and CSV.

use crate::change::Change;
use crate::report::{EMPTY_BODY, Line, Report};
use crate::results::Setup;
use crate::statistics::{Value, tidy};
use crate::summary::Figure;
use crate::{derived, json, text};
use serde::ser::{Serialize, Serializer};
use serde_json::{Number, Value as Json};
use std::io::{self, Write};

/// The version of the JSON lines. Adding a field does not change it.
const FORMAT: u32 = 1;

/// Every field by name, in a fixed order. Those that do not apply are null.
struct Record(Vec<(&'static str, Json)>);

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let present = self.0.iter().filter(|(_, value)| !value.is_null());
        serializer.collect_map(present.map(|(name, value)| (name, without_point(value))))
    }
}

/// Turns a whole number into an integer, so that a count has no decimal point. `json::write` cannot see to
/// that: where another crate turns on serde_json's `arbitrary_precision`, a `Value` holds its number as
/// finished text.
fn without_point(value: &Json) -> Json {
    match value.as_f64() {
        Some(number) if number == number as i128 as f64 => {
            Number::from_i128(number as i128).map_or_else(|| value.clone(), Json::Number)
        }
        _ => value.clone(),
    }
}

/// The record of one figure or, if `figure` is None, of a benchmark that failed.
fn record(
    report: &Report<'_>,
    setup: &Setup,
    line: &Line<'_>,
    figure: Option<&(&Figure, Option<Change>)>,
) -> Record {
    let entry = line.entry;
    let change = figure.and_then(|(_, change)| *change);
    let figure = figure.map(|(figure, _)| *figure);
    let value = figure.and_then(|figure| figure.value.as_ref());
    let reason = figure.map_or(&entry.failure, |figure| &figure.reason);
    let per = |count| figure.and_then(|figure| derived::per(figure, count));
    let ratio = figure.and_then(|figure| derived::ratio(entry, figure));
    let ratio = ratio.as_ref();
    let looks_empty = figure.is_some() && entry.looks_empty() == figure;
    let percent = change.and_then(|change| change.percent());
    let ceiling = figure.and_then(|figure| report.ceiling(line, figure));
    let saved = figure.and_then(|figure| line.before?.figure(&figure.event)?.value.as_ref());
    let saved = saved.filter(|_| change.is_some_and(|change| change.medians.is_some()));
    let relative = figure.and_then(|figure| report.relative(setup, entry, figure));
    Record(vec![
        ("format", FORMAT.into()),
        ("board", setup.board.as_str().into()),
        ("benchmark", entry.name.as_str().into()),
        ("event", figure.map(|figure| figure.event.as_str()).into()),
        (
            "status",
            figure
                .map_or("failed", |figure| figure.status.name())
                .into(),
        ),
        ("min", value.map(Value::min).into()),
        ("median", value.map(|value| value.median).into()),
        ("max", value.map(Value::max).into()),
        ("overhead", value.map(|value| value.overhead).into()),
        ("emulated", setup.emulator.is_some().into()),
        ("reason", reason.as_deref().into()),
        ("spread", value.map(Value::deviation).into()),
        ("ci_low", value.map(|value| value.interval()[0]).into()),
        ("ci_high", value.map(|value| value.interval()[1]).into()),
        ("noise_floor", value.map(Value::floor).into()),
        ("samples", value.map(|value| value.samples).into()),
        ("outliers", value.map(Value::outliers).into()),
        ("disturbed", value.map(Value::is_disturbed).into()),
        ("batch", value.map(|value| value.batch).into()),
        ("pass", value.and(figure).map(|figure| figure.pass).into()),
        ("bytes", entry.bytes.into()),
        ("per_byte", per(entry.bytes).into()),
        ("items", entry.items.into()),
        ("per_item", per(entry.items).into()),
        ("ratio_name", ratio.map(|ratio| ratio.name.as_str()).into()),
        ("ratio", ratio.map(|ratio| ratio.value).into()),
        (
            "ratio_status",
            ratio.map(|ratio| ratio.status.name()).into(),
        ),
        (
            "baseline",
            change.and_then(|change| Some(change.medians?.0)).into(),
        ),
        ("change_percent", percent.map(signed_tidy).into()),
        ("verdict", change.map(|change| change.verdict.name()).into()),
        ("regressed", change.map(|change| change.regressed).into()),
        ("warning", looks_empty.then_some(EMPTY_BODY).into()),
        ("file", entry.file.as_str().into()),
        ("target", setup.target.as_str().into()),
        ("soft_float", setup.soft_float.into()),
        ("cpu", setup.cpu.as_str().into()),
        ("cold", setup.cold.into()),
        ("package", report.package.into()),
        (
            "costliest_input",
            figure.and_then(|figure| figure.costliest.as_deref()).into(),
        ),
        ("baseline_max", saved.map(Value::max).into()),
        ("limit", ceiling.map(|(most, _)| most).into()),
        ("over_limit", ceiling.map(|(_, is_over)| is_over).into()),
        (
            "model",
            figure.and_then(|figure| figure.model.as_deref()).into(),
        ),
        ("rtl", setup.rtl.as_deref().into()),
        ("variant", report.variant.into()),
        ("relative_to", relative.map(|(name, _)| name).into()),
        ("relative", relative.map(|(_, times)| tidy(times)).into()),
        ("mean", value.and_then(Value::mean).into()),
        ("first", value.and_then(|value| value.first).into()),
        (
            "lower_bound",
            value.and(figure).map(|figure| figure.lower_bound).into(),
        ),
        (
            "cut_short",
            figure.and_then(|figure| figure.cut_short.as_deref()).into(),
        ),
        ("runs", value.and_then(|value| value.runs).into()),
        (
            "unresolved",
            change.map(|change| change.unresolved.is_some()).into(),
        ),
    ])
}

fn signed_tidy(value: f64) -> f64 {
    tidy(value.abs()).copysign(value)
}

fn records<'a>(report: &'a Report<'_>) -> impl Iterator<Item = Record> + 'a {
    report.lines().flat_map(move |(setup, line)| {
        let failure = line.entry.failure.iter().map(|_| None);
        let figures = failure.chain(line.figures.iter().map(Some));
        figures.map(move |figure| record(report, setup, line, figure))
    })
}

pub(super) fn write_json(reports: &[&Report<'_>], out: &mut dyn Write) -> io::Result<()> {
    reports
        .iter()
        .flat_map(|report| records(report))
        .try_for_each(|record| json::write(out, &record))
}

pub(super) fn write_csv(reports: &[&Report<'_>], out: &mut dyn Write) -> io::Result<()> {
    // Writing to a vector first keeps the kind of an I/O error on `out`, which the csv crate would wrap.
    let mut csv = csv::Writer::from_writer(Vec::new());
    for (index, Record(fields)) in reports
        .iter()
        .flat_map(|report| records(report))
        .enumerate()
    {
        if index == 0 {
            csv.write_record(fields.iter().map(|(name, _)| name))?;
        }
        csv.write_record(fields.iter().map(|(_, value)| csv_field(value)))?;
    }
    csv.flush()?;
    out.write_all(csv.get_ref())
}

fn csv_field(value: &Json) -> String {
    match (value, value.as_f64()) {
        (_, Some(number)) => number.to_string(),
        (Json::Null, _) => String::new(),
        (Json::String(text), _) => {
            // A spreadsheet would run this as a formula; after an apostrophe it stays text.
            let formula = text.trim_start().starts_with(['=', '+', '-', '@']);
            format!(
                "{}{}",
                if formula { "'" } else { "" },
                text::printable(text)
            )
        }
        (other, _) => other.to_string(),
    }
}
