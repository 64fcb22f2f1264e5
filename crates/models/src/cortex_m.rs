//! A Cortex-M's DWT counters and SysTick, from the ARMv7-M and ARMv6-M manuals. An access that
//! could fault, or whose outcome they leave open, panics.

use crate::conformance::{ModelledCore, Work, fresh_core};
use barebench::pmu::Call;
use barebench::pmu::cortex_m::{Driver, Register, Registers, Switch, Wraps};
use core::cell::Cell;

const PERIOD_MASK: u32 = 0xff_ffff;
const HANDLER: Work = Work::plain(11);

/// What a chip's maker chooses.
#[derive(Clone, Copy, Debug)]
pub struct Design {
    /// CPUID.
    pub id: u32,
    /// DWT_CTRL's read-only bits, or none if there is no DWT.
    pub dwt: Option<u32>,
    /// Whether the DWT has a software lock.
    pub has_lock: bool,
    /// Whether the firmware has the library's SysTick handler.
    pub has_handler: bool,
    /// Whether every instruction takes as long as any other, as in an emulator.
    pub is_even: bool,
    /// Whether the code is privileged.
    pub is_privileged: bool,
}

/// The registers that software can write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct State {
    demcr: u32,
    unlocked: bool,
    dwt_control: u32,
    /// CYCCNT, CPICNT, EXCCNT, SLEEPCNT, LSUCNT and FOLDCNT.
    counts: [u32; 6],
    timer_control: u32,
    reload: u32,
    pending: bool,
    priorities: u32,
    /// The enables of the first 32 interrupts.
    pub interrupts: u32,
}

/// One core.
pub struct Core {
    design: Design,
    number: u32,
    state: Cell<State>,
    current: Cell<u32>,
    flag: Cell<bool>,
    wraps: Cell<Wraps>,
    broken: Cell<bool>,
    /// PRIMASK.
    pub masked: Cell<bool>,
}

impl Core {
    /// A core fresh from reset.
    pub fn new(design: Design) -> Self {
        Self {
            design,
            number: fresh_core(),
            state: Cell::default(),
            current: Cell::new(0),
            flag: Cell::new(false),
            wraps: Cell::default(),
            broken: Cell::new(false),
            masked: Cell::new(false),
        }
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.get();
        change(&mut state);
        self.state.set(state);
    }

    /// DWT_CTRL's read-only bits, if the DWT answers.
    fn reach(&self, address: u32) -> Option<u32> {
        assert!(self.design.is_privileged, "unprivileged at {address:#x}");
        let is_dwt = address >> 12 == 0xe0001;
        let is_baseline = self.design.id >> 16 & 15 == 0xc;
        let mainline_only = is_dwt || [0xe000_e004, 0xe000_edfc].contains(&address);
        assert!(!(is_baseline && mainline_only), "no {address:#x} here");
        let traces = self.state.get().demcr & 1 << 24 != 0;
        assert!(traces || !is_dwt, "{address:#x} without TRCENA");
        self.design.dwt
    }

    fn count(&self, work: Work) {
        let extra = work.cycles - work.instructions;
        self.add([work.cycles, extra - work.loads, 0, 0, work.loads, 0]);
    }

    /// Lets time pass in which CYCCNT, CPICNT, EXCCNT, SLEEPCNT, LSUCNT and FOLDCNT see this much.
    pub fn add(&self, amounts: [u64; 6]) {
        self.change(|state| {
            for (place, (count, amount)) in state.counts.iter_mut().zip(amounts).enumerate() {
                let (enable, kept) = match place {
                    0 => (0, u32::MAX),
                    _ => (16 + place, 0xff),
                };
                if state.dwt_control >> enable & 1 != 0 && state.demcr & 1 << 24 != 0 {
                    *count = count.wrapping_add(amount as u32) & kept;
                }
            }
        });
    }

    /// Records `calls` runs of the SysTick handler. `delay` is the ticks from the latest wrap to the handler.
    fn serve(&self, calls: u64, delay: u32) {
        let running = u64::from(self.state.get().timer_control & 1);
        let add = |old: u32, more: u64| u32::try_from(u64::from(old) + more).unwrap_or(u32::MAX);
        self.wraps.update(|wraps| Wraps {
            served: add(wraps.served, calls),
            counted: add(wraps.counted, calls * running),
            delays: wraps.delays | delay,
        });
        // The handler reads the control register.
        self.flag.set(false);
    }
}

// SAFETY: every window makes the call that it is given.
unsafe impl Registers for &Core {
    fn has_handler(self) -> bool {
        self.design.has_handler
    }

    fn take_wraps(self) -> Wraps {
        self.wraps.take()
    }

    fn is_privileged(self) -> bool {
        self.design.is_privileged
    }

    fn number(self) -> u32 {
        self.number
    }

