//! What the ID registers say. No PMU register is touched before they promise that it exists.

use super::registers::{CYCLE_BIT, Register, Registers, filter, pmcr};
use crate::event::Levels;
use crate::event::arm::{Event, Version};
use crate::pmu::Reason;

#[derive(Clone, Copy)]
pub(super) struct Features {
    /// One bit a counter, as in PMCNTENSET. 0 if the PMU must not be touched.
    pub(super) counters: u32,
    pub(super) version: Version,
    /// The exception level. AArch32's Secure PL1 modes, but for Monitor, pass for 1.
    pub(super) level: u8,
    pub(super) has_el2: bool,
    pub(super) has_el3: bool,
}

fn field(register: usize, lowest_bit: u32) -> u8 {
    (register >> lowest_bit & 15) as u8
}

/// Cortex-A5, A8, A9, R4, R5, R7 and R8 are older than the ID field, and have a PMU anyway.
fn has_unlisted_pmu(midr: usize) -> bool {
    const PARTS: u32 = 1 << 0x05 | 1 << 0x08 | 1 << 0x09 | 3 << 0x14 | 3 << 0x17;
    midr & 0xff00_fe00 == 0x4100_c000 && PARTS >> (midr >> 4 & 31) & 1 != 0
}

impl Features {
    pub(super) fn read(core: impl Registers) -> Self {
        let mode = core.read(Register::Mode);
        let level = match mode & 15 {
            current_el if core.is_aarch64() => (current_el >> 2) as u8,
            0x0 => 0,
            0xa => 2,
            0x6 => 3,
            _ => 1,
        };
        let mut features = Self {
            counters: 0,
            version: Version::NONE,
            level,
            has_el2: false,
            has_el3: false,
        };
        if level == 0 {
            return features;
        }

        let debug = core.read(Register::DebugFeatures);
        let [version_at, el2_at, el3_at] = if core.is_aarch64() {
            [8, 8, 12]
        } else {
            [24, 12, 4]
        };
        features.version = match field(debug, version_at) {
            1 if core.is_aarch64() => Version::V3,
            0 if !core.is_aarch64() && has_unlisted_pmu(core.read(Register::Midr)) => Version::V1,
            0 | 15 => return features,
            number => Version(number),
        };
        let processor = core.read(Register::ProcessorFeatures);
        features.has_el2 = field(processor, el2_at) != 0;
        features.has_el3 = field(processor, el3_at) != 0;
        features.counters =
            CYCLE_BIT | ((1 << pmcr::event_counters(core.read(Register::Pmcr))) - 1);
        features
    }

    /// Why there is no counter at all.
    pub(super) fn absence(self) -> Option<Reason> {
        match (self.counters, self.level) {
            (0, 0) => Some(Reason::ARM_USER_MODE),
            (0, _) => Some(Reason::ARM_NO_PMU),
            _ => None,
        }
    }

    /// Whether PMSELR can select the cycle counter's filter.
    pub(super) fn has_filters(self) -> bool {
        self.version >= Version::V2
    }

    /// PMOVSSET came with the Virtualization Extensions.
    pub(super) fn can_set_overflow(self) -> bool {
        self.version >= Version::V3 || self.has_el2
    }

    /// Whether the event's code and levels fit this version's PMXEVTYPER.
    pub(super) fn check(self, event: &Event, aarch64: bool) -> Result<(), Reason> {
        let code_bits = match self.version {
            Version::V1 | Version::V2 => 8,
            Version::V3 => 10,
            _ => 16,
        };
        let levels = event.levels();
        // In AArch32, Monitor mode is one of the Secure PL1 modes.
        let monitor_alone = levels.contains(Levels::MONITOR) && !levels.contains(Levels::KERNEL);
        if u32::from(event.code()) >> code_bits != 0 {
            Err(Reason::NOT_IMPLEMENTED)
        } else if (levels != Levels::ALL && !self.has_filters()) || (monitor_alone && !aarch64) {
            Err(Reason::NO_FILTER)
        } else {
            Ok(())
        }
    }

    /// The filter bits that count at just these levels, in either security state.
    pub(super) fn filter(self, levels: Levels, aarch64: bool) -> u32 {
        let kernel = levels.contains(Levels::KERNEL);
        let bit = |wanted: bool, bit: u32| if wanted { bit } else { 0 };
        bit(!kernel, filter::NOT_KERNEL)
            | bit(!levels.contains(Levels::USER), filter::NOT_USER)
            | bit(
                self.has_el2 && levels.contains(Levels::HYPERVISOR),
                filter::HYPERVISOR,
            )
            | bit(
                aarch64 && self.has_el3 && levels.contains(Levels::MONITOR) != kernel,
                filter::MONITOR_UNLIKE_KERNEL,
            )
    }
}
