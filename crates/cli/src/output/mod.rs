//! What becomes of a run's results: they are printed, saved and held to the gate.

pub(crate) mod compared;
pub(crate) mod doctor;
pub(crate) mod encoded;
pub(crate) mod leaks;
pub(crate) mod profile;

pub(crate) mod results;
pub(crate) mod traced;
pub(crate) mod verified;

use crate::cargo::flags;
use crate::cargo::project::{Project, latest_path};
use crate::request::Stakes;
use anyhow::{Context, anyhow, bail, ensure};
use barebench_report::baseline::{self, Baseline, Name};
use barebench_report::results::Run;
use barebench_report::{Ceiling, Format, Limits, Report, Summary};
use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// The width of a table that goes to a file or a pipe.
const PIPE_WIDTH: usize = 120;

/// The options of every command that reports results.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct OutputArgs {
    #[command(flatten)]
    pub(crate) report: ReportArgs,
    /// Keep the results in benches/baselines/NAME.json
    #[arg(long, value_name = "NAME")]
    pub save_baseline: Option<Name>,
    /// Show the change against a saved baseline
    #[arg(long, value_name = "NAME")]
    pub baseline: Option<Name>,
}

/// Those that need no file.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct ReportArgs {
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: FormatName,
    /// Show the other benchmarks of this one's module, or the other cases of this case, relative to it
    #[arg(long, value_name = "BENCHMARK")]
    relative_to: Vec<String>,
    /// Exit with status 1 if a figure grew by more than this. Repeat it for each event
    #[arg(long, value_name = "[EVENT=]PERCENT", allow_negative_numbers = true)]
    fail_above: Vec<String>,
    /// Exit with status 1 if any call exceeds this, such as cycles=640 or stack-bytes=4KiB
    #[arg(long, value_name = "EVENT=VALUE")]
    limit: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum FormatName {
    /// For a terminal
    #[default]
    Table,
    /// One object a line
    Json,
    /// For a spreadsheet
    Csv,
    /// For a pull request
    Markdown,
    /// Bencher Metric Format
    Bencher,
    /// github-action-benchmark's customSmallerIsBetter
    Github,
}

impl FormatName {
    fn format(self) -> Format {
        match self {
            Self::Table => Format::Table { width: width() },
            Self::Json => Format::Json,
            Self::Csv => Format::Csv,
            Self::Markdown => Format::Markdown,
            Self::Bencher => Format::Bencher,
            Self::Github => Format::Github,
        }
    }
}

/// The columns that text on stdout may fill.
pub(crate) fn width() -> usize {
    let asked = std::env::var("COLUMNS")
        .ok()
        .and_then(|c| c.trim().parse().ok());
    let terminal = || terminal_size::terminal_size_of(io::stdout()).map(|(w, _)| w.0.into());
    asked.or_else(terminal).unwrap_or(PIPE_WIDTH)
}

/// Options that have been checked, awaiting the results.
pub(crate) struct Output {
    format: FormatName,
    references: Vec<String>,
    baseline: Option<(Name, Baseline)>,
    limits: Limits,
    ceilings: Vec<Ceiling>,
    package: Option<String>,
    save: Option<(Name, PathBuf)>,
    latest: PathBuf,
}

impl ReportArgs {
    /// Returns all limits, on growth and absolute, and then the absolute ones alone.
    fn limits(&self) -> anyhow::Result<(Limits, Vec<Ceiling>)> {
        let limits = Limits::parse(&self.fail_above).context("bad --fail-above")?;
        let ceilings = Ceiling::parse(&self.limit).context("bad --limit")?;
        Ok((limits.with_ceilings(ceilings.clone()), ceilings))
    }
}

impl OutputArgs {
    pub(crate) fn prepare_for(&self, project: &Project) -> anyhow::Result<Output> {
        Ok(Output {
            package: Some(project.package.name.to_string()),
            ..self.prepare(project.dir(), &project.target_dir)?
        })
    }

