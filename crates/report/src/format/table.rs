//! The table for a terminal. Columns that do not fit continue in a table below.

use crate::grid::{Cell, Column, Grid, Tone, marks};
use anstyle::{AnsiColor, Style};
use std::io::{self, Write};
use textwrap::core::display_width;

const GAP: &str = "   ";
const NAME_TITLE: &str = "benchmark";
/// Below this, wrapping makes text harder to read than overflow does.
const MIN_WIDTH: usize = 30;
const BOLD: Style = Style::new().bold();

/// The lines of one column, all equally wide: two of heading, then one for each row.
struct Strip {
    width: usize,
    lines: Vec<String>,
}

pub(super) fn write(grid: &Grid, width: usize, out: &mut dyn Write) -> io::Result<()> {
    if grid.columns.is_empty() {
        return Ok(());
    }
    let width = width.max(MIN_WIDTH);
    let label_width = widest(grid.headings.iter().map(|heading| &heading.board));
    for heading in &grid.headings {
        let lead = format!("{}  ", pad_right(&paint(&heading.board, BOLD), label_width));
        paragraph(out, &lead, &heading.description, width)?;
        if let Some(model) = &heading.model {
            paragraph(out, &" ".repeat(label_width + 2), model, width)?;
        }
    }

    let longest_name = widest(&grid.rows).max(NAME_TITLE.len());
    let room = width - GAP.len() - longest_name.min(width / 3);
    let strip_of = |place: usize, first_in_block: usize| {
        let to_its_left = (place > first_in_block).then(|| &grid.columns[place - 1]);
        let column = &grid.columns[place];
        strip(
            column,
            grid.owner_of(column, to_its_left),
            grid.rows.len(),
            room,
        )
    };
    let places = 0..grid.columns.len();
    let widest_strip = places
        .clone()
        .map(|place| strip_of(place, place).width)
        .max();
    let name_width = longest_name.min(width.saturating_sub(widest_strip.unwrap_or(0) + GAP.len()));
    let name_width = name_width.max(NAME_TITLE.len());
    let mut first = 0;
    while first < places.end {
        let mut used = name_width;
        let mut block = Vec::new();
        for strip in (first..places.end).map(|place| strip_of(place, first)) {
            used += GAP.len() + strip.width;
            if used > width && !block.is_empty() {
                break;
            }
            block.push(strip);
        }
        block.truncate(whole_builds(&grid.columns[first..], block.len()));
        writeln!(out)?;
        write_block(out, &grid.rows, name_width, &block)?;
        first += block.len();
    }

    if !grid.legend.is_empty() {
        writeln!(out)?;
        paragraph(out, "", &grid.legend.join(" "), width)?;
    }
    for (number, note) in (1..).zip(&grid.notes) {
        paragraph(out, &format!("[{number}] "), note, width)?;
    }
    Ok(())
}

/// How many columns to print side by side, where `fitting` would fit. A build of a comparison is
/// split between two blocks only if it is too wide for one.
fn whole_builds(columns: &[Column], fitting: usize) -> usize {
    let Some(next) = columns.get(fitting).filter(|next| next.is_variant) else {
        return fitting;
    };
    let start_of_build = columns.iter().position(|column| column.board == next.board);
    start_of_build.filter(|&start| start > 0).unwrap_or(fitting)
}

fn write_block(
    out: &mut dyn Write,
    rows: &[String],
    name_width: usize,
    strips: &[Strip],
) -> io::Result<()> {
    let names = ["", NAME_TITLE]
        .into_iter()
        .chain(rows.iter().map(String::as_str));
    for (index, name) in names.enumerate() {
        let cells: Vec<_> = strips
            .iter()
            .map(|strip| strip.lines[index].as_str())
            .collect();
        let cells = cells.join(GAP);
        if cells.trim().is_empty() {
            continue;
        }
        for (part, text) in textwrap::wrap(name, name_width).iter().enumerate() {
            let cells = if part == 0 { cells.as_str() } else { "" };
            let line = format!("{}{GAP}{cells}", pad_right(text, name_width));
            writeln!(out, "{}", line.trim_end())?;
        }
    }
    Ok(())
}

