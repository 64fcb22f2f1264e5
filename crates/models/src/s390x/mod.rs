//! An s390x CPU with the measurement facilities.
//!
//! Where the machine would take a program interruption, or the facts allow no such use, the model
//! panics. Each of its instructions is itself counted as one.

mod counters;
mod instructions;
mod sampling;

use crate::conformance::{self, Work, fresh_core};
use barebench::pmu::s390x::{Driver, Machine};
use core::cell::{Cell, RefCell};
use counters::Counters;
use sampling::Sampling;

pub use counters::{BASIC, CRYPTO, EXTENDED, MT_DIAGNOSTIC, PROBLEM_STATE};
pub use sampling::{DIAGNOSTIC_BYTES, PERIODS};

/// The alert that counter data was lost.
pub const COUNTER_DATA_LOST: u32 = 1 << 6;
/// The alert that MT-diagnostic counter data was lost.
pub const MT_DATA_LOST: u32 = 1 << 15;
/// The alert that sample data was lost.
pub const SAMPLE_DATA_LOST: u32 = 1 << 22;
/// The alert that a sample-data-block table has an incorrect entry.
pub const INCORRECT_TABLE_ENTRY: u32 = 1 << 30;
const COUNTER_AUTHORISATION_CHANGED: u32 = 1 << 7;
const SAMPLING_AUTHORISATION_CHANGED: u32 = 1 << 23;

/// What is installed, and what the partition may use at first.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// The machine type, as STIDP stores it.
    pub machine_type: u16,
    /// The counter first version number.
    pub cfvn: u16,
    /// The counter second version number.
    pub csvn: u16,
    /// The numbers of the installed facilities.
    pub facilities: &'static [u8],
    /// The masks of the authorised counter sets.
    pub authorised: u16,
    /// Whether basic and diagnostic sampling are authorised.
    pub may_sample: [bool; 2],
    /// Whether multithreading is on.
    pub multithreading: bool,
    /// Whether the driver runs in the supervisor state.
    pub supervisor: bool,
    /// The bits in which a page's real address differs from its virtual one.
    pub translation: u64,
}

impl Config {
    /// A z15 with everything installed and authorised, and its pages scattered.
    pub const Z15: Self = Self {
        machine_type: 0x8561,
        cfvn: 3,
        csvn: 6,
        facilities: &[40, 67, 68, 142],
        authorised: BASIC | PROBLEM_STATE | CRYPTO | EXTENDED | MT_DIAGNOSTIC,
        may_sample: [true; 2],
        multithreading: true,
        supervisor: true,
        translation: 1 << 62 | 0x5000,
    };

    /// A z10, which has neither STCCTM nor multithreading.
    pub const Z10: Self = Self {
        machine_type: 0x2097,
        cfvn: 1,
        csvn: 1,
        facilities: &[40, 67, 68],
        authorised: BASIC | PROBLEM_STATE | CRYPTO | EXTENDED,
        multithreading: false,
        ..Self::Z15
    };
}

/// The CPU's state as a sample records it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Psw {
    /// The instruction address.
    pub address: u64,
    /// Bytes 3 and 4 of a basic entry: the wait, invalid and limited-sampling flags among them.
    pub flags: [u8; 2],
    /// Whether the diagnostic entry is marked invalid.
    pub no_diagnosis: bool,
}

/// The model. `&Cpu` is the [`Machine`] that a driver runs on.
///
/// Cycles and instructions count those of the [`Work`]. Any other counter goes up by its own
/// number with each instruction, so that a mix-up shows; but one whose number ends in hexadecimal
/// F stays 0. The TOD clock runs as in QEMU, at a nanosecond an instruction.
pub struct Cpu {
    config: Config,
    address: u16,
    nanoseconds: Cell<u64>,
    counters: RefCell<Counters>,
    sampling: RefCell<Sampling>,
    alerts_allowed: Cell<bool>,
    pending: Cell<u32>,
    /// Where the work from now on runs.
    pub psw: Cell<Psw>,
    /// How often ECCTR has run.
    pub ecctrs: Cell<u32>,
    /// How often STCCTM has run.
    pub stcctms: Cell<u32>,
    /// The most counters that STCCTM stores.
    pub stcctm_limit: Cell<usize>,
    /// Whether LCCTL and LSCTL refuse to enable anything.
    pub refuses: Cell<bool>,
    /// Whether QSI reports sampling as unavailable for now.
    pub suspended: Cell<bool>,
}

