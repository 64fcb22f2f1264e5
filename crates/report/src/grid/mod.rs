//! The table that the terminal, Markdown and HTML all show: a row for each benchmark, and a
//! column for each event of each board. Its text is printable, and not yet escaped.

mod cells;
mod notes;

use crate::derived;
use crate::report::{Board, Report};
use crate::results::Status;
use crate::statistics::Value;
use crate::summary::{Entry, Figure, Key};
use crate::text::{self, printable};
use cells::{calls_cell, figure_cell, ratio_cell, word_cell};
use notes::{Notes, shared_model};
use std::collections::HashMap;

/// How the footnote starts that names a value of a sweep.
pub(crate) const COSTLIEST: &str = "the costliest input is";

#[derive(Default)]
pub(crate) struct Grid {
    pub headings: Vec<Heading>,
    pub rows: Vec<String>,
    pub columns: Vec<Column>,
    /// The footnotes, numbered from 1.
    pub notes: Vec<String>,
    /// What the signs in the cells mean.
    pub legend: Vec<String>,
}

/// The boards that share a table, each with the report that it is a part of.
type Section<'a> = Vec<(&'a Report<'a>, &'a Board<'a>)>;

/// A board, and how it was measured.
#[derive(PartialEq, Eq)]
pub(crate) struct Heading {
    pub board: String,
    pub description: String,
    /// The timing model that gave all of the board's cycles.
    pub model: Option<String>,
}

pub(crate) struct Column {
    /// The name of the column's board or, in a comparison, of its build.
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
    /// What a gate or a limit says, unless it is passed.
    pub verdict: String,
    pub change_tone: Tone,
    pub details: Details,
    pub notes: Vec<usize>,
}

impl Cell {
    pub(crate) fn change_and_verdict(&self) -> String {
        format!("{} {}", self.change, self.verdict)
            .trim()
            .to_owned()
    }
}

/// The small print after a cell's value. A detail that does not apply is empty.
#[derive(Clone, Default)]
pub(crate) struct Details {
    /// The exact range of the calls, and the first call if it lies outside that range.
    pub range: String,
    /// Half the interquartile range of a noisy figure.
    pub spread: String,
    /// The least reading of a noisy figure.
    pub min: String,
    /// How many calls were timed together, if more than one.
    pub batch: String,
    /// The cost per byte and per item, and the ratio to the reference of the benchmark's group.
    pub rates: String,
}

impl Details {
    /// The details that are not empty, in the order in which they are shown.
    pub(crate) fn shown(&self) -> impl Iterator<Item = &str> {
        [
            &self.range,
            &self.spread,
            &self.min,
            &self.batch,
            &self.rates,
        ]
        .into_iter()
        .map(String::as_str)
        .filter(|detail| !detail.is_empty())
    }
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
    /// One table for all the boards of one run.
    pub(crate) fn new(report: &Report<'_>) -> Self {
        let section = report.boards.iter().map(|board| (report, board)).collect();
        Self::of_sections(vec![section]).pop().unwrap_or_default()
    }

