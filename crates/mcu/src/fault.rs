//! Why an instruction does not end as usual.

use std::fmt;

/// What the core was doing with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Load,
    Store,
    Fetch,
}

/// What makes a core take a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    NoMemory(Use, u32),
    /// The MPU or the default map forbids the access.
    Forbidden(Use, u32),
    Unaligned(u32),
    Undefined,
    NoCoprocessor,
    LeftThumb,
    BadReturn,
    DivisionByZero,
    StackLimit,
    /// A breakpoint, with no debugger to take it.
    Breakpoint,
    /// A call of the supervisor that cannot be taken at once.
    MaskedSupervisorCall,
    /// An exception's frame cannot be written at this address.
    Stacking {
        address: u32,
        is_forbidden: bool,
    },
}

impl Fault {
    /// The exception that the fault raises if that exception is enabled, and the fault's bits in CFSR.
    pub(crate) fn exception_and_status(self) -> (u16, u32) {
        use crate::system::{BUS_FAULT, HARD_FAULT, MEMORY_FAULT, USAGE_FAULT};
        match self {
            Self::Forbidden(Use::Fetch, _) => (MEMORY_FAULT, 1),
            Self::Forbidden(..) => (MEMORY_FAULT, 1 << 1 | 1 << 7),
            Self::Stacking {
                is_forbidden: true, ..
            } => (MEMORY_FAULT, 1 << 4),
            Self::NoMemory(Use::Fetch, _) => (BUS_FAULT, 1 << 8),
            Self::NoMemory(..) => (BUS_FAULT, 1 << 9 | 1 << 15),
            Self::Stacking { .. } => (BUS_FAULT, 1 << 12),
            Self::Undefined => (USAGE_FAULT, 1 << 16),
            Self::LeftThumb => (USAGE_FAULT, 1 << 17),
            Self::BadReturn => (USAGE_FAULT, 1 << 18),
            Self::NoCoprocessor => (USAGE_FAULT, 1 << 19),
            Self::StackLimit => (USAGE_FAULT, 1 << 20),
            Self::Unaligned(_) => (USAGE_FAULT, 1 << 24),
            Self::DivisionByZero => (USAGE_FAULT, 1 << 25),
            Self::Breakpoint | Self::MaskedSupervisorCall => (HARD_FAULT, 0),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = |usage| match usage {
            Use::Load => "a load from",
            Use::Store => "a store to",
            Use::Fetch => "a jump to",
        };
        match *self {
            Self::NoMemory(usage, address) => write!(
                out,
                "{} {address:#x}, where the chip has no memory",
                verb(usage)
            ),
            Self::Forbidden(usage, address) => {
                write!(out, "{} {address:#x}, which is forbidden", verb(usage))
            }
            Self::Unaligned(address) => {
                write!(out, "an access to {address:#x}, which is not aligned")
            }
            Self::Undefined => out.write_str("an instruction that this core does not have"),
            Self::NoCoprocessor => {
                out.write_str("an instruction for an FPU or a coprocessor that is absent or off")
            }
            Self::LeftThumb => out.write_str("a jump to an address whose lowest bit is clear"),
            Self::BadReturn => {
                out.write_str("a return from an exception with a bad value or frame")
            }
            Self::DivisionByZero => out.write_str("a division by zero"),
            Self::StackLimit => out.write_str("a stack pointer below its limit"),
            Self::Breakpoint => out.write_str("a breakpoint"),
            Self::MaskedSupervisorCall => out.write_str("an SVC while its exception was masked"),
            Self::Stacking { address, .. } => write!(
                out,
                "an exception's frame that cannot be written at {address:#x}"
            ),
        }
    }
}

/// Why the instructions of a block stop running one after the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trap {
    Fault(Fault),
    /// The instruction has done nothing, as it would use a device and is not in a block of its own.
    NeedsOwnBlock,
    /// The instruction would use this address in a boot ROM whose contents are not known.
    LacksRom(u32),
    /// An SVC. This trap and the variants below come after the instruction has done its work.
    SupervisorCall,
    Semihosting,
    Sleep {
        until_event: bool,
    },
    /// A handler ends by loading this value into the program counter.
    ExceptionReturn(u32),
}

impl From<Fault> for Trap {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}
