//! `compare`: builds that differ, side by side.

use super::firmware::{FirmwareArgs, Machine};
use super::measure::Order;
use super::measuring::Measurement;
use crate::cargo::BuildArgs;
use crate::cargo::revision::Checkout;
use crate::cargo::variants::VariantArgs;
use crate::output::ReportArgs;
use crate::output::compared::{ComparedBuild, Comparison};
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "An option with one value is compared with the build that lacks it. \
    Ratios and --fail-above are against the first build."
)]
pub(crate) struct Compare {
    #[command(flatten)]
    measurement: Measurement,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    variants: VariantArgs,
    #[command(flatten)]
    build: BuildArgs,
    /// An image that knows nothing of barebench, in place of a build. Give it once for each
    #[arg(long, value_name = "IMAGE", conflicts_with_all = [
        "filters", "samples", "placements", "pmu", "rev", "opt_level", "feature_set", "target_feature", "rustflags", "toolchain",
    ])]
    elf: Vec<PathBuf>,
    #[command(flatten)]
    firmware: FirmwareArgs,
}

impl Compare {
    pub(crate) fn run(self) -> Result<bool> {
        let comparison = Comparison::new(&self.report)?;
        if !self.elf.is_empty() {
            return self.run_on_images(&comparison);
        }
        let project = self.build.packages.only_with_benchmarks()?;
        let variants = self.variants.of(&self.build, project.dir())?;
        let destinations = self.measurement.able(self.build.destinations()?)?;

        let mut builds = Vec::new();
        let mut all_images = Vec::new();
        for (place, variant) in variants.into_iter().enumerate() {
            let mut measure = || {
                let checkout = variant
                    .commit
                    .as_ref()
                    .map(|commit| Checkout::new(&project, commit))
                    .transpose()?;
                let project = checkout
                    .as_ref()
                    .map_or(&project, |checkout| &checkout.project);
                let runs = destinations.iter().map(|destination| {
                    let mut images = variant.build.build(project, destination)?;
                    let run = self.measurement.take_once(
                        &mut images,
                        self.build.all_files(),
                        comparison.stakes(),
                    );
                    all_images.push(images);
                    run
                });
                runs.collect::<Result<Vec<_>>>()
            };
            builds.push(ComparedBuild {
                runs: measure().with_context(|| format!("cannot measure {}", variant.name))?,
                is_history: place == 0 && variant.commit.is_some(),
                name: variant.name,
            });
        }
        let runs = builds.iter_mut().flat_map(|build| &mut build.runs);
        self.measurement.settle(
            all_images.iter().map(Vec::as_slice).zip(runs),
            comparison.stakes(),
        )?;
        let filters = &self.measurement.measure.filters.filters;
        let mut runs = builds.iter().flat_map(|build| &build.runs);
        ensure!(
            runs.any(|run| !run.benchmarks.is_empty()),
            "no benchmark matches {filters:?}"
        );
        comparison.finish(Some(&project.package.name), builds)
    }

    fn run_on_images(&self, comparison: &Comparison<'_>) -> Result<bool> {
        ensure!(
            self.elf.len() > 1,
            "give --elf once for each image, and at least twice"
        );
        let Measurement {
            measure,
            caches,
            chip,
            machine,
            ..
        } = &self.measurement;
        let order = Order {
            firmware: &self.firmware,
            machine: Machine {
                board: self.build.board_of_image()?,
                chip,
                runner: machine,
            },
            events: &measure.events,
            is_cold: measure.cold,
            caches,
        };
        let build = |image: &PathBuf| {
            let name = image.display().to_string();
            let mut run = order
                .take(image, comparison.stakes().ceilings)
                .with_context(|| format!("cannot measure {name}"))?;
            // The images are builds of one program, and share their rows.
            for benchmark in &mut run.benchmarks {
                benchmark.file.clear();
            }
            Ok(ComparedBuild {
                name,
                runs: vec![run],
                is_history: false,
            })
        };
        comparison.finish(None, self.elf.iter().map(build).collect::<Result<_>>()?)
    }
}
