//! Counts cycles in many regions, on a core that is alone.
#![no_std]
#![no_main]

use barebench::pmu::Regions;
use barebench::{Generic, Pmu};
use barebench_boards::println;
use barebench_kernels::nops;

barebench_boards::entry!(main);

static REGIONS: Regions<2, 1> = Regions::new();

fn main() {
    let pmu = Pmu::take().unwrap();
    REGIONS
        .start(pmu, [Generic::Cycles, Generic::Instructions])
        .unwrap();
    for _ in 0..1000 {
        REGIONS.measure("alone", || nops!(11));
    }
    REGIONS.iter().for_each(|region| println!("{region}"));
}
