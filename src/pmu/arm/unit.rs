//! What the ID registers say. No PMU register is touched before they promise that it exists.

use super::registers::{CYCLE_BIT, Register, Registers, code, pmcr};
use crate::event::Levels;
use crate::event::arm::{CYCLE_COUNTER, Event, Version, filter, parts};
use crate::pmu::{Class, Reason};

/// A core's PMU. It is two words, so that it travels in registers.
#[derive(Clone, Copy)]
pub(super) struct Unit<R> {
    pub(super) core: R,
    /// One bit a counter, as in PMCNTENSET. 0 if the PMU must not be touched.
    pub(super) counters: u32,
    /// The mode in bits 0-3, the version in 4-7, and the flags below.
    features: u32,
}

const AARCH64_ONLY: u32 = 1 << 8;
const HAS_EL3: u32 = 1 << 9;
/// The core has EL2. The flag is at the same bit as the event filter's bit for EL2.
const HAS_EL2: u32 = 1 << 27;
const EMULATED: u32 = 1 << 31;

fn field(register: usize, lowest_bit: u32) -> u32 {
    (register >> lowest_bit & 15) as u32
}

/// Whether the core is a Cortex-A5, A8, A9, R4, R5, R7 or R8, which are older than the ID field and have a
/// PMU anyway.
fn has_unlisted_pmu(midr: usize) -> bool {
    const PARTS: u32 = 1 << 0x05 | 1 << 0x08 | 1 << 0x09 | 3 << 0x14 | 3 << 0x17;
    midr & 0xff00_fe00 == 0x4100_c000 && PARTS >> (midr >> 4 & 31) & 1 != 0
}

impl<R: Registers> Unit<R> {
    pub(super) fn detect(core: R) -> Self {
        let mut unit = Self {
            core,
            counters: 0,
            features: field(core.read(Register::Mode), 0),
        };
        if unit.is_at(0) {
            return unit;
        }
        let [version_at, el2_at, el3_at] = if core.is_aarch64() {
            [8, 8, 12]
        } else {
            [24, 12, 4]
        };
        let version = match field(core.read(Register::DebugFeatures), version_at) {
            1 if core.is_aarch64() => Version::V3.0.into(),
            0 if !core.is_aarch64() && has_unlisted_pmu(core.read(Register::Midr)) => 1,
            0 | 15 => return unit,
            number => number,
        };
        unit.features |= version << 4;
        let processor = core.read(Register::ProcessorFeatures);
        if field(processor, el2_at) != 0 {
            unit.features |= HAS_EL2;
        }
        if field(processor, el3_at) != 0 {
            unit.features |= HAS_EL3;
        }
        if core.is_aarch64() && field(processor, 0) == 1 {
            unit.features |= AARCH64_ONLY;
        }
        unit.counters = CYCLE_BIT | ((1 << pmcr::event_counters(core.read(Register::Pmcr))) - 1);
        unit
    }

    /// The same PMU, as User mode sees it.
    pub(super) fn in_user_mode(self) -> Self {
        Self {
            features: self.features & !15,
            ..self
        }
    }

    pub(super) fn note_emulation(&mut self, emulated: bool) {
        self.features |= if emulated { EMULATED } else { 0 };
    }

    /// Bit 31 under an emulator, and otherwise 0.
    ///
    /// QEMU flags a wrap only if it looks at the counter both before and after, while the top bit
    /// differs. So there a 32-bit counter is trusted with 31 bits: an event counter is looked at
    /// on the brink of its wrap, and the cycle counter is started halfway to make it so.
    #[inline(always)]
    pub(super) fn untrusted_bit(self) -> usize {
        (self.features & EMULATED) as usize
    }

    pub(super) fn has_divider(self) -> bool {
        self.features & AARCH64_ONLY == 0
    }

    #[inline(always)]
    pub(super) fn class(self, event: u16) -> Class {
        match event {
            code::CPU_CYCLES => Class::Time,
            code::INST_RETIRED | code::SW_INCR => Class::Instructions,
            code::A9_INST_RENAMED if self.version() == Version::V1 => Class::Instructions,
            _ => Class::Other,
        }
    }

    /// Whether the code runs in User, Hyp or Monitor mode: EL0, EL2 or EL3.
    #[inline(always)]
    pub(super) fn is_at(self, level: u32) -> bool {
        self.features & 15
            == match level {
                _ if self.core.is_aarch64() => level << 2,
                0 => 0x0,
                2 => 0xa,
                _ => 0x6,
            }
    }

    /// The exception level. AArch32's Secure PL1 modes, but for Monitor, pass for 1.
    pub(super) fn level(self) -> u8 {
        [0, 2, 3]
            .into_iter()
            .find(|&level| self.is_at(level))
            .unwrap_or(1) as u8
    }

    #[inline(always)]
    pub(super) fn version(self) -> Version {
        Version(self.features as u8 >> 4)
    }

    pub(super) fn has_el2(self) -> bool {
        self.features & HAS_EL2 != 0
    }

    pub(super) fn has_el3(self) -> bool {
        self.features & HAS_EL3 != 0
    }

