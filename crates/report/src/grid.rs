//! The table that the terminal, Markdown and HTML all show: a row for each benchmark, and a
//! column for each event of each board. Its text is printable, and not yet escaped.

use crate::change::{Change, Verdict};
use crate::derived::{self, Ratio};
use crate::report::{Board, DISTURBED, EMPTY_BODY, Line, Report};
use crate::results::{Setup, Status};
use crate::statistics::Value;
use crate::summary::{Entry, Figure, Key};
use crate::text::{self, printable};
use std::collections::HashMap;

/// How the footnote starts that names a value of a sweep.
pub(crate) const COSTLIEST: &str = "the costliest input is";

/// A smaller rate says only that the figure does not grow with the input.
const LEAST_RATE: f64 = 0.01;

#[derive(Default)]
pub(crate) struct Grid {
    /// Each board, and how it was measured.
    pub boards: Vec<(String, String)>,
    pub rows: Vec<String>,
    pub columns: Vec<Column>,
    /// The footnotes, numbered from 1.
    pub notes: Vec<String>,
    /// What the signs in the cells mean.
    pub legend: Vec<String>,
}

pub(crate) struct Column {
    /// Its board, or its build in a comparison.
    pub board: String,
    pub is_variant: bool,
    pub title: String,
    /// The footnotes that hold for the whole column.
    pub notes: Vec<usize>,
    /// The cells that exist, by row.
    pub cells: HashMap<usize, Cell>,
}

#[derive(Clone, Default)]
pub(crate) struct Cell {
    /// The median, or a word in its place.
    pub value: String,
    pub tone: Tone,
    pub change: String,
    pub change_tone: Tone,
    /// The exact range and the first call, the spread, the minimum, the batch, and the rates and ratios.
    pub details: [String; 5],
    pub notes: Vec<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Quiet,
    Good,
    Bad,
}

impl Grid {
    /// All the boards of one run.
    pub(crate) fn new(report: &Report<'_>) -> Self {
        Self::of(&Vec::from_iter(
            report.boards.iter().map(|board| (report, board)),
        ))
    }

