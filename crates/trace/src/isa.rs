//! Just enough decoding to tell calls, returns and other branches from the rest.

use crate::protocol::Opcode;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    Arm,
    Thumb,
    Aarch64,
    X86_64,
    S390x,
    Riscv32,
    Riscv64,
}

/// What an instruction does when its condition, if it has one, holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    /// It moves a block of memory, which some versions of QEMU do without telling a plugin.
    Bulk,
    Jump,
    Call,
    Return,
}

impl Kind {
    pub(crate) fn is_branch(self) -> bool {
        matches!(self, Self::Jump | Self::Call | Self::Return)
    }
}

impl Isa {
    pub(crate) fn classify(self, opcode: Opcode) -> Kind {
        let [a, b, c, d, ..] = opcode;
        let word = u32::from_le_bytes([a, b, c, d]);
        match self {
            Self::Arm => arm(word),
            Self::Thumb => thumb(word as u16, (word >> 16) as u16),
            Self::Aarch64 => aarch64(word),
            Self::X86_64 => x86_64(&opcode),
            Self::S390x => s390x(opcode),
            Self::Riscv32 | Self::Riscv64 => riscv(word, self == Self::Riscv32),
        }
    }
}

/// The kind in the first row of `(mask, value, kind)` that fits.
fn lookup(word: u32, rows: &[(u32, u32, Kind)]) -> Kind {
    let row = rows.iter().find(|&&(mask, value, _)| word & mask == value);
    row.map_or(Kind::Plain, |row| row.2)
}

fn arm(word: u32) -> Kind {
    lookup(
        word,
        &[
            (0xfe00_0000, 0xfa00_0000, Kind::Call),   // blx label
            (0xfe50_ffff, 0xf810_0a00, Kind::Return), // rfe
            (0xf000_0000, 0xf000_0000, Kind::Plain),  // the other unconditional encodings
            (0x0f00_0000, 0x0b00_0000, Kind::Call),   // bl
            (0x0f00_0000, 0x0a00_0000, Kind::Jump),   // b
            (0x0fff_fff0, 0x012f_ff30, Kind::Call),   // blx register
            (0x0fff_ffff, 0x012f_ff1e, Kind::Return), // bx lr
            (0x0fff_fff0, 0x012f_ff10, Kind::Jump),   // bx
            (0x0fff_ffff, 0x0160_006e, Kind::Return), // eret
            (0x0e10_8000, 0x0810_8000, Kind::Return), // ldm with pc
            (0x0e5f_f000, 0x041d_f000, Kind::Return), // ldr pc, [sp]
            (0x0e00_0010, 0x0600_0010, Kind::Plain),  // media
            (0x0c50_f000, 0x0410_f000, Kind::Jump),   // ldr pc
            (0x0d80_0000, 0x0100_0000, Kind::Plain),  // comparisons, hints and msr
            (0x0e00_0090, 0x0000_0090, Kind::Plain),  // multiplies and halfword transfers
            (0x0fef_ffff, 0x01a0_f00e, Kind::Return), // mov pc, lr
            (0x0fff_f000, 0x025e_f000, Kind::Return), // subs pc, lr
            (0x0c00_f000, 0x0000_f000, Kind::Jump),   // other arithmetic into pc
        ],
    )
}

fn thumb(first: u16, second: u16) -> Kind {
    lookup(
        u32::from(first) << 16 | u32::from(second),
        &[
            (0xffff_0000, 0x4770_0000, Kind::Return), // bx lr
            (0xff80_0000, 0x4700_0000, Kind::Jump),   // bx
            (0xff80_0000, 0x4780_0000, Kind::Call),   // blx register
            (0xfd87_0000, 0x4487_0000, Kind::Jump),   // add pc and mov pc
            (0xff00_0000, 0xbd00_0000, Kind::Return), // pop with pc
            (0xf500_0000, 0xb100_0000, Kind::Jump),   // cbz and cbnz
            (0xfe00_0000, 0xde00_0000, Kind::Plain),  // udf and svc
            (0xf000_0000, 0xd000_0000, Kind::Jump),   // conditional b
            (0xf800_0000, 0xe000_0000, Kind::Jump),   // b
            (0xf800_c000, 0xf000_c000, Kind::Call),   // bl and blx
            (0xf800_d000, 0xf000_9000, Kind::Jump),   // b.w
            (0xffff_ff00, 0xf3de_8f00, Kind::Return), // subs pc, lr
            (0xfb80_d000, 0xf380_8000, Kind::Plain),  // hints, barriers, msr and mrs
            (0xf800_d000, 0xf000_8000, Kind::Jump),   // conditional b.w
            (0xfff0_ffe0, 0xe8d0_f000, Kind::Jump),   // tbb and tbh
            (0xfe50_8000, 0xe810_8000, Kind::Return), // ldm with pc
            (0xff7f_f000, 0xf85d_f000, Kind::Return), // ldr pc, [sp]
            (0xff70_f000, 0xf850_f000, Kind::Jump),   // ldr pc
        ],
    )
}

