//! Walks the clues of two calls side by side, and finds every place where they differ.

use super::clues::{Clue, Packed};
use super::graph::{Graph, RETURN};

pub(super) struct Difference<'a> {
    pub(super) clue: Clue,
    /// The other call's clue, if it had one at this instruction too.
    pub(super) other: Option<Clue>,
    /// How many clues of the second call came before the difference.
    pub(super) position: usize,
    /// After a branch: what each call did until they met again, which nothing is compared with.
    pub(super) apart: [&'a [Packed]; 2],
}

/// Reports each difference between the clues of two calls. `graph` must hold both calls.
pub(super) fn compare(
    calls: [&[Packed]; 2],
    graph: &mut Graph,
    mut report: impl FnMut(Difference<'_>),
) {
    let mut rests = calls;
    while let [[first, ..], [second, ..]] = rests {
        let clues = [first, second].map(Clue::unpack);
        // Both calls are in the same straight code, so the lower address comes first.
        let order = |clue: Clue| (clue.at, clue.is_branch());
        let clue = std::cmp::min_by_key(clues[0], clues[1], |&clue| order(clue));
        let has_it = clues.map(|own| order(own) == order(clue));
        let position = calls[1].len() - rests[1].len();
        rests = [0, 1].map(|side| &rests[side][usize::from(has_it[side])..]);
        if has_it == [true; 2] && clues[0].value == clues[1].value {
            continue;
        }
        let mut apart = [&[][..]; 2];
        if clue.is_branch() {
            // A call without this clue ran on past the instruction.
            let targets = [0, 1].map(|side| {
                if has_it[side] {
                    clues[side].value
                } else {
                    clue.at + 1
                }
            });
            let lengths = until_they_meet(rests, targets, clue.depth, graph.join(clue.at));
            apart = [0, 1].map(|side| &rests[side][..lengths[side]]);
            rests = [0, 1].map(|side| &rests[side][lengths[side]..]);
        }
        report(Difference {
            clue,
            other: (has_it == [true; 2]).then_some(clues[1]),
            position,
            apart,
        });
    }
}

/// The clues that each call takes from `targets`, before both are in the same code again.
fn until_they_meet(rests: [&[Packed]; 2], targets: [u64; 2], depth: u32, join: u64) -> [usize; 2] {
    let clues = |side: usize| rests[side].iter().map(Clue::unpack);
    let joins = |clue: &Clue| clue.depth == depth && clue.is_branch() && clue.at == join;
    let ends = [0, 1].map(|side| clues(side).position(|clue| clue.depth < depth || joins(&clue)));
    let has_joined =
        |side: usize| ends[side].is_some_and(|end| joins(&Clue::unpack(&rests[side][end])));
    let ends = [0, 1].map(|side| ends[side].unwrap_or(rests[side].len()));
    if !has_joined(0) || !has_joined(1) {
        return match join {
            RETURN => ends,
            _ => until_they_meet(rests, targets, depth, RETURN),
        };
    }
    // The calls share the straight code before the join, from where the later of them entered it.
    let before = |side: usize| clues(side).take(ends[side]).rev();
    let entry = |side: usize| {
        before(side)
            .find(Clue::is_branch)
            .map_or(targets[side], |branch| branch.value)
    };
    let shared = entry(0).max(entry(1));
    [0, 1].map(|side| {
        ends[side]
            - (before(side).take_while(|clue| !clue.is_branch() && clue.at >= shared)).count()
    })
}
