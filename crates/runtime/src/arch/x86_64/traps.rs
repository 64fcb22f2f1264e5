//! x86-64's part of [`crate::traps`]. The target has no vector registers, so none is saved.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "see `traps/absent.rs`")]

use super::Tables;
use super::exceptions::{self, GDT, PAGE_FAULT, VECTORS as EXCEPTIONS};
use crate::kernel::paging;
use crate::traps::{self, Lack, SYSTEM_CALL, SecondCore, WINDOW, Wrapper};
use core::arch::{asm, global_asm, naked_asm};
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use x86_64::VirtAddr;
use x86_64::instructions::{tables::lidt, tlb};
use x86_64::registers::control::{Cr2, Cr3};
use x86_64::registers::model_specific::{Efer, EferFlags, LStar, SFMask, Star};
use x86_64::registers::rflags::RFlags;
use x86_64::structures::DescriptorTablePointer;
use x86_64::structures::idt::{Entry, HandlerFunc};

const VECTORS: usize = 256;
const STUB_BYTES: usize = 16;
const UNDEFINED_INSTRUCTION: u8 = 6;
/// The selectors of `exceptions::install`.
const KERNEL_CODE: u16 = 8;
const KERNEL_DATA: u16 = 16;
const USER_DATA: u16 = 24 | 3;
const USER_CODE: u16 = 32 | 3;
/// The page below 1 MiB at which a second core starts.
pub const START_UP_PAGE: usize = 0x8000;

static mut IDT: MaybeUninit<[Entry<HandlerFunc>; VECTORS]> = MaybeUninit::uninit();
static INTERRUPT: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());
/// Whether the body is running in ring 3. SYSCALL does not tell from which ring it came.
static IS_UNPRIVILEGED: AtomicBool = AtomicBool::new(false);

global_asm!(
    r#"
    .section .text.__barebench_interrupts, "ax"
    .balign {stub_bytes}
    .global __barebench_interrupt_stubs, __barebench_user
    __barebench_interrupt_stubs:
    .set vector, {first}
    .rept {count}
        .balign {stub_bytes}
        push %rdi
        mov $vector, %edi
        jmp 2f
        .set vector, vector + 1
    .endr
    2:
    .irp register, rax, rcx, rdx, rsi, r8, r9, r10, r11
        push %\register
    .endr
        cld
        call {handler}
    .irp register, r11, r10, r9, r8, rsi, rdx, rcx, rax, rdi
        pop %\register
    .endr
        iretq

    // Ring 3 ends its call with an undefined instruction.
    __barebench_user:
        call *%rdx
        ud2
    .text
    "#,
    stub_bytes = const STUB_BYTES,
    first = const EXCEPTIONS,
    count = const VECTORS - EXCEPTIONS,
    handler = sym interrupt,
    options(att_syntax),
);

unsafe extern "C" {
    safe static __barebench_interrupt_stubs: [[u8; STUB_BYTES]; VECTORS - EXCEPTIONS];
    safe static __barebench_user: [u8; 4];
}

/// Pushes what a callee must keep.
macro_rules! save {
    () => {
        "push rbp; push rbx; push r12; push r13; push r14; push r15"
    };
}

/// Pops the registers that `save!` pushed, and returns.
macro_rules! restore {
    () => {
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret"
    };
}

/// Saves all that the end of a window puts back. Leaves the body in rdx with its arguments ready.
macro_rules! open_window {
    () => {
        concat!(save!(), "; pushfq; mov [rip + {window}], rsp; mov rdx, [rsi]; mov rsi, [rsi + 8]")
    };
}

extern "C" fn interrupt(vector: usize) {
    let handler = INTERRUPT.load(Ordering::Acquire);
    // SAFETY: the pointer is null or a `fn(usize)`, which is how this `Option` is laid out.
    let handler = unsafe { core::mem::transmute::<*mut (), Option<fn(usize)>>(handler) };
    handler.expect("an interrupt has no handler: name one in `interrupts!`")(vector);
}

