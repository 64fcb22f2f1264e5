//! A Pentium 4. It panics on an access that would fault, or that the hardware leaves undefined.

mod events;
mod wiring;

pub use events::Activity;

use crate::conformance::{ModelledCore, Work, fresh_core};
use barebench::pmu::Call;
use barebench::pmu::x86::netburst::Driver;
use barebench::pmu::x86::{Registers, Switch};
use core::cell::{Cell, RefCell};
use events::Scene;
use wiring::*;

const MISC_ENABLE: u32 = 0x1a0;
const WIDTH: u32 = 40;
const ENABLE: u64 = 1 << 12;
const OVERFLOW: u64 = 1 << 31;

/// What sets one part apart from another.
#[derive(Clone, Copy, Debug)]
pub struct Chip {
    /// EAX of CPUID leaf 1.
    pub signature: u32,
    /// The threads of a core.
    pub threads: u32,
    /// The cores of a package.
    pub cores: u32,
    /// Bit 7 of IA32_MISC_ENABLE. Without it, the PMU's registers fault.
    pub has_pmu: bool,
    /// CPUID reports a hypervisor, and every MSR faults.
    pub virtualised: bool,
    /// The PMU's registers ignore writes and RDPMC faults, as under an emulator.
    pub hollow: bool,
    /// What counter 1 does in place of obeying its enable bit: always run, or never.
    pub counter_1_stuck: Option<bool>,
}

impl Chip {
    /// Model 1.
    pub const WILLAMETTE: Self = Self {
        signature: 0xf12,
        threads: 1,
        cores: 1,
        has_pmu: true,
        virtualised: false,
        hollow: false,
        counter_1_stuck: None,
    };
    /// Model 2.
    pub const NORTHWOOD: Self = Self {
        signature: 0xf29,
        ..Self::WILLAMETTE
    };
    /// Model 4, with Hyper-Threading.
    pub const PRESCOTT: Self = Self {
        signature: 0xf41,
        threads: 2,
        ..Self::WILLAMETTE
    };
    /// Model 6, a Pentium D with two cores of one thread each.
    pub const PRESLER: Self = Self {
        signature: 0xf62,
        cores: 2,
        ..Self::WILLAMETTE
    };
}

/// MSRs 0x300 to 0x3ff.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State([u64; 0x100]);

impl State {
    /// The value of the MSR with this address.
    pub fn get(&self, msr: u32) -> u64 {
        self.0[(msr - COUNTER) as usize]
    }

    fn set(&mut self, msr: u32, value: u64) {
        self.0[(msr - COUNTER) as usize] = value;
    }

    fn enabled(&self, counter: usize) -> bool {
        self.get(CCCR + counter as u32) & ENABLE != 0
    }
}

/// One core.
#[derive(Debug)]
pub struct Pentium4 {
    chip: Chip,
    core: u32,
    thread: Cell<u32>,
    state: RefCell<State>,
    last_write: Cell<(u32, u64)>,
    /// The comparators' outputs in the last cycle, one bit a counter.
    compared: Cell<u32>,
    selector_read_back: Cell<bool>,
    broken: Cell<bool>,
}

impl Pentium4 {
    /// A core with a number of its own, so that tests can run side by side.
    pub fn new(chip: Chip) -> Self {
        Self {
            core: 0x10_0000 + fresh_core(),
            ..Self::boot_core(chip)
        }
    }

    /// Core 0, fresh from reset.
    pub const fn boot_core(chip: Chip) -> Self {
        Self {
            chip,
            core: 0,
            thread: Cell::new(0),
            state: RefCell::new(State([0; 0x100])),
            last_write: Cell::new((0, 0)),
            compared: Cell::new(0),
            selector_read_back: Cell::new(false),
            broken: Cell::new(false),
        }
    }

    /// Lets this one of the core's threads run from now on.
    pub fn switch_to(&self, thread: u32) {
        assert!(thread < self.chip.threads, "no thread {thread}");
        self.thread.set(thread);
    }

