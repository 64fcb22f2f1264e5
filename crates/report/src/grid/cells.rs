//! What one cell of the table says.

use super::notes::Notes;
use super::{COSTLIEST, Cell, Details, Tone};
use crate::change::{Change, Verdict};
use crate::derived::{self, Ratio};
use crate::report::{DISTURBED, EMPTY_BODY, Line, Report};
use crate::results::{Setup, Status};
use crate::statistics::Value;
use crate::summary::{Entry, Figure};
use crate::text;

/// The least cost per byte or item that is shown. A smaller one says only that the figure does not grow
/// with the input.
const LEAST_RATE: f64 = 0.01;

pub(super) fn word_cell(word: &str, tone: Tone) -> Cell {
    Cell {
        value: word.into(),
        tone,
        ..Cell::default()
    }
}

/// How many calls a benchmark's figures are of, where they differ or were cut short.
pub(super) fn calls_cell(entry: &Entry, setup: &Setup, notes: &mut Notes) -> Option<Cell> {
    let valued = entry
        .figures
        .iter()
        .filter_map(|figure| Some((figure, figure.value.as_ref()?)));
    let differ = |(figure, value): (&Figure, &Value)| {
        value.min() != value.max() && figure.has_exact_range(setup)
    };
    let cut_short = entry
        .figures
        .iter()
        .find_map(|figure| figure.cut_short.as_ref());
    if cut_short.is_none() && !valued.clone().any(differ) {
        return None;
    }
    let calls = valued.map(|(_, value)| value.samples).max()?;
    Some(Cell {
        notes: cut_short
            .map(|why| notes.number(format!("cut short: {why}")))
            .into_iter()
            .collect(),
        ..word_cell(&text::number(calls as f64), Tone::Quiet)
    })
}

/// The sign before a number that was not plainly measured.
fn tilde(status: Status) -> &'static str {
    if status == Status::Measured { "" } else { "~" }
}

/// Half the interquartile range: in percent of the median, unless that is too near 0 for a percentage to
/// mean anything.
fn spread(value: &Value) -> String {
    if value.median > value.floor() {
        format!("±{:.1}%", value.deviation() * 100.0 / value.median)
    } else {
        format!("±{}", text::number(value.deviation()))
    }
}

pub(super) fn ratio_cell(ratio: &Ratio) -> Cell {
    let number = if ratio.is_share {
        text::rounded(ratio.value * 100.0) + "%"
    } else {
        text::rounded(ratio.value)
    };
    word_cell(&format!("{}{number}", tilde(ratio.status)), Tone::Plain)
}

pub(super) fn figure_cell(
    report: &Report<'_>,
    setup: &Setup,
    line: &Line<'_>,
    figure: &Figure,
    change: Option<Change>,
    model_in_heading: Option<&str>,
    notes: &mut Notes,
) -> Cell {
    let mut cell = word_cell(figure.status.name(), Tone::Quiet);
    cell.notes = notes.of_reason(figure, model_in_heading);
    if line.entry.looks_empty() == Some(figure) {
        let note = format!("warning: this {EMPTY_BODY}");
        cell.notes.push(notes.number(note));
    }
    if let Some(change) = change {
        cell.change = match change.medians.filter(|(old, new)| old != new) {
            _ if report.variant.is_some() => change.as_ratio(),
            Some((old @ 0.0001.., _)) => change.brief(&format!(" from {}", figure.show(old))),
            _ => change.brief(""),
        };
        if change.regressed {
            cell.verdict = "FAIL".into();
        } else if change.unresolved.is_some() {
            cell.verdict = "UNSURE".into();
        }
        cell.change_tone = match change.verdict {
            Verdict::Better => Tone::Good,
            Verdict::Worse | Verdict::Lost => Tone::Bad,
            Verdict::Same | Verdict::Noise | Verdict::Added => Tone::Quiet,
        };
    }
    let Some(value) = &figure.value else {
        return cell;
    };
    if value.is_disturbed() {
        cell.notes
            .push(notes.number(format!("warning: {DISTURBED}")));
    }
    let sign = if figure.lower_bound {
        "≥"
    } else {
        tilde(figure.status)
    };
    cell.value = format!("{sign}{}", figure.show(value.median));
    cell.tone = Tone::Plain;
    let has_range = value.min() != value.max() && figure.has_exact_range(setup);
    let varies = value.spread.is_some() && !has_range;
    if let Some(input) = &figure.costliest {
        cell.notes
            .push(notes.number(format!("{COSTLIEST} {input}")));
    }
    // A comparison is wide enough without rates.
    let rate = |count, unit| {
        let rate = derived::per(figure, count)
            .filter(|&rate| rate >= LEAST_RATE && report.variant.is_none());
        Some(text::rounded(rate?) + unit)
    };
    let relative = report.relative(setup, line.entry, figure);
    let rates = [
        rate(line.entry.bytes, "/B"),
        rate(line.entry.items, "/item"),
        relative.map(|(_, times)| format!("rel {}", text::times(times))),
    ];
    let [least, greatest] = [value.min(), value.max()].map(|number| figure.show(number));
    let cheaper_first = value
        .first
        .filter(|&first| first < value.min() && figure.has_exact_range(setup));
    let extremes = [
        has_range.then(|| format!("{least} to {greatest}")),
        value
            .costlier_first()
            .or(cheaper_first)
            .map(|first| format!("first {}", figure.show(first))),
    ];
    cell.details = Details {
        range: extremes
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", "),
        rates: rates.into_iter().flatten().collect::<Vec<_>>().join(" "),
        ..Details::default()
    };
    if varies {
        cell.details.spread = spread(value);
        cell.details.min = format!("min {least}");
    }
    if value.batch > 1 {
        cell.details.batch = format!("×{}", value.batch);
    }
    cell
}
