//! The driver.
//!
//! One write to PMCNTENSET starts all counters of a set and one to PMCNTENCLR stops them, so the
//! window costs the same however many there are. They are programmed and read through PMSELR,
//! the only way that ARMv7 has.

use super::features::Features;
use super::registers::Register::*;
use super::registers::{CYCLE_BIT, Registers, pmcr};
use super::state::Saved;
use crate::event::arm::{CYCLE_COUNTER, Core, Event, Version};
use crate::event::{self, CounterSet, Family, Identity, What};
use crate::plan::Slot;
use crate::pmu::{Backend, Call, Class, IntoEvent, Reason, Resolved};

const SW_INCR: u16 = 0x00;
const LD_RETIRED: u16 = 0x06;
const INST_RETIRED: u16 = 0x08;
const CPU_CYCLES: u16 = 0x11;
const BR_PRED: u16 = 0x12;
const MEM_ACCESS: u16 = 0x13;
/// The Cortex-A9's nearest event to INST_RETIRED.
const A9_INST_RENAMED: u16 = 0x68;

/// The driver of an Arm core's PMU.
pub struct Driver<R> {
    pub(super) core: R,
    pub(super) features: Features,
    /// The counters that something else has stopped since their last reset.
    pub(super) disturbed: u32,
}

impl<R: Registers> Driver<R> {
    /// Reads the ID registers, and changes nothing.
    #[doc(hidden)]
    pub fn new(core: R) -> Self {
        Self {
            core,
            features: Features::read(core),
            disturbed: 0,
        }
    }

    /// AArch32 sees only the low half of a long counter.
    pub(super) fn has_long_events(&self) -> bool {
        self.core.is_aarch64() && self.features.version >= Version::V3_5
    }

    /// PMCEID0 and PMCEID1. Emulators leave them out of PMUv2, so they are read on PMUv3 only.
    fn common_events(&self) -> [u64; 2] {
        if self.features.version >= Version::V3 {
            [
                self.core.read(Pmceid0) as u64,
                self.core.read(Pmceid1) as u64,
            ]
        } else {
            [0; 2]
        }
    }

    fn describe(&self) -> Core {
        let privileged = self.features.level != 0;
        Core {
            midr: if privileged {
                self.core.read(Midr) as u32
            } else {
                0
            },
            version: self.features.version,
            event_counters: (self.features.counters & !CYCLE_BIT).count_ones() as u8,
            aarch64: self.core.is_aarch64(),
            level: self.features.level,
            common_events: self.common_events(),
        }
    }

    /// Passes an event that this PMU's registers can express.
    fn admit(&self, event: Event) -> Result<Event, Reason> {
        if let Some(reason) = self.features.absence() {
            return Err(reason);
        }
        if self.features.counters == CYCLE_BIT && event.code() != CPU_CYCLES {
            return Err(Reason::ARM_NO_EVENT_COUNTERS);
        }
        self.features.check(&event, self.core.is_aarch64())?;
        Ok(event)
    }

    pub(super) fn event_type(&self, event: &Event, counter: u8) -> usize {
        let code = if counter == CYCLE_COUNTER {
            0
        } else {
            event.code()
        };
        (self.features.filter(event.levels(), self.core.is_aarch64()) | u32::from(code)) as usize
    }

    /// Whether event counters count here at all. Every PMU has the software increment, and an
    /// emulator counts it even without icount.
    fn counts_events(&mut self) -> bool {
        self.select(0);
        self.core
            .write(Pmxevtyper, self.event_type(&Event::new(SW_INCR), 0));
        self.core.write(Pmxevcntr, 0);
        let window = self.start(CounterSet::only(0));
        self.core.write(Pmswinc, 1);
        self.stop(window);
        self.core.read(Pmxevcntr) != 0
    }
}

impl<R: Registers> Backend for Driver<R> {
    type Event = Event;
    type Saved = Saved;
    type Window = u32;

    fn identity(&self) -> Identity {
        self.describe().into()
    }

    fn core(&self) -> Option<u32> {
        (self.features.counters != 0).then(|| {
            let mpidr = self.core.read(Mpidr) as u64;
            (mpidr & 0xff_ffff | mpidr >> 8 & 0xff00_0000) as u32
        })
    }

    fn counters(&self) -> CounterSet {
        CounterSet(self.features.counters.into())
    }

    fn width(&self) -> u8 {
        if self.has_long_events() { 64 } else { 32 }
    }

