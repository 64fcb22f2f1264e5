//! Bodies bound by latency, by arithmetic and by branches, each with ten or eleven parts.
#![no_std]
#![no_main]

use barebench::Bencher;
use core::hint::black_box;

barebench_boards::main!(multiplies, crc, sort);

const PARTS: usize = if cfg!(feature = "more-work") { 11 } else { 10 };

fn multiplies(b: &mut Bencher) {
    let mut value = 3;
    b.bench(|| barebench_measure::multiplies::<{ PARTS * 100 }>(&mut value));
}

fn crc(b: &mut Bencher) {
    let shift = |crc: u32, _| crc >> 1 ^ (0xedb8_8320 & (crc & 1).wrapping_neg());
    let add = |crc, byte: &u8| (0..8).fold(crc ^ u32::from(*byte), shift);
    b.with_inputs(|| [7u8; PARTS * 100])
        .bench_refs(|data| data.iter().fold(!0, add));
}

fn sort(b: &mut Bencher) {
    let numbers: [u32; 64] = core::array::from_fn(|i| (i as u32).pow(3).wrapping_mul(0x9e37_79b9));
    b.with_inputs(|| [numbers; PARTS]).bench_refs(|parts| {
        for part in parts {
            black_box(part).sort_unstable();
        }
    });
}
