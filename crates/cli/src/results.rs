//! From what images sent to the results that reports are made of.

use crate::code_size::{self, CallGraph};
use crate::collect::{Boot, Collected, End};
use crate::elf::Image;
use crate::machine::Machine;
use crate::{names, tools};
use anyhow::Result;
use barebench::pmu::{self, Reason};
use barebench_report::results::{Benchmark, Series, Setup, Status};
use barebench_wire::{Hello, Resource};
use std::collections::HashSet;

/// What a call uses beside its counts, under the names that `--events` takes.
pub(crate) const RESOURCES: [(&str, Resource); 3] = [
    ("stack-bytes", Resource::StackBytes),
    ("heap-allocations", Resource::HeapAllocations),
    ("heap-bytes", Resource::HeapBytes),
];

/// What `--events` named. With nothing named, whatever the image sent is shown.
#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Asked {
    /// The counted events' names, in the order of the options.
    pub(crate) counted: Vec<String>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) code: bool,
}

impl Asked {
    pub(crate) fn is_empty(&self) -> bool {
        self.counted.is_empty() && self.resources.is_empty() && !self.code
    }
}

/// How an image was built. [`on_machine`] adds where it ran.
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
        soft_float: [
            "-eabi",
            "-softfloat",
            "imac-unknown-none-elf",
            "x86_64-unknown-none",
        ]
        .iter()
        .any(|end| build.target.ends_with(end)),
        compiler: build.compiler.clone(),
        profile: format!("{profile}, opt-level {}", build.opt_level),
        cold,
        ..Setup::default()
    }
}

pub(crate) fn on_machine(image: &Image, machine: &Machine, cold: bool) -> Result<Setup> {
    let mut setup = setup(image, cold);
    if let Some(qemu) = &image.board.qemu {
        setup.emulator = Some(tools::qemu_version(qemu)?);
        setup.cpu = machine
            .cpu
            .as_deref()
            .map_or(qemu.cpu.as_str(), str::trim)
            .to_owned();
        setup
            .cpu
            .extend(machine.extra_arguments().flat_map(|word| [" ", word]));
    } else {
        let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = cpus
            .lines()
            .find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        setup.cpu = model.map_or("", |(_, model)| model.trim()).to_owned();
    }
    Ok(setup)
}

/// The benchmarks of all the boots of one image. Trouble between them counts as one that failed.
pub(crate) fn benchmarks(image: &Image, boots: Vec<Boot>, asked: &Asked) -> Vec<Benchmark> {
    let file = image.file();
    let failed = |name: String, reason: String| Benchmark {
        name,
        file: file.clone(),
        bytes: None,
        items: None,
        outcome: Err(reason),
    };
    let graph = asked.code.then(|| CallGraph::new(&image.bytes));
    let mut benchmarks = Vec::new();
    let mut seen = HashSet::new();
    for boot in boots {
        for collected in boot.benchmarks {
            let name = collected.name.clone();
            benchmarks.push(match collected.end.clone() {
                _ if !seen.insert(name.clone()) => failed(
                    format!("{name} (number {})", collected.index + 1),
                    "an earlier benchmark has the same name: rename one".to_owned(),
                ),
                Err(reason) => failed(name, reason),
                Ok(end) => Benchmark {
                    name,
                    file: file.clone(),
                    bytes: end.bytes,
                    items: end.items,
                    outcome: {
                        let mut series = series(collected, boot.hello.as_ref(), asked);
                        series.extend(graph.as_ref().map(|graph| code_bytes(graph, &end)));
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
    benchmarks
}

/// A series with no samples yet.
pub(crate) fn blank(event: String, reason: Option<Reason>) -> Series {
    Series {
        event,
        status: match reason.map_or(pmu::Status::Measured, Reason::status) {
            pmu::Status::Measured => Status::Measured,
            pmu::Status::Approximate => Status::Approximate,
            pmu::Status::Simulated => Status::Simulated,
            pmu::Status::Unsupported => Status::Unsupported,
            pmu::Status::Prohibited => Status::Prohibited,
            pmu::Status::Overflowed => Status::Overflowed,
        },
        reason: reason.map(|reason| reason.text().to_owned()),
        pass: 0,
        batch: 1,
        step: 1,
        samples: Vec::new(),
        overhead: Vec::new(),
        yardstick: Vec::new(),
        yardstick_adds: 0,
        disturbed: false,
    }
}

fn code_bytes(graph: &Result<CallGraph>, end: &End) -> Series {
    let mut series = blank(code_size::EVENT.to_owned(), None);
    let bytes = |entry| match graph {
        Ok(graph) => (graph.bytes_from(entry))
            .ok_or("the body has no symbol: set `strip = false` in the profile".to_owned()),
        Err(error) => Err(error.to_string()),
    };
    match bytes(end.body).and_then(|body| Ok((body, bytes(end.empty)?))) {
        Ok((body, empty)) => (series.samples, series.overhead) = (vec![body], vec![empty]),
        Err(reason) => (series.status, series.reason) = (Status::Unsupported, Some(reason)),
    }
    series
}

fn series(mut collected: Collected, hello: Option<&Hello>, asked: &Asked) -> Vec<Series> {
    if asked.counted.is_empty() && !asked.is_empty() {
        collected.series.clear();
    }
    collected.series.sort_by_key(|(series, _)| series.position);
    let counted = collected
        .series
        .into_iter()
        .map(|(series, [samples, overhead, yardstick])| {
            let name = asked.counted.get(usize::from(series.position)).cloned();
            let name = name.unwrap_or_else(|| names::name(series.event, hello));
            Series {
                pass: series.pass,
                batch: series.batch,
                step: series.step,
                samples,
                overhead,
                yardstick,
                yardstick_adds: series.yardstick,
                disturbed: series.disturbed,
                ..blank(name, series.reason.map(Reason::from_code))
            }
        });
    let used = RESOURCES.iter().filter_map(|(name, resource)| {
        let (_, amount) = collected.used.iter().find(|(used, _)| used == resource)?;
        (asked.resources.is_empty() || asked.resources.contains(resource)).then(|| Series {
            samples: Vec::from_iter(amount.ok()),
            ..blank((*name).to_owned(), amount.err().map(Reason::from_code))
        })
    });
    counted.chain(used).collect()
}
