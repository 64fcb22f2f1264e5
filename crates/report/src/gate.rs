//! What fails the gate, and whether the gate had anything to hold.

use crate::change::{Change, Verdict};
use crate::renames;
use crate::report::{Board, Line, Report};
use crate::results::Status;
use crate::summary::Figure;
use crate::text::{printable, signed_percent, some_of};
use std::collections::{BTreeMap, BTreeSet};

/// Why the gate could not do its job. Passing in silence would hide regressions.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GateError {
    /// The baseline never saw this board, or any of these benchmarks.
    #[error("the baseline has none of these benchmarks on {0}: save them with --save-baseline")]
    Board(String),
    /// The baseline is of another machine.
    #[error(
        "the baseline's figures on {board} mean something else, as {differences}: run with its options, or save it again"
    )]
    Incomparable {
        /// The board.
        board: String,
        /// How the baseline's set-up differs from this run's.
        differences: String,
    },
    /// A limit names an event that has no number.
    #[error("--fail-above names {event:?}, but this run counted only: {counted}")]
    Event {
        /// The event in the limit.
        event: String,
        /// The events that have numbers.
        counted: String,
    },
    /// The run and the baseline counted different events.
    #[error(
        "the baseline has no number for any gated event on {0}: \
         save it again with the --events of this run"
    )]
    Disjoint(String),
    /// Noise leaves room for a rise beyond the limit.
    #[error(
        "the gate cannot tell whether {figures} rose by more than the limit, as noise allows up to {most}: \
         raise --fail-above, use a quieter machine, or count `instructions` under QEMU"
    )]
    Unresolved {
        /// The figures that are in doubt.
        figures: String,
        /// The greatest rise that any figure in doubt may have had.
        most: String,
    },
    /// A new benchmark may be an old one under another name.
    #[error(
        "{old} is gone on {board}, and {new} is new and costs more. If it was renamed, the gate would miss that: \
         save the baseline again, or rename it in a change of its own"
    )]
    Renamed {
        /// The name in the baseline.
        old: String,
        /// The name in this run.
        new: String,
        /// The board.
        board: String,
    },
    /// A gated figure has no number here, and had none in the baseline.
    #[error(
        "the gate cannot hold {figure}, which is {status}: {reason}. Leave it out with a filter"
    )]
    Uncounted {
        /// The event, the benchmark and the board.
        figure: String,
        /// The word for the figure's status.
        status: &'static str,
        /// Why the figure has no number.
        reason: String,
    },
    /// A limit names an event that only this run counted.
    #[error(
        "--fail-above names {event:?}, and the baseline has no number for it on {board}: \
         save it again with the --events of this run"
    )]
    Unsaved {
        /// The event in the limit.
        event: String,
        /// The board.
        board: String,
    },
}

/// The figure was held to a limit, or would have been had there been one.
fn is_compared(change: &Option<Change>) -> bool {
    change.is_some_and(|change| change.verdict != Verdict::Added)
}

