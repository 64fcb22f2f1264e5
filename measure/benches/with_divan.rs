//! The bodies of `with_barebench.rs`, with divan's default settings.

use divan::Bencher;

fn main() {
    divan::main();
}

#[divan::bench]
fn empty(b: Bencher) {
    b.bench_local(|| {});
}

#[divan::bench]
fn adds(b: Bencher) {
    let mut value = 3;
    b.bench_local(|| barebench_measure::adds::<1000>(&mut value));
}

#[divan::bench]
fn multiplies(b: Bencher) {
    let mut value = 3;
    b.bench_local(|| barebench_measure::multiplies::<1000>(&mut value));
}
