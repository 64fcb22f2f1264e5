//! `doctor`: checks the tools, boots each board, and explains what its self-test showed.

use crate::board::Board;
use crate::compile::{BuildArgs, Destination};
use crate::machine::Machine;
use crate::output::print;
use crate::probe::{self, Answers};
use crate::{names, tools};
use anyhow::{Result, ensure};
use barebench::event::Family;
use barebench::pmu::Status;
use barebench::{Event, Generic, Outlook, Reason};
use std::fmt::Display;

/// Of each kind of event that can fail by itself, one or two.
const PROBED: [Generic; 5] = [
    Generic::Cycles,
    Generic::Ticks,
    Generic::Instructions,
    Generic::BranchMisses,
    Generic::CacheMisses,
];

#[derive(clap::Args)]
#[command(mut_arg("board", |board| board.help("The board to check, or `all`. May be repeated [default: each target's own board]")))]
pub(crate) struct Doctor {
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    build: BuildArgs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Ready,
    LacksTools,
    Broken,
}

impl Doctor {
    pub(crate) fn run(self) -> Result<bool> {
        let mut boards = self.build.named_boards()?;
        let were_named = !boards.is_empty();
        if !were_named {
            boards = Board::all()?;
            boards.retain(|board| board.feature.is_none() && board.qemu.is_some());
        }
        print(format_args!("{}\n", tools::rustc(&["--version"])?))?;

        let (mut ready, mut unfit) = (0, Vec::new());
        for board in boards {
            print(format_args!("\n{}\n", board.name))?;
            match self.examine(&board)? {
                Health::Ready => ready += 1,
                // Nobody needs the tools of every board.
                Health::LacksTools if !were_named => {}
                _ => unfit.push(board.name),
            }
        }
        ensure!(unfit.is_empty(), "not ready: {}", unfit.join(", "));
        ensure!(ready > 0, "no board is ready: install the tools of one");
        Ok(true)
    }

    fn examine(&self, board: &Board) -> Result<Health> {
        let destination = self.build.buildable(board.clone());
        let emulator = board.qemu.as_ref().map(tools::qemu_version).transpose();
        match &destination {
            Ok(destination) => say("ok", "target", &destination.target)?,
            Err(error) => say("missing", "target", format_args!("{error:#}"))?,
        }
        match &emulator {
            Ok(None) => {}
            Ok(Some(version)) => say("ok", "emulator", version)?,
            Err(error) => say("missing", "emulator", format_args!("{error:#}"))?,
        }
        let (Ok(destination), Ok(_)) = (destination, emulator) else {
            return Ok(Health::LacksTools);
        };
        match self.self_test(&destination) {
            Ok(health) => Ok(health),
            Err(error) => say("failed", "boot", format_args!("{error:#}")).map(|()| Health::Broken),
        }
    }

    fn self_test(&self, destination: &Destination) -> Result<Health> {
        let image = probe::image(&self.build, destination)?;
        let hello = self.machine.identify(&image)?;
        let answers = Answers::ask(&self.machine, &image, &PROBED.map(Event::from))?;
        let pmu = names::detected(&hello)?;
        let has_pmu = pmu.identity.family != Family::Timer;
        say(
            "ok",
            "boot",
            format_args!("{}, and ran the self-test", image.file()),
        )?;
        match pmu.counters.iter().count() {
            _ if !has_pmu => say("note", "PMU", "none was found, so a timer stands in")?,
            0 => say(
                "note",
                "PMU",
                format_args!("{}, which offers no counters", pmu.catalog.title),
            )?,
            count => {
                let (name, title, bits) = (pmu.catalog.name, pmu.catalog.title, pmu.width);
                say(
                    "ok",
                    "PMU",
                    format_args!("{name} ({title}), {count} counters of {bits} bits"),
                )?;
            }
        }

        let counts = |generic: Generic| {
            answers
                .reason(generic.into())
                .is_none_or(|reason| reason.status().has_value())
        };
        let tells_time = counts(Generic::Cycles) || counts(Generic::Ticks);
        // Only on silicon is a timer alone of any use.
        let needs_instructions = has_pmu || destination.board.qemu.is_some();
        let mut health = Health::Ready;
        for generic in PROBED {
            let is_needed = match generic {
                Generic::Instructions => needs_instructions,
                Generic::Cycles | Generic::Ticks => !tells_time,
                _ => false,
            };
            match answers.reason(generic.into()) {
                None => say("ok", generic.name(), Status::Measured.name())?,
                Some(Reason::NO_MAPPING) if !is_needed => {}
                Some(reason) => {
                    let fails = is_needed && !counts(generic);
                    let verdict = if fails { "failed" } else { "note" };
                    say(
                        verdict,
                        generic.name(),
                        format_args!("{}: {reason}", reason.status().name()),
                    )?;
                    health = if fails { Health::Broken } else { health };
                }
            }
        }
        Ok(health)
    }
}

fn say(verdict: &str, subject: &str, text: impl Display) -> Result<()> {
    print(format_args!("  {verdict:9}{subject:15}{text}\n"))
}
