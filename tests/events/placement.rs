//! The solver against exhaustive search.

use barebench::event::CounterSet;
use barebench::plan::{self, Choice, Claim, Conflict, Demand, Slot};
use proptest::collection::vec;
use proptest::prelude::*;
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
struct Ways<const SHARES: bool>(Vec<Choice>);

impl<const SHARES: bool> Demand for Ways<SHARES> {
    const SHARES_REGISTERS: bool = SHARES;

    fn choice(&self, number: u8) -> Option<Choice> {
        self.0.get(usize::from(number)).copied()
    }
}

type Events<const SHARES: bool> = Vec<Option<Ways<SHARES>>>;

fn agree(a: &Choice, b: &Choice) -> bool {
    let claims = || a.claims.iter().chain(&b.claims).flatten();
    claims().all(|x| claims().all(|y| x.register != y.register || x.value == y.value))
}

/// Tries every choice and every counter for each event of `subset`.
fn fits<const S: bool>(
    events: &Events<S>,
    subset: u64,
    free: u64,
    taken: &mut Vec<Choice>,
) -> bool {
    let Some(event) = events.get(subset.trailing_zeros() as usize) else {
        return true;
    };
    let rest = subset & (subset - 1);
    let Some(Ways(choices)) = event else {
        return fits(events, rest, free, taken);
    };
    choices.iter().any(|choice| {
        if !taken.iter().all(|other| agree(choice, other)) {
            return false;
        }
        taken.push(*choice);
        let mut counters = CounterSet(choice.counters.0 & free).iter();
        let found = counters.any(|counter| fits(events, rest, free & !(1 << counter), taken));
        taken.pop();
        found
    })
}

/// The fewest passes that hold the events, found by trying every partition.
fn least_passes<const S: bool>(events: &Events<S>, available: u64) -> Option<u8> {
    let all = 1usize << events.len();
    let fit: Vec<_> = (0..all)
        .map(|subset| fits(events, subset as u64, available, &mut Vec::new()))
        .collect();
    let mut least = vec![Some(0u8); all];
    for set in 1..all {
        let parts =
            std::iter::successors(Some(set), |part| Some((part - 1) & set).filter(|&p| p > 0));
        let totals = parts
            .filter(|&part| fit[part])
            .filter_map(|part| least[set & !part]);
        least[set] = totals.min().map(|passes| passes + 1);
    }
    least[all - 1].map(|passes| passes * u8::from(events.iter().any(Option::is_some)))
}

fn assert_valid<const S: bool>(events: &Events<S>, available: u64, slots: &[Slot], passes: u8) {
    let placed: Vec<_> = (events.iter().zip(slots))
        .filter_map(|(event, slot)| Some((event.as_ref()?.0[usize::from(slot.choice)], slot)))
        .collect();
    for (place, (choice, slot)) in placed.iter().enumerate() {
        assert!((choice.counters & CounterSet(available)).contains(slot.counter));
        assert!(slot.pass < passes);
        for (other, theirs) in placed[..place].iter().filter(|(_, s)| s.pass == slot.pass) {
            assert!(theirs.counter != slot.counter && agree(choice, other));
        }
    }
}

/// Checks both entry points, and gives the passes beyond the least.
fn excess<const S: bool>(events: &Events<S>, available: u64) -> u8 {
    let fit = |subset| fits(events, subset, available, &mut Vec::new());
    let least = least_passes(events, available);
    let mut slots = vec![Slot::default(); events.len()];
    match plan::one_pass(events, CounterSet(available), &mut slots) {
        Ok(()) => assert_valid(events, available, &slots, 1),
        Err(conflict) => {
            assert!(!fit(conflict.events), "{conflict}: but they fit");
            let needed = |place: usize| fit(conflict.events & !(1u64 << place));
            assert!(conflict.places().all(needed), "{conflict}: fewer collide");
        }
    }
    match (
        plan::fewest_passes(events, CounterSet(available), &mut slots),
        least,
    ) {
        (Ok(passes), Some(least)) => {
            assert_valid(events, available, &slots, passes);
            assert!(least > 1 || passes == least);
            passes - least
        }
        (Err(conflict), None) => {
            assert!(conflict.places().count() == 1 && !fit(conflict.events));
            0
        }
        (found, least) => panic!("{found:?}, but the least is {least:?}"),
    }
}

/// A subset of three general counters, a fixed one and the last of all.
fn counters() -> impl Strategy<Value = u64> {
    (1..32u64).prop_map(|bits| bits & 7 | (bits & 8) << 29 | (bits & 16) << 59)
}

fn available() -> impl Strategy<Value = u64> {
    prop_oneof![3 => Just(u64::MAX), 1 => counters()]
}

