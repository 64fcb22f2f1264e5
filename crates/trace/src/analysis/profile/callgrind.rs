//! The Callgrind format, which KCachegrind and `callgrind_annotate` read.

use super::{CountedStack, Profile};
use crate::Frame;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// Instructions or samples, and cycles.
#[derive(Clone, Copy, Default)]
struct CallgrindCost(u64, u64);

impl CallgrindCost {
    fn add(&mut self, stack: &CountedStack<'_>) {
        *self = Self(self.0 + stack.count, self.1 + stack.cycles);
    }
}

/// One instruction, as a part of one of the functions that it was inlined into.
#[derive(Default)]
struct Position<'a> {
    own: CallgrindCost,
    /// The inclusive cost of each function that it calls.
    callees: BTreeMap<&'a str, CallgrindCost>,
}

impl Profile {
    /// Writes a Callgrind file. `unit` says what was counted, in one word. Cycles stand beside it.
    pub fn write_callgrind(&self, title: &str, unit: &str, mut out: impl Write) -> io::Result<()> {
        let calls = self.calls();
        let mut lines = BTreeMap::<&Frame, BTreeMap<u64, Position>>::new();
        let mut total = CallgrindCost::default();
        for stack in self.stacks() {
            total.add(&stack);
            for (depth, (&frame, &address)) in stack.frames.iter().zip(&stack.addresses).enumerate()
            {
                let positions = lines.entry(frame).or_default();
                let Some(callee) = stack.frames.get(depth + 1).map(|inner| &*inner.function) else {
                    positions.entry(address).or_default().own.add(&stack);
                    continue;
                };
                // All of an inlined function's instructions are one call, at the first of them.
                let sites = calls.get(&(frame, callee));
                let site = sites.and_then(|sites| sites.range(..=address).next_back());
                let position = positions.entry(site.map_or(address, |(&site, _)| site));
                let callees = &mut position.or_default().callees;
                callees.entry(callee).or_default().add(&stack);
            }
        }
        // Readers identify a function by its name and its file, so each has just one.
        let mut homes = BTreeMap::new();
        for frame in lines.keys().rev() {
            homes
                .entry(frame.function.as_str())
                .or_insert(place(frame).0);
        }
        let (events, show): (_, fn(CallgrindCost) -> String) = match self.cycles() {
            Some(_) => (" cycles", |costs| format!("{} {}", costs.0, costs.1)),
            None => ("", |costs| costs.0.to_string()),
        };

        writeln!(out, "# callgrind format\nversion: 1\ncreator: barebench")?;
        writeln!(out, "cmd: {}", title.replace(char::is_control, " "))?;
        writeln!(out, "positions: instr line\nevents: {unit}{events}")?;
        writeln!(out, "summary: {}", show(total))?;
        for (&frame, positions) in &lines {
            let (file, line) = place(frame);
            let home = homes[frame.function.as_str()];
            writeln!(out, "\nfl={home}\nfn={}", frame.function)?;
            if file != home {
                writeln!(out, "fi={file}")?;
            }
            for (address, Position { own, callees }) in positions {
                writeln!(out, "{address:#x} {line} {}", show(*own))?;
                for (&callee, &cost) in callees {
                    // An edge has no count only in a truncated profile. Readers refuse a count of 0.
                    let times = calls
                        .get(&(frame, callee))
                        .and_then(|sites| sites.get(address));
                    writeln!(out, "cfi={}\ncfn={callee}", homes[callee])?;
                    writeln!(out, "calls={} 0 0", times.unwrap_or(&1))?;
                    writeln!(out, "{address:#x} {line} {}", show(cost))?;
                }
            }
        }
        out.flush()
    }
}

fn place(frame: &Frame) -> (&str, u32) {
    frame
        .line
        .as_ref()
        .map_or(("???", 0), |(file, line)| (file, *line))
}
