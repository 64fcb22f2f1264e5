//! From a request to the fewest boots that answer it, and from those to results.
//!
//! One traced boot counts every call and feeds every analysis. The stack and the heap take a second,
//! beside the first, as a painted call cannot also be counted. Both make the same calls.

mod errand;
pub(crate) mod firmware;
mod inputs;
mod reruns;
mod side_by_side;
pub(crate) mod trials;

pub(crate) use reruns::{Reruns, rerun_in_turn};

use crate::analysis::{Figures, audit, layout, pmu_model, simulate, sizes, timing};
use crate::collect::{Collected, Rig};
use crate::image::Image;
use crate::output::results;
use crate::request::{NamedEvents, Request, Size, Wanted, caches};
use anyhow::{Context, Result, ensure};
use barebench_board::Chip;
use barebench_report::Ceiling;
use barebench_report::results::{Benchmark, Run, Series};
use barebench_trace::Questions;
use barebench_wire::{Options, Resource};
use errand::{Errand, ErrandResult};
use side_by_side::side_by_side;
use std::collections::BTreeSet;

/// How much slower a trace is that has every value of the stack pointer.
const STACK_POINTER_SLOWDOWN: u64 = 8;

/// Measures the images of one board, of which there is at least one. `ceilings` hold for every benchmark.
pub(crate) fn measure(
    rig: &Rig,
    images: &[Image],
    request: &Request,
    ceilings: &[Ceiling],
) -> Result<Run> {
    let mut run = Run {
        setup: results::setup(&images[0], request.cold),
        benchmarks: Vec::new(),
        filtered: !request.filters.filters.is_empty(),
        all_files: false,
    };
    rig.runner.describe(&mut run.setup)?;
    run.setup.cpu.extend(
        request
            .simulated
            .map(|asked| caches::overrides(asked, &images[0].board)),
    );
    for image in images {
        let mut benchmarks = answer(rig, image, request, &mut run)?;
        // Only a benchmark's results tell what it counts, and which limits its code states.
        let is_limited = |benchmark: &Benchmark, series: &Series| {
            limited(benchmark, ceilings).any(|event| event.eq_ignore_ascii_case(&series.event))
        };
        let lacking = unmeasured(&benchmarks, ceilings);
        if !lacking.is_empty() {
            let events = Wanted::parse_all(&lacking)?;
            let more = answer(
                rig,
                image,
                &Request {
                    events,
                    limited: Vec::new(),
                    placements: 0,
                    ..request.clone()
                },
                &mut run,
            );
            let more = more.with_context(|| {
                format!("cannot measure {} for its limit", lacking.join(" and "))
            })?;
            results::join(&mut benchmarks, more, is_limited);
        }
        run.benchmarks.extend(benchmarks);
    }
    Ok(run)
}

/// Runs an image's benchmarks, and notes in `run` what its boots showed.
fn answer(rig: &Rig, image: &Image, request: &Request, run: &mut Run) -> Result<Vec<Benchmark>> {
    let (options, asked) = request.resolve(|| rig.identify(image))?;
    let questions = questions(rig, image, request, &options, &asked)?;
    let errands = errands(rig, options, &asked, questions.as_ref());
    let mut all = side_by_side(rig, &errands, |errand| errand.run(rig, image))?.into_iter();
    let mut findings = all.next().context("nothing was planned")?;
    for more in all {
        findings.merge(more.boots, add_resources);
    }

    results::note_emulator(&mut run.setup, &findings.boots);
    results::warn_of_no_pmu(&*rig.runner, &findings.boots);
    run.filtered |= !results::are_complete(&findings.boots);
    let mut figures = figures(
        rig,
        image,
        &asked,
        &questions.unwrap_or_default(),
        &findings,
    )?;
    inputs::name(rig, image, &findings, &mut figures)?;
    inputs::name_failures(rig, image, &mut findings)?;
    Ok(results::benchmarks(image, findings.boots, &asked, figures))
}

/// What a trace of the counted calls must answer, if the board can be traced.
fn questions(
    rig: &Rig,
    image: &Image,
    request: &Request,
    options: &Options<'_>,
    asked: &NamedEvents,
) -> Result<Option<Questions>> {
    if rig.runner.traceable().is_none() {
        return Ok(None);
    }
    let wants_cycles = !timing::names_of_cycles(asked).is_empty();
    ensure!(
        request.placements == 0 || wants_cycles,
        "--placements shows how far `cycles` can move: add that to --events"
    );
    let is_needed = |chip: &Chip| {
        wants_cycles
            || options
                .events
                .iter()
                .any(|&code| pmu_model::gives(chip, code))
    };
    let chip = timing::chip(&image.board)?.filter(is_needed);
    let mut questions = Questions {
        layout: layout::steady(image, chip.as_ref()),
        placements: layout::scattered(
            image,
            if chip.is_some() {
                request.placements
            } else {
                0
            },
        )?,
        chip,
        caches: request
            .simulated
            .map(|asked| caches::shapes(asked, &image.board))
            .transpose()?,
        code: !asked.sizes().is_empty(),
        stack: None,
        is_cold: request.cold,
    };
    if asked.sizes().contains(&Size::StackDepth) && rig.runner.abilities().traces {
        questions.stack = Some(image.reach_of_stack_pointer()?);
    }
    Ok(Some(questions))
}

