//! How long the host takes to place 64 events, at worst, for each PMU. It fails above 50 ms.

use barebench::event::{Catalog, PmuInfo};
use proptest::prelude::{Rng, RngExt};
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::process::ExitCode;
use std::time::{Duration, Instant};

const LIMIT: Duration = Duration::from_millis(50);
const SPECS: usize = 200;

/// Each row of the catalogs that can be counted by itself, and whether it needs a second register.
fn names(pmu: &PmuInfo) -> Vec<(String, bool)> {
    let rows = pmu.catalogs().flat_map(Catalog::rows).map(|(entry, mask)| {
        let name = mask.map_or(entry.name.to_owned(), |mask| {
            format!("{}:{}", entry.name, mask.name)
        });
        (name, entry.values(mask).1 != 0)
    });
    rows.filter(|(name, _)| pmu.parse(name).is_ok_and(|spec| spec.place().is_ok()))
        .collect()
}

/// The least of three tries, which leaves out time that went to other programs.
fn time(pmu: &PmuInfo, text: &str) -> Option<(Duration, u8)> {
    let spec = pmu.parse(text).ok()?;
    let once = |_| {
        let start = Instant::now();
        let passes = spec.place().ok()?.passes();
        Some((start.elapsed(), passes))
    };
    (0..3).filter_map(once).min()
}

fn random_spec(rng: &mut impl Rng, pool: &[&str]) -> String {
    let chosen: Vec<_> = (0..64)
        .map(|_| pool[rng.random_range(..pool.len())])
        .collect();
    chosen.join(",")
}

fn main() -> ExitCode {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut slowest = Duration::ZERO;
    println!("{:32}specs  worst ms  its passes", "PMU");
    for pmu in Catalog::all()
        .iter()
        .filter_map(|catalog| PmuInfo::named(catalog.name))
    {
        let names = names(&pmu);
        let all: Vec<_> = names.iter().map(|(name, _)| name.as_str()).collect();
        let sharing: Vec<_> = names
            .iter()
            .filter(|(_, shares)| *shares)
            .map(|(name, _)| name.as_str())
            .collect();
        // The hard cases crowd a few counters or registers, as neighbours in a catalog do.
        let specs = (0..SPECS).map(|number| match number % 3 {
            0 if !sharing.is_empty() => random_spec(&mut rng, &sharing),
            1 => {
                let start = rng.random_range(..all.len());
                random_spec(&mut rng, &all[start..all.len().min(start + 40)])
            }
            _ => random_spec(&mut rng, &all),
        });
        let times: Vec<_> = specs.filter_map(|text| time(&pmu, &text)).collect();
        let (worst, passes) = times.iter().copied().max().unwrap_or_default();
        println!(
            "{:32}{:5}  {:8.2}  {passes:10}",
            pmu.catalog.name,
            times.len(),
            worst.as_secs_f64() * 1e3
        );
        slowest = slowest.max(worst);
    }
    println!("slowest: {slowest:.2?}; limit: {LIMIT:?}");
    ExitCode::from(u8::from(slowest > LIMIT))
}
