use super::*;
use crate::{Profile, Tally};

fn tally(body: impl Fn(&mut Trace)) -> Tally {
    Trace::default()
        .benchmark(body)
        .analyse(Profiler::new(None, false))
        .unwrap()
        .remove(0)
}

fn profile(body: impl Fn(&mut Trace)) -> Profile {
    Profile::named_by(tally(body), |address| vec![frame(address)])
}

/// Each function's name, own cost and inclusive cost, sorted by name.
fn costs(profile: &Profile) -> Vec<(&str, u64, u64)> {
    let mut costs: Vec<_> = profile
        .functions()
        .into_iter()
        .map(|(name, cost)| (name, cost.own, cost.inclusive))
        .collect();
    costs.sort();
    costs
}

/// `a` calls `b` three times, and `b` ends in a jump to `c`.
fn calls_and_a_tail_call(trace: &mut Trace) {
    for _ in 0..3 {
        trace
            .run(A, 0, &[NOP, CALL])
            .run(B, 0, &[NOP, NOP, JUMP])
            .run(C, 0, &[NOP, NOP, NOP, RET]);
        trace.run(A, 2, &[JUMP]);
    }
    trace.run(A, 3, &[RET]);
}

#[test]
fn a_tail_call_counts_towards_its_caller() {
    assert_eq!(tally(calls_and_a_tail_call).overhead, 1);
    let profile = profile(calls_and_a_tail_call);
    assert_eq!(
        costs(&profile),
        [("a", 10, 31), ("b", 9, 21), ("c", 12, 12)]
    );
    let (_, call) = profile
        .lines()
        .into_iter()
        .find(|(line, _)| **line == frame(A + 4))
        .unwrap();
    assert_eq!((call.own, call.inclusive), (3, 24));
}

#[test]
fn a_conditional_call_or_return_that_is_not_taken_changes_nothing() {
    let profile = profile(|trace| {
        trace
            .run(A, 0, &[CALL])
            .run(A, 1, &[CALL])
            .run(B, 0, &[RET])
            .run(B, 1, &[RET])
            .run(A, 2, &[RET]);
    });
    assert_eq!(costs(&profile), [("a", 3, 5), ("b", 2, 2)]);
}

#[test]
fn recursion_counts_once_and_keeps_the_callers_that_it_passed() {
    // a -> b -> c -> b -> c -> ... -> b -> d
    let profile = profile(|trace| {
        trace.run(A, 0, &[CALL]);
        for _ in 0..1000 {
            trace.run(B, 0, &[CALL]).run(C, 0, &[CALL]);
        }
        trace
            .run(B, 0, &[CALL])
            .run(D, 0, &[NOP, RET])
            .run(B, 1, &[RET]);
        for _ in 0..1000 {
            trace.run(C, 1, &[RET]).run(B, 1, &[RET]);
        }
        trace.run(A, 1, &[RET]);
    });
    assert_eq!(
        costs(&profile),
        [
            ("a", 2, 4006),
            ("b", 2002, 4004),
            ("c", 2000, 4002),
            ("d", 2, 2)
        ]
    );
}

#[test]
fn a_return_may_skip_frames_and_an_exception_is_a_call() {
    let profile = profile(|trace| {
        trace
            .run(A, 0, &[CALL])
            .run(B, 0, &[CALL])
            .run(C, 0, &[RET]);
        trace
            .run(A, 1, &[NOP])
            .run(D, 0, &[NOP, ERET])
            .run(A, 1, &[NOP])
            .run(A, 2, &[RET]);
    });
    // The instruction that faulted and ran again counts once.
    assert_eq!(
        costs(&profile),
        [("a", 3, 7), ("b", 1, 2), ("c", 1, 1), ("d", 2, 2)]
    );
}

#[test]
fn own_counts_stay_exact_when_there_are_too_many_call_paths() {
    let body = |trace: &mut Trace| {
        for outer in 0..200 {
            trace.run(A, outer, &[CALL]);
            for inner in 0..200 {
                trace.run(B, inner, &[CALL]).run(C, 0, &[RET]);
            }
            trace.run(B, 200, &[RET]);
        }
    };
    let tally = tally(body);
    assert!(tally.truncated);
    let profile = Profile::named_by(tally, |address| vec![frame(address)]);
    let own: Vec<_> = costs(&profile).iter().map(|cost| cost.1).collect();
    assert_eq!(own, [200, 200 * 201, 200 * 200]);
}

/// As `calls_and_a_tail_call`, with an inlined function in the middle of `c`.
fn with_inlining() -> Profile {
    let inlined = Frame {
        function: "<[u8; 4] as T>::f".into(),
        line: Some(("src/t.rs".into(), 7)),
    };
    Profile::named_by(tally(calls_and_a_tail_call), |address| {
        match address.checked_sub(C) {
            Some(4 | 8) => vec![inlined.clone(), frame(C + 4)],
            _ => vec![frame(address)],
        }
    })
}

#[test]
fn callgrind_annotate_finds_the_same_costs() {
    let file = tempfile::NamedTempFile::new().unwrap();
    with_inlining()
        .write_callgrind("test", "Instructions", &file)
        .unwrap();
    let annotate = |option| {
        let mut command = std::process::Command::new("callgrind_annotate");
        let output = command
            .args([option, "--auto=no", "--threshold=100", "--show-percs=no"])
            .arg(file.path())
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        String::from_utf8_lossy(&output.stdout)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let own = annotate("--inclusive=no");
    assert!(own.contains("10 src/a.rs:a 9 src/b.rs:b 6 src/"), "{own}");
    let inclusive = annotate("--inclusive=yes");
    assert!(
        inclusive
            .contains("31 src/a.rs:a 21 src/b.rs:b 12 src/c.rs:c 6 src/t.rs:<[u8; 4] as T>::f"),
        "{inclusive}"
    );
    let tree = annotate("--tree=calling");
    assert!(
        tree.contains("21 > src/b.rs:b (3x)") && tree.contains("T>::f (3x)"),
        "{tree}"
    );
}

#[test]
fn a_flame_graph_keeps_names_as_text() {
    let mut svg = Vec::new();
    with_inlining()
        .write_flame_graph("</text><script>", "instructions", &mut svg)
        .unwrap();
    let svg = String::from_utf8(svg).unwrap();
    assert!(svg.contains("<title>b (21 instructions"), "{svg}");
    assert!(
        svg.contains("<title>&lt;[u8, 4] as T&gt;::f (6 instructions"),
        "{svg}"
    );
    assert!(!svg.contains("</text><script>"));
}

#[test]
fn samples_count_towards_their_functions() {
    let profile = Profile::named_by(Tally::of_samples([A, B, A + 4, A]), |address| {
        vec![frame(address)]
    });
    assert_eq!(costs(&profile), [("a", 3, 3), ("b", 1, 1)]);
}
