//! Taking the PMU over, and handing it back as it was.

use super::Driver;
use super::registers::Register::*;
use super::registers::{Registers, hypervisor, monitor, pmcr};
use crate::event::arm::CYCLE_COUNTER;
use core::mem::MaybeUninit;

/// The PMU as it was found.
#[doc(hidden)]
pub struct Saved {
    control: usize,
    enabled: usize,
    interrupts: usize,
    overflows: usize,
    selected: usize,
    hypervisor: usize,
    monitor: usize,
    /// The event type and count of each counter that the core has.
    counters: [MaybeUninit<(usize, usize)>; 32],
}

impl<R: Registers> Driver<R> {
    /// In Monitor mode HDCR exists only while SCR.NS is set, so it is left alone there.
    fn controls_hypervisor(&self) -> bool {
        self.features.level == 2 || (self.controls_monitor() && self.features.has_el2)
    }

    fn controls_monitor(&self) -> bool {
        self.core.is_aarch64() && self.features.level == 3
    }

    pub(super) fn take_over(&self) -> Saved {
        let (core, all) = (self.core, self.features.counters);
        let mut saved = Saved {
            control: 0,
            enabled: 0,
            interrupts: 0,
            overflows: 0,
            selected: 0,
            hypervisor: 0,
            monitor: 0,
            counters: [MaybeUninit::uninit(); 32],
        };
        if all == 0 {
            return saved;
        }
        saved.control = core.read(Pmcr);
        saved.enabled = core.read(Pmcntenset);
        saved.interrupts = core.read(Pmintenset);
        saved.selected = core.read(Pmselr);
        core.write(Pmintenclr, all as usize);
        core.write(Pmcntenclr, all as usize);
        core.isb();
        for counter in Self::each(all) {
            let kind = if self.select(counter) {
                core.read(Pmxevtyper)
            } else {
                0
            };
            saved.counters[usize::from(counter & 31)].write((kind, self.count(counter)));
        }
        saved.overflows = core.read(Pmovsr);

        let long = self.has_long_events();
        if self.controls_hypervisor() {
            saved.hypervisor = core.read(HypervisorControl);
            let cleared =
                saved.hypervisor & !(hypervisor::PROHIBITIONS | hypervisor::LONG_RESERVED);
            let width = if long { hypervisor::LONG_RESERVED } else { 0 };
            core.write(
                HypervisorControl,
                cleared | hypervisor::ENABLE_RESERVED | width,
            );
        }
        if self.controls_monitor() {
            saved.monitor = core.read(MonitorControl);
            core.write(
                MonitorControl,
                saved.monitor & !monitor::PROHIBITIONS | monitor::COUNT_SECURE,
            );
        }
        let cycles = if core.is_aarch64() {
            pmcr::LONG_CYCLES
        } else {
            0
        };
        let events = if long { pmcr::LONG_EVENTS } else { 0 };
        core.write(Pmcr, pmcr::ENABLE | cycles | events);
        core.isb();
        saved
    }

    pub(super) fn hand_back(&self, saved: &Saved) {
        let (core, all) = (self.core, self.features.counters);
        if all == 0 {
            return;
        }
        core.write(Pmintenclr, all as usize);
        core.write(Pmcntenclr, all as usize);
        core.isb();
        for counter in Self::each(all) {
            // SAFETY: `take_over` wrote the entry of each counter in the same set.
            let (kind, count) = unsafe { saved.counters[usize::from(counter & 31)].assume_init() };
            if self.select(counter) {
                core.write(Pmxevtyper, kind);
            }
            self.set_count(counter, count);
        }
        core.write(Pmovsr, all as usize & !saved.overflows);
        if self.features.can_set_overflow() {
            core.write(Pmovsset, saved.overflows);
        }
        if self.controls_hypervisor() {
            core.write(HypervisorControl, saved.hypervisor);
        }
        if self.controls_monitor() {
            core.write(MonitorControl, saved.monitor);
        }
        core.write(Pmselr, saved.selected);
        core.write(Pmcr, saved.control);
        core.write(Pmintenset, saved.interrupts);
        core.write(Pmcntenset, saved.enabled);
        core.isb();
    }

    /// The counters in a mask, lowest first.
    pub(super) fn each(mask: u32) -> impl Iterator<Item = u8> {
        (0..32).filter(move |counter| mask >> counter & 1 != 0)
    }

    /// Points PMXEVTYPER and PMXEVCNTR at the counter. False if it has no event type, which is so
    /// of PMUv1's cycle counter.
    pub(super) fn select(&self, counter: u8) -> bool {
        let selectable = counter != CYCLE_COUNTER || self.features.has_filters();
        if selectable {
            self.core.write(Pmselr, counter.into());
            self.core.isb();
        }
        selectable
    }

    /// The count of the selected counter.
    pub(super) fn count(&self, counter: u8) -> usize {
        match counter {
            CYCLE_COUNTER => self.core.read(Pmccntr),
            _ => self.core.read(Pmxevcntr),
        }
    }

    /// Sets the count of the selected counter.
    pub(super) fn set_count(&self, counter: u8, count: usize) {
        match counter {
            CYCLE_COUNTER => self.core.write(Pmccntr, count),
            _ => self.core.write(Pmxevcntr, count),
        }
    }
}
