//! `profile --asm`: the hottest code as disassembly, under its source.

use super::columns::{count, print_aligned};
use super::sources::Sources;
use crate::analysis::profile::Unit;
use crate::output::traced::{BenchmarkId, print, source_line};
use anyhow::Result;
use barebench_trace::{Executed, Profile, Program, untagged};
use serde_json::json;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

/// `--top N` lists at most N blocks, and this many times N instructions.
const INSTRUCTIONS_A_BLOCK: usize = 16;

pub(super) struct Listing<'a> {
    rows: Vec<Instruction<'a>>,
    program: &'a Program,
    package_dir: &'a Path,
}

struct Instruction<'a> {
    executed: Executed<'a>,
    text: String,
    /// The functions that it called or jumped to, with commas between them.
    targets: String,
    /// The address just past the instruction.
    end: u64,
}

impl Instruction<'_> {
    fn weight(&self) -> u64 {
        (self.executed.causes).map_or(self.executed.count, |causes| causes.total())
    }

    /// The instruction's pairing and stalls, and the functions that it goes to.
    fn remarks(&self) -> String {
        let mut stalls = Vec::new();
        if let Some(causes) = self.executed.causes {
            stalls.extend((causes.paired > 0).then(|| format!("paired {}", count(causes.paired))));
            stalls.extend(
                causes
                    .stalls()
                    .map(|(cause, cycles)| format!("{} {}", cause.name(), count(cycles))),
            );
        }
        let stalls = stalls.join(", ");
        match (stalls.as_str(), self.targets.as_str()) {
            (_, "") => stalls,
            ("", targets) => format!("-> {targets}"),
            (stalls, targets) => format!("{stalls}  -> {targets}"),
        }
    }
}

