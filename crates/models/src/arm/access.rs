//! The instructions that reach the registers, and everything that hardware would not forgive.

use super::counting::{CYCLE_COUNTER, bit};
use super::{Arm, State};
use crate::conformance::{ModelledCore, Work};
use barebench::pmu::Call;
use barebench::pmu::arm::Register::{self, *};
use barebench::pmu::arm::Registers;

/// SW_INCR, L1D_CACHE, INST_RETIRED, BR_MIS_PRED, CPU_CYCLES, BR_PRED and MEM_ACCESS.
const COMMON_EVENTS: u64 = 1 | 1 << 0x04 | 1 << 0x08 | 0xf << 0x10;

impl Arm {
    /// The counters that the current level sees.
    fn visible_counters(&self) -> u64 {
        let chip = self.chip.get();
        if chip.el2 && chip.level < 2 && !chip.secure {
            self.registers().mdcr_el2 & 31
        } else {
            chip.event_counters.into()
        }
    }

    fn assert_defined(&self, register: Register, write: bool) {
        let chip = self.chip.get();
        let pmu = chip.version != 0 && (chip.level > 0 || bit(self.registers().pmuserenr, 0));
        let defined = match register {
            Mode => !write && (chip.level > 0 || !chip.aarch64),
            Midr | Mpidr | DebugFeatures | ProcessorFeatures => !write && chip.level > 0,
            HypervisorControl => chip.el2 && (chip.level == 2 || (chip.level == 3 && chip.aarch64)),
            MonitorControl => chip.aarch64 && chip.level == 3,
            Pmceid0 | Pmceid1 => pmu && !write && chip.version >= 3,
            Pmovsset => pmu && (chip.version >= 3 || chip.el2),
            Pmswinc => pmu && write,
            Pmuserenr => chip.version != 0 && (chip.level > 0 || !write),
            Pmintenset | Pmintenclr => pmu && chip.level > 0,
            _ => pmu,
        };
        assert!(
            defined,
            "{register:?} (write: {write}) is undefined on {chip:x?}"
        );
    }

    fn selected(&self, register: Register) -> usize {
        assert!(
            !self.selection_pending.get(),
            "{register:?} follows a write to PMSELR with no ISB"
        );
        let counter = self.registers().pmselr;
        let filter = counter == 31 && register == Pmxevtyper && self.chip.get().version >= 2;
        assert!(
            filter || counter < self.visible_counters(),
            "{register:?} of counter {counter} is unpredictable"
        );
        counter as usize
    }

    pub(super) fn assert_settled(&self, what: &str) {
        assert!(
            !self.control_pending.get(),
            "{what} follows a change of control with no ISB"
        );
    }

    /// Writes a counter, and checks the value's width. AArch32 writes only the low half of a long counter.
    fn write_count(&self, state: &mut State, counter: usize, value: u64) {
        let chip = self.chip.get();
        let is_long = chip.version >= if counter == CYCLE_COUNTER { 3 } else { 6 };
        assert!(
            is_long || value >> 32 == 0,
            "{value:#x} is too wide for counter {counter}"
        );
        let kept = if chip.aarch64 {
            0
        } else {
            state.counts[counter] >> 32 << 32
        };
        state.counts[counter] = kept | value;
    }

    fn write_control(&self, state: &mut State, value: u64) {
        let writable = self.chip.get().control_bits();
        assert_eq!(value & !writable & 0x7ff, 0, "reserved bits in PMCR");
        if bit(value, 1) {
            state.counts[..self.visible_counters() as usize].fill(0);
        }
        if bit(value, 2) {
            state.counts[CYCLE_COUNTER] = 0;
        }
        state.pmcr = value & writable & !0b110;
    }

    fn increment(&self, state: &mut State, counters: u64) {
        self.assert_settled("PMSWINC");
        assert!(!bit(counters, CYCLE_COUNTER), "reserved bit in PMSWINC");
        let chip = self.chip.get();
        for counter in (0..31).filter(|&counter| bit(counters, counter) && !self.broken.get()) {
            if state.types[counter] & 0xffff == 0 && state.is_counting(chip, counter, chip.level) {
                state.add(chip, counter, 1);
            }
        }
    }
}

// SAFETY: every window makes the call that it is given.
unsafe impl Registers for &Arm {
    fn is_aarch64(self) -> bool {
        self.chip.get().aarch64
    }

