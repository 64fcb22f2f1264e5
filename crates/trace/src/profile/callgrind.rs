//! The Callgrind format, which KCachegrind and `callgrind_annotate` read.

use super::Profile;
use crate::Frame;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

/// A line that calls or inlines a function.
type Edge<'a> = (&'a Frame, &'a str);

#[derive(Default)]
struct Line<'a> {
    own: u64,
    /// The inclusive cost of each function that it calls.
    callees: BTreeMap<&'a str, u64>,
}

impl Profile {
    /// Writes a Callgrind file. `unit` says what was counted, in one word.
    pub fn write_callgrind(&self, title: &str, unit: &str, mut out: impl Write) -> io::Result<()> {
        let mut lines = BTreeMap::<&Frame, Line>::new();
        for stack in self.stacks() {
            lines
                .entry(stack.frames[stack.frames.len() - 1])
                .or_default()
                .own += stack.count;
            for pair in stack.frames.windows(2) {
                let caller = lines.entry(pair[0]).or_default();
                *caller.callees.entry(&pair[1].function).or_default() += stack.count;
            }
        }
        // Readers identify a function by its name and its file, so each has just one.
        let mut homes = BTreeMap::new();
        for frame in lines.keys().rev() {
            homes
                .entry(frame.function.as_str())
                .or_insert(place(frame).0);
        }
        let calls = self.calls();

        writeln!(out, "# callgrind format\nversion: 1\ncreator: barebench")?;
        writeln!(out, "cmd: {}", title.replace(char::is_control, " "))?;
        writeln!(
            out,
            "positions: line\nevents: {unit}\nsummary: {}",
            self.total()
        )?;
        for (&frame, Line { own, callees }) in &lines {
            let (file, line) = place(frame);
            let home = homes[frame.function.as_str()];
            writeln!(out, "\nfl={home}\nfn={}", frame.function)?;
            if file != home {
                writeln!(out, "fi={file}")?;
            }
            writeln!(out, "{line} {own}")?;
            for (&callee, cost) in callees {
                // An edge has no count only in a truncated profile. Readers refuse a count of 0.
                let times = calls.get(&(frame, callee)).unwrap_or(&1);
                writeln!(
                    out,
                    "cfi={}\ncfn={callee}\ncalls={times} 0\n{line} {cost}",
                    homes[callee]
                )?;
            }
        }
        out.flush()
    }

    /// How often each edge was taken. Inlined code is not called, so for it this is how often
    /// its first instruction ran.
    fn calls(&self) -> BTreeMap<Edge<'_>, u64> {
        let mut calls = BTreeMap::new();
        for ((site, target), times) in &self.tally.calls {
            if let (Some(caller), Some(callee)) =
                (self.frames[site].last(), self.frames[target].first())
            {
                *calls.entry((caller, callee.function.as_str())).or_default() += times;
            }
        }
        let mut executions = BTreeMap::<u64, u64>::new();
        for (&(_, address), count) in &self.tally.counts {
            *executions.entry(address).or_default() += count;
        }
        let mut copies = BTreeSet::new();
        for (address, times) in executions {
            let frames = &self.frames[&address];
            for depth in 1..frames.len() {
                let callee = frames[depth].function.as_str();
                if copies.insert((&frames[..depth], callee)) {
                    *calls.entry((&frames[depth - 1], callee)).or_default() += times;
                }
            }
        }
        calls
    }
}

fn place(frame: &Frame) -> (&str, u32) {
    frame
        .line
        .as_ref()
        .map_or(("???", 0), |(file, line)| (file, *line))
}
