//! From the name of a row that `measure` gave back to the code that the row is of.

use super::spans;
use super::subjects::{self, Subject};
use barebench_report::Summary;
use barebench_trace::Program;

/// The function or the span that a row is of, if the program has it.
pub(crate) fn subject_of(program: &Program, row: &str) -> Option<Subject> {
    named(program, row).or_else(|| named(program, without_case(row)?))
}

/// How many calls each subject has in all its rows, if all have equally many. Such rows may be from firmware that
/// only `--calls` stops.
pub(crate) fn calls_of_each(subjects: &[Subject], run: &Summary) -> Option<usize> {
    let mut counts = subjects.iter().map(|subject| {
        let is_own = |row| row == subject.name || without_case(row) == Some(&subject.name);
        let own = run.calls().filter(|(row, _)| is_own(*row));
        own.map(|(_, calls)| calls).sum()
    });
    let first = counts.next().filter(|&count| count > 0)?;
    counts.all(|count| count == first).then_some(first)
}

/// A row of `--by` has its case after the last slash. The path of a source file may have slashes too.
fn without_case(row: &str) -> Option<&str> {
    row.rsplit_once('/').map(|(subject, _)| subject)
}

fn named(program: &Program, name: &str) -> Option<Subject> {
    let marked = || spans::marked(program, &[name.to_owned()]).ok()?.pop();
    let between = || {
        // A path may have two dots of its own, so each pair is tried.
        name.match_indices(spans::SEPARATOR).find_map(|(at, dots)| {
            spans::between(program, &name[..at], &name[at + dots.len()..]).ok()
        })
    };
    let function = subjects::function(program, name).ok();
    function.or_else(marked).or_else(between)
}