/// The boot that counts, and the one for the stack and the heap. There is at least one.
fn errands<'a>(
    rig: &Rig,
    options: Options<'a>,
    asked: &NamedEvents,
    questions: Option<&Questions>,
) -> Vec<Errand<'a>> {
    let needs_windows =
        questions.is_some_and(|questions| questions.code || questions.caches.is_some());
    let needs_calls =
        asked.wants_counts() || needs_windows || asked.resources.contains(&Resource::Polls);
    let paints = options.stack || options.heap;
    let slowdown = questions
        .and_then(|questions| questions.stack.as_ref())
        .map_or(1, |_| STACK_POINTER_SLOWDOWN);

    let counting = Errand {
        options: Options {
            stack: false,
            heap: false,
            uncounted: false,
            budget: rig.budget().div_ceil(slowdown),
            // The sizes of code need only the body's address, which one sample gives.
            samples: if needs_calls {
                options.samples
            } else {
                Some(1)
            },
            ..options.clone()
        },
        questions: questions.cloned(),
    };
    let painting = Errand {
        options: Options {
            uncounted: true,
            ..options
        },
        questions: questions.map(|_| Questions::default()),
    };
    [
        (needs_calls || !paints).then_some(counting),
        paints.then_some(painting),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Adds what the boot for the stack and the heap has found of a benchmark.
fn add_resources(counted: &mut Collected, painted: Collected) {
    counted.used.extend(
        painted
            .used
            .into_iter()
            .filter(|used| used.resource != Resource::Polls),
    );
    if counted.end.is_ok() {
        counted.end = painted.end;
    }
}

/// Runs every analysis on what the boots have brought.
fn figures(
    rig: &Rig,
    image: &Image,
    asked: &NamedEvents,
    questions: &Questions,
    findings: &ErrandResult,
) -> Result<Figures> {
    let mut all = sizes::figures(image, asked.sizes(), &findings.boots, &findings.sights)?;
    let hello = findings.boots.iter().find_map(|boot| boot.hello);
    for benchmark in findings.benchmarks() {
        let Some(sight) = findings.sights.get(&benchmark.index) else {
            continue;
        };
        // The audit comes first, as it speaks of the counters alone.
        let mut figures = audit::figures(benchmark, sight);
        if !rig.runner.abilities().real_cycles {
            figures.extend(audit::remarks(&image.board, &rig.runner.abilities(), sight));
        }
        figures.extend(
            questions
                .chip
                .iter()
                .flat_map(|chip| timing::figures(chip, asked, benchmark, sight)),
        );
        // `--simulate` asks for caches of its own.
        if let (Some(chip), None) = (&questions.chip, questions.caches) {
            figures.extend(pmu_model::figures(
                chip,
                asked,
                benchmark,
                hello.as_ref(),
                sight,
            ));
        }
        figures.extend(all.remove(&benchmark.index).into_iter().flatten());
        figures.extend(
            questions
                .caches
                .into_iter()
                .flat_map(|shapes| simulate::figures(shapes, asked, sight)),
        );
        all.insert(benchmark.index, figures);
    }
    Ok(all)
}

/// The events on which a benchmark has an absolute limit.
fn limited<'a>(benchmark: &'a Benchmark, ceilings: &'a [Ceiling]) -> impl Iterator<Item = &'a str> {
    ceilings
        .iter()
        .chain(&benchmark.ceilings)
        .map(|ceiling| ceiling.event.as_str())
}

/// The limited events for which a finished benchmark has no series.
fn unmeasured(benchmarks: &[Benchmark], ceilings: &[Ceiling]) -> Vec<String> {
    let finished = benchmarks
        .iter()
        .filter(|benchmark| benchmark.outcome.is_ok());
    let lacking = finished.flat_map(|benchmark| {
        limited(benchmark, ceilings).filter(|event| !results::has(benchmark, event))
    });
    let lacking: BTreeSet<_> = lacking.map(str::to_lowercase).collect();
    lacking.into_iter().collect()
}
