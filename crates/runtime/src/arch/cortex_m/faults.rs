//! Every exception that nothing else handles.

use super::{is_baseline, register};
use crate::failure::{self, Trap};
use crate::kernel::{self, Register, on_stack};
use core::arch::{asm, naked_asm};
use core::{fmt, ptr};

const CFSR: Register = register(0xe000_ed28);
const MMFAR: Register = register(0xe000_ed34);
const BFAR: Register = register(0xe000_ed38);

const HARD_FAULT: usize = 3;
const FIRST_INTERRUPT: usize = 16;
const STACKING_FAILED: u32 = 1 << 4 | 1 << 12;
const MMFAR_VALID: u32 = 1 << 7;
const BFAR_VALID: u32 = 1 << 15;
/// The bits of CFSR that name a cause.
const CAUSES: [(u32, &str); 8] = [
    (1 << 0 | 1 << 8, "instruction access fault"),
    (1 << 1, "memory access fault"),
    (1 << 9 | 1 << 10, "bus fault"),
    (1 << 16, "undefined instruction"),
    (1 << 17, "jump to an even address"),
    (1 << 19, "floating-point instruction with no FPU"),
    (1 << 24, "alignment fault"),
    (1 << 25, "division by zero"),
];

/// The registers that the core does not save: r4 to r7, which ARMv6-M can also use as addresses.
type Unsaved = [usize; 4];

/// The entry of every unhandled exception. The stack may be what failed, so the report runs on the fault
/// stack.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn __barebench_fault() {
    naked_asm!(
        // Bit 2 of the link register says which stack has the frame.
        "mov r0, lr",
        "lsls r0, #29",
        "mov r0, sp",
        "bpl 2f",
        "mrs r0, psp",
        "2: ldr r1, =__fault_stack_top",
        "mov sp, r1",
        "push {{r4-r7}}",
        "mov r1, sp",
        "bl {}",
        ".ltorg",
        sym fault,
    )
}

extern "C" fn fault(frame: usize, unsaved: &Unsaved) -> ! {
    let status = if is_baseline() { 0 } else { CFSR.read() };
    // With no MPU, the stack runs off the start of the RAM.
    let has_overflowed = (kernel::stack().start / 2..kernel::stack().start).contains(&frame);
    if has_overflowed || status & STACKING_FAILED != 0 {
        unsaved_frame(frame, unsaved, has_overflowed);
    }
    // SAFETY: the core has just saved r0 to r3, r12, lr, pc and xPSR there.
    let [r0, r1, r2, r3, _, link, pc, flags] =
        unsafe { ptr::with_exposed_provenance::<[usize; 8]>(frame).read_volatile() };
    let [r4, r5, r6, r7] = *unsaved;
    let registers = [r0, r1, r2, r3, r4, r5, r6, r7];
    report(status, pc, link & !1, flags, &registers)
}

/// Reports a fault for which the core could not stack its registers. The program counter is lost, so it is
/// inferred from the return address in the innermost frame.
#[inline(never)]
fn unsaved_frame(frame: usize, &[.., frame_pointer]: &Unsaved, has_overflowed: bool) -> ! {
    let caller = on_stack(frame_pointer.wrapping_add(4)).map(|link| link & !1);
    let trap = Trap {
        pc: caller.and_then(callee).or(caller).unwrap_or(0),
        caller,
        address: Some(frame),
    };
    if has_overflowed {
        failure::stack_overflow(trap)
    } else {
        failure::fault("bad stack pointer", trap)
    }
}

