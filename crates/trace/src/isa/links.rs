//! The instructions with which Arm code sets a return address by itself, so that a plain jump becomes a call.
//!
//! ARMv4T has no `blx`, so a compiler calls through a pointer with `mov lr, pc` and `bx`. That is what GCC's default
//! target and its libraries have. Hand-written code does the same with `adr`.

use super::Isa;

/// The address that the instruction puts in the link register, if that lies a little after the instruction.
pub(crate) fn link_set_by(isa: Isa, bytes: &[u8], address: u64) -> Option<u64> {
    let word = u32::from_le_bytes(bytes.try_into().ok()?);
    let (base, offset) = match isa {
        // MOV LR, PC
        Isa::Arm if word & 0x0fff_ffff == 0x01a0_e00f => (address, 8),
        // ADD LR, PC, #imm8
        Isa::Arm if word & 0x0fff_ff00 == 0x028f_e000 => (address, 8 + (word & 0xff)),
        // ADDW LR, PC, #imm8, whose lowest bit chooses Thumb. The second halfword is the upper one here.
        Isa::Thumb if word & 0xff00_ffff == 0x0e00_f20f => (address & !3, 4 + (word >> 16 & 0xfe)),
        // ADR X30, with a multiple of 4 below 256.
        Isa::Aarch64 if word & 0xffff_f81f == 0x1000_001e => (address, 4 * (word >> 5 & 0x3f)),
        _ => return None,
    };
    Some(base.wrapping_add(offset.into()))
}
