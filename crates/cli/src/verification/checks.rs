//! What the loops must count, by arithmetic, beside what they did count.
//!
//! Each loop runs with two numbers of rounds. The difference between the two counts is free of
//! all that surrounds the loop.

use anyhow::Result;
use barebench::Reason;
use barebench::event::x86::Processor;
use barebench::event::{Family, Identity};
use barebench_board::Core;
use barebench_report::results::{Run, Series, Status};
use barebench_report::{Summary, number};
use barebench_wire::{Hello, Wrap};

const CYCLES: &str = "cycles";
const INSTRUCTIONS: &str = "instructions";
const BRANCHES: &str = "branches";
const MISPREDICTIONS: &str = "branch-misses";
const LOADS: &str = "PAPI_ld_ins";
const STORES: &str = "PAPI_sr_ins";
const MISSES: &str = "L1-dcache-load-misses";
pub(super) const EVENTS: [&str; 7] = [
    CYCLES,
    INSTRUCTIONS,
    BRANCHES,
    MISPREDICTIONS,
    LOADS,
    STORES,
    MISSES,
];

/// The loops that a timing model runs too. A Cortex-M has no cache for the last to miss.
const MODELLED: [&str; 3] = ["access", "random", "strided"];
/// The events that a timing model gives. The model of a Cortex-M gives only the first.
const MODELLED_EVENTS: [&str; 3] = [CYCLES, MISPREDICTIONS, MISSES];

/// Each loop's rounds. The second pair is for counters that the first overflows.
const ROUNDS: [[u32; 2]; 2] = [[1000, 2000], [4, 8]];
/// Enough rounds for a Cortex-M's SysTick to wrap.
const LONG_ROUNDS: u32 = 2_000_000;

