//! One benchmark's profile as rows of text or JSON.

use super::baseline::Functions;
use super::columns::{count, print_aligned};
use crate::analysis::profile::Unit;
use crate::output::traced::{BenchmarkId, print, source_line};
use anyhow::Result;
use barebench_trace::{Cost, Frame, Profile};
use serde_json::json;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::Path;

/// A cost now and in the baseline. A new function's cost in the baseline is 0.
#[derive(Clone, Copy, Default)]
struct Costs {
    now: Cost,
    before: Cost,
}

#[derive(Default)]
struct Row<'a> {
    function: &'a str,
    line: Option<String>,
    /// In instructions or samples.
    counted: Costs,
    cycles: Costs,
}

pub(super) struct Table<'a> {
    rows: Vec<Row<'a>>,
    /// The cycles of the call itself, if there are cycles.
    cycles_overhead: Option<u64>,
    /// The rows are set against a baseline.
    compares: bool,
    /// The rows are set against a baseline that has cycles too.
    compares_cycles: bool,
}

impl<'a> Table<'a> {
    pub(super) fn of_functions(profile: &'a Profile, cycles: Option<&'a Profile>) -> Self {
        Self::new(profile, cycles, Profile::functions, |function| {
            (function, None)
        })
    }

    pub(super) fn of_lines(
        profile: &'a Profile,
        cycles: Option<&'a Profile>,
        package_dir: &Path,
    ) -> Self {
        let name = |frame: &'a Frame| (frame.function.as_str(), source_line(frame, package_dir));
        Self::new(profile, cycles, Profile::lines, name)
    }

