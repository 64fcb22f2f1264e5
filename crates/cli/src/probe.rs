//! Boots a board to learn what it counts, and runs no benchmark.

use crate::compile::{BuildArgs, Destination};
use crate::elf::Image;
use crate::machine::Machine;
use anyhow::{Context, Result, ensure};
use barebench::{Event, Outlook, Reason};
use barebench_wire::{Action, MAX_EVENTS, Options};
use std::collections::HashMap;

/// Any one image of the user's for this board. Every image has the same drivers and self-test.
pub(crate) fn image(build: &BuildArgs, destination: &Destination) -> Result<Image> {
    let packages = &build.packages;
    let projects = packages
        .with_benchmarks()
        .or_else(|error| packages.widened().with_benchmarks().or(Err(error)));
    let projects = projects.context("only an image with a benchmark can be booted")?;
    let project = projects.first().context("there is no package")?;
    if !build.all_files() {
        return build
            .build(project, destination)?
            .pop()
            .context("there is no bench target");
    }
    let plainest = project
        .benches
        .iter()
        .min_by_key(|bench| bench.required_features.len());
    build.build_one(
        project,
        plainest.context("there is no bench target")?,
        destination,
    )
}

/// What a board said that it would make of some events.
pub(crate) struct Answers(HashMap<Event, Option<Reason>>);

impl Answers {
    pub(crate) fn ask(machine: &Machine, image: &Image, events: &[Event]) -> Result<Self> {
        let mut answers = HashMap::new();
        for some in events.chunks(MAX_EVENTS) {
            let options = Options {
                action: Action::Identify,
                events: some.iter().map(|&event| event.into()).collect(),
                ..Options::default()
            };
            let boot = machine.boot(image, &options)?;
            ensure!(
                boot.outlook.len() == some.len(),
                "{} did not say what it counts: {}",
                image.board.name,
                boot.trouble.join("; ")
            );
            let reasons = boot.outlook.iter().map(|code| code.map(Reason::from_code));
            answers.extend(some.iter().copied().zip(reasons));
        }
        Ok(Self(answers))
    }
}

impl Outlook for Answers {
    fn reason(&self, event: Event) -> Option<Reason> {
        self.0
            .get(&event)
            .copied()
            .unwrap_or(Some(Reason::NOT_IMPLEMENTED))
    }
}