    /// Checks the options and loads the baseline, so that nobody waits for a build to hear of a usage
    /// error.
    pub(crate) fn prepare(&self, package_dir: &Path, target_dir: &Path) -> anyhow::Result<Output> {
        let (limits, ceilings) = self.report.limits()?;
        ensure!(
            self.report.fail_above.is_empty() || self.baseline.is_some(),
            "--fail-above needs --baseline NAME to compare with. For an absolute figure, use --limit"
        );
        let baseline = match &self.baseline {
            Some(name) => Some((name.clone(), load(name, package_dir)?)),
            None => None,
        };
        let save = self
            .save_baseline
            .as_ref()
            .map(|name| (name.clone(), name.path(package_dir)));
        if let Some((_, path)) = &save {
            Baseline::load_or_default(path)?;
        }
        Ok(Output {
            format: self.report.format,
            references: self.report.relative_to.clone(),
            baseline,
            limits,
            ceilings,
            package: None,
            save,
            latest: latest_path(package_dir, target_dir),
        })
    }
}

/// Reads a baseline that the user named.
pub(crate) fn load(name: &Name, package_dir: &Path) -> anyhow::Result<Baseline> {
    Baseline::load(&name.path(package_dir)).map_err(|error| match error {
        baseline::Error::Missing(_) => {
            anyhow!("there is no baseline {name}: {error}. Make it with --save-baseline {name}")
        }
        other => other.into(),
    })
}

/// Prints, gates and saves the runs of each package. False if a benchmark failed or regressed.
pub(crate) fn finish(packages: Vec<(Output, Vec<Run>)>) -> anyhow::Result<bool> {
    let is_split = |(output, runs): &(Output, Vec<Run>)| {
        !output.limits.is_empty() && runs.iter().any(|run| flags::has_several_units(&run.setup))
    };
    if packages.iter().any(is_split) {
        say(format_args!("warning: {}", flags::SEVERAL_UNITS));
    }
    let summarise =
        |(output, runs): (_, Vec<_>)| (output, runs.into_iter().map(Summary::from).collect());
    let packages: Vec<(Output, Vec<Summary>)> = packages.into_iter().map(summarise).collect();
    let reports: Vec<_> = packages
        .iter()
        .map(|(output, boards)| output.report(boards))
        .collect();
    let format = packages
        .first()
        .map(|(output, _)| output.format)
        .unwrap_or_default();

    print_reports(&reports, format)?;
    for ((output, _), report) in packages.iter().zip(&reports) {
        let package = output.package.as_ref().filter(|_| packages.len() > 1);
        comment(
            report,
            format,
            &package.map(|name| format!("{name}: ")).unwrap_or_default(),
        );
    }

    // Nothing is written until every gate is known to have held something.
    reports.iter().try_for_each(Report::check_gate)?;
    let regressed = reports
        .iter()
        .any(|report| !report.regressions().is_empty());
    packages
        .iter()
        .try_for_each(|(output, boards)| output.store(boards, regressed))?;
    Ok(!regressed && reports.iter().all(|report| report.failures().is_empty()))
}

