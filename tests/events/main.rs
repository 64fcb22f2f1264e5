//! Events, specs and placement, through the public API.

mod arm;
mod listing;
mod netburst;
mod placement;
mod s390x;
mod specs;
mod tables;
mod x86_generics;

use barebench::event::PmuInfo;
use proptest::test_runner::{Config, RngSeed};
use std::collections::BTreeMap;

/// A proptest configuration that gives the same cases in every run.
fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn pmu(name: &str) -> PmuInfo {
    PmuInfo::named(name).unwrap_or_else(|| panic!("no PMU {name}"))
}

/// What `encode` would print of one event.
#[derive(Debug, PartialEq)]
struct Encoded {
    name: String,
    pass: u8,
    counter: String,
    registers: BTreeMap<&'static str, u64>,
    exact: bool,
}

fn encode(pmu_name: &str, text: &str) -> Vec<Encoded> {
    let spec = pmu(pmu_name)
        .parse(text)
        .unwrap_or_else(|error| panic!("{pmu_name} {text}: {error}"));
    let placement = spec
        .place()
        .unwrap_or_else(|error| panic!("{pmu_name} {text}: {error}"));
    let encoded = placement.events().enumerate().map(|(place, placed)| {
        let placed = placed.unwrap_or_else(|| panic!("{pmu_name} {text}: unsupported"));
        let mut registers = BTreeMap::new();
        placed.registers(|name, value| assert_eq!(registers.insert(name, value), None));
        Encoded {
            name: spec.name(place).to_string(),
            pass: placed.pass(),
            counter: placed.counter().to_string(),
            registers,
            exact: placed.is_exact(),
        }
    });
    encoded.collect()
}