    pub(super) fn has_filters(self) -> bool {
        self.version() >= Version::V2
    }

    /// Whether the event counters can be read at 64 bits. AArch32 sees only the low half of a long counter.
    pub(super) fn has_long_events(self) -> bool {
        self.core.is_aarch64() && self.version() >= Version::V3_5
    }

    /// Whether the core has PMOVSSET, which came with the Virtualization Extensions.
    pub(super) fn can_set_overflow(self) -> bool {
        self.version() >= Version::V3 || self.has_el2()
    }

    /// Whether there is a PMU to touch.
    #[inline(always)]
    pub(super) fn present(self) -> Result<(), Reason> {
        match self.counters {
            0 if self.is_at(0) => Err(Reason::ARM_USER_MODE),
            0 => Err(Reason::ARM_NO_PMU),
            _ => Ok(()),
        }
    }

    /// Passes an event that this PMU has a counter for, and can express.
    #[inline(always)]
    pub(super) fn admit(self, event: Event) -> Result<Event, Reason> {
        self.present()?;
        if self.counters & 1 == 0 && event.code() != Event::CYCLES.code() {
            return Err(Reason::ARM_NO_EVENT_COUNTERS);
        }
        self.express(event)
    }

    /// Why the core lacks this counter, if it does.
    #[inline(always)]
    pub(super) fn lack_of(self, counter: u8) -> Option<Reason> {
        match self.present() {
            Err(reason) => Some(reason),
            Ok(()) if self.counters >> counter & 1 != 0 => None,
            Ok(()) if self.counters & 1 == 0 => Some(Reason::ARM_NO_EVENT_COUNTERS),
            Ok(()) => Some(Reason::NO_SUCH_COUNTER),
        }
    }

    /// Passes an event that this PMU's registers can express. For most that is known when compiling.
    #[inline(always)]
    pub(super) fn express(self, event: Event) -> Result<Event, Reason> {
        let needs = match event.code() {
            ..0x100 => Version::NONE,
            0x100..0x400 => Version::V3,
            _ => Version::V3_1,
        };
        let levels = event.levels();
        // In AArch32, Monitor mode is one of the Secure PL1 modes.
        let monitor_alone = levels.contains(Levels::MONITOR) && !levels.contains(Levels::KERNEL);
        if self.version() < needs {
            Err(Reason::NOT_IMPLEMENTED)
        } else if (levels != Levels::ALL && !self.has_filters())
            || (monitor_alone && !self.core.is_aarch64())
        {
            Err(Reason::NO_FILTER)
        } else {
            Ok(event)
        }
    }

    /// The PMXEVTYPER that counts the event at just its levels, in either security state.
    #[inline(always)]
    pub(super) fn event_type(self, event: Event, counter: u8) -> usize {
        self.fit(self.wanted_type(event, counter))
    }

    /// The PMXEVTYPER that counts the event at just its levels on a core with EL2. In AArch32 a constant
    /// event makes it a constant.
    #[inline(always)]
    pub(super) fn wanted_type(self, event: Event, counter: u8) -> usize {
        let filters_el3 = self.core.is_aarch64() && self.has_el3();
        let code = if counter == CYCLE_COUNTER {
            0
        } else {
            event.code()
        };
        (filter(event.levels(), true, filters_el3) | u32::from(code)) as usize
    }

    /// Clears the bit for EL2 on a core that has none.
    #[inline(always)]
    pub(super) fn fit(self, event_type: usize) -> usize {
        event_type & (self.features | !HAS_EL2) as usize
    }

    /// PMCEID0 and PMCEID1. QEMU leaves them out of PMUv2, so they are read on PMUv3 only.
    #[inline(always)]
    pub(super) fn common_events(self) -> [u64; 2] {
        if self.version() >= Version::V3 {
            [
                self.core.read(Register::Pmceid0) as u64,
                self.core.read(Register::Pmceid1) as u64,
            ]
        } else {
            [0; 2]
        }
    }

    /// Why a 0 from this event may not be true. The cycle counter needs no event.
    #[inline(always)]
    pub(super) fn doubt_zero(self, code: u16) -> Option<Reason> {
        let half = match code >> 6 {
            _ if code == code::CPU_CYCLES => return None,
            0 if self.version() >= Version::V3 => Some(0),
            0x100 if self.core.is_aarch64() => Some(32),
            _ => None,
        };
        let is_present = match half {
            Some(half) => {
                let listed = if code & 32 == 0 {
                    Register::Pmceid0
                } else {
                    Register::Pmceid1
                };
                Some((self.core.read(listed) as u64 >> half) as u32 >> (code & 31) & 1 != 0)
            }
            None => parts::has_event(self.midr(), code),
        };
        match is_present {
            Some(true) => None,
            Some(false) => Some(Reason::NOT_IMPLEMENTED),
            None => Some(Reason::UNCONFIRMED_ZERO),
        }
    }

    /// The Main ID register, or 0 in User mode, which cannot read it.
    #[inline(always)]
    pub(super) fn midr(self) -> u32 {
        if self.is_at(0) {
            0
        } else {
            self.core.read(Register::Midr) as u32
        }
    }
}