fn print_reports(reports: &[Report<'_>], format: FormatName) -> anyhow::Result<()> {
    let mut stdout = BufWriter::new(anstream::stdout().lock());
    let printed = barebench_report::write_together(
        &reports.iter().collect::<Vec<_>>(),
        format.format(),
        &mut stdout,
    );
    match printed.and_then(|()| stdout.flush()) {
        // A reader such as `head` has seen enough. The gate's status still counts.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        printed => printed.context("cannot print the results")?,
    }
    let unknown = reports
        .iter()
        .map(Report::unknown_reference)
        .collect::<Option<Vec<_>>>();
    if let Some(name) = unknown.iter().flatten().next() {
        bail!(
            "--relative-to names {name:?}, and no benchmark of that name ran. --list prints their names"
        );
    }
    Ok(())
}

/// Says on stderr what needs saying of a report, each line after `lead`.
fn comment(report: &Report<'_>, format: FormatName, lead: &str) {
    let mut warnings = report.cautions();
    if !matches!(format, FormatName::Table | FormatName::Markdown) {
        warnings.extend(report.remarks());
    }
    let labelled = [
        ("warning", warnings),
        ("error", report.failures()),
        ("regression", report.regressions()),
    ];
    for (label, lines) in labelled {
        for line in &lines {
            say(format_args!("{label}: {lead}{line}"));
        }
    }
}

impl Output {
    pub(crate) fn stakes(&self) -> Stakes<'_> {
        Stakes {
            has_baseline: self.baseline.is_some() || self.save.is_some(),
            ceilings: &self.ceilings,
        }
    }

    /// Whether no flag asks for a gate.
    pub(crate) fn is_idle(&self) -> bool {
        self.limits.is_empty() && self.ceilings.is_empty()
    }

    fn gated_boards(&self) -> &[Summary] {
        let gated = self.baseline.as_ref().filter(|_| !self.limits.is_empty());
        gated.map_or(&[], |(_, baseline)| baseline.boards())
    }

    /// Whether the gate's baseline has figures of this board.
    pub(crate) fn gates(&self, board: &str) -> bool {
        self.gated_boards()
            .iter()
            .any(|summary| summary.board() == board)
    }

    /// False if the gate's baseline is known to have none of these benchmarks.
    pub(crate) fn may_hold(&self, is_chosen: impl Fn(&str) -> bool) -> bool {
        self.limits.is_empty()
            || self
                .gated_boards()
                .iter()
                .flat_map(Summary::names)
                .any(is_chosen)
    }

    fn report<'a>(&'a self, boards: &'a [Summary]) -> Report<'a> {
        let baseline = self.baseline.as_ref().map(|(name, found)| (name, found));
        let report =
            Report::new(boards, baseline, self.limits.clone()).relative_to(&self.references);
        self.package
            .iter()
            .fold(report, |report, name| report.of_package(name))
    }

    fn store(&self, boards: &[Summary], gate_failed: bool) -> anyhow::Result<()> {
        // Runs on different boards may share the files, and each must see the other's entries.
        let lock_path = self.latest.with_extension("lock");
        let lock = || {
            lock_path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let file = File::create(&lock_path)?;
            file.lock().map(|()| file)
        };
        let _lock = lock().with_context(|| format!("cannot lock {}", lock_path.display()))?;

        let compared = self.baseline.as_ref().map(|(name, _)| name);
        match &self.save {
            // Saving would let the same code pass the next time.
            Some((name, _)) if gate_failed && compared == Some(name) => {
                say(format_args!(
                    "warning: baseline {name} is unchanged, because the gate failed"
                ));
            }
            Some((name, path)) => {
                let mut saved = Baseline::load_or_default(path)?;
                let dropped: Vec<_> = boards
                    .iter()
                    .flat_map(|board| saved.update(board))
                    .collect();
                saved.save(path)?;
                for what in dropped {
                    say(format_args!(
                        "warning: baseline {name} no longer has {what}"
                    ));
                }
                say(format_args!("saved baseline {name} in {}", path.display()));
            }
            None => {}
        }

        // This file is only a cache, so one that cannot be read is replaced.
        let mut latest = Baseline::load(&self.latest).unwrap_or_default();
        for board in boards {
            latest.update_latest(board, &self.ceilings);
        }
        Ok(latest.save(&self.latest)?)
    }
}

/// Writes a line to stderr. Unlike `eprintln!` it does not panic if nobody reads any more, so the
/// results are still saved.
fn say(line: fmt::Arguments<'_>) {
    _ = writeln!(io::stderr(), "{line}");
}

/// Writes results to stdout. A reader such as `head` may have seen enough, which is no error.
pub(crate) fn print(text: impl std::fmt::Display) -> anyhow::Result<()> {
    match io::stdout().write_all(text.to_string().as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        printed => printed.context("cannot print the results"),
    }
}
