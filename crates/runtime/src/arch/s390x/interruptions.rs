//! The five classes of interruption. Each is a failure, unless a test kernel handles it.
//!
//! Handlers run with translation off, which is how they reach the low core.

use super::{PSW_64_BIT, Psw};
use crate::failure::{self, Trap};
use crate::kernel;
use core::arch::global_asm;
use core::sync::atomic::{AtomicPtr, Ordering};
use core::{ptr, slice};

/// The classes, in the order of their PSWs in the low core.
const CLASSES: [&str; 5] = [
    "external interruption",
    "supervisor call",
    "program interruption",
    "machine check",
    "I/O interruption",
];
const PROGRAM: usize = 2;
const OLD_PSWS: usize = 0x130;
const NEW_PSWS: usize = 0x1b0;
/// Low core that the machine leaves to the program.
const SAVE_AREA: usize = 0x200;
const STUB_BYTES: usize = 16;

type Handler = fn(&mut Interrupted) -> bool;

static HANDLER: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

global_asm!(
    r#"
    .balign {stub_bytes}
    .global __interruption_stubs
    __interruption_stubs:
    .irp class, 0, 1, 2, 3, 4
        .balign {stub_bytes}
        stmg %r0, %r15, {save}
        lghi %r3, \class
        j 2f
    .endr
    2:  larl %r15, __fault_stack_top - 160
        lghi %r2, {save}
        brasl %r14, {interruption}
        lmg %r0, %r15, {save}
        lpswe {save} + 128
    "#,
    stub_bytes = const STUB_BYTES,
    save = const SAVE_AREA,
    interruption = sym interruption,
);

unsafe extern "C" {
    safe static __interruption_stubs: [[u8; STUB_BYTES]; CLASSES.len()];
}

/// The interrupted state. It resumes with whatever a handler leaves here.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Interrupted {
    /// The general registers.
    pub registers: [u64; 16],
    /// The first half of the PSW.
    pub mask: u64,
    /// The instruction to resume at.
    pub address: u64,
    /// The length of the instruction that was at fault.
    pub length: u16,
    /// The program-interruption code.
    pub code: u16,
}

/// Points the new PSWs at the stubs.
///
/// # Safety
/// Call it with translation off.
pub(super) unsafe fn install() {
    for (class, stub) in __interruption_stubs.iter().enumerate() {
        let psw = Psw {
            mask: PSW_64_BIT,
            address: stub.as_ptr().addr() as u64,
        };
        // SAFETY: this is the class's new PSW.
        unsafe { low_core::<Psw>(NEW_PSWS).add(class).write_volatile(psw) };
    }
}

/// Has program interruptions call `handler`, which returns whether to resume.
pub fn set_program_handler(handler: Handler) {
    HANDLER.store(handler as *mut (), Ordering::Release);
}

fn low_core<T>(address: usize) -> *mut T {
    ptr::with_exposed_provenance_mut(address)
}

extern "C" fn interruption(state: &mut Interrupted, class: usize) {
    const LENGTH_AND_CODE: usize = 0x8c;
    // SAFETY: translation is off, and the machine has just stored these.
    unsafe {
        let old = low_core::<Psw>(OLD_PSWS).add(class).read_volatile();
        state.mask = old.mask;
        state.address = old.address;
        [state.length, state.code] = low_core::<[u16; 2]>(LENGTH_AND_CODE).read_volatile();
    }
    if class != PROGRAM {
        failure::fault(CLASSES[class], trap(state, 0, None));
    }
    let handler = HANDLER.load(Ordering::Acquire);
    // SAFETY: the pointer is null or a `Handler`, which is how this `Option` is laid out.
    let handler = unsafe { core::mem::transmute::<*mut (), Option<Handler>>(handler) };
    if !handler.is_some_and(|handler| handler(state)) {
        report(state);
    }
}

fn report(state: &Interrupted) -> ! {
    const PER_EVENT: u16 = 0x80;
    const TRANSLATION_EXCEPTION_ID: usize = 0xa8;
    let name = match state.code & !PER_EVENT {
        0x01 => "undefined instruction",
        0x02 => "privileged instruction",
        0x04 => "protection exception",
        0x05 => "addressing exception",
        0x06 => "specification exception",
        0x07 => "data exception",
        0x08 => "overflow exception",
        0x09 => "divide error",
        0x10 | 0x11 | 0x38 => {
            // SAFETY: translation is off. The machine tells the page, and flags below it.
            let id = unsafe { low_core::<usize>(TRANSLATION_EXCEPTION_ID).read_volatile() };
            // Translation exceptions leave the PSW at the instruction. The other exceptions leave it after.
            failure::fault("page fault", trap(state, 0, Some(id & !0xfff)))
        }
        _ => CLASSES[PROGRAM],
    };
    failure::fault(name, trap(state, state.length, None))
}

fn trap(state: &Interrupted, passed: u16, address: Option<usize>) -> Trap {
    Trap {
        pc: state.address.wrapping_sub(passed.into()) as usize,
        caller: return_address(state),
        address,
    }
}

/// The interrupted function's return address: r14, or else the copy in its caller's frame, where a function
/// that needs r14 for something else has saved it.
fn return_address(state: &Interrupted) -> Option<usize> {
    const R14_IN_A_FRAME: usize = 112;
    let [.., link, stack_pointer] = state.registers.map(|register| register as usize);
    if (kernel::ram().start..kernel::stack_guard().start).contains(&link) {
        return Some(link);
    }
    let frame = frame_bytes(state.address as usize)?;
    kernel::on_stack(stack_pointer.wrapping_add(frame + R14_IN_A_FRAME))
}

/// The size of the frame of a function that has saved r14, from the prologue before `pc`.
fn frame_bytes(pc: usize) -> Option<usize> {
    let start = kernel::ram().start;
    let code = (start..kernel::stack_guard().start)
        .contains(&pc)
        .then(|| {
            // SAFETY: this part of the image is mapped, and nothing else runs now.
            unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(start), (pc - start) / 2) }
        })?;
    code.windows(5)
        .rev()
        .find_map(|halfwords| match *halfwords {
            // stmg %rN,%r15,D(%r15), and then aghi %r15,-size if it needs a frame.
            [stmg, 0xf000..=0xf0ff, 0x0024, next, size] if stmg & 0xff0f == 0xeb0f_u16 => {
                Some(if next == 0xa7fb {
                    size.wrapping_neg().into()
                } else {
                    0
                })
            }
            _ => None,
        })
}