    /// One table for each board that has results, with the builds of a comparison side by side.
    pub(crate) fn by_board(reports: &[&Report<'_>]) -> Vec<Self> {
        let mut sections = Vec::<Section<'_>>::new();
        for &report in reports {
            for board in &report.boards {
                let label = board.setup.label();
                match sections
                    .iter_mut()
                    .find(|section| section[0].1.setup.label() == label)
                {
                    Some(section) => section.push((report, board)),
                    None => sections.push(vec![(report, board)]),
                }
            }
        }
        Self::of_sections(sections)
    }

    /// A table for each section. The last has the legend and the footnotes of them all.
    fn of_sections(sections: Vec<Section<'_>>) -> Vec<Self> {
        let mut notes = Notes::default();
        let mut legend = Vec::new();
        let mut grids = Vec::new();
        for section in &sections {
            let grid = Self::of(section, &mut notes);
            let sentences = section.last().map(|(report, _)| grid.legend(report));
            for sentence in sentences.into_iter().flatten() {
                if !legend.contains(&sentence) {
                    legend.push(sentence);
                }
            }
            grids.push(grid);
        }
        grids.retain(|grid| !grid.columns.is_empty());
        if let Some(last) = grids.last_mut() {
            last.legend = legend;
            last.notes = notes.texts;
        }
        grids
    }

    fn of(section: &Section<'_>, notes: &mut Notes) -> Self {
        let mut grid = Self::default();
        let mut rows = HashMap::<Key<'_>, usize>::new();
        for &(report, board) in section {
            let present = board.lines.iter().map(|line| line.entry);
            for entry in present.chain(board.removed.iter().copied()) {
                rows.entry(entry.key()).or_insert_with(|| {
                    grid.rows.push(printable(&report.label(entry)));
                    grid.rows.len() - 1
                });
            }
            let heading = Heading {
                board: printable(&board.setup.label()),
                description: printable(&board.setup.description()),
                model: shared_model(board).map(|model| printable(&format!("cycles {model}"))),
            };
            if !grid.headings.contains(&heading) {
                grid.headings.push(heading);
            }
            grid.columns.extend(columns(report, board, &rows, notes));
        }
        // Boards are compared event by event. The builds of a comparison each keep their figures together.
        if !grid.columns.iter().any(|column| column.is_variant) {
            let titles: Vec<_> = grid
                .columns
                .iter()
                .map(|column| column.title.clone())
                .collect();
            (grid.columns)
                .sort_by_key(|column| titles.iter().position(|title| *title == column.title));
        }
        grid
    }

    /// The name to write above a column: none if the heading or the column to its left has said it.
    pub(crate) fn owner_of<'c>(
        &self,
        column: &'c Column,
        to_its_left: Option<&Column>,
    ) -> Option<&'c str> {
        let is_only_board = !column.is_variant
            && self
                .headings
                .iter()
                .all(|heading| heading.board == column.board);
        let is_repeated = to_its_left.is_some_and(|left| left.board == column.board);
        (!is_only_board && !is_repeated).then_some(&column.board)
    }

    fn legend(&self, report: &Report<'_>) -> Vec<String> {
        let any = |test: fn(&Cell) -> bool| {
            (self.columns.iter()).any(|column| column.cells.values().any(test))
        };
        let any_value = |test: fn(&Value) -> bool| {
            let figures = report.lines().flat_map(|(_, line)| &line.entry.figures);
            figures.filter_map(|figure| figure.value.as_ref()).any(test)
        };
        let statistic = if any_value(|value| value.is_mean) {
            "means"
        } else {
            "medians"
        };
        // `measure` subtracts nothing.
        let net = if any_value(|value| value.overhead > 0.0) {
            ", net of overhead"
        } else {
            ""
        };
        let mut legend = vec![format!("Figures are {statistic} for one call{net}.")];
        if any(|cell| cell.details.range.contains(" to ")) {
            legend.push(
                "Where calls differ, the range is from the cheapest to the costliest.".into(),
            );
        }
        if any(|cell| cell.details.range.contains("first ")) {
            legend.push("The first call is in no median or range.".into());
        }
        if any(|cell| cell.value.contains('≥')) {
            legend.push("≥: it leaves something out.".into());
        }
        if any(|cell| !cell.details.spread.is_empty()) {
            legend.push("± is half the interquartile range.".into());
        }
        if any(|cell| !cell.details.batch.is_empty()) {
            legend.push("×N: too short for the timer, so timed in batches of N calls.".into());
        }
        if let Some(name) = &report.baseline {
            legend.push(printable(&if report.variant.is_some() {
                format!("Each ratio is to \"{name}\".")
            } else {
                format!("Changes are against {name}.")
            }));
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

fn columns(
    report: &Report<'_>,
    board: &Board<'_>,
    rows: &HashMap<Key<'_>, usize>,
    notes: &mut Notes,
) -> Vec<Column> {
    let mut columns = Vec::<Column>::new();
    let model = shared_model(board);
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
            let mut cell = figure_cell(report, board.setup, line, figure, *change, model, notes);
            if let Some((most, true)) = report.ceiling(line, figure) {
                let gap = if cell.verdict.is_empty() { "" } else { " " };
                let most = if figure.is("time") {
                    text::duration(most)
                } else {
                    text::number(most)
                };
                cell.verdict += &format!("{gap}FAIL: limit {most}");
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
    for column in &mut columns {
        lift_notes(column);
    }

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
    let mut shared = cells
        .next()
        .map(|cell| cell.notes.clone())
        .unwrap_or_default();
    for cell in cells {
        shared.retain(|note| cell.notes.contains(note));
    }
    for cell in column.cells.values_mut() {
        cell.notes.retain(|note| !shared.contains(note));
    }
    column.notes = shared;
}