    /// One for each board, with the builds of a comparison side by side.
    pub(crate) fn by_board(reports: &[&Report<'_>]) -> Vec<Self> {
        let mut sections = Vec::<Vec<(&Report<'_>, &Board<'_>)>>::new();
        for (report, board) in reports
            .iter()
            .flat_map(|&it| it.boards.iter().map(move |board| (it, board)))
        {
            match sections
                .iter_mut()
                .find(|it| it[0].1.setup.label() == board.setup.label())
            {
                Some(section) => section.push((report, board)),
                None => sections.push(vec![(report, board)]),
            }
        }
        sections.iter().map(|section| Self::of(section)).collect()
    }

    fn of(parts: &[(&Report<'_>, &Board<'_>)]) -> Self {
        let mut grid = Self::default();
        let mut rows = HashMap::<Key<'_>, usize>::new();
        let mut notes = Notes::default();
        for &(report, board) in parts {
            let present = board.lines.iter().map(|line| line.entry);
            for entry in present.chain(board.removed.iter().copied()) {
                rows.entry(entry.key()).or_insert_with(|| {
                    grid.rows.push(printable(&report.label(entry)));
                    grid.rows.len() - 1
                });
            }
            let heading = (
                printable(&board.setup.label()),
                printable(&board.setup.description()),
            );
            grid.boards
                .extend(Some(heading).filter(|it| !grid.boards.contains(it)));
            grid.columns
                .extend(columns(report, board, &rows, &mut notes));
        }
        // The same event on different boards is what a reader wants side by side.
        let titles: Vec<_> = grid.columns.iter().map(|c| c.title.clone()).collect();
        (grid.columns).sort_by_key(|column| titles.iter().position(|t| *t == column.title));
        grid.notes = notes.texts;
        grid.legend = parts
            .last()
            .map(|(report, _)| grid.legend(report))
            .unwrap_or_default();
        grid
    }

    fn legend(&self, report: &Report<'_>) -> Vec<String> {
        let any =
            |test: fn(&Cell) -> bool| (self.columns.iter()).any(|c| c.cells.values().any(test));
        // `measure` subtracts nothing.
        let is_net = (report.boards.iter())
            .flat_map(|board| &board.lines)
            .flat_map(|line| &line.entry.figures)
            .any(|figure| figure.value.as_ref().is_some_and(|it| it.overhead > 0.0));
        let net = if is_net { ", net of overhead" } else { "" };
        let mut legend = vec![format!("Figures are medians for one call{net}.")];
        if any(|cell| cell.details[0].contains(" to ")) {
            legend.push(
                "Where calls differ, the range is from the cheapest to the costliest.".into(),
            );
        }
        if any(|cell| cell.details[0].contains("first ")) {
            legend.push("The first call is in no median or range.".into());
        }
        if any(|cell| cell.value.contains('≥')) {
            legend.push("≥: it leaves something out.".into());
        }
        if any(|cell| !cell.details[1].is_empty()) {
            legend.push("± is half the interquartile range.".into());
        }
        if any(|cell| !cell.details[3].is_empty()) {
            legend.push("×N: too short for the timer, so timed in batches of N calls.".into());
        }
        if let Some(name) = &report.baseline {
            let what = if report.variant.is_some() {
                "Ratios are to"
            } else {
                "Changes are against"
            };
            legend.push(printable(&format!("{what} {name}.")));
        }
        if !report.references.is_empty() {
            let names = report.references.join(", ");
            legend.push(printable(&format!("rel: relative to {names}.")));
        }
        if any(|cell| cell.change.starts_with('(')) {
            legend.push("One in parentheses is within the noise.".into());
        }
        legend
    }
}

/// The marks that point to footnotes.
pub(crate) fn marks(notes: &[usize]) -> String {
    notes.iter().map(|note| format!("[{note}]")).collect()
}

#[derive(Default)]
struct Notes {
    texts: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl Notes {
    fn number(&mut self, text: String) -> usize {
        *self.numbers.entry(text).or_insert_with_key(|text| {
            self.texts.push(printable(text));
            self.texts.len()
        })
    }
}

fn columns(
    report: &Report<'_>,
    board: &Board<'_>,
    rows: &HashMap<Key<'_>, usize>,
    notes: &mut Notes,
) -> Vec<Column> {
    let mut columns = Vec::<Column>::new();
    let column = |title: &str| Column {
        board: printable(report.variant.unwrap_or(&board.setup.label())),
        is_variant: report.variant.is_some(),
        title: title.into(),
        notes: Vec::new(),
        cells: HashMap::new(),
    };
    let mut put = |entry: &Entry, title: &str, cell| {
        let title = printable(title);
        let index =
            (columns.iter().position(|column| column.title == title)).unwrap_or_else(|| {
                columns.push(column(&title));
                columns.len() - 1
            });
        columns[index].cells.insert(rows[&entry.key()], cell);
    };
    for line in &board.lines {
        for (figure, change) in &line.figures {
            // A skipped figure does not know whether it would have been simulated.
            let mut figures = board.lines.iter().flat_map(|line| &line.entry.figures);
            let is_measured =
                |other: &&Figure| other.is(&figure.event) && other.status != Status::Skipped;
            let like = (figure.status == Status::Skipped)
                .then(|| figures.find(is_measured))
                .flatten();
            let mut cell = figure_cell(report, board.setup, line, figure, *change, notes);
            if let Some((most, true)) = report.ceiling(line, figure) {
                let gap = if cell.change.is_empty() { "" } else { " " };
                let most = if figure.is("time") {
                    text::duration(most)
                } else {
                    text::number(most)
                };
                cell.change += &format!("{gap}FAIL: limit {most}");
                cell.change_tone = Tone::Bad;
            }
            put(line.entry, &like.unwrap_or(figure).unit(), cell);
        }
    }
    for line in &board.lines {
        let figures = line.entry.figures.iter();
        for ratio in figures.filter_map(|figure| derived::ratio(line.entry, figure)) {
            put(line.entry, &ratio.name, ratio_cell(&ratio));
        }
    }
    for line in &board.lines {
        if let Some(cell) = calls_cell(line.entry, board.setup, notes) {
            put(line.entry, "calls", cell);
        }
    }
    columns.iter_mut().for_each(lift_notes);

    let failed = board.lines.iter().filter_map(|line| {
        let reason = line.entry.failure.as_ref()?;
        let notes = vec![notes.number(format!("failed: {reason}"))];
        let cell = word_cell("failed", Tone::Bad);
        Some((line.entry, Cell { notes, ..cell }))
    });
    let removed = (board.removed.iter()).map(|&entry| (entry, word_cell("removed", Tone::Quiet)));
    for (entry, cell) in failed.chain(removed) {
        if columns.is_empty() {
            columns.push(column("result"));
        }
        for column in &mut columns {
            column.cells.insert(rows[&entry.key()], cell.clone());
        }
    }
    columns
}

/// Moves the footnotes that every cell has to the head of the column.
fn lift_notes(column: &mut Column) {
    if column.cells.len() < 2 {
        return;
    }
    let mut cells = column.cells.values();
    let mut shared = cells.next().map(|c| c.notes.clone()).unwrap_or_default();
    cells.for_each(|cell| shared.retain(|note| cell.notes.contains(note)));
    for cell in column.cells.values_mut() {
        cell.notes.retain(|note| !shared.contains(note));
    }
    column.notes = shared;
}

fn word_cell(word: &str, tone: Tone) -> Cell {
    Cell {
        value: word.into(),
        tone,
        ..Cell::default()
    }
}

/// How many calls a benchmark's figures are of, where they differ or were cut short.
fn calls_cell(entry: &Entry, setup: &Setup, notes: &mut Notes) -> Option<Cell> {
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

/// In percent, unless the median is too near 0 for that to mean anything.
fn spread(value: &Value) -> String {
    if value.median > value.floor() {
        format!("±{:.1}%", value.deviation() * 100.0 / value.median)
    } else {
        format!("±{}", text::number(value.deviation()))
    }
}

fn ratio_cell(ratio: &Ratio) -> Cell {
    let number = if ratio.is_share {
        text::rounded(ratio.value * 100.0) + "%"
    } else {
        text::rounded(ratio.value)
    };
    word_cell(&format!("{}{number}", tilde(ratio.status)), Tone::Plain)
}

fn figure_cell(
    report: &Report<'_>,
    setup: &Setup,
    line: &Line<'_>,
    figure: &Figure,
    change: Option<Change>,
    notes: &mut Notes,
) -> Cell {
    let mut cell = word_cell(figure.status.name(), Tone::Quiet);
    if let Some(reason) = &figure.reason {
        let note = format!("{}: {reason}", figure.status.name());
        cell.notes.push(notes.number(note));
    }
    if line.entry.looks_empty() == Some(figure) {
        let note = format!("warning: this {EMPTY_BODY}");
        cell.notes.push(notes.number(note));
    }
    if let Some(change) = change {
        cell.change = match change.medians.filter(|(old, new)| old != new) {
            _ if report.variant.is_some() => change.as_ratio(),
            Some((old @ 0.0001.., _)) => format!("{} from {}", change.brief(), figure.show(old)),
            _ => change.brief(),
        };
        cell.change += if change.regressed { " FAIL" } else { "" };
        cell.change += if change.unresolved.is_some() {
            " UNSURE"
        } else {
            ""
        };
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
        let rate =
            derived::per(figure, count).filter(|&it| it >= LEAST_RATE && report.variant.is_none());
        Some(text::rounded(rate?) + unit)
    };
    let relative = report.relative(setup, line.entry, figure);
    let rates = [
        rate(line.entry.bytes, "/B"),
        rate(line.entry.items, "/item"),
        relative.map(|(_, times)| format!("rel {}", text::times(times))),
    ];
    let [least, greatest] = [value.min(), value.max()].map(|it| figure.show(it));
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
    cell.details = [
        Some(
            extremes
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(", "),
        ),
        varies.then(|| spread(value)),
        varies.then(|| format!("min {least}")),
        (value.batch > 1).then(|| format!("×{}", value.batch)),
        Some(Vec::from_iter(rates.into_iter().flatten()).join(" ")),
    ]
    .map(Option::unwrap_or_default);
    cell
}
