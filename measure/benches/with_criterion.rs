//! The bodies of `with_barebench.rs`, with criterion's default settings.

use barebench_measure::{adds, multiplies};
use criterion::{Criterion, criterion_group, criterion_main};

fn bodies(c: &mut Criterion) {
    let mut value = 3;
    c.bench_function("empty", |b| b.iter(|| {}));
    c.bench_function("adds", |b| b.iter(|| adds::<1000>(&mut value)));
    c.bench_function("multiplies", |b| b.iter(|| multiplies::<1000>(&mut value)));
}

criterion_group!(group, bodies);
criterion_main!(group);
