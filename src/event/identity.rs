//! Which PMU a core has, in a form that travels to the host.

/// PMUs that share a register layout. The numbers travel in captures, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum Family {
    /// No PMU: a timer serves in its place.
    Timer = 0,
    /// The Arm PMU, 32- or 64-bit.
    Arm = 1,
    /// Intel's architectural PMU.
    IntelCore = 2,
    /// The uncore of Nehalem and Westmere.
    IntelUncore = 3,
    /// The Pentium 4.
    NetBurst = 4,
    /// AMD, from K8 on.
    Amd = 5,
    /// The s390x CPU-measurement counter facility.
    S390x = 6,
    /// The hardware performance monitor of RISC-V.
    RiscV = 7,
    /// The DWT unit of a Cortex-M.
    CortexM = 8,
}

impl Family {
    /// The family with this number.
    #[doc(hidden)]
    pub const fn from_code(code: u8) -> Option<Self> {
        Some(match code {
            0 => Self::Timer,
            1 => Self::Arm,
            2 => Self::IntelCore,
            3 => Self::IntelUncore,
            4 => Self::NetBurst,
            5 => Self::Amd,
            6 => Self::S390x,
            7 => Self::RiscV,
            8 => Self::CortexM,
            _ => return None,
        })
    }
}

/// A PMU's family and the ID registers that choose its catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The register layout.
    pub family: Family,
    /// The ID registers. What they hold is the family's own affair: compare them, or pass them on.
    pub words: [u32; 8],
}