/// Where SYSCALL leads, on the caller's stack. It may clobber the same registers as a function call.
#[unsafe(naked)]
unsafe extern "C" fn system_call_entry() {
    naked_asm!(
        "push rcx", "push r11", "call [rip + {handler}]", "cmp byte ptr [rip + {is_unprivileged}], 0", "je 2f",
        "pop r11", "pop rcx", "sysretq",
        // SYSRET only leads to ring 3.
        "2: popfq", "pop rcx", "jmp rcx",
        handler = sym SYSTEM_CALL,
        is_unprivileged = sym IS_UNPRIVILEGED,
    )
}

pub fn install() -> Result<(), Lack> {
    exceptions::set_handler(PAGE_FAULT as u8, |_| traps::resolves_fault(Cr2::read_raw() as usize));
    exceptions::set_handler(UNDEFINED_INSTRUCTION, |registers| {
        if __barebench_user.as_ptr_range().contains(&core::ptr::with_exposed_provenance(registers.rip as usize)) {
            // SAFETY: ring 3 has returned from its call.
            unsafe { end_window() }
        }
        false
    });
    let mut gates = [Entry::missing(); VECTORS];
    // SAFETY: only one core runs, with interrupts masked. Each stub is its vector's, and the stack is in the
    // TSS.
    unsafe {
        let stack = exceptions::add_stack_for_interrupts();
        gates[..EXCEPTIONS].copy_from_slice(&(&raw const exceptions::IDT).read());
        for (gate, stub) in gates[EXCEPTIONS..].iter_mut().zip(&__barebench_interrupt_stubs) {
            gate.set_handler_addr(VirtAddr::from_ptr(stub)).set_stack_index(stack);
        }
        (&raw mut IDT).write(MaybeUninit::new(gates));
        lidt(&DescriptorTablePointer { limit: size_of_val(&gates) as u16 - 1, base: VirtAddr::from_ptr(&raw const IDT) });
        Star::write_raw(KERNEL_DATA, KERNEL_CODE);
        LStar::write(VirtAddr::from_ptr(system_call_entry as *const ()));
        SFMask::write(RFlags::INTERRUPT_FLAG | RFlags::DIRECTION_FLAG);
        Efer::update(|flags| flags.insert(EferFlags::SYSTEM_CALL_EXTENSIONS));
    }
    Ok(())
}

pub fn on_interrupt(handler: fn(usize)) {
    INTERRUPT.store(handler as *mut (), Ordering::Release);
}

pub fn has_system_calls() -> Result<(), Lack> {
    Ok(())
}

#[inline(always)]
pub unsafe fn system_call<const TO_HYPERVISOR: bool>([first, second, third]: [usize; 3]) -> usize {
    let result;
    // SAFETY: the entry calls a function with these arguments.
    unsafe { asm!("syscall", in("rdi") first, in("rsi") second, in("rdx") third, lateout("rax") result, clobber_abi("C")) };
    result
}

pub fn lower_level(is_guest: bool) -> Result<Wrapper, Lack> {
    if is_guest { Err("it needs AArch64") } else { Ok(unprivileged) }
}

#[unsafe(naked)]
unsafe extern "C" fn unprivileged(_slot: *mut u8, _target: *mut u8) {
    naked_asm!(
        open_window!(),
        "mov byte ptr [rip + {is_unprivileged}], 1",
        "mov rax, rsp", "push {data}", "push rax",
        // Ring 3 may use the ports, so that a panic there can be told.
        "pushfq", "or dword ptr [rsp], 0x3000",
        "push {code}", "lea rax, [rip + __barebench_user]", "push rax", "iretq",
        window = sym WINDOW,
        is_unprivileged = sym IS_UNPRIVILEGED,
        data = const USER_DATA,
        code = const USER_CODE,
    )
}

#[unsafe(naked)]
pub unsafe extern "C" fn window(_slot: *mut u8, _target: *mut u8) {
    naked_asm!(
        open_window!(),
        "call rdx",
        ".global __barebench_window_end",
        ".hidden __barebench_window_end",
        "__barebench_window_end:",
        "mov rsp, [rip + {window}]", "mov qword ptr [rip + {window}], 0", "mov byte ptr [rip + {is_unprivileged}], 0", "popfq",
        restore!(),
        window = sym WINDOW,
        is_unprivileged = sym IS_UNPRIVILEGED,
    )
}

