use super::*;
use crate::LeakKind::{self, Address, Branch};
use crate::{Budget, LeakCheck, Probes, Verdict};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::collections::BTreeSet;

const SECRETS: u32 = 4;

fn role_of(window: u32) -> Role {
    *[Role::First, Role::Reference, Role::Control]
        .get(window as usize)
        .unwrap_or(&Role::Call)
}

fn trace_of(body: impl Fn(&mut Trace, u32)) -> Trace {
    let mut trace = Trace::default();
    trace.mark(Landmark::Benchmark);
    for window in 0..SECRETS + 2 {
        trace.window(role_of(window), |trace| body(trace, window));
    }
    trace
}

fn verdict(trace: &Trace, least: u32, instructions: u64) -> Verdict {
    let most = SECRETS;
    let check = LeakCheck::new(
        Probes::default(),
        Budget {
            least,
            most,
            instructions,
        },
    );
    trace.analyse(check).unwrap().remove(0)
}

/// Runs `body` with the number of each window. Windows 3 to 5 have secrets of their own.
fn check(body: impl Fn(&mut Trace, u32)) -> Verdict {
    verdict(&trace_of(body), SECRETS, 0)
}

fn places(verdict: &Verdict) -> Vec<(LeakKind, u64)> {
    verdict
        .leaks
        .iter()
        .map(|leak| (leak.kind, leak.stack[0]))
        .collect()
}

#[test]
fn neither_lazy_set_up_nor_other_cuts_between_runs_are_leaks() {
    let verdict = check(|trace, window| {
        match window {
            0 => trace.run(B, 0, &[NOP]),
            4 => trace.run(A, 0, &[NOP]).run(A, 1, &[NOP]),
            _ => trace.run(A, 0, &[NOP, NOP]),
        }
        .load(64);
    });
    let clean = Verdict {
        secrets: SECRETS,
        is_complete: true,
        instructions: 2,
        ..Verdict::default()
    };
    assert_eq!(verdict, clean);
}

#[test]
fn a_branch_is_reported_with_its_callers_its_secrets_and_what_it_steers() {
    let verdict = check(|trace, window| {
        trace.run(A, 5, &[CALL]).run(B, 0, &[NOP, JUMP]);
        trace.run(B, if window == 4 { 9 } else { 2 }, &[RET]);
        trace.run(A, 6, &[RET]);
    });
    let [leak] = &verdict.leaks[..] else {
        panic!("{verdict:?}");
    };
    assert_eq!((leak.kind, &leak.stack[..]), (Branch, &[B + 4, A + 20][..]));
    assert_eq!(leak.pair, [0, 2]);
    assert!(leak.secrets.iter().cloned().flatten().eq([2]));
    assert_eq!(leak.steers, [[B + 8, A + 20], [B + 36, A + 20]]);
}

#[test]
fn leaks_come_in_the_order_of_the_call_whichever_secret_made_them() {
    let verdict = check(|trace, window| {
        trace.run(A, 0, &[NOP]).load(64 + u64::from(window == 4));
        trace.run(A, 1, &[JUMP]);
        trace.run(A, if window == 3 { 9 } else { 2 }, &[RET]);
    });
    assert_eq!(places(&verdict), [(Address, A), (Branch, A + 4)]);
}

#[test]
fn a_conditional_access_leaks_whichever_trace_has_it() {
    for in_reference in [false, true] {
        let verdict = check(|trace, window| {
            trace.run(A, 0, &[NOP]);
            if (window < 3) == in_reference {
                trace.store(64);
            }
            trace.run(A, 1, &[NOP]).store(72);
        });
        assert_eq!(places(&verdict), [(Address, A)]);
    }
}

#[test]
fn a_trace_that_ends_early_or_late_leaks() {
    for in_reference in [false, true] {
        let verdict = check(|trace, window| {
            trace.run(A, 0, &[RET]);
            if (window < 3) == in_reference {
                trace.run(A, 1, &[RET]);
            }
        });
        assert_eq!(places(&verdict), [(Branch, A)]);
    }
}

#[test]
fn a_short_cut_for_the_secret_zero_hides_nothing() {
    let verdict = check(|trace, window| {
        trace.run(A, 0, &[JUMP]);
        if window >= 3 {
            trace.run(A, 1, &[NOP]).load(window.into());
        }
        trace.run(A, 2, &[RET]);
    });
    assert_eq!(places(&verdict), [(Branch, A), (Address, A + 4)]);
}

#[test]
fn an_instruction_that_repeats_itself_leaks_its_count() {
    let verdict = check(|trace, window| {
        for _ in 0..window.max(2) - 1 {
            trace.run(A, 0, &[NOP]).load(64);
        }
        trace.run(A, 1, &[NOP]).load(window.max(2).into());
        trace.run(A, 2, &[RET]);
    });
    assert_eq!(places(&verdict), [(Branch, A), (Address, A + 4)]);
}

#[test]
fn a_body_that_never_repeats_is_not_blamed_on_the_secret() {
    let verdict = check(|trace, window| _ = trace.run(A, 0, &[NOP]).load(u64::from(window)));
    assert!(verdict.unrepeatable.is_some() && verdict.leaks.is_empty());
}

#[test]
fn a_block_move_without_accesses_is_admitted() {
    let verdict = check(|trace, _| {
        trace.run(A, 0, &[DC_ZVA]).store(0);
        trace.run(A, 1, &[DC_ZVA, RET]);
    });
    assert_eq!(verdict.unseen, [(Address, vec![A + 4])]);
}

