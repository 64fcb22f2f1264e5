//! One sweep over an image's benchmarks, and the second boots that a few of them need.

use super::side_by_side::side_by_side;
use crate::analysis::{Sight, surveyed};
use crate::collect::{Boot, Collected, Rig, TracedBoots};
use crate::image::Image;
use anyhow::Result;
use barebench_trace::{self as trace, Questions, Spent, Survey};
use barebench_wire::{EarlyStop, MAX_FILTERS, Options};
use std::collections::HashMap;

const TOO_SLOW: &str = "tracing its calls takes longer than --timeout: raise that";
/// If the calls that were made ran fewer instructions than this, the rest would take little time.
const QUICK_TO_TRACE: u64 = 1_000_000;

/// What one boot is to do, if no benchmark stops it.
#[derive(Clone)]
pub(super) struct Errand<'a> {
    pub(super) options: Options<'a>,
    /// What the boot's trace must answer, if the machine can be traced.
    pub(super) questions: Option<Questions>,
}

/// What an errand has brought.
pub(super) struct ErrandResult {
    pub(super) boots: Vec<Boot>,
    /// What the tracer saw, by the index of each benchmark. Empty if the machine cannot be traced.
    pub(super) sights: HashMap<u32, Sight>,
}

impl ErrandResult {
    pub(super) fn benchmarks(&self) -> impl Iterator<Item = &Collected> {
        self.boots.iter().flat_map(|boot| &boot.benchmarks)
    }

    /// Calls `update` on each benchmark that has another run in `more`, with that run.
    pub(super) fn merge(&mut self, more: Vec<Boot>, update: impl Fn(&mut Collected, Collected)) {
        let mut others = HashMap::new();
        for boot in more {
            others.extend(
                boot.benchmarks
                    .into_iter()
                    .map(|other| (other.index, other)),
            );
            if let Some(last) = self.boots.last_mut() {
                let new: Vec<_> = boot
                    .trouble
                    .into_iter()
                    .filter(|trouble| !last.trouble.contains(trouble))
                    .collect();
                last.trouble.extend(new);
            }
        }
        for own in self.boots.iter_mut().flat_map(|boot| &mut boot.benchmarks) {
            if let Some(other) = others.remove(&own.index) {
                update(own, other);
            }
        }
    }

    /// Whether the image stopped a benchmark early on evidence that the trace overrules.
    fn stopped_too_soon(&self, benchmark: &Collected) -> bool {
        let (Some(EarlyStop::Repeats { period }), Some(sight @ Ok(watched))) =
            (benchmark.early_stop, self.sights.get(&benchmark.index))
        else {
            return false;
        };
        watched.used_the_machine
            || surveyed(sight).is_ok_and(|surveyed| {
                let period = period as usize;
                !surveyed.has_settled(period) || !are_typical(&surveyed.costs.spent.calls, period)
            })
    }
}

/// Whether these calls can stand for all that would have followed, each of which costs as one of the last
/// `period` does. Earlier calls that cost otherwise would pull the median and the mean their way.
fn are_typical(calls: &[Spent], period: usize) -> bool {
    let last_round = calls.iter().rev().take(period).cycle();
    let pairs = calls.iter().rev().zip(last_round);
    let unlike = pairs.filter(|(call, steady)| call != steady).count();
    let instructions: u64 = calls.iter().map(|call| call.instructions).sum();
    if instructions < QUICK_TO_TRACE {
        unlike == 0
    } else {
        2 * unlike < calls.len()
    }
}

impl Errand<'_> {
    pub(super) fn run(&self, rig: &Rig, image: &Image) -> Result<ErrandResult> {
        let mut findings = self.boot(rig, image)?;

        let thorough = Errand {
            options: Options {
                thorough: true,
                ..self.options.clone()
            },
            ..self.clone()
        };
        let names = findings
            .benchmarks()
            .filter(|benchmark| findings.stopped_too_soon(benchmark));
        for more in thorough.again(rig, image, names)? {
            findings.sights.extend(more.sights);
            findings.merge(more.boots, |own, again| *own = again);
        }

        // Without its trace such a machine makes no call, and a hang would pass.
        if rig.runner.abilities().counts_only_in_a_trace {
            return Ok(findings);
        }
        // A benchmark that timed out under the tracer runs again without it, which may give its counts
        // in time.
        let untraced = Errand {
            questions: None,
            ..self.clone()
        };
        let names = findings
            .benchmarks()
            .filter(|benchmark| benchmark.timed_out && self.questions.is_some());
        for more in untraced.again(rig, image, names)? {
            findings.sights.extend(
                more.benchmarks()
                    .map(|benchmark| (benchmark.index, Err(TOO_SLOW.to_owned()))),
            );
            findings.merge(more.boots, |own, again| *own = again);
        }
        Ok(findings)
    }

    /// Repeats the errand for these benchmarks alone.
    fn again<'b>(
        &self,
        rig: &Rig,
        image: &Image,
        benchmarks: impl Iterator<Item = &'b Collected>,
    ) -> Result<Vec<ErrandResult>> {
        let names: Vec<_> = benchmarks
            .map(|benchmark| benchmark.name.as_str())
            .collect();
        let groups: Vec<_> = names.chunks(MAX_FILTERS).collect();
        side_by_side(rig, &groups, |names| {
            let options = Options {
                filters: names.iter().copied().collect(),
                exact: true,
                ..self.options.clone()
            };
            Errand {
                options,
                questions: self.questions.clone(),
            }
            .boot(rig, image)
        })
    }

    fn boot(&self, rig: &Rig, image: &Image) -> Result<ErrandResult> {
        let untraced = || {
            Ok(ErrandResult {
                boots: rig.run(image, &self.options)?,
                sights: HashMap::new(),
            })
        };
        let Some(questions) = self.questions.clone() else {
            return untraced();
        };
        let detail = questions.detail(image.program()?);
        match rig.trace(image, &self.options, &detail, move || {
            Survey::new(questions.clone())
        }) {
            Ok(TracedBoots { boots, watched }) => {
                let sights = watched
                    .into_iter()
                    .map(|(index, watched)| (index, Ok(watched)))
                    .collect();
                Ok(ErrandResult { boots, sights })
            }
            Err(error)
                if matches!(
                    error.downcast_ref(),
                    Some(trace::Error::NoPlugin | trace::Error::NoMarks)
                ) =>
            {
                let mut findings = untraced()?;
                findings.sights = findings
                    .benchmarks()
                    .map(|benchmark| (benchmark.index, Err(error.to_string())))
                    .collect();
                Ok(findings)
            }
            Err(error) => Err(error),
        }
    }
}
