//! Bodies that empty the TLB, then touch a known number of pages.
#![no_std]
#![no_main]

use barebench::Bencher;
use core::arch::asm;

barebench_boards::main!(loads: [8, 40], stores: [8, 40], long);

#[repr(align(4096))]
struct Pages([[u8; 4096]; 40]);

static mut PAGES: Pages = Pages([[0; 4096]; 40]);

fn touch(b: &mut Bencher, pages: usize, access: impl Fn(*mut u8)) {
    b.with_inputs(|| pages).bench_values(|pages| {
        // SAFETY: translations are fetched again, and the pages are this function's alone.
        unsafe {
            asm!("sfence.vma", options(nostack));
            (0..pages).for_each(|page| access((&raw mut PAGES.0[page]).cast()));
        }
    });
}

fn loads(b: &mut Bencher, pages: usize) {
    // SAFETY: `touch` passes a valid pointer.
    touch(b, pages, |byte| _ = unsafe { byte.read_volatile() });
}

fn stores(b: &mut Bencher, pages: usize) {
    // SAFETY: `touch` passes a valid pointer.
    touch(b, pages, |byte| unsafe { byte.write_volatile(1) });
}

/// More instructions than half a counter of RV32 holds.
fn long(b: &mut Bencher) {
    // SAFETY: only the named register changes.
    b.bench(|| unsafe {
        asm!(
            "lui {0}, 0x4000", "2: .rept 68", "nop", ".endr", "addi {0}, {0}, -1", "bnez {0}, 2b",
            out(reg) _, options(nostack),
        );
    });
}
