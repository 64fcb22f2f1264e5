//! Benchmarks for a real Cortex-M. See docs/cortex-m.md for how to run them with probe-rs.
#![no_std]
#![no_main]

use barebench::{Bencher, Frames, Harness, Pmu};
use defmt_rtt as _;

#[cortex_m_rt::entry]
fn main() -> ! {
    if let Ok(pmu) = Pmu::take() {
        let mut samples = [0; 15];
        let mut harness = Harness::new(pmu, Frames, &mut samples);
        harness.bench("nops", nops);
        harness.cases("checksum", [8, 32], checksum);
        harness.finish();
    }
    loop {
        cortex_m::asm::wfi();
    }
}

fn nops(b: &mut Bencher<'_>) {
    // SAFETY: no-ops change nothing.
    b.bench(|| unsafe { core::arch::asm!(".rept 20", "nop", ".endr", options(nostack)) });
}

fn checksum(b: &mut Bencher<'_>, length: usize) {
    b.bytes(length)
        .with_inputs(|| [7u8; 32])
        .bench_refs(|data| {
            let bytes = data.iter().take(length);
            bytes.fold(0u8, |sum, byte| sum.rotate_left(1) ^ byte)
        });
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    defmt::println!("panicked");
    cortex_m::asm::udf()
}
