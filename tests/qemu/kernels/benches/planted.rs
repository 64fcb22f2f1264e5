//! A benchmark that spends nine tenths of its time in one function, for a sampler to find.
#![no_std]
#![no_main]

use barebench::Bencher;
use barebench_kernels::nops;

barebench_boards::main!(planted);

fn planted(b: &mut Bencher) {
    b.bench(|| {
        for _ in 0..core::hint::black_box(1000) {
            hot();
            cold();
        }
    });
}

#[inline(never)]
fn hot() {
    nops!(900);
}

#[inline(never)]
fn cold() {
    nops!(100);
}
