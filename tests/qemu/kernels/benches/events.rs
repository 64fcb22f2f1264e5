//! One body of known length, with the runner's events and with its own.
#![no_std]
#![no_main]

use barebench::event::arm;
use barebench::{Bencher, Levels};
use barebench_kernels::nops;

barebench_boards::main!(plain, chosen);

fn plain(b: &mut Bencher) {
    b.bench(|| nops!(40));
}

fn chosen(b: &mut Bencher) {
    let retired = arm::Event::INST_RETIRED;
    b.events([retired, retired.at(Levels::USER)])
        .bench(|| nops!(40));
}
