//! From what images sent to the results that reports are made of.

use crate::analysis::{
    Figure, Figures, Placement, blank, doubtful, remarked, simulate, timing, unsupported,
};
use crate::cargo::tools;
use crate::collect::{Boot, Collected, Counted};
use crate::events::{names, vetting};
use crate::image::Image;
use crate::request::{INSTRUCTIONS, NamedEvents, RESOURCES};
use crate::runner::Runner;
use barebench::event::Family;
use barebench::pmu::Reason;
use barebench_board::Frequency;
use barebench_report::Ceiling;
use barebench_report::results::{Benchmark, Series, Setup, Status};
use barebench_wire::{EarlyStop, Hello, Resource};
use std::collections::{HashMap, HashSet};
use std::sync::Once;

const UNPOLLED: &str = "its body returns a future, which nothing polls, so none of the work would be \
                        counted: use `bench_async`";

const NO_CONTENTION: &str = "an emulator runs its cores in turn, so the two never contend";
const THROTTLED: &str = "the board lowered its clock meanwhile, as it does when it is hot or short of power: \
                         cool it, or give it a stronger supply";

const CUT_SHORT: &str = "its calls are not known to repeat, and the rest would take too long: raise --timeout, or \
                         choose their number with --samples";

/// How an image was built. Its runner adds where it ran.
pub(crate) fn setup(image: &Image, cold: bool) -> Setup {
    let build = &image.board.build;
    let profile = if build.profile == "release" {
        "bench"
    } else {
        &build.profile
    };
    Setup {
        board: image.board.name.clone(),
        target: build.target.clone(),
        soft_float: build.soft_float.unwrap_or_else(|| {
            !build.target.is_empty() && tools::floats_in_software(&build.target)
        }),
        compiler: build.compiler.clone(),
        profile: match profile {
            "" => String::new(),
            _ => format!("{profile}, opt-level {}", build.opt_level),
        },
        cold,
        state: image
            .board
            .clock
            .filter(|_| image.board.mcu.is_some() && image.has_harness())
            .map(|clock| match image.board.timing.cache {
                Some(_) => format!("at {clock} with the flash's caches on"),
                None => format!("at {clock}"),
            }),
        flags: image.flags.clone(),
        ..Setup::default()
    }
}

/// Marks the figures as emulated if the image found that they are, though its runner did not know.
pub(crate) fn note_emulator(setup: &mut Setup, boots: &[Boot]) {
    // If the record that tells was lost, an emulator's counts must still not pass for real.
    let is_emulated = |boot: &Boot| {
        boot.hello
            .map_or(!boot.benchmarks.is_empty(), |hello| hello.emulated)
    };
    if setup.emulator.is_none() && boots.iter().any(is_emulated) {
        setup.emulator = Some(Setup::UNKNOWN_EMULATOR.to_owned());
    }
}

/// Names the CPU by the PMU and the clock that the image found, where no runner knows it.
pub(crate) fn note_cpu(setup: &mut Setup, boots: &[Boot]) {
    let hello = boots.iter().find_map(|boot| boot.hello);
    if let Some(pmu) = hello.and_then(|hello| names::detected(&hello).ok())
        && setup.cpu.is_empty()
    {
        setup.cpu = match boots.iter().find_map(|boot| boot.clock) {
            Some(hertz) => format!("{} at {}", pmu.catalog.name, Frequency(hertz.into())),
            None => pmu.catalog.name.to_owned(),
        };
    }
}

/// Says once how to get a PMU, where the runner should have given one.
pub(crate) fn warn_of_no_pmu(runner: &dyn Runner, boots: &[Boot]) {
    static WARNED: Once = Once::new();
    let lacks = |boot: &Boot| {
        boot.hello
            .is_some_and(|hello| Family::from_code(hello.family) == Some(Family::Timer))
    };
    if let Some(remedy) = runner
        .remedy_for_no_pmu()
        .filter(|_| boots.iter().any(lacks))
    {
        WARNED.call_once(|| eprintln!("warning: {remedy}"));
    }
}

/// Whether every benchmark had its turn. If not, one that is absent may still exist.
pub(crate) fn are_complete(boots: &[Boot]) -> bool {
    boots.last().is_some_and(|last| last.done) && boots.iter().all(|boot| boot.trouble.is_empty())
}

