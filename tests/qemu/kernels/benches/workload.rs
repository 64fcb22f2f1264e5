//! Real work, whose count nobody knows beforehand, and logs of the user's own.
#![no_std]
#![no_main]

use barebench::Bencher;

barebench_boards::main!(sort, chatty, idle, twice, same, same, growing, endless);

fn sort(b: &mut Bencher) {
    b.with_inputs(|| core::array::from_fn::<u8, 200, _>(|i| (i * 167) as u8))
        .bench_refs(|numbers| numbers.sort_unstable());
}

fn chatty(b: &mut Bencher) {
    defmt::println!("the answer is {=u32:#x} for {=str}", 42, "\x1b[31mall");
    b.bench(|| barebench_kernels::nops!(5));
}

fn idle(_: &mut Bencher) {}

fn twice(b: &mut Bencher) {
    b.bench(|| {});
    b.bench(|| {});
}

fn same(b: &mut Bencher) {
    b.bench(|| barebench_kernels::nops!(5));
}

/// Every other call does 100 instructions more.
fn growing(b: &mut Bencher) {
    let mut odd = false;
    b.bench(|| {
        odd = !odd;
        if core::hint::black_box(odd) {
            barebench_kernels::nops!(100);
        }
    });
}

fn endless(b: &mut Bencher) {
    defmt::println!("spinning");
    b.bench(|| {
        loop {
            core::hint::spin_loop();
        }
    });
}
