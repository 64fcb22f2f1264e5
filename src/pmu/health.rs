//! The self-test, and what it lets us trust. A dead counter reads 0 just as a true 0 does.

use super::native::cpu;
use super::{Backend, Call, Class, KNOWN_LOOP_INSTRUCTIONS, Reading, Reason};
use crate::event::CounterSet;
use crate::plan::{Demand, Slot};

/// The classes, in the order of [`Health::trouble`].
const CLASSES: [Class; 3] = [Class::Time, Class::Instructions, Class::Other];

/// What the self-test showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Health {
    /// The caller said that this is an emulator, or the counters behaved like one's.
    pub emulated: bool,
    /// What is wrong with counting cycles, instructions and other events, in that order.
    pub trouble: [Option<Reason>; 3],
}

/// What a driver keeps of its self-test. [`Health`] is all of it worked out; a driver that keeps
/// less links only the verdicts on the events in use.
#[doc(hidden)]
pub trait Findings: Copy {
    /// See [`Health::emulated`].
    fn is_emulated(self) -> bool;

    /// Why this class counted nothing.
    fn dead(self, class: Class) -> Option<Reason>;

    /// Why this class's counts are not exact.
    fn caveat(self, class: Class) -> Option<Reason>;

    /// All the verdicts.
    fn health(self) -> Health {
        Health {
            emulated: self.is_emulated(),
            trouble: CLASSES.map(|class| self.dead(class).or(self.caveat(class))),
        }
    }

    /// What a count of `gross` amounts to, less `overhead`. `doubt_zero` is the driver's own
    /// doubt, and `caveat` the event's.
    #[inline(always)]
    fn judge(
        self,
        class: Class,
        (gross, overhead): (u64, u64),
        doubt_zero: impl FnOnce() -> Option<Reason>,
        caveat: Option<Reason>,
    ) -> Reading {
        // An event that has counted anything is alive, whatever the self-test made of its class.
        if gross == 0
            && let Some(reason) = self.dead(class).or_else(doubt_zero)
        {
            return Reading::new(0, Some(reason));
        }
        // Where both fit a word, so does the subtraction.
        let net = match (usize::try_from(gross), usize::try_from(overhead)) {
            (Ok(gross), Ok(overhead)) => gross.saturating_sub(overhead) as u64,
            _ => gross.saturating_sub(overhead),
        };
        let doubt = self.caveat(class).or(match class {
            Class::Time if self.is_emulated() => Some(Reason::EMULATED_TIME),
            Class::Other if self.is_emulated() => Some(Reason::EMULATED_EVENT),
            _ => None,
        });
        Reading::new(net, doubt.or(caveat))
    }
}

impl Findings for Health {
    #[inline(always)]
    fn is_emulated(self) -> bool {
        self.emulated
    }

    #[inline(always)]
    fn dead(self, class: Class) -> Option<Reason> {
        self.trouble[class as usize].filter(|trouble| !trouble.has_value())
    }

    #[inline(always)]
    fn caveat(self, class: Class) -> Option<Reason> {
        self.trouble[class as usize].filter(|trouble| trouble.has_value())
    }

    #[inline(always)]
    fn health(self) -> Health {
        self
    }
}

/// The rounds of the self-test's short loop. The long one has twice as many.
const ROUNDS: usize = 100;

/// The self-test's tries, as bits of [`Trial`].
pub(super) mod tried {
    pub(crate) const CYCLES: u32 = 1 << 0;
    /// Cycles again, on a counter that is meant for events.
    pub(crate) const CYCLES_AS_EVENT: u32 = 1 << 1;
    /// Loads or branches.
    pub(crate) const OTHERS: u32 = 1 << 2;
    pub(crate) const INSTRUCTIONS: u32 = 1 << 3;
}

/// The tries that counted anything, and what follows from the counts.
#[derive(Clone, Copy)]
pub(super) struct Trial(u32);

impl Trial {
    const MISCOUNTS: u32 = 1 << 6;
    const EMULATED: u32 = 1 << 31;

    /// Judges the counts: the short loop's cycles and instructions, and the long loop's instructions.
    #[inline(always)]
    fn new(mut counted: u32, [cycles, short, long]: [u32; 3], emulated: bool) -> Self {
        let right = ROUNDS as u32 * KNOWN_LOOP_INSTRUCTIONS as u32;
        if long != 0 && long.wrapping_sub(short) != right {
            counted |= Self::MISCOUNTS;
        }
        // Silicon counts loads or branches too, unless a hypervisor withholds them. But only an
        // emulator gives every instruction the same power of two of cycles, barriers and all.
        let odd_part = |count: u32| count.wrapping_shr(count.trailing_zeros());
        let is_even = short == 0 || odd_part(cycles) == odd_part(short);
        let counts_events = counted & (tried::INSTRUCTIONS | tried::CYCLES_AS_EVENT) != 0;
        if emulated || (counts_events && is_even && counted & tried::OTHERS == 0) {
            counted |= Self::EMULATED;
        }
        Self(counted)
    }