impl<'a> Listing<'a> {
    pub(super) fn new(profile: &'a Profile, program: &'a Program, package_dir: &'a Path) -> Self {
        // An instruction in an IT block is decoded together with the IT, which comes before it.
        let mut ahead = HashMap::new();
        let callees = profile.callees();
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
            let leaves_its_function = |target: &u64| {
                let own = program.function_at(executed.address);
                program
                    .function_at(*target)
                    .is_some_and(|other| Some(other) != own)
            };
            let jumps_to = decoded.as_ref().and_then(|decoded| decoded.target());
            let targets = match (
                callees.get(&executed.address),
                jumps_to.filter(leaves_its_function),
            ) {
                (Some(called), _) => called.iter().copied().collect::<Vec<_>>().join(", "),
                (None, Some(target)) => program.function_name(target),
                (None, None) => String::new(),
            };
            Instruction {
                executed,
                targets,
                end: executed.address + decoded.as_ref().map_or(0, |decoded| decoded.size() as u64),
                text: decoded.map_or("(unknown)".to_owned(), |decoded| decoded.to_string()),
            }
        };
        Self {
            rows: profile.instructions().into_iter().map(row).collect(),
            program,
            package_dir,
        }
    }

    pub(super) fn print_json(&self, id: BenchmarkId<'_>, unit: Unit) -> Result<()> {
        for Instruction {
            executed,
            text,
            targets,
            ..
        } in &self.rows
        {
            let mut fields = json!({
                "function": executed.frame.function,
                "address": format!("{:#x}", untagged(executed.address)),
                "instruction": text,
                unit.name(): executed.count,
            });
            if !targets.is_empty() {
                fields["calls"] = targets.as_str().into();
            }
            if let Some(line) = source_line(executed.frame, self.package_dir) {
                fields["line"] = line.into();
            }
            if let Some(causes) = executed.causes {
                let stalls = causes
                    .stalls()
                    .map(|(cause, cycles)| (cause.name(), cycles));
                fields["cycles"] = causes.total().into();
                fields["stalls"] = json!(stalls.collect::<BTreeMap<_, _>>());
                if causes.paired > 0 {
                    fields["paired"] = causes.paired.into();
                }
            }
            id.print_json(fields)?;
        }
        Ok(())
    }

    /// Prints the hottest blocks, by function and then by address.
    pub(super) fn print(&self, unit: Unit, top: usize) -> Result<()> {
        let function = |row: &Instruction<'_>| self.program.function_at(row.executed.address);
        let is_sampled = matches!(unit, Unit::Samples { .. });
        let mut blocks: Vec<_> = self
            .rows
            .chunk_by(|one, next| {
                let runs_on = one.end == next.executed.address && function(one) == function(next);
                runs_on && (is_sampled || one.executed.count == next.executed.count)
            })
            .collect();
        blocks.sort_by_key(|block| Reverse(weight(block)));

        let mut room = top.saturating_mul(INSTRUCTIONS_A_BLOCK);
        let mut shown = Vec::new();
        for &rows in blocks.iter().take(top) {
            if room > 0 {
                let listed = rows.len().min(room);
                shown.push(Block { rows, listed });
                room -= listed;
            }
        }
        let rest = &blocks[shown.len()..];
        shown.sort_by_key(|block| block.rows[0].executed.address);
        let mut functions: Vec<_> = shown
            .chunk_by(|one, next| function(&one.rows[0]) == function(&next.rows[0]))
            .collect();
        functions.sort_by_key(|blocks| {
            Reverse(blocks.iter().map(|block| weight(block.rows)).sum::<u64>())
        });

        let total = weight(&self.rows);
        let mut sources = Sources::default();
        for blocks in functions {
            self.print_function(blocks, unit, total, &mut sources)?;
        }
        if !rest.is_empty() {
            let left = share(rest.iter().map(|block| weight(block)).sum(), total);
            let blocks = if rest.len() == 1 { "block" } else { "blocks" };
            print(&format!(
                "{} more {blocks}, with {left} of it all; --top shows them",
                rest.len()
            ))?;
            print("")?;
        }
        Ok(())
    }

    fn print_function(
        &self,
        blocks: &[Block<'_>],
        unit: Unit,
        total: u64,
        sources: &mut Sources,
    ) -> Result<()> {
        let first = blocks[0].rows[0].executed;
        let outermost = self.program.frames(first.address).pop();
        print(&format!(
            "{}:",
            outermost.as_ref().unwrap_or(first.frame).function
        ))?;
        let is_timed = first.causes.is_some();
        let line = |[times, cycles, address]: [String; 3], text: String| {
            let cells = [
                Some(times),
                is_timed.then_some(cycles),
                Some(address),
                Some(text),
            ];
            cells.into_iter().flatten().collect::<Vec<_>>()
        };
        let remark = |text: String| line(Default::default(), text);
        let listed = blocks.iter().flat_map(|block| &block.rows[..block.listed]);
        let width = listed.map(|row| row.text.len()).max().unwrap_or(0);
        let stalls = if is_timed { "stalls" } else { "" };
        let head = format!("{:width$}  {stalls}", "instruction");
        let mut lines = vec![line(["count", "cycles", "address"].map(String::from), head)];
        for block in blocks {
            let cost = weight(block.rows);
            let unit = if is_timed { "cycles" } else { unit.name() };
            lines.push(remark(format!(
                "-- block: {} {unit}, {}",
                count(cost),
                share(cost, total)
            )));
            let mut place_above = None;
            for row in &block.rows[..block.listed] {
                let frame = row.executed.frame;
                // Line 0 is what the compiler added, which reads best as a part of the line before.
                let place = frame.line.as_ref().filter(|(_, number)| *number != 0);
                if place.is_some() && place != place_above {
                    let name = source_line(frame, self.package_dir).unwrap_or_default();
                    lines.push(remark(format!("; {name}  {}", sources.line(frame))));
                    place_above = place;
                }
                let address = format!("{:#x}", untagged(row.executed.address));
                let numbers = [count(row.executed.count), count(row.weight()), address];
                lines.push(line(
                    numbers,
                    format!("{:width$}  {}", row.text, row.remarks()),
                ));
            }
            if block.listed < block.rows.len() {
                let left = count((block.rows.len() - block.listed) as u64);
                lines.push(remark(format!("... and {left} more; --top shows them")));
            }
        }
        print_aligned(&lines)?;
        print("")
    }
}

/// Instructions in a row that ran equally often, of which the first `listed` are printed.
struct Block<'a> {
    rows: &'a [Instruction<'a>],
    listed: usize,
}

fn weight(rows: &[Instruction<'_>]) -> u64 {
    rows.iter().map(Instruction::weight).sum()
}

fn share(part: u64, total: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / total.max(1) as f64)
}
