//! Taking the PMU over, and handing it back as it was.

use super::registers::Register::*;
use super::registers::{Registers, hypervisor, monitor};
use super::unit::Unit;
use crate::event::arm::CYCLE_COUNTER;
use core::mem::{MaybeUninit, replace};

/// The contents of the PMU's registers. All zeros have every counter stopped and at 0.
struct Saved {
    control: usize,
    enabled: usize,
    interrupts: usize,
    overflows: usize,
    selected: usize,
    hypervisor: usize,
    monitor: usize,
    /// The event type and count of each counter that the core has.
    types: [usize; 32],
    counts: [usize; 32],
}

/// Room for a [`Saved`], which costs nothing to make or to move until it is used.
pub(super) struct Stash {
    /// The counters whose state it holds. While there are none, it holds nothing.
    counters: u32,
    saved: MaybeUninit<Saved>,
}

impl Stash {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self {
            counters: 0,
            saved: MaybeUninit::uninit(),
        }
    }

    /// Takes the PMU's state and leaves it stopped and at 0, or else hands that state back.
    #[inline(always)]
    pub(super) fn exchange(&mut self, unit: Unit<impl Registers>, taking: bool) {
        if taking {
            let words = self.saved.as_mut_ptr().cast::<usize>();
            for word in 0..size_of::<Saved>() / size_of::<usize>() {
                // SAFETY: `Saved` is nothing but words. A plain write would link `memset`.
                unsafe { words.add(word).write_volatile(0) };
            }
            self.counters = unit.counters;
        }
        if self.counters != 0 {
            // SAFETY: every word was written before `counters` was.
            let saved = unsafe { self.saved.assume_init_mut() };
            unit.exchange(self.counters as usize, saved, taking);
        }
    }
}

fn opened_monitor(control: usize) -> usize {
    control & !monitor::PROHIBITIONS | monitor::COUNT_SECURE
}

impl<R: Registers> Unit<R> {
    /// In Monitor mode HDCR exists only while SCR.NS is set, so it is left alone there.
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

    /// Swaps `state` with the PMU's. Saving and restoring share this, to halve their flash.
    ///
    /// When `taking` over, the controls of EL2 and EL3 are not replaced but opened for counting.
    #[inline(always)]
    fn exchange(self, all: usize, state: &mut Saved, taking: bool) {
        let core = self.core;
        let interrupts = replace(&mut state.interrupts, core.read(Pmintenset));
        let enabled = replace(&mut state.enabled, core.read(Pmcntenset));
        let selected = replace(&mut state.selected, core.read(Pmselr));
        core.write(Pmintenclr, all);
        core.write(Pmcntenclr, all);
        core.isb();
        for counter in 0..32 {
            if all >> counter & 1 != 0 && self.select(counter) {
                let (kind, count) = (
                    &mut state.types[usize::from(counter)],
                    &mut state.counts[usize::from(counter)],
                );
                core.write(Pmxevtyper, replace(kind, core.read(Pmxevtyper)));
                if counter != CYCLE_COUNTER {
                    core.write(Pmxevcntr, replace(count, core.read(Pmxevcntr)));
                }
            }
        }
        core.write(
            Pmccntr,
            replace(
                &mut state.counts[usize::from(CYCLE_COUNTER)],
                core.read(Pmccntr),
            ),
        );
        let overflows = replace(&mut state.overflows, core.read(Pmovsr));
        core.write(Pmovsr, all);
        if self.can_set_overflow() {
            core.write(Pmovsset, overflows);
        }
        if self.controls_hypervisor() {
            core.write(HypervisorControl, {
                let given = replace(&mut state.hypervisor, core.read(HypervisorControl));
                if taking {
                    self.opened_hypervisor(state.hypervisor)
                } else {
                    given
                }
            });
        }
        if self.controls_monitor() {
            core.write(MonitorControl, {
                let given = replace(&mut state.monitor, core.read(MonitorControl));
                if taking {
                    opened_monitor(state.monitor)
                } else {
                    given
                }
            });
        }
        core.write(Pmselr, selected);
        core.write(Pmcr, replace(&mut state.control, core.read(Pmcr)));
        core.write(Pmintenset, interrupts);
        core.write(Pmcntenset, enabled);
        core.isb();
    }
}