fn plain<const S: bool>(choices: usize) -> impl Strategy<Value = Events<S>> {
    let choice = (counters(), counters(), any::<bool>()).prop_map(|(a, b, narrow)| {
        Choice::on(CounterSet(if narrow && a & b != 0 { a & b } else { a }))
    });
    vec(
        prop::option::weighted(0.95, vec(choice, 1..=choices).prop_map(Ways)),
        0..8,
    )
}

fn sharing(count: std::ops::Range<usize>) -> impl Strategy<Value = Events<true>> {
    let value = || prop::option::weighted(0.4, 0..3u64);
    let choice = (counters(), [value(), value(), value()]).prop_map(|(counters, values)| Choice {
        counters: CounterSet(counters),
        claims: [0, 1, 2]
            .map(|register| values[register as usize].map(|value| Claim { register, value })),
        blocks_next: false,
    });
    vec(
        prop::option::weighted(0.95, vec(choice, 1..4).prop_map(Ways)),
        count,
    )
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn without_shared_registers_the_passes_are_the_least(events in plain::<false>(1), available in available()) {
        prop_assert_eq!(excess(&events, available), 0);
    }

    #[test]
    fn several_choices_without_claims_cost_no_pass(events in plain::<true>(3), available in available()) {
        prop_assert_eq!(excess(&events, available), 0);
    }

    #[test]
    fn shared_registers_cost_at_most_one_pass(events in sharing(0..9), available in available()) {
        prop_assert!(excess(&events, available) <= 1);
    }
}

proptest! {
    #![proptest_config(crate::seeded(20))]

    #[test]
    fn plans_of_the_greatest_size_are_valid(events in sharing(64..65)) {
        let mut slots = [Slot::default(); 64];
        let passes = plan::fewest_passes(&events, CounterSet::ANY, &mut slots)?;
        assert_valid(&events, u64::MAX, &slots, passes);
    }

    #[test]
    fn zen_s_pairs_fill_six_counters_a_pass(is_pair in vec(any::<bool>(), 1..=64)) {
        let name = |&is_pair| if is_pair { "RETIRED_SSE_AVX_FLOPS:ANY" } else { "RETIRED_INSTRUCTIONS" };
        let spec = is_pair.iter().map(name).collect::<Vec<_>>().join(",");
        let mut taken = BTreeSet::new();
        for (event, is_pair) in crate::encode("amd64_fam17h_zen2", &spec).iter().zip(is_pair) {
            let first: u8 = event.counter.parse()?;
            prop_assert!(!is_pair || first.is_multiple_of(2));
            for counter in first..=first + u8::from(is_pair) {
                prop_assert!(counter < 6 && taken.insert((event.pass, counter)));
            }
        }
        let passes = taken.last().map(|(last, _)| usize::from(*last) + 1);
        prop_assert_eq!(passes, Some(taken.len().div_ceil(6)));
    }
}

fn on(sets: &[u64]) -> Events<false> {
    let event = |&set| Some(Ways(vec![Choice::on(CounterSet(set))]));
    sets.iter().map(event).collect()
}

#[test]
fn events_keep_their_order_and_take_fixed_counters_first() {
    let mut slots = [Slot::default(); 4];
    let events = on(&[3, 3 | 1 << 32, 3, 3]);
    assert_eq!(
        plan::fewest_passes(&events, CounterSet::ANY, &mut slots),
        Ok(2)
    );
    assert_eq!(
        slots.map(|slot| (slot.pass, slot.counter)),
        [(0, 0), (0, 32), (0, 1), (1, 0)]
    );
}

#[test]
fn a_conflict_names_only_the_events_that_collide() {
    let conflict = plan::one_pass(
        &on(&[1, 12, 3, 2]),
        CounterSet::ANY,
        &mut [Slot::default(); 4],
    );
    assert_eq!(conflict, Err(Conflict { events: 0b1101 }));
    assert_eq!(
        conflict
            .unwrap_err()
            .among(&["a", "b", "c", "d"])
            .to_string(),
        "`a`, `c` and `d` compete for counters or registers: count one of them in another pass"
    );
}

#[test]
fn events_that_all_clash_take_a_pass_each() {
    let event = |value| {
        let claims = [Some(Claim { register: 0, value }), None, None];
        Some(Ways::<true>(vec![Choice {
            claims,
            ..Choice::on(CounterSet(15))
        }]))
    };
    let events: Vec<_> = (0..64).map(event).collect();
    assert_eq!(
        plan::fewest_passes(&events, CounterSet::ANY, &mut [Slot::default(); 64]),
        Ok(64)
    );
}

#[test]
fn too_many_events_or_too_few_slots_are_refused() {
    assert!(
        plan::fewest_passes(&on(&[1; 65]), CounterSet::ANY, &mut [Slot::default(); 65]).is_err()
    );
    assert!(plan::one_pass(&on(&[1, 2]), CounterSet::ANY, &mut [Slot::default()]).is_err());
}
