//! A histogram for each figure whose readings varied, over the baseline's, with its outliers beside it.

use crate::report::Report;
use crate::statistics::{Spread, Value};
use crate::summary::Figure;
use crate::text::printable;
use maud::{Markup, html};

const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 70.0;
const MARGIN: f64 = 4.0;
/// The x at which the histogram ends if there are outliers. They have a scale of their own, further to the
/// right.
const SPLIT: f64 = 190.0;

pub(super) fn section(report: &Report<'_>) -> Markup {
    let mut charts = Vec::new();
    for (index, board) in report.boards.iter().enumerate() {
        for line in &board.lines {
            for (figure, change) in &line.figures {
                let Some(value) = &figure.value else { continue };
                let Some(spread) = &value.spread else {
                    continue;
                };
                let compared = change.and_then(|change| change.medians).and(line.before);
                let before = compared
                    .and_then(|entry| entry.figure(&figure.event)?.value.as_ref()?.spread.as_ref());
                let [low, high] = spread.interval.map(|bound| figure.show(bound));
                charts.push(html! {
                    figure.(super::colour(index)) {
                        figcaption {
                            b { (printable(&report.label(line.entry))) } " "
                            span.quiet { (figure.unit()) @if report.boards.len() > 1 { ", " (board.setup.label()) } }
                        }
                        (histogram(figure, value, spread, before))
                        small {
                            @if value.is_mean { "mean " } @else { "median " } (figure.show(value.median))
                            @if !figure.has_exact_range(board.setup) { ", 95% CI " (low) "–" (high) }
                            br;
                            (value.samples) " samples, " (spread.outliers) " outliers, max "
                            (figure.show(spread.max))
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
                "The line is the median. Dots are high outliers, on a scale of their own, and a ring is a costlier first call."
                @if report.baseline.is_some() { " The baseline is grey." }
            }
            div.charts { @for chart in charts { (chart) } }
        }
    }
}

/// Where `value` lies between two places in the picture, on a scale from `start` to `end`.
fn place(value: f64, [start, end]: [f64; 2], [left, right]: [f64; 2]) -> f64 {
    let share = if end > start {
        (value - start) / (end - start)
    } else {
        0.5
    };
    ((left + share * (right - left)) * 10.0).round() / 10.0
}

fn histogram(figure: &Figure, value: &Value, now: &Spread, before: Option<&Spread>) -> Markup {
    let both = || before.into_iter().chain([now]);
    let start = both()
        .map(|spread| spread.min)
        .fold(f64::INFINITY, f64::min);
    let end = both()
        .map(|spread| spread.histogram_end)
        .fold(start, f64::max);
    let greatest = value.greatest();
    let has_tail = greatest > end;
    let right = if has_tail { SPLIT } else { WIDTH - MARGIN };
    let x = |reading: f64| {
        if reading > end {
            place(
                reading,
                [end, greatest],
                [SPLIT + 4.0 * MARGIN, WIDTH - MARGIN],
            )
        } else {
            place(reading, [start, end], [MARGIN, right])
        }
    };
    let bars = |spread: &Spread| -> String {
        let tallest = f64::from(spread.histogram.iter().copied().fold(1, u32::max));
        let left = x(spread.min);
        let width = (x(spread.histogram_end) - left) / spread.histogram.len() as f64;
        let filled = (0..)
            .zip(&spread.histogram)
            .filter(|(_, count)| **count > 0);
        let bar = |(bin, &count): (i32, &u32)| {
            let x = left + f64::from(bin) * width;
            let width = width.max(2.0);
            let height = (f64::from(count) / tallest * (HEIGHT - MARGIN)).max(1.0);
            format!("M{x:.1} {HEIGHT}v-{height:.1}h{width:.1}V{HEIGHT}z")
        };
        filled.map(bar).collect()
    };
    // A baseline of an earlier release has only the greatest of its outliers.
    let only_greatest =
        (now.high_outliers.is_empty() && now.max > now.histogram_end).then_some(now.max);
    html! {
        svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT + 16.0) } role="img" aria-label="Histogram" {
            @if let Some(before) = before { path.before d=(bars(before)) {} }
            path.bars d=(bars(now)) {}
            path.rule d={ "M0 " (HEIGHT) "H" (right + MARGIN) } {}
            path.median d=(format!("M{} 0V{HEIGHT}", x(value.median))) {}
            @for outlier in now.high_outliers.iter().copied().chain(only_greatest) {
                circle.outlier cx=(x(outlier)) cy=(HEIGHT - 5.0) r="3" { title { (figure.show(outlier)) } }
            }
            @if let Some(first) = value.costlier_first() {
                circle.first cx=(x(first)) cy=(HEIGHT - 5.0) r="3" { title { "first call: " (figure.show(first)) } }
            }
            text x="0" y=(HEIGHT + 13.0) { (figure.show(start)) }
            text x=(right + MARGIN) y=(HEIGHT + 13.0) text-anchor="end" { (figure.show(end)) }
            @if has_tail {
                path.rule d={ "M" (SPLIT + 3.0 * MARGIN) " " (HEIGHT) "H" (WIDTH) } {}
                text x=(WIDTH) y=(HEIGHT + 13.0) text-anchor="end" { (figure.show(greatest)) }
            }
        }
    }
}
