//! x86-64, entered by QEMU through PVH or by GRUB through Multiboot2.

mod exceptions;
mod multiboot;
mod screen;
#[cfg(not(barebench_vectors))]
pub mod traps;

/// Exceptions, for test kernels.
pub mod hooks {
    pub use super::exceptions::{Registers, set_handler};
}

use crate::kernel;
use crate::kernel::paging::{self, Format, Level, Memory};
use core::arch::{asm, global_asm};
use x86_64::instructions::{interrupts, port::Port};

global_asm!(include_str!("boot.s"), boot = sym boot, options(att_syntax));

#[cfg(barebench_vectors)]
global_asm!(include_str!("hosted.s"), options(att_syntax));

pub(crate) fn screen() -> Option<fn(&str)> {
    screen::is_attached().then_some(screen::show)
}

pub(crate) fn evict_caches() {
    // SAFETY: the caches are written back first, so memory keeps its contents.
    unsafe { asm!("wbinvd", options(nostack)) };
}

/// The page of each core's own interrupt controller.
pub const LOCAL_APIC: u64 = 0xfee0_0000;

pub(crate) fn with_interrupts(action: &mut dyn FnMut()) {
    const OLD_CONTROLLERS_MASKS: [u16; 2] = [0x21, 0xa1];
    for port in OLD_CONTROLLERS_MASKS {
        // SAFETY: this keeps out the tick that a BIOS leaves running.
        unsafe { Port::new(port).write(u8::MAX) };
    }
    interrupts::enable();
    action();
    interrupts::disable();
}

/// Where the boot code goes once it is in long mode.
unsafe extern "C" fn boot(magic: u32, information: u32) -> ! {
    kernel::set_up_board();
    // SAFETY: this runs once, while the loader's tables are still mapped. The new map keeps the
    // running code and its stack in place, and adds the frame buffer.
    unsafe {
        exceptions::install();
        let machine = multiboot::BootInfo::read(magic, information);
        let video = machine.frame_buffer.map(|buffer| buffer.memory());
        let video = video.map(|memory| [memory.start, memory.end]);
        let devices = kernel::devices().iter().copied();
        let root = paging::build::<Tables>(devices.chain(video).chain([[LOCAL_APIC, LOCAL_APIC + 4096]]));
        asm!("mov cr3, {}", in(reg) root, options(nostack));
        if let Some(buffer) = machine.frame_buffer {
            screen::attach(buffer);
        }
        kernel::start(machine.ram_end)
    }
}

/// Four levels. Not every CPU has 1 GiB pages.
struct Tables;

impl Format for Tables {
    type Entry = u64;
    const LEVELS: &[Level] = &[level(39), level(30), level(21), level(12)];

    fn absent(_: usize) -> u64 {
        0
    }

    fn table(_: usize, address: u64) -> u64 {
        address | ACCESSIBLE
    }

    fn leaf(level: usize, address: u64, memory: Memory) -> u64 {
        // Were these clear, the first touch of a page would cost a locked write.
        const ACCESSED_AND_DIRTY: u64 = 0x60;
        let large = if level == 2 { 0x80 } else { 0 };
        let uncached = if memory == Memory::Device { 0x10 } else { 0 };
        address | ACCESSIBLE | ACCESSED_AND_DIRTY | large | uncached
    }
}

/// Present, writable, and open to ring 3 as well.
const ACCESSIBLE: u64 = 0b111;

const fn level(shift: u32) -> Level {
    Level {
        shift,
        entries: 512,
        has_leaves: shift <= 21,
    }
}
