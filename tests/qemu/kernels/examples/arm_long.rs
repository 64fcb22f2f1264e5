//! Counts runs that outgrow a 32-bit counter.
#![no_std]
#![no_main]

use barebench::Pmu;
use barebench::event::arm::Event;
use barebench_boards::println;

barebench_boards::entry!(main);

/// Runs 500 instructions a round.
#[inline(always)]
fn run(rounds: usize) {
    // SAFETY: only the named register and the flags change.
    unsafe {
        core::arch::asm!(
            "2:", ".rept 498", "nop", ".endr", "subs {0}, {0}, #1", "bne 2b",
            inout(reg) rounds => _, options(nomem, nostack),
        );
    }
}

fn main() {
    let mut pmu = Pmu::take().unwrap();
    for millions in [2100, 4500, 7000, 9000] {
        for (name, event) in [
            ("instructions", Event::new(0x08)),
            ("cycles", Event::CYCLES),
        ] {
            let mut counters = pmu.counters([event]).unwrap();
            println!(
                "{millions} million {name}: {}",
                counters.measure(|| run(millions * 2000)).1[0]
            );
        }
    }
}
