//! From the rows that `measure` gave back to the code that they are of.

use super::subjects::{self, Subject};
use super::{cases, spans};
use anyhow::{Result, ensure};
use barebench_report::Summary;
use barebench_trace::Program;
use std::collections::BTreeMap;

/// The functions and the spans that these rows are of. `splits` are the values of `--by`, and apply only to the
/// subjects that have rows for cases.
pub(crate) fn subjects(
    program: &Program,
    rows: &[&str],
    splits: &[String],
) -> Result<Vec<Subject>> {
    let (mut with_cases, mut plain) = (BTreeMap::new(), BTreeMap::new());
    for row in rows {
        if let Some(subject) = named(program, row) {
            plain.insert(subject.name.clone(), subject);
        } else if let Some(subject) = without_case(row).and_then(|name| named(program, name)) {
            with_cases.insert(subject.name.clone(), subject);
        }
    }
    plain.retain(|name, _| !with_cases.contains_key(name));
    let mut all: Vec<_> = with_cases.into_values().collect();
    if !all.is_empty() {
        cases::split(&mut all, splits, program.isa())?;
    }
    all.extend(plain.into_values());
    ensure!(
        !all.is_empty(),
        "no row is of a function or a span that this image has"
    );
    Ok(all)
}

/// Groups the subjects by the number of calls that their rows have, which `--calls` may have set. A subject with no
/// call is left out.
pub(crate) fn by_calls(subjects: Vec<Subject>, run: &Summary) -> BTreeMap<usize, Vec<Subject>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for subject in subjects {
        let is_own = |row: &str| match subject.key {
            Some(_) => without_case(row) == Some(&subject.name),
            None => row == subject.name,
        };
        let own = run.calls().filter(|(row, _)| is_own(row));
        let calls = own.map(|(_, calls)| calls).sum();
        if calls > 0 {
            groups.entry(calls).or_default().push(subject);
        }
    }
    groups
}

/// A row of `--by` has its case after the last slash. The path of a source file may have slashes too.
fn without_case(row: &str) -> Option<&str> {
    row.rsplit_once('/').map(|(subject, _)| subject)
}

fn named(program: &Program, name: &str) -> Option<Subject> {
    let function = || subjects::function(program, name).ok();
    let between = || {
        // A path may have two dots of its own, so each pair is tried.
        name.match_indices(spans::SEPARATOR).find_map(|(at, dots)| {
            spans::between(program, &name[..at], &name[at + dots.len()..]).ok()
        })
    };
    // A span comes before a function of the same name, as it was marked in order to be measured.
    let marked = spans::marked(program, &[name.to_owned()]).ok();
    (marked.and_then(|mut spans| spans.pop()))
        .or_else(function)
        .or_else(between)
}
