//! `leaks`: whether a secret steers a branch, an address or the time of an instruction.

use super::firmware::{self, Fallback, FirmwareArgs, Machine};
use super::measuring::ChipArgs;
use crate::analysis::leaks::{self, Search};
use crate::analysis::tracing;
use crate::cargo::BuildArgs;
use crate::cargo::variants::OptLevels;
use crate::collect::Rig;
use crate::output::leaks::{LeakRow, LeaksFormat};
use crate::plan::trials;
use crate::request::{Filters, secrets};
use crate::runner::RunnerArgs;
use anyhow::{Result, bail, ensure};
use barebench_trace::Budget;
use std::path::{Path, PathBuf};

/// The budget with no `--secrets`: every form of secret several times, and then as many as fit.
const DEFAULT_BUDGET: Budget = Budget {
    least: 32,
    most: 4096,
    instructions: 50_000_000,
};

#[derive(clap::Args)]
#[command(mut_arg("clock", |arg| arg.requires("elf").help("With --elf: the core's clock, such as 64MHz")))]
#[command(mut_arg("wait_states", |arg| arg.hide(true).requires("elf")))]
pub(crate) struct Leaks {
    #[command(flatten)]
    filters: Filters,
    /// How many secrets to try [default: as many as fit in 50 million instructions, from 32 to 4096, or to 320 with --elf]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=100_000_000))]
    secrets: Option<u32>,
    /// Pass over leaks inside functions whose names contain this. May be repeated
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<String>,
    #[command(flatten)]
    levels: OptLevels,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: LeaksFormat,
    #[command(flatten)]
    machine: RunnerArgs,
    #[command(flatten)]
    build: BuildArgs,
    /// An image that knows nothing of barebench, in place of the benchmarks
    #[arg(long, value_name = "IMAGE", requires = "secret", conflicts_with_all = ["filters", "opt_level"])]
    elf: Option<PathBuf>,
    /// A buffer of that image that holds the secret: a variable, or PLACE:BYTES such as arg0:32. May be repeated
    #[arg(long, value_name = "BUFFER", requires = "elf")]
    secret: Vec<String>,
    #[command(flatten)]
    timing: ChipArgs,
    #[command(flatten)]
    firmware: FirmwareArgs,
}

impl Leaks {
    pub(crate) fn run(self) -> Result<bool> {
        let allowances: Vec<_> = self
            .allow
            .iter()
            .flat_map(|list| leaks::patterns(list))
            .collect();
        ensure!(
            self.allow.is_empty() || !allowances.is_empty(),
            "--allow needs a part of a function's name"
        );
        let search = Search {
            filters: &self.filters,
            budget: self.budget(),
            allowances: &allowances,
        };
        let rows = match &self.elf {
            Some(image) => self.check_image(image, &search)?,
            None => self.check_benchmarks(&search)?,
        };
        self.format.finish(&rows)?;
        refuse_idle_allowances(&allowances, &rows)?;
        Ok(rows.iter().all(|row| row.checked.passed()))
    }

    fn check_image(&self, image: &Path, search: &Search<'_>) -> Result<Vec<LeakRow>> {
        self.firmware.check_for_leaks()?;
        let machine = Machine {
            board: self.build.board_of_image()?,
            chip: &self.timing,
            runner: &self.machine,
        };
        let (mut session, subjects) = self.firmware.open(image, machine, Fallback::Marks)?;
        let buffers = self
            .secret
            .iter()
            .map(|text| secrets::buffer(text, &session.firmware.program))
            .collect::<Result<Vec<_>>>()?;
        let mut rows = Vec::new();
        for subject in &subjects {
            let row = LeakRow {
                checked: trials::check(&mut session, subject, &buffers, search)?,
                board: session.firmware.image.board.name.clone(),
                file: session.firmware.image.file(),
                opt_level: String::new(),
                names_level: false,
                package_dir: firmware::folders(image)?.0,
            };
            self.format.print(&row)?;
            rows.push(row);
        }
        Ok(rows)
    }

    fn check_benchmarks(&self, search: &Search<'_>) -> Result<Vec<LeakRow>> {
        let projects = self.build.packages.with_benchmarks()?;
        let destinations = tracing::traceable(self.build.destinations()?)?;
        let builds = self.levels.builds(&self.build);
        let mut rows = Vec::new();
        for project in &projects {
            for destination in &destinations {
                let rig = Rig::new(&destination.board, &self.machine)?;
                for build in &builds {
                    for image in build.build(project, destination)? {
                        search.run(&rig, &image, |checked| {
                            let row = LeakRow {
                                board: image.board.name.clone(),
                                file: image.file(),
                                opt_level: image.board.build.opt_level.clone(),
                                names_level: builds.len() > 1,
                                package_dir: project.dir().to_owned(),
                                checked,
                            };
                            self.format.print(&row).map(|()| rows.push(row))
                        })?;
                    }
                }
            }
        }
        let among = match &self.filters.filters[..] {
            [] => String::new(),
            filters => format!(" that matches {filters:?}"),
        };
        ensure!(
            !rows.is_empty(),
            "no benchmark{among} has a secret: declare one with `b.with_secret_bytes(...)` or `b.with_secrets(...)`"
        );
        Ok(rows)
    }

    fn budget(&self) -> Budget {
        Budget {
            least: self.secrets.unwrap_or(DEFAULT_BUDGET.least),
            most: self.secrets.unwrap_or(if self.elf.is_some() {
                leaks::SWEEP.end
            } else {
                DEFAULT_BUDGET.most
            }),
            ..DEFAULT_BUDGET
        }
    }
}

/// Refuses an allowance that matches no leak. A misspelt or outdated one would let a later leak pass
/// unseen.
fn refuse_idle_allowances(allowances: &[String], rows: &[LeakRow]) -> Result<()> {
    let is_idle = |pattern: &String, only: Option<&LeakRow>| {
        let is_chosen = |row: &&LeakRow| {
            only.is_none_or(|only| {
                (&only.file, &only.checked.name) == (&row.file, &row.checked.name)
            })
        };
        !rows
            .iter()
            .filter(is_chosen)
            .any(|row| row.checked.may_need(pattern))
    };
    if let Some(pattern) = allowances.iter().find(|pattern| is_idle(pattern, None)) {
        bail!("--allow {pattern:?} matches no function that leaks: correct it, or take it out");
    }
    for row in rows {
        let mut own = row.checked.own_allowances.iter();
        if let Some(pattern) = own.find(|pattern| is_idle(pattern, Some(row))) {
            bail!(
                "{:?} allows leaks in {pattern:?}, which matches no function that leaks: correct \
                 it, or take it out",
                row.checked.name
            );
        }
    }
    Ok(())
}
