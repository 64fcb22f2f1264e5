//! Firmware that was here before barebench: it has its own start-up, linker script, panic handler,
//! logger and timer, and uses no barebench board.
#![no_std]
#![no_main]

mod logger;
mod machine;

use barebench::event::arm::Event;
use barebench::pmu::Regions;
use barebench::{Bencher, Frames, Generic, Harness, Pmu, Text, Timer};
use core::fmt::Write;
use core::hint::black_box;
use machine::Uart;

static REGIONS: Regions<1, 4> = Regions::new();

fn checksum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum.rotate_left(1) ^ byte)
}

extern "C" fn main() -> ! {
    count_a_closure();
    benchmark_with_the_firmwares_timer();
    count_regions_while_running();
    benchmark_through_defmt();
    machine::power_off()
}

fn count_a_closure() {
    let mut pmu = Pmu::take().unwrap();
    let mut counters = pmu.counters([Event::CYCLES, Event::INST_RETIRED]).unwrap();
    let packet = black_box([7; 256]);
    let (_, [cycles, instructions]) = counters.measure(|| checksum(&packet));
    _ = writeln!(Uart, "cycles: {cycles}\ninstructions: {instructions}");
}

struct Uptime;

impl Timer for Uptime {
    const BITS: u32 = 32;

    fn now(&mut self) -> u64 {
        machine::ticks().into()
    }
}

fn checksum_of_a_packet(b: &mut Bencher<'_>) {
    b.with_inputs(|| [7; 256])
        .bench_refs(|packet| checksum(packet));
}

fn benchmark_with_the_firmwares_timer() {
    let mut samples = [0; 1024];
    let mut harness = Harness::new(Pmu::from_timer(Uptime), Text::new(Uart), &mut samples);
    harness.bench("checksum", checksum_of_a_packet);
    harness.finish();
}

fn count_regions_while_running() {
    REGIONS
        .start(Pmu::take().unwrap(), [Generic::Instructions])
        .unwrap();
    for _ in 0..5 {
        let packet = black_box([7; 256]);
        REGIONS.measure("packet", || checksum(&packet));
        machine::wait_for_a_tick();
    }
    REGIONS.stop();
    _ = write!(Uart, "{REGIONS}");
}

/// Runs in the timer's interrupt.
fn on_tick() {
    REGIONS.measure("tick", || checksum(&black_box([1; 64])));
}

/// `cargo barebench capture --elf` reads these records.
fn benchmark_through_defmt() {
    let mut samples = [0; 1024];
    let mut harness = Harness::new(Pmu::take().unwrap(), Frames, &mut samples);
    harness.bench("checksum", checksum_of_a_packet);
    harness.finish();
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    _ = writeln!(Uart, "{info}");
    machine::power_off()
}
