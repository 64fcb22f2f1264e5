//! An interrupt's entry and return: `taken`, less `masked`.
#![no_std]
#![no_main]

use barebench::Bencher;
use barebench_tasks_example::Interrupt::SPARE;
use cortex_m::peripheral::NVIC;

barebench_boards::main!(masked, taken);
barebench_boards::interrupts!(SPARE => on_spare);

/// A handler that only returns. It is naked, because Rust would give it a frame.
#[unsafe(naked)]
extern "C" fn on_spare() {
    core::arch::naked_asm!("bx lr")
}

fn raise() {
    NVIC::pend(SPARE);
    cortex_m::asm::dsb();
    cortex_m::asm::isb();
}

fn masked(b: &mut Bencher) {
    b.bench(raise);
    NVIC::unpend(SPARE);
}

fn taken(b: &mut Bencher) {
    // SAFETY: no critical section relies on the mask.
    unsafe { NVIC::unmask(SPARE) };
    b.with_interrupts().bench(raise);
    NVIC::mask(SPARE);
}
