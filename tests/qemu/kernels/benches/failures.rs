//! Every way to fail, between benchmarks that must still report.
//!
//! The test finds each failure's line by the comment at its end.
#![no_std]
#![no_main]

extern crate alloc;

use barebench::Bencher;
use barebench_kernels::nops;
use core::fmt;
use core::hint::black_box;
use core::mem::MaybeUninit;

barebench_boards::main!(
    fine_before,
    hang,
    bad_panic,
    bad_long_message,
    bad_message,
    bad_null_read,
    bad_null_call,
    bad_copy,
    bad_instruction,
    unaligned,
    bad_recursion,
    bad_frame,
    bad_log_panic,
    bad_log_fault,
    bad_log_nested,
    fine_allocation,
    fine_after,
);

/// An M0 cannot protect the flash at 0, so on an M0 this is an address with nothing behind it.
const NOWHERE: usize = match cfg!(all(target_arch = "arm", not(target_has_atomic = "8"))) {
    true => 0x3000_0000,
    false => 0,
};

fn fine_before(b: &mut Bencher) {
    defmt::println!("a log line with {=u32} in it", 0x0100_0001);
    b.bench(|| nops!(11));
}

fn fine_allocation(b: &mut Bencher) {
    b.bench(|| [alloc::vec![1_u8; 1000], alloc::vec![0_u8; 24]]);
}

fn fine_after(b: &mut Bencher) {
    b.bench(|| nops!(22));
}

#[rustfmt::skip]
fn hang(b: &mut Bencher) {
    #[expect(clippy::empty_loop)]
    b.bench(|| -> u8 { loop {} }); // hang
}

fn bad_panic(b: &mut Bencher) {
    b.bench(|| black_box([1, 2, 3])[black_box(7)]); // bad_panic
}

fn bad_long_message(b: &mut Bencher) {
    b.bench(|| -> u8 { panic!("long{:é<5000}", black_box("")) }); // bad_long_message
}

fn bad_message(b: &mut Bencher) {
    struct Unprintable;
    impl fmt::Display for Unprintable {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            panic!("{Unprintable}") // bad_message
        }
    }
    b.bench(|| -> u8 { panic!("{Unprintable}") });
}

#[inline(never)]
fn read_null() -> u8 {
    // SAFETY: none; the code is meant to fault.
    unsafe { black_box(NOWHERE as *const u8).read_volatile() ^ 1 } // bad_null_read bad_log_fault
}

fn bad_null_read(b: &mut Bencher) {
    b.bench(read_null);
}

fn bad_null_call(b: &mut Bencher) {
    // SAFETY: none; the code is meant to fault.
    let nowhere = unsafe { core::mem::transmute::<usize, fn() -> u8>(black_box(NOWHERE + 0x40)) };
    b.bench(|| nowhere() ^ 1); // bad_null_call
}

fn bad_copy(b: &mut Bencher) {
    let (mut to, from) = ([0_u8; 64], black_box((NOWHERE + 0x40) as *const u8));
    // SAFETY: none; the code is meant to fault.
    b.bench(|| unsafe { from.copy_to(black_box(to.as_mut_ptr()), black_box(64)) }); // bad_copy
}

fn bad_instruction(b: &mut Bencher) {
    macro_rules! undefined {
        () => {
            core::cfg_select! {
                target_arch = "x86_64" => "ud2",
                target_arch = "s390x" => ".short 0",
                any(target_arch = "riscv32", target_arch = "riscv64") => "unimp",
                _ => "udf #0",
            }
        };
    }
    // SAFETY: none; the code is meant to fault.
    b.bench(|| unsafe { core::arch::asm!(undefined!()) }); // bad_instruction
}

fn unaligned(b: &mut Bencher) {
    let words = [0_u32; 2];
    let odd = black_box(words.as_ptr().wrapping_byte_add(1));
    // SAFETY: none; the code is meant to fault on the cores that need alignment.
    b.bench(|| unsafe { odd.read_volatile() ^ 1 }); // unaligned
}

#[rustfmt::skip]
#[inline(never)]
#[expect(unconditional_recursion)]
fn recurse(depth: &u32) -> u32 { black_box(recurse(black_box(&(depth + 1)))) } // bad_recursion

fn bad_recursion(b: &mut Bencher) {
    b.bench(|| recurse(&0));
}

/// The function's first write lies 2 MiB below the stack.
#[rustfmt::skip]
#[inline(never)]
fn leap() -> u8 { black_box(&mut [MaybeUninit::<u8>::uninit(); 3 << 20])[0].write(1); black_box(1) } // bad_frame

fn bad_frame(b: &mut Bencher) {
    b.bench(|| leap() ^ 1);
}

/// Runs a function in the middle of a frame.
struct Midway(fn() -> u8);

impl defmt::Format for Midway {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "begun");
        self.0();
    }
}

fn bad_log_panic(_: &mut Bencher) {
    defmt::println!("{}", Midway(|| panic!("midway"))); // bad_log_panic
}

fn bad_log_fault(_: &mut Bencher) {
    // This frame is so long that its start has been sent.
    defmt::println!("{=[u8]} {}", [7; 3000], Midway(read_null));
}

fn bad_log_nested(_: &mut Bencher) {
    let nested = || {
        defmt::println!("inner");
        0
    };
    defmt::println!("{}", Midway(nested));
}
