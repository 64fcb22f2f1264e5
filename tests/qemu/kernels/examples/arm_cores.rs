//! Counts on a second core while the first holds its own PMU, and then in that core's User mode.
#![no_std]
#![no_main]

use barebench::event::CounterSet;
use barebench::event::arm::Event;
use barebench::pmu::Regions;
use barebench::pmu::arm::{Control, Hardware};
use barebench::{Levels, Pmu};
use barebench_boards::{hooks, println};
use barebench_kernels::nops;
use core::arch::{asm, global_asm};

barebench_boards::entry!(main);

const INSTRUCTIONS: Event = Event::new(0x08);

static FIRST_CORE: Regions<1, 1> = Regions::new();

unsafe extern "C" {
    /// Asks PSCI to start core 1, with the MMU off.
    safe fn start_second_core();
    /// Calls `in_user_mode`. Its supervisor call, or any fault, ends in `finish`.
    #[allow(improper_ctypes, reason = "the assembly only passes the pointer on")]
    safe fn enter_user_mode(control: &Control<Hardware>) -> !;
}

global_asm!(
    ".pushsection .bss", ".balign 16", ".space 0x10000", "second_stack:", ".popsection",
    ".global start_second_core, enter_user_mode",
    #[cfg(target_arch = "aarch64")]
    "start_second_core: ldr x0, =0xc4000003; mov x1, #1; adr x2, 2f; hvc #0; ret
     2: ldr x0, =second_stack; mov sp, x0; mov x0, #(3 << 20); msr cpacr_el1, x0
        adr x0, 3f; msr vbar_el1, x0; isb; b {second}
     enter_user_mode: sub x1, sp, #0x1000; msr sp_el0, x1; ldr x1, ={user}; msr elr_el1, x1
        mov x1, #0x3c0; msr spsr_el1, x1; eret
     .balign 0x800
     3: .rept 16; b {finish}; .balign 0x80; .endr",
    #[cfg(target_arch = "arm")]
    ".arch_extension virt
     start_second_core: ldr r0, =0x84000003; mov r1, #1; adr r2, 2f; hvc #0; bx lr
     2: ldr sp, =second_stack; adr r0, 3f; mcr p15, 0, r0, c12, c0, 0; isb; b {second}
     enter_user_mode: sub r1, sp, #0x1000; cps #0x10; mov sp, r1; b {user}
     .ltorg
     .balign 32
     3: .rept 8; b 4f; .endr
     4: cps #0x13; b {finish}",
    second = sym on_second_core,
    user = sym in_user_mode,
    finish = sym finish,
);

fn main() {
    FIRST_CORE
        .start(Pmu::take().unwrap(), [INSTRUCTIONS])
        .unwrap();
    FIRST_CORE.measure("first core", || nops!(11));
    start_second_core();
    loop {
        // SAFETY: this only sleeps. An emulator would add a running core to the other's count.
        unsafe { asm!("wfi") };
    }
}

extern "C" fn on_second_core() -> ! {
    // SAFETY: this only gives the first core its turn, to fall asleep.
    (0..64).for_each(|_| unsafe { asm!("yield") });
    let mut pmu = Pmu::take().unwrap();
    println!("taken twice: {}", Pmu::take().is_ok());
    println!(
        "second core: {}",
        pmu.counters([INSTRUCTIONS])
            .unwrap()
            .measure(|| nops!(22))
            .1[0]
    );
    FIRST_CORE.measure("first core", || nops!(33));
    println!("missed: {}\n{FIRST_CORE}", FIRST_CORE.missed());
    enter_user_mode(&pmu.control().unwrap().allow_user_mode())
}

extern "C" fn in_user_mode(control: &Control<Hardware>) {
    control.program(0, INSTRUCTIONS.at(Levels::USER)).unwrap();
    control.program(1, INSTRUCTIONS.at(Levels::KERNEL)).unwrap();
    control.enable();
    control.start(CounterSet::first(2)).unwrap();
    work();
    control.stop(CounterSet::first(2)).unwrap();
    println!(
        "user mode: {}\nkernel meanwhile: {}",
        control.read(0),
        control.read(1)
    );
    // SAFETY: the vector goes to `finish`.
    unsafe { asm!("svc #0") };
}

#[inline(never)]
fn work() {
    nops!(4000);
}

extern "C" fn finish() -> ! {
    hooks::exit(0)
}
