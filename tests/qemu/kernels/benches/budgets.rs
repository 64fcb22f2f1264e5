//! Bodies whose stack, heap and code are known. The feature `grown` makes each cost more.
#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec::Vec;
use barebench::Bencher;
use barebench_kernels::nops;
use core::hint::black_box;

barebench_boards::main!(
    empty,
    straight,
    calls,
    longer_calls,
    checked,
    stack,
    heap,
    table,
    pointer,
    unused_pointer,
    deep,
    churn,
    waits
);

const GROWTH: usize = cfg!(feature = "grown") as usize;

const FRAME: usize = 1536;

fn empty(b: &mut Bencher) {
    b.bench(|| {});
}

fn straight(b: &mut Bencher) {
    b.bench(|| nops!(4000 + GROWTH));
}

#[inline(never)]
fn leaf<const N: usize>() {
    nops!(N);
}

/// One call and one tail call.
#[inline(never)]
fn branch<const N: usize>() {
    leaf::<N>();
    leaf::<300>();
}

fn calls_with<const N: usize>(b: &mut Bencher) {
    b.bench(|| {
        branch::<N>();
        leaf::<N>();
        nops!(1);
    });
}

fn calls(b: &mut Bencher) {
    calls_with::<100>(b);
}

fn longer_calls(b: &mut Bencher) {
    calls_with::<150>(b);
}

/// A body that can panic.
fn checked(b: &mut Bencher) {
    b.with_inputs(|| ([1u8; 8], 3))
        .bench_refs(|(bytes, index)| bytes[*index]);
}

fn stack(b: &mut Bencher) {
    b.bench(|| _ = black_box(&mut [0u8; FRAME + 64 * GROWTH]));
}

fn heap(b: &mut Bencher) {
    // What the input allocates is not the body's.
    b.with_inputs(|| Vec::<u8>::with_capacity(500))
        .bench_refs(|_| [100, 200, 400 + GROWTH].map(Vec::<u8>::with_capacity));
}

static TABLE: [u16; 1500] = {
    let mut table = [1; 1500];
    table[700] = 2;
    table
};
static mut LOG: [u8; 24] = [0; 24];

fn table(b: &mut Bencher) {
    b.with_inputs(|| 700).bench_values(|index: usize| {
        black_box(&raw mut LOG);
        TABLE.get(index).copied()
    });
}

fn pointer(b: &mut Bencher) {
    b.with_inputs(|| leaf::<500> as fn())
        .bench_values(|function| function());
}

fn unused_pointer(b: &mut Bencher) {
    b.bench(|| leaf::<600> as fn());
}

/// A function whose frame is never written.
#[inline(never)]
fn reserve() {
    black_box(&mut core::mem::MaybeUninit::<[u8; 2048]>::uninit());
}

fn deep(b: &mut Bencher) {
    b.sweep([false, true], |is_deep| is_deep)
        .bench_values(|is_deep| is_deep.then(reserve));
}

/// The body asks for 600 bytes, and holds 400 at most.
fn churn(b: &mut Bencher) {
    let block = |bytes| black_box(Vec::<u8>::with_capacity(bytes));
    b.bench(|| {
        let kept = block(100);
        drop(block(300));
        drop(block(200));
        kept
    });
}

fn waits(b: &mut Bencher) {
    b.with_inputs(|| 3_u32).bench_async(async |left| {
        core::future::poll_fn(|_| match core::mem::replace(left, left.wrapping_sub(1)) {
            0 => core::task::Poll::Ready(()),
            _ => core::task::Poll::Pending,
        })
        .await;
    });
}
