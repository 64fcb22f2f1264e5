//! The self-test, and what it lets us trust. A dead counter reads 0 just as a true 0 does.

use super::native::cpu;
use super::{Backend, Call, Class, KNOWN_LOOP_INSTRUCTIONS, Reason};
use crate::event::CounterSet;
use crate::plan::{Demand, Slot};

/// What the self-test showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Health {
    /// The caller said that this is an emulator, or the counters behaved like one's.
    pub emulated: bool,
    /// What is wrong with counting cycles, instructions and other events, in that order.
    pub trouble: [Option<Reason>; 3],
}

impl Health {
    /// The reason, if any, that goes with a reading of `gross`. `doubt_zero` is the driver's own.
    #[inline(always)]
    pub(crate) fn doubt(
        &self,
        class: Class,
        gross: u64,
        doubt_zero: impl FnOnce() -> Option<Reason>,
    ) -> Option<Reason> {
        let trouble = self.trouble[class as usize];
        let caveat = trouble.filter(|trouble| trouble.has_value());
        // What is seen to count is alive, whatever the self-test made of its kin.
        if gross == 0 {
            let dead = if trouble == caveat {
                doubt_zero()
            } else {
                trouble
            };
            if dead.is_some() {
                return dead;
            }
        }
        caveat.or(match class {
            Class::Time if self.emulated => Some(Reason::EMULATED_TIME),
            Class::Other if self.emulated => Some(Reason::EMULATED_EVENT),
            _ => None,
        })
    }
}

/// The rounds of the self-test's short loop. The long one has twice as many.
pub(super) const ROUNDS: usize = 100;

/// What the self-test's loop read. An event that cannot be read counts as 0.
pub(super) struct Counts {
    pub(super) cycles: u32,
    /// Over the short loop and the long one.
    pub(super) instructions: [u32; 2],
    /// Loads or branches, where the PMU has an event for either.
    pub(super) others: Option<u32>,
}

impl Counts {
    /// `diagnose` says what keeps a dead class from counting, where the registers tell.
    #[inline(always)]
    pub(super) fn verdict(
        self,
        emulated: bool,
        mut diagnose: impl FnMut(Class) -> Option<Reason>,
    ) -> Health {
        let [short, long] = self.instructions;
        let others = self.others.unwrap_or(long);
        // Silicon that counts instructions counts loads or branches too.
        let emulated = emulated || (long != 0 && others == 0);
        let emulator_runs = emulated && self.cycles != 0;
        let mut if_dead = |count, class, in_an_emulator| {
            let likely = if emulator_runs {
                in_an_emulator
            } else {
                Reason::DEAD_COUNTER
            };
            (count == 0).then(|| diagnose(class).unwrap_or(likely))
        };
        let exact = long.wrapping_sub(short) == ROUNDS as u32 * KNOWN_LOOP_INSTRUCTIONS as u32;
        let trouble = [
            if_dead(self.cycles, Class::Time, Reason::DEAD_COUNTER),
            if_dead(long, Class::Instructions, Reason::NO_ICOUNT)
                .or((!exact).then_some(Reason::MISCOUNTS)),
            if_dead(others, Class::Other, Reason::NOT_EMULATED),
        ];
        Health { emulated, trouble }
    }
}

fn count_loop<B: Backend>(backend: &mut B, event: &B::Event, rounds: usize) -> u32 {
    let allowed = event.choice(0).map_or(0, |choice| choice.counters.0);
    let counter = (allowed & backend.counters().0).trailing_zeros() as u8;
    let set = CounterSet::only(counter);
    let slot = Slot {
        counter,
        ..Slot::default()
    };
    if set.is_empty() {
        return 0;
    }
    cpu::without_interrupts(|| {
        let saved = backend.save();
        let count = backend.program(event, slot).and_then(|()| {
            backend.count(set, Call::known_loop(rounds));
            backend.read(event, slot)
        });
        backend.restore(&saved);
        count.unwrap_or(0) as u32
    })
}

pub(super) fn self_test<B: Backend>(backend: &mut B, emulated: bool) -> Health {
    let [cycles, instructions, loads, branches] = backend.probes();
    let mut count = |probe: Option<B::Event>, rounds| Some(count_loop(backend, &probe?, rounds));
    let counts = Counts {
        cycles: count(cycles, ROUNDS).unwrap_or(0),
        instructions: [ROUNDS, 2 * ROUNDS].map(|rounds| count(instructions, rounds).unwrap_or(0)),
        others: count(loads, ROUNDS).max(count(branches, ROUNDS)),
    };
    counts.verdict(emulated, |class| backend.diagnose(class))
}
