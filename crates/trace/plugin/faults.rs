//! What a core's registers say of a fault, as its handler starts.

use crate::opcodes::Opcode;
use crate::protocol::Record;
use crate::registers::{Found, Registers};
use crate::settings::Register;

/// The cause of a fault, and the address that it is for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Report(pub(crate) Option<u32>, pub(crate) Option<u64>);

impl Report {
    pub(crate) fn records(self) -> impl Iterator<Item = Record> {
        let cause = self.0.map(|code| Record::Cause { code });
        cause
            .into_iter()
            .chain(self.1.map(|address| Record::BadAddress { address }))
    }

    pub(crate) fn of_cortex_m(registers: &Registers) -> Self {
        const CFSR: u64 = 0xe000_ed28;
        /// MMFAR and BFAR, each with the bit of CFSR that says that it is valid.
        const ADDRESSES: [(u32, u64); 2] = [(1 << 7, 0xe000_ed34), (1 << 15, 0xe000_ed38)];
        let read = |address| {
            let mut bytes = [0; 4];
            registers
                .load(address, &mut bytes)
                .map(|()| u32::from_le_bytes(bytes))
        };
        let status = read(CFSR);
        let valid = ADDRESSES
            .iter()
            .find(|(bit, _)| status.is_some_and(|status| status & bit != 0));
        Self(
            status,
            valid
                .and_then(|&(_, register)| read(register))
                .map(u64::from),
        )
    }

    /// Reports a fault of RISC-V. `value` is the register that holds the address.
    pub(crate) fn of_riscv(cause: u64, value: &Found, registers: &Registers) -> Self {
        const SYSTEM_CALLS: std::ops::RangeInclusive<u64> = 8..=11;
        let address = (!SYSTEM_CALLS.contains(&cause)).then(|| registers.word(value));
        Self(Some(cause as u32), address.flatten())
    }

    pub(crate) fn of_x86(vector: u8, registers: &Registers) -> Self {
        const PAGE_FAULT: u8 = 14;
        let address = (vector == PAGE_FAULT)
            .then(|| registers.word(&registers.find(&Register::new("cr2", "CR2="))));
        Self(Some(vector.into()), address.flatten())
    }

    /// Reports a fault of one of Arm's larger cores from the instruction, as not every QEMU shows their fault
    /// registers.
    pub(crate) fn of_arm(instruction: Opcode<'_>, registers: &Registers) -> Self {
        let base = instruction
            .base_register()
            .map(|number| match (instruction, number) {
                (Opcode::Aarch64(_), 31) => registers.stack_pointer(),
                _ => registers.general(number),
            });
        Self(None, base.and_then(|base| registers.word(&base)))
    }
}
