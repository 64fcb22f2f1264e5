//! Uses every part of the Arm PMU, and prints what it read for the host to judge.
#![no_std]
#![no_main]

use barebench::event::CounterSet;
use barebench::event::arm::{CYCLE_COUNTER, Event};
use barebench::pmu::arm::SampleBuffer;
use barebench::pmu::{Regions, Sampler};
use barebench::{Generic, Levels, Pmu};
use barebench_boards::{hooks, println};
use barebench_kernels::nops;

barebench_boards::entry!(main);

const INSTRUCTIONS: Event = Event::new(0x08);
const PMU_INTERRUPT: u32 = 23;
const SOFTWARE_INTERRUPT: u32 = 1;

static SAMPLES: SampleBuffer<4096> = SampleBuffer::new();
static FEW_SAMPLES: SampleBuffer<8> = SampleBuffer::new();
static REGIONS: Regions<1, 4> = Regions::new();

fn main() {
    let mut pmu = Pmu::take().unwrap();
    println!("emulated: {}", pmu.health().emulated);
    count(&mut pmu);
    if pmu.health().trouble[1].is_none() {
        switch(&mut pmu);
        sample(&mut pmu);
        count_regions(pmu);
    }
}

fn count(pmu: &mut Pmu) {
    let mut counters = pmu
        .counters([Generic::Cycles, Generic::Instructions, Generic::CacheMisses])
        .unwrap();
    let ((), [cycles, instructions, misses]) = counters.measure(|| nops!(137));
    println!("cycles: {cycles}\ninstructions: {instructions}\ncache-misses: {misses}");
    println!("one: {}", counters.measure(|| nops!(1)).1[1]);
    println!("many: {}", counters.measure(|| nops!(5000)).1[1]);
}

fn switch(pmu: &mut Pmu) {
    let control = pmu.control().unwrap();
    for (name, levels) in [
        ("user", Levels::USER),
        ("kernel", Levels::KERNEL),
        ("hypervisor", Levels::HYPERVISOR),
        ("monitor", Levels::MONITOR),
    ] {
        let mut counters = pmu.counters([INSTRUCTIONS.at(levels)]).unwrap();
        println!("at {name}: {}", counters.measure(|| nops!(50)).1[0]);
    }

    let mut counters = pmu.counters([Event::new(0x00), INSTRUCTIONS]).unwrap();
    let increments = counters.measure(|| (0..3).for_each(|_| control.increment(CounterSet::ANY)));
    println!("increments: {}", increments.1[0]);
    println!("disabled: {}", counters.measure(|| control.disable()).1[1]);
    println!(
        "stopped: {}",
        counters.measure(|| control.stop(control.counters())).1[1]
    );
    println!("afterwards: {}", counters.measure(|| nops!(9)).1[1]);
    drop(counters);

    let cycles = CounterSet::only(CYCLE_COUNTER);
    control.program(CYCLE_COUNTER, Event::CYCLES).unwrap();
    control.enable();
    let divided = control.set_cycle_divider(true).and_then(|()| {
        control.reset(cycles)?;
        control.start(cycles)?;
        hot(400);
        control.stop(cycles)?;
        control.read(CYCLE_COUNTER).value()
    });
    println!("divided: {}", divided.unwrap_or(0));
    // The divider stays set, as earlier firmware might leave it.
    let mut counters = pmu.counters([Event::CYCLES]).unwrap();
    println!("undivided: {}", counters.measure(|| nops!(640)).1[0]);
    drop(counters);
    println!(
        "kept: {}",
        control.read(CYCLE_COUNTER).value().ok() == divided.ok().or(Some(0))
    );
}

/// A register of the GICv2 on the virt machine.
fn gic(offset: usize) -> *mut u32 {
    (0x0800_0000 + offset) as *mut u32
}

fn enable_interrupts() {
    let enabled = 1 << PMU_INTERRUPT | 1 << SOFTWARE_INTERRUPT;
    for (offset, value) in [(0x100, enabled), (0, 1), (0x1_0004, 0xff), (0x1_0000, 1)] {
        // SAFETY: the machine has these registers.
        unsafe { gic(offset).write_volatile(value) };
    }
    hooks::unmask_irqs();
}

fn serve(handler: impl FnOnce()) {
    // SAFETY: this acknowledges the interrupt.
    let interrupt = unsafe { gic(0x1_000c).read_volatile() };
    handler();
    // SAFETY: this ends the interrupt.
    unsafe { gic(0x1_0010).write_volatile(interrupt) };
}

/// A loop of 16 instructions. It is the first thing in its function.
macro_rules! spinner {
    ($name:ident, $filler:literal) => {
        #[unsafe(naked)]
        extern "C" fn $name(rounds: usize) {
            core::arch::naked_asm!(
                "2:",
                ".rept 14",
                $filler,
                ".endr",
                #[cfg(target_arch = "arm")]
                "subs r0, r0, #1\nbne 2b\nbx lr",
                #[cfg(target_arch = "aarch64")]
                "subs x0, x0, #1\nb.ne 2b\nret",
            )
        }
    };
}
spinner!(hot, "nop");
spinner!(cold, "nop");

fn sample(pmu: &mut Pmu) {
    let mut sampler = pmu.sampler(&SAMPLES).unwrap();
    println!("unrouted: {}", sampler.start(1600).unwrap_err());
    hooks::set_irq_handler(|pc| serve(|| _ = SAMPLES.on_interrupt(pc)));
    enable_interrupts();
    // The period is a multiple of the loop's length, which is the worst for aliasing.
    sampler
        .sample(1600, || (cold(20_000), hot(180_000)))
        .unwrap();
    let (mut hot_places, mut in_cold, mut all) = ([0; 16], 0, 0);
    let lost = sampler.drain(|sample| {
        let place = |start: extern "C" fn(usize)| {
            (sample.address as usize).wrapping_sub(start as usize) / 4
        };
        if let Some(hits) = hot_places.get_mut(place(hot)) {
            *hits += 1;
        }
        in_cold += u32::from(place(cold) < 16);
        all += 1;
    });
    println!("samples: {all}\nlost: {}\ncold: {in_cold}", lost.unwrap());
    println!("hot: {}", hot_places.iter().sum::<u32>());
    println!("least hit: {}", hot_places.iter().min().unwrap());
    drop(sampler);

    hooks::set_irq_handler(|pc| serve(|| _ = FEW_SAMPLES.on_interrupt(pc)));
    let mut sampler = pmu.sampler(&FEW_SAMPLES).unwrap();
    sampler.sample(16_000, || hot(100_000)).unwrap();
    let mut kept = 0;
    let lost = sampler.drain(|_| kept += 1).unwrap();
    println!("full buffer kept: {kept}\nfull buffer lost: {lost}");
}

fn count_regions(pmu: Pmu) {
    REGIONS.start(pmu, [INSTRUCTIONS]).unwrap();
    hooks::set_irq_handler(|_| serve(|| REGIONS.measure("handler", || nops!(30))));
    for _ in 0..10 {
        REGIONS.measure("plain", || nops!(200));
        REGIONS.measure("interrupted", || {
            // SAFETY: this sends the software interrupt to this core.
            unsafe { gic(0xf00).write_volatile(2 << 24 | SOFTWARE_INTERRUPT) };
            hot(100);
        });
    }
    println!("{REGIONS}");
}
