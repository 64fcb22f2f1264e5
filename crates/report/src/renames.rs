//! A benchmark under a new name has no baseline, and could grow unseen.

use crate::change::Change;
use crate::limits::Limits;
use crate::report::Board;
use crate::summary::Entry;

/// A benchmark that is gone, and a new one that would fail the gate if it were the same renamed.
pub(crate) fn suspect<'a>(board: &Board<'a>, limits: &Limits) -> Option<(&'a Entry, &'a Entry)> {
    let new_lines = board
        .lines
        .iter()
        .filter(|line| line.before.is_none() && line.entry.failure.is_none());
    let mut added: Vec<_> = new_lines.map(|line| line.entry).collect();
    let mut removed = board.removed.clone();
    // A removed benchmark and a new one with the very same figures are a harmless rename.
    removed.retain(|old| {
        let twin = added.iter().position(|new| are_alike(old, new));
        twin.map(|place| added.remove(place)).is_none()
    });
    let would_fail = |old: &Entry, new: &Entry| {
        new.figures.iter().any(|figure| {
            let change = Change::of(
                old.figure(&figure.event),
                figure,
                board.setup,
                limits.of(new, figure),
            );
            change.is_some_and(|change| change.regressed || change.unresolved.is_some())
        })
    };
    let mut pairs = removed
        .iter()
        .flat_map(|&old| added.iter().map(move |&new| (old, new)));
    pairs.find(|(old, new)| would_fail(old, new))
}

fn are_alike(old: &Entry, new: &Entry) -> bool {
    let mut pairs = new
        .figures
        .iter()
        .filter_map(|new| Some((old.figure(&new.event)?, new)))
        .peekable();
    pairs.peek().is_some() && pairs.all(|(old, new)| old.value == new.value)
}
