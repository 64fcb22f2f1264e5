//! What `verify` prints.

use super::print;
use crate::events::names;
use crate::verification::{Check, CheckVerdict, Verified};
use anyhow::Result;
use barebench_report::printable;

fn word(verdict: CheckVerdict) -> &'static str {
    match verdict {
        CheckVerdict::Ok => "ok",
        CheckVerdict::Failed => "FAILED",
        CheckVerdict::NotCounted => "not counted",
        CheckVerdict::Note => "note",
    }
}

pub(crate) fn print_table(verified: &Verified) -> Result<()> {
    let setup = &verified.setup;
    let mut text = format!("{}: {}\n\n", setup.board, setup.description());
    let mut add = |[subject, expected, counted, result]: [&str; 4]| {
        text += format!("  {subject:38}{expected:>16}{counted:>13}  {result}").trim_end();
        text.push('\n');
    };
    add(["", "expected", "counted", ""]);
    let mut notes = Vec::<&str>::new();
    for check in &verified.checks {
        let mut result = word(check.verdict).to_owned();
        if !check.note.is_empty() {
            let known = notes.iter().position(|note| *note == check.note);
            result += &format!(" [{}]", known.unwrap_or(notes.len()) + 1);
            notes.extend(known.is_none().then_some(check.note.as_str()));
        }
        add([&check.subject, &check.expected, &check.counted, &result]);
    }
    text.push('\n');
    for (number, note) in (1..).zip(&notes) {
        text += &format!("  [{number}] {}\n", printable(note));
    }
    print(format_args!(
        "{text}{}",
        if notes.is_empty() { "" } else { "\n" }
    ))
}

/// Prints the results as a block for a bug report, with all that a reader without the board needs.
pub(crate) fn print_for_a_report(all: &[Verified]) -> Result<()> {
    let mut text = format!(
        "For a bug report:\n\n```text\nbarebench {}\n",
        env!("CARGO_PKG_VERSION")
    );
    for Verified {
        setup,
        hello,
        checks,
    } in all
    {
        let pmu = names::detected(hello).map_or("unknown", |pmu| pmu.catalog.name);
        text += &format!(
            "{}: {}; {}\n",
            setup.board,
            setup.description(),
            setup.compiler
        );
        text += &format!(
            "PMU {pmu}, ID {:x?}, counters {:#x} of {} bits, self-test {:x?}\n",
            hello.words,
            hello.counters,
            hello.width,
            hello.trouble.map(|code| code.unwrap_or(0))
        );
        for verdict in [
            CheckVerdict::Failed,
            CheckVerdict::Note,
            CheckVerdict::Ok,
            CheckVerdict::NotCounted,
        ] {
            let figures = |check: &Check| match verdict {
                CheckVerdict::Failed | CheckVerdict::Note if check.counted.is_empty() => {
                    format!("{} ({})", check.subject, printable(&check.note))
                }
                CheckVerdict::Failed | CheckVerdict::Note => {
                    format!(
                        "{} ({} for {})",
                        check.subject, check.counted, check.expected
                    )
                }
                _ => check.subject.clone(),
            };
            let these: Vec<_> = checks
                .iter()
                .filter(|check| check.verdict == verdict)
                .map(figures)
                .collect();
            if !these.is_empty() {
                text += &format!("{}: {}\n", word(verdict), these.join("; "));
            }
        }
    }
    print(format_args!("{text}```\n"))
}
