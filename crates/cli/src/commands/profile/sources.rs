//! Where a profile comes from.

use crate::collect::{Boot, Collected};
use crate::elf::Image;
use crate::machine::{Filters, Machine};
use crate::tracing::{self, Traced};
use anyhow::{Result, bail};
use barebench::pmu::Reason;
use barebench_trace::{Profiler, Program, Tally};
use barebench_wire::{Action, Options};

/// What a profile counts.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    /// All of one call, of which `overhead` are also in the call of an empty body.
    Instructions { overhead: u64 },
    /// What a sampler kept; it could not keep `lost` more.
    Samples { lost: u64 },
}

impl Unit {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Instructions { .. } => "instructions",
            Self::Samples { .. } => "samples",
        }
    }
}

pub(super) struct Found {
    pub(super) tally: Tally,
    pub(super) unit: Unit,
}

pub(super) fn trace(
    machine: &Machine,
    image: &Image,
    program: &Program,
    filters: &Filters,
) -> Result<Vec<Traced<Found>>> {
    let options = filters.options(Action::Trace)?;
    let traced = tracing::trace(machine, image, program, options, || Ok(Profiler::default()))?;
    let found = |tally: Tally| Found {
        unit: Unit::Instructions {
            overhead: tally.overhead,
        },
        tally,
    };
    let traced = traced.into_iter().map(|Traced { name, outcome }| Traced {
        name,
        outcome: outcome.map(|tally| tally.map(found)),
    });
    Ok(traced.collect())
}

pub(super) fn sample(
    machine: &Machine,
    image: &Image,
    filters: &Filters,
    period: u64,
) -> Result<Vec<Traced<Found>>> {
    let options = Options {
        sampling_period: Some(period),
        samples: Some(1),
        ..filters.options(Action::Measure)?
    };
    samples_in(image, machine.run(image, &options)?, &options)
}

/// The samples of the benchmarks that `options` select.
pub(super) fn samples_in(
    image: &Image,
    boots: Vec<Boot>,
    options: &Options<'_>,
) -> Result<Vec<Traced<Found>>> {
    let mut found = Vec::new();
    for boot in boots {
        let trouble = Traced::trouble(image, &boot);
        for Collected {
            name,
            addresses,
            lost_samples: lost,
            unsampled,
            end,
            ..
        } in boot.benchmarks
        {
            if !options.selects(&name) {
                continue;
            }
            if let Some(reason) = unsampled {
                bail!(
                    "{} did not sample: {}",
                    image.board.name,
                    Reason::from_code(reason).text()
                );
            }
            let outcome = end.and_then(|_| match addresses.is_empty() {
                true => Err(
                    "it has no samples: give `profile` or `image` a --sample period that is shorter than one call".to_owned(),
                ),
                false => Ok(Some(Found {
                    tally: Tally::of_samples(addresses),
                    unit: Unit::Samples { lost },
                })),
            });
            found.push(Traced { name, outcome });
        }
        found.extend(trouble);
    }
    Ok(found)
}
