//! RISC-V's part of [`crate::traps`]. Machine mode has user mode and system calls, and supervisor mode has
//! pages.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "see `traps/absent.rs`")]

use super::mode::ENABLE;
use crate::traps::{self, Lack, SYSTEM_CALL, SecondCore, WINDOW, Wrapper};
use core::arch::{asm, global_asm, naked_asm};
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

/// In machine mode: the argument for a hart that wakes, which it gets in a1, and where it goes.
#[unsafe(link_section = ".bss.barebench")]
pub static FOR_A_PARKED_HART: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

static INTERRUPT: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());

/// The load or the store of a whole register.
macro_rules! word {
    ($letter:literal) => {
        core::cfg_select! {
            target_arch = "riscv64" => concat!($letter, "d"),
            _ => concat!($letter, "w"),
        }
    };
}

/// Loads (`"l"`) or stores (`"s"`) registers, and those of any FPU, in places of 8 bytes from the stack
/// pointer up.
macro_rules! each {
    ($letter:literal, $general:literal, $floating:literal) => {
        concat!(
            ".set .Lplace, 0\n.irp register, ", $general, "\n",
            word!($letter), " \\register, .Lplace(sp)\n.set .Lplace, .Lplace + 8\n.endr\n",
            core::cfg_select! {
                riscv_fpu => concat!(
                    ".option push\n.option arch, +d\n.irp register, ", $floating,
                    "\nf", $letter, "d \\register, .Lplace(sp)\n.set .Lplace, .Lplace + 8\n.endr\n.option pop\n"
                ),
                _ => "",
            }
        )
    };
}

/// Loads or stores the registers that a call may change, except t0.
macro_rules! callers {
    ($letter:literal) => {
        each!(
            $letter,
            "ra, t1, t2, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7",
            "ft0, ft1, ft2, ft3, ft4, ft5, ft6, ft7, ft8, ft9, ft10, ft11, fa0, fa1, fa2, fa3, fa4, fa5, fa6, fa7"
        )
    };
}

/// Loads or stores the registers that a callee must keep, and t0.
macro_rules! callees {
    ($letter:literal) => {
        each!(
            $letter,
            "ra, t0, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11",
            "fs0, fs1, fs2, fs3, fs4, fs5, fs6, fs7, fs8, fs9, fs10, fs11"
        )
    };
}

/// Saves all that the end of a window puts back. Leaves the status in t0, and the body in a2 with its
/// arguments ready.
macro_rules! open_window {
    () => {
        concat!(
            "csrr t0, ", csr!("status"), "; addi sp, sp, -208\n", callees!("s"),
            "lla t1, {window}; ", word!("s"), " sp, 0(t1); ", word!("l"), " a2, 0(a1); ", word!("l"), " a1, {word}(a1)"
        )
    };
}

global_asm!(
    r#".section .text.__barebench_trap_vector, "ax""#,
    ".balign 4",
    ".global __barebench_trap_vector, __barebench_user",
    "__barebench_trap_vector:",
    concat!("csrrw sp, ", csr!("scratch"), ", sp"),
    "addi sp, sp, -288",
    concat!(word!("s"), " t0, 280(sp)"),
    // The causes from 8 to 11 are environment calls, which may clobber the same registers as a function call.
    concat!("csrr t0, ", csr!("cause")),
    "addi t0, t0, -8; sltiu t0, t0, 4; beqz t0, 2f",
    concat!("csrr t0, ", csr!("epc"), "; addi t0, t0, 4; csrw ", csr!("epc"), ", t0"),
    concat!(word!("l"), " t1, {system_call}; jalr t1"),
    "addi sp, sp, 288",
    concat!("csrrw sp, ", csr!("scratch"), ", sp; ", csr!("ret")),
    "2:",
    callers!("s"),
    concat!("csrr a0, ", csr!("cause"), "; csrr a1, ", csr!("epc"), "; csrr a2, ", csr!("tval")),
    // A fault in the handler overwrites the registers that say where this trap returns to.
    concat!("csrr a3, ", csr!("status"), "; addi sp, sp, -16; ", word!("s"), " a1, 0(sp); ", word!("s"), " a3, 8(sp)"),
    concat!("mv a3, ra; csrr a4, ", csr!("scratch"), "; jal {trap}"),
    concat!(word!("l"), " a1, 0(sp); ", word!("l"), " a3, 8(sp); addi sp, sp, 16"),
    concat!("csrw ", csr!("epc"), ", a1; csrw ", csr!("status"), ", a3"),
    callers!("l"),
    concat!(word!("l"), " t0, 280(sp)"),
    "addi sp, sp, 288",
    concat!("csrrw sp, ", csr!("scratch"), ", sp; ", csr!("ret")),
    // User mode ends its call with an illegal instruction.
    ".balign 4",
    "__barebench_user: jalr a2; unimp; .balign 4; .word 0",
    ".text",
    system_call = sym SYSTEM_CALL,
    trap = sym trap,
);