#[unsafe(naked)]
pub unsafe extern "C" fn end_window() -> ! {
    naked_asm!("jmp __barebench_window_end")
}

pub fn spare_page() -> Result<usize, Lack> {
    paging::spare_page().ok_or("it needs a larger `memory.guard`")
}

#[inline]
pub fn set_spare(page: usize, frame: Option<usize>) {
    paging::set_spare::<Tables>(frame);
    // SAFETY: the translation is looked up again.
    unsafe { asm!("invlpg [{}]", in(reg) page, options(nostack, preserves_flags)) };
}

#[inline]
pub fn flush_tlb() {
    tlb::flush_all();
}

#[unsafe(naked)]
pub unsafe extern "C" fn switch(_other: *mut usize, _start: Option<extern "C" fn() -> !>) {
    naked_asm!(save!(), "mov rax, [rdi]", "mov [rdi], rsp", "mov rsp, rax", "test rsi, rsi", "jnz 2f", restore!(), "2: call rsi")
}

#[inline]
pub fn give_way() {
    core::hint::spin_loop();
}

pub fn root() -> usize {
    Cr3::read_raw().0.start_address().as_u64() as usize
}

// A second core starts in real mode, in a copy of this code. It goes straight to long mode, with the boot
// code's tables.
global_asm!(
    r#"
    .section .rodata.__barebench_start_up, "a"
    .global __barebench_start_up
    .balign 8
    __barebench_start_up:
    .code16
        lgdtl %cs:0x70
        mov $0x620, %eax
        mov %eax, %cr4
        mov %cs:0x80, %eax
        mov %eax, %cr3
        mov $0xc0000080, %ecx
        rdmsr
        or $0x100, %eax
        wrmsr
        mov $0x80010033, %eax
        mov %eax, %cr0
        ljmpl ${code}, ${page} + 0x48
    .org __barebench_start_up + 0x48
    .code64
        mov {page} + 0x88, %rdi
        jmp *{page} + 0x90
    .org __barebench_start_up + 0x60
        .quad 0, 0x00af9b000000ffff
        .short 15
        .long {page} + 0x60
    // The tables, the plan and where to go follow in the copy.
    .org __barebench_start_up + 0x80
    .text
    "#,
    code = const KERNEL_CODE,
    page = const START_UP_PAGE,
    options(att_syntax),
);

unsafe extern "C" {
    safe static __barebench_start_up: [usize; 16];
    safe static __barebench_boot_tables: [u8; 0];
}

/// Fills [`START_UP_PAGE`] in, so that a core that starts there comes to [`second_core`].
pub fn prepare_start_up(plan: *const SecondCore) -> Result<(), Lack> {
    let page = spare_page()?;
    set_spare(page, Some(START_UP_PAGE));
    let addresses = [__barebench_boot_tables.as_ptr().addr(), plan.expose_provenance(), (second_core as *const ()).addr()];
    for (place, &word) in __barebench_start_up.iter().chain(&addresses).enumerate() {
        // SAFETY: the spare page now shows RAM that nothing else uses.
        unsafe { core::ptr::with_exposed_provenance_mut::<usize>(page).add(place).write_volatile(word) };
    }
    set_spare(page, None);
    Ok(())
}

#[unsafe(naked)]
pub unsafe extern "C" fn second_core(_plan: *const SecondCore) -> ! {
    unsafe extern "C" fn go_on(plan: &SecondCore) -> ! {
        static mut GATES: [Entry<HandlerFunc>; EXCEPTIONS] = [Entry::missing(); EXCEPTIONS];
        let gates = &raw mut GATES;
        // SAFETY: these are the first core's tables. This core has no TSS, so its gates name no stack.
        unsafe {
            (&raw const GDT).as_ref().inspect(|table| table.load_unsafe());
            for (own, first) in (*gates).iter_mut().zip((&raw const exceptions::IDT).read()) {
                own.set_handler_addr(first.handler_addr());
            }
            lidt(&DescriptorTablePointer { limit: size_of_val(&*gates) as u16 - 1, base: VirtAddr::from_ptr(gates) });
        }
        (plan.run)()
    }
    naked_asm!("mov rax, [rdi + 16]", "mov cr3, rax", "mov rsp, [rdi]", "call {}", sym go_on)
}
