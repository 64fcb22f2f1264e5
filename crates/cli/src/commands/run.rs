//! `run`, and `runner`, which is `run` for an image that cargo has built.

use crate::compile::BuildArgs;
use crate::elf::Image;
use crate::machine::{Filters, Machine};
use crate::output::OutputArgs;
use crate::project::PackageArgs;
use crate::results::{self, Asked, RESOURCES};
use crate::simulate::SimulateArgs;
use crate::tracing;
use crate::{code_size, names, tools};
use anyhow::{Result, ensure};
use barebench_report::printable;
use barebench_report::results::Run as Results;
use barebench_wire::{Action, Hello, Options, Resource};
use std::io::Write;
use std::path::{Path, PathBuf};

/// What to measure.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct MeasureArgs {
    #[command(flatten)]
    pub(crate) filters: Filters,
    /// What to count, such as instructions,branch-misses,stack-bytes. May be repeated
    #[arg(short, long, value_name = "SPEC")]
    events: Vec<String>,
    #[command(flatten)]
    pmu: names::PmuArgs,
    /// Empty the caches before each sample
    #[arg(long)]
    pub(crate) cold: bool,
    /// Take this many samples, as far as the board has room
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    samples: Option<u32>,
}

impl MeasureArgs {
    /// The options for an image, and the names of what they ask for. `identify` is called only if
    /// a name depends on the PMU.
    pub(crate) fn options(
        &self,
        identify: impl FnOnce() -> Result<Hello>,
    ) -> Result<(Options<'_>, Asked)> {
        let mut asked = Asked::default();
        let mut words = Vec::from_iter(self.events.iter().flat_map(|spec| spec.split(',')));
        words.retain(|word| {
            let named = |(name, _): &&(&str, _)| name.eq_ignore_ascii_case(word.trim());
            let resource = RESOURCES.iter().find(named).map(|(_, resource)| *resource);
            asked.resources.extend(resource);
            let is_code = word.trim().eq_ignore_ascii_case(code_size::EVENT);
            asked.code |= is_code;
            resource.is_none() && !is_code
        });
        let mut options = self.filters.options(Action::Measure)?;
        if words.iter().any(|word| !word.trim().is_empty()) {
            let events = names::resolve(&words.join(","), &self.pmu, identify)?;
            (asked.counted, options.events) = events.into_iter().unzip();
        }
        let is_empty = asked.is_empty();
        ensure!(
            self.events.is_empty() || !is_empty,
            "--events names no event"
        );
        options.cold = self.cold;
        // Sizes need no samples.
        let counts = is_empty || !asked.counted.is_empty();
        options.samples = if counts { self.samples } else { Some(1) };
        options.stack = asked.resources.contains(&Resource::StackBytes);
        options.heap = asked
            .resources
            .iter()
            .any(|resource| *resource != Resource::StackBytes);
        Ok((options, asked))
    }
}

/// What `run` and `runner` share.
#[derive(Clone, Debug, clap::Args)]
struct Common {
    #[command(flatten)]
    measure: MeasureArgs,
    /// Print the benchmarks' names, and measure nothing
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    simulation: SimulateArgs,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    output: OutputArgs,
}

impl Common {
    /// Measures the images of one board, of which there is at least one.
    fn measure(&self, images: &[Image], all_files: bool) -> Result<Results> {
        let first = &images[0];
        let mut setup = results::on_machine(first, &self.machine, self.measure.cold)?;
        setup.cpu += &self.simulation.overrides(&first.board);
        let (mut options, asked) = self.measure.options(|| self.machine.identify(first))?;
        // The wait for a quiet core must not use up a benchmark's time.
        options.patient = self.output.uses_baseline() && self.machine.timeout.as_secs() >= 30;
        let mut benchmarks = Vec::new();
        for image in images {
            let boots = self.machine.run(image, &options)?;
            let mut measured = results::benchmarks(image, boots, &asked);
            self.simulation
                .add_to(&mut measured, &self.machine, image, &options, &asked)?;
            benchmarks.extend(measured);
        }
        Ok(Results {
            setup,
            benchmarks,
            filtered: !options.filters.is_empty(),
            all_files,
        })
    }

    /// Prints the names that are not in `listed`, and adds them to it.
    fn list(&self, image: &Image, listed: &mut std::collections::HashSet<String>) -> Result<()> {
        image
            .board
            .qemu
            .as_ref()
            .map(tools::qemu_version)
            .transpose()?;
        for boot in self
            .machine
            .run(image, &self.measure.filters.options(Action::List)?)?
        {
            ensure!(
                boot.done,
                "{} failed while it listed its benchmarks",
                image.file()
            );
            for benchmark in boot.benchmarks {
                if listed.insert(benchmark.name.clone()) {
                    // A reader such as `head` may have seen enough.
                    let _ = writeln!(std::io::stdout(), "{}", printable(&benchmark.name));
                }
            }
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    build: BuildArgs,
}

impl Run {
    pub(crate) fn run(self) -> Result<bool> {
        let Self { common, build } = self;
        let projects = build.packages.with_benchmarks()?;
        let outputs = projects
            .iter()
            .map(|it| common.output.prepare(it.dir(), &it.target_dir));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        let mut destinations = build.destinations()?;
        if common.simulation.simulate {
            destinations = tracing::emulated(destinations)?;
        }

        let (mut passed, mut matched) = (true, false);
        for (project, output) in projects.iter().zip(outputs) {
            let mut runs = Vec::new();
            let mut listed = Default::default();
            for destination in &destinations {
                let images = build.build(project, destination)?;
                if common.list {
                    images
                        .iter()
                        .try_for_each(|image| common.list(image, &mut listed))?;
                } else {
                    runs.push(common.measure(&images, build.all_files())?);
                }
            }
            matched |= !listed.is_empty();
            if runs.iter().any(|run| !run.benchmarks.is_empty()) {
                matched = true;
                if projects.len() > 1 {
                    eprintln!("{}:", project.package.name);
                }
                passed &= output.finish(runs)?;
            }
        }
        let filters = &common.measure.filters.filters;
        ensure!(
            matched || filters.is_empty(),
            "no benchmark matches {filters:?}. --list prints their names"
        );
        ensure!(
            matched,
            "there is no benchmark: name some in `barebench_boards::main!`"
        );
        Ok(passed)
    }
}

#[derive(clap::Args)]
pub(crate) struct Runner {
    /// The image, as cargo built it
    image: PathBuf,
    #[command(flatten)]
    common: Common,
    /// Cargo adds this
    #[arg(long, hide = true)]
    bench: bool,
}

impl Runner {
    pub(crate) fn run(self) -> Result<bool> {
        let image = Image::load(&self.image)?;
        if self.common.list {
            self.common.list(&image, &mut Default::default())?;
            return Ok(true);
        }
        let output = match std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from) {
            Some(package) => {
                let workspace = PackageArgs::at(&package.join("Cargo.toml")).metadata()?;
                self.common
                    .output
                    .prepare(&package, workspace.target_directory.as_ref())?
            }
            None => self
                .common
                .output
                .prepare(Path::new("."), &self.image.with_file_name(""))?,
        };
        let run = self.common.measure(&[image], false)?;
        if run.benchmarks.is_empty() {
            // The filter may be meant for another of the package's bench targets.
            eprintln!(
                "no benchmark here matches {:?}",
                self.common.measure.filters.filters
            );
            return Ok(true);
        }
        output.finish(vec![run])
    }
}