fn aarch64(word: u32) -> Kind {
    lookup(
        word,
        &[
            (0xfc00_0000, 0x9400_0000, Kind::Call),   // bl
            (0xfc00_0000, 0x1400_0000, Kind::Jump),   // b
            (0xff00_0000, 0x5400_0000, Kind::Jump),   // b.cond
            (0x7c00_0000, 0x3400_0000, Kind::Jump),   // cbz, cbnz, tbz and tbnz
            (0xfeff_0000, 0xd61f_0000, Kind::Jump),   // br
            (0xfeff_0000, 0xd63f_0000, Kind::Call),   // blr
            (0xffff_0000, 0xd65f_0000, Kind::Return), // ret
            (0xffff_0000, 0xd69f_0000, Kind::Return), // eret
            (0xffff_ffe0, 0xd50b_7420, Kind::Bulk),   // dc zva
        ],
    )
}

fn x86_64(bytes: &[u8]) -> Kind {
    match bytes {
        // Prefixes.
        [
            0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf2 | 0xf3,
            rest @ ..,
        ] => x86_64(rest),
        [0xe8, ..] => Kind::Call,
        [0xc2 | 0xc3 | 0xca | 0xcb | 0xcf, ..] => Kind::Return,
        [0x70..=0x7f | 0xe0..=0xe3 | 0xe9 | 0xeb, ..] | [0x0f, 0x80..=0x8f, ..] => Kind::Jump,
        [0xff, operand, ..] => match operand >> 3 & 7 {
            2 | 3 => Kind::Call,
            4 | 5 => Kind::Jump,
            _ => Kind::Plain,
        },
        _ => Kind::Plain,
    }
}

fn s390x([first, second, _, _, _, last]: Opcode) -> Kind {
    match (first, second >> 4, second & 15) {
        // With no condition or no register these never branch.
        (0x07 | 0x47, 0, _) | (0xa7 | 0xc0, 0, 4) | (0x05..=0x07 | 0x0d, _, 0) => Kind::Plain,
        (0x07, _, 14) => Kind::Return,
        (0xb2, 11, 2) => Kind::Return, // lpswe
        (0x05 | 0x0d | 0x45 | 0x4d, ..) | (0xa7 | 0xc0, _, 5) => Kind::Call,
        (0x06 | 0x07 | 0x46 | 0x47 | 0x84..=0x87, ..) => Kind::Jump,
        (0xa7, _, 4 | 6 | 7) | (0xc0, _, 4) | (0xcc, _, 6) | (0xb9, 4, 6) => Kind::Jump,
        (0xe3, ..) if matches!(last, 0x46 | 0x47) => Kind::Jump,
        (0xeb | 0xec, ..) if matches!(last, 0x44 | 0x45) => Kind::Jump,
        // Compare and branch.
        (0xec, ..) if matches!(last & 0x7f, 0x64 | 0x65 | 0x76 | 0x77 | 0x7c..=0x7f) => Kind::Jump,
        // mvcl, mvcle, mvn, mvc, mvz, nc, oc, xc, mvcin; then mvst and mvcrl.
        (0x0e | 0xa8 | 0xd1..=0xd4 | 0xd6 | 0xd7 | 0xe8, ..) | (0xb2, 5, 5) | (0xe5, 0, 10) => {
            Kind::Bulk
        }
        _ => Kind::Plain,
    }
}

fn riscv(word: u32, is_32_bit: bool) -> Kind {
    // RV64 uses the encoding of c.jal for an addition.
    let c_jal = if is_32_bit { Kind::Call } else { Kind::Plain };
    lookup(
        word,
        &[
            (0x0000_007f, 0x0000_0063, Kind::Jump),   // conditional
            (0x0000_0fff, 0x0000_006f, Kind::Jump),   // j
            (0x000d_ffff, 0x0000_8067, Kind::Return), // jr ra and jr t0
            (0x0000_0fff, 0x0000_0067, Kind::Jump),   // jr
            (0x0000_0077, 0x0000_0067, Kind::Call),   // jal and jalr
            (0xdfff_ffff, 0x1020_0073, Kind::Return), // sret and mret
            (0xe003, 0x2001, c_jal),
            (0xe003, 0xa001, Kind::Jump),   // c.j
            (0xc003, 0xc001, Kind::Jump),   // c.beqz and c.bnez
            (0xfdff, 0x8082, Kind::Return), // c.jr ra and c.jr t0
            (0xffff, 0x9002, Kind::Plain),  // c.ebreak
            (0xf07f, 0x8002, Kind::Jump),   // c.jr
            (0xf07f, 0x9002, Kind::Call),   // c.jalr
        ],
    )
}
