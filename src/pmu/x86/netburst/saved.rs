//! The state that a set of counters puts back.

use crate::event::netburst::{COUNTERS, Escr, Model, Replay, cccr_msr, counter_msr};
use crate::pmu::x86::Registers;

/// Every register of the PMU.
#[derive(Debug)]
pub struct Saved {
    cccrs: [u32; 18],
    counts: [u64; 18],
    /// The selectors' values, in the order of [`selectors`].
    selectors: [u32; 47],
}

/// The ESCRs that the model has, and the replay registers.
fn selectors(model: Model) -> impl Iterator<Item = u32> {
    let escrs = Escr::all().filter(move |&escr| model.has(escr));
    let replay = [Replay::PEBS_ENABLE, Replay::PEBS_MATRIX_VERT];
    escrs.map(Escr::msr).chain(replay)
}

/// Writes a counter twice, because by erratum N15 one write may not reach it.
pub(super) fn write_count(registers: impl Registers, counter: u8, count: u64) {
    registers.wrmsr(counter_msr(counter), count);
    registers.wrmsr(counter_msr(counter), count);
}

impl Saved {
    /// Stops every counter and clears every selector, because one that is left may still tag.
    pub(super) fn take(registers: impl Registers, model: Model) -> Self {
        let clear = |msr| {
            let earlier = registers.rdmsr(msr) as u32;
            registers.wrmsr(msr, 0);
            earlier
        };
        let mut saved = Self {
            cccrs: core::array::from_fn(|counter| clear(cccr_msr(counter as u8))),
            counts: core::array::from_fn(|counter| registers.rdmsr(counter_msr(counter as u8))),
            selectors: [0; 47],
        };
        for (value, msr) in saved.selectors.iter_mut().zip(selectors(model)) {
            *value = clear(msr);
        }
        saved
    }

    /// Writes every register back. The CCCRs come last, since they start whatever was running.
    pub(super) fn put_back(&self, registers: impl Registers, model: Model) {
        for (counter, count) in COUNTERS.iter().zip(self.counts) {
            registers.wrmsr(cccr_msr(counter), 0);
            write_count(registers, counter, count);
        }
        for (msr, value) in selectors(model).zip(self.selectors) {
            registers.wrmsr(msr, value.into());
        }
        for (counter, value) in COUNTERS.iter().zip(self.cccrs) {
            registers.wrmsr(cccr_msr(counter), value.into());
        }
    }
}
