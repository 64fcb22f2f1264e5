//! A timer in place of a PMU.
//!
//! Under QEMU's `-icount` every instruction takes the same virtual time, so a fine enough timer
//! counts instructions exactly. The self-test finds out whether that is so.

use super::native::cpu;
use super::{Backend, Call, Class, Health, KNOWN_LOOP_INSTRUCTIONS, Reason, Resolved, Sealed};
use crate::event::{CounterSet, Event, Family, Generic, Identity, Levels, What};
use crate::plan::{Choice, Demand, Slot};
use core::hint::black_box;

/// A free-running counter of your own, for [`Pmu::from_timer`](super::Pmu::from_timer).
///
/// One wrap inside a window is handled. A window must be shorter than the timer's whole period,
/// because nothing can tell that it went all the way round.
///
/// ```
/// struct Uptime(std::time::Instant);
///
/// impl barebench::Timer for Uptime {
///     fn now(&mut self) -> u64 {
///         self.0.elapsed().as_nanos() as u64
///     }
/// }
///
/// let pmu = barebench::Pmu::from_timer(Uptime(std::time::Instant::now()));
/// assert_eq!(pmu.health().trouble[0], None);
/// ```
pub trait Timer {
    /// The width at which the timer wraps, from 1 to 64.
    const BITS: u32 = 64;
    /// What the timer counts. Say [`Generic::Cycles`] only if it runs on the core's own clock.
    const COUNTS: Generic = Generic::Ticks;

    /// The timer's value, counting up. For one that counts down, give the complement.
    fn now(&mut self) -> u64;
}

/// A timer with control over its own window. Every [`Timer`] is one.
///
/// ```compile_fail,E0200
/// use barebench::pmu::{Call, Clock};
/// struct Idle;
///
/// impl Clock for Idle {
///     type Stamp = ();
///     const WIDTH: u32 = 64;
///     const UNIT: barebench::Generic = barebench::Generic::Ticks;
///     const EMULATED_TICKS_PER_MICROSECOND: Option<u32> = None;
///     fn open(&mut self) {}
///     fn close(&mut self, _: ()) -> u64 { 1 }
///     fn time(&mut self, _dropped: Call<'_>) -> u64 { 1 }
/// }
/// ```
///
/// # Safety
/// Each method that is given a `Call` must make it, once, unless it panics: its result is then read.
#[doc(hidden)]
pub unsafe trait Clock {
    /// What `open` read, in whatever form is cheapest to keep.
    type Stamp: Copy;
    /// The width in bits.
    const WIDTH: u32;
    /// What the clock's ticks also count as.
    const UNIT: Generic;
    /// The clock's rate in QEMU, where that is known.
    const EMULATED_TICKS_PER_MICROSECOND: Option<u32>;

    /// Opens an inline window.
    fn open(&mut self) -> Self::Stamp;

    /// Closes an inline window, and gives its ticks.
    fn close(&mut self, stamp: Self::Stamp) -> u64;

    /// The ticks around one call. Never inlined, so that every call has the same overhead.
    #[inline(never)]
    fn time(&mut self, call: Call<'_>) -> u64 {
        let call = black_box(call);
        let stamp = self.open();
        call.run();
        self.close(stamp)
    }
}

// SAFETY: every window makes the call that it is given.
unsafe impl<T: Timer> Clock for T {
    type Stamp = u64;
    const WIDTH: u32 = {
        assert!(T::BITS >= 1 && T::BITS <= 64, "a timer has 1 to 64 bits");
        T::BITS
    };
    const UNIT: Generic = T::COUNTS;
    const EMULATED_TICKS_PER_MICROSECOND: Option<u32> = None;

    #[inline(always)]
    fn open(&mut self) -> u64 {
        cpu::fence();
        let stamp = self.now();
        cpu::fence();
        stamp
    }

    #[inline(always)]
    fn close(&mut self, stamp: u64) -> u64 {
        cpu::fence();
        self.now().wrapping_sub(stamp) & (u64::MAX >> (64 - Self::WIDTH))
    }
}

/// What a timer can count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum TimerEvent {
    /// The timer's own ticks.
    Ticks,
    /// Instructions, under an emulator.
    Instructions,
}

/// A counter for each of ticks, the timer's own unit and instructions. All read the same timer.
const COUNTERS: CounterSet = CounterSet::first(3);

impl Demand for TimerEvent {
    fn choice(&self, number: u8) -> Option<Choice> {
        (number == 0).then_some(Choice::on(COUNTERS))
    }
}

/// The driver that makes a timer serve as a PMU.
pub struct TimerDriver<C> {
    clock: C,
    ticks: u64,
    /// How instructions are counted: the emulator's icount shift, or why they are not.
    shift: Result<u8, Reason>,
}

impl<C: Clock> TimerDriver<C> {
    #[doc(hidden)]
    pub const fn new(clock: C) -> Self {
        Self {
            clock,
            ticks: 0,
            shift: Err(Reason::NO_PMU),
        }
    }

    fn time_loop(&mut self, rounds: usize) -> u64 {
        self.clock.time(Call::known_loop(rounds))
    }

    /// The nearest whole number of instructions, each of which takes `2^shift` ns.
    fn instructions(ticks: u64, shift: u8) -> Option<u64> {
        let per_thousand = u64::from(C::EMULATED_TICKS_PER_MICROSECOND?) << shift;
        let rest = (ticks % per_thousand * 1000 + per_thousand / 2) / per_thousand;
        Some(ticks / per_thousand * 1000 + rest)
    }

