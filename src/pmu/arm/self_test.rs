//! The self-test. It drives the counters directly, which takes a third of the flash that going
//! through `Backend` would.

use super::registers::{Registers, code};
use super::state::Saved;
use super::unit::Unit;
use crate::event::arm::{CYCLE_COUNTER, Event, Version};
use crate::pmu::health::{Counts, ROUNDS};
use crate::pmu::native::cpu;
use crate::pmu::{Call, Class, Health, Reason};

impl<R: Registers> Unit<R> {
    #[inline(never)]
    fn count_loop(self, code: u16, rounds: usize) -> u32 {
        let counter = if code == code::CYCLE_COUNTER {
            CYCLE_COUNTER
        } else {
            0
        };
        if self.counters >> counter & 1 == 0 {
            return 0;
        }
        self.set_type(counter, self.event_type(Event::new(code), counter));
        self.zero();
        self.core.window(1 << counter, Call::known_loop(rounds));
        self.count(counter) as u32
    }

    #[inline(always)]
    pub(super) fn self_test(self, emulated: bool) -> Health {
        let loads = if self.version() == Version::V1 {
            code::LD_RETIRED
        } else {
            code::MEM_ACCESS
        };
        let (counts, counts_events) = cpu::without_interrupts(|| {
            let mut saved = Saved::default();
            self.exchange(&mut saved, true);
            let count = |code| self.count_loop(code, ROUNDS);
            let others = count(loads) | count(code::BR_PRED);
            let counts = Counts {
                cycles: count(code::CYCLE_COUNTER),
                instructions: [
                    count(code::INST_RETIRED),
                    self.count_loop(code::INST_RETIRED, 2 * ROUNDS),
                ],
                others: Some(others),
            };
            // An emulator counts cycles as an event even when it counts no instructions.
            let counts_events = others | count(code::CPU_CYCLES) != 0;
            self.exchange(&mut saved, false);
            (counts, counts_events)
        });
        let (aarch64, counts_cycles) = (self.core.is_aarch64(), counts.cycles != 0);
        // Nothing tells Secure state from below EL3, but it alone stops one kind of counter.
        counts.verdict(emulated, |class| match class {
            _ if !self.has_el3() => None,
            Class::Time => (aarch64 && counts_events).then_some(Reason::ARM_SECURE_CYCLES),
            _ if counts_events || !counts_cycles => None,
            _ if aarch64 && self.is_at(3) => Some(Reason::ARM_NO_EVENT_AT_EL3),
            _ => Some(Reason::ARM_SECURE_STATE),
        })
    }
}
