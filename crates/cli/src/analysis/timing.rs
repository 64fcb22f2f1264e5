//! `cycles` from a model of the core, and `time` from cycles and a clock.

use super::{
    Figure, Placement, Sight, blank, costliest_sample, doubtful, filled, lower_bound, surveyed,
    unsupported,
};
use crate::collect::{Collected, Counted};
use crate::request::{CYCLES, NamedEvents, TIME};
use anyhow::Result;
use barebench::{Event, Generic};
use barebench_board::{Board, Chip, Core};
use barebench_report::results::{Series, Status};
use barebench_trace::{Gaps, Priced};
use std::collections::BTreeMap;

/// The names under which a Cortex-M counts cycles.
const CYCLES_NAMES: [&str; 3] = [CYCLES, "cpu-cycles", "CYCCNT"];
/// The median cycles of a benchmark, with a sample for each of the layouts of `--placements`.
const BY_PLACEMENT: &str = "cycles-by-placement";
/// How many instructions that could not be timed a note names.
const MOST_NAMED: usize = 3;

pub(crate) fn has_model(board: &Board) -> bool {
    !matches!(chip(board), Ok(None))
}

/// The chip that stands for a board in a timing model, if one gives its cycles.
pub(crate) fn chip(board: &Board) -> Result<Option<Chip>> {
    let traces = crate::runner::of(board).is_ok_and(|runner| runner.abilities().traces);
    Ok(if traces { board.chip()? } else { None })
}

/// The names under which a request wants cycles.
pub(crate) fn names_of_cycles(asked: &NamedEvents) -> Vec<&str> {
    let is_cycles = |name: &&str| {
        CYCLES_NAMES
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name))
    };
    let named = asked.counted.iter().map(String::as_str).filter(is_cycles);
    named
        .chain(asked.wants_defaults().then_some(CYCLES))
        .collect()
}

/// The modelled cycles of one benchmark, if they are wanted.
pub(crate) fn figures(
    chip: &Chip,
    asked: &NamedEvents,
    benchmark: &Collected,
    sight: &Sight,
) -> Vec<Figure> {
    if asked.wants_defaults() && !wants_cycles(benchmark) {
        return Vec::new();
    }
    let series = surveyed(sight).map_or_else(
        |reason| unsupported(CYCLES, reason),
        |surveyed| modelled(chip, &surveyed.costs),
    );
    let figure = |name: &str| Figure {
        series: Series {
            event: name.to_owned(),
            ..series.clone()
        },
        placement: Placement::Instead,
        costliest_sample: costliest_sample(&series.samples),
    };
    let placements = surveyed(sight).map_or(&[][..], |surveyed| &surveyed.placements);
    let by_placement = (!placements.is_empty())
        .then(|| Figure::new(by_placement(&series, placements), Placement::Always));
    names_of_cycles(asked)
        .into_iter()
        .map(figure)
        .chain(by_placement)
        .collect()
}

fn by_placement(cycles: &Series, placements: &[Priced]) -> Series {
    let median = |priced: &Priced| {
        let mut cycles = priced.spent.map(|spent| spent.cycles);
        cycles.calls.sort_unstable();
        Some(
            cycles
                .calls
                .get(cycles.calls.len() / 2)?
                .saturating_sub(cycles.empty?),
        )
    };
    Series {
        event: BY_PLACEMENT.to_owned(),
        reason: Some(format!(
            "the median call in each of {} layouts of the code",
            placements.len()
        )),
        samples: placements.iter().filter_map(median).collect(),
        overhead: Vec::new(),
        first: None,
        ..cycles.clone()
    }
}

/// False if the benchmark's code chose events other than the default, and no cycles among them.
fn wants_cycles(benchmark: &Collected) -> bool {
    let is = |generic: Generic| {
        move |counted: &Counted| counted.series.event == Event::from(generic).into()
    };
    let series = || benchmark.series.iter();
    series().all(is(Generic::Instructions)) || series().any(is(Generic::Cycles))
}

/// A chip with its flash as the firmware had it for the last of some calls.
pub(super) fn as_set_up(chip: &Chip, priced: &Priced) -> Chip {
    priced
        .flash
        .last()
        .map_or_else(|| chip.clone(), |&settings| chip.with(settings))
}

