//! Takes the PMU, tests it, counts the work with two typed events, reports the counts or their
//! reasons, and puts the PMU back.
#![no_std]
#![no_main]

use barebench::Pmu;
use barebench::event::arm::Event;
use barebench_flash::{halt, report, work};

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    if let Ok(mut pmu) = Pmu::take()
        && let Ok(mut counters) = pmu.counters([Event::CYCLES, Event::INST_RETIRED])
    {
        let ((), [cycles, instructions]) = counters.measure(work);
        report(cycles.value().unwrap_or_else(|reason| reason.code().into()));
        report(
            instructions
                .value()
                .unwrap_or_else(|reason| reason.code().into()),
        );
    }
    halt()
}
