//! `run`, and `runner`, which is `run` for an image that cargo has built.

use super::measuring::Measurement;
use crate::cargo::BuildArgs;
use crate::cargo::flags::Flags;
use crate::cargo::project::{self, PackageArgs};
use crate::collect::Rig;
use crate::image::Image;
use crate::output::{self, OutputArgs};
use anyhow::{Result, ensure};
use barebench_report::printable;
use barebench_wire::Action;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// What `run` and `runner` share.
#[derive(Clone, Debug, clap::Args)]
struct Common {
    #[command(flatten)]
    measurement: Measurement,
    /// Print the benchmarks' names, and measure nothing
    #[arg(long, conflicts_with_all = ["fail_above", "limit", "save_baseline"])]
    list: bool,
    #[command(flatten)]
    output: OutputArgs,
}

impl Common {
    /// Prints the names that are not in `listed`, and adds them to it.
    fn list(&self, image: &Image, listed: &mut HashSet<String>) -> Result<()> {
        let rig = Rig::new(&image.board, &self.measurement.machine)?;
        rig.runner.tool()?;
        for boot in rig.run(
            image,
            &self.measurement.measure.filters.options(Action::List)?,
        )? {
            ensure!(
                boot.done,
                "{} failed while it listed its benchmarks",
                image.file()
            );
            for benchmark in boot.benchmarks {
                if listed.insert(benchmark.name.clone()) {
                    output::print(format_args!("{}\n", printable(&benchmark.name)))?;
                }
            }
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub(crate) struct RunCommand {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    build: BuildArgs,
}

impl RunCommand {
    pub(crate) fn run(self) -> Result<bool> {
        let Self { common, build } = self;
        let projects = build.packages.with_benchmarks()?;
        let outputs = projects
            .iter()
            .map(|project| common.output.prepare_for(project));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        let is_gated = |board: &str| outputs.iter().any(|output| output.gates(board));
        let destinations = common
            .measurement
            .able(build.destinations_with(is_gated)?)?;

        let mut finished = Vec::new();
        let mut matched = false;
        for (project, output) in projects.iter().zip(outputs) {
            let mut runs = Vec::new();
            let mut listed = HashSet::new();
            for destination in &destinations {
                let mut images = build.build(project, destination)?;
                if common.list {
                    images
                        .iter()
                        .try_for_each(|image| common.list(image, &mut listed))?;
                } else {
                    runs.push(common.measurement.take(
                        &mut images,
                        build.all_files(),
                        output.stakes(),
                    )?);
                }
            }
            matched |= !listed.is_empty();
            if runs.iter().any(|run| !run.benchmarks.is_empty()) {
                matched = true;
                finished.push((output, runs));
            }
        }
        let filters = &common.measurement.measure.filters.filters;
        ensure!(
            matched || filters.is_empty(),
            "no benchmark matches {filters:?}. --list prints their names"
        );
        ensure!(matched, "`main!` names no benchmark");
        if common.list {
            return Ok(true);
        }
        output::finish(finished)
    }
}

#[derive(clap::Args)]
pub(crate) struct RunnerCommand {
    /// The image, as cargo built it
    image: PathBuf,
    #[command(flatten)]
    common: Common,
    /// Cargo adds this
    #[arg(long, hide = true)]
    bench: bool,
}

impl RunnerCommand {
    pub(crate) fn run(self) -> Result<bool> {
        let Self { image, common, .. } = self;
        let mut image = Image::load(&image)?;
        if common.list {
            common.list(&image, &mut Default::default())?;
            return Ok(true);
        }
        let (output, is_alone) = match std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from) {
            Some(folder) => {
                let packages = PackageArgs::at(&folder.join("Cargo.toml"));
                let project = packages.only()?;
                image.flags =
                    Some(Flags::of_cargo_bench(&project, &image.board.build)?.to_string());
                let is_alone = project::bare_benches(&project.package).count() < 2;
                (common.output.prepare_for(&project)?, is_alone)
            }
            None => (
                common
                    .output
                    .prepare(Path::new("."), &image.path.with_file_name(""))?,
                true,
            ),
        };
        common.measurement.chip.check([&image.board])?;
        let run = common
            .measurement
            .take(&mut [image], false, output.stakes())?;
        if run.benchmarks.is_empty() {
            // Cargo gives the same filters to the package's other bench targets.
            let filters = &common.measurement.measure.filters;
            let options = filters.options(Action::List)?;
            let nothing = format!("no benchmark here matches {:?}", filters.filters);
            ensure!(
                output.is_idle() || (!is_alone && output.may_hold(|name| options.selects(name))),
                "{nothing}, so the gate has nothing to hold"
            );
            eprintln!("{nothing}");
            return Ok(true);
        }
        output::finish(vec![(output, vec![run])])
    }
}
