//! Prints the builds of a comparison side by side, and holds each to the gate against the first.

use super::{ReportArgs, comment, print_reports, say};
use crate::cargo::flags;
use crate::request::Stakes;
use anyhow::{Result, anyhow};
use barebench_report::results::Run;
use barebench_report::{Ceiling, GateError, Limits, Report, Summary};

/// The results of one build.
pub(crate) struct ComparedBuild {
    pub(crate) name: String,
    pub(crate) runs: Vec<Run>,
    /// The build is of an earlier revision, whose failures the change under review cannot help.
    pub(crate) is_history: bool,
}

/// Options that have been checked, awaiting the results.
pub(crate) struct Comparison<'a> {
    args: &'a ReportArgs,
    limits: Limits,
    ceilings: Vec<Ceiling>,
}

impl<'a> Comparison<'a> {
    pub(crate) fn new(args: &'a ReportArgs) -> Result<Self> {
        let (limits, ceilings) = args.limits()?;
        Ok(Self {
            args,
            limits,
            ceilings,
        })
    }

    pub(crate) fn stakes(&self) -> Stakes<'_> {
        Stakes {
            has_baseline: true,
            ceilings: &self.ceilings,
        }
    }

    /// Prints the comparison and applies the gate. False if a benchmark failed or regressed.
    pub(crate) fn finish(&self, package: Option<&str>, builds: Vec<ComparedBuild>) -> Result<bool> {
        let mut runs = builds.iter().flat_map(|build| &build.runs);
        if !self.limits.is_empty() && runs.any(|run| flags::has_several_units(&run.setup)) {
            say(format_args!("warning: {}", flags::SEVERAL_UNITS));
        }
        let summarise = |mut build: ComparedBuild| {
            if build.is_history {
                let benchmarks = build.runs.iter_mut().flat_map(|run| &mut run.benchmarks);
                for benchmark in benchmarks {
                    benchmark.ceilings.clear();
                }
            }
            (
                build.name,
                build
                    .runs
                    .into_iter()
                    .map(Summary::from)
                    .collect::<Vec<_>>(),
                build.is_history,
            )
        };
        let builds: Vec<_> = builds.into_iter().map(summarise).collect();
        let mut reports = Vec::new();
        for (place, (name, boards, is_history)) in builds.iter().enumerate() {
            let first = (place > 0).then(|| (builds[0].0.as_str(), &builds[0].1[..]));
            let limits = match first {
                Some(_) => self.limits.clone(),
                None if *is_history => Limits::default(),
                None => Limits::default().with_ceilings(self.ceilings.clone()),
            };
            let report = Report::of_variant(name, boards, first, limits);
            reports.push(
                package
                    .into_iter()
                    .fold(report, Report::of_package)
                    .relative_to(&self.args.relative_to),
            );
        }
        print_reports(&reports, self.args.format)?;
        for report in &reports {
            comment(report, self.args.format, "");
        }

        reports
            .iter()
            .try_for_each(Report::check_gate)
            .map_err(|error| match error {
                GateError::Event { .. }
                | GateError::Unresolved { .. }
                | GateError::Renamed { .. } => anyhow!(error),
                _ => anyhow!(
                    "the gate has nothing to hold: {} has no number for what it names",
                    builds[0].0
                ),
            })?;
        let judged = reports
            .iter()
            .zip(&builds)
            .filter(|(_, (.., is_history))| !is_history);
        Ok(judged
            .into_iter()
            .all(|(report, _)| report.regressions().is_empty() && report.failures().is_empty()))
    }
}
