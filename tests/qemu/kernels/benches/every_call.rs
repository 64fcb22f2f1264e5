//! Bodies with one call that is unlike the rest, and bodies that leave something behind.
#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec::Vec;
use barebench::Bencher;
use barebench_kernels::nops;
use core::hint::black_box;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

barebench_boards::main!(
    long_and_steady,
    long_by_closure,
    long_by_static,
    long_by_heap,
    long_and_settling,
    short_and_settling,
    slow_at_first,
    deep_late,
    deep_at_first,
    allocates_at_first,
    leaving: 0..40,
);

/// Exactly `N` instructions more than `steps::<0>`.
#[inline(never)]
fn steps<const N: usize>() {
    nops!(N);
}

/// So many instructions that three calls would do, if they were shown to repeat.
#[inline(never)]
fn toil() {
    for _ in 0..black_box(700) {
        steps::<1000>();
    }
}

/// The call with this number takes the `rare` way. `count` gives each call its number, from 1.
fn long(b: &mut Bencher, rare: u32, mut count: impl FnMut() -> u32) {
    let choose = move || {
        if count() == rare {
            steps::<500> as fn()
        } else {
            steps::<0>
        }
    };
    b.with_inputs(choose).bench_values(|way| (toil(), way()));
}

fn long_and_steady(b: &mut Bencher) {
    long(b, 0, || 1);
}

/// Numbers the calls from 1, but gives each call from the `last` on that number.
fn counting_to(last: u32) -> impl FnMut() -> u32 {
    let mut calls = 0;
    move || {
        calls = last.min(calls + 1);
        calls
    }
}

fn long_and_settling(b: &mut Bencher) {
    long(b, 4, counting_to(4));
}

fn short_and_settling(b: &mut Bencher) {
    let mut count = counting_to(3);
    let ways = [steps::<0>, steps::<500>];
    b.with_inputs(move || ways[usize::from(count() == 3)])
        .bench_values(|way| way());
}

fn long_by_closure(b: &mut Bencher) {
    let mut calls = 0;
    long(b, 90, move || {
        calls += 1;
        calls
    });
}

static CALLS: AtomicU32 = AtomicU32::new(0);

fn count_in_static() -> u32 {
    CALLS.store(CALLS.load(Relaxed) + 1, Relaxed);
    CALLS.load(Relaxed)
}

fn long_by_static(b: &mut Bencher) {
    long(b, 90, count_in_static);
}

fn long_by_heap(b: &mut Bencher) {
    let mut calls = black_box(alloc::boxed::Box::new(0));
    long(b, 90, move || {
        *calls += 1;
        *calls
    });
}

fn once(b: &mut Bencher, call: u32, rare: fn()) {
    let choose = move || {
        if count_in_static() == call {
            rare
        } else {
            steps::<0>
        }
    };
    b.with_inputs(choose).bench_values(|way| way());
}

fn slow_at_first(b: &mut Bencher) {
    once(b, 1, steps::<500>);
}

#[inline(never)]
fn deep() {
    black_box(&mut [0u8; 2000]);
}

fn deep_late(b: &mut Bencher) {
    once(b, 10, deep);
}

fn deep_at_first(b: &mut Bencher) {
    once(b, 1, deep);
}

fn allocates_at_first(b: &mut Bencher) {
    once(b, 1, || {
        core::mem::forget(black_box(Vec::<u8>::with_capacity(300)))
    });
}

/// Each case must count from 0, and the heap of a small board holds the blocks of only a few.
fn leaving(b: &mut Bencher, _: u32) {
    assert_eq!(CALLS.load(Relaxed), 0);
    core::mem::forget(black_box(Vec::<u8>::with_capacity(400)));
    once(b, 50, steps::<7>);
}