unsafe extern "C" {
    safe static __barebench_user: [u8; 8];
}

extern "C" fn trap(cause: usize, pc: usize, value: usize, link: usize, stack: usize) {
    const INTERRUPT_BIT: usize = 1 << (usize::BITS - 1);
    let handler = INTERRUPT.load(Ordering::Acquire);
    // SAFETY: the pointer is null or a `fn(usize)`, which is how this `Option` is laid out.
    let handler = unsafe { core::mem::transmute::<*mut (), Option<fn(usize)>>(handler) };
    match (cause, handler) {
        (INTERRUPT_BIT.., Some(handler)) => handler(cause - INTERRUPT_BIT),
        (1 | 5 | 7 | 12 | 13 | 15, _) if traps::resolves_fault(value) => {}
        // SAFETY: user mode has returned from its call.
        _ if __barebench_user.as_ptr_range().contains(&core::ptr::with_exposed_provenance(pc)) => unsafe { end_window() },
        _ => super::fault(cause, pc, value, link, stack),
    }
}

pub fn install() -> Result<(), Lack> {
    let is_taken: usize;
    // SAFETY: this vector passes on all that no handler takes. A core that cannot use it gets the old one
    // back.
    unsafe {
        asm!(
            "lla {0}, __interrupt_stack_top",
            concat!("csrw ", csr!("scratch"), ", {0}"),
            "lla {0}, __barebench_trap_vector",
            concat!("csrrw {1}, ", csr!("tvec"), ", {0}"),
            concat!("csrr {2}, ", csr!("tvec")),
            "xor {2}, {2}, {0}", "seqz {2}, {2}", "bnez {2}, 2f",
            concat!("csrw ", csr!("tvec"), ", {1}"),
            "2:",
            out(reg) _, out(reg) _, out(reg) is_taken, options(nostack),
        );
    }
    if is_taken == 0 { Err("it needs a core whose traps can all go to one address") } else { Ok(()) }
}

pub fn on_interrupt(handler: fn(usize)) {
    INTERRUPT.store(handler as *mut (), Ordering::Release);
}

pub fn has_system_calls() -> Result<(), Lack> {
    if cfg!(supervisor) { Err("it needs machine mode, as a supervisor's `ecall` goes to the firmware") } else { Ok(()) }
}

#[inline(always)]
pub unsafe fn system_call<const TO_HYPERVISOR: bool>([first, second, third]: [usize; 3]) -> usize {
    let result;
    // SAFETY: the vector calls a function with these arguments.
    unsafe { asm!("ecall", inout("a0") first => result, in("a1") second, in("a2") third, clobber_abi("C")) };
    result
}

pub fn lower_level(is_guest: bool) -> Result<Wrapper, Lack> {
    /// The fourth entry of the PMP allows all that the first three do not forbid.
    const ALLOW_ALL: usize = 0x1f << 24;
    const USER_MODE: usize = 1 << 20;
    if is_guest {
        return Err("it needs AArch64");
    }
    if cfg!(supervisor) {
        return Err("it needs machine mode, as a supervisor cannot run the code that user mode can");
    }
    let extensions: usize;
    // SAFETY: this only lets user mode use what machine mode may.
    unsafe {
        asm!("csrr {}, misa", out(reg) extensions, options(nostack));
        attempt!("csrw pmpaddr3, {}", "csrs pmpcfg0, {}"; in(reg) usize::MAX, in(reg) ALLOW_ALL,);
    }
    if extensions & USER_MODE == 0 { Err("it needs a core with user mode") } else { Ok(unprivileged) }
}

#[unsafe(naked)]
unsafe extern "C" fn unprivileged(_slot: *mut u8, _target: *mut u8) {
    naked_asm!(
        open_window!(),
        // User mode takes every interrupt that is enabled, whatever the status says.
        "li t1, 0x1808; csrc mstatus, t1; lla t1, __barebench_user; csrw mepc, t1; mret",
        window = sym WINDOW,
        word = const size_of::<usize>(),
    )
}