impl Cpu {
    /// A CPU fresh from reset.
    pub fn new(config: Config) -> Self {
        Self {
            config,
            address: fresh_core() as u16,
            nanoseconds: Cell::new(1_000_003),
            counters: RefCell::new(Counters::new(&config)),
            sampling: RefCell::new(Sampling::new(&config)),
            alerts_allowed: Cell::new(false),
            pending: Cell::new(0),
            psw: Cell::default(),
            ecctrs: Cell::new(0),
            stcctms: Cell::new(0),
            stcctm_limit: Cell::new(usize::MAX),
            refuses: Cell::new(false),
            suspended: Cell::new(false),
        }
    }

    /// Raises an alert. If alerts may interrupt, the firmware's own handler takes it.
    pub fn raise(&self, alert: u32) {
        if !self.alerts_allowed.get() {
            self.pending.update(|pending| pending | alert);
        }
    }

    /// Whether an alert waits to be taken.
    pub fn alert_is_pending(&self) -> bool {
        self.pending.get() != 0
    }

    /// Changes which sets are authorised, as an operator may at any time. Others are disabled.
    pub fn authorise(&self, sets: u16) {
        self.counters.borrow_mut().authorise(sets);
        self.raise(COUNTER_AUTHORISATION_CHANGED);
    }

    /// Withdraws the authorisation to sample, which turns sampling off.
    pub fn forbid_sampling(&self) {
        self.sampling.borrow_mut().forbid();
        self.raise(SAMPLING_AUTHORISATION_CHANGED);
    }

    /// The samples that the machine has tried to store, and the table links that it has followed.
    pub fn samples_and_links(&self) -> (u64, u64) {
        let sampling = self.sampling.borrow();
        (sampling.taken, sampling.links)
    }
}

impl conformance::ModelledCore for Cpu {
    type Driver<'a> = Driver<&'a Self>;
    /// The counter controls, the sampling controls, the program parameter and the alert mask.
    type State = (u64, u64, u64, bool);

    fn driver(&self) -> Self::Driver<'_> {
        Driver::detect(self)
    }

    fn execute(&self, work: Work) {
        self.nanoseconds
            .update(|now| now.wrapping_add(work.instructions));
        self.counters.borrow_mut().count(work);
        let alerts = self
            .sampling
            .borrow_mut()
            .advance(work.cycles, self.psw.get());
        self.raise(alerts);
    }

    fn state(&self) -> Self::State {
        let sampling = self.sampling.borrow();
        (
            self.counters.borrow().controls(),
            sampling.controls,
            sampling.parameter,
            self.alerts_allowed.get(),
        )
    }

    fn leave_used(&self) {
        let (enabled, active) = (BASIC | CRYPTO | EXTENDED, BASIC | CRYPTO);
        assert_eq!(self.lcctl(u64::from(enabled) << 16 | u64::from(active)), 0);
        self.counters.borrow_mut().preset(u64::MAX - 20_000);
        self.pending.set(COUNTER_DATA_LOST);
        self.alerts_allowed.set(true);
    }

    fn break_counters(&self) {
        self.counters.borrow_mut().dead = true;
    }

    fn tamper(&self, way: usize) -> bool {
        match way {
            0 => _ = self.lcctl(u64::from(BASIC) << 16),
            1 => _ = self.lcctl(0),
            2 => self.raise(COUNTER_DATA_LOST),
            3 => self.authorise(CRYPTO),
            _ => return false,
        }
        true
    }
}