/// What is checked, the loop, the event, and the least and the most in one round.
#[rustfmt::skip]
const EXPECTED: [(&str, &str, &str, [f64; 2]); 12] = [
    ("instructions", "access", INSTRUCTIONS, [8.0, 8.0]),
    ("cycles", "access", CYCLES, [0.9, 400.0]),
    // A round has ten of each. A multiply takes 3 cycles and a load 3 to 5, and 5% is allowed for a timer.
    ("cycles, a chain of multiplies", "multiplies", CYCLES, [28.5, 31.5]),
    ("cycles, a chain of loads", "chase", CYCLES, [28.5, 52.5]),
    ("loads", "access", LOADS, [2.0, 2.0]),
    ("stores", "access", STORES, [1.0, 1.0]),
    ("branches, all taken", "access", BRANCHES, [1.0, 1.0]),
    ("branches, some not taken", "random", BRANCHES, [2.0, 2.0]),
    ("mispredictions, regular", "access", MISPREDICTIONS, [0.0, 0.05]),
    ("mispredictions, random", "random", MISPREDICTIONS, [0.3, 0.8]),
    ("cache misses, one line", "access", MISSES, [0.0, 0.05]),
    // A cache that replaces lines at random keeps some, and one that refills in halves counts two.
    ("cache misses, strided", "strided", MISSES, [0.5, 2.2]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CheckVerdict {
    Ok,
    Failed,
    /// The board says that it has no true figure.
    NotCounted,
    /// There are two figures, and neither need be wrong.
    Note,
}

/// One row of the table.
pub(crate) struct Check {
    pub(crate) subject: String,
    pub(crate) expected: String,
    pub(crate) counted: String,
    pub(crate) verdict: CheckVerdict,
    pub(crate) note: String,
}

impl Check {
    fn without_figures(subject: &str, verdict: CheckVerdict, note: &str) -> Self {
        Self {
            subject: subject.to_owned(),
            expected: String::new(),
            counted: String::new(),
            verdict,
            note: note.to_owned(),
        }
    }

    fn of(subject: &str, [least, most]: [f64; 2], counted: f64, slack: f64) -> Self {
        let holds = (least - slack..=most + slack).contains(&counted);
        Self {
            expected: if least == most {
                number(least)
            } else {
                format!("{} to {}", number(least), number(most))
            },
            counted: number(counted),
            ..Self::without_figures(
                subject,
                if holds {
                    CheckVerdict::Ok
                } else {
                    CheckVerdict::Failed
                },
                "",
            )
        }
    }
}

struct LoopCounts<'a> {
    run: &'a Run,
    summary: Summary,
}

/// What `rounds[1]` of a loop count more than `rounds[0]`.
fn difference(summary: &Summary, name: &str, event: &str, rounds: [u32; 2]) -> Option<f64> {
    let [few, many] = rounds.map(|rounds| summary.median(&format!("{name}/{rounds}"), event));
    Some((many? - few?).round())
}

impl LoopCounts<'_> {
    fn series(&self, benchmark: &str, event: &str) -> Option<&Series> {
        let benchmark = self
            .run
            .benchmarks
            .iter()
            .find(|ran| ran.name == benchmark)?;
        benchmark
            .outcome
            .iter()
            .flatten()
            .find(|series| series.event.eq_ignore_ascii_case(event))
    }

    /// Checks one event of one loop against its range for `each` round. None if the board has no such
    /// loop.
    fn check(&self, subject: &str, name: &str, event: &str, each: [f64; 2]) -> Option<Check> {
        let measured = |rounds| Some((rounds, difference(&self.summary, name, event, rounds)?));
        let found = ROUNDS.into_iter().find_map(measured);
        let [few, many] = found.map_or(ROUNDS[0], |found| found.0);
        let series = self.series(&format!("{name}/{many}"), event)?;
        let reason = series.reason.as_deref().unwrap_or_default();
        let setup = &self.run.setup;
        let is_fault = [Reason::MISCOUNTS, Reason::DEAD_COUNTER]
            .iter()
            .any(|fault| fault.text() == reason);
        let is_fault = is_fault && setup.emulator.is_none();
        let Some((_, counted)) = found.filter(|_| series.status < Status::Simulated) else {
            let verdict = if is_fault {
                CheckVerdict::Failed
            } else {
                CheckVerdict::NotCounted
            };
            return Some(Check::without_figures(subject, verdict, reason));
        };
        // On silicon a few events come from outside the loop, such as those of a walk of the pages.
        let rounds = f64::from(many - few);
        let is_exact = event == INSTRUCTIONS || setup.rtl.is_some() || setup.emulator.is_some();
        let slack = if is_exact { 0.0 } else { rounds / 100.0 };
        let mut check = Check::of(subject, each.map(|bound| bound * rounds), counted, slack);
        check.verdict = match (check.verdict, series.status) {
            _ if is_fault => CheckVerdict::Failed,
            // A substitute event may count something else, but estimated cycles must be right.
            (CheckVerdict::Failed, Status::Approximate) if event != CYCLES => CheckVerdict::Note,
            (verdict, _) => verdict,
        };
        reason.clone_into(&mut check.note);
        Some(check)
    }

    /// Checks 20 dependent multiplies of 3 cycles each. They read far less if calls in a batch overlap.
    fn short_chain(&self) -> Option<Check> {
        const NAME: &str = "short_chain/20";
        let series = self.series(NAME, CYCLES)?;
        let counted = self.summary.median(NAME, CYCLES)?;
        let is_batched = series.status == Status::Approximate && series.batch > 1;
        is_batched.then(|| {
            Check::of(
                "cycles, 20 multiplies in a batch",
                [57.0, 66.0],
                counted,
                0.0,
            )
        })
    }

    /// Checks a loop that outlasts SysTick's 24 bits. A lost wrap would take a third off its count, or
    /// more.
    fn long_run(&self) -> Option<Check> {
        let event = if self.run.setup.emulator.is_some() {
            INSTRUCTIONS
        } else {
            CYCLES
        };
        let [few, many] = ROUNDS[0];
        let each = difference(&self.summary, "access", event, [few, many])? / f64::from(many - few);
        let subject = format!("{event}, past 24 bits of cycles");
        let series = self.series(&format!("access/{LONG_ROUNDS}"), event)?;
        let Some(counted) = difference(&self.summary, "access", event, [few, LONG_ROUNDS]) else {
            return Some(Check::without_figures(
                &subject,
                CheckVerdict::Failed,
                series.reason.as_deref()?,
            ));
        };
        let expected = each * f64::from(LONG_ROUNDS - few);
        let slack = if event == CYCLES {
            expected / 100.0
        } else {
            0.0
        };
        Some(Check::of(&subject, [expected; 2], counted, slack))
    }
}

