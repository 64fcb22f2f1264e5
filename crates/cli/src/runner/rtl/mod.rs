//! A board whose core is simulated from its RTL.
//!
//! The core is someone else's design, and so are its counters. `system/` has the little that goes
//! around it, and says how the simulator is spoken to.

mod cache;
mod designs;
mod simulator;
mod sources;

use super::child::Child;
use super::{Abilities, BadAccess, Ending, Guest, Hang, Launch, PATIENCE, Runner, Sound};
use crate::image::Image;
use crate::install::Package;
use crate::{os, tool};
use anyhow::{Result, ensure};
use barebench_board::{self as board, Board, Layout};
use barebench_report::results::Setup;
use barebench_trace::Traceable;
use designs::RtlCore;
use std::io::{BufRead, Write};
use std::process::Command;
use std::time::{Duration, Instant};

/// The cycles that even a busy machine simulates in a second.
const PACE: u64 = 100_000;

pub(super) struct RtlRunner {
    core: &'static RtlCore,
    keys: board::Rtl,
    flash_wait_states: u8,
}

impl RtlRunner {
    pub(super) fn new(board: &Board, keys: &board::Rtl) -> Self {
        Self {
            core: designs::core(keys.core),
            keys: keys.clone(),
            flash_wait_states: board.wait_states.unwrap_or(0),
        }
    }

    fn version(&self) -> Result<String> {
        sources::version(self.core, self.keys.folder.as_deref())
    }

    /// The simulator's arguments, but for the image's file.
    fn system(&self, image: &Image) -> Result<String> {
        let memory = &image.board.memory;
        let guard = image.stack_guard()?;
        let mut words = format!("--guard {} {}", guard.start, guard.end - guard.start);
        for (name, region, waits) in [
            ("flash", memory.flash, self.flash_wait_states),
            ("ram", memory.ram, self.keys.ram_wait_states),
        ] {
            if let Some(region) = region {
                words += &format!(" --{name} {} {} {waits}", region.start.0, region.size.0);
            }
        }
        let jump = jump_to(image.address_of("_start")? as u32);
        for instruction in self.core.set_up.iter().chain(&jump) {
            words += &format!(" --rom {instruction}");
        }
        Ok(words)
    }
}

/// `lui t0, %hi(address)` and `jr %lo(address)(t0)`.
fn jump_to(address: u32) -> [u32; 2] {
    [
        address.wrapping_add(0x800) & 0xffff_f000 | 0x2b7,
        address << 20 | 0x2_8067,
    ]
}

impl Runner for RtlRunner {
    fn abilities(&self) -> Abilities {
        Abilities {
            real_cycles: true,
            traces: false,
            profiles: true,
            counts_only_in_a_trace: false,
            restarts: true,
            locates_hangs: true,
            resets: false,
            shares_its_core: false,
            pace: PACE,
        }
    }

    fn tool(&self) -> Result<Option<String>> {
        ensure!(
            os::RUNS_RTL,
            "a board from RTL needs Linux or macOS. {}",
            Package::Verilator.remedy()
        );
        let banner = tool::version("verilator", Package::Verilator)?;
        Ok(Some(format!("Verilator {banner}")))
    }

    fn describe(&self, setup: &mut Setup) -> Result<()> {
        let parameters = self.keys.parameters.iter();
        let mut details: Vec<_> = parameters
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        for (key, waits) in [
            ("wait-states", self.flash_wait_states),
            ("ram-wait-states", self.keys.ram_wait_states),
        ] {
            details.extend((waits > 0).then(|| format!("{key}={waits}")));
        }
        setup.cpu = format!("{} ({})", self.core.title, details.join(" "));
        setup.rtl = Some(self.version()?);
        Ok(())
    }

    fn traceable(&self) -> Option<Traceable> {
        Some(Traceable::Rtl)
    }

    fn start(&self, launch: Launch<'_>) -> Result<Box<dyn Guest + '_>> {
        let program = simulator::program(self.core, &self.keys, &self.version()?)?;
        let system = self.system(launch.image)?;
        let load_address = launch.image.address_of("__image_start")?;
        let (line, their_line) = os::Line::new(PATIENCE)?;
        let child = Child::start(launch.image, launch.options, Layout::Raw, |image| {
            let mut command = Command::new(program);
            command
                .args(system.split(' '))
                .args(launch.tracer.iter().flat_map(|tracer| tracer.arguments));
            command
                .arg("--image")
                .arg(image)
                .arg(load_address.to_string());
            command.stdin(their_line);
            command
        })?;
        Ok(Box::new(RtlGuest { child, line }))
    }
}

struct RtlGuest {
    child: Child,
    line: os::Line,
}

/// The simulator's next message: a word, and some addresses.
fn message(line: &mut os::Line) -> Option<(String, Vec<u64>)> {
    let text = line.socket()?.lines().next()?.ok()?;
    let mut words = text.split(' ');
    let kind = words.next()?.to_owned();
    let addresses = words.map(|word| u64::from_str_radix(word, 16).ok());
    Some((kind, addresses.collect::<Option<_>>()?))
}

impl Guest for RtlGuest {
    fn listen(&mut self, deadline: Instant) -> Result<Sound> {
        self.child.listen(deadline)
    }

    fn locate_hang(&mut self) -> Hang<'_> {
        Hang::Sampled(Box::new(std::iter::from_fn(|| {
            self.line.socket()?.get_mut().write_all(b"?").ok()?;
            message(&mut self.line)?.1.first().copied()
        })))
    }

    fn finish(mut self: Box<Self>) -> Ending {
        // The trace has been sent as far as the last record, so a core that is still running can be cut
        // short.
        let ending = self.child.finish(Duration::ZERO);
        let bad_access = message(&mut self.line).and_then(|(kind, addresses)| {
            let [pc, caller, address] = addresses.try_into().ok()?;
            Some(BadAccess {
                is_store: kind == "store",
                pc,
                caller,
                address,
            })
        });
        Ending {
            bad_access,
            ..ending
        }
    }
}
