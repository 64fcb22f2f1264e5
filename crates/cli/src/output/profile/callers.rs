//! `profile --callers`: the lines that call a function.

use super::columns::{count, print_aligned};
use crate::output::traced::{BenchmarkId, print, source_line};
use anyhow::Result;
use barebench_trace::{Caller, Profile};
use serde_json::json;
use std::cmp::Reverse;
use std::path::Path;

pub(super) struct Callers<'a> {
    rows: Vec<Caller<'a>>,
    timed: bool,
    package_dir: &'a Path,
}

impl<'a> Callers<'a> {
    /// The callers of each function whose name contains `pattern`.
    pub(super) fn new(profile: &'a Profile, pattern: &str, package_dir: &'a Path) -> Self {
        Self {
            rows: profile.callers(|function| function.contains(pattern.trim())),
            timed: profile.cycles().is_some(),
            package_dir,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub(super) fn print_json(&self, id: BenchmarkId<'_>) -> Result<()> {
        for row in &self.rows {
            let mut fields = json!({
                "function": row.callee,
                "caller": row.frame.function,
                "calls": row.calls,
                "instructions": row.count,
            });
            if let Some(line) = source_line(row.frame, self.package_dir) {
                fields["line"] = line.into();
            }
            if self.timed {
                fields["cycles"] = row.cycles.into();
            }
            id.print_json(fields)?;
        }
        Ok(())
    }

    pub(super) fn print(&self, top: usize) -> Result<()> {
        let line = |[calls, instructions, cycles, caller]: [String; 4]| {
            let cells = [
                Some(calls),
                Some(instructions),
                Some(cycles).filter(|_| self.timed),
            ];
            cells
                .into_iter()
                .flatten()
                .chain([caller])
                .collect::<Vec<_>>()
        };
        let mut callees: Vec<_> = self
            .rows
            .chunk_by(|one, next| one.callee == next.callee)
            .collect();
        callees.sort_by_key(|rows| Reverse(rows.iter().map(|row| row.count).sum::<u64>()));
        let rest = callees.split_off(top.min(callees.len()));
        for rows in callees {
            print(&format!("callers of {}:", rows[0].callee))?;
            let mut lines = vec![line(
                ["calls", "instructions", "cycles", "caller"].map(String::from),
            )];
            lines.extend(rows.iter().take(top).map(|row| {
                let place = source_line(row.frame, self.package_dir);
                let place = place.map_or(String::new(), |line| format!(" at {line}"));
                let caller = format!("{}{place}", row.frame.function);
                line([
                    count(row.calls),
                    count(row.count),
                    count(row.cycles),
                    caller,
                ])
            }));
            print_aligned(&lines)?;
            if rows.len() > top {
                print(&format!("{} more; --top shows them", rows.len() - top))?;
            }
            print("")?;
        }
        if !rest.is_empty() {
            print(&format!(
                "{} more functions match; --top shows them",
                rest.len()
            ))?;
        }
        Ok(())
    }
}