    #[inline(always)]
    pub(super) fn any(self, tries: u32) -> bool {
        self.0 & tries != 0
    }
}

impl Findings for Trial {
    #[inline(always)]
    fn is_emulated(self) -> bool {
        self.any(Self::EMULATED)
    }

    #[inline(always)]
    fn dead(self, class: Class) -> Option<Reason> {
        let (tries, in_an_emulator) = match class {
            Class::Time => (tried::CYCLES, Reason::DEAD_COUNTER),
            Class::Instructions => (tried::INSTRUCTIONS, Reason::NO_ICOUNT),
            Class::Other => (tried::OTHERS, Reason::NOT_EMULATED),
        };
        let emulator_runs = self.is_emulated() && self.any(tried::CYCLES);
        (!self.any(tries)).then_some(if emulator_runs {
            in_an_emulator
        } else {
            Reason::DEAD_COUNTER
        })
    }

    #[inline(always)]
    fn caveat(self, class: Class) -> Option<Reason> {
        (class == Class::Instructions && self.any(Self::MISCOUNTS)).then_some(Reason::MISCOUNTS)
    }
}

/// Counts the known loop, from 0 or from this far below the counter's top. In the second case it
/// gives the counter's bits too, if the counter can be set.
#[inline(always)]
pub(crate) fn count_loop<B: Backend>(
    backend: &mut B,
    event: &B::Event,
    rounds: usize,
    below_top: Option<u32>,
) -> (Result<u64, Reason>, Option<u8>) {
    let allowed = event.choice(0).map_or(0, |choice| choice.counters.0);
    let counter = (allowed & backend.counters().0).trailing_zeros() as u8;
    let set = CounterSet::only(counter);
    let slot = Slot {
        counter,
        ..Slot::default()
    };
    if set.is_empty() {
        return (Err(Reason::NO_SUCH_COUNTER), None);
    }
    cpu::without_interrupts(|| {
        let saved = backend.save();
        let mut bits = None;
        let count = backend.program(event, slot).and_then(|()| {
            if let Some(below_top) = below_top {
                backend.reset(set);
                bits = backend.preload(slot, below_top);
                backend.call(set, Call::known_loop(rounds));
            } else {
                backend.count(set, Call::known_loop(rounds));
            }
            backend.read(event, slot)
        });
        backend.restore(&saved);
        (count, bits)
    })
}

#[inline(never)]
fn count_probe<B: Backend>(backend: &mut B, probe: Option<B::Event>, rounds: usize) -> u32 {
    probe.map_or(0, |event| {
        count_loop(backend, &event, rounds, None).0.unwrap_or(0) as u32
    })
}

fn try_each<B: Backend>(backend: &mut B, emulated: bool) -> Trial {
    let [cycles, instructions, loads, branches] = backend.probes();
    let cycles_as_event = backend.cycles_as_event();
    let mut count = |probe, rounds| count_probe(backend, probe, rounds);
    let (cycles, as_event) = (count(cycles, ROUNDS), count(cycles_as_event, ROUNDS));
    let (short, long) = (count(instructions, ROUNDS), count(instructions, 2 * ROUNDS));
    // A PMU with no event for loads or branches cannot be caught out by them.
    let others = match loads.or(branches) {
        Some(_) => count(loads, ROUNDS) | count(branches, ROUNDS),
        None => long,
    };
    let counted = (u32::from(cycles != 0) * tried::CYCLES)
        | (u32::from(as_event != 0) * tried::CYCLES_AS_EVENT)
        | (u32::from(long != 0) * tried::INSTRUCTIONS)
        | (u32::from(others != 0) * tried::OTHERS);
    Trial::new(counted, [cycles, short, long], emulated)
}

/// Tries again while the counters miscount, so that one disturbance does not mark a whole boot.
#[inline(always)]
pub(super) fn try_counters<B: Backend>(backend: &mut B, emulated: bool) -> Trial {
    let mut tries_left = 3;
    loop {
        let trial = try_each(backend, emulated);
        tries_left -= 1;
        if tries_left == 0 || !trial.any(Trial::MISCOUNTS) {
            return trial;
        }
    }
}

pub(super) fn self_test<B: Backend>(backend: &mut B, emulated: bool) -> Health {
    let trial = try_counters(backend, emulated);
    Health {
        emulated: trial.is_emulated(),
        trouble: CLASSES.map(|class| match trial.dead(class) {
            Some(likely) => Some(backend.diagnose(class).unwrap_or(likely)),
            None => trial.caveat(class),
        }),
    }
}