    /// The event select in the ESCR that this counter listens to.
    pub fn event_select_of(&self, counter: u8) -> u8 {
        let state = self.state.borrow();
        let select = state.get(CCCR + u32::from(counter)) >> 13 & 7;
        (state.get(ESCR_OF[usize::from(counter)][select as usize]) >> 25) as u8
    }

    /// Counts the activity on whatever is enabled.
    pub fn perform(&self, activity: Activity) {
        let mut state = self.state.borrow_mut();
        for (counter, escrs) in ESCR_OF.iter().enumerate() {
            let stuck = self.chip.counter_1_stuck.filter(|_| counter == 1);
            if self.broken.get() || !stuck.unwrap_or(state.enabled(counter)) {
                continue;
            }
            let (count_msr, cccr_msr) = (COUNTER + counter as u32, CCCR + counter as u32);
            let cccr = state.get(cccr_msr);
            let scene = Scene {
                chip: self.chip,
                state: &state,
                thread: self.thread.get(),
                activity,
            };
            // One thread is awake at a time.
            let events = match (escrs[cccr as usize >> 13 & 7], cccr >> 16 & 3) {
                (0, _) | (_, 0 | 2) => continue,
                (escr, _) => scene.events(escr),
            };
            let sum =
                state.get(count_msr) + self.filter(counter, cccr, events, activity.work.cycles);
            state.set(count_msr, sum % (1 << WIDTH));
            if sum >> WIDTH != 0 {
                state.set(cccr_msr, cccr | OVERFLOW);
            }
        }
    }

    /// The comparator. The events spread evenly over the cycles, the busier of which come first.
    fn filter(&self, counter: usize, cccr: u64, events: u64, cycles: u64) -> u64 {
        let flag = |bit: u32| cccr >> bit & 1 != 0;
        if !flag(18) || cycles == 0 {
            return events;
        }
        let (each, busier) = (events / cycles, events % cycles);
        let mut count = 0;
        for (rate, length) in [(each + 1, busier), (each, cycles - busier)] {
            if length == 0 {
                continue;
            }
            let passes = (rate.min(15) > cccr >> 20 & 0xf) != flag(19);
            let before = self.compared.get();
            let rises = before >> counter & 1 == 0;
            self.compared
                .set(before & !(1 << counter) | u32::from(passes) << counter);
            if passes {
                count += if flag(24) { rises.into() } else { length };
            }
        }
        count
    }

    /// The bits of a register that software may set.
    fn writable(&self, msr: u32) -> u64 {
        let chip = self.chip;
        assert!(
            chip.has_pmu && !chip.virtualised,
            "#GP: no PMU for {msr:#x}"
        );
        let is_escr = msr != 0 && counters_of(msr).next().is_some();
        match msr {
            0x300..=0x311 => (1 << WIDTH) - 1,
            0x360..=0x371 => 0xcfff_f000,
            PEBS_ENABLE => 0x0101_9fff,
            PEBS_MATRIX_VERT => 0x1f,
            _ if msr & !1 == IQ && chip.signature >> 4 & 0xf > 2 => panic!("#GP: no IQ_ESCR"),
            _ if is_escr && chip.threads == 1 => 0x7fff_fffc,
            _ if is_escr => 0x7fff_ffff,
            _ => panic!("#GP: no MSR {msr:#x}"),
        }
    }
}

// SAFETY: every window makes the call that it is given.
unsafe impl Registers for &Pentium4 {
    fn cpuid(self, leaf: u32, _: u32) -> [u32; 4] {
        let chip = self.chip;
        let apic_id = self.core * chip.threads + self.thread.get();
        let siblings = chip.threads * chip.cores;
        // No Pentium 4 has leaf 0xB, but the numbers of the tests' cores outgrow leaf 1.
        let highest = match (apic_id, chip.cores) {
            (0x100.., _) => 0xb,
            (_, 1) => 2,
            _ => 6,
        };
        match leaf {
            0 => [highest, 0x756e_6547, 0x6c65_746e, 0x4965_6e69],
            1 => [
                chip.signature,
                apic_id << 24 | siblings << 16,
                u32::from(chip.virtualised) << 31,
                1 << 28 | 1 << 5 | 1 << 4,
            ],
            0x8000_0000 => [leaf, 0, 0, 0],
            _ if leaf > highest => [u32::MAX; 4],
            4 => [(chip.cores - 1) << 26, 0, 0, 0],
            0xb => [1, siblings, 0, apic_id],
            _ => [0; 4],
        }
    }