    fn read(self, register: Register) -> usize {
        self.assert_defined(register, false);
        let (chip, state) = (self.chip.get(), self.registers());
        let visible = 1 << 31 | ((1 << self.visible_counters()) - 1);
        if matches!(register, Pmccntr | Pmxevcntr) {
            self.assert_settled("reading a counter");
        }
        let value = match register {
            Pmcr => 0x4100_0000 | self.visible_counters() << 11 | state.pmcr,
            Pmcntenset | Pmcntenclr => state.pmcnten & visible,
            Pmovsr | Pmovsset => state.pmovs & visible,
            Pmintenset | Pmintenclr => state.pminten & visible,
            Pmselr => state.pmselr,
            Pmuserenr => state.pmuserenr,
            Pmceid0 => COMMON_EVENTS,
            Pmceid1 | Pmswinc => 0,
            Pmccntr => state.counts[CYCLE_COUNTER],
            Pmxevtyper => match self.selected(register) {
                CYCLE_COUNTER => state.types[CYCLE_COUNTER] | u64::from(chip.cycle_type),
                counter => state.types[counter],
            },
            Pmxevcntr => state.counts[self.selected(register)],
            Midr => chip.midr.into(),
            Mpidr => 1 << 31 | u64::from(self.number),
            Mode => chip.mode(),
            DebugFeatures => chip.debug_features(),
            ProcessorFeatures => chip.processor_features(),
            HypervisorControl => state.mdcr_el2,
            MonitorControl => state.mdcr_el3,
        };
        self.retire_one();
        if chip.aarch64 {
            value as usize
        } else {
            value as u32 as usize
        }
    }

    fn write(self, register: Register, value: usize) {
        self.assert_defined(register, true);
        self.retire_one();
        let (chip, mut state, value) = (self.chip.get(), self.registers(), value as u64);
        assert!(
            chip.aarch64 || value >> 32 == 0,
            "{value:#x} is too wide for {register:?}"
        );
        // The bits of absent counters ignore writes.
        let counters = value & (1 << 31 | ((1 << self.visible_counters()) - 1));
        match register {
            Pmcr => self.write_control(&mut state, value),
            Pmcntenset => state.pmcnten |= counters,
            Pmcntenclr => state.pmcnten &= !counters,
            Pmovsset => state.pmovs |= counters,
            Pmovsr => state.pmovs &= !counters,
            Pmintenset => state.pminten |= counters,
            Pmintenclr => state.pminten &= !counters,
            Pmswinc => self.increment(&mut state, counters),
            Pmselr => {
                assert!(value < 32, "reserved bits in PMSELR");
                state.pmselr = value;
                self.selection_pending.set(true);
            }
            Pmuserenr => {
                assert!(
                    value < if chip.version >= 3 { 16 } else { 2 },
                    "reserved bits in PMUSERENR"
                );
                state.pmuserenr = value;
            }
            Pmxevtyper => {
                let counter = self.selected(register);
                let shown = if counter == CYCLE_COUNTER {
                    chip.cycle_type
                } else {
                    0
                };
                let value = value & !u64::from(shown);
                let reserved = value & !chip.type_bits(counter == CYCLE_COUNTER);
                assert_eq!(
                    reserved, 0,
                    "reserved bits in the type of counter {counter}"
                );
                state.types[counter] = value;
            }
            Pmccntr => self.write_count(&mut state, CYCLE_COUNTER, value),
            Pmxevcntr => self.write_count(&mut state, self.selected(register), value),
            HypervisorControl => {
                assert!(
                    chip.version >= 6 || !bit(value, 26),
                    "reserved bit in MDCR_EL2"
                );
                state.mdcr_el2 = value;
            }
            MonitorControl => state.mdcr_el3 = value,
            _ => unreachable!("{register:?} is read-only"),
        }
        if matches!(
            register,
            Pmcr | Pmcntenset | Pmcntenclr | HypervisorControl | MonitorControl
        ) {
            self.control_pending.set(true);
        }
        self.state.set(state);
    }

    fn isb(self) {
        self.control_pending.set(false);
        self.selection_pending.set(false);
        self.retire_one();
    }

    fn dsb(self) {
        self.retire_one();
    }

    fn window(self, counters: u32, call: Call<'_>) -> u32 {
        self.isb();
        self.write(Pmcntenset, counters as usize);
        self.isb();
        if let Some(work) = Work::of_known_loop(&call) {
            self.execute(work.on_silicon());
        }
        call.run();
        let enabled = self.read(Pmcntenset);
        self.isb();
        self.write(Pmcntenclr, counters as usize);
        self.isb();
        enabled as u32
    }
}
