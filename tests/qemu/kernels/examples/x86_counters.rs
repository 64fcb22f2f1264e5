//! The counter layer on x86: first on QEMU's own core, which has no PMU, then on a stepped Nehalem.
#![no_std]
#![no_main]

use barebench::event::CounterSet;
use barebench::event::x86::UncoreEvent;
use barebench::pmu::x86::{Hardware, RawCounters};
use barebench::{Event, Generic, Pmu, Reading, Reason};
use barebench_kernels::{nops, stepping};
use core::arch::asm;

barebench_boards::entry!(main);

fn main() {
    the_inline_window_is_as_narrow_as_assembly();
    stepping::start();
    core_uncore_and_time_stamps_share_a_window();
    single_counters_count();
}

fn loads() {
    // SAFETY: the code reads the top of the stack into the named register.
    unsafe { asm!(".rept 40", "mov rax, [rsp]", ".endr", out("rax") _, options(nostack, readonly)) }
}

fn the_inline_window_is_as_narrow_as_assembly() {
    let by_hand: u32;
    // SAFETY: only the named registers and the flags change.
    unsafe {
        asm!(
            "lfence", "rdtsc", "mov esi, eax", "mov edi, edx", "lfence",
            "lfence", "rdtsc", "sub eax, esi",
            out("eax") by_hand, out("edx") _, out("esi") _, out("edi") _, options(nostack),
        );
    }
    let mut pmu = Pmu::take_emulated().unwrap();
    let mut counters = pmu.counters([Generic::Instructions]).unwrap();
    let by_hand = u64::from(by_hand);
    assert_eq!(
        counters.measure_inline(|| {}).1,
        [Reading::Measured(by_hand)]
    );
    assert_eq!(
        counters.measure_inline(|| nops!(137)).1,
        [Reading::Measured(by_hand + 137)]
    );
    assert!(counters.overhead()[0] <= 12);
}

fn core_uncore_and_time_stamps_share_a_window() {
    let mut pmu = Pmu::take().unwrap();
    let events: [Event; 4] = [
        Generic::Instructions.into(),
        UncoreEvent::new(0x2c, 0x07).into(),
        UncoreEvent::CLOCK.into(),
        Generic::Ticks.into(),
    ];
    let mut counters = pmu.counters(events).unwrap();
    let ((), [instructions, reads, clock, ticks]) = counters.measure(loads);
    // The model's uncore clock ticks six times an instruction.
    assert_eq!(
        [instructions, reads, clock],
        [40, 40, 240].map(Reading::Measured)
    );
    assert!(ticks.value().unwrap() > 0);

    let short = counters.measure_inline(|| nops!(1)).1[0].value().unwrap();
    let long = counters.measure_inline(|| nops!(138)).1[0].value().unwrap();
    assert_eq!(long - short, 137);

    // SAFETY: this is ring 0, and the register is the PMU's global control.
    let stop = || unsafe { asm!("wrmsr", in("ecx") 0x38f, in("eax") 0, in("edx") 0) };
    assert_eq!(
        counters.measure(stop).1[0],
        Reading::Prohibited(Reason::REPROGRAMMED)
    );
}

fn single_counters_count() {
    // SAFETY: this is ring 0 on the only core.
    let mut raw = RawCounters::detect(unsafe { Hardware::new() }).unwrap();
    raw.init_selector(3, 0x03_00c0).unwrap();
    raw.write(3, (1 << 48) - 100).unwrap();
    raw.start(CounterSet::only(3)).unwrap();
    nops!(1000);
    raw.stop(CounterSet::only(3)).unwrap();
    assert!((900..1100).contains(&raw.read(3).unwrap()));
    assert_eq!(raw.overflowed(), CounterSet::only(3));
}
