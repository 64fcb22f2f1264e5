//! Prints what the boot code left switched on, as the CPU's own registers tell it.
#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec::Vec;
use barebench_boards::println;
use core::hint::black_box;

barebench_boards::entry!(main);

static mut ZEROED: [u8; 3000] = [0; 3000];
static POINTERS: [&str; 2] = ["relocated", "too"];

fn main() {
    #[cfg(any(target_arch = "aarch64", target_arch = "arm", target_arch = "x86_64"))]
    cpu::describe();
    println!("float {}", black_box(1.5_f64) * black_box(3.0));
    println!("{}", black_box(&POINTERS)[0]);
    // SAFETY: nothing writes the static.
    let zeroed = unsafe { &*black_box(&raw const ZEROED) };
    println!("zeroed {}", zeroed.iter().all(|&byte| byte == 0));
    // Ten such blocks are more than any board's RAM, so freed memory must come back.
    let blocks = (0..10).map(|_| black_box(Vec::<u8>::with_capacity(100 << 20)).capacity() >> 20);
    println!("heap {}", blocks.sum::<usize>());
    println!("stack {}", nearly_all_of_the_stack());
}

#[inline(never)]
fn nearly_all_of_the_stack() -> usize {
    let mut block = core::mem::MaybeUninit::<[u8; 1_000_000]>::uninit();
    let start = black_box(block.as_mut_ptr()).cast::<u8>();
    // SAFETY: the pointer is to the block's first byte.
    unsafe { start.write_volatile(1) };
    size_of_val(&block)
}

#[cfg(any(target_arch = "aarch64", target_arch = "arm"))]
mod cpu {
    use barebench_boards::println;
    use core::arch::asm;

    #[cfg(target_arch = "aarch64")]
    fn level_control_and_sum() -> (usize, usize, u32) {
        let (level, control, sum): (usize, usize, u32);
        // SAFETY: the instructions read this level's registers, and add in a scratch one.
        unsafe {
            asm!("mrs {0}, CurrentEL", "lsr {0}, {0}, #2", out(reg) level);
            match level {
                1 => asm!("mrs {}, sctlr_el1", out(reg) control),
                2 => asm!("mrs {}, sctlr_el2", out(reg) control),
                _ => asm!("mrs {}, sctlr_el3", out(reg) control),
            }
            asm!("movi v0.4s, #21", "add v0.4s, v0.4s, v0.4s", "mov {:w}, v0.s[3]",
                out(reg) sum, out("v0") _);
        }
        (level, control, sum)
    }

    #[cfg(target_arch = "arm")]
    fn level_control_and_sum() -> (usize, usize, u32) {
        let (status, control, sum): (usize, usize, u32);
        // SAFETY: the instructions read registers, and add in one that is put back.
        unsafe {
            asm!("mrs {}, cpsr", "mrc p15, 0, {}, c1, c0, 0", out(reg) status, out(reg) control);
            asm!(".fpu neon", "vpush {{d0}}", "vmov.i32 d0, #21", "vadd.i32 d0, d0, d0",
                "vmov.32 {}, d0[1]", "vpop {{d0}}", out(reg) sum);
        }
        (if status & 0x1f == 0x1a { 2 } else { 1 }, control, sum)
    }

    pub(super) fn describe() {
        let (level, control, sum) = level_control_and_sum();
        println!("level {level}");
        println!("mmu {}", control & 1 != 0);
        println!("caches {}", control & 0x1004 == 0x1004);
        println!("simd {sum}");
    }
}

#[cfg(target_arch = "x86_64")]
mod cpu {
    use barebench_boards::println;
    use core::arch::asm;

    pub(super) fn describe() {
        let (segment, control, sum): (usize, usize, u32);
        // SAFETY: the instructions read registers, and add in one that this target never uses.
        unsafe {
            asm!("mov {}, cs", "mov {}, cr0", out(reg) segment, out(reg) control);
            asm!("movd xmm0, {0:e}", "paddd xmm0, xmm0", "movd {0:e}, xmm0", inout(reg) 21 => sum);
        }
        println!("level {}", segment & 3);
        println!("mmu {}", control >> 31 == 1);
        println!("caches {}", control & 0x6000_0000 == 0);
        println!("simd {sum}");
    }
}
