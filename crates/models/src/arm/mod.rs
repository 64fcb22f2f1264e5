//! An Arm core's PMU, from PMUv1 to PMUv3.
//!
//! It panics on what would fault or be unpredictable on hardware: an absent register, a reserved
//! bit, a missing ISB. Each access is also one instruction, so windows have an overhead.

mod access;
mod chips;
mod counting;

pub use chips::Chip;
pub use counting::State;

use crate::conformance::{ModelledCore, Work, fresh_core};
use barebench::pmu::arm::Driver;
use core::cell::Cell;

/// One core.
pub struct Arm {
    chip: Cell<Chip>,
    number: u32,
    state: Cell<State>,
    control_pending: Cell<bool>,
    selection_pending: Cell<bool>,
    broken: Cell<bool>,
}

impl Arm {
    /// The core as it comes out of reset.
    pub fn new(chip: Chip) -> Self {
        Self {
            chip: Cell::new(chip),
            number: fresh_core(),
            state: Cell::new(State {
                mdcr_el2: chip.event_counters.into(),
                ..State::default()
            }),
            control_pending: Cell::new(false),
            selection_pending: Cell::new(false),
            broken: Cell::new(false),
        }
    }

    /// A copy of the registers.
    pub fn registers(&self) -> State {
        self.state.get()
    }

    /// Changes registers behind the driver's back.
    pub fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.get();
        change(&mut state);
        self.state.set(state);
    }

    /// Moves to another exception level.
    pub fn enter(&self, level: u8) {
        self.chip.set(self.chip.get().at(level));
    }

    /// Whether the overflow interrupt is raised.
    pub fn interrupts(&self) -> bool {
        let state = self.registers();
        state.pmcr & 1 != 0 && state.pmovs & state.pminten != 0
    }

    fn count(&self, work: Work) {
        let chip = self.chip.get();
        if !self.broken.get() {
            self.change(|state| state.count(chip, work, if work.user { 0 } else { chip.level }));
        }
    }

    fn retire_one(&self) {
        self.count(Work::plain(1));
    }
}

impl ModelledCore for Arm {
    type Driver<'a> = Driver<&'a Self>;
    type State = State;

    fn driver(&self) -> Driver<&Self> {
        Driver::new(self)
    }

    fn execute(&self, work: Work) {
        self.assert_settled("measured code");
        self.count(work);
    }

    /// The registers, less what a driver cannot put back: in AArch32 the high halves of long counters, and
    /// without PMOVSSET the overflow flags.
    fn state(&self) -> State {
        let (chip, mut state) = (self.chip.get(), self.registers());
        if !chip.aarch64 {
            state.counts = state.counts.map(|count| count & 0xffff_ffff);
        }
        if chip.version < 3 && !chip.el2 {
            state.pmovs = 0;
        }
        state
    }

    /// The counters are enabled but PMCR.E is not, so that the state stands still.
    fn leave_used(&self) {
        let chip = self.chip.get();
        let all = chip.counter_bits();
        self.change(|state| {
            state.pmcr = 0b11_1000;
            state.pmcnten = all & !2;
            state.pminten = all & !4;
            state.pmovs = all & !8;
            state.pmselr = 2;
            for counter in (0..32).filter(|counter| all >> counter & 1 != 0) {
                state.types[counter] =
                    (0xc000_0003 + counter as u64) & chip.type_bits(counter == 31);
                state.counts[counter] = 0xffff_ff00 + counter as u64;
            }
            if chip.level == 2 || (chip.level == 3 && chip.aarch64) {
                // HPMN is 1 and HPME clear; HPMD and HCCD are set where they exist.
                let (hpmd, hccd) = (u64::from(chip.version >= 4), u64::from(chip.version >= 6));
                state.mdcr_el2 = 1 | hpmd << 17 | hccd << 23;
            }
            if chip.level == 3 && chip.version >= 6 {
                state.mdcr_el3 = 1 << 23;
            }
        });
    }

    fn break_counters(&self) {
        self.broken.set(true);
    }

    fn tamper(&self, way: usize) -> bool {
        self.change(|state| match way {
            0 => state.pmcnten = 0,
            1 => state.pmcnten &= 1 << 31,
            2 => state.pmcr &= !1,
            3 => state.types[..31].fill(0x03),
            // What PMCR.P does.
            4 => state.counts[..31].fill(0),
            _ => {}
        });
        way < 5
    }
}
