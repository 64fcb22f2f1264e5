//! Checks each count of instructions against the trace of the same call.
//!
//! A counter cannot tell that a body reset it, and an emulator's runs on while the core sleeps or
//! another core works. A trace sees only the core's own instructions.

use super::{
    Figure, Placement, Sight, blank, costliest_sample, filled, surveyed, timing, unsupported,
};
use crate::collect::Collected;
use crate::request::INSTRUCTIONS;
use crate::runner::Abilities;
use barebench::{Event, Generic};
use barebench_board::Board;
use barebench_report::number;
use barebench_report::results::{Series, Status};
use barebench_trace::{Priced, Spent};
use barebench_wire::Role;

/// What a trace adds to the counts of an emulator.
pub(crate) fn remarks(board: &Board, abilities: &Abilities, sight: &Sight) -> Vec<Figure> {
    let costs = surveyed(sight).ok().map(|surveyed| &surveyed.costs);
    let mut figures = Vec::new();
    if !costs.is_some_and(has_stand_in) {
        figures.push(Figure::new(
            timing::unmodelled(board),
            Placement::OverEmulatedTime,
        ));
    }
    if abilities.counts_only_in_a_trace {
        let own = surveyed(sight).map_or_else(
            |reason| unsupported(INSTRUCTIONS, reason),
            |surveyed| {
                filled(
                    blank(INSTRUCTIONS.to_owned(), None),
                    surveyed.costs.spent.map(|spent| spent.instructions),
                )
            },
        );
        figures.push(Figure {
            costliest_sample: costliest_sample(&own.samples),
            series: own,
            placement: Placement::IfAsked,
        });
    }
    let remark = costs.map(|costs| qualified(blank(INSTRUCTIONS.to_owned(), None), costs));
    figures.extend(
        remark
            .filter(|remark| remark.reason.is_some())
            .map(|remark| Figure::new(remark, Placement::AsRemark)),
    );
    figures
}

/// Adds to a series of instructions a remark on any wait or `rep` rounds that the trace shows.
pub(super) fn qualified(series: Series, costs: &Priced) -> Series {
    let calls = costs.spent.calls.iter().chain(&costs.spent.first);
    match (&costs.wait, calls.map(|call| call.rounds).max()) {
        (Some(wait), _) => super::lower_bound(series, &timing::waiting(wait)),
        (None, Some(rounds @ 1..)) => Series {
            reason: Some(format!(
                "{} of a call's instructions are rounds of `rep`, of which a real core does many in a cycle",
                number(rounds as f64)
            )),
            ..series
        },
        (None, _) => series,
    }
}

/// Whether a trap handler emulates the counters, which shows as a trap even in the empty window. The
/// counters then read what the handler makes them, and the trace has its instructions among the body's.
fn has_stand_in(costs: &Priced) -> bool {
    costs.spent.empty.is_some_and(|empty| empty.exceptions > 0)
}

/// What takes the place of a benchmark's counts, if the trace contradicts them.
pub(crate) fn figures(benchmark: &Collected, sight: &Sight) -> Vec<Figure> {
    let mut figures = contradictions(benchmark, sight);
    if figures.is_empty()
        && sight
            .as_ref()
            .is_ok_and(|watched| watched.wrote_to_a_counter)
    {
        figures.push(prohibited(
            "the body writes to a counter or to its settings, so the counts are wrong".to_owned(),
        ));
    }
    figures
}

fn prohibited(reason: String) -> Figure {
    let series = Series {
        status: Status::Prohibited,
        reason: Some(reason),
        ..blank(String::new(), None)
    };
    Figure::new(series, Placement::OverAllCounts)
}

fn contradictions(benchmark: &Collected, sight: &Sight) -> Vec<Figure> {
    let (Ok(watched), Ok(surveyed)) = (sight, surveyed(sight)) else {
        return Vec::new();
    };
    let traced = &surveyed.costs.spent;
    if watched.shared_its_time {
        let own = filled(
            blank(INSTRUCTIONS.to_owned(), None),
            traced.map(|spent| spent.instructions),
        );
        let reason =
            "another core ran during its calls, and the emulator's counters count both".to_owned();
        return vec![prohibited(reason), Figure::new(own, Placement::IfAsked)];
    }

    // Only the first pass is compared with the trace, as a later pass makes calls of its own.
    let instructions = Event::from(Generic::Instructions).into();
    let counted = benchmark
        .series
        .iter()
        .find(|counted| counted.series.event == instructions && counted.series.pass == 0);
    let overheads = counted.and_then(|counted| {
        counted.readings[Role::Empty as usize]
            .iter()
            .min()
            .zip(traced.empty)
    });
    let Some((counted, (&counted_empty, traced_empty))) = counted.zip(overheads) else {
        return Vec::new();
    };
    if has_stand_in(&surveyed.costs) {
        return Vec::new();
    }
    let first = counted.first.map(|first| first.reading).zip(traced.first);
    let later = counted.readings[Role::Body as usize]
        .iter()
        .copied()
        .zip(traced.calls.iter().copied());
    let mut excuses = watched.stray_interrupts;
    let is_contradicted = |&(reading, spent): &(u64, Spent)| {
        let counted = reading.saturating_add(traced_empty.instructions);
        let traced = spent.instructions + counted_empty;
        // Cores differ in whether an instruction that traps counts.
        if counted.abs_diff(traced) <= spent.exceptions {
            return false;
        }
        // An interrupt can only add to a count.
        let is_excused = counted > traced && excuses > 0;
        excuses -= usize::from(is_excused);
        !is_excused
    };
    let contradiction = later.chain(first).find(is_contradicted).map(|(_, spent)| {
        prohibited(format!(
            "the body sleeps, writes to the counter or follows the clock, so the count is wrong. In a \
             trace, the call runs {} instructions",
            number(spent.instructions.saturating_sub(traced_empty.instructions) as f64)
        ))
    });
    contradiction.into_iter().collect()
}