#[inline(never)]
fn report(status: u32, pc: usize, link: usize, flags: usize, registers: &[usize; 8]) -> ! {
    let trap = |address| Trap {
        pc,
        caller: Some(link),
        address,
    };
    let exception: usize;
    // SAFETY: this only reads the number of the running exception.
    unsafe { asm!("mrs {}, ipsr", out(reg) exception, options(nomem, nostack, preserves_flags)) };
    let (name, address) = match exception {
        HARD_FAULT if is_baseline() => infer_cause(pc, flags, registers),
        HARD_FAULT..=7 => {
            let cause = CAUSES.iter().find(|(bits, _)| status & bits != 0);
            let addresses = [(MMFAR_VALID, MMFAR), (BFAR_VALID, BFAR)];
            let address = addresses.iter().find(|(valid, _)| status & valid != 0);
            let address = address.map(|(_, register)| register.read() as usize);
            (cause.map_or("HardFault", |&(_, name)| name), address)
        }
        2 => ("NonMaskableInt has no handler", None),
        11 => ("SVCall has no handler", None),
        12 => ("DebugMonitor has no handler", None),
        14 => ("PendSV has no handler", None),
        _ => {
            let number = exception.wrapping_sub(FIRST_INTERRUPT);
            failure::fault(format_args!("interrupt {number} has no handler"), trap(None))
        }
    };
    // The saved flags end with the number of the exception that was being handled.
    match flags & 0x1ff {
        0 => failure::fault(name, trap(address)),
        within => failure::fault(InHandler(within, name), trap(address)),
    }
}

/// An exception's number, and what went wrong in its handler.
struct InHandler(usize, &'static str);

impl fmt::Display for InHandler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("in the handler of ")?;
        match self.0 {
            2 => f.write_str("NonMaskableInt"),
            11 => f.write_str("SVCall"),
            14 => f.write_str("PendSV"),
            number @ FIRST_INTERRUPT.. => write!(f, "interrupt {}", number - FIRST_INTERRUPT),
            number => write!(f, "exception {number}"),
        }?;
        write!(f, ", {}", self.1)
    }
}

/// Gives a fault's name and address on an M0, which has one fault for everything, by decoding the
/// instruction.
fn infer_cause(pc: usize, flags: usize, registers: &[usize; 8]) -> (&'static str, Option<usize>) {
    const THUMB: usize = 1 << 24;
    if flags & THUMB == 0 {
        return ("jump to an even address", None);
    }
    let Some(instruction) = halfword(pc) else {
        return ("instruction access fault", Some(pc));
    };
    match (access(instruction, registers), instruction >> 8) {
        (Some((address, size)), _) if !address.is_multiple_of(size) => {
            ("alignment fault", Some(address))
        }
        (Some((address, _)), _) => ("bus fault", Some(address)),
        (None, 0xbe) => ("breakpoint", None),
        // All of ARMv6-M's 32-bit instructions are harmless, so one that faults belongs to a larger core.
        (None, 0xde | 0xe8..) => ("undefined instruction", None),
        (None, _) => ("HardFault", None),
    }
}

/// The address and the size of what a 16-bit load or store reaches through r0 to r7.
fn access(instruction: u16, registers: &[usize; 8]) -> Option<(usize, usize)> {
    let field = |low: u32, bits: u32| usize::from(instruction) >> low & ((1 << bits) - 1);
    let with_offset = |size: usize| (registers[field(3, 3)].wrapping_add(field(6, 5) * size), size);
    Some(match instruction >> 12 {
        0b0101 => {
            let address = registers[field(3, 3)].wrapping_add(registers[field(6, 3)]);
            // STR, STRH, STRB, LDRSB, LDR, LDRH, LDRB and LDRSH.
            (address, [4, 2, 1, 1, 4, 2, 1, 2][field(9, 3)])
        }
        0b0110 => with_offset(4),
        0b0111 => with_offset(1),
        0b1000 => with_offset(2),
        // STM and LDM.
        0b1100 => (registers[field(8, 3)], 4),
        _ => return None,
    })
}

fn halfword(address: usize) -> Option<u16> {
    let pointer = ptr::with_exposed_provenance::<u16>(address);
    let is_code = kernel::code().contains(&address) && !kernel::null_page().contains(&address);
    // SAFETY: the address is aligned, and in the image's code.
    (is_code && pointer.is_aligned()).then(|| unsafe { pointer.read_volatile() })
}

/// Where the `bl` before a return address leads, if the call was one.
fn callee(back: usize) -> Option<usize> {
    let (first, second) = (halfword(back.wrapping_sub(4))?, halfword(back.wrapping_sub(2))?);
    // Within 4 MiB both of the J bits are set, and the distance has 23 bits.
    let is_bl = first & 0xf800 == 0xf000 && second & 0xf800 == 0xf800;
    let distance = (i32::from(first) << 21 | i32::from(second & 0x7ff) << 10) >> 9;
    is_bl.then(|| back.wrapping_add_signed(distance as isize))
}
