//! Cost against input size, for benchmarks with cases such as `sort/16` and `sort/256`.

use crate::report::Report;
use crate::summary::Entry;
use crate::text::{number, printable};
use maud::{Markup, html};
use std::collections::BTreeMap;

const LEFT: f64 = 58.0;
const RIGHT: f64 = 280.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 150.0;
/// The least distance between the labels of two sizes.
const LABEL_ROOM: f64 = 38.0;

/// The sizes and costs of one family of cases, for each board.
type Curves = BTreeMap<usize, Vec<(f64, f64)>>;

pub(super) fn section(report: &Report<'_>) -> Markup {
    let mut charts = BTreeMap::<_, Curves>::new();
    for (index, board) in report.boards.iter().enumerate() {
        for line in &board.lines {
            let label = report.label(line.entry);
            let Some((family, case)) = label.rsplit_once('/') else {
                continue;
            };
            let Some((size, measure)) = size(line.entry, case) else {
                continue;
            };
            for figure in &line.entry.figures {
                if let Some(value) = &figure.value {
                    let curves = charts.entry((family.to_owned(), figure.unit(), measure));
                    let points = curves.or_default().entry(index).or_default();
                    points.push((size as f64, value.median));
                }
            }
        }
    }
    charts.retain(|_, curves| {
        curves.retain(|_, points| points.iter().any(|point| point.0 != points[0].0));
        for points in curves.values_mut() {
            points.sort_by(|one, other| one.0.total_cmp(&other.0));
        }
        !curves.is_empty()
    });
    html! {
        @if !charts.is_empty() {
            h2 { "Cost against input size" }
            p.quiet { "An axis that spans more than a factor of ten is logarithmic." }
            div.charts {
                @for ((family, unit, measure), curves) in &charts {
                    figure {
                        figcaption {
                            b { (printable(family)) } " " span.quiet { (unit) " against " (measure) }
                        }
                        (chart(report, curves))
                    }
                }
            }
        }
    }
}

/// A benchmark's input size and what it measures: the case if that is a number, and otherwise the bytes or
/// items that the benchmark says it processes.
fn size(entry: &Entry, case: &str) -> Option<(u64, &'static str)> {
    (case.parse().ok().map(|size| (size, "size")))
        .or(entry.bytes.map(|bytes| (bytes, "bytes")))
        .or(entry.items.map(|items| (items, "items")))
}

struct Axis {
    low: f64,
    high: f64,
    logarithmic: bool,
}

impl Axis {
    fn over(values: impl Iterator<Item = f64> + Clone) -> Self {
        let low = values.clone().fold(f64::INFINITY, f64::min);
        let high = values.fold(0.0, f64::max);
        let logarithmic = low > 0.0 && high > 10.0 * low;
        Self {
            low: if logarithmic { low } else { 0.0 },
            high: if high > 0.0 { high } else { 1.0 },
            logarithmic,
        }
    }

    /// Where a value lies between `start` and `end`, to a tenth of a pixel.
    fn place(&self, value: f64, start: f64, end: f64) -> f64 {
        let share = if self.logarithmic {
            (value / self.low).ln() / (self.high / self.low).ln()
        } else {
            value / self.high
        };
        ((start + share * (end - start)) * 10.0).round() / 10.0
    }

    /// Round values within the axis.
    fn ticks(&self) -> Vec<f64> {
        let top = self.high.log10().floor() as i32;
        if self.logarithmic {
            let digits: &[f64] = match self.high / self.low {
                ..200.0 => &[1.0, 2.0, 5.0],
                _ => &[1.0],
            };
            let powers = (self.low.log10().floor() as i32..=top).map(|power| 10f64.powi(power));
            let ticks = powers.flat_map(|power| digits.iter().map(move |digit| digit * power));
            return ticks
                .filter(|tick| (self.low..=self.high).contains(tick))
                .collect::<Vec<_>>();
        }
        let power = 10f64.powi(top);
        let step = if self.high < 3.0 * power {
            power / 2.0
        } else {
            power
        };
        let step = if self.high > 6.0 * step {
            step * 2.0
        } else {
            step
        };
        let ticks = (0..).map(|tick| f64::from(tick) * step);
        ticks.take_while(|&tick| tick <= self.high).collect()
    }
}

fn chart(report: &Report<'_>, curves: &Curves) -> Markup {
    let points = || curves.values().flatten();
    let sizes = Axis::over(points().map(|point| point.0));
    let costs = Axis::over(points().map(|point| point.1));
    let x = |size| sizes.place(size, LEFT + 8.0, RIGHT);
    let y = |cost| costs.place(cost, BOTTOM, TOP);
    let mut labels: Vec<_> = points().map(|point| point.0).collect();
    labels.sort_by(f64::total_cmp);
    labels.dedup_by(|next, last| x(*next) - x(*last) < LABEL_ROOM);
    html! {
        svg viewBox="0 0 300 172" role="img" aria-label="Cost against input size" {
            @for tick in costs.ticks() {
                path.rule d={ "M" (LEFT) " " (y(tick)) "H" (RIGHT) } {}
                text x=(LEFT - 4.0) y=(y(tick) + 3.0) text-anchor="end" { (number(tick)) }
            }
            @for size in labels {
                text x=(x(size)) y=(BOTTOM + 17.0) text-anchor="middle" { (number(size)) }
            }
            @for (&board, points) in curves {
                g.(super::colour(board)) {
                    polyline points={ @for &(size, cost) in points { (x(size)) "," (y(cost)) " " } } {}
                    @for &(size, cost) in points {
                        circle cx=(x(size)) cy=(y(cost)) r="2.5" {
                            title { (number(cost)) " at " (number(size)) }
                        }
                    }
                }
            }
        }
        small {
            @for &board in curves.keys() {
                span.key { span.swatch.(super::colour(board)) {} (report.boards[board].setup.label()) } " "
            }
        }
    }
}
