//! `run --simulate`: the events that QEMU does not count, from a trace and a model of the caches.

use crate::board::Board;
use crate::elf::Image;
use crate::machine::Machine;
use crate::results::{self, Asked};
use crate::tracing;
use anyhow::{Context, Result};
use barebench::event::Generic;
use barebench_report::results::{Benchmark, Series, Status};
use barebench_trace::{Caches, Counts, Geometry, Program, Simulation, Simulator};
use barebench_wire::{Action, Options};
use std::collections::HashMap;

/// What is added when `--events` names nothing that the model gives.
const DEFAULTS: [Generic; 8] = [
    Generic::Branches,
    Generic::L1DcacheLoads,
    Generic::L1DcacheLoadMisses,
    Generic::L1DcacheStores,
    Generic::L1DcacheStoreMisses,
    Generic::L1IcacheLoadMisses,
    Generic::LlcLoadMisses,
    Generic::LlcStoreMisses,
];

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct SimulateArgs {
    /// Add loads, stores, branches and cache misses, from a trace and a model of the caches
    #[arg(long)]
    pub(crate) simulate: bool,
    /// The simulated L1 instruction cache, such as 32K,8,64 [default: the board's]
    #[arg(long, value_name = "SIZE,WAYS,LINE", requires = "simulate")]
    l1i: Option<Geometry>,
    /// The simulated L1 data cache [default: the board's]
    #[arg(long, value_name = "SIZE,WAYS,LINE", requires = "simulate")]
    l1d: Option<Geometry>,
    /// The simulated last-level cache [default: the board's]
    #[arg(long, value_name = "SIZE,WAYS,LINE", requires = "simulate")]
    ll: Option<Geometry>,
}

impl SimulateArgs {
    /// The caches that differ from the board's. They are part of the CPU, as a baseline sees it.
    pub(crate) fn overrides(&self, board: &Board) -> String {
        let levels = [("l1i", self.l1i), ("l1d", self.l1d), ("ll", self.ll)];
        let changed = levels.into_iter().filter_map(|(level, asked)| {
            let asked = asked.filter(|asked| geometry(board, level).ok() != Some(*asked))?;
            Some(format!(" --{level} {asked}"))
        });
        changed.collect()
    }

    /// Adds simulated series to the benchmarks that `options` measured in an image.
    pub(crate) fn add_to(
        &self,
        benchmarks: &mut [Benchmark],
        machine: &Machine,
        image: &Image,
        options: &Options<'_>,
        asked: &Asked,
    ) -> Result<()> {
        if !self.simulate {
            return Ok(());
        }
        let level =
            |asked: Option<Geometry>, name| asked.map_or_else(|| geometry(&image.board, name), Ok);
        let caches = Caches {
            l1i: level(self.l1i, "l1i")?,
            l1d: level(self.l1d, "l1d")?,
            ll: level(self.ll, "ll")?,
        };
        let cold = options.cold;
        let options = Options {
            action: Action::Trace,
            ..options.clone()
        };
        let program = Program::load(&image.path)?;
        let traced = tracing::trace(machine, image, &program, options, move || {
            Ok(Simulator::new(caches))
        })?;
        // Of benchmarks with one name, only the first counts.
        let mut traced: HashMap<_, _> = traced
            .into_iter()
            .rev()
            .map(|it| (it.name, it.outcome))
            .collect();

        let modelled = |event: &Generic| count(*event, &Counts::default()).is_some();
        let is_asked = |event: &Generic| {
            asked
                .counted
                .iter()
                .any(|name| name.eq_ignore_ascii_case(event.name()))
        };
        let events = Vec::from_iter(Generic::ALL.iter().copied().filter(modelled));
        let add_defaults = !events.iter().any(is_asked);
        for benchmark in benchmarks {
            let Ok(all) = &mut benchmark.outcome else {
                continue;
            };
            let simulation = match traced.remove(&benchmark.name) {
                Some(Ok(Some(simulation))) => simulation,
                other => {
                    let reason = other
                        .and_then(Result::err)
                        .unwrap_or_else(|| "it did not run".into());
                    benchmark.outcome = Err(format!("while it was traced: {reason}"));
                    continue;
                }
            };
            for &event in &events {
                let simulated = || series(event, &simulation, caches, cold);
                match all
                    .iter_mut()
                    .find(|series| series.event.eq_ignore_ascii_case(event.name()))
                {
                    Some(counted) if counted.status.has_value() => {}
                    Some(uncounted) => *uncounted = simulated(),
                    None if add_defaults && DEFAULTS.contains(&event) => all.push(simulated()),
                    None => {}
                }
            }
        }
        Ok(())
    }
}

fn geometry(board: &Board, level: &str) -> Result<Geometry> {
    let cache = board.caches.as_ref().and_then(|caches| caches.get(level));
    let field = |name| {
        let value = cache.and_then(|cache| u64::try_from(cache.get(name)?.as_integer()?).ok());
        value.with_context(|| {
            format!(
                "{} has no {level} cache: give one with --{level} SIZE,WAYS,LINE",
                board.name
            )
        })
    };
    Ok(Geometry::new(
        field("bytes")?,
        field("ways")?,
        field("line")?,
    )?)
}

/// `None` for an event that the model does not give.
fn count(event: Generic, counts: &Counts) -> Option<u64> {
    Some(match event {
        Generic::Branches => counts.branches,
        Generic::L1DcacheLoads => counts.loads,
        Generic::L1DcacheStores => counts.stores,
        Generic::L1DcacheLoadMisses | Generic::LlcLoads => counts.l1_load_misses,
        Generic::L1DcacheStoreMisses | Generic::LlcStores => counts.l1_store_misses,
        Generic::L1IcacheLoadMisses => counts.l1_fetch_misses,
        Generic::LlcLoadMisses => counts.ll_load_misses,
        Generic::LlcStoreMisses => counts.ll_store_misses,
        Generic::CacheReferences => {
            counts.l1_fetch_misses + counts.l1_load_misses + counts.l1_store_misses
        }
        Generic::CacheMisses => {
            counts.ll_fetch_misses + counts.ll_load_misses + counts.ll_store_misses
        }
        _ => return None,
    })
}

fn series(
    event: Generic,
    simulation: &Simulation,
    Caches { l1i, l1d, ll }: Caches,
    cold: bool,
) -> Series {
    let body = if cold {
        &simulation.cold
    } else {
        &simulation.warm
    };
    let mut reason = format!("from a trace, and LRU caches of --l1i {l1i} --l1d {l1d} --ll {ll}");
    if body.unseen > 0 && event != Generic::Branches {
        reason += &format!(
            ". This QEMU hid the accesses of {} block moves, so the figure may be low: use QEMU 10",
            body.unseen
        );
    }
    // Misses do not add up, so the empty body's say nothing about those of another.
    let has_overhead = matches!(
        event,
        Generic::Branches | Generic::L1DcacheLoads | Generic::L1DcacheStores
    );
    Series {
        status: Status::Simulated,
        reason: Some(reason),
        samples: Vec::from_iter(count(event, body)),
        overhead: Vec::from_iter(count(event, &simulation.empty).filter(|_| has_overhead)),
        ..results::blank(event.name().to_owned(), None)
    }
}
