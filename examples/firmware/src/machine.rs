//! Start-up and devices of QEMU's 32-bit virt machine. Nothing here knows of barebench.

use core::arch::{asm, global_asm};
use core::fmt;

const UART_DATA: usize = 0x0900_0000;
const GIC_DISTRIBUTOR: usize = 0x0800_0000;
const GIC_CPU: usize = 0x0801_0000;
const TIMER_INTERRUPT: u32 = 27;

global_asm!(
    ".pushsection .vectors, \"ax\"",
    ".global reset",
    "vectors: b reset; b .; b .; b .; b .; b .; b irq; b .",
    "reset: ldr r0, =vectors; mcr p15, 0, r0, c12, c0, 0",
    "cps #0x12; ldr sp, =irq_stack",
    "cps #0x13; ldr sp, =main_stack",
    "b {main}",
    "irq: push {{r0-r3, r12, lr}}; bl {irq}; pop {{r0-r3, r12, lr}}; subs pc, lr, #4",
    ".popsection",
    main = sym crate::main,
    irq = sym irq,
);

fn write(register: usize, value: u32) {
    // SAFETY: every caller names a device register.
    unsafe { (register as *mut u32).write_volatile(value) }
}

pub(crate) struct Uart;

impl Uart {
    pub(crate) fn send(bytes: &[u8]) {
        for &byte in bytes {
            write(UART_DATA, byte.into());
        }
    }
}

impl fmt::Write for Uart {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        Self::send(text.as_bytes());
        Ok(())
    }
}

/// The low half of the generic timer's count.
pub(crate) fn ticks() -> u32 {
    let low;
    // SAFETY: reading the count changes nothing.
    unsafe { asm!("mrrc p15, 1, {}, {}, c14", out(reg) low, out(reg) _) };
    low
}

fn enable_timer(on: bool) {
    // SAFETY: these set the virtual timer 1000 ticks ahead, and switch it.
    unsafe {
        asm!("mcr p15, 0, {}, c14, c3, 0", "mcr p15, 0, {}, c14, c3, 1", in(reg) 1000, in(reg) u32::from(on))
    };
}

pub(crate) fn wait_for_a_tick() {
    write(GIC_DISTRIBUTOR + 0x100, 1 << TIMER_INTERRUPT);
    write(GIC_DISTRIBUTOR, 1);
    write(GIC_CPU + 4, 0xff);
    write(GIC_CPU, 1);
    enable_timer(true);
    // SAFETY: the vectors are in place. A masked interrupt still ends the wait.
    unsafe { asm!("wfi", "cpsie i", "isb", "cpsid i") };
}

extern "C" fn irq() {
    // SAFETY: this acknowledges the interrupt.
    let interrupt = unsafe { ((GIC_CPU + 0xc) as *const u32).read_volatile() };
    enable_timer(false);
    crate::on_tick();
    write(GIC_CPU + 0x10, interrupt);
}

pub(crate) fn power_off() -> ! {
    // SAFETY: PSCI's SYSTEM_OFF does not return.
    unsafe { asm!(".arch_extension virt", "hvc #0", in("r0") 0x8400_0008u32, options(noreturn)) }
}