/// The cycles that a model gave some calls.
pub(crate) fn modelled(chip: &Chip, priced: &Priced) -> Series {
    let chip = &as_set_up(chip, priced);
    let series = Series {
        status: Status::Simulated,
        reason: Some(note(chip, &priced.gaps)),
        model: Some(chip.to_string()),
        revision: barebench_timing::REVISION,
        lower_bound: priced.gaps.slept || !priced.gaps.unknown.is_empty(),
        ..blank(CYCLES.to_owned(), None)
    };
    let series = filled(series, priced.spent.map(|spent| spent.cycles));
    let series = match priced.flash.len() {
        ..=1 => series,
        _ => doubtful(
            series,
            "the firmware set the flash up otherwise for some earlier calls",
        ),
    };
    match &priced.wait {
        Some(wait) => lower_bound(series, &waiting(wait)),
        None => series,
    }
}

/// What is wrong with the figures of a call that waits at this instruction.
pub(super) fn waiting(instruction: &str) -> String {
    format!(
        "it waits for a clock or a device with {instruction}, for as long as that takes when emulated and not on a chip"
    )
}

/// What stands for cycles that neither a core nor a model gives.
pub(crate) fn unmodelled(board: &Board) -> Series {
    let reason = format!(
        "{} is emulated and has no timing model: use `instructions`, or a board with cycles, such as cortex-m4, cortex-a53 or ibex",
        board.name
    );
    unsupported(CYCLES, reason)
}

/// Names the model, its measured error, and what it could not time.
pub(crate) fn note(chip: &Chip, gaps: &Gaps) -> String {
    let mut note = format!("from a model of the {chip}. {}", chip.measured_error());
    let list = |all: &BTreeMap<u64, String>| {
        let named = all
            .values()
            .take(MOST_NAMED)
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(", ");
        match all.len().saturating_sub(MOST_NAMED) {
            0 => named,
            more => format!("{named} and {more} more"),
        }
    };
    if !gaps.unknown.is_empty() {
        let unknown = list(&gaps.unknown);
        note += &format!(". The model does not know {unknown}, and gave each one cycle");
    }
    if !gaps.unread.is_empty() {
        note += &format!(
            ". This QEMU hid the operands of {}, so each has its longest time",
            list(&gaps.unread)
        );
    }
    if gaps.used_fpu {
        note += match chip.core {
            Core::CortexM4 => {
                ". On three routines in floating point it is up to 7% below a real chip"
            }
            Core::CortexM7 => {
                ". On three routines in single precision it is 2% to 5% below a real chip"
            }
            _ => ". The FPU's times are from manuals, and no recording has confirmed them",
        };
    }
    if gaps.ran_from_ram {
        note += ". Code ran from RAM, and no recording of whole programs has confirmed those times";
    }
    if gaps.missed {
        note += ". Over a tenth of some calls went on cache misses or mispredictions, whose times rest on few recordings";
    }
    if !gaps.unconfirmed.is_empty() {
        let kinds: Vec<_> = gaps.unconfirmed.iter().copied().collect();
        note += &format!(
            ". No recording has confirmed the times of {}",
            kinds.join("; ")
        );
    }
    if gaps.slept {
        note += ". The time that the core slept is left out";
    }
    note
}

/// Puts `time` after `cycles`, if `time` was asked for, or by default if it has a value.
pub(crate) fn add_time(
    all: &mut Vec<Series>,
    board: &Board,
    asked: &NamedEvents,
    is_emulated: bool,
) {
    let Some(place) = all.iter().position(|series| series.event == CYCLES) else {
        return;
    };
    let time = if is_emulated && all[place].model.is_none() {
        time(&unmodelled(board), board)
    } else {
        time(&all[place], board)
    };
    if asked.time || (asked.wants_defaults() && time.status.has_value()) {
        all.insert(place + 1, time);
    }
    if asked.cycles_are_for_time {
        all.remove(place);
    }
}

/// The nanoseconds that some cycles take on a board.
pub(crate) fn time(cycles: &Series, board: &Board) -> Series {
    match board.clock {
        None if cycles.status.has_value() => {
            let reason = format!("{} has no clock: give one, as in --clock 64MHz", board.name);
            unsupported(TIME, reason)
        }
        clock => Series {
            event: TIME.to_owned(),
            scale: clock.map_or(1.0, |hertz| 1e9 / hertz.0 as f64),
            model: cycles
                .model
                .as_ref()
                .zip(clock)
                .map(|(model, clock)| format!("{model}, at {clock}")),
            ..cycles.clone()
        },
    }
}
