use super::*;
use crate::{Difference, LeakCheck, LeakKind, Verdict};
use barebench_wire::secret_seed;

/// Runs `body` with the number of each window. Windows 3 and 4 have secrets of their own.
fn check(body: impl Fn(&mut Trace, u32)) -> Verdict {
    let mut trace = Trace::default();
    for window in 0..LeakCheck::windows_for(3) {
        trace.window(|trace| body(trace, window));
    }
    trace
        .analyse(|| LeakCheck::new(3).unwrap())
        .unwrap()
        .remove(0)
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
    assert_eq!(
        verdict,
        Verdict::NoneSeen {
            instructions: 2,
            unseen: None
        }
    );
}

#[test]
fn a_branch_is_reported_with_its_callers() {
    let verdict = check(|trace, window| {
        trace.run(A, 5, &[CALL]).run(B, 0, &[NOP, JUMP]).run(
            B,
            if window == 4 { 9 } else { 2 },
            &[RET],
        );
    });
    let stack = vec![B + 4, A + 20];
    assert_eq!(
        verdict,
        Verdict::Leak(Difference {
            kind: LeakKind::Branch,
            stack,
            after: 3,
            seed: secret_seed(4)
        })
    );
}

#[test]
fn the_earliest_difference_wins_whichever_secret_made_it() {
    let verdict = check(|trace, window| {
        trace
            .run(A, 0, &[NOP])
            .load(if window == 4 { 65 } else { 64 });
        trace
            .run(A, 1, &[JUMP])
            .run(A, if window == 3 { 9 } else { 2 }, &[RET]);
    });
    assert!(
        matches!(verdict, Verdict::Leak(Difference { kind: LeakKind::Address, stack, .. }) if stack == [A])
    );
}

#[test]
fn a_conditional_access_leaks_whichever_trace_has_it() {
    for in_reference in [false, true] {
        let verdict = check(|trace, window| {
            trace.run(A, 0, &[NOP]);
            if (window < 3) == in_reference {
                trace.store(64);
            }
        });
        assert!(matches!(
            verdict,
            Verdict::Leak(Difference {
                kind: LeakKind::Address,
                ..
            })
        ));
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
        assert!(
            matches!(verdict, Verdict::Leak(Difference { kind: LeakKind::Branch, stack, .. }) if stack == [A])
        );
    }
}

#[test]
fn a_body_that_never_repeats_is_not_blamed_on_the_secret() {
    let verdict = check(|trace, window| _ = trace.run(A, 0, &[NOP]).load(u64::from(window)));
    assert!(matches!(verdict, Verdict::Unrepeatable(_)));
}

#[test]
fn a_block_move_without_accesses_is_admitted() {
    let verdict = check(|trace, _| {
        _ = trace
            .run(A, 0, &[DC_ZVA])
            .store(0)
            .run(A, 1, &[DC_ZVA, RET])
    });
    assert_eq!(
        verdict,
        Verdict::NoneSeen {
            instructions: 3,
            unseen: Some(A + 4)
        }
    );
}
