//! The cores that can be modelled, by their ID registers.

/// What a core is built with, and the state that it runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chip {
    /// The Main ID register.
    pub midr: u32,
    /// The execution state.
    pub aarch64: bool,
    /// The PMU's version, as in ID_DFR0: 1, 2, 3, then 4 for ARMv8.1 and 6 for ARMv8.5. 0 for none.
    pub version: u8,
    /// PMCR.N.
    pub event_counters: u8,
    /// Whether EL2 is implemented.
    pub el2: bool,
    /// Whether EL3 is implemented.
    pub el3: bool,
    /// The exception level that the driver runs at.
    pub level: u8,
    /// Whether the driver runs in Secure state. On ARMv7, SPNIDEN is then taken to be low.
    pub secure: bool,
    /// Whether a hypervisor lets only cycles and instructions count.
    pub filtered: bool,
    /// What the event field of the cycle counter's type reads as. The architecture leaves it open.
    pub cycle_type: u8,
}

impl Chip {
    /// PMUv1, with no event 0x08.
    pub const CORTEX_A9: Self = Self {
        midr: 0x414f_c091,
        aarch64: false,
        version: 1,
        event_counters: 6,
        el2: false,
        el3: true,
        level: 1,
        secure: false,
        filtered: false,
        cycle_type: 0,
    };
    /// PMUv1.
    pub const CORTEX_R5: Self = Self {
        midr: 0x411f_c153,
        event_counters: 3,
        el3: false,
        ..Self::CORTEX_A9
    };
    /// PMUv2.
    pub const CORTEX_A15: Self = Self {
        midr: 0x414f_c0f0,
        version: 2,
        el2: true,
        ..Self::CORTEX_A9
    };
    /// PMUv2, with no events of the level 2 cache or the bus.
    pub const CORTEX_A5: Self = Self {
        midr: 0x410f_c051,
        event_counters: 2,
        el2: false,
        ..Self::CORTEX_A15
    };
    /// PMUv2, with few of the events that Arm recommends.
    pub const CORTEX_A7: Self = Self {
        midr: 0x410f_c075,
        event_counters: 4,
        ..Self::CORTEX_A15
    };
    /// PMUv3, with 32-bit event counters.
    pub const CORTEX_A53: Self = Self {
        midr: 0x410f_d034,
        aarch64: true,
        version: 3,
        ..Self::CORTEX_A15
    };
    /// PMUv3 of ARMv8.1, where EL2 can prohibit counting.
    pub const NEOVERSE_N1: Self = Self {
        midr: 0x414f_d0c1,
        version: 4,
        ..Self::CORTEX_A53
    };
    /// PMUv3 of ARMv8.5, with 64-bit event counters.
    pub const NEOVERSE_N2: Self = Self {
        midr: 0x410f_d490,
        version: 6,
        ..Self::CORTEX_A53
    };

    /// The same core at another exception level. EL3 is always Secure.
    pub const fn at(self, level: u8) -> Self {
        Self {
            level,
            secure: level == 3,
            ..self
        }
    }

    /// One bit for each counter.
    pub const fn counter_bits(self) -> u64 {
        1 << 31 | ((1 << self.event_counters) - 1)
    }

    pub(super) const fn debug_features(self) -> u64 {
        match (self.aarch64, self.version) {
            (true, 3) => 0x1030_5106,
            (true, version) => 0x1030_5006 | (version as u64) << 8,
            // PMUv1 is older than the field.
            (false, 1) => 0x0001_0444,
            (false, version) => 0x0001_0555 | (version as u64) << 24,
        }
    }

    pub(super) const fn processor_features(self) -> u64 {
        let (el2, el3) = (self.el2 as u64, self.el3 as u64);
        if self.aarch64 {
            0x12 | el2 << 8 | el3 << 12
        } else {
            0x1 | el3 << 4 | el2 << 12
        }
    }

    /// CurrentEL, or a CPSR with flags and masks around the mode.
    pub(super) const fn mode(self) -> u64 {
        if self.aarch64 {
            (self.level as u64) << 2
        } else {
            0x6000_01c0 | [0x10, 0x13, 0x1a, 0x16][self.level as usize]
        }
    }

    /// The bits of PMCR that software may set.
    pub(super) const fn control_bits(self) -> u64 {
        match self.version {
            ..=2 => 0x3f,
            3..=5 => 0x7f,
            _ => 0xff,
        }
    }

    /// The bits of PMXEVTYPER that software may set.
    pub(super) const fn type_bits(self, cycle_counter: bool) -> u64 {
        let code = match self.version {
            _ if cycle_counter => 0,
            ..=2 => 0xff,
            3 => 0x3ff,
            _ => 0xffff,
        };
        if self.version == 1 {
            return code;
        }
        let (el2, el3) = (self.el2 as u64, self.el3 as u64);
        code | 3 << 30 | (3 * el3) << 28 | el2 << 27 | (el3 & self.aarch64 as u64) << 26
    }
}