#[test]
fn the_instructions_limit_the_secrets_and_a_broken_trace_keeps_its_leaks() {
    let mut trace =
        trace_of(|trace, window| _ = trace.run(A, 0, &[NOP]).load(window.max(2).into()));
    let tried = |trace: &Trace, instructions| {
        let verdict = verdict(trace, 2, instructions);
        assert_eq!(places(&verdict), [(Address, A)]);
        (verdict.secrets, verdict.is_complete)
    };
    assert_eq!(tried(&trace, 0), (2, true));
    assert_eq!(tried(&trace, u64::MAX), (4, true));
    trace.words.pop();
    assert_eq!(tried(&trace, u64::MAX), (3, false));
}

/// A part of a program. What is not secret follows the turns of the loops around it.
#[derive(Clone, Debug)]
enum Part {
    Load {
        is_secret: bool,
    },
    If {
        is_secret: bool,
        then: Vec<Part>,
        otherwise: Vec<Part>,
    },
    Loop {
        is_secret: bool,
        body: Vec<Part>,
    },
    Call(Vec<Part>),
}

fn programs() -> impl Strategy<Value = Vec<Part>> {
    let is_secret = || proptest::bool::weighted(0.3);
    let load = is_secret().prop_map(|is_secret| Part::Load { is_secret });
    let part = load.prop_recursive(4, 40, 3, move |part| {
        let parts = || proptest::collection::vec(part.clone(), 0..4);
        prop_oneof![
            (is_secret(), parts(), parts()).prop_map(|(is_secret, then, otherwise)| Part::If {
                is_secret,
                then,
                otherwise
            }),
            (is_secret(), parts()).prop_map(|(is_secret, body)| Part::Loop { is_secret, body }),
            parts().prop_map(Part::Call),
        ]
    });
    proptest::collection::vec(part, 1..6)
}

fn length(parts: &[Part]) -> u64 {
    let of = |part: &Part| match part {
        Part::Load { .. } => 1,
        Part::If {
            then, otherwise, ..
        } => 2 + length(then) + length(otherwise),
        Part::Loop { body, .. } => 1 + length(body),
        Part::Call(body) => 3 + length(body),
    };
    parts.iter().map(of).sum()
}

/// Runs a program, and notes its secret parts: all, and those that no secret decides to run.
struct Interpreter<'a> {
    trace: &'a mut Trace,
    secret: u64,
    all: BTreeSet<u64>,
    certain: BTreeSet<u64>,
}

impl Interpreter<'_> {
    fn choose(&mut self, line: u64, is_secret: bool, turn: u64, is_steered: bool) -> u64 {
        if is_secret {
            self.all.insert(A + 4 * line);
            self.certain.extend((!is_steered).then_some(A + 4 * line));
        }
        line + turn + if is_secret { self.secret } else { 0 }
    }

    fn run(&mut self, parts: &[Part], mut line: u64, turn: u64, is_steered: bool) {
        for part in parts {
            let end = line + length(std::slice::from_ref(part));
            match part {
                &Part::Load { is_secret } => {
                    let address = self.choose(line, is_secret, turn, is_steered);
                    self.trace.run(A, line, &[NOP]).load(address);
                }
                Part::If {
                    is_secret,
                    then,
                    otherwise,
                } => {
                    self.trace.run(A, line, &[JUMP]);
                    let middle = line + 1 + length(then);
                    if self
                        .choose(line, *is_secret, turn, is_steered)
                        .is_multiple_of(2)
                    {
                        self.run(then, line + 1, turn, is_steered || *is_secret);
                        self.trace.run(A, middle, &[JUMP]);
                    } else {
                        self.run(otherwise, middle + 1, turn, is_steered || *is_secret);
                    }
                }
                Part::Loop { is_secret, body } => {
                    for own in 0..=self.choose(end - 1, *is_secret, turn, is_steered) % 3 {
                        self.run(
                            body,
                            line,
                            3 * turn + own,
                            is_steered || (*is_secret && own > 0),
                        );
                        self.trace.run(A, end - 1, &[JUMP]);
                    }
                }
                Part::Call(body) => {
                    self.trace.run(A, line, &[CALL]);
                    self.run(body, line + 2, turn, is_steered);
                    self.trace.run(A, end - 1, &[RET]).run(A, line + 1, &[JUMP]);
                }
            }
            line = end;
        }
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_secret_part_is_found_and_no_other(program in programs()) {
        let mut trace = Trace::default();
        let (mut all, mut certain) = (BTreeSet::new(), BTreeSet::new());
        trace.mark(Landmark::Benchmark);
        for (window, secret) in (0..).zip([0, 0, 0, 1, 2, 3]) {
            trace.window(role_of(window), |trace| {
                let (all_here, certain_here) = Default::default();
                let mut machine = Interpreter { trace, secret, all: all_here, certain: certain_here };
                machine.run(&program, 0, 0, false);
                machine.trace.run(A, length(&program), &[RET]);
                all.append(&mut machine.all);
                certain.append(&mut machine.certain);
            });
        }
        let leaks = places(&verdict(&trace, SECRETS, 0));
        let found: BTreeSet<_> = leaks.iter().map(|&(_, address)| address).collect();
        prop_assert!(certain.is_subset(&found) && found.is_subset(&all), "{found:x?} {certain:x?} {all:x?}");
    }
}
