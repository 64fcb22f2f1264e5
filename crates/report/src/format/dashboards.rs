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

/// Each figure that has a value, under the name `board/benchmark`, after its package if there are
/// several, and after its build in a comparison.
fn values<'a>(reports: &[&'a Report<'a>]) -> Vec<(String, &'a Setup, &'a Figure, &'a Value)> {
    let mut all = Vec::new();
    for report in reports {
        let package = report
            .package
            .filter(|_| reports.iter().any(|other| other.package != report.package));
        let package: String = package
            .iter()
            .chain(&report.variant)
            .map(|name| format!("{name}/"))
            .collect();
        for (setup, line) in report.lines() {
            let name = format!("{package}{}/{}", setup.label(), report.label(line.entry));
            let valued =
                |figure: &'a Figure| Some((name.clone(), setup, figure, figure.value.as_ref()?));
            all.extend(line.entry.figures.iter().filter_map(valued));
        }
    }
    all
}

/// Shortens a name to the 64 bytes that Bencher takes. A hash in place of its end keeps two long names
/// apart.
fn measure_name(unit: String) -> String {
    const LONGEST: usize = 64;
    if unit.len() <= LONGEST {
        return unit;
    }
    let hash = (unit.bytes()).fold(0u32, |hash, byte| {
        hash.wrapping_mul(31).wrapping_add(byte.into())
    });
    format!(
        "{}~{hash:08x}",
        &unit[..unit.floor_char_boundary(LONGEST - 9)]
    )
}

pub(super) fn write_bencher(reports: &[&Report<'_>], out: &mut dyn Write) -> io::Result<()> {
    let mut benchmarks = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (name, _, figure, value) in values(reports) {
        let [lower_value, upper_value] = value.interval();
        let metric = BencherMetric {
            value: value.median,
            lower_value,
            upper_value,
        };
        let measures = benchmarks.entry(name).or_default();
        measures.insert(measure_name(figure.unit()), metric);
    }
    json::write(out, &benchmarks)
}

pub(super) fn write_github(reports: &[&Report<'_>], out: &mut dyn Write) -> io::Result<()> {
    let entries = values(reports)
        .into_iter()
        .map(|(name, setup, figure, value)| GithubEntry {
            name: format!("{name} {}", figure.event),
            unit: figure.unit(),
            value: value.median,
            range: format!("± {}", value.deviation()),
            extra: format!("{}; {}", figure.status.name(), setup.description()),
        });
    json::write(out, &entries.collect::<Vec<_>>())
}
