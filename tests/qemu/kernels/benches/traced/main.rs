//! What the tests of `profile`, `leaks` and `run --simulate` trace.
#![no_std]
#![no_main]

#[cfg(target_arch = "x86_64")]
mod mixed;
mod routines;

use barebench::Bencher;
use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher};
use core::hint::black_box;
use routines::*;
use subtle::ConstantTimeEq;

barebench_boards::main!(
    profile_nested,
    profile_recursive,
    profile_chacha20,
    profile_sort,
    profile_console,
    divides_inputs,
    divides_state,
    walk_fits,
    walk_spills,
    walk_streams,
    walk_conflicts,
    walk_writes,
    mixed,
    leaky_early_exit,
    leaky_slices,
    leaky_lookup,
    leaky_copy,
    sound_subtle,
    sound_chacha20,
    unrepeatable,
    broken_twice,
    broken_not_1,
    broken_panics,
    broken_not_2,
    long,
);

fn profile_nested(b: &mut Bencher) {
    b.bench(outer);
}

fn profile_recursive(b: &mut Bencher) {
    b.with_inputs(|| 15).bench_values(fibonacci);
}

fn profile_chacha20(b: &mut Bencher) {
    sound_chacha20(b);
}

fn profile_sort(b: &mut Bencher) {
    b.with_inputs(|| {
        core::array::from_fn::<u32, 500, _>(|index| (index as u32).wrapping_mul(0x9e37_79b9))
    })
    .bench_refs(|numbers| numbers.sort_unstable());
}

/// QEMU leaves a block half way for each access to a device.
fn profile_console(b: &mut Bencher) {
    b.bench(|| defmt::println!("."));
}

fn divide(dividend: u32) -> u32 {
    dividend / black_box(core::num::NonZeroU32::MIN)
}

fn divides_inputs(b: &mut Bencher) {
    b.sweep([u32::MAX, 1000, 0], |it| it).bench_values(divide);
}

/// Only the fortieth call divides anything but 0. Every call runs the same instructions.
fn divides_state(b: &mut Bencher) {
    let mut call = 0;
    let next = || {
        call += 1;
        [[0, 1], [u32::MAX, 1], [0, 2]][usize::from(call == 40) + 2 * usize::from(call == 1)]
    };
    (b.with_inputs(next)).bench_values(|[dividend, divisor]| dividend / (divisor | 1));
}

fn walk_fits(b: &mut Bencher) {
    b.bench(read_strided::<8, 512>);
}

fn walk_spills(b: &mut Bencher) {
    b.bench(read_strided::<64, 512>);
}

fn walk_streams(b: &mut Bencher) {
    b.bench(read_strided::<32, 16384>);
}

fn walk_conflicts(b: &mut Bencher) {
    b.bench(read_strided::<2048, 100>);
}

fn walk_writes(b: &mut Bencher) {
    b.bench(write_strided::<64, 512>);
}

fn mixed(b: &mut Bencher) {
    #[cfg(target_arch = "x86_64")]
    b.bench(|| mixed::mixed_accesses());
    #[cfg(not(target_arch = "x86_64"))]
    b.bench(|| {});
}

const GUESS: [u8; 32] = *b"a guess at the secret, 32 bytes.";

fn secret(seed: u64) -> [u8; 32] {
    core::array::from_fn(|index| seed.to_le_bytes()[index % 8])
}

fn leaky_early_exit(b: &mut Bencher) {
    b.with_secrets(secret)
        .bench_refs(|key| equal_with_early_exit(key, black_box(&GUESS)));
}

fn leaky_slices(b: &mut Bencher) {
    b.with_secrets(secret).bench_refs(|key| {
        let guess = black_box(&GUESS[..]);
        // the comparison
        black_box(&key[..]) == guess
    });
}

fn leaky_lookup(b: &mut Bencher) {
    b.with_secrets(secret)
        .bench_refs(|key| substitute(black_box(&[7; 256]), key));
}

fn leaky_copy(b: &mut Bencher) {
    b.with_secrets(|seed| (secret(seed), [0; 32]))
        .bench_refs(|(key, to)| translate(key, to));
}

fn sound_subtle(b: &mut Bencher) {
    b.with_secrets(secret)
        .bench_refs(|key| key.ct_eq(black_box(&GUESS)));
}

fn sound_chacha20(b: &mut Bencher) {
    b.with_secrets(|seed| (secret(seed), [0; 100]))
        .bench_refs(|(key, text)| {
            ChaCha20::new(&(*key).into(), &[1; 12].into()).apply_keystream(text);
        });
}

fn unrepeatable(b: &mut Bencher) {
    let mut calls = 0;
    b.with_secrets(secret).bench_refs(|_| {
        calls += 1;
        fibonacci(calls % 2 + 1)
    });
}

fn broken_twice(b: &mut Bencher) {
    b.bench(inlined::<5>);
    b.bench(inlined::<6>);
}

fn broken_not_1(b: &mut Bencher) {
    b.bench(inlined::<11>);
}

fn broken_panics(b: &mut Bencher) {
    b.bench(|| assert!(black_box(false), "as planned"));
}

fn broken_not_2(b: &mut Bencher) {
    b.bench(inlined::<22>);
}

/// Over 100 million instructions on every board, in short blocks with many calls.
fn long(b: &mut Bencher) {
    #[inline(never)]
    fn branching(n: u32) -> u32 {
        if n < 2 {
            n
        } else {
            black_box(branching(n - 1)) + black_box(branching(n - 2))
        }
    }
    b.with_inputs(|| 33).bench_values(branching);
}
