//! What a boot of the user's own firmware has found of each subject, and whether that may be shown.

use super::ending::ExplainedEnding;
use crate::request::cases;
use crate::request::subjects::Subject;
use barebench_trace::windows::{Choices, Followed, MOST_CASES, Row, Stretch};
use barebench_trace::{Inspected, Priced, Program};

/// The most calls that are measured without `--calls`. It keeps the readings of firmware that never
/// ends within some megabytes.
pub(crate) const MOST_CALLS: usize = 1_000_000;

/// The calls of one subject, or of one of its cases.
pub(crate) struct Finding<'a> {
    pub(crate) subject: &'a Subject,
    pub(crate) name: String,
    /// What was found, or why that would mislead.
    pub(crate) outcome: Result<Inspected, String>,
    /// Why there are fewer calls than there should be.
    pub(crate) cut_short: Option<String>,
    /// Some of the calls were inlined.
    pub(crate) is_partial: bool,
    /// The number of passes through the span that never came to its end.
    pub(crate) abandoned: usize,
    /// The span may have been ended by a mark that a pass only went past.
    pub(crate) may_end_early: bool,
    /// The figures include all that the core ran, whatever the thread.
    pub(crate) is_by_core: bool,
    /// Tracing started only after the firmware's boot.
    pub(crate) is_late: bool,
}

impl Finding<'_> {
    /// Whether the subject is a span that goes from one thread or handler to another.
    pub(crate) fn crosses(&self) -> bool {
        self.is_by_core && matches!(self.subject.stretch, Stretch::Between { .. })
    }
}

/// One boot, from which findings are drawn.
pub(crate) struct Evidence<'a> {
    pub(crate) program: &'a Program,
    pub(crate) choices: &'a Choices,
    pub(crate) ending: &'a ExplainedEnding,
    /// What `--calls` asked for.
    pub(crate) wanted: Option<usize>,
}

impl Evidence<'_> {
    /// The findings, in the order of the subjects and then of their cases. Spans that cross threads are
    /// left out, as they need a boot of their own.
    pub(crate) fn findings<'s, T>(
        &self,
        subjects: &[&'s Subject],
        followed: &Followed<T>,
        mut inspected: Vec<Inspected>,
    ) -> Vec<Finding<'s>> {
        inspected.resize(followed.rows.len(), Inspected::default());
        let mut rows: Vec<_> = followed
            .rows
            .iter()
            .zip(inspected)
            .filter(|(row, _)| !followed.crossing.contains(&row.stretch))
            .collect();
        rows.sort_by_key(|(row, _)| (row.stretch, row.case));
        let mut calls = vec![0; subjects.len()];
        for (row, inspected) in &rows {
            calls[row.stretch] += inspected.costs.spent.calls.len();
        }

        let mut findings = Vec::new();
        for (row, inspected) in rows {
            let subject = subjects[row.stretch];
            let calls = calls[row.stretch];
            let has_cases = followed
                .rows
                .iter()
                .any(|other| other.stretch == row.stretch && other.case.is_some());
            // The run may have been stopped in the only call of a case.
            let has_nothing =
                inspected.costs.spent.calls.is_empty() && calls > 0 && self.ending.was_interrupted;
            if has_cases && (row.windows == 0 || (has_nothing && Some(calls) == self.wanted)) {
                continue;
            }
            let verdict = check_cases(subject, row, has_cases, followed.has_too_many_cases)
                .and_then(|()| self.check(&inspected.costs, subject, calls));
            findings.push(Finding {
                subject,
                name: cases::name(subject, row.case, self.program),
                outcome: verdict.map(|()| inspected),
                cut_short: self.cut_short(subject, calls),
                is_partial: row.is_partial,
                abandoned: followed.rows[row.stretch].abandoned,
                may_end_early: followed.rows[row.stretch].may_end_early,
                is_by_core: self.choices.is_by_core,
                is_late: self.choices.is_late,
            });
        }
        findings
    }

    /// Fails a row whose figures would mislead. `all_calls` counts the subject's calls in all its rows.
    fn check(&self, priced: &Priced, subject: &Subject, all_calls: usize) -> Result<(), String> {
        let ending = &self.ending.sentence;
        let calls = &priced.spent.calls;
        let (never_began, never_ended) = match subject.stretch {
            Stretch::Function(_) => ("it was never called", "never returned"),
            Stretch::Between { .. } if subject.name.contains("..") => {
                ("--from was never reached", "never reached --to")
            }
            Stretch::Between { .. } => ("its beginning was never reached", "never reached its end"),
            Stretch::Whole { .. } if self.ending.has_failed || calls.is_empty() => {
                return Err(ending.clone());
            }
            Stretch::Whole { .. } => return Ok(()),
        };
        if Some(all_calls) == self.wanted && !self.ending.has_failed {
            return Ok(());
        }
        // A call that is under way when the run is stopped, or whose thread waits, may be like the others.
        let longest = calls.iter().map(|call| call.instructions).max();
        let is_longest = |instructions: &u64| Some(*instructions) > longest;
        let running = priced
            .unended
            .filter(|instructions| !self.ending.was_interrupted || is_longest(instructions));
        if let Some(instructions) = running.or(priced.waiting.filter(is_longest)) {
            // After a fault the count is left out, as most of the instructions are turns of the
            // handler's loop.
            let length = if self.ending.has_failed {
                String::new()
            } else {
                format!(", in {instructions} instructions")
            };
            return Err(format!(
                "call {} {never_ended}{length}: {ending}",
                calls.len() + 1
            ));
        }
        if calls.is_empty() {
            return Err(format!("{never_began}: {ending}"));
        }
        if self.ending.has_failed {
            return Err(format!("after {} of its calls, {ending}", calls.len()));
        }
        Ok(())
    }

    /// Why a subject with `count` calls has had fewer than it should, if that is so.
    fn cut_short(&self, subject: &Subject, count: usize) -> Option<String> {
        let ExplainedEnding {
            sentence: ending,
            is_cut_short,
            ..
        } = self.ending;
        match (&subject.stretch, self.wanted) {
            (Stretch::Whole { .. }, _) => {
                is_cut_short.then(|| format!("{ending}. --stop-after sets an end that repeats"))
            }
            (_, Some(wanted)) if count < wanted => {
                Some(format!("only {count} of {wanted} calls, as {ending}"))
            }
            (_, None) if count == MOST_CALLS => Some(format!(
                "only the first {count} calls. --calls sets another number"
            )),
            (_, None) if *is_cut_short => Some(format!(
                "only {count} calls, as {ending}. --calls sets a number that repeats"
            )),
            _ => None,
        }
    }
}

/// Fails the calls that `--by` should have set apart, and has not.
fn check_cases(
    subject: &Subject,
    row: &Row,
    has_cases: bool,
    has_too_many: bool,
) -> Result<(), String> {
    if subject.key.is_none() || row.case.is_some() || row.windows == 0 {
        return Ok(());
    }
    if has_too_many {
        return Err(format!(
            "--by found more than {MOST_CASES} values in all, as it would for a pointer: name another argument or register, or fewer functions"
        ));
    }
    let is_spread = matches!(&subject.stretch, Stretch::Function(pieces) if row.is_partial || pieces.entries != subject.true_starts);
    if !has_cases && !is_spread {
        return Err("this QEMU does not show the register that --by names: name a general one, or use QEMU 9.0 or later".to_owned());
    }
    Ok(())
}