    fn rdmsr(self, msr: u32) -> u64 {
        if msr == MISC_ENABLE && !self.chip.virtualised {
            return u64::from(self.chip.has_pmu) << 7;
        }
        self.writable(msr);
        let value = self.state.borrow().get(msr);
        if value != 0 && self.last_write.get() == (msr, value) {
            self.selector_read_back.set(true);
        }
        value
    }

    fn wrmsr(self, msr: u32, value: u64) {
        let reserved = value & !self.writable(msr);
        assert!(reserved == 0, "#GP: bits {reserved:#x} of {msr:#x}");
        if (CCCR..CCCR + 18).contains(&msr) && value & ENABLE != 0 {
            let escr = ESCR_OF[(msr - CCCR) as usize][value as usize >> 13 & 7];
            assert!(escr != 0, "CCCR {msr:#x} selects no ESCR");
            let any_thread = value >> 16 & 3 == 3;
            assert!(any_thread || self.chip.threads > 1, "no second thread");
        }
        let repeated = self.last_write.replace((msr, value)) == (msr, value);
        // Erratum N15: a counter takes only the second of two writes.
        if !self.chip.hollow && (repeated || msr >= CCCR) {
            self.state.borrow_mut().set(msr, value);
        }
        if msr < CCCR && repeated {
            self.last_write.set((0, 0));
        }
    }

    fn rdpmc(self, index: u32) -> u64 {
        assert!(self.selector_read_back.get(), "RDPMC before a read-back");
        assert!(
            index < 18,
            "RDPMC {index:#x} is absent, or reads 32 bits only"
        );
        self.state.borrow().get(COUNTER + index)
    }

    fn rdtsc(self) -> u64 {
        0
    }

    fn call(self, switches: &mut [Switch], call: Call<'_>) {
        self.open(switches);
        // The window's own instructions, which the driver must subtract.
        self.execute(Work::plain(9 * switches.len() as u64));
        if let Some(work) = Work::of_known_loop(&call) {
            self.execute(work);
        }
        call.run();
        self.close(switches);
    }
}

impl ModelledCore for Pentium4 {
    type Driver<'a> = Driver<&'a Self>;
    type State = State;

    fn driver(&self) -> Self::Driver<'_> {
        Driver::detect(self).expect("the chip has a PMU")
    }

    fn execute(&self, work: Work) {
        self.perform(Activity {
            work,
            ..Activity::default()
        });
    }

    fn state(&self) -> State {
        self.state.borrow().clone()
    }

    fn leave_used(&self) {
        let mut state = self.state.borrow_mut();
        for counter in 0..18 {
            state.set(COUNTER + counter, (1 << WIDTH) - 3);
            // Enabled, comparing, and interrupting on an overflow that has already happened.
            state.set(CCCR + counter, OVERFLOW | 0x04ff_1000 | 1 << 13);
        }
        // Tags on loads, on packed floats and on level 1 misses.
        state.set(RAT + 1, 0x0400_040c);
        state.set(FIRM + 1, 0x1100_01fc);
        state.set(PEBS_ENABLE, 0x0100_0001);
        state.set(PEBS_MATRIX_VERT, 1);
    }

    fn break_counters(&self) {
        self.broken.set(true);
    }

    fn tamper(&self, way: usize) -> bool {
        let (registers, flipped) = match way {
            0 => (CCCR + 12..CCCR + 18, ENABLE),
            1 => (CCCR + 12..CCCR + 18, 1 << 18),
            2 => (CRU_0..CRU_0 + 2, 1 << 25),
            3 => (CRU_0..CRU_0 + 2, 0xc),
            _ => return false,
        };
        let mut state = self.state.borrow_mut();
        for msr in registers {
            let value = state.get(msr);
            state.set(msr, value ^ flipped);
        }
        true
    }
}