#[unsafe(naked)]
pub unsafe extern "C" fn window(_slot: *mut u8, _target: *mut u8) {
    naked_asm!(
        open_window!(),
        "jalr a2",
        ".global __barebench_window_end",
        "__barebench_window_end:",
        concat!("lla t1, {window}; ", word!("l"), " sp, 0(t1); ", word!("s"), " zero, 0(t1)"),
        callees!("l"),
        concat!("addi sp, sp, 208; andi t0, t0, {enable}; csrs ", csr!("status"), ", t0; ret"),
        window = sym WINDOW,
        word = const size_of::<usize>(),
        enable = const ENABLE,
    )
}

#[unsafe(naked)]
pub unsafe extern "C" fn end_window() -> ! {
    naked_asm!(
        "lla t0, __interrupt_stack_top",
        concat!("csrw ", csr!("scratch"), ", t0"),
        "j __barebench_window_end",
    )
}

core::cfg_select! {
    supervisor => {
        use crate::kernel::paging;

        pub fn spare_page() -> Result<usize, Lack> {
            paging::spare_page().ok_or("it needs a larger `memory.guard`")
        }

        #[inline]
        pub fn set_spare(page: usize, frame: Option<usize>) {
            paging::set_spare::<super::mode::Tables>(frame);
            // SAFETY: the translation is looked up again.
            unsafe { asm!("sfence.vma {}", in(reg) page, options(nostack)) };
        }

        pub fn root() -> usize {
            let root;
            // SAFETY: this only reads a register.
            unsafe { asm!("csrr {}, satp", out(reg) root, options(nostack)) };
            root
        }
    }
    _ => {
        pub fn spare_page() -> Result<usize, Lack> {
            Err("it needs pages, which machine mode lacks: use the board riscv64-sbi")
        }

        pub fn set_spare(_page: usize, _frame: Option<usize>) {}

        pub fn root() -> usize {
            0
        }
    }
}

#[inline]
pub fn flush_tlb() {
    // SAFETY: translations are looked up again.
    unsafe { asm!("sfence.vma", options(nostack)) };
}

#[unsafe(naked)]
pub unsafe extern "C" fn switch(_other: *mut usize, _start: Option<extern "C" fn() -> !>) {
    naked_asm!(
        "addi sp, sp, -208",
        callees!("s"),
        concat!(word!("l"), " t1, 0(a0); ", word!("s"), " sp, 0(a0); mv sp, t1; bnez a1, 2f"),
        callees!("l"),
        "addi sp, sp, 208; ret",
        "2: jalr a1",
    )
}

/// Has QEMU go on to its next hart, which it does at a `wfi`. An interrupt is kept pending and masked
/// meanwhile, so that the `wfi` ends at once.
pub fn give_way() {
    const SUPERVISORS_SOFTWARE_INTERRUPT: usize = 1 << 1;
    // SAFETY: interrupts are masked meanwhile, and all three bits end as they were found.
    unsafe {
        asm!(
            concat!("csrrci {0}, ", csr!("status"), ", {enable}"),
            concat!("csrrsi {1}, ", csr!("ie"), ", {bit}"),
            concat!("csrrsi {2}, ", csr!("ip"), ", {bit}"),
            "wfi",
            concat!("not {2}, {2}; andi {2}, {2}, {bit}; csrc ", csr!("ip"), ", {2}"),
            concat!("csrw ", csr!("ie"), ", {1}"),
            concat!("andi {0}, {0}, {enable}; csrs ", csr!("status"), ", {0}"),
            out(reg) _, out(reg) _, out(reg) _,
            enable = const ENABLE, bit = const SUPERVISORS_SOFTWARE_INTERRUPT, options(nostack),
        );
    }
}

/// Where a second hart starts. It has its own number in a0, and so the plan in a1.
#[unsafe(naked)]
pub unsafe extern "C" fn second_core(_plan: *const SecondCore) -> ! {
    naked_asm!(
        concat!("lla t0, __barebench_traps; csrw ", csr!("tvec"), ", t0; li t0, 1 << 13; csrs ", csr!("status"), ", t0"),
        #[cfg(supervisor)]
        "ld t0, 16(a1); csrw satp, t0; sfence.vma",
        concat!(word!("l"), " sp, 0(a1); ", word!("l"), " t1, {word}(a1); jr t1"),
        word = const size_of::<usize>(),
    )
}