impl Report<'_> {
    /// A line for each figure that fails the gate.
    pub fn regressions(&self) -> Vec<String> {
        let mut found = Vec::new();
        for (setup, line) in self.lines() {
            let grown = line.figures.iter().filter_map(|(figure, change)| {
                let change = change.filter(|change| change.regressed)?;
                let limit = self.limits.of(line.entry, figure).unwrap_or_default();
                let lost = || match &figure.cut_short {
                    Some(why) => format!("was cut short, and cannot be checked: {why}"),
                    None if figure.lower_bound => {
                        "is a lower bound now, and cannot be checked".to_owned()
                    }
                    None => format!("is {} now, and cannot be checked", figure.status.name()),
                };
                Some(format!(
                    "{} {}",
                    figure.event,
                    change.rise(limit).unwrap_or_else(lost)
                ))
            });
            let over = self
                .limits
                .ceilings(line.entry)
                .filter_map(|ceiling| ceiling.breach(line.entry));
            let place = self.place(setup, line.entry);
            found.extend(
                grown
                    .chain(over)
                    .map(|what| printable(&format!("{place}: {what}"))),
            );
        }
        found
    }

    /// A figure's lowest absolute limit, and whether it fails that.
    pub(crate) fn ceiling(&self, line: &Line<'_>, figure: &Figure) -> Option<(f64, bool)> {
        let own = self
            .limits
            .ceilings(line.entry)
            .filter(|ceiling| figure.is(&ceiling.event));
        let lowest = own.min_by(|one, other| one.most.total_cmp(&other.most))?;
        Some((lowest.most, lowest.breach(line.entry).is_some()))
    }

    /// The figures of the benchmarks that the baseline knows, to which a limit on growth applies.
    fn gated<'b>(
        &'b self,
        board: &'b Board<'_>,
    ) -> impl Iterator<Item = (&'b Line<'b>, &'b Figure, &'b Option<Change>)> {
        let known = board.lines.iter().filter(|line| line.before.is_some());
        let all = known.flat_map(|line| {
            line.figures
                .iter()
                .map(move |(figure, change)| (line, *figure, change))
        });
        all.filter(|(line, figure, _)| self.limits.of(line.entry, figure).is_some())
    }

    /// Checks that each limit on growth had something to hold.
    pub fn check_gate(&self) -> Result<(), GateError> {
        if self.limits.is_empty() {
            return Ok(());
        }
        // A benchmark that failed fails the run by itself.
        let has_finished =
            |board: &&Board<'_>| board.lines.iter().any(|line| line.entry.failure.is_none());
        let boards: Vec<_> = self.boards.iter().filter(has_finished).collect();
        if let Some(board) = boards.iter().find(|board| board.is_all_new()) {
            return Err(GateError::Board(board.setup.label()));
        }
        let counted: BTreeSet<_> = (self.lines().flat_map(|(_, line)| &line.figures))
            .filter(|(_, change)| change.is_some())
            .map(|(figure, _)| figure.event.as_str())
            .collect();
        let is_absent = |event: &&str| !counted.iter().any(|name| name.eq_ignore_ascii_case(event));
        if let Some(event) = self
            .limits
            .events()
            .find(is_absent)
            .filter(|_| !boards.is_empty())
        {
            let counted = counted.iter().copied().collect::<Vec<_>>().join(", ");
            return Err(GateError::Event {
                event: event.into(),
                counted: if counted.is_empty() {
                    "nothing".into()
                } else {
                    counted
                },
            });
        }
        boards
            .iter()
            .try_for_each(|board| self.check_board(board))?;
        // A gate that has failed for certain has no doubts to add.
        if !self.regressions().is_empty() {
            return Ok(());
        }
        boards.iter().try_for_each(|board| self.check_doubts(board))
    }

    fn check_board(&self, board: &Board<'_>) -> Result<(), GateError> {
        if !board.incomparable.is_empty() {
            let differences: Vec<_> = board
                .incomparable
                .iter()
                .map(|difference| printable(difference))
                .collect();
            return Err(GateError::Incomparable {
                board: board.setup.label(),
                differences: differences.join("; "),
            });
        }
        let gated: Vec<_> = self.gated(board).collect();
        if !gated.is_empty() && !gated.iter().any(|(.., change)| is_compared(change)) {
            return Err(GateError::Disjoint(board.setup.label()));
        }
        for event in self.limits.events() {
            let own = gated.iter().filter(|(_, figure, _)| figure.is(event));
            let changes: Vec<_> = own.map(|(.., change)| **change).collect();
            if changes
                .iter()
                .any(|change| change.is_some() && !is_compared(change))
            {
                return Err(GateError::Unsaved {
                    event: event.into(),
                    board: board.setup.label(),
                });
            }
        }
        // An event that this board or this body does not have has nothing to grow.
        let is_uncounted = |(_, figure, change): &&(_, &Figure, &Option<Change>)| {
            change.is_none() && figure.status > Status::Unsupported
        };
        if let Some((line, figure, _)) = gated.iter().find(is_uncounted) {
            return Err(GateError::Uncounted {
                figure: printable(&format!(
                    "{} of {}",
                    figure.event,
                    self.place(board.setup, line.entry)
                )),
                status: figure.status.name(),
                reason: printable(figure.reason.as_deref().unwrap_or_default()),
            });
        }
        Ok(())
    }

    /// Checks that no rise beyond a limit can hide, in noise or behind a new name.
    fn check_doubts(&self, board: &Board<'_>) -> Result<(), GateError> {
        let unresolved = self.gated(board).filter_map(|(line, figure, change)| {
            let place = self.place(board.setup, line.entry);
            Some((
                format!("{} of {place}", figure.event),
                change.as_ref()?.unresolved?,
            ))
        });
        let (figures, rises): (Vec<_>, Vec<_>) = unresolved.unzip();
        if let Some(most) = rises.into_iter().reduce(f64::max) {
            return Err(GateError::Unresolved {
                figures: printable(&some_of(&figures)),
                most: if most.is_finite() {
                    signed_percent(most)
                } else {
                    "any rise".to_owned()
                },
            });
        }
        renames::suspect(board, &self.limits).map_or(Ok(()), |(old, new)| {
            Err(GateError::Renamed {
                old: printable(&old.name),
                new: printable(&new.name),
                board: board.setup.label(),
            })
        })
    }

    /// What makes the comparison with the baseline less than like for like, or less than whole.
    pub fn cautions(&self) -> Vec<String> {
        let mut cautions: Vec<_> = self.limits.doubtful.iter().map(|limit| {
            format!(
                "--fail-above {limit} is a percentage. For an absolute figure, use --limit {limit}"
            )
        }).collect();
        for (name, board) in self
            .baseline
            .iter()
            .flat_map(|name| self.boards.iter().map(move |board| (name, board)))
        {
            let label = board.setup.label();
            if board.is_all_new() {
                cautions.push(format!("{name} has none of these benchmarks on {label}"));
            } else if !board.unlike.is_empty() {
                let unlike = board
                    .unlike
                    .iter()
                    .map(String::as_str)
                    .collect::<Vec<_>>()
                    .join("; ");
                cautions.push(format!("{name} is unlike this run on {label}: {unlike}"));
            }
            cautions.extend(self.ungated(board).iter().map(|(event, names)| {
                format!(
                    "the gate passes over {event} of {} on {label}: {}",
                    some_of(names),
                    format_args!("{name} or this run has no number for it")
                )
            }));
        }
        cautions.iter().map(|caution| printable(caution)).collect()
    }

    /// For each event, the benchmarks whose limit held nothing: the figure is new, or only saved.
    fn ungated<'b>(&'b self, board: &'b Board<'_>) -> BTreeMap<&'b str, Vec<String>> {
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for (line, figure, change) in self.gated(board) {
            if change.is_some() && !is_compared(change) {
                names
                    .entry(figure.event.as_str())
                    .or_default()
                    .push(self.label(line.entry));
            }
        }
        for line in board
            .lines
            .iter()
            .filter(|line| line.entry.failure.is_none())
        {
            let saved = line.before.iter().flat_map(|before| &before.figures);
            for figure in saved
                .filter(|saved| saved.value.is_some() && line.entry.figure(&saved.event).is_none())
            {
                if self.limits.of(line.entry, figure).is_some() {
                    names
                        .entry(figure.event.as_str())
                        .or_default()
                        .push(self.label(line.entry));
                }
            }
        }
        names
    }
}
