//! In all three harnesses the value passes from call to call, so that calls cannot overlap.
#![no_std]
#![no_main]

use barebench::Bencher;

barebench_boards::main!(empty, adds, multiplies);

fn empty(b: &mut Bencher) {
    b.bench(|| {});
}

fn adds(b: &mut Bencher) {
    let mut value = 3;
    b.bench(|| barebench_measure::adds::<1000>(&mut value));
}

fn multiplies(b: &mut Bencher) {
    let mut value = 3;
    b.bench(|| barebench_measure::multiplies::<1000>(&mut value));
}
