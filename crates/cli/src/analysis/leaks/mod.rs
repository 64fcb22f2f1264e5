//! Boots each benchmark that has a secret under the leak check.

mod places;
mod source;

pub(crate) use places::LeakSite;

use super::{timing, tracing};
use crate::collect::{Collected, Rig};
use crate::image::Image;
use crate::request::Filters;
use anyhow::Result;
use barebench_trace::{Budget, Frame, LeakCheck, LeakKind, Probes, Program, Verdict};
use barebench_wire::{Action, Options, Pattern, secret_seed};
use source::SourceMap;

/// The numbers of the secrets among which each byte takes every value, in an image with no harness. A
/// comparison with a fixed tag shows its leak only then.
pub(crate) const SWEEP: std::ops::Range<u32> = 64..320;

/// What became of one benchmark in one build.
#[derive(Default)]
pub(crate) struct Checked {
    pub(crate) name: String,
    /// The secrets that were compared.
    pub(crate) secrets: u32,
    pub(crate) are_patterns: bool,
    /// Each secret was written into memory as the first call began.
    pub(crate) is_planted: bool,
    /// The instructions of the call with the first secret.
    pub(crate) instructions: u64,
    pub(crate) places: Vec<LeakSite>,
    /// Why the check did not end. The leaks that were found before that still count.
    pub(crate) failure: Option<Failure>,
    /// The patterns that name the places at which QEMU hid something.
    excuses: Vec<String>,
    /// The patterns that the benchmark's own code allows.
    pub(crate) own_allowances: Vec<String>,
}

pub(crate) enum Failure {
    Stopped(String),
    /// Two calls with the same secret differed at this frame.
    Unrepeatable(LeakKind, Frame),
    /// QEMU hid what was to be compared at this frame.
    Unseen(LeakKind, Frame),
}

impl Checked {
    /// The places that are not allowed.
    pub(crate) fn leaks(&self) -> impl Iterator<Item = &LeakSite> {
        self.places
            .iter()
            .filter(|place| place.allowed_by.is_empty())
    }

    pub(crate) fn passed(&self) -> bool {
        self.failure.is_none() && self.leaks().next().is_none()
    }

    /// Whether an allowance matched a leak, or could have in what was not checked.
    pub(crate) fn may_need(&self, pattern: &String) -> bool {
        let matches = |place: &LeakSite| {
            place.allowed_by.contains(pattern)
                || place
                    .overreach
                    .as_ref()
                    .is_some_and(|overreach| overreach.0.contains(pattern))
        };
        self.failure.is_some() || self.excuses.contains(pattern) || self.places.iter().any(matches)
    }

    /// The value that the benchmark's `make` was given for a secret: its number for a pattern, or else
    /// its seed.
    pub(crate) fn seed(&self, number: u32) -> u64 {
        if self.are_patterns {
            number.into()
        } else {
            secret_seed(number)
        }
    }

    pub(crate) fn describe_secret(&self, number: u32) -> String {
        let form = match Pattern::of(number) {
            _ if !self.are_patterns => return format!("seed {:#x}", self.seed(number)),
            _ if self.is_planted && SWEEP.contains(&number) => "random",
            Pattern::Zeros => "all zeros",
            Pattern::Ones => "all ones",
            Pattern::Random => "random",
            Pattern::Equal => "equal parts",
            Pattern::OneByteApart(_) => "parts one byte apart",
            Pattern::OneBit(_) => "a single bit",
        };
        format!("secret {number} ({form})")
    }

    pub(crate) fn new(name: String, are_patterns: bool) -> Self {
        Self {
            name,
            are_patterns,
            ..Self::default()
        }
    }

    /// An empty result for an image into which each secret is written from outside.
    pub(crate) fn planted(name: String) -> Self {
        Self {
            is_planted: true,
            ..Self::new(name, true)
        }
    }

    pub(crate) fn failed(name: String, reason: String) -> Self {
        Self {
            name,
            failure: Some(Failure::Stopped(reason)),
            ..Self::default()
        }
    }
}

/// The patterns in a list that commas divide.
pub(crate) fn patterns(list: &str) -> impl Iterator<Item = String> {
    let patterns = list.split(',').map(str::trim);
    patterns
        .filter(|pattern| !pattern.is_empty())
        .map(str::to_owned)
}

