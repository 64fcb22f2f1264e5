//! Taking the PMU over, and handing it back as it was.

use super::registers::Register::{self, *};
use super::registers::{Registers, hypervisor, monitor};
use super::unit::Unit;
use core::mem::MaybeUninit;

/// The registers that all counters share.
#[derive(Clone, Copy)]
struct Controls {
    control: usize,
    enabled: usize,
    interrupts: usize,
    overflows: usize,
    selected: usize,
    hypervisor: Option<usize>,
    monitor: Option<usize>,
}

/// The PMU as it was found. Until it is used, making or moving one copies nothing.
pub(super) struct Stash {
    controls: Option<Controls>,
    /// The event type and count of each counter that the core has, once there are `controls`.
    counters: [MaybeUninit<(usize, usize)>; 32],
}

impl Stash {
    pub(super) fn new() -> Self {
        Self {
            controls: None,
            counters: [MaybeUninit::uninit(); 32],
        }
    }

    /// Takes the PMU's state, and leaves it stopped and open for counting.
    pub(super) fn save(&mut self, unit: Unit<impl Registers>) {
        if unit.counters == 0 {
            return;
        }
        let core = unit.core;
        let (interrupts, enabled) = (core.read(Pmintenset), core.read(Pmcntenset));
        let selected = core.read(Pmselr);
        unit.stop_all();
        for counter in unit.each_counter() {
            let kind = unit.select(counter).then(|| core.read(Pmxevtyper));
            let count = unit.count(counter);
            self.counters[usize::from(counter)].write((kind.unwrap_or(0), count));
        }
        self.controls = Some(Controls {
            control: core.read(Pmcr),
            enabled,
            interrupts,
            overflows: core.read(Pmovsr),
            selected,
            hypervisor: (unit.controls_hypervisor()).then(|| core.read(HypervisorControl)),
            monitor: unit.controls_monitor().then(|| core.read(MonitorControl)),
        });
        unit.open_upper_levels();
        core.isb();
    }

    /// Puts back the state that `save` took.
    pub(super) fn restore(&mut self, unit: Unit<impl Registers>) {
        let Some(controls) = &self.controls else {
            return;
        };
        let core = unit.core;
        unit.stop_all();
        for counter in unit.each_counter() {
            // SAFETY: `save` wrote each of the core's counters before `controls`.
            let (kind, count) = unsafe { self.counters[usize::from(counter)].assume_init() };
            unit.set_type(counter, kind);
            core.write(Register::count_of(counter), count);
        }
        core.write(Pmovsr, unit.counters as usize);
        if unit.can_set_overflow() {
            core.write(Pmovsset, controls.overflows);
        }
        if let Some(control) = controls.hypervisor {
            core.write(HypervisorControl, control);
        }
        if let Some(control) = controls.monitor {
            core.write(MonitorControl, control);
        }
        core.write(Pmselr, controls.selected);
        core.write(Pmcr, controls.control);
        core.write(Pmintenset, controls.interrupts);
        core.write(Pmcntenset, controls.enabled);
        core.isb();
    }
}

fn opened_monitor(control: usize) -> usize {
    control & !monitor::PROHIBITIONS | monitor::COUNT_SECURE
}

impl<R: Registers> Unit<R> {
    /// Whether the driver may write HDCR or MDCR_EL2. In Monitor mode HDCR exists only while SCR.NS is set,
    /// so it is left alone there.
    fn controls_hypervisor(self) -> bool {
        self.is_at(2) || (self.controls_monitor() && self.has_el2())
    }

    fn controls_monitor(self) -> bool {
        self.core.is_aarch64() && self.is_at(3)
    }

    fn opened_hypervisor(self, control: usize) -> usize {
        let long = if self.has_long_events() {
            hypervisor::LONG_RESERVED
        } else {
            0
        };
        control & !hypervisor::PROHIBITIONS | hypervisor::ENABLE_RESERVED | long
    }

    /// Lifts the prohibitions of EL2 and EL3, as far as the running level may.
    pub(super) fn open_upper_levels(self) {
        let core = self.core;
        if self.controls_hypervisor() {
            core.write(
                HypervisorControl,
                self.opened_hypervisor(core.read(HypervisorControl)),
            );
        }
        if self.controls_monitor() {
            core.write(MonitorControl, opened_monitor(core.read(MonitorControl)));
        }
    }

    /// Holds the counters that EL2 has kept from PMCR.E.
    pub(super) fn hold_reserved_counters(self) {
        if self.controls_hypervisor() {
            let control = self.core.read(HypervisorControl);
            self.core
                .write(HypervisorControl, control & !hypervisor::ENABLE_RESERVED);
            self.core.isb();
        }
    }

    fn each_counter(self) -> impl Iterator<Item = u8> {
        (0..32).filter(move |counter| self.counters >> counter & 1 != 0)
    }

    fn stop_all(self) {
        self.core.write(Pmintenclr, self.counters as usize);
        self.core.write(Pmcntenclr, self.counters as usize);
        self.core.isb();
    }
}