    fn read(self, Register(address): Register) -> u32 {
        let (dwt, state) = (self.reach(address), self.state.get());
        match address {
            0xe000_1000 => dwt.map_or(0, |fixed| fixed | state.dwt_control),
            0xe000_1004..=0xe000_1018 => state.counts[(address as usize & 0xff) / 4 - 1],
            0xe000_1fb4 if self.design.has_lock => 1 | u32::from(!state.unlocked) << 1,
            0xe000_1fb4 | 0xe000_e004 => 0,
            0xe000_e010 => state.timer_control | u32::from(self.flag.take()) << 16,
            0xe000_e014 => state.reload,
            0xe000_e018 => self.current.get(),
            0xe000_e100 => state.interrupts,
            0xe000_ed00 => self.design.id,
            0xe000_ed04 => u32::from(state.pending) << 26,
            0xe000_ed20 => state.priorities,
            0xe000_edfc => state.demcr,
            _ => panic!("a read of {address:#x}"),
        }
    }

    fn write(self, Register(address): Register, value: u32) {
        let dwt = self.reach(address);
        let is_open = dwt.is_some() && (!self.design.has_lock || self.state.get().unlocked);
        self.change(|state| match address {
            0xe000_1000..=0xe000_1018 if !is_open => {}
            0xe000_1000 => {
                let has_events = dwt.is_some_and(|fixed| fixed & 1 << 24 == 0);
                let value = value & if has_events { 0x7f_1fff } else { 0x1fff };
                for place in 1..6 {
                    if (value & !state.dwt_control) >> (16 + place) & 1 != 0 {
                        state.counts[place] = 0;
                    }
                }
                state.dwt_control = value;
            }
            0xe000_1004..=0xe000_1018 => state.counts[(address as usize & 0xff) / 4 - 1] = value,
            0xe000_1fb0 => state.unlocked = value == 0xc5ac_ce55,
            0xe000_e010 => {
                assert!(value <= 7, "{value:#x} sets a reserved bit");
                state.timer_control = value;
            }
            0xe000_e014 => state.reload = value & PERIOD_MASK,
            0xe000_e018 => {
                self.current.set(0);
                self.flag.set(false);
            }
            0xe000_e100 => state.interrupts |= value,
            0xe000_e180 => state.interrupts &= !value,
            0xe000_ed04 => {
                state.pending = (state.pending || value >> 26 & 1 != 0) && value >> 25 & 1 == 0
            }
            0xe000_ed20 => state.priorities = value,
            0xe000_edfc => state.demcr = value,
            _ => panic!("a write of {address:#x}"),
        });
    }

    fn barrier(self) {
        if self.state.get().pending && self.design.has_handler && !self.masked.get() {
            self.change(|state| state.pending = false);
            self.serve(1, self.current.get().wrapping_neg() & PERIOD_MASK);
            self.execute(HANDLER);
        }
    }

    fn window(self, switch: &Switch, call: Call<'_>) -> u32 {
        let work = Work::of_known_loop(&call).unwrap_or_default();
        self.write(Register(switch.register), switch.on);
        self.execute(work);
        call.run();
        self.execute(Work::plain(3));
        let seen = self.read(Register(switch.register));
        self.write(Register(switch.register), switch.off);
        seen
    }

    fn window_on_adds(self, switch: &Switch, rounds: usize) -> u32 {
        let mut work = Work::plain(16 * rounds as u64);
        if !self.design.is_even {
            work.cycles = 18 * rounds as u64;
        }
        self.write(Register(switch.register), switch.on);
        self.execute(work);
        self.write(Register(switch.register), switch.off);
        switch.on
    }
}

impl ModelledCore for Core {
    type Driver<'a> = Driver<&'a Self>;
    type State = State;

    fn driver(&self) -> Self::Driver<'_> {
        Driver::new(self)
    }

    fn execute(&self, work: Work) {
        if self.broken.get() {
            return;
        }
        let state = self.state.get();
        self.count(work);
        // SysTick is taken to stand still on any other clock than the core's.
        if state.timer_control & 0b101 != 0b101 || state.reload == 0 {
            return;
        }
        let period = u64::from(state.reload) + 1;
        let elapsed = (period - u64::from(self.current.get()) % period) % period + work.cycles;
        let interrupts = state.timer_control & 2 != 0;
        let is_served = interrupts && self.design.has_handler && !self.masked.get();
        let cost = if is_served { HANDLER.cycles } else { 0 };
        let wraps = elapsed.saturating_sub(cost) / (period - cost);
        let elapsed = elapsed + wraps * cost;
        self.current
            .set(((period - elapsed % period) % period) as u32);
        if wraps != 0 && is_served {
            self.serve(wraps, 12);
            self.count(Work::plain(wraps * HANDLER.instructions));
        } else if wraps != 0 {
            self.flag.set(true);
            self.change(|state| state.pending |= interrupts);
        }
    }

    fn state(&self) -> State {
        self.state.get()
    }

    fn leave_used(&self) {
        self.change(|state| {
            state.timer_control = 0b011;
            state.reload = 47_999;
            state.priorities = 0xf0e0_0000;
            state.interrupts = 0x8421;
            if self.design.dwt.is_some() {
                state.dwt_control = 0x3fe;
                state.counts = [u32::MAX - 9, 250, 251, 252, 253, 254];
            }
        });
        self.current.set(17);
        self.flag.set(true);
    }

    fn break_counters(&self) {
        self.broken.set(true);
    }

    fn tamper(&self, way: usize) -> bool {
        match way {
            0 => self.change(|state| {
                state.timer_control = 0;
                state.dwt_control = 0;
            }),
            1 => self.change(|state| state.reload = 9999),
            _ => return false,
        }
        true
    }
}
