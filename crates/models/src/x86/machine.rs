//! The model's part in the conformance suite.

use super::msrs::Bank;
use super::{Host, Maker, Model, Msrs};
use crate::conformance::{ModelledCore, Work};
use barebench::pmu::x86::Driver;

/// An event that never happens, with every privilege, its interrupt, an edge and its enable bit.
const IDLE_SELECTOR: u64 = 0x0257_01f3;

impl ModelledCore for Model {
    type Driver<'a> = Driver<&'a Self, &'a Self>;
    type State = Msrs;

    fn driver(&self) -> Self::Driver<'_> {
        Driver::detect(Some(self), self)
    }

    fn execute(&self, work: Work) {
        self.count(work);
    }

    fn state(&self) -> Msrs {
        let mut msrs = *self.msrs.borrow();
        let first_to_set_flags = if self.part.maker == Maker::Intel {
            4
        } else {
            2
        };
        if self.part.version < first_to_set_flags || self.part.host != Host::Bare {
            msrs.core.status = 0;
        }
        msrs.uncore.status = 0;
        msrs.smi_count = 0;
        msrs
    }

    fn leave_used(&self) {
        let (part, msrs) = (&self.part, &mut *self.msrs.borrow_mut());
        let used = |general: u8, fixed: u8, width: u8, selector| {
            let mut bank = Bank::default();
            for n in 0..general.into() {
                bank.selectors[n] = selector;
                bank.counts[n] = (1 << width) - 5 - n as u64;
            }
            bank.fixed_counts[..fixed.into()].fill((1 << width) - 3);
            if part.version >= 2 {
                bank.control = ((1 << general) - 1) | ((1 << fixed) - 1) << 32;
                bank.status = bank.control;
            }
            bank
        };
        msrs.core = used(part.general, part.fixed, part.width, IDLE_SELECTOR);
        msrs.core.fixed_control = 0x8888 & ((1 << (4 * part.fixed)) - 1);
        if part.version >= 4 {
            msrs.core.status |= 1 << 59;
        }
        if part.uncore {
            msrs.uncore = used(8, 1, 48, IDLE_SELECTOR & !(3 << 16));
        }
        msrs.filters[..part.filters.len()].fill(4);
        msrs.de_cfg = 1 << 9;
    }

    fn break_counters(&self) {
        self.broken.set(true);
    }

    fn tamper(&self, way: usize) -> bool {
        let core = &mut self.msrs.borrow_mut().core;
        match way {
            0 => {
                core.selectors = [0x43_00c4; 8];
                core.fixed_control = 0;
            }
            1 => {
                core.selectors = core.selectors.map(|selector| selector & !(1 << 22));
                core.fixed_control &= 0xaaaa;
            }
            2 if self.part.version >= 2 => core.control = 0,
            _ => return false,
        }
        true
    }
}
