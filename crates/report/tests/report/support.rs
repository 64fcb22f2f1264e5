//! Made-up runs, and the ways to look at a report of them.

use barebench_report::baseline::{Baseline, Name};
use barebench_report::results::{Benchmark, Run, Series, Setup, Status};
use barebench_report::{Format, Limits, Report, Summary};
use serde_json::Value;

pub(crate) const OVERHEAD: u64 = 7;

pub(crate) fn series(event: &str, samples: impl IntoIterator<Item = u64>) -> Series {
    Series {
        event: event.into(),
        status: Status::Measured,
        reason: None,
        pass: 0,
        batch: 1,
        step: 1,
        samples: samples.into_iter().map(|net| net + OVERHEAD).collect(),
        overhead: vec![OVERHEAD; 3],
        yardstick: Vec::new(),
        yardstick_adds: 0,
        disturbed: false,
        scale: 1.0,
        model: None,
        revision: 0,
        other_runs: Vec::new(),
        costliest: None,
        first: None,
        lower_bound: false,
        cut_short: None,
        totals: None,
    }
}

pub(crate) fn exact(event: &str, count: u64) -> Series {
    series(event, [count; 3])
}

/// An unsupported series. It has samples all the same, which no output may show.
pub(crate) fn unsupported(event: &str) -> Series {
    Series {
        status: Status::Unsupported,
        reason: Some("this CPU has no such event".into()),
        ..exact(event, 0)
    }
}

pub(crate) fn benchmark(name: &str, series: impl IntoIterator<Item = Series>) -> Benchmark {
    Benchmark {
        name: name.into(),
        file: "bare".into(),
        bytes: None,
        items: None,
        ceilings: Vec::new(),
        outcome: Ok(series.into_iter().collect()),
    }
}

pub(crate) fn counted(name: &str, instructions: u64) -> Benchmark {
    benchmark(name, [exact("instructions", instructions)])
}

pub(crate) fn failed(name: &str, reason: &str) -> Benchmark {
    Benchmark {
        outcome: Err(reason.into()),
        ..benchmark(name, [])
    }
}

pub(crate) fn emulated(benchmarks: impl IntoIterator<Item = Benchmark>) -> Run {
    Run {
        setup: Setup {
            rtl: None,
            state: None,
            board: "armv7-virt".into(),
            target: "armv7a-none-eabi".into(),
            soft_float: true,
            cpu: "cortex-a15".into(),
            emulator: Some("QEMU 7.2.22".into()),
            compiler: "rustc 1.95.0".into(),
            profile: "bench, opt-level 3".into(),
            cold: false,
            flags: None,
        },
        benchmarks: benchmarks.into_iter().collect(),
        filtered: false,
        all_files: true,
    }
}

pub(crate) fn silicon(benchmarks: impl IntoIterator<Item = Benchmark>) -> Run {
    let mut run = emulated(benchmarks);
    run.setup.board = "host".into();
    run.setup.target = "x86_64-unknown-linux-gnu".into();
    run.setup.soft_float = false;
    run.setup.cpu = "EPYC".into();
    run.setup.emulator = None;
    run
}

pub(crate) fn baseline(runs: impl IntoIterator<Item = Run>) -> Baseline {
    let mut baseline = Baseline::default();
    for run in runs {
        baseline.update(&run.into());
    }
    baseline
}

/// Shows a report of `now` against `before` to `look`.
pub(crate) fn compare<T>(
    before: &Baseline,
    now: Run,
    limits: &[&str],
    look: impl FnOnce(&Report<'_>) -> T,
) -> T {
    let name: Name = "main".parse().unwrap();
    let limits = Limits::parse(limits).unwrap();
    look(&Report::new(&[now.into()], Some((&name, before)), limits))
}

pub(crate) fn written(report: &Report<'_>, format: Format) -> String {
    let mut out = Vec::new();
    report.write(format, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

pub(crate) fn render(runs: impl IntoIterator<Item = Run>, format: Format) -> String {
    let boards: Vec<_> = runs.into_iter().map(Summary::from).collect();
    written(&Report::new(&boards, None, Limits::default()), format)
}

pub(crate) fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

pub(crate) fn parse_lines(json: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap();
    json.lines().map(parse).collect()
}

pub(crate) fn records(run: Run) -> Vec<Value> {
    parse_lines(&render([run], Format::Json))
}
