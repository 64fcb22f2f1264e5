//! The parts that can be modelled, and what each says through CPUID.

/// The register map of a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maker {
    /// Intel's architectural PMU.
    Intel,
    /// AMD's PMU.
    Amd,
}

/// What a hypervisor does to the PMU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    /// There is no hypervisor.
    Bare,
    /// The hypervisor offers what CPUID promises, and faults on every other register.
    Virtual,
    /// Like `Virtual`, but a filter lets only cycles and instructions count. Any other event is accepted and
    /// stays 0.
    Filtering,
    /// The hypervisor hides the PMU from CPUID, and faults on all of the PMU's registers.
    Hiding,
    /// The hypervisor hides itself from CPUID. The PMU's registers drop writes and read 0, and RDPMC faults.
    Masquerading,
}

impl Host {
    pub(super) fn offers_counters(self) -> bool {
        matches!(self, Self::Bare | Self::Virtual | Self::Filtering)
    }

    pub(super) fn is_virtual(self) -> bool {
        matches!(self, Self::Virtual | Self::Filtering)
    }
}

/// A processor, as its manual describes it.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// The register map.
    pub maker: Maker,
    /// EAX of CPUID leaf 1.
    pub signature: u32,
    /// Intel's version, or 2 for AMD's PerfMonV2.
    pub version: u8,
    /// The general counters of a thread.
    pub general: u8,
    /// The fixed counters.
    pub fixed: u8,
    /// The width of the general and the fixed counters, in bits.
    pub width: u8,
    /// The part has the full-width aliases of the general counters.
    pub full_width: bool,
    /// The part's counters can be made to stand still in system-management mode.
    pub freezes_in_smm: bool,
    /// The architectural events that CPUID disowns.
    pub missing_events: u32,
    /// The event and unit mask that count loads.
    pub loads: u16,
    /// The registers that events share: the event that reads each, its address, its valid bits.
    pub filters: &'static [(u16, u32, u64)],
    /// The part has Nehalem's counter limits and errata.
    pub nehalem: bool,
    /// The part has Nehalem's uncore.
    pub uncore: bool,
    /// The core type, and the counters that leaf 0xA gives for all cores of a hybrid part.
    pub hybrid: Option<(u8, u8, u8)>,
    /// What stands between the driver and the part.
    pub host: Host,
}

const INTEL: Part = Part {
    maker: Maker::Intel,
    signature: 0,
    version: 3,
    general: 4,
    fixed: 3,
    width: 48,
    full_width: false,
    freezes_in_smm: false,
    missing_events: 0,
    loads: 0x81d0,
    filters: &[],
    nehalem: false,
    uncore: false,
    hybrid: None,
    host: Host::Bare,
};

const AMD: Part = Part {
    maker: Maker::Amd,
    version: 1,
    fixed: 0,
    loads: 0x0040,
    ..INTEL
};

impl Part {
    /// Version 1, which has no global control. In 64-bit mode only hypervisors offer it.
    pub const VERSION_1: Self = Self {
        version: 1,
        general: 2,
        fixed: 0,
        host: Host::Virtual,
        ..Self::CORE_2
    };
    /// Core 2 Duo E8400.
    pub const CORE_2: Self = Self {
        signature: 0x1_067a,
        version: 2,
        general: 2,
        width: 40,
        loads: 0x0f40,
        ..INTEL
    };
    /// Xeon X5570.
    pub const NEHALEM: Self = Self {
        signature: 0x1_06a5,
        missing_events: 0x44,
        loads: 0x010b,
        filters: &[(0x01b7, 0x1a6, 0xffff), (0x100b, 0x3f6, 0xffff)],
        nehalem: true,
        uncore: true,
        ..INTEL
    };
    /// Xeon X7560, whose uncore is of another kind.
    pub const NEHALEM_EX: Self = Self {
        signature: 0x2_06e6,
        uncore: false,
        ..Self::NEHALEM
    };
    /// Xeon X5670.
    pub const WESTMERE: Self = Self {
        signature: 0x2_06c2,
        missing_events: 0x04,
        filters: &[
            (0x01b7, 0x1a6, 0xffff),
            (0x01bb, 0x1a7, 0xffff),
            (0x100b, 0x3f6, 0xffff),
        ],
        ..Self::NEHALEM
    };
    /// Core i7-6700.
    pub const SKYLAKE: Self = Self {
        signature: 0x5_06e3,
        version: 4,
        full_width: true,
        freezes_in_smm: true,
        filters: &[
            (0x01b7, 0x1a6, 0x3f_ffff_8fff),
            (0x01bb, 0x1a7, 0x3f_ffff_8fff),
            (0x01cd, 0x3f6, 0xffff),
            (0x01c6, 0x3f7, 0x7f_ff17),
        ],
        ..INTEL
    };
    /// Xeon Platinum 8480+.
    pub const SAPPHIRE_RAPIDS: Self = Self {
        signature: 0x8_06f8,
        version: 5,
        general: 8,
        fixed: 4,
        filters: &[
            (0x012a, 0x1a6, 0x3f_ffff_ffff),
            (0x012b, 0x1a7, 0x3f_ffff_ffff),
            (0x01cd, 0x3f6, 0xffff),
            (0x01c6, 0x3f7, 0x7f_ff1f),
        ],
        ..Self::SKYLAKE
    };
    /// A performance core of a Core i7-12700K. Only leaf 0xA tells of counters, and of too few.
    pub const ALDER_LAKE_P: Self = Self {
        signature: 0x9_0672,
        hybrid: Some((0x40, 6, 3)),
        ..Self::SAPPHIRE_RAPIDS
    };
    /// A performance core of a Core Ultra 7 155H.
    pub const METEOR_LAKE_P: Self = Self {
        signature: 0xa_06a4,
        hybrid: Some((0x40, 8, 3)),
        ..Self::SAPPHIRE_RAPIDS
    };
    /// An efficiency core of a Core Ultra 7 155H.
    pub const METEOR_LAKE_E: Self = Self {
        fixed: 3,
        filters: &[
            (0x01b7, 0x1a6, 0x800f_f3ff_ffff_ffff),
            (0x02b7, 0x1a7, 0xf_f3ff_ffff_ffff),
            (0x05d0, 0x3f6, 0xffff),
        ],
        hybrid: Some((0x20, 8, 3)),
        ..Self::METEOR_LAKE_P
    };
    /// Athlon 64 X2, revision G.
    pub const K8: Self = Self {
        signature: 0x6_0fb2,
        ..AMD
    };
    /// Opteron 2356, of family 10h.
    pub const BARCELONA: Self = Self {
        signature: 0x10_0f23,
        ..AMD
    };
    /// Opteron 6276, of family 15h.
    pub const INTERLAGOS: Self = Self {
        signature: 0x60_0f12,
        general: 6,
        ..AMD
    };
    /// EPYC 7742.
    pub const ZEN_2: Self = Self {
        signature: 0x83_0f10,
        general: 6,
        ..AMD
    };
    /// EPYC 9654.
    pub const ZEN_4: Self = Self {
        signature: 0xa1_0f11,
        version: 2,
        ..Self::ZEN_2
    };

