//! `profile --asm`: the hottest code as disassembly, under its source.

use super::columns::{count, print_aligned};
use crate::analysis::profile::Unit;
use crate::output::traced::{Subject, print, source_line};
use anyhow::Result;
use barebench_trace::{Executed, Frame, Profile, Program, untagged};
use serde_json::json;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

/// Debug information can name any file, and this is more than source code is.
const LARGEST_SOURCE: u64 = 16 << 20;

pub(super) struct Listing<'a> {
    rows: Vec<Row<'a>>,
    program: &'a Program,
    package_dir: &'a Path,
}

struct Row<'a> {
    executed: Executed<'a>,
    text: String,
    /// The address after it.
    end: u64,
}

impl Row<'_> {
    fn weight(&self) -> u64 {
        (self.executed.causes).map_or(self.executed.count, |it| it.total())
    }
}

impl<'a> Listing<'a> {
    pub(super) fn new(profile: &'a Profile, program: &'a Program, package_dir: &'a Path) -> Self {
        // An instruction in an IT block is decoded together with the IT, which comes before it.
        let mut ahead = HashMap::new();
        let row = |executed: Executed<'a>| {
            if !ahead.contains_key(&executed.address) {
                let found = program.instructions_at(executed.address);
                ahead.extend(
                    found
                        .into_iter()
                        .map(|decoded| (decoded.address(), decoded)),
                );
            }
            let decoded = ahead.remove(&executed.address);
            Row {
                executed,
                end: executed.address + decoded.as_ref().map_or(0, |it| it.size() as u64),
                text: decoded.map_or("(unknown)".to_owned(), |it| it.to_string()),
            }
        };
        Self {
            rows: profile.instructions().into_iter().map(row).collect(),
            program,
            package_dir,
        }
    }

    pub(super) fn print_json(&self, subject: Subject<'_>, unit: Unit) -> Result<()> {
        for Row { executed, text, .. } in &self.rows {
            let mut fields = json!({
                "function": executed.frame.function,
                "address": format!("{:#x}", untagged(executed.address)),
                "instruction": text,
                unit.name(): executed.count,
            });
            if let Some(line) = source_line(executed.frame, self.package_dir) {
                fields["line"] = line.into();
            }
            if let Some(causes) = executed.causes {
                let stalls = causes
                    .stalls()
                    .map(|(cause, cycles)| (cause.name(), cycles));
                fields["cycles"] = causes.total().into();
                fields["stalls"] = json!(BTreeMap::from_iter(stalls));
                if causes.paired > 0 {
                    fields["paired"] = causes.paired.into();
                }
            }
            subject.print_json(fields)?;
        }
        Ok(())
    }

    /// Prints the `top` hottest blocks, by function and then by address.
    pub(super) fn print(&self, unit: Unit, top: usize) -> Result<()> {
        let function = |row: &Row<'_>| self.program.function_at(row.executed.address);
        let weight = |rows: &[Row<'_>]| rows.iter().map(Row::weight).sum::<u64>();
        let is_sampled = matches!(unit, Unit::Samples { .. });
        let mut blocks = Vec::from_iter(self.rows.chunk_by(|one, next| {
            let runs_on = one.end == next.executed.address && function(one) == function(next);
            runs_on && (is_sampled || one.executed.count == next.executed.count)
        }));
        blocks.sort_by_key(|block| Reverse(weight(block)));
        let rest = blocks.split_off(top.min(blocks.len()));
        blocks.sort_by_key(|block| block[0].executed.address);
        let mut functions =
            Vec::from_iter(blocks.chunk_by(|a, b| function(&a[0]) == function(&b[0])));
        functions.sort_by_key(|blocks| Reverse(blocks.iter().map(|it| weight(it)).sum::<u64>()));

        let mut sources = Sources::default();
        for blocks in functions {
            self.print_function(
                &Vec::from_iter(blocks.iter().copied().flatten()),
                &mut sources,
            )?;
        }
        if !rest.is_empty() {
            let left: u64 = rest.iter().map(|it| weight(it)).sum();
            let share = 100.0 * left as f64 / weight(&self.rows) as f64;
            let blocks = rest.len();
            print(&format!(
                "{blocks} more blocks, with {share:.1}% of it all; --top shows them"
            ))?;
            print("")?;
        }
        Ok(())
    }

    fn print_function(&self, rows: &[&Row<'_>], sources: &mut Sources) -> Result<()> {
        let first = rows[0].executed;
        let outermost = self.program.frames(first.address).pop();
        print(&format!(
            "{}:",
            outermost.as_ref().unwrap_or(first.frame).function
        ))?;
        let timed = first.causes.is_some();
        let line = |numbers: [String; 3], text: String| {
            let [times, cycles, address] = numbers;
            let cycles = Some(cycles).filter(|_| timed);
            Vec::from_iter(
                [Some(times), cycles, Some(address), Some(text)]
                    .into_iter()
                    .flatten(),
            )
        };
        let width = rows.iter().map(|it| it.text.len()).max().unwrap_or(0);
        let stalls = if timed { "stalls" } else { "" };
        let head = format!("{:width$}  {stalls}", "instruction");
        let mut lines = vec![line(["count", "cycles", "address"].map(String::from), head)];
        let mut before: Option<&Row<'_>> = None;
        for &row in rows {
            let Executed {
                address,
                frame,
                causes,
                ..
            } = row.executed;
            if before.is_some_and(|it| it.end != address) {
                lines.push(line(Default::default(), "...".to_owned()));
            }
            // Line 0 is what the compiler added, which reads best as a part of the line before.
            let has_line = frame.line.as_ref().is_some_and(|it| it.1 != 0);
            if has_line && before.is_none_or(|it| it.executed.frame.line != frame.line) {
                let place = source_line(frame, self.package_dir).unwrap_or_default();
                lines.push(line(
                    Default::default(),
                    format!("; {place}  {}", sources.line(frame)),
                ));
            }
            let stalls = causes.iter().flat_map(|it| it.stalls());
            let stalls =
                stalls.map(|(cause, cycles)| format!("{} {}", cause.name(), count(cycles)));
            let numbers = [
                count(row.executed.count),
                count(row.weight()),
                format!("{:#x}", untagged(address)),
            ];
            let paired = causes
                .filter(|causes| causes.paired > 0)
                .map(|causes| format!("paired {}", count(causes.paired)));
            let stalls = paired
                .into_iter()
                .chain(stalls)
                .collect::<Vec<_>>()
                .join(", ");
            lines.push(line(numbers, format!("{:width$}  {stalls}", row.text)));
            before = Some(row);
        }
        print_aligned(&lines)?;
        print("")
    }
}

/// The lines of the source files that have been read. One that cannot be read has none.
#[derive(Default)]
struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    fn line(&mut self, frame: &Frame) -> &str {
        let Some((file, number)) = &frame.line else {
            return "";
        };
        let lines = self.0.entry(file.clone()).or_insert_with(|| {
            let is_source =
                std::fs::metadata(file).is_ok_and(|it| it.is_file() && it.len() < LARGEST_SOURCE);
            let bytes = is_source
                .then(|| std::fs::read(file).ok())
                .flatten()
                .unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            text.lines()
                .map(|it| it.trim().replace('\t', " "))
                .collect()
        });
        (lines.get((*number as usize).wrapping_sub(1))).map_or("", String::as_str)
    }
}
