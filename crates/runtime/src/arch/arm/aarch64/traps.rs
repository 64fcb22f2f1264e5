//! AArch64's part of [`crate::traps`], at EL1, EL2 or EL3.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "see `traps/absent.rs`")]

use super::cpu::{self, Tables, highest_level};
use crate::kernel::paging::{self, Format, Level, Memory, Pool};
use crate::traps::{self, Lack, SYSTEM_CALL, SecondCore, WINDOW, Wrapper};
use core::arch::{asm, global_asm, naked_asm};

pub use super::cores::{give_way, root};
pub use super::hooks::set_irq_handler as on_interrupt;

global_asm!(
    r#"
    // A fault in a handler overwrites the registers that say where the handler returns to.
    .macro keep_return level
        mrs x9, elr_el\level
        mrs x10, spsr_el\level
        stp x9, x10, [sp, #-16]!
    .endm
    .macro restore_return level
        ldp x9, x10, [sp], #16
        msr elr_el\level, x9
        msr spsr_el\level, x10
    .endm

    .irp level, 1, 2, 3
    .section .text.__barebench_vectors_el\level, "ax"
    .balign 2048
    .global __barebench_vectors_el\level
    __barebench_vectors_el\level:
    .rept 4
    .balign 128
        str x30, [sp, #-16]!
        mrs x30, esr_el\level
        lsr w30, w30, #26
        // The classes of SVC and HVC.
        sub w30, w30, #0x15
        cmp w30, #1
        b.hi 2f
        // A system call may clobber the same registers as a function call, so they are not saved.
        keep_return \level
        adrp x30, {system_call}
        ldr x30, [x30, :lo12:{system_call}]
        blr x30
        restore_return \level
        ldr x30, [sp], #16
        eret
    2:  bl __barebench_save
        // The link register, which lies above all that was saved.
        ldr x0, [sp, #672]
        keep_return \level
        bl {exception}
        restore_return \level
        b __barebench_resume
    .balign 128
        str x30, [sp, #-16]!
        bl __barebench_save
        keep_return \level
        bl {irq}
        restore_return \level
        b __barebench_resume
    .balign 128
        b __barebench_vectors + 0x100
    .balign 128
        b __barebench_vectors + 0x180
    .endr
    .endr

    // A lower level ends its call with an instruction that traps to the level above.
    .section .text.__barebench_lower_level, "ax"
    .global __barebench_user, __barebench_guest
    __barebench_user:
        blr x2
        udf #0
    __barebench_guest:
        blr x2
        // SMC, which the assembler may not know.
        .inst 0xd4000003
    .text
    "#,
    system_call = sym SYSTEM_CALL,
    exception = sym exception,
    irq = sym cpu::irq,
);

unsafe extern "C" {
    safe static __barebench_user: [u32; 4];
}

/// Pushes what a callee must keep.
macro_rules! save {
    () => {
        r#".irp pair, "x29, x30", "x27, x28", "x25, x26", "x23, x24", "x21, x22", "x19, x20", "d14, d15", "d12, d13", "d10, d11", "d8, d9"
        stp \pair, [sp, #-16]!
        .endr"#
    };
}

/// Pops the registers that `save!` pushed, and returns.
macro_rules! restore {
    () => {
        r#".irp pair, "d8, d9", "d10, d11", "d12, d13", "d14, d15", "x19, x20", "x21, x22", "x23, x24", "x25, x26", "x27, x28", "x29, x30"
        ldp \pair, [sp], #16
        .endr
        ret"#
    };
}

/// Saves all that the end of a window puts back. Leaves the masks in x9, and the body in x2 with its
/// arguments ready.
macro_rules! open_window {
    () => {
        concat!(
            save!(),
            "
            mrs x9, daif
            str x9, [sp, #-16]!
            mov x10, sp
            adrp x11, {window}
            str x10, [x11, :lo12:{window}]
            ldp x2, x1, [x1]"
        )
    };
}

extern "C" fn exception(link: usize) {
    let (address, pc) = cpu::last_exception();
    if __barebench_user.as_ptr_range().contains(&core::ptr::with_exposed_provenance(pc)) {
        // SAFETY: the lower level has returned from its call.
        unsafe { end_window() }
    }
    if !address.is_some_and(traps::resolves_fault) {
        cpu::fault(0, link);
    }
}

pub fn install() -> Result<(), Lack> {
    macro_rules! at {
        ($level:literal) => {
            // SAFETY: these vectors pass on all that no handler takes.
            unsafe {
                asm!(
                    concat!("ldr {0}, =__barebench_vectors_", $level),
                    concat!("msr vbar_", $level, ", {0}"),
                    "isb",
                    out(reg) _, options(nostack),
                )
            }
        };
    }
    match highest_level() {
        1 => at!("el1"),
        2 => at!("el2"),
        _ => at!("el3"),
    }
    Ok(())
}

pub fn has_system_calls() -> Result<(), Lack> {
    Ok(())
}

#[inline(always)]
pub unsafe fn system_call<const TO_HYPERVISOR: bool>([first, second, third]: [usize; 3]) -> usize {
    // This is a function, because the caller of inline assembly would have to save the vector registers that
    // a callee keeps.
    #[unsafe(naked)]
    unsafe extern "C" fn call<const TO_HYPERVISOR: bool>(_: usize, _: usize, _: usize) -> usize {
        // SVC, or else HVC.
        naked_asm!(".inst 0xd4000001 + {}", "ret", const TO_HYPERVISOR as u32)
    }
    // SAFETY: the vectors call a function with these arguments.
    unsafe { call::<TO_HYPERVISOR>(first, second, third) }
}

/// Tables with which EL0 and EL1 can both run the code and use the data. What EL0 may write, EL1 never runs.
struct UserTables;

impl Format for UserTables {
    type Entry = u64;
    const LEVELS: &[Level] = Tables::LEVELS;
    const KEEPS_CODE_APART: bool = true;

    fn absent(level: usize) -> u64 {
        Tables::absent(level)
    }

    fn table(level: usize, address: u64) -> u64 {
        Tables::table(level, address)
    }

    fn leaf(level: usize, address: u64, memory: Memory) -> u64 {
        const READ_ONLY: u64 = 1 << 7;
        let is_code = memory == Memory::Ram && address < crate::kernel::first_data_page() as u64;
        Tables::leaf(level, address, memory) | FOR_EL0 | if is_code { READ_ONLY } else { 0 }
    }
}

/// The bit of an entry that lets EL0 use it.
const FOR_EL0: u64 = 1 << 6;

/// The spare page's entry, which suits every level and both kinds of tables.
struct Spare;

impl Format for Spare {
    type Entry = u64;
    const LEVELS: &[Level] = Tables::LEVELS;

    fn absent(_: usize) -> u64 {
        0
    }

    fn table(level: usize, address: u64) -> u64 {
        Tables::table(level, address)
    }

    fn leaf(_: usize, address: u64, _: Memory) -> u64 {
        const ACCESSED_AND_SHARED_PAGE: u64 = 0x703;
        address | ACCESSED_AND_SHARED_PAGE | FOR_EL0
    }
}

pub fn lower_level(is_guest: bool) -> Result<Wrapper, Lack> {
    #[unsafe(link_section = ".bss.barebench.lower_level")]
    static mut POOL: Pool = Pool::EMPTY;
    match (is_guest, highest_level()) {
        (false, 1) | (true, 2) => {}
        (false, _) => return Err("it needs a board that starts at EL1"),
        (true, _) => return Err("it needs EL2: add --qemu-args '-machine virtualization=on'"),
    }
    // SAFETY: the tables map the same addresses as those that they replace, and nothing writes to code. A
    // second call writes the same entries again.
    unsafe {
        let root = paging::build_in::<UserTables>(&raw mut POOL, crate::kernel::devices().iter().copied());
        cpu::enable_mmu_of(1, root);
        if is_guest {
            /// EL1 is AArch64, and its SMC and its interrupts come here.
            const HCR: usize = 1 << 31 | 1 << 19 | 0x38;
            const FPU_ON: usize = 3 << 20;
            asm!(
                "msr hcr_el2, {}", "msr cpacr_el1, {}", "ldr {2}, =__barebench_vectors", "msr vbar_el1, {2}",
                "ldr {2}, =__fault_stack_top", "msr sp_el1, {2}", "isb",
                in(reg) HCR, in(reg) FPU_ON, out(reg) _, options(nostack),
            );
        }
    }
    Ok(if is_guest { as_guest } else { unprivileged })
}

#[unsafe(naked)]
unsafe extern "C" fn unprivileged(_slot: *mut u8, _target: *mut u8) {
    naked_asm!(
        open_window!(),
        "msr daifset, #3", "msr spsr_el1, x9", "ldr x9, =__barebench_user", "msr elr_el1, x9", "eret",
        window = sym WINDOW,
    )
}

#[unsafe(naked)]
unsafe extern "C" fn as_guest(_slot: *mut u8, _target: *mut u8) {
    naked_asm!(
        open_window!(),
        // EL1, on the stack of EL0.
        "orr x9, x9, #4",
        "msr daifset, #3", "msr spsr_el2, x9", "ldr x9, =__barebench_guest", "msr elr_el2, x9", "eret",
        window = sym WINDOW,
    )
}

#[unsafe(naked)]
pub unsafe extern "C" fn window(_slot: *mut u8, _target: *mut u8) {
    naked_asm!(
        open_window!(),
        "blr x2",
        ".global __barebench_window_end",
        "__barebench_window_end:",
        "adrp x9, {window}", "ldr x10, [x9, :lo12:{window}]", "str xzr, [x9, :lo12:{window}]", "mov sp, x10",
        "ldr x9, [sp], #16", "msr daif, x9",
        restore!(),
        window = sym WINDOW,
    )
}

#[unsafe(naked)]
pub unsafe extern "C" fn end_window() -> ! {
    naked_asm!(
        "msr daifset, #3", "msr spsel, #1", "ldr x9, =__interrupt_stack_top", "mov sp, x9", "msr spsel, #0",
        "b __barebench_window_end",
    )
}

pub fn spare_page() -> Result<usize, Lack> {
    paging::spare_page().ok_or("it needs a larger `memory.guard`")
}

#[inline]
pub fn set_spare(page: usize, frame: Option<usize>) {
    paging::set_spare::<Spare>(frame);
    // SAFETY: the translation is looked up again.
    unsafe {
        match highest_level() {
            1 => asm!("dsb ishst", "tlbi vaae1, {}", "dsb ish", "isb", in(reg) page >> 12, options(nostack)),
            2 => asm!("dsb ishst", "tlbi vae2, {}", "dsb ish", "isb", in(reg) page >> 12, options(nostack)),
            _ => asm!("dsb ishst", "tlbi vae3, {}", "dsb ish", "isb", in(reg) page >> 12, options(nostack)),
        }
    }
}

#[inline]
pub fn flush_tlb() {
    // SAFETY: translations are looked up again.
    unsafe {
        match highest_level() {
            1 => asm!("tlbi vmalle1", "dsb nsh", "isb", options(nostack)),
            2 => asm!("tlbi alle2", "dsb nsh", "isb", options(nostack)),
            _ => asm!("tlbi alle3", "dsb nsh", "isb", options(nostack)),
        }
    }
}

#[unsafe(naked)]
pub unsafe extern "C" fn switch(_other: *mut usize, _start: Option<extern "C" fn() -> !>) {
    naked_asm!(
        save!(),
        "mov x9, sp", "ldr x10, [x0]", "str x9, [x0]", "mov sp, x10", "cbnz x1, 2f",
        restore!(),
        "2: blr x1",
    )
}

/// Where a second core starts. It is at EL1 with its caches off, so the plan must have been written back to
/// memory.
#[unsafe(naked)]
pub unsafe extern "C" fn second_core(_plan: *const SecondCore) -> ! {
    naked_asm!(
        "ldr x9, =__barebench_vectors", "msr vbar_el1, x9", "mov x9, #(3 << 20)", "msr cpacr_el1, x9", "isb",
        "ldr x9, [x0]", "mov sp, x9", "b {}",
        sym super::cores::run_plan,
    )
}