    fn new<K: Copy + Eq + Hash>(
        profile: &'a Profile,
        cycles: Option<&'a Profile>,
        costs: fn(&'a Profile) -> Vec<(K, Cost)>,
        name: impl Fn(K) -> (&'a str, Option<String>),
    ) -> Self {
        let cycles = cycles
            .into_iter()
            .flat_map(costs)
            .collect::<HashMap<K, Cost>>();
        let mut rows: Vec<_> = costs(profile)
            .into_iter()
            .map(|(key, cost)| {
                let mut row = Row::default();
                (row.function, row.line) = name(key);
                row.counted.now = cost;
                row.cycles.now = cycles.get(&key).copied().unwrap_or_default();
                row
            })
            .collect();
        rows.sort_by_key(|row| Reverse(row.cycles.now.own));
        Self {
            rows,
            cycles_overhead: profile.cycles().map(|cycles| cycles.overhead),
            compares: false,
            compares_cycles: false,
        }
    }

    /// Adds the functions that are gone, and puts the largest change first.
    pub(super) fn compare(&mut self, before: &'a Functions, cycles: Option<&Functions>) {
        let cycles = cycles.filter(|_| self.cycles_overhead.is_some());
        let present: HashSet<_> = self.rows.iter().map(|row| row.function).collect();
        let gone = before
            .keys()
            .filter(|function| !present.contains(function.as_str()));
        self.rows.extend(gone.map(|function| Row {
            function,
            ..Row::default()
        }));
        let cost = |all: &Functions, name: &str| all.get(name).copied().unwrap_or_default();
        for row in &mut self.rows {
            row.counted.before = cost(before, row.function);
            row.cycles.before = cycles.map_or(row.cycles.now, |saved| cost(saved, row.function));
        }
        self.rows.sort_by_key(|row| {
            Reverse([row.cycles, row.counted].map(|Costs { now, before }| {
                (
                    now.own.abs_diff(before.own),
                    now.inclusive.abs_diff(before.inclusive),
                )
            }))
        });
        self.compares = true;
        self.compares_cycles = cycles.is_some();
    }

    pub(super) fn print_json(&self, id: BenchmarkId<'_>, unit: Unit) -> Result<()> {
        let figures = |counted: Cost, cycles: Option<Cost>| {
            let mut fields = json!({unit.name(): counted.own, "inclusive": counted.inclusive});
            if let Some(cycles) = cycles {
                fields["cycles"] = cycles.own.into();
                fields["inclusive_cycles"] = cycles.inclusive.into();
            }
            fields
        };
        for row in &self.rows {
            let mut fields = figures(
                row.counted.now,
                self.cycles_overhead.map(|_| row.cycles.now),
            );
            fields["function"] = row.function.into();
            match unit {
                Unit::Instructions { overhead } => fields["overhead"] = overhead.into(),
                Unit::Calls { calls } => fields["calls"] = calls.into(),
                Unit::Samples { lost } => fields["lost"] = lost.into(),
            }
            if let Some(overhead) = self.cycles_overhead {
                fields["overhead_cycles"] = overhead.into();
            }
            if let Some(line) = &row.line {
                fields["line"] = line.as_str().into();
            }
            if self.compares {
                let cycles = self.compares_cycles.then_some(row.cycles.before);
                fields["baseline"] = figures(row.counted.before, cycles);
            }
            id.print_json(fields)?;
        }
        Ok(())
    }

    pub(super) fn print(mut self, top: usize) -> Result<()> {
        let sum = |of: fn(&Row<'_>) -> Cost| {
            let own = self.rows.iter().map(|row| of(row).own);
            own.fold(0, u64::saturating_add)
        };
        let totals = [sum(|row| row.counted.now), sum(|row| row.cycles.now)];
        if self.compares {
            let mut summary =
                change(sum(|row| row.counted.before), totals[0]) + " since the baseline";
            if self.compares_cycles {
                summary += &format!(
                    ", and {} cycles",
                    change(sum(|row| row.cycles.before), totals[1])
                );
            }
            let has_changed = |costs: Costs| costs.now != costs.before;
            self.rows
                .retain(|row| has_changed(row.counted) || has_changed(row.cycles));
            if self.rows.is_empty() {
                return print("no function changed since the baseline").and_then(|()| print(""));
            }
            print(&summary)?;
        }
        let rest = self.rows.split_off(top.min(self.rows.len()));
        let beside = if self.compares { "change" } else { "share" };
        let mut head = vec!["own", beside, "inclusive", beside];
        if self.shows_cycles() {
            head.extend(["cycles", beside, "inclusive", beside]);
        }
        let mut lines = vec![
            head.into_iter()
                .chain(["function"])
                .map(String::from)
                .collect::<Vec<_>>(),
        ];
        lines.extend(self.rows.iter().map(|row| self.cells(row, totals)));
        print_aligned(&lines)?;
        if !rest.is_empty() {
            let own = rest.iter().map(|row| row.counted.now.own).sum();
            print(&format!(
                "{} more with {} of their own; --top shows them",
                rest.len(),
                count(own)
            ))?;
        }
        print("")
    }

    fn shows_cycles(&self) -> bool {
        self.cycles_overhead.is_some() && self.compares == self.compares_cycles
    }

    fn cells(&self, row: &Row<'_>, totals: [u64; 2]) -> Vec<String> {
        let mut cells = Vec::new();
        let columns = [row.counted, row.cycles].into_iter().zip(totals);
        for (Costs { now, before }, total) in columns.take(1 + usize::from(self.shows_cycles())) {
            for (before, now) in [(before.own, now.own), (before.inclusive, now.inclusive)] {
                cells.push(count(now));
                cells.push(if self.compares {
                    change(before, now)
                } else {
                    format!("{:.1}%", 100.0 * now as f64 / total as f64)
                });
            }
        }
        let Costs { now, before } = row.counted;
        cells.push(match &row.line {
            Some(line) => format!("{} at {line}", row.function),
            None if self.compares && before.inclusive == 0 => format!("{} (new)", row.function),
            None if now.inclusive == 0 => format!("{} (gone)", row.function),
            None => row.function.to_owned(),
        });
        cells
    }
}

fn change(before: u64, now: u64) -> String {
    let sign = match now.cmp(&before) {
        std::cmp::Ordering::Less => "-",
        std::cmp::Ordering::Equal => "",
        std::cmp::Ordering::Greater => "+",
    };
    format!("{sign}{}", count(now.abs_diff(before)))
}
