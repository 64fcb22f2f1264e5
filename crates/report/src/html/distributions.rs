//! A histogram for each figure whose readings varied, over the baseline's.

use crate::report::Report;
use crate::statistics::{Spread, Value};
use crate::text::{number, printable};
use maud::{Markup, html};

const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 70.0;

pub(super) fn section(report: &Report<'_>) -> Markup {
    let mut charts = Vec::new();
    for (index, board) in report.boards.iter().enumerate() {
        for line in &board.lines {
            for (figure, change) in &line.figures {
                let Some((value, spread)) = figure.value.as_ref().and_then(varying) else {
                    continue;
                };
                let compared = change.and_then(|change| change.medians).and(line.before);
                let before = compared.and_then(|entry| entry.figure(&figure.event)?.value.as_ref());
                let [low, high] = spread.interval.map(number);
                charts.push(html! {
                    figure.(super::colour(index)) {
                        figcaption {
                            b { (printable(&report.label(line.entry))) } " "
                            span.quiet { (figure.unit()) ", " (board.setup.label()) }
                        }
                        (histogram(value, spread, before.and_then(varying).map(|b| b.1)))
                        small {
                            "median " (number(value.median)) ", 95% CI " (low) "–" (high)
                            br;
                            (value.samples) " samples, " (spread.outliers) " outliers, max "
                            (number(spread.max))
                        }
                    }
                });
            }
        }
    }
    html! {
        h2 { "Distributions" }
        @if charts.is_empty() {
            p.quiet { "Every count was exact: all of its readings were the same." }
        } @else {
            p.quiet {
                "The line is the median. High outliers are not drawn."
                @if report.baseline.is_some() { " The baseline is grey." }
            }
            div.charts { @for chart in charts { (chart) } }
        }
    }
}

fn varying(value: &Value) -> Option<(&Value, &Spread)> {
    Some((value, value.spread.as_ref()?))
}

fn histogram(value: &Value, now: &Spread, before: Option<&Spread>) -> Markup {
    let both = || before.into_iter().chain([now]);
    let start = both().map(|s| s.min).fold(f64::INFINITY, f64::min);
    let end = both().map(|s| s.histogram_end).fold(start, f64::max);
    let x = |at: f64| match end > start {
        true => 4.0 + (at - start) / (end - start) * (WIDTH - 8.0),
        false => WIDTH / 2.0,
    };
    let bars = |spread: &Spread| {
        let tallest = f64::from(spread.histogram.iter().copied().fold(1, u32::max));
        let left = x(spread.min);
        let width = (x(spread.histogram_end) - left) / spread.histogram.len() as f64;
        let filled = (0..)
            .zip(&spread.histogram)
            .filter(|(_, count)| **count > 0);
        String::from_iter(filled.map(|(bin, &count)| {
            let (x, width) = (left + f64::from(bin) * width, width.max(2.0));
            let height = (f64::from(count) / tallest * (HEIGHT - 4.0)).max(1.0);
            format!("M{x:.1} {HEIGHT}v-{height:.1}h{width:.1}V{HEIGHT}z")
        }))
    };
    html! {
        svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT + 16.0) } role="img" aria-label="Histogram" {
            @if let Some(before) = before { path.before d=(bars(before)) {} }
            path.bars d=(bars(now)) {}
            path.rule d={ "M0 " (HEIGHT) "H" (WIDTH) } {}
            path.median d=(format!("M{:.1} 0V{HEIGHT}", x(value.median))) {}
            text x="0" y=(HEIGHT + 13.0) { (number(start)) }
            text x=(WIDTH) y=(HEIGHT + 13.0) text-anchor="end" { (number(end)) }
        }
    }
}
