//! `profile --timeline`: the Trace Event Format, which Perfetto opens.

use crate::request::cases;
use anyhow::{Context, Result};
use barebench_board::Board;
use barebench_trace::{MOST_SLICES, Program, Timeline};
use serde_json::json;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Writes a timeline to `path`. Each core appears as a process, with a thread for each of its threads and
/// handlers.
pub(crate) fn write(
    timeline: &Timeline,
    program: &Program,
    board: &Board,
    has_cycles: bool,
    path: &Path,
) -> Result<()> {
    let hertz = board
        .clock
        .filter(|_| has_cycles)
        .map(|clock| clock.0 as f64);
    let unit = match (hertz, has_cycles) {
        (Some(_), _) => "modelled time",
        (None, true) => "one microsecond stands for a modelled cycle",
        (None, false) => "one microsecond stands for an instruction",
    };
    // Perfetto keeps whole nanoseconds, and a callee must not seem to outlast its caller.
    let nanoseconds = |time: u64| {
        hertz.map_or(time * 1000, |hertz| {
            (time as f64 * 1e9 / hertz).round() as u64
        })
    };
    let write = || -> io::Result<()> {
        let mut out = BufWriter::new(File::create(path)?);
        let mut tracks = BTreeMap::new();
        let mut starts = HashMap::new();
        let mut names = HashMap::new();
        write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
        for slice in &timeline.slices {
            let next = tracks.len() + 1;
            let track = *tracks.entry((slice.core, slice.owner)).or_insert(next);
            starts.entry(slice.owner).or_insert(slice.address);
            let name: &String = names
                .entry(slice.address)
                .or_insert_with(|| program.function_name(slice.address));
            let start = nanoseconds(slice.start);
            let end = nanoseconds(slice.end);
            let event = json!({"ph": "X", "name": name, "pid": slice.core + 1, "tid": track, "ts": start as f64 / 1e3, "dur": (end - start) as f64 / 1e3});
            writeln!(out, "{event},")?;
        }
        let labels = tracks.iter().flat_map(|(&(core, owner), track)| {
            let name = cases::name_of_owner(owner, starts[&owner], program);
            [
                json!({"ph": "M", "name": "process_name", "pid": core + 1, "args": {"name": format!("core {core} of {} ({unit})", board.name)}}),
                json!({"ph": "M", "name": "thread_name", "pid": core + 1, "tid": track, "args": {"name": name}}),
            ]
        });
        writeln!(
            out,
            "{}]}}",
            labels
                .map(|label| label.to_string())
                .collect::<Vec<_>>()
                .join(",\n")
        )?;
        out.flush()
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    if timeline.is_truncated {
        eprintln!(
            "warning: the timeline ends after {MOST_SLICES} calls: for a later part, name it with --from and --to"
        );
    }
    eprintln!(
        "the timeline is in {} ({unit}): open it at ui.perfetto.dev",
        path.display()
    );
    Ok(())
}
