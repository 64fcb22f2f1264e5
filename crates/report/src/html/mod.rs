//! The report as one HTML page: no script, and nothing to fetch. `maud` escapes all text.

mod benchmarks;
mod distributions;
mod flame_graph;
mod scaling;

use crate::grid::{Cell, Grid, Tone};
use crate::report::Report;
use crate::text::printable;
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub(crate) fn page(report: &Report<'_>) -> Markup {
    let grid = Grid::new(report);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { "barebench report" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "barebench report" }
                (setups(report, &grid))
                @for caution in report.cautions() { p.caution { (caution) } }
                (stale_results(report))
                (results(&grid))
                (scaling::section(report))
                (distributions::section(report))
                (benchmarks::section(report))
            }
        }
    }
}

/// The class that gives a board its colour throughout the page.
fn colour(board: usize) -> String {
    format!("c{}", board % 10)
}

fn setups(report: &Report<'_>, grid: &Grid) -> Markup {
    html! {
        dl {
            @for (index, board) in report.boards.iter().enumerate() {
                dt { span.swatch.(colour(index)) {} (board.setup.label()) }
                dd {
                    (board.setup.description())
                    @for part in [&board.setup.compiler, &board.setup.profile] {
                        @if !part.is_empty() { span.quiet { " · " (part) } }
                    }
                    @let heading = grid.headings.iter().find(|heading| heading.board == board.setup.label());
                    @if let Some(model) = heading.and_then(|heading| heading.model.as_ref()) { small { (model) } }
                }
            }
        }
    }
}

/// A caution for the benchmarks whose code has changed since their figures were measured.
fn stale_results(report: &Report<'_>) -> Markup {
    let stale = report
        .hotspots
        .iter()
        .filter(|hotspots| hotspots.worst_call.is_none());
    let mut names: Vec<_> = stale
        .map(|hotspots| printable(&format!("{} on {}", hotspots.benchmark, hotspots.board)))
        .collect();
    names.sort();
    html! {
        @if !names.is_empty() {
            p.caution { "These now count otherwise than this page shows, so run them again: " (names.join(", ")) }
        }
    }
}

fn results(grid: &Grid) -> Markup {
    html! {
        h2 { "Results" }
        div.scroll {
            table {
                thead { tr {
                    th scope="col" { "benchmark" }
                    @for column in &grid.columns {
                        th scope="col" {
                            @if let Some(board) = grid.owner_of(column, None) { (board) br; }
                            span.quiet { (column.title) } (marks(&column.notes))
                        }
                    }
                } }
                tbody {
                    @for (row, name) in grid.rows.iter().enumerate() {
                        tr {
                            th scope="row" { (name) }
                            @for column in &grid.columns {
                                td { @if let Some(found) = column.cells.get(&row) { (cell(found)) } }
                            }
                        }
                    }
                }
            }
        }
        p.quiet { (grid.legend.join(" ")) }
        ol.quiet {
            @for (number, note) in (1..).zip(&grid.notes) { li id={ "note-" (number) } { (note) } }
        }
    }
}

fn cell(cell: &Cell) -> Markup {
    let details = cell.details.shown().collect::<Vec<_>>().join(" · ");
    html! {
        span.(class(cell.tone)) { (cell.value) }
        (marks(&cell.notes))
        @let change = cell.change_and_verdict();
        @if !change.is_empty() { " " span.change.(class(cell.change_tone)) { (change) } }
        @if !details.is_empty() { small { (details) } }
    }
}

fn marks(notes: &[usize]) -> Markup {
    html! { @for note in notes { sup { a href={ "#note-" (note) } { "[" (note) "]" } } } }
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Quiet => "quiet",
        Tone::Good => "good",
        Tone::Bad => "bad",
    }
}
