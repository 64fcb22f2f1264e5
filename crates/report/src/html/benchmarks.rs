//! A card for each benchmark: its worst call against its limits, and where its time goes.

use super::flame_graph;
use crate::hotspots::{CallProfile, Changes, FunctionChange};
use crate::report::{Line, Report};
use crate::summary::Figure;
use crate::text::{number, printable};
use maud::{Markup, html};

pub(super) fn section(report: &Report<'_>) -> Markup {
    html! {
        h2 { "Benchmarks" }
        @for (index, board) in report.boards.iter().enumerate() {
            @for line in board.lines.iter().filter(|line| line.entry.figures.iter().any(|figure| figure.value.is_some())) {
                @let hotspots = report.hotspots.iter().find(|hotspots| {
                    hotspots.board == board.setup.board && (&*hotspots.file, &*hotspots.benchmark) == line.entry.key()
                });
                details.(super::colour(index)) open {
                    summary {
                        b { (printable(&report.label(line.entry))) }
                        @if report.boards.len() > 1 { " " span.quiet { (board.setup.label()) } }
                    }
                    table.worst { @for figure in &line.entry.figures { (worst_call(report, line, figure)) } }
                    @if let Some(call) = hotspots.and_then(|hotspots| hotspots.worst_call.as_ref()) { (profile(call)) }
                }
            }
        }
    }
}

fn worst_call(report: &Report<'_>, line: &Line<'_>, figure: &Figure) -> Markup {
    let Some(value) = &figure.value else {
        return html! {};
    };
    let worst = value.greatest();
    let which = match (value.costlier_first(), &figure.costliest) {
        (Some(_), _) => "in the first call".to_owned(),
        (None, Some(input)) => printable(&format!("for the input {input}")),
        (None, None) => String::new(),
    };
    html! {
        tr {
            th scope="row" { "worst " (printable(&figure.unit())) }
            td { @if figure.lower_bound { "≥" } (figure.show(worst)) }
            td.text {
                @if let Some((limit, fails)) = report.ceiling(line, figure) {
                    meter min="0" max=(limit) value=(worst) .over[fails] {} " "
                    span.bad[fails] {
                        @if limit > 0.0 { (format!("{:.0}% of ", 100.0 * worst / limit)) }
                        "its limit of " (figure.show(limit))
                        @if fails && worst <= limit { ", but not all of it was seen" }
                    } " "
                }
                span.quiet { (which) }
            }
        }
    }
}

fn profile(call: &CallProfile) -> Markup {
    let total: f64 = call.stacks.iter().map(|(_, cost)| *cost as f64).sum();
    html! {
        h3 { "The " (call.unit) " of the call that ran the most instructions" }
        (flame_graph::draw(&call.stacks, &call.unit))
        div.scroll { table.code {
            @for line in &call.lines {
                tr {
                    td { (number(line.cost as f64)) }
                    td.quiet { (format!("{:.1}%", 100.0 * line.cost as f64 / total)) }
                    td.text title=(printable(&line.function)) {
                        (printable(if line.place.is_empty() { &line.function } else { &line.place }))
                    }
                    td.text { code { (printable(&line.source)) } }
                }
            }
        } }
        @if let Some(changes) = &call.changes { (changed_functions(changes)) }
    }
}

fn changed_functions(changes: &Changes) -> Markup {
    let call = if changes.is_of_worst_call {
        "that call"
    } else {
        "the second call"
    };
    html! {
        @if changes.functions.is_empty() {
            p.quiet { "In " (call) ", no function's " (changes.unit) " changed since the baseline." }
        } @else {
            h3 { "The functions whose own " (changes.unit) " changed, in " (call) }
            div.scroll { table.code { @for change in &changes.functions { (function_change(change)) } } }
        }
    }
}

fn function_change(change: &FunctionChange) -> Markup {
    let (sign, tone) = if change.now > change.before {
        ("+", "bad")
    } else {
        ("−", "good")
    };
    html! {
        tr {
            td { (number(change.now as f64)) }
            td.(tone) { (sign) (number(change.now.abs_diff(change.before) as f64)) }
            td.text {
                (printable(&change.function))
                @if change.before == 0 { span.quiet { " (new)" } }
                @if change.now == 0 { span.quiet { " (gone)" } }
            }
        }
    }
}