    fn resolve(&self, asked: event::Event) -> Result<Resolved<Event>, Reason> {
        if let Some(reason) = self.features.absence() {
            return Err(reason);
        }
        let (event, exact) = match asked.what {
            What::Generic(generic) => self.describe().map(generic).ok_or(Reason::NO_MAPPING)?,
            What::Native {
                family: Family::Arm,
                config,
                extra: 0,
            } => (
                Event::new(config.try_into().map_err(|_| Reason::NOT_IMPLEMENTED)?),
                true,
            ),
            What::Native {
                family: Family::Arm,
                ..
            } => return Err(Reason::NOT_IMPLEMENTED),
            What::Native { .. } => return Err(Reason::OTHER_FAMILY),
        };
        let event = self.admit(event.at(asked.levels).within(asked.counters))?;
        Ok(if exact {
            Resolved::exact(event)
        } else {
            Resolved::substitute(event)
        })
    }

    fn class(&self, event: &Event) -> Class {
        match event.code() {
            CPU_CYCLES => Class::Time,
            INST_RETIRED | SW_INCR => Class::Instructions,
            A9_INST_RENAMED if self.features.version == Version::V1 => Class::Instructions,
            _ => Class::Other,
        }
    }

    fn save(&mut self) -> Saved {
        self.take_over()
    }

    fn restore(&mut self, saved: &Saved) {
        self.hand_back(saved);
    }

    fn program(&mut self, event: &Event, slot: Slot) -> Result<(), Reason> {
        if self.select(slot.counter) {
            self.core
                .write(Pmxevtyper, self.event_type(event, slot.counter));
        }
        Ok(())
    }

    fn reset(&mut self, set: CounterSet) {
        let mask = set.0 as u32;
        for counter in Self::each(mask) {
            self.select(counter);
            self.set_count(counter, 0);
            self.core.write(Pmovsr, 1 << counter);
        }
        self.disturbed &= !mask;
    }

    #[inline(always)]
    fn start(&mut self, set: CounterSet) -> u32 {
        let (core, mask) = (self.core, set.0 as u32);
        core.dsb();
        core.isb();
        core.write(Pmcntenset, mask as usize);
        core.isb();
        mask
    }

    #[inline(always)]
    fn stop(&mut self, mask: u32) {
        let core = self.core;
        core.isb();
        core.write(Pmcntenclr, mask as usize);
        core.isb();
    }

    #[inline(always)]
    fn stop_and_check(&mut self, mask: u32) {
        let enabled = self.core.read(Pmcntenset) as u32;
        self.stop(mask);
        self.disturbed |= mask & !enabled;
    }

    fn call(&mut self, set: CounterSet, call: Call<'_>) {
        match set.0 as u32 {
            0 => call.run(),
            mask => self.disturbed |= mask & !self.core.window(mask, call),
        }
    }

    fn read(&mut self, event: &Event, slot: Slot) -> Result<u64, Reason> {
        let (core, counter) = (self.core, slot.counter);
        let retyped =
            self.select(counter) && core.read(Pmxevtyper) != self.event_type(event, counter);
        // The count comes before the flag: QEMU raises the flag only when the count is read.
        let count = self.count(counter);
        let control =
            core.read(Pmcr) & (pmcr::ENABLE | pmcr::DIVIDE_CYCLES | pmcr::PROHIBIT_CYCLES);
        if retyped || control != pmcr::ENABLE || self.disturbed >> counter & 1 != 0 {
            Err(Reason::REPROGRAMMED)
        } else if core.read(Pmovsr) >> counter & 1 != 0 {
            Err(Reason::OVERFLOW)
        } else {
            Ok(count as u64)
        }
    }

    fn probes(&self) -> [Option<Event>; 4] {
        let loads = if self.features.version == Version::V1 {
            LD_RETIRED
        } else {
            MEM_ACCESS
        };
        [
            Some(Event::CYCLES),
            Some(Event::new(INST_RETIRED)),
            Some(Event::new(loads)),
            Some(Event::new(BR_PRED)),
        ]
    }

    fn diagnose(&mut self, class: Class) -> Option<Reason> {
        if self.features.counters & 1 == 0 || !self.features.has_el3 {
            return self.features.absence();
        }
        let saved = self.save();
        let counts_events = self.counts_events();
        self.restore(&saved);
        match (class, counts_events) {
            (Class::Time, true) => Some(Reason::ARM_SECURE_CYCLES),
            (Class::Time, false) | (_, true) => None,
            _ if self.core.is_aarch64() && self.features.level == 3 => {
                Some(Reason::ARM_NO_EVENT_AT_EL3)
            }
            _ => Some(Reason::ARM_SECURE_STATE),
        }
    }

    fn doubt_zero(&self, event: &Event) -> Option<Reason> {
        (self.describe().implements(event.code()) == Some(false)).then_some(Reason::NOT_IMPLEMENTED)
    }
}

impl<R: Registers> IntoEvent<Driver<R>> for Event {
    fn resolve(self, driver: &Driver<R>) -> Result<Resolved<Event>, Reason> {
        driver.admit(self).map(Resolved::exact)
    }
}
