//! Time inside a model, and what each cycle is put down to.

use crate::Ledger;

/// Why an instruction took a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// The instruction's one cycle of execution, which is no stall.
    Issue,
    /// The instruction waited to be fetched.
    Fetch,
    /// The instruction branched, and the pipeline had to fill again.
    Refill,
    /// The core had predicted the branch wrongly.
    Misprediction,
    /// The instruction waited for a register that its address is made from.
    Address,
    /// The instruction waited for the result of an earlier one.
    Operand,
    /// The instruction's data was on the bus, or an earlier access was.
    Memory,
    /// The instruction read data from flash, which was slow or busy.
    Flash,
    /// A cache lacked the instruction's code or data.
    CacheMiss,
    /// A TLB lacked the page of the instruction's code or data.
    TlbMiss,
    /// The instruction read or wrote a device, behind the caches.
    Device,
    /// The instruction's address was not aligned, so it made several accesses.
    Unaligned,
    /// The instruction is a multiply that takes several cycles.
    Multiply,
    /// The instruction is a division.
    Divide,
    /// The FPU was at work.
    Fpu,
    /// The instruction is a barrier, or uses a special register.
    System,
    /// An exception was entered or left after the instruction.
    Exception,
    /// A core's RTL took the cycle, and does not say why.
    Pipeline,
}

impl Cause {
    /// Every cause, each at the place of its number.
    pub const ALL: [Self; 18] = [
        Self::Issue,
        Self::Fetch,
        Self::Refill,
        Self::Misprediction,
        Self::Address,
        Self::Operand,
        Self::Memory,
        Self::Flash,
        Self::CacheMiss,
        Self::TlbMiss,
        Self::Device,
        Self::Unaligned,
        Self::Multiply,
        Self::Divide,
        Self::Fpu,
        Self::System,
        Self::Exception,
        Self::Pipeline,
    ];

    /// The cause's name in a listing and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Issue => "issue",
            Self::Fetch => "fetch",
            Self::Refill => "refill",
            Self::Misprediction => "misprediction",
            Self::Address => "address",
            Self::Operand => "operand",
            Self::Memory => "memory",
            Self::Flash => "flash",
            Self::CacheMiss => "cache-miss",
            Self::TlbMiss => "tlb-miss",
            Self::Device => "device",
            Self::Unaligned => "unaligned",
            Self::Multiply => "multiply",
            Self::Divide => "divide",
            Self::Fpu => "fpu",
            Self::System => "system",
            Self::Exception => "exception",
            Self::Pipeline => "pipeline",
        }
    }
}

/// The time in a pipeline. An instruction costs what it moves this clock on by, so one that overlaps another
/// can be free.
pub(crate) struct Clock<'a, L> {
    /// The first cycle that no instruction has been charged for.
    pub(crate) now: u64,
    /// The place in its block of the instruction that is being charged.
    pub(crate) place: usize,
    pub(crate) ledger: &'a mut L,
}

impl<L: Ledger> Clock<'_, L> {
    #[inline]
    pub(crate) fn spend(&mut self, cycles: u64, cause: Cause) {
        self.now += cycles;
        self.ledger.charge(self.place, cause, cycles);
    }

    /// Moves on to `cycle`, unless that has passed.
    #[inline]
    pub(crate) fn reach(&mut self, cycle: u64, cause: Cause) {
        self.spend(cycle.saturating_sub(self.now), cause);
    }
}
