//! Does the work and reports two numbers.
#![no_std]
#![no_main]

use barebench_flash::{halt, report, work};

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    work();
    for number in [1, 2] {
        report(number);
    }
    halt()
}
