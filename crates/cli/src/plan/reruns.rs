//! More runs of the benchmarks whose figures are noisy, each in a fresh process or machine.
//!
//! The samples of one run agree far better than two runs do: a branch predictor settles differently in
//! each, and neighbours come and go. So only many runs tell how well a figure is known.

use crate::collect::Rig;
use crate::image::Image;
use crate::output::results;
use crate::request::{NamedEvents, Request};
use anyhow::Result;
use barebench_report::results::{Benchmark, Run, Series};
use barebench_wire::{MAX_FILTERS, Options};

/// The fewest runs that give an interval of 95%. A long body gets no more once its budget is spent.
const FEWEST_RUNS: usize = 6;
const MOST_RUNS: usize = 101;

/// One board's results, and what it takes to add runs to them.
pub(crate) struct Reruns<'a> {
    pub(crate) rig: Rig,
    pub(crate) images: &'a [Image],
    pub(crate) request: Request,
    pub(crate) run: &'a mut Run,
}

/// Runs each of `all` in turn until all figures have settled, so that all meet the same load from other
/// programs.
pub(crate) fn rerun_in_turn(all: &mut [Reruns<'_>]) -> Result<()> {
    let mut plans = Vec::new();
    for reruns in &*all {
        let identify = || reruns.rig.identify(&reruns.images[0]);
        let (options, asked) = reruns.request.resolve(identify)?;
        plans.push((options.events, asked));
    }
    for _ in 1..MOST_RUNS {
        // A benchmark that has not settled in one build runs again in all.
        let mut names: Vec<_> = all.iter().flat_map(Reruns::unsettled).collect();
        names.sort_unstable();
        names.dedup();
        if names.is_empty() {
            break;
        }
        for (reruns, (events, asked)) in all.iter_mut().zip(&plans) {
            let options = Options {
                events: events.clone(),
                cold: reruns.request.cold,
                samples: reruns.request.samples,
                budget: reruns.rig.budget(),
                exact: true,
                ..Options::default()
            };
            reruns.run_again(&names, options, asked)?;
        }
    }
    Ok(())
}

impl Reruns<'_> {
    /// The bench target and the name of each benchmark that needs another run.
    fn unsettled(&self) -> Vec<(String, String)> {
        let needs_more = |series: &Series| {
            let runs = || series.other_runs.iter().chain([series]);
            let counted: u64 = runs()
                .flat_map(|run| &run.samples)
                .fold(0, |sum, &sample| sample.saturating_add(sum));
            let is_spent = runs().count() >= FEWEST_RUNS && counted >= self.rig.budget();
            is_counted(series) && !is_spent && !series.has_settled()
        };
        let is_unsettled =
            |benchmark: &&Benchmark| benchmark.outcome.iter().flatten().any(needs_more);
        let unsettled = self.run.benchmarks.iter().filter(is_unsettled);
        unsettled
            .map(|benchmark| (benchmark.file.clone(), benchmark.name.clone()))
            .collect()
    }

    fn run_again<'n>(
        &mut self,
        names: &'n [(String, String)],
        options: Options<'n>,
        asked: &NamedEvents,
    ) -> Result<()> {
        for image in self.images {
            let file = image.file();
            let own: Vec<_> = names
                .iter()
                .filter(|(own, _)| *own == file)
                .map(|(_, name)| name.as_str())
                .collect();
            for some in own.chunks(MAX_FILTERS) {
                let options = Options {
                    filters: some.iter().copied().collect(),
                    patient: self.request.is_patient,
                    ..options.clone()
                };
                for boot in self.rig.run(image, &options)? {
                    for collected in boot.benchmarks {
                        let is_match = |benchmark: &&mut Benchmark| {
                            benchmark.file == file && benchmark.name == collected.name
                        };
                        let Some(benchmark) = self.run.benchmarks.iter_mut().find(is_match) else {
                            continue;
                        };
                        let counts = results::counts(image, collected, boot.hello.as_ref(), asked);
                        // On a core that is never quiet, each run would use up the whole wait.
                        self.request.is_patient &=
                            !counts.iter().flatten().any(|series| series.disturbed);
                        add_run(benchmark, counts);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Whether a series comes from a counter. The stack, the heap and the sizes have no overhead, and are
/// the same in every run.
fn is_counted(series: &Series) -> bool {
    series.status.has_value() && !series.overhead.is_empty()
}

fn add_run(benchmark: &mut Benchmark, counts: Result<Vec<Series>, String>) {
    match (&mut benchmark.outcome, counts) {
        (Ok(all), Ok(counts)) => {
            for run in counts.into_iter().filter(is_counted) {
                if let Some(series) = all.iter_mut().find(|series| series.event == run.event) {
                    series.other_runs.push(run);
                }
            }
        }
        (outcome @ Ok(_), failed) => *outcome = failed,
        (Err(_), _) => {}
    }
}
