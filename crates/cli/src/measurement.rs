//! From the images of one board to their results: all the boots and analyses that takes.

use crate::analysis::simulate::SimulateArgs;
use crate::analysis::timing::{self, ChipArgs};
use crate::analysis::{audit, sizes, tracing};
use crate::cargo::Destination;
use crate::collect::Rig;
use crate::events::selection::MeasureArgs;
use crate::image::Image;
use crate::output::results;
use crate::runner::RunnerArgs;
use anyhow::{Context, Result};
use barebench_report::Ceiling;
use barebench_report::results::{Benchmark, Run, Series};
use std::collections::BTreeSet;

/// What `run` is to measure, and on what.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Measurement {
    #[command(flatten)]
    pub(crate) measure: MeasureArgs,
    #[command(flatten)]
    pub(crate) simulation: SimulateArgs,
    #[command(flatten)]
    pub(crate) chip: ChipArgs,
    #[command(flatten)]
    pub(crate) machine: RunnerArgs,
}

/// What the gate needs of a measurement.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stakes<'a> {
    /// The results are saved or compared, which is worth a wait for a quiet machine.
    pub(crate) has_baseline: bool,
    /// Their events are measured, whatever else is.
    pub(crate) ceilings: &'a [Ceiling],
}

impl Measurement {
    /// Those of these boards on which it can be taken.
    pub(crate) fn able(&self, mut destinations: Vec<Destination>) -> Result<Vec<Destination>> {
        if self.simulation.simulate {
            destinations = tracing::traceable(destinations)?;
        }
        self.chip.check(destinations.iter().map(|it| &it.board))?;
        Ok(destinations)
    }

    /// Measures the images of one board, of which there is at least one.
    pub(crate) fn take(
        &self,
        images: &mut [Image],
        all_files: bool,
        stakes: Stakes<'_>,
    ) -> Result<Run> {
        (images.iter_mut()).for_each(|image| self.chip.apply(&mut image.board));
        let first = &images[0];
        let rig = Rig::new(&first.board, &self.machine)?;
        let mut run = Run {
            setup: results::setup(first, self.measure.cold),
            benchmarks: Vec::new(),
            filtered: !self.measure.filters.filters.is_empty(),
            all_files,
        };
        rig.runner.describe(&mut run.setup)?;
        run.setup.cpu += &self.simulation.overrides(&first.board);
        for image in &*images {
            let mut boot =
                |measure: &MeasureArgs| self.boot(&rig, image, measure, stakes, &mut run);
            let mut benchmarks = Vec::new();
            for part in self.measure.by_boot() {
                results::join(&mut benchmarks, boot(&part)?, |_, _| true);
            }
            let is_limited = |benchmark: &Benchmark, series: &Series| {
                limited(benchmark, stakes).any(|event| event.eq_ignore_ascii_case(&series.event))
            };
            for event in unmeasured(&benchmarks, stakes) {
                let more = boot(&self.measure.with_events(&[&event]));
                let more = more.with_context(|| format!("cannot measure {event} for its limit"))?;
                results::join(&mut benchmarks, more, is_limited);
            }
            run.benchmarks.extend(benchmarks);
        }
        Ok(run)
    }

    /// Runs an image's benchmarks once, and notes in `run` what its boots showed.
    fn boot(
        &self,
        rig: &Rig,
        image: &Image,
        measure: &MeasureArgs,
        stakes: Stakes<'_>,
        run: &mut Run,
    ) -> Result<Vec<Benchmark>> {
        let (mut options, asked) = measure.options(|| rig.identify(image))?;
        let counts = asked.is_empty() || !asked.counted.is_empty();
        // The wait for a quiet core must not use up a benchmark's time.
        options.patient = counts && stakes.has_baseline && self.machine.timeout.as_secs() >= 30;
        let boots = rig.run(image, &options)?;
        results::note_emulator(&mut run.setup, &boots);
        results::warn_of_no_pmu(&*rig.runner, &boots);
        run.filtered |= !results::are_complete(&boots);
        let mut figures = sizes::figures(image, asked.sizes(), &boots, Some((rig, &options)))?;
        figures = figures.and(self.simulation.figures(rig, image, &options, &asked)?);
        if counts {
            figures = figures.and(audit::figures(rig, image, &options, &boots)?);
            figures = figures.and(timing::figures(rig, image, &options, &asked, &boots)?);
        }
        Ok(results::benchmarks(image, boots, &asked, figures))
    }
}

/// The events on which a benchmark has an absolute limit.
fn limited<'a>(benchmark: &'a Benchmark, stakes: Stakes<'a>) -> impl Iterator<Item = &'a str> {
    let ceilings = stakes.ceilings.iter().chain(&benchmark.ceilings);
    ceilings.map(|ceiling| ceiling.event.as_str())
}

/// Those of them that a benchmark which finished has no series for.
fn unmeasured(benchmarks: &[Benchmark], stakes: Stakes<'_>) -> BTreeSet<String> {
    let finished = benchmarks.iter().filter(|it| it.outcome.is_ok());
    let lacking =
        finished.flat_map(|it| limited(it, stakes).filter(|event| !results::has(it, event)));
    lacking.map(str::to_owned).collect()
}
