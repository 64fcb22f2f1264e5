//! Where a core enters handlers, on every architecture but Cortex-M, whose status register tells.
//!
//! Nearly every exception shows in a trace as a jump that no instruction made. One that comes just
//! after a return or an indirect branch does not, so the host is told which blocks are vectors.

use crate::faults::Report;
use crate::opcodes::Opcode;
use crate::protocol::Raised;
use crate::registers::{Found, Registers};
use crate::settings::{Family, Register};

/// The most bases of vectors that are kept. Beyond this many, the oldest is dropped.
const MOST_BASES: usize = 64;

/// What tells why a vector was entered.
pub(crate) enum Vector {
    Always(Raised),
    /// The vector belongs only to the fault of x86 that has this number.
    OfFault(u8),
    /// RISC-V's register for the cause, the bit of that which stands for an interrupt, and the
    /// register for a fault's address.
    ByCause(Found, u32, Found),
}

impl Vector {
    pub(crate) fn raised(&self, registers: &Registers) -> (Raised, Report) {
        match self {
            Self::Always(raised) => (*raised, Report::default()),
            Self::OfFault(number) => (Raised::ByCode, Report::of_x86(*number, registers)),
            Self::ByCause(cause, bit, value) => match registers.word(cause) {
                Some(cause) if cause >> bit & 1 == 0 => {
                    (Raised::ByCode, Report::of_riscv(cause, value, registers))
                }
                Some(_) => (Raised::ByInterrupt, Report::default()),
                None => (Raised::Either, Report::default()),
            },
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Base {
    pub(crate) address: u64,
    pub(crate) is_supervisors: bool,
}

pub(crate) struct Vectors {
    family: Family,
    /// The bases of vectors that any core has set, at any level.
    bases: Vec<Base>,
    /// The address of x86's table of gates, and its length.
    gates: Option<(u64, usize)>,
    /// Each gate has 8 bytes, as outside long mode, and not 16.
    has_narrow_gates: bool,
}

impl Vectors {
    pub(crate) fn new(family: Family) -> Self {
        let at_reset: &[u64] = if family == Family::Armv7 {
            &[0, 0xffff_0000]
        } else {
            &[]
        };
        Self {
            family,
            bases: at_reset
                .iter()
                .map(|&address| Base {
                    address,
                    is_supervisors: false,
                })
                .collect(),
            gates: None,
            has_narrow_gates: false,
        }
    }

    pub(crate) fn add(&mut self, base: Base) {
        if !self.bases.contains(&base) {
            self.bases.insert(0, base);
            self.bases.truncate(MOST_BASES);
        }
    }

    /// Notes the table of gates whose address and length LIDT has read from `operand`.
    pub(crate) fn load_gates(&mut self, operand: u64, registers: &Registers) {
        let mut bytes = [0; 10];
        self.has_narrow_gates = false;
        self.gates = registers.load(operand, &mut bytes).map(|()| {
            let [low, high, address @ ..] = bytes;
            (
                u64::from_le_bytes(address),
                4096.min(usize::from(u16::from_le_bytes([low, high])) + 1),
            )
        });
    }

    /// Notes that the last LIDT has read an address of only 32 bits.
    pub(crate) fn narrow_gates(&mut self) {
        self.gates = self
            .gates
            .map(|(start, length)| (start & u64::from(u32::MAX), length));
        self.has_narrow_gates = true;
    }

    /// `Some` if the block at `address`, which starts with `first`, is a vector.
    pub(crate) fn at(
        &self,
        address: u64,
        first: Opcode<'_>,
        registers: &Registers,
    ) -> Option<Vector> {
        match self.family {
            Family::CortexM => None,
            Family::X86_64 => self.in_gates(address, registers),
            Family::S390x => in_low_core(address, registers).map(Vector::Always),
            _ => self
                .bases
                .iter()
                .find_map(|&base| self.above(base, address, first, registers)),
        }
    }

    fn above(
        &self,
        base: Base,
        address: u64,
        first: Opcode<'_>,
        registers: &Registers,
    ) -> Option<Vector> {
        let offset = address.wrapping_sub(base.address & !3);
        let is_interrupt = match (self.family, offset) {
            (Family::Armv7, 4..0x20) if offset.is_multiple_of(4) => offset >= 0x18,
            (Family::Aarch64, ..0x800) if offset.is_multiple_of(0x80) => {
                !offset.is_multiple_of(0x200)
            }
            (Family::Riscv32 | Family::Riscv64, 0) => {
                let (name, value) = if base.is_supervisors {
                    ("scause", "stval")
                } else {
                    ("mcause", "mtval")
                };
                let bit = if self.family == Family::Riscv32 {
                    31
                } else {
                    63
                };
                return Some(Vector::ByCause(
                    registers.find(&Register::new(name, name)),
                    bit,
                    registers.find(&Register::new(value, value)),
                ));
            }
            (Family::Riscv32 | Family::Riscv64, ..0x100) => {
                let is_vectored = base.address & 3 == 1;
                (is_vectored && offset.is_multiple_of(4) && first.is_riscv_jump())
                    .then_some(true)?
            }
            _ => return None,
        };
        Some(Vector::Always(raised_by(is_interrupt)))
    }

    fn in_gates(&self, address: u64, registers: &Registers) -> Option<Vector> {
        const NON_MASKABLE: usize = 2;
        const FIRST_INTERRUPT: usize = 32;
        let (start, length) = self.gates?;
        let mut table = vec![0; length];
        registers.load(start, &mut table)?;
        let leads_here = |gate: &[u8]| {
            let high = gate
                .get(8..)
                .and_then(<[u8]>::first_chunk)
                .map_or(0, |high| u32::from_le_bytes(*high));
            let low = u32::from_le_bytes([gate[0], gate[1], gate[6], gate[7]]);
            gate[5] & 0x80 != 0 && (u64::from(high) << 32 | u64::from(low)) == address
        };
        let gates = table
            .chunks_exact(if self.has_narrow_gates { 8 } else { 16 })
            .enumerate();
        let numbers: Vec<_> = gates
            .filter(|(_, gate)| leads_here(gate))
            .map(|(number, _)| number)
            .collect();
        let raised = agreed(
            numbers
                .iter()
                .map(|&number| number == NON_MASKABLE || number >= FIRST_INTERRUPT),
        )?;
        Some(match numbers[..] {
            [only] if raised == Raised::ByCode => Vector::OfFault(only as u8),
            _ => Vector::Always(raised),
        })
    }
}

/// Why s390x comes to `address`, if that is a handler. Each class of interruption has its new PSW at a fixed
/// place.
fn in_low_core(address: u64, registers: &Registers) -> Option<Raised> {
    const EXTERNAL_NEW_PSW: u64 = 0x1b0;
    // External, supervisor call, program, machine check, input and output.
    const ARE_INTERRUPTS: [bool; 5] = [true, false, false, true, true];
    let mut words = [[0; 16]; ARE_INTERRUPTS.len()];
    registers.load(EXTERNAL_NEW_PSW, words.as_flattened_mut())?;
    let classes = words.into_iter().zip(ARE_INTERRUPTS);
    let leading_here = classes.filter(|(word, _)| u128::from_be_bytes(*word) as u64 == address);
    agreed(leading_here.map(|(_, is_interrupt)| is_interrupt))
}

fn raised_by(is_interrupt: bool) -> Raised {
    if is_interrupt {
        Raised::ByInterrupt
    } else {
        Raised::ByCode
    }
}

/// What the exceptions that share a vector have in common. `None` if there are none.
fn agreed(are_interrupts: impl Iterator<Item = bool>) -> Option<Raised> {
    (are_interrupts.map(raised_by))
        .reduce(|all, next| if all == next { all } else { Raised::Either })
}
