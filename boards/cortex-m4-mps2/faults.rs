//! Every exception but SysTick.

use super::register;
use crate::failure::{self, Trap};
use crate::kernel::{self, Register, on_stack};
use core::arch::naked_asm;
use core::ptr;

const CFSR: Register = register(0xe000_ed28);
const MMFAR: Register = register(0xe000_ed34);
const BFAR: Register = register(0xe000_ed38);

const STACKING_FAILED: u32 = 1 << 4 | 1 << 12;
const MMFAR_VALID: u32 = 1 << 7;
const BFAR_VALID: u32 = 1 << 15;
/// The bits of CFSR that name a cause.
const CAUSES: [(u32, &str); 7] = [
    (1 << 0 | 1 << 8, "instruction access fault"),
    (1 << 1, "memory access fault"),
    (1 << 9 | 1 << 10, "bus fault"),
    (1 << 16 | 1 << 19, "undefined instruction"),
    (1 << 17, "jump to an even address"),
    (1 << 24, "alignment fault"),
    (1 << 25, "division by zero"),
];

#[unsafe(naked)]
pub(super) unsafe extern "C" fn entry() {
    naked_asm!("mrs r0, psp", "mov r1, r7", "b {}", sym fault)
}

extern "C" fn fault(stack_pointer: usize, frame_pointer: usize) -> ! {
    let status = CFSR.read();
    if status & STACKING_FAILED != 0 {
        // The core had nowhere to save the program counter, so the innermost frame must tell.
        let caller = on_stack(frame_pointer.wrapping_add(4)).map(|link| link & !1);
        let trap = Trap {
            pc: caller.and_then(callee).or(caller).unwrap_or(0),
            caller,
            address: Some(stack_pointer),
        };
        failure::fault("bad stack pointer", trap);
    }
    let cause = CAUSES.iter().find(|(bits, _)| status & bits != 0);
    let addresses = [(MMFAR_VALID, MMFAR), (BFAR_VALID, BFAR)];
    let address = addresses.iter().find(|(valid, _)| status & valid != 0);
    let trap = Trap {
        pc: on_stack(stack_pointer + 24).unwrap_or(0),
        caller: on_stack(stack_pointer + 20).map(|link| link & !1),
        address: address.map(|(_, register)| register.read() as usize),
    };
    failure::fault(cause.map_or("unexpected exception", |it| it.1), trap)
}

/// Where the `bl` before a return address leads, if the call was one.
fn callee(back: usize) -> Option<usize> {
    let call = back
        .checked_sub(4)
        .filter(|it| kernel::ram().contains(it))?;
    // SAFETY: the address is in RAM, and the MPU does not bind this handler.
    let [first, second] = unsafe { ptr::with_exposed_provenance::<[u16; 2]>(call).read_volatile() };
    // Within 4 MiB both of the J bits are set, and the distance has 23 bits.
    let is_bl = first & 0xf800 == 0xf000 && second & 0xf800 == 0xf800;
    let distance = (i32::from(first) << 21 | i32::from(second & 0x7ff) << 10) >> 9;
    is_bl.then(|| back.wrapping_add_signed(distance as isize))
}