    /// The shift at which loops of several lengths all read their known counts. A real clock
    /// never keeps such time.
    fn find_shift(&mut self) -> Option<u8> {
        C::EMULATED_TICKS_PER_MICROSECOND?;
        let rounds = [1, 102, 1013, 2749];
        let ticks = rounds.map(|rounds| cpu::without_interrupts(|| self.time_loop(rounds)));
        (0..=10).find(|&shift| {
            let counts = ticks.map(|ticks| Self::instructions(ticks, shift).unwrap_or(0));
            counts.iter().zip(rounds).all(|(count, rounds)| {
                *count == counts[0] + (rounds as u64 - 1) * KNOWN_LOOP_INSTRUCTIONS
            })
        })
    }
}

impl<C: Clock> TimerDriver<C> {
    /// Whether privileged code seems to be emulated by a hypervisor, which takes hundreds of the processor's
    /// own ticks for each instruction. Always false for a user's timer, whose rate is unknown.
    fn is_too_slow_to_be_real(&mut self) -> bool {
        const ROUNDS: usize = 1000;
        const MOST_TICKS_AN_INSTRUCTION: u64 = 50;
        let most = ROUNDS as u64 * KNOWN_LOOP_INSTRUCTIONS * MOST_TICKS_AN_INSTRUCTION;
        // One try may have been interrupted.
        C::EMULATED_TICKS_PER_MICROSECOND.is_some() && (0..5).all(|_| self.time_loop(ROUNDS) > most)
    }
}

impl<C> Sealed for TimerDriver<C> {}

impl<C: Clock> Backend for TimerDriver<C> {
    type Event = TimerEvent;
    type Saved = ();
    type Window = C::Stamp;
    type Findings = Health;

    fn identity(&self) -> Identity {
        Identity {
            family: Family::Timer,
            words: [C::UNIT as u32, 0, 0, 0, 0, 0, 0, 0],
        }
    }

    fn core(&self) -> Option<u32> {
        None
    }

    fn counters(&self) -> CounterSet {
        COUNTERS
    }

    fn width(&self) -> u8 {
        C::WIDTH as u8
    }

    fn resolve(&self, event: Event) -> Result<Resolved<TimerEvent>, Reason> {
        let resolved = match event.what {
            What::Generic(unit) if unit == Generic::Ticks || unit == C::UNIT => TimerEvent::Ticks,
            What::Generic(Generic::Instructions) => self.shift.map(|_| TimerEvent::Instructions)?,
            What::Generic(Generic::Cycles) => return Err(Reason::NO_CYCLE_COUNTER),
            _ => return Err(Reason::NO_PMU),
        };
        if event.levels != Levels::ALL {
            Err(Reason::NO_FILTER)
        } else if event.counters != CounterSet::ANY {
            Err(Reason::NO_SUCH_COUNTER)
        } else {
            Ok(Resolved::exact(resolved))
        }
    }

    fn class(&self, event: &TimerEvent) -> Class {
        match event {
            TimerEvent::Ticks => Class::Time,
            TimerEvent::Instructions => Class::Instructions,
        }
    }

    fn save(&mut self) {}

    fn restore(&mut self, (): &()) {}

    fn program(&mut self, _: &TimerEvent, _: Slot) -> Result<(), Reason> {
        Ok(())
    }

    fn reset(&mut self, _: CounterSet) {
        self.ticks = 0;
    }

    #[inline(always)]
    fn start(&mut self, _: CounterSet) -> C::Stamp {
        self.clock.open()
    }

    #[inline(always)]
    fn stop(&mut self, stamp: C::Stamp) {
        let ticks = self.clock.close(stamp);
        self.ticks = self.ticks.saturating_add(ticks);
    }

    fn call(&mut self, _: CounterSet, call: Call<'_>) {
        let ticks = self.clock.time(call);
        self.ticks = self.ticks.saturating_add(ticks);
    }

    fn read(&mut self, event: &TimerEvent, _: Slot) -> Result<u64, Reason> {
        match event {
            _ if self.ticks == u64::MAX => Err(Reason::OVERFLOW),
            TimerEvent::Ticks => Ok(self.ticks),
            TimerEvent::Instructions => {
                Self::instructions(self.ticks, self.shift?).ok_or(Reason::NO_PMU)
            }
        }
    }

    fn probes(&self) -> [Option<TimerEvent>; 4] {
        [None; 4]
    }

    fn doubt_zero(&self, event: &TimerEvent) -> Option<Reason> {
        (*event == TimerEvent::Ticks).then_some(Reason::BELOW_TIMER_STEP)
    }

    fn self_test(&mut self, emulated: bool) -> Health {
        let counts_in_qemu = emulated && C::EMULATED_TICKS_PER_MICROSECOND.is_some();
        self.shift = self.find_shift().ok_or(if counts_in_qemu {
            Reason::NO_ICOUNT
        } else {
            Reason::NO_PMU
        });
        // The longest loop outlasts a millisecond tick on a fast core. Interrupts stay as they are,
        // so that a timer of the user's works in a mode that cannot mask them.
        let runs = (2..=6).any(|size| self.time_loop(1 << (4 * size)) != 0);
        Health {
            emulated: emulated || self.shift.is_ok() || self.is_too_slow_to_be_real(),
            trouble: [
                (!runs).then_some(Reason::TIMER_STOPPED),
                self.shift.err(),
                Some(Reason::NO_PMU),
            ],
        }
    }
}
