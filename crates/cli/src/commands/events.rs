//! `events`: what a PMU or a board can count.

use crate::cargo::BuildArgs;
use crate::collect::Rig;
use crate::events::names::PmuArgs;
use crate::events::outlook::Answers;
use crate::output::{self, print};
use crate::runner::RunnerArgs;
use anyhow::{Result, ensure};
use barebench::Listing;
use barebench::event::{Catalog, PmuInfo};

#[derive(clap::Args)]
#[command(mut_arg("board", |board| board.help("Boot this board, and mark what counts there. May be repeated")))]
pub(crate) struct EventsCommand {
    /// Only the events with this in a name. `*` stands for anything
    pattern: Option<String>,
    #[command(flatten)]
    pmu: PmuArgs,
    #[command(flatten)]
    machine: RunnerArgs,
    #[command(flatten)]
    build: BuildArgs,
}

impl EventsCommand {
    pub(crate) fn run(self) -> Result<bool> {
        if !self.build.board.is_empty() {
            for (place, destination) in self.build.destinations()?.iter().enumerate() {
                let image = self.build.any_image(destination)?;
                let rig = Rig::new(&destination.board, &self.machine)?;
                let listing = self.listing(self.pmu.on_board(|| rig.identify(&image))?)?;
                let answers = Answers::ask(&rig, &image, &listing.events().collect::<Vec<_>>())?;
                let gap = if place > 0 { "\n" } else { "" };
                let board = &destination.board.name;
                print(format_args!(
                    "{gap}Board:     {board}\n{}",
                    listing.marked(&answers)
                ))?;
            }
        } else if self.pmu.is_given() || self.pattern.is_some() {
            print(self.listing(self.pmu.without_board()?)?)?;
        } else {
            let lengths = Catalog::all().iter().map(|catalog| catalog.name.len());
            let width = lengths.max().unwrap_or(0);
            for Catalog { name, title, .. } in Catalog::all() {
                print(format_args!("{name:width$}  {title}\n"))?;
            }
            eprintln!(
                "These are the PMUs. Choose one with --pmu NAME, or boot a board with --board NAME."
            );
        }
        Ok(true)
    }

    fn listing(&self, pmu: PmuInfo) -> Result<Listing<'_>> {
        let pattern = self.pattern.as_deref().unwrap_or_default();
        let listing = Listing::new(pmu).matching(pattern).width(output::width());
        ensure!(
            !listing.is_empty(),
            "no event of {} has {pattern:?} in its name: leave the pattern out to see them all",
            pmu.catalog.name
        );
        Ok(listing)
    }
}