/// Adds the series that another boot took of the same benchmarks, where `is_wanted`.
pub(crate) fn join(
    all: &mut Vec<Benchmark>,
    more: Vec<Benchmark>,
    is_wanted: impl Fn(&Benchmark, &Series) -> bool,
) {
    let places: HashMap<_, _> = all
        .iter()
        .map(|benchmark| benchmark.name.clone())
        .zip(0..)
        .collect();
    for other in more {
        let Some(own) = places.get(&other.name).map(|&place| &mut all[place]) else {
            all.push(other);
            continue;
        };
        let more = other.outcome.map(|mut more| {
            more.retain(|series| is_wanted(own, series) && !has(own, &series.event));
            more
        });
        match (&mut own.outcome, more) {
            (Ok(series), Ok(more)) => series.extend(more),
            (outcome @ Ok(_), failed) => *outcome = failed,
            (Err(_), _) => {}
        }
    }
}

/// Whether a benchmark has a series of this event, with a number or without.
pub(crate) fn has(benchmark: &Benchmark, event: &str) -> bool {
    benchmark
        .outcome
        .iter()
        .flatten()
        .any(|series| series.event.eq_ignore_ascii_case(event))
}

/// The benchmarks of all the boots of one image. Trouble outside a benchmark counts as a failed one.
pub(crate) fn benchmarks(
    image: &Image,
    boots: Vec<Boot>,
    asked: &NamedEvents,
    mut figures: Figures,
) -> Vec<Benchmark> {
    let file = image.file();
    let failed = |name: String, reason: String| Benchmark {
        name,
        file: file.clone(),
        bytes: None,
        items: None,
        ceilings: Vec::new(),
        outcome: Err(reason),
    };
    let futures = image.bodies_that_return_futures();
    let mut benchmarks = Vec::new();
    let mut seen = HashSet::new();
    let mut skipped = Vec::new();
    for boot in boots {
        for collected in boot.benchmarks {
            let name = collected.name.clone();
            let ceilings = match collected.limits.as_str() {
                "" => Ok(Vec::new()),
                limits => Ceiling::parse(&[limits]),
            };
            benchmarks.push(match (collected.end.clone(), ceilings) {
                _ if !seen.insert(name.clone()) => failed(
                    format!("{name} (number {})", collected.index + 1),
                    "an earlier benchmark has the same name: rename one".to_owned(),
                ),
                (Err(reason), _) if collected.is_skipped => {
                    skipped.push((benchmarks.len(), reason));
                    Benchmark {
                        outcome: Ok(Vec::new()),
                        ..failed(name, String::new())
                    }
                }
                (Err(reason), _) => failed(name, reason + &failed_input(&collected)),
                (_, Err(error)) => failed(name, error.to_string()),
                _ if collected.was_throttled => failed(name, THROTTLED.to_owned()),
                (Ok(end), _) if futures.contains(&end.body) => failed(name, UNPOLLED.to_owned()),
                (Ok(end), Ok(ceilings)) => Benchmark {
                    ceilings,
                    name,
                    file: file.clone(),
                    bytes: end.bytes,
                    items: end.items,
                    outcome: {
                        let is_cut_short = collected.early_stop == Some(EarlyStop::CutShort);
                        let had_company = collected.had_company;
                        let figures = figures.remove(&collected.index).into_iter().flatten();
                        let mut series = series(collected, boot.hello.as_ref(), asked);
                        for figure in figures {
                            place(figure, &mut series);
                        }
                        for series in &mut series {
                            simulate::correct_advice(series);
                        }
                        let is_emulated = boot.hello.is_none_or(|hello| hello.emulated);
                        timing::add_time(&mut series, &image.board, asked, is_emulated);
                        if had_company && is_emulated {
                            series = series
                                .into_iter()
                                .map(|series| doubtful(series, NO_CONTENTION))
                                .collect();
                        }
                        for series in &mut series {
                            series.cut_short = is_cut_short.then(|| CUT_SHORT.to_owned());
                        }
                        Ok(series)
                    },
                },
            });
        }
        if !boot.trouble.is_empty() {
            let name = format!("{file} (outside a benchmark)");
            benchmarks.push(failed(name, boot.trouble.join("; ")));
        }
    }
    for (place, reason) in skipped {
        benchmarks[place].outcome = Ok(series_of_skipped(&benchmarks, asked, &reason));
    }
    benchmarks
}

/// The series of a skipped benchmark. It gets the others' events, so that it has a cell in each column.
fn series_of_skipped(all: &[Benchmark], asked: &NamedEvents, reason: &str) -> Vec<Series> {
    let measured = all
        .iter()
        .filter_map(|benchmark| benchmark.outcome.as_ref().ok())
        .find(|series| !series.is_empty());
    let mut events: Vec<_> = match measured {
        Some(all) => all.iter().map(|series| series.event.as_str()).collect(),
        None => asked.counted.iter().map(String::as_str).collect(),
    };
    if events.is_empty() {
        events.push(INSTRUCTIONS);
    }
    let skipped = |event| Series {
        status: Status::Skipped,
        ..unsupported(event, reason)
    };
    events.into_iter().map(skipped).collect()
}