/// What to check, and how hard.
pub(crate) struct Search<'a> {
    pub(crate) filters: &'a Filters,
    pub(crate) budget: Budget,
    pub(crate) allowances: &'a [String],
}

impl Search<'_> {
    /// Checks an image's benchmarks, and hands on each as it ends.
    pub(crate) fn run(
        &self,
        rig: &Rig,
        image: &Image,
        mut report: impl FnMut(Checked) -> Result<()>,
    ) -> Result<()> {
        let program = image.program()?;
        let core = timing::chip(&image.board)?.map(|chip| chip.core);
        let probes = Probes::new(program, core);
        // This run only finds the benchmarks with secrets. Each then gets a traced boot of its own,
        // which the check ends when it has seen enough.
        for boot in rig.run(image, &self.filters.options(Action::Secrets(0))?)? {
            for benchmark in &boot.benchmarks {
                match &benchmark.end {
                    Ok(end) if end.traced == 0 => {}
                    Err(_) if benchmark.is_skipped => benchmark.note_skip(),
                    Ok(_) => {
                        let (verdict, stop) = self.trace(rig, image, &probes, benchmark)?;
                        let checked = Checked {
                            own_allowances: patterns(&benchmark.allowed_leaks).collect(),
                            ..Checked::new(benchmark.name.clone(), benchmark.secrets_are_patterns)
                        };
                        report(self.judge(program, checked, verdict, stop))?;
                    }
                    Err(reason) => report(Checked::failed(benchmark.name.clone(), reason.clone()))?,
                }
            }
            if let Some(tracing::Traced::<()> {
                name,
                outcome: Err(reason),
                ..
            }) = tracing::Traced::trouble(image, &boot)
            {
                report(Checked::failed(name, reason))?;
            }
        }
        Ok(())
    }

    /// Traces one benchmark. Returns the verdict, and why the image stopped if it did.
    fn trace(
        &self,
        rig: &Rig,
        image: &Image,
        probes: &Probes,
        benchmark: &Collected,
    ) -> Result<(Verdict, Option<String>)> {
        let probes = probes.clone();
        let budget = self.budget;
        let options = Options {
            action: Action::Secrets(budget.most),
            first: benchmark.index,
            filters: [benchmark.name.as_str()].into(),
            exact: true,
            ..Options::default()
        };
        let detail = LeakCheck::detail(probes.clone());
        let (boot, watched) = rig.trace_one_boot(image, &options, &detail, move || {
            LeakCheck::new(probes, budget)
        })?;
        let verdict = watched
            .into_iter()
            .next()
            .and_then(|watched| watched.outcome)
            .unwrap_or_default();
        let stop = boot
            .benchmarks
            .into_iter()
            .next()
            .and_then(|benchmark| benchmark.end.err());
        Ok((verdict, stop))
    }

    /// Completes `checked`, which has only what was known before the trace. `stop` says why an
    /// incomplete check ended.
    pub(crate) fn judge(
        &self,
        program: &Program,
        checked: Checked,
        verdict: Verdict,
        stop: Option<String>,
    ) -> Checked {
        let source = &SourceMap::new(program);
        let allowances = [self.allowances, &checked.own_allowances].concat();
        let excuses = |stack: &[u64]| places::naming(&allowances, stack, source);
        let mut checked = Checked {
            secrets: verdict.secrets,
            instructions: verdict.instructions,
            places: places::gather(&verdict.leaks, source, &allowances),
            failure: None,
            excuses: verdict
                .unseen
                .iter()
                .flat_map(|(_, stack)| excuses(stack))
                .collect(),
            ..checked
        };
        checked.failure = match verdict.unrepeatable {
            Some(leak) => Some(Failure::Unrepeatable(
                leak.kind,
                source.blame(&leak.stack).0,
            )),
            None if verdict.is_complete => {
                let unexcused = verdict
                    .unseen
                    .iter()
                    .find(|(_, stack)| excuses(stack).is_empty());
                unexcused.map(|(kind, stack)| Failure::Unseen(*kind, source.blame(stack).0))
            }
            None => {
                let lost = "the trace lacks its windows: do not strip the image's symbols";
                let secret = checked.describe_secret(verdict.secrets);
                let reason = stop.as_deref().unwrap_or(lost);
                Some(Failure::Stopped(format!("with {secret}: {reason}")))
            }
        };
        checked
    }
}
