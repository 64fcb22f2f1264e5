//! Many small benchmarks. A filter picks one of the two sets.
#![no_std]
#![no_main]

use barebench::Bencher;

barebench_boards::main!(few: 0..200, many: 0..2000);

use many as few;

fn many(b: &mut Bencher, seed: u32) {
    b.with_inputs(|| [seed; 64]).bench_refs(|words| {
        words
            .iter()
            .fold(0u32, |sum, word| sum.rotate_left(5) ^ word)
    });
}