/// Lays a column out, and gives up details until it fits in `room`.
fn strip(column: &Column, owner: Option<&str>, rows: usize, room: usize) -> Strip {
    let titles = [
        paint(owner.unwrap_or_default(), BOLD),
        format!("{} {}", column.title, marks(&column.notes)),
    ];
    let titles = titles.map(|title| title.trim_end().to_owned());
    let cells: Vec<_> = (0..rows)
        .map(|row| column.cells.get(&row).map(parts))
        .collect();
    let mut widths: [usize; PARTS] =
        std::array::from_fn(|part| widest(cells.iter().flatten().map(|cell| &cell[part])));
    let total = |widths: &[usize]| widths[0] + spaced(&widths[1..]);
    for part in DISPENSABLE {
        if total(&widths) > room {
            widths[part as usize] = 0;
        }
    }
    // Medians end under the heading's end, unless the heading has to borrow the details' space.
    let title_width = widest(&titles);
    widths[0] = widths[0].max(title_width.min(room.saturating_sub(spaced(&widths[1..]))));
    let width = total(&widths).max(title_width);

    let line = |cell: &Option<[String; PARTS]>| {
        let shown = cell
            .iter()
            .flatten()
            .zip(widths)
            .filter(|(_, width)| *width > 0);
        shown
            .map(|(part, width)| pad_left(part, width))
            .collect::<Vec<_>>()
            .join("  ")
    };
    let titles = titles.iter().map(|title| pad_left(title, widths[0]));
    let lines = titles.chain(cells.iter().map(line));
    Strip {
        width,
        lines: lines.map(|line| pad_right(&line, width)).collect(),
    }
}

/// The parts of a cell, from left to right.
#[derive(Clone, Copy)]
enum Part {
    Value,
    Notes,
    Change,
    Verdict,
    Range,
    Spread,
    Min,
    Batch,
    Rates,
}

impl Part {
    /// Every part in the order of declaration, so that `part as usize` is its index.
    const ALL: [Self; 9] = [
        Self::Value,
        Self::Notes,
        Self::Change,
        Self::Verdict,
        Self::Range,
        Self::Spread,
        Self::Min,
        Self::Batch,
        Self::Rates,
    ];
}

const PARTS: usize = Part::ALL.len();
/// The parts that a column gives up, in this order, until it fits.
const DISPENSABLE: [Part; 3] = [Part::Min, Part::Rates, Part::Spread];

fn parts(cell: &Cell) -> [String; PARTS] {
    Part::ALL.map(|part| {
        let (text, tone) = match part {
            Part::Value => (&cell.value, cell.tone),
            Part::Notes => (&marks(&cell.notes), Tone::Plain),
            Part::Change => (&cell.change, cell.change_tone),
            Part::Verdict => (&cell.verdict, cell.change_tone),
            Part::Range => (&cell.details.range, Tone::Plain),
            Part::Spread => (&cell.details.spread, Tone::Quiet),
            Part::Min => (&cell.details.min, Tone::Quiet),
            Part::Batch => (&cell.details.batch, Tone::Quiet),
            Part::Rates => (&cell.details.rates, Tone::Quiet),
        };
        paint(text, style(tone))
    })
}

fn spaced(widths: &[usize]) -> usize {
    widths
        .iter()
        .filter(|&&width| width > 0)
        .map(|width| width + 2)
        .sum()
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Quiet => Style::new().dimmed(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Bad => AnsiColor::Red.on_default().bold(),
    }
}

fn paint(text: &str, style: Style) -> String {
    match text {
        "" => String::new(),
        _ => format!("{style}{text}{style:#}"),
    }
}

fn paragraph(out: &mut dyn Write, lead: &str, text: &str, width: usize) -> io::Result<()> {
    let indent = pad_right("", display_width(lead));
    let options = textwrap::Options::new(width)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(lead)
        .subsequent_indent(&indent);
    writeln!(out, "{}", textwrap::fill(text, options))
}

fn widest<'a>(texts: impl IntoIterator<Item = &'a String>) -> usize {
    let widths = texts.into_iter().map(|text| display_width(text));
    widths.max().unwrap_or_default()
}

fn pad_left(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(display_width(text))) + text
}

fn pad_right(text: &str, width: usize) -> String {
    text.to_owned() + &" ".repeat(width.saturating_sub(display_width(text)))
}