pub(super) fn all(run: &Run, hello: &Hello, wrap: Option<Wrap>) -> Vec<Check> {
    let counts = LoopCounts {
        run,
        summary: run.clone().into(),
    };
    let failed = run.benchmarks.iter().filter_map(|benchmark| {
        Some(Check::without_figures(
            &benchmark.name,
            CheckVerdict::Failed,
            benchmark.outcome.as_ref().err()?,
        ))
    });
    let rows = EXPECTED.iter();
    let rows =
        rows.filter_map(|&(subject, name, event, each)| counts.check(subject, name, event, each));
    let long_run = counts.long_run();
    let wraps = match wrap {
        Some(wrap) => wrapping(wrap, hello).into(),
        None if long_run.is_some() => Vec::new(),
        None => {
            let note = "no counter that counts here can be set near its top";
            vec![Check::without_figures(
                "width and overflow",
                CheckVerdict::NotCounted,
                note,
            )]
        }
    };
    failed
        .chain(rows)
        .chain(counts.short_chain())
        .chain(long_run)
        .chain(wraps)
        .collect()
}

fn wrapping(wrap: Wrap, hello: &Hello) -> [Check; 2] {
    let width = [f64::from(hello.width), 64.0];
    let width = Check {
        expected: format!("{} or more", hello.width),
        ..Check::of("width in bits", width, wrap.bits.into(), 0.0)
    };
    let family = Family::from_code(hello.family);
    let processor = family.and_then(|family| {
        Processor::from_identity(&Identity {
            family,
            words: hello.words,
        })
    });
    let has_flag =
        family == Some(Family::Arm) || processor.is_some_and(|processor| processor.version >= 2);
    let flagged = Check {
        expected: "flagged".to_owned(),
        counted: "flagged".to_owned(),
        ..Check::without_figures("overflow", CheckVerdict::Ok, "")
    };
    let overflow = match wrap.wrapped.map(|count| count as f64) {
        None => flagged,
        Some(count) if has_flag => Check {
            counted: number(count),
            verdict: CheckVerdict::Failed,
            ..flagged
        },
        Some(count) => {
            // The driver of RISC-V subtracts the first value. The others take that to be 0.
            let lost = if family == Some(Family::RiscV) {
                0
            } else {
                Wrap::BELOW_TOP + 1
            };
            let expected = wrap.plain.saturating_sub(lost.into()) as f64;
            Check::of("count across a wrap", [expected; 2], count, 0.0)
        }
    };
    [width, overflow]
}

/// The benchmarks that the model of this core is to run.
pub(super) fn modelled_benchmarks(core: Core) -> Vec<String> {
    let loops = &MODELLED[..MODELLED.len() - usize::from(core.is_cortex_m())];
    loops
        .iter()
        .flat_map(|name| ROUNDS[0].map(|rounds| format!("{name}/{rounds}")))
        .collect()
}

/// The events that the model of this core is to give.
pub(super) fn modelled_events(core: Core) -> &'static [&'static str] {
    if core.is_cortex_m() {
        &MODELLED_EVENTS[..1]
    } else {
        &MODELLED_EVENTS
    }
}

/// A chip's counts beside those of its timing model, which may not know its memories.
pub(super) fn beside_a_model(run: &Run, model: Result<(String, Summary)>) -> Vec<Check> {
    let (board, model) = match model {
        Ok(model) => model,
        Err(error) => {
            return vec![Check::without_figures(
                "timing model",
                CheckVerdict::NotCounted,
                &format!("{error:#}"),
            )];
        }
    };
    let real = Summary::from(run.clone());
    let row = |name: &str, event: &str| {
        let [model, real] =
            [&model, &real].map(|summary| difference(summary, name, event, ROUNDS[0]));
        let subject = match event {
            CYCLES => format!("timing model, {name}"),
            MISPREDICTIONS => format!("timing model, {name}, mispredictions"),
            _ => format!("timing model, {name}, cache misses"),
        };
        Some(Check {
            verdict: CheckVerdict::Note,
            note: format!(
                "the expected figures are from the model of {board}, with the memories that this board describes"
            ),
            ..Check::of(&subject, [model?; 2], real?, 0.0)
        })
    };
    let pairs = MODELLED_EVENTS
        .into_iter()
        .flat_map(|event| MODELLED.map(|name| (name, event)));
    pairs.filter_map(|(name, event)| row(name, event)).collect()
}
