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
    /// The reason, if any, that goes with a reading of `gross`.
    pub(crate) fn judge(&self, class: Class, gross: u64) -> Option<Reason> {
        match (self.trouble[class as usize], class) {
            // What is seen to count is alive, whatever the self-test made of its kin.
            (Some(trouble), _) if gross == 0 || trouble.status().has_value() => Some(trouble),
            (_, Class::Time) if self.emulated => Some(Reason::EMULATED_TIME),
            (_, Class::Other) if self.emulated => Some(Reason::EMULATED_EVENT),
            _ => None,
        }
    }
}

const ROUNDS: usize = 100;

/// What the loop reads with `ROUNDS` rounds and with twice as many. Unreadable counts as dead.
fn count_loops<B: Backend>(backend: &mut B, event: &B::Event) -> [u32; 2] {
    let allowed = event.choice(0).map_or(0, |choice| choice.counters.0);
    let counter = (allowed & backend.counters().0).trailing_zeros() as u8;
    let set = CounterSet::only(counter);
    let slot = Slot {
        counter,
        ..Slot::default()
    };
    let mut counts = [0; 2];
    if !set.is_empty() && backend.program(event, slot).is_ok() {
        for (count, rounds) in counts.iter_mut().zip([ROUNDS, 2 * ROUNDS]) {
            backend.reset(set);
            cpu::without_interrupts(|| backend.call(set, Call::known_loop(rounds)));
            *count = backend.read(event, slot).unwrap_or(0) as u32;
        }
    }
    counts
}

pub(super) fn self_test<B: Backend>(backend: &mut B, emulated: bool) -> Health {
    let probes = backend.probes();
    let mut counts = [[0; 2]; 4];
    for (count, probe) in counts.iter_mut().zip(&probes) {
        if let Some(event) = probe {
            let saved = backend.save();
            *count = count_loops(backend, event);
            backend.restore(&saved);
        }
    }
    let [[_, cycles], [short, long], [_, loads], [_, branches]] = counts;
    let probed_others = probes[2].is_some() || probes[3].is_some();
    let others = loads | branches;
    // Silicon that counts instructions counts loads or branches too.
    let emulated = emulated || (long != 0 && others == 0 && probed_others);

    let mut trouble = [None; 3];
    for (class, count, in_an_emulator) in [
        (Class::Time, cycles, Reason::DEAD_COUNTER),
        (Class::Instructions, long, Reason::NO_ICOUNT),
        (
            Class::Other,
            if probed_others { others } else { long },
            Reason::NOT_EMULATED,
        ),
    ] {
        if count == 0 {
            let likely = if emulated && cycles != 0 {
                in_an_emulator
            } else {
                Reason::DEAD_COUNTER
            };
            trouble[class as usize] = Some(backend.diagnose(class).unwrap_or(likely));
        }
    }
    if long != 0 && long.wrapping_sub(short) != ROUNDS as u32 * KNOWN_LOOP_INSTRUCTIONS as u32 {
        trouble[Class::Instructions as usize] = Some(Reason::MISCOUNTS);
    }
    Health { emulated, trouble }
}
