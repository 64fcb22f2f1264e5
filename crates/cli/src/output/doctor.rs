//! What `doctor` finds of one board, a line for each finding.

use super::print;
use crate::cargo::{BuildArgs, Destination};
use crate::collect::Rig;
use crate::events::names;
use crate::events::outlook::Answers;
use crate::runner::RunnerArgs;
use anyhow::Result;
use barebench::event::Family;
use barebench::pmu::Status;
use barebench::{Event, Generic, Outlook, Reason};
use barebench_board::Description;
use std::fmt::Display;

/// The events that `doctor` tries: one or two of each kind that can fail by itself.
const PROBED: [Generic; 5] = [
    Generic::Cycles,
    Generic::Ticks,
    Generic::Instructions,
    Generic::BranchMisses,
    Generic::CacheMisses,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Health {
    Ready,
    LacksTools,
    Broken,
}

/// Checks a board's tools, boots it, and explains its self-test.
pub(crate) fn examine(
    board: Description,
    build: &BuildArgs,
    machine: &RunnerArgs,
) -> Result<Health> {
    let rig = Rig::new(&board.board, machine)?;
    let destination = build.buildable(board);
    let tool = rig.runner.tool();
    match &destination {
        Ok(destination) => say("ok", "target", &destination.target)?,
        Err(error) => say("missing", "target", format_args!("{error:#}"))?,
    }
    match &tool {
        Ok(None) => {}
        Ok(Some(version)) => say("ok", "emulator", version)?,
        Err(error) => say("missing", "emulator", format_args!("{error:#}"))?,
    }
    let (Ok(destination), Ok(_)) = (destination, tool) else {
        return Ok(Health::LacksTools);
    };
    self_test(build, &destination, &rig)
        .or_else(|error| say("failed", "boot", format_args!("{error:#}")).map(|()| Health::Broken))
}

fn self_test(build: &BuildArgs, destination: &Destination, rig: &Rig) -> Result<Health> {
    let image = build.any_image(destination)?;
    let hello = rig.identify(&image)?;
    let answers = Answers::ask(rig, &image, &PROBED.map(Event::from))?;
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
            let name = pmu.catalog.name;
            let title = pmu.catalog.title;
            let bits = pmu.width;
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
    let needs_instructions = has_pmu || !rig.runner.abilities().real_cycles;
    let is_traced = rig.runner.abilities().counts_only_in_a_trace;
    let mut health = Health::Ready;
    for generic in PROBED {
        let is_needed = match generic {
            Generic::Instructions => needs_instructions,
            Generic::Cycles | Generic::Ticks => !tells_time,
            _ => false,
        };
        match answers.reason(generic.into()) {
            _ if is_traced && generic == Generic::Instructions => {
                say("ok", generic.name(), "measured, in a trace")?
            }
            _ if is_traced && generic == Generic::Cycles && counts(generic) => {
                say("ok", generic.name(), "simulated, by a model of the chip")?
            }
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

fn say(verdict: &str, subject: &str, text: impl Display) -> Result<()> {
    print(format_args!("  {verdict:9}{subject:15}{text}\n"))
}
