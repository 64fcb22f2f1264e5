//! The 32 exceptions. Each is a failure, unless a test kernel handles it.

use crate::failure::{self, Trap};
use crate::traps::Stack;
use core::arch::global_asm;
use core::sync::atomic::{AtomicPtr, Ordering};
use x86_64::VirtAddr;
use x86_64::instructions::tables::{lidt, load_tss};
use x86_64::registers::control::Cr2;
use x86_64::structures::DescriptorTablePointer;
use x86_64::structures::gdt::{Descriptor, GlobalDescriptorTable};
use x86_64::structures::idt::{Entry, HandlerFunc};
use x86_64::structures::tss::TaskStateSegment;

pub(super) const VECTORS: usize = 32;
const STUB_BYTES: usize = 16;
pub(super) const PAGE_FAULT: u64 = 14;

type Handler = fn(&mut Registers) -> bool;

pub(super) static mut GDT: GlobalDescriptorTable = GlobalDescriptorTable::new();
static mut TSS: TaskStateSegment = TaskStateSegment::new();
pub(super) static mut IDT: [Entry<HandlerFunc>; VECTORS] = [Entry::missing(); VECTORS];
static HANDLERS: [AtomicPtr<()>; VECTORS] =
    [const { AtomicPtr::new(core::ptr::null_mut()) }; VECTORS];

global_asm!(
    r#"
    .balign {stub_bytes}
    .global __exception_stubs
    __exception_stubs:
    .set vector, 0
    .rept {vectors}
        .balign {stub_bytes}
        // The CPU pushes an error code for the vectors in this mask.
        .if (0x60227d00 >> vector) & 1 == 0
            push $0
        .endif
        push $vector
        jmp 2f
        .set vector, vector + 1
    .endr
    2:
    .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rbx, rdx, rcx, rax
        push %\register
    .endr
    cld
    mov %rsp, %rdi
    call {exception}
    .irp register, rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        pop %\register
    .endr
    add $16, %rsp
    iretq
    "#,
    stub_bytes = const STUB_BYTES,
    vectors = const VECTORS,
    exception = sym exception,
    options(att_syntax),
);

unsafe extern "C" {
    safe static __exception_stubs: [[u8; STUB_BYTES]; VECTORS];
    safe static __interrupt_stack_top: [u8; 0];
    safe static __fault_stack_top: [u8; 0];
}

/// The interrupted state. It resumes with whatever a handler leaves here.
#[derive(Clone, Debug)]
#[repr(C)]
#[expect(missing_docs, reason = "the fields are the registers of those names")]
pub struct Registers {
    pub rax: u64,
    pub rcx: u64,
    pub rdx: u64,
    pub rbx: u64,
    pub rbp: u64,
    pub rsi: u64,
    pub rdi: u64,
    pub r8_to_r15: [u64; 8],
    pub vector: u64,
    pub error_code: u64,
    pub rip: u64,
    pub cs: u64,
    pub rflags: u64,
    pub rsp: u64,
    pub ss: u64,
}

/// Loads the descriptor tables.
///
/// # Safety
/// Call it once, at boot.
pub(super) unsafe fn install() {
    let (gdt, tss, idt) = (&raw mut GDT, &raw mut TSS, &raw const IDT);
    // SAFETY: nothing else uses the tables yet. The code segment keeps the boot code's selector.
    unsafe {
        (*tss).interrupt_stack_table[0] = VirtAddr::from_ptr(&__fault_stack_top);
        (*tss).interrupt_stack_table[1] = VirtAddr::from_ptr(&__interrupt_stack_top);
        (*gdt).append(Descriptor::kernel_code_segment());
        // SYSCALL and SYSRET need the segments in this order.
        (*gdt).append(Descriptor::kernel_data_segment());
        (*gdt).append(Descriptor::user_data_segment());
        (*gdt).append(Descriptor::user_code_segment());
        let task = (*gdt).append(Descriptor::tss_segment(&*tss));
        (*gdt).load();
        load_tss(task);
        for vector in 0..VECTORS {
            route(vector, 0);
        }
        lidt(&DescriptorTablePointer {
            limit: size_of_val(&*idt) as u16 - 1,
            base: VirtAddr::from_ptr(idt),
        });
    }
}

fn route(vector: usize, stack: u16) {
    let stub = VirtAddr::from_ptr(&__exception_stubs[vector]);
    // SAFETY: the stub is this vector's, the stack is in the TSS, and only one core runs.
    unsafe { IDT[vector].set_handler_addr(stub).set_stack_index(stack) };
}

/// Puts a stack for interrupts in the TSS, and gives its index there. It is apart from that of the exceptions,
/// so that an interrupt's handler may fault.
///
/// # Safety
/// Only one core may run, with interrupts masked.
pub(super) unsafe fn add_stack_for_interrupts() -> u16 {
    const INDEX: u16 = 2;
    #[unsafe(link_section = ".bss.barebench.interrupts")]
    static STACK: Stack = Stack::new();
    // SAFETY: the caller's promise.
    unsafe { TSS.interrupt_stack_table[usize::from(INDEX)] = VirtAddr::new(STACK.top() as u64) };
    INDEX
}

/// Has exception `vector` (below 32) call `handler`, which returns whether to resume.
///
/// Handlers share one stack, so one must not raise an exception that another handles.
pub fn set_handler(vector: u8, handler: Handler) {
    HANDLERS[usize::from(vector)].store(handler as *mut (), Ordering::Release);
    route(vector.into(), 1);
}

extern "C" fn exception(registers: &mut Registers) {
    let handler = HANDLERS[registers.vector as usize].load(Ordering::Acquire);
    // SAFETY: the pointer is null or a `Handler`, which is how this `Option` is laid out.
    let handler = unsafe { core::mem::transmute::<*mut (), Option<Handler>>(handler) };
    if !handler.is_some_and(|handler| handler(registers)) {
        report(registers);
    }
}

fn report(registers: &Registers) -> ! {
    let name = match registers.vector {
        0 => "divide error",
        1 => "debug exception",
        2 => "non-maskable interrupt",
        3 => "breakpoint",
        6 => "undefined instruction",
        8 => "double fault",
        12 => "stack fault",
        13 => "general protection fault",
        PAGE_FAULT => "page fault",
        16 | 19 => "floating-point exception",
        17 => "alignment fault",
        18 => "machine check",
        _ => "exception",
    };
    let trap = Trap {
        pc: registers.rip as usize,
        caller: crate::kernel::on_stack(registers.rsp as usize),
        address: (registers.vector == PAGE_FAULT).then(|| Cr2::read_raw() as usize),
    };
    failure::fault(name, trap)
}
