//! The arguments that say what to measure, and on what chip.

use crate::analysis::{timing, tracing};
use crate::cargo::Destination;
use crate::collect::{MOST_SAMPLES, Rig};
use crate::events::names::PmuArgs;
use crate::image::Image;
use crate::plan::{self, Reruns};
use crate::request::{Filters, Request, Stakes, Wanted};
use crate::runner::RunnerArgs;
use anyhow::{Result, ensure};
use barebench_board::{Board, Cache, Caches, Frequency};
use barebench_report::results::Run;
use std::time::Duration;

/// With a shorter `--timeout`, the wait for a quiet core would use up a benchmark's time.
const LEAST_TIME_FOR_PATIENCE: Duration = Duration::from_secs(30);

const MOST_PLACEMENTS: i64 = 1000;

/// What to measure.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct MeasureArgs {
    #[command(flatten)]
    pub(crate) filters: Filters,
    /// What to count, such as instructions,branch-misses,stack-bytes. May be repeated
    #[arg(short, long, value_name = "SPEC")]
    pub(super) events: Vec<String>,
    #[command(flatten)]
    pmu: PmuArgs,
    /// Empty the caches before each sample
    #[arg(long)]
    pub(super) cold: bool,
    /// Take this many samples
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MOST_SAMPLES as i64))]
    samples: Option<u32>,
}

impl MeasureArgs {
    pub(crate) fn request(&self) -> Result<Request> {
        Ok(Request {
            filters: self.filters.clone(),
            events: Wanted::parse_all(&self.events)?,
            pmu: self.pmu.clone(),
            cold: self.cold,
            samples: self.samples,
            ..Request::default()
        })
    }
}

/// `--simulate`, and the caches that it models.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct CacheArgs {
    /// Add loads, stores, branches and cache misses, from a trace and a model of the caches
    #[arg(long)]
    simulate: bool,
    /// The simulated L1 instruction cache, such as 32K,8,64 [default: the board's]
    #[arg(long, value_name = "SIZE,WAYS,LINE", requires = "simulate")]
    l1i: Option<Cache>,
    /// The simulated L1 data cache [default: the board's]
    #[arg(long, value_name = "SIZE,WAYS,LINE", requires = "simulate")]
    l1d: Option<Cache>,
    /// The simulated last-level cache [default: the board's]
    #[arg(long, value_name = "SIZE,WAYS,LINE", requires = "simulate")]
    ll: Option<Cache>,
}

impl CacheArgs {
    /// With `--simulate`, the caches that take the place of the board's.
    pub(super) fn asked(&self) -> Option<Caches> {
        let Self {
            simulate,
            l1i,
            l1d,
            ll,
        } = *self;
        simulate.then_some(Caches { l1i, l1d, ll })
    }
}

/// The board's keys that have a flag.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub(crate) struct ChipArgs {
    /// The core's clock, such as 64MHz, which adds the event `time` [default: the board's]
    #[arg(long, value_name = "RATE")]
    pub(crate) clock: Option<Frequency>,
    /// The cycles that each read of the flash adds, in a timing model or RTL [default: the board's]
    #[arg(long, value_name = "N")]
    wait_states: Option<u8>,
}

impl ChipArgs {
    /// Refuses a flag that would change nothing on any of these boards.
    pub(crate) fn check<'a>(&self, boards: impl IntoIterator<Item = &'a Board>) -> Result<()> {
        let (slowed, others): (Vec<_>, Vec<_>) = boards.into_iter().partition(|board| {
            (timing::has_model(board) && !is_cortex_a(board)) || board.rtl.is_some()
        });
        ensure!(
            self.wait_states.is_none() || !slowed.is_empty(),
            "--wait-states is for a timing model or RTL with a flash, and {} has none: choose a board such as \
             cortex-m4 or ibex",
            others
                .iter()
                .map(|board| board.name.as_str())
                .collect::<Vec<_>>()
                .join(" or ")
        );
        Ok(())
    }

    pub(crate) fn apply(&self, board: &mut Board) {
        board.clock = self.clock.or(board.clock);
        if !is_cortex_a(board) {
            board.wait_states = self.wait_states.or(board.wait_states);
        }
    }
}

fn is_cortex_a(board: &Board) -> bool {
    board.timing.core.is_some_and(|core| !core.is_cortex_m())
}

/// What `run` is to measure, and on what.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Measurement {
    #[command(flatten)]
    pub(crate) measure: MeasureArgs,
    #[command(flatten)]
    pub(super) caches: CacheArgs,
    /// Also model the cycles for this many layouts of the code, and show their range
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=MOST_PLACEMENTS))]
    placements: Option<u32>,
    #[command(flatten)]
    pub(crate) chip: ChipArgs,
    #[command(flatten)]
    pub(crate) machine: RunnerArgs,
}

impl Measurement {
    /// Keeps the boards on which this measurement can be taken.
    pub(crate) fn able(&self, mut destinations: Vec<Destination>) -> Result<Vec<Destination>> {
        if self.caches.simulate {
            destinations = tracing::traceable(destinations)?;
        }
        ensure!(
            self.placements.is_none()
                || destinations
                    .iter()
                    .any(|destination| timing::has_model(&destination.board)),
            "--placements is for a timing model: choose a board such as cortex-m4"
        );
        self.chip
            .check(destinations.iter().map(|destination| &destination.board))?;
        Ok(destinations)
    }

    /// Measures the images of one board, of which there is at least one.
    pub(crate) fn take(
        &self,
        images: &mut [Image],
        all_files: bool,
        stakes: Stakes<'_>,
    ) -> Result<Run> {
        let mut run = self.take_once(images, all_files, stakes)?;
        self.settle([(&*images, &mut run)], stakes)?;
        Ok(run)
    }

    /// Like [`take`](Self::take), but with only one run of figures that are noisy.
    pub(crate) fn take_once(
        &self,
        images: &mut [Image],
        all_files: bool,
        stakes: Stakes<'_>,
    ) -> Result<Run> {
        for image in images.iter_mut() {
            self.chip.apply(&mut image.board);
        }
        let rig = Rig::new(&images[0].board, &self.machine)?;
        Ok(Run {
            all_files,
            ..plan::measure(&rig, images, &self.request(stakes)?, stakes.ceilings)?
        })
    }

    /// Adds more runs to noisy figures, if they are to be saved or compared.
    pub(crate) fn settle<'a>(
        &self,
        taken: impl IntoIterator<Item = (&'a [Image], &'a mut Run)>,
        stakes: Stakes<'_>,
    ) -> Result<()> {
        if !stakes.has_baseline {
            return Ok(());
        }
        let mut noisy = Vec::new();
        for (images, run) in taken {
            let rig = Rig::new(&images[0].board, &self.machine)?;
            if rig.runner.abilities().shares_its_core {
                let request = self.request(stakes)?;
                noisy.push(Reruns {
                    rig,
                    images,
                    request,
                    run,
                });
            }
        }
        plan::rerun_in_turn(&mut noisy)
    }

    fn request(&self, stakes: Stakes<'_>) -> Result<Request> {
        Ok(Request {
            limited: stakes
                .ceilings
                .iter()
                .map(|ceiling| Wanted::parse(&ceiling.event))
                .collect(),
            simulated: self.caches.asked(),
            placements: self.placements.unwrap_or(0),
            is_patient: stakes.has_baseline && self.machine.timeout >= LEAST_TIME_FOR_PATIENCE,
            ..self.measure.request()?
        })
    }
}
