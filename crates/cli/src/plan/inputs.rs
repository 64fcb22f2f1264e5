//! Names the input of a sweep for which a traced figure is greatest, or on which the sweep has failed.
//! Only the image can print an input.

use super::errand::ErrandResult;
use super::side_by_side::side_by_side;
use crate::analysis::{Figures, costliest_sample};
use crate::collect::{Collected, Rig};
use crate::image::Image;
use anyhow::Result;
use barebench_wire::{Action, Options, Role};
use std::collections::{BTreeMap, HashMap};

/// Fills in the costliest input of each figure that wants one.
pub(super) fn name(
    rig: &Rig,
    image: &Image,
    findings: &ErrandResult,
    figures: &mut Figures,
) -> Result<()> {
    let mut unnamed = BTreeMap::new();
    for benchmark in findings.benchmarks() {
        let Some((counted, name)) = benchmark
            .series
            .iter()
            .find_map(|counted| Some((counted, counted.costliest.as_ref()?)))
        else {
            continue;
        };
        let named_sample = costliest_sample(&counted.readings[Role::Body as usize]).unwrap_or(0);
        for figure in figures.get_mut(&benchmark.index).into_iter().flatten() {
            match figure.costliest_sample {
                Some(sample) if sample == named_sample => {
                    figure.series.costliest = Some(name.clone())
                }
                Some(sample) => _ = unnamed.insert((benchmark.index, sample), benchmark),
                None => {}
            }
        }
    }

    let unnamed: Vec<_> = unnamed.into_iter().collect();
    let names = side_by_side(rig, &unnamed, |&(key @ (_, sample), benchmark)| {
        Ok((key, ask(rig, image, benchmark, sample)?))
    })?;
    let names: HashMap<_, _> = names.into_iter().collect();
    for (&index, own) in figures {
        for figure in own {
            if let Some(name) = figure
                .costliest_sample
                .and_then(|sample| names.get(&(index, sample)))
            {
                figure.series.costliest.clone_from(name);
            }
        }
    }
    Ok(())
}

/// Names the input of each sweep that has failed.
pub(super) fn name_failures(rig: &Rig, image: &Image, findings: &mut ErrandResult) -> Result<()> {
    let benchmarks = findings
        .boots
        .iter_mut()
        .flat_map(|boot| &mut boot.benchmarks);
    for benchmark in benchmarks.filter(|_| rig.runner.abilities().restarts) {
        if let Some(place) = benchmark.failed_input {
            benchmark.named_input = ask(rig, image, benchmark, place)?;
        }
    }
    Ok(())
}

fn ask(rig: &Rig, image: &Image, benchmark: &Collected, sample: u32) -> Result<Option<String>> {
    let options = Options {
        action: Action::NameInput(sample),
        first: benchmark.index,
        filters: [benchmark.name.as_str()].into(),
        exact: true,
        ..Options::default()
    };
    let boot = rig.boot(image, &options, None)?;
    Ok(boot
        .benchmarks
        .into_iter()
        .next()
        .and_then(|benchmark| benchmark.named_input))
}