/// What the counters gave in one more run of a benchmark, or why that did not end.
pub(crate) fn counts(
    image: &Image,
    collected: Collected,
    hello: Option<&Hello>,
    asked: &NamedEvents,
) -> Result<Vec<Series>, String> {
    collected.end.clone()?;
    let mut series = series(collected, hello, asked);
    timing::add_time(&mut series, &image.board, asked, false);
    Ok(series)
}

/// The end of a sentence on a sweep's failure.
fn failed_input(collected: &Collected) -> String {
    match (&collected.named_input, collected.failed_input) {
        (Some(input), Some(_)) => format!(", for the input {input}"),
        (None, Some(place)) => format!(", for input number {}", u64::from(place) + 1),
        (_, None) => String::new(),
    }
}

/// Puts an analysis's figure among the series of a benchmark.
fn place(
    Figure {
        series, placement, ..
    }: Figure,
    all: &mut Vec<Series>,
) {
    if placement == Placement::OverAllCounts {
        for count in all.iter_mut().filter(|series| !series.overhead.is_empty()) {
            count.status = series.status;
            count.reason = series.reason.clone();
        }
        return;
    }
    if placement == Placement::OverEmulatedTime {
        // `ticks` is left alone, since it never claims to be more than the emulator's clock.
        let is_clock = |counted: &&mut Series| {
            counted.reason.as_deref() == Some(Reason::EMULATED_TIME.text())
                && !counted.event.eq_ignore_ascii_case("ticks")
        };
        for clock in all.iter_mut().filter(is_clock) {
            clock.status = series.status;
            clock.reason = series.reason.clone();
        }
        return;
    }
    let mut earlier = all.iter_mut();
    match earlier.find(|counted| counted.event.eq_ignore_ascii_case(&series.event)) {
        Some(counted) if placement == Placement::AsRemark && counted.status.has_value() => {
            counted.status = counted.status.max(series.status);
            counted.lower_bound |= series.lower_bound;
            counted.reason = series.reason;
        }
        Some(_) if placement == Placement::AsRemark => {}
        Some(counted) if counted.status.has_value() && placement != Placement::Instead => {}
        Some(uncounted) => *uncounted = series,
        None if matches!(placement, Placement::Always | Placement::Instead) => all.push(series),
        None => {}
    }
}

fn series(mut collected: Collected, hello: Option<&Hello>, asked: &NamedEvents) -> Vec<Series> {
    if !asked.wants_counts() {
        collected.series.clear();
    }
    collected
        .series
        .sort_by_key(|counted| counted.series.position);
    let counted = collected.series.into_iter().map(
        |Counted {
             series,
             readings: [samples, overhead, yardstick],
             first,
             costliest,
             totals,
         }| {
            let name = names::shown(&series, &asked.counted, hello);
            let mut result = Series {
                pass: series.pass,
                batch: series.batch,
                step: series.step,
                costliest: costliest.filter(|_| samples.iter().any(|&sample| sample != samples[0])),
                samples,
                first,
                overhead,
                yardstick,
                totals,
                yardstick_adds: series.yardstick,
                disturbed: series.disturbed,
                ..blank(name, series.reason.map(Reason::from_code))
            };
            if let Some(hello) = hello {
                vetting::vet(&mut result, &series, hello, &asked.names);
            }
            if totals.is_some() && result.samples.first() != result.samples.last() {
                result = remarked(result, "it is the mean, as a region keeps no median");
            }
            result
        },
    );
    let used = RESOURCES.iter().filter_map(|&(name, resource)| {
        let is_asked = asked.resources.contains(&resource);
        let Some(used) = collected.used.iter().find(|used| used.resource == resource) else {
            let reason = Some("the body is not async: measure one with `bench_async`".to_owned());
            let status = Status::Unsupported;
            let lacking = || Series {
                status,
                reason,
                ..blank(name.to_owned(), None)
            };
            return (is_asked && resource == Resource::Polls).then(lacking);
        };
        (is_asked || asked.wants_defaults()).then(|| Series {
            samples: used.amount.ok().into_iter().collect::<Vec<_>>(),
            first: used.first,
            costliest: used.costliest.clone().filter(|_| used.amount != Ok(0)),
            ..blank(name.to_owned(), used.amount.err().map(Reason::from_code))
        })
    });
    counted.chain(used).collect()
}
