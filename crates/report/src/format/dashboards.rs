//! The formats of services that chart results over time. Neither has a place for a reason, so a
//! figure with no value is left out.

use crate::json;
use crate::report::Report;
use crate::results::Setup;
use crate::statistics::Value;
use crate::summary::Figure;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

#[derive(Serialize)]
struct BencherMetric {
    value: f64,
    lower_value: f64,
    upper_value: f64,
}

#[derive(Serialize)]
struct GithubEntry {
    name: String,
    unit: String,
    value: f64,
    range: String,
    extra: String,
}

/// Each figure that has a value, under the name `board/benchmark`.
fn values<'a>(
    report: &'a Report<'_>,
) -> impl Iterator<Item = (String, &'a Setup, &'a Figure, &'a Value)> {
    report.lines().flat_map(move |(setup, line)| {
        let name = format!("{}/{}", setup.label(), report.label(line.entry));
        let figures = line.entry.figures.iter();
        figures
            .filter_map(move |figure| Some((name.clone(), setup, figure, figure.value.as_ref()?)))
    })
}

pub(super) fn write_bencher(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut benchmarks = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (name, _, figure, value) in values(report) {
        let [lower_value, upper_value] = value.interval();
        let metric = BencherMetric {
            value: value.median,
            lower_value,
            upper_value,
        };
        let measures = benchmarks.entry(name).or_default();
        measures.insert(figure.unit(), metric);
    }
    json::write(out, &benchmarks)
}

pub(super) fn write_github(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let entries = values(report).map(|(name, setup, figure, value)| GithubEntry {
        name: format!("{name} {}", figure.event),
        unit: figure.unit(),
        value: value.median,
        range: format!("± {}", value.deviation()),
        extra: format!("{}; {}", figure.status.name(), setup.description()),
    });
    json::write(out, &Vec::from_iter(entries))
}
