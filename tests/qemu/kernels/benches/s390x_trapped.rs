//! Benchmarks on a z15 whose counter and sampling facilities are the model's.
//!
//! The z15 lacks STCCTM, so every count comes through ECCTR. Its crypto set is not authorised.
#![no_std]
#![no_main]

use barebench::Bencher;
use barebench_boards::macros::runtime::Suite;
use barebench_kernels::{nops, s390x};
use barebench_models::s390x::{COUNTER_DATA_LOST, CRYPTO, Config};

barebench_boards::entry!(main);

fn main() {
    s390x::install(Config {
        facilities: &[40, 67, 68],
        authorised: Config::Z15.authorised & !CRYPTO,
        ..Config::Z15
    });
    // SAFETY: this is `main`.
    unsafe { Suite::run(list, true) }
}

fn list(suite: &mut Suite) {
    suite.bench("some", |b: &mut Bencher| b.bench(|| nops!(137)));
    suite.bench("losing", |b: &mut Bencher| {
        b.bench(|| s390x::with_model(|cpu| cpu.raise(COUNTER_DATA_LOST)));
    });
    suite.bench("calling", |b: &mut Bencher| b.bench(long_function));
}

#[inline(never)]
fn long_function() {
    nops!(1000);
}
