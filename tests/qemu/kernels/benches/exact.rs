//! Bodies whose instruction counts are known from their source.
#![no_std]
#![no_main]

use barebench::Bencher;
use barebench_kernels::nops;

barebench_boards::main!(empty, one, two, some, many, borrowing, consuming, cases: [3, 4]);

fn empty(b: &mut Bencher) {
    b.bench(|| {});
}

fn one(b: &mut Bencher) {
    b.bench(|| nops!(1));
}

fn two(b: &mut Bencher) {
    b.bench(|| nops!(2));
}

fn some(b: &mut Bencher) {
    b.bench(|| nops!(137));
}

fn many(b: &mut Bencher) {
    b.bench(|| nops!(5000));
}

/// Work that must stay outside the window, when it is made and when it is dropped.
struct Costly;

impl Costly {
    fn new() -> Self {
        nops!(50);
        Self
    }
}

impl Drop for Costly {
    fn drop(&mut self) {
        nops!(70);
    }
}

fn borrowing(b: &mut Bencher) {
    b.with_inputs(Costly::new).bench_refs(|_| nops!(137));
}

fn consuming(b: &mut Bencher) {
    b.with_inputs(Costly::new).bench_values(|input| {
        nops!(137);
        input
    });
}

fn cases(b: &mut Bencher, items: usize) {
    b.items(items).bench(|| nops!(137));
}