    /// The same part under a hypervisor.
    pub const fn under(self, host: Host) -> Self {
        Self { host, ..self }
    }

    pub(super) fn family(&self) -> u32 {
        (self.signature >> 8 & 15) + (self.signature >> 20 & 0xff)
    }

    /// Whether LFENCE waits whatever DE_CFG says.
    pub(super) fn always_fences(&self) -> bool {
        self.maker == Maker::Intel || self.family() == 0xf || self.family() >= 0x19
    }

    pub(super) fn cpuid(&self, apic: u32, leaf: u32, subleaf: u32) -> [u32; 4] {
        const JUNK: [u32; 4] = [0x7fff_ff05, u32::MAX, u32::MAX, u32::MAX];

        let intel = self.maker == Maker::Intel;
        let shown = self.host.offers_counters();
        // Even K8 gets leaf 0xB, because tests make more cores than leaf 1 can number.
        let has_own_leaf = self.hybrid.is_some() && self.signature != Self::ALDER_LAKE_P.signature;
        let highest = match self.hybrid {
            Some(_) if has_own_leaf => 0x23,
            Some(_) => 0x20,
            None => 0xb,
        };
        let highest_extended = if !intel && self.family() >= 0x19 {
            0x8000_0022
        } else {
            0x8000_0008
        };
        let flag = |on: bool, bit: u32| u32::from(on) << bit;
        let mask = |count: u8| (1 << count) - 1;
        match (leaf, subleaf) {
            (0, _) if intel => [highest, 0x756e_6547, 0x6c65_746e, 0x4965_6e69],
            (0, _) => [highest, 0x6874_7541, 0x444d_4163, 0x6974_6e65],
            (0x8000_0000, _) => [highest_extended, 0, 0, 0],
            _ if leaf
                > if leaf >> 31 == 0 {
                    highest
                } else {
                    highest_extended
                } =>
            {
                JUNK
            }
            (1, _) => {
                let hypervisor = self.host.is_virtual() || self.host == Host::Hiding;
                let ecx = flag(hypervisor, 31) | flag(intel && shown && self.version > 1, 15);
                [self.signature, apic << 24 | 16 << 16, ecx, 1 << 28]
            }
            (7, 0) => [
                self.hybrid.is_some().into(),
                0,
                0,
                flag(self.hybrid.is_some(), 15),
            ],
            (7, 1) => [flag(has_own_leaf, 8), 0, 0, 0],
            (0xa, _) if intel && self.host != Host::Hiding => {
                let (_, general, fixed) = self.hybrid.unwrap_or((0, self.general, self.fixed));
                let eax = u32::from_le_bytes([self.version, general, self.width, 7]);
                let edx =
                    u32::from(fixed) | u32::from(self.width) << 5 | flag(self.version >= 5, 15);
                let ecx = if self.version >= 5 { mask(fixed) } else { 0 };
                [
                    eax,
                    self.missing_events,
                    ecx,
                    if self.version > 1 { edx } else { 0 },
                ]
            }
            (0xb, 0) => [1, 2, 0x100, apic],
            (0xb, 1) => [4, 8, 0x201, apic],
            (0x1a, _) => [
                self.hybrid
                    .map_or(0, |(kind, ..)| u32::from(kind) << 24 | 2),
                0,
                0,
                0,
            ],
            (0x23, 0) => [0b1011, 0, 0, 0],
            (0x23, 1) => [mask(self.general), mask(self.fixed), 0, 0],
            (0x8000_0001, _) => [
                0,
                0,
                flag(!intel && shown && self.general == 6, 23),
                1 << 29,
            ],
            (0x8000_0021, _) => [1 << 2, 0, 0, 0],
            (0x8000_0022, _) if shown && self.version == 2 => [1, self.general.into(), 0, 0],
            _ => [0; 4],
        }
    }
}
