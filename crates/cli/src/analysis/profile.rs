//! Where a profile comes from.

use super::calls::{CROSSES, STARTS_COLD};
use super::findings::Finding;
use super::tracing::Traced;
use super::{layout, timing};
use crate::collect::{Boot, Rig, TracedBoots};
use crate::image::Image;
use crate::request::Filters;
use anyhow::{Result, bail};
use barebench::pmu::Reason;
use barebench_board::Chip;
use barebench_report::results::Setup;
use barebench_trace::windows::Stretch;
use barebench_trace::{CycleSource, Detail, Profiler, Tally};
use barebench_wire::{Action, EarlyStop, Options};

/// What a profile counts.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    /// The instructions of one call, of which `overhead` are also in the call of an empty body.
    Instructions { overhead: u64 },
    /// The instructions of `calls` calls, in an image with no harness. A whole run has `None`.
    Calls { calls: Option<u64> },
    /// The samples that a sampler kept. It had no room for `lost` more.
    Samples { lost: u64 },
}

impl Unit {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Instructions { .. } | Self::Calls { .. } => "instructions",
            Self::Samples { .. } => "samples",
        }
    }
}

pub(crate) struct Found {
    pub(crate) tally: Tally,
    pub(crate) unit: Unit,
    /// Where the profile's cycles come from, if it has any.
    pub(crate) note: Option<String>,
}

/// Profiles one call of each benchmark: the one after the first, or the `worst` of all that `run` makes.
pub(crate) fn trace(
    rig: &Rig,
    image: &Image,
    filters: &Filters,
    worst: bool,
) -> Result<Vec<Traced<Found>>> {
    let options = Options {
        budget: rig.budget(),
        ..filters.options(if worst {
            Action::Measure
        } else {
            Action::Trace
        })?
    };
    let chip = timing::chip(&image.board)?;
    let detail = Detail::for_model(image.program()?, chip.as_ref().map(|chip| chip.core));
    let mut setup = Setup::default();
    rig.runner.describe(&mut setup)?;
    let rtl = setup
        .rtl
        .map(|version| format!("from the RTL of {}, version {version}", setup.cpu));
    let cycles = chip
        .clone()
        .map(|chip| CycleSource::Model(Box::new(chip)))
        .or(rtl.as_ref().map(|_| CycleSource::Rtl));
    let layout = layout::steady(image, chip.as_ref());
    let TracedBoots { boots, mut watched } = rig.trace(image, &options, &detail, move || {
        Profiler::new(cycles.as_ref(), worst).laid_out(layout.clone())
    })?;

    let found = |tally: Tally| Found {
        unit: Unit::Instructions {
            overhead: tally.overhead,
        },
        note: chip
            .as_ref()
            .zip(tally.cycles.as_ref())
            .map(|(chip, cycles)| timing::note(chip, &cycles.gaps))
            .or(rtl.clone()),
        tally,
    };
    let mut all = Vec::new();
    for boot in &boots {
        for benchmark in &boot.benchmarks {
            if benchmark.is_skipped {
                benchmark.note_skip();
                continue;
            }
            let tally = watched
                .remove(&benchmark.index)
                .and_then(|watched| watched.outcome);
            let outcome = match benchmark.early_stop {
                Some(EarlyStop::CutShort) => {
                    Err("its calls take too long to find the worst: raise --timeout".to_owned())
                }
                _ => benchmark.end.clone().map(|_| tally.map(found)),
            };
            all.push(Traced::of(benchmark, outcome));
        }
        all.extend(Traced::trouble(image, boot));
    }
    Ok(all)
}

/// The profile of an image with no harness, and what a reader must know of it beside its cycles' source.
pub(crate) fn of_finding(
    finding: Finding<'_>,
    chip: Option<&Chip>,
) -> (Traced<Found>, Vec<String>) {
    let mut remarks = Vec::new();
    remarks.extend(finding.crosses().then(|| CROSSES.to_owned()));
    remarks.extend((finding.is_late && chip.is_some()).then(|| STARTS_COLD.to_owned()));
    remarks.extend(finding.is_partial.then(|| {
        "some of its calls were inlined, and may have more instructions among the caller's"
            .to_owned()
    }));
    remarks.extend(
        finding
            .cut_short
            .map(|why| format!("it is cut short: {why}")),
    );
    let is_whole = matches!(finding.subject.stretch, Stretch::Whole { .. });
    let outcome = finding.outcome.map(|inspected| {
        let costs = &inspected.costs;
        remarks.extend(costs.wait.as_deref().map(timing::waiting));
        remarks.extend(
            costs
                .has_left_out
                .then(|| "it leaves out a function that --skip names".to_owned()),
        );
        Some(Found {
            unit: Unit::Calls {
                calls: (!is_whole).then_some(inspected.profile.calls),
            },
            note: chip.map(|chip| timing::note(&timing::as_set_up(chip, costs), &costs.gaps)),
            tally: inspected.profile.tally,
        })
    });
    (
        Traced {
            name: finding.name,
            outcome,
        },
        remarks,
    )
}

pub(crate) fn sample(
    rig: &Rig,
    image: &Image,
    filters: &Filters,
    period: u64,
) -> Result<Vec<Traced<Found>>> {
    let options = Options {
        sampling_period: Some(period),
        samples: Some(1),
        ..filters.options(Action::Measure)?
    };
    samples_in(image, rig.run(image, &options)?, &options)
}

/// The samples of the benchmarks that `options` select.
pub(crate) fn samples_in(
    image: &Image,
    boots: Vec<Boot>,
    options: &Options<'_>,
) -> Result<Vec<Traced<Found>>> {
    let mut found = Vec::new();
    for boot in boots {
        let chosen = boot
            .benchmarks
            .iter()
            .filter(|benchmark| options.selects(&benchmark.name));
        for benchmark in chosen {
            if benchmark.is_skipped {
                benchmark.note_skip();
                continue;
            }
            if let Some(reason) = benchmark.unsampled {
                bail!(
                    "{} did not sample: {}",
                    image.board.name,
                    Reason::from_code(reason).text()
                );
            }
            let outcome = benchmark.end.clone().and_then(|_| if benchmark.addresses.is_empty() {Err(
                    "it has no samples: give `profile` or `image` a --sample period that is shorter than one call".to_owned(),
                )} else {Ok(Some(Found {
                    tally: Tally::of_samples(benchmark.addresses.clone()),
                    unit: Unit::Samples { lost: benchmark.lost_samples },
                    note: None,
                }))});
            found.push(Traced::of(benchmark, outcome));
        }
        found.extend(Traced::trouble(image, &boot));
    }
    Ok(found)
}
